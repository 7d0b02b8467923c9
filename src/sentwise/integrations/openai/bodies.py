"""Marking of request bodies and unmarking of response bodies, for OpenAI's Chat Completions and Responses APIs.

Responses are SDK objects, and are modified in place.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sentwise.marking.escapes import escape_delimiter
from sentwise.marking.marker import Marker
from sentwise.marking.unmark import unmark

# The fields that contain text written by a user, a model or a tool. They exclude IDs, names, URLs and encoded data.
_TEXT_FIELDS = frozenset(
    "content text refusal instructions reasoning reasoning_content transcript arguments input output code".split()
)
# Request parameters that a response echoes, errors, and the tokens exactly as the model sampled them.
_SKIPPED_FIELDS = frozenset(["logprobs", "metadata", "tools", "format", "prompt", "error"])
# The request fields to mark, each with the role that applies if its value is a plain string.
_ROLE_BY_REQUEST_FIELD = {"messages": "user", "input": "user", "items": "user", "instructions": "system"}

type TextPath = tuple[Any, ...]


def mark_request(body: Mapping[str, Any], marker: Marker) -> dict[str, Any]:
    """Return a copy of the request `body` with its messages marked by `marker`."""
    marked_body = dict(body)
    for key, role in _ROLE_BY_REQUEST_FIELD.items():
        value = _escape_text_fields(body.get(key), key, marker.delimiter)
        if isinstance(value, str):
            marked_body[key] = marker.mark_escaped({"role": role, "content": value})["content"]
        elif isinstance(value, list):
            marked_body[key] = marker.mark_escaped(value)
    return marked_body


def _escape_text_fields(value: Any, key: str, delimiter: str) -> Any:
    if isinstance(value, str):
        return escape_delimiter(value, delimiter) if key in _TEXT_FIELDS else value
    if isinstance(value, list | tuple):
        return [_escape_text_fields(item, key, delimiter) for item in value]
    if isinstance(value, Mapping):
        return {
            name: item if name in _SKIPPED_FIELDS else _escape_text_fields(item, name, delimiter)
            for name, item in value.items()
        }
    return value


def unmark_response(response: Any, delimiter: str) -> None:
    """Remove `delimiter` from a complete `response` in place, and adjust its citation offsets."""
    for _, parent, key in iter_text_fields(response):
        text = get_fields(parent)[key]
        if key in ("content", "text"):
            adjust_citation_offsets(get_fields(parent).get("annotations"), text, delimiter)
        set_field(parent, key, unmark(text, delimiter))


def get_fields(value: Any) -> Mapping[str, Any]:
    """Return the fields of `value`, a dict or a pydantic model, including those that the SDK does not declare."""
    if isinstance(value, Mapping):
        return value
    return dict(iter(value)) if hasattr(value, "model_dump") and not isinstance(value, type) else {}


def set_field(parent: Any, key: str, value: Any) -> None:
    """Set the field `key` of `parent`, a dict or a pydantic model, to `value`."""
    if isinstance(parent, dict):
        parent[key] = value
    else:
        setattr(parent, key, value)


def iter_text_fields(value: Any, path: TextPath = ()) -> Iterator[tuple[TextPath, Any, str]]:
    """Yield the path, the parent object and the key of each non-empty text field in `value`.

    Each path starts with `path`, and is the same in every chunk of a stream.
    """
    if isinstance(value, list):
        for item in value:
            yield from iter_text_fields(item, (*path, get_fields(item).get("index")))
    for key, item in get_fields(value).items():
        if isinstance(item, str):
            if item and key in _TEXT_FIELDS:
                yield (*path, key), value, key
        elif item is not None and key not in _SKIPPED_FIELDS:
            yield from iter_text_fields(item, (*path, key))


def adjust_citation_offsets(annotations: Any, marked_text: str, delimiter: str) -> None:
    """Convert the offsets in `annotations` from `marked_text` to the same text without `delimiter`, in place."""
    for annotation in annotations or ():
        citation = get_fields(annotation).get("url_citation") or annotation
        for key, offset in get_fields(citation).items():
            if key in ("start_index", "end_index", "index") and isinstance(offset, int):
                prefix = marked_text[:offset]
                removed_length = len(prefix) - len(unmark(prefix, delimiter))
                set_field(citation, key, offset - removed_length)
