"""A copy of an OpenAI client that marks requests and unmarks responses.

Every SDK method calls the client's `request`, and every response passes through the request's `post_parser` before the
SDK's helpers read it. Therefore `create`, `parse`, `stream` and their raw variants need no separate wrappers.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator, Mapping
from contextlib import aclosing, closing
from copy import copy
from functools import partial
from typing import Any

from sentwise.errors import SentwiseError
from sentwise.integrations.openai.bodies import mark_request, unmark_response
from sentwise.integrations.openai.events import EventUnmarker
from sentwise.marking.escapes import is_tag
from sentwise.marking.marker import Marker
from sentwise.marking.messages import DELIMITER

_MARKED_URL_PREFIXES = ("/chat/completions", "/responses", "/conversations")


def with_delimiters[Client](client: Client, delimiter: str = DELIMITER, **options: Any) -> Client:
    """Return a copy of `client` that inserts delimiters into requests and removes them from responses.

    Args:
        client: An `OpenAI`, `AsyncOpenAI` or Azure client. It is not modified, and the copy shares its connections.
        delimiter: The string to insert. It must be a tag, such as `<seg>` or `[SEP]`.
        **options: The keyword arguments of `Marker`.
    """
    from openai import AsyncOpenAI, OpenAI

    if not isinstance(client, OpenAI | AsyncOpenAI):
        raise TypeError(f"client must be an OpenAI or AsyncOpenAI instance, got {type(client).__name__}")
    if not is_tag(delimiter):
        raise SentwiseError(
            f"delimiter {delimiter!r} cannot be distinguished from response text: choose a tag, such as {DELIMITER}"
        )
    return _copy_client(client, Marker(delimiter, **options))


def _copy_client(original: Any, marker: Marker, /, **overrides: Any) -> Any:
    client = type(original).copy(original, **overrides)
    client.request = partial(_send_marked_request, client.request, marker)
    client.copy = partial(_copy_client, client, marker)
    client.with_options = client.copy
    return client


def _send_marked_request(send: Callable[..., Any], marker: Marker, /, cast_to: Any, options: Any, **kwargs: Any) -> Any:
    if options.url.startswith(_MARKED_URL_PREFIXES):
        options = copy(options)
        if isinstance(options.json_data, Mapping):
            options.json_data = mark_request(options.json_data, marker)
        options.post_parser = partial(_parse_response, options.post_parser, marker.delimiter)
    return send(cast_to, options, **kwargs)


def _parse_response(next_parser: Any, delimiter: str, response: Any) -> Any:
    if hasattr(response, "__anext__"):
        response._iterator = _unmark_async_events(response._iterator, EventUnmarker(delimiter))
    elif hasattr(response, "__next__"):
        response._iterator = _unmark_events(response._iterator, EventUnmarker(delimiter))
    else:
        unmark_response(response, delimiter)
    return next_parser(response) if callable(next_parser) else response


def _unmark_events(events: Generator[Any], unmarker: EventUnmarker) -> Iterator[Any]:
    with closing(events):
        try:
            for event in events:
                yield from unmarker.feed(event)
        except Exception:  # Deliver the events that were received before the error.
            yield from unmarker.close()
            raise
    yield from unmarker.close()


async def _unmark_async_events(events: AsyncGenerator[Any], unmarker: EventUnmarker) -> AsyncIterator[Any]:
    async with aclosing(events):
        try:
            async for event in events:
                for unmarked_event in unmarker.feed(event):
                    yield unmarked_event
        except Exception:
            for unmarked_event in unmarker.close():
                yield unmarked_event
            raise
    for unmarked_event in unmarker.close():
        yield unmarked_event
