"""Detection of JSON outside code fences. A delimiter inside it, or directly after it, would make it invalid."""

import re
from bisect import bisect_left
from collections.abc import Iterator

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
# An object with its first key, or an array with its first string. Neither occurs in prose.
_JSON_START = re.compile(rf"(?:\[\s*){{0,8}}(?:\{{\s*{_STRING}\s*:|\[\s*{_STRING}\s*[,\]])")
# An unterminated string ends at the end of its line. Unterminated JSON ends at a blank line followed by prose.
_TOKEN = re.compile(rf"{_STRING}?|(?P<open>[\[{{])|(?P<close>[\]}}])|(?P<prose>\n[^\S\n]*\n(?=\w))")
_JSON_WITHOUT_STRINGS = re.compile(r"\s*[\[{](?:[-+\d.eE,\s\[\]{}]|true|false|null)*[\]}]\s*")


def iter_json_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each JSON value in `text`.

    Only brackets are matched, so templates and truncated values are included.
    """
    if '"' not in text:
        if _JSON_WITHOUT_STRINGS.fullmatch(text):
            yield 0, len(text)
        return
    end = 0
    while start_match := _JSON_START.search(text, end):
        depth = 0
        end = len(text)
        for token in _TOKEN.finditer(text, start_match.start()):
            if token.lastgroup == "open":
                depth += 1
            elif token.lastgroup == "close":
                depth -= 1
            if depth == 0 or token.lastgroup == "prose":
                end = token.end()
                break
        yield start_match.start(), end


def exclude_json_offsets(text: str, offsets: list[int]) -> list[int]:
    """Return the `offsets` that are neither inside a JSON value in `text` nor at the end of one."""
    if "{" not in text and "[" not in text:
        return offsets
    boundaries = [boundary for span in iter_json_spans(text) for boundary in span]
    if not boundaries:
        return offsets
    # Starts and ends alternate, so an even insertion index is outside every span.
    return [offset for offset in offsets if bisect_left(boundaries, offset) % 2 == 0]
