"""Option references in the layout of man pages and `--help`: an option, then its aligned or indented description."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_LINE_LENGTH = 200
_ARGUMENT = r"(?:[<\[{][^\n]{1,60}?[>\]}]|[A-Z][A-Z_:,.-]{0,30}|(?<==)\w+)"
_OPTION = rf"--?[A-Za-z0-9?][\w.-]{{0,60}}(?:(?:\[?=|[ ]){_ARGUMENT}\]?)?"
_OPTION_ENTRY = re.compile(
    rf"""
    ^(?P<indent>[ \t]{{0,40}})(?P<term>{_OPTION}(?:(?:,[ ]?|[ ]\|[ ]){_OPTION}){{0,4}})
    (?:[ ]{{2,80}}|\t{{1,8}}|[ ]{{0,80}}\r?\n(?P=indent)[ \t]{{1,80}})
    (?P<description>[A-Za-z(][^\n]*(?:\n(?P=indent)[ \t]{{4,80}}+(?!--?[A-Za-z][\w-]*(?:,|[ ][ ]))\S[^\n]*)*)
    """,
    re.VERBOSE | re.MULTILINE,
)


class OptionEntry(NamedTuple):
    """The offsets of one option and its description."""

    start: int
    term_end: int
    description_start: int
    end: int


def _continues_paragraph(text: str, match: re.Match[str]) -> bool:
    """Return whether `match` is a line of justified prose that happens to start with an option."""
    previous_line = text[max(match.start() - _MAX_LINE_LENGTH, 0) : max(match.start() - 1, 0)].rpartition("\n")[2]
    return bool(re.match(rf"{match['indent']}[^\s-].* .*[^:\s]\s*\Z", previous_line) and match["indent"])


def iter_option_entries(text: str) -> Iterator[OptionEntry]:
    """Yield the entries in `text`."""
    for match in _OPTION_ENTRY.finditer(text):
        description = match["description"].rstrip()
        if " " in description and not _continues_paragraph(text, match) and not description.endswith("\\"):
            description_start = match.start("description")
            yield OptionEntry(*match.span("term"), description_start, description_start + len(description))
