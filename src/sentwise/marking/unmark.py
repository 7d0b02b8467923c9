"""Removal of delimiters from complete texts and from streams."""

from collections.abc import Iterable, Iterator
from typing import Any

from sentwise.marking.escapes import Unescaper, unescape_delimiter
from sentwise.marking.messages import DELIMITER, map_texts, require_delimiter


def unmark[Markable: Any](value: Markable, delimiter: str = DELIMITER) -> Markable:
    """Return a copy of `value` with delimiters removed and escaped delimiters restored.

    Args:
        value: A string, a chat message or a list of messages. `None`, the content of a tool call, is returned as is.
        delimiter: The string to remove.
    """
    require_delimiter(delimiter)
    if value is None:
        return value
    return map_texts(value, lambda text: unescape_delimiter(text.replace(delimiter, ""), delimiter))


class Unmarker:
    """Removes delimiters from a stream. Only text that may be the start of a delimiter is buffered.

    Args:
        delimiter: The string to remove.
    """

    def __init__(self, delimiter: str = DELIMITER) -> None:
        self._delimiter = require_delimiter(delimiter)
        self._buffer = ""
        self._unescaper = Unescaper(delimiter)

    @property
    def has_buffered_text(self) -> bool:
        """Whether any text is buffered."""
        return bool(self._buffer or self._unescaper.buffer)

    def feed(self, chunk: str | None) -> str:
        """Append `chunk` and return the text that later chunks cannot change. `None` is treated as empty."""
        *complete_parts, last_part = (self._buffer + (chunk or "")).split(self._delimiter)
        candidates = range(max(len(last_part) - len(self._delimiter) + 1, 0), len(last_part) + 1)
        buffer_start = next(offset for offset in candidates if self._delimiter.startswith(last_part[offset:]))
        self._buffer = last_part[buffer_start:]
        return self._unescaper.feed("".join(complete_parts) + last_part[:buffer_start])

    def close(self) -> str:
        """End the stream and return the buffered text."""
        remainder = self._unescaper.buffer + self._buffer
        self._buffer = ""
        self._unescaper = Unescaper(self._delimiter)
        return remainder


def unmark_stream(chunks: Iterable[str | None], delimiter: str = DELIMITER) -> Iterator[str]:
    """Yield the text of `chunks` without delimiters, including those that span several chunks.

    Args:
        chunks: The consecutive parts of one text. `None` is treated as empty.
        delimiter: The string to remove.
    """
    unmarker = Unmarker(delimiter)
    yield from filter(None, map(unmarker.feed, chunks))
    if remainder := unmarker.close():
        yield remainder
