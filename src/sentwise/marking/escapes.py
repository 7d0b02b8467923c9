"""Escaping of a delimiter that occurs in the input: `<seg>` becomes `<_seg>`, and `<_seg>` becomes `<__seg>`.

An underscore needs no escaping in JSON, and a model that quotes the text copies it.
"""

import re
from functools import lru_cache


def is_tag(delimiter: str) -> bool:
    """Return whether `delimiter` can be escaped: its first character is a symbol that it does not repeat.

    Two occurrences of such a delimiter cannot overlap.
    """
    return bool(re.fullmatch(r"([^\w\s])(?!_)(?!.*\1).+", delimiter))


@lru_cache
def _compile_escape_pattern(delimiter: str) -> re.Pattern[str]:
    return re.compile(rf"({re.escape(delimiter[0])})(_?)(_*{re.escape(delimiter[1:])})")


def escape_delimiter(text: str, delimiter: str) -> str:
    """Escape each occurrence of `delimiter` in `text`. Return `text` unchanged if `delimiter` is not a tag."""
    if delimiter[1:] not in text or not is_tag(delimiter):
        return text
    return _compile_escape_pattern(delimiter).sub(r"\1_\2\3", text)


def unescape_delimiter(text: str, delimiter: str) -> str:
    """Reverse `escape_delimiter` on `text`."""
    if f"_{delimiter[1:]}" not in text or not is_tag(delimiter):
        return text
    return _compile_escape_pattern(delimiter).sub(r"\1\3", text)


class Unescaper:
    """Incremental `unescape_delimiter`. `buffer` is the pending text that may start an escaped delimiter."""

    def __init__(self, delimiter: str) -> None:
        self.buffer = ""
        self._delimiter = delimiter
        self._is_tag = is_tag(delimiter)
        # The delimiter's first character, if it was already emitted with all following underscores except the last.
        self._emitted_prefix = ""

    def feed(self, chunk: str) -> str:
        """Append `chunk` and return the text that later chunks cannot change."""
        text = self._emitted_prefix + self.buffer + chunk
        emitted_length = len(self._emitted_prefix)
        start = text.rfind(self._delimiter[0]) if self._is_tag else -1
        suffix = text[start + 1 :].lstrip("_")
        stable_end = len(text)
        self._emitted_prefix = ""
        if start >= 0 and text[start + 1 : start + 2] in ("", "_") and self._delimiter[1:-1].startswith(suffix):
            stable_end = len(text) - len(suffix) - 1
            self._emitted_prefix = self._delimiter[0] if stable_end > start else ""
        self.buffer = text[stable_end:]
        return unescape_delimiter(text[:stable_end], self._delimiter)[emitted_length:]
