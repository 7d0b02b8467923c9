"""Parsing of the labels of MkDocs admonitions and tabs, which are units of kind "markup"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sentwise.boundaries.titles import strip_title_markup
from sentwise.records import Sentence

TAB_KIND = "tab"

_TAB_WIDTH = 4
_LABEL = re.compile(
    r"""(?P<prefix>(?:[\s>\ufeff]|[-*+][ \t]|\d{1,9}[.)][ \t])*+)
    (?P<marker>!!!|\?\?\?|===)[+!]*+\s*+(?P<kind>[^\s"]*+)(?P<words>[^"]*+)(?:"(?P<title>.*)")?""",
    re.VERBOSE,
)
_INDENTATION = re.compile(r"[ \t>]*")
_LAYOUT_CLASSES = ("inline", "inline end")


class Label(NamedTuple):
    """A parsed label.

    Attributes:
        kind: `TAB_KIND`, or the lowercase type of an admonition, such as "warning".
        title: The title as plain text, or "" if the label has none.
    """

    kind: str
    title: str


def parse_label(text: str) -> Label | None:
    """Parse the `text` of a unit of kind "markup", or return None if it is other markup than a label."""
    if not (match := _LABEL.fullmatch(text)):
        return None
    kind = TAB_KIND if match["marker"] == "===" else match["kind"].lower()
    words = match["words"].strip()
    unquoted_title = "" if words in _LAYOUT_CLASSES else words
    return Label(kind, strip_title_markup(match["title"] or unquoted_title))


def find_body_end(text: str, units: Sequence[Sentence], label_index: int) -> int:
    """Return the index of the first of the `units` of `text` after the indented body of the label at `label_index`."""
    label = units[label_index]
    match = _LABEL.fullmatch(label.text)
    previous_end = units[label_index - 1].end if label_index else 0
    line_start = _find_line_start(text, previous_end, label.start)
    label_column = _count_columns(text[line_start : label.start + (match.end("prefix") if match else 0)])
    for index in range(label_index + 1, len(units)):
        previous_end = units[index - 1].end
        line_start = _find_line_start(text, previous_end, units[index].start)
        # An empty line of a block quote is a unit of kind "rule", and has no indentation.
        if line_start > previous_end and units[index].text.strip("> \t"):
            indentation = _INDENTATION.match(text, line_start)
            if indentation and _count_columns(indentation[0]) <= label_column:
                return index
    return len(units)


def _find_line_start(text: str, min_offset: int, offset: int) -> int:
    return max(text.rfind("\n", min_offset, offset) + 1, text.rfind("\r", min_offset, offset) + 1, min_offset)


def _count_columns(indentation: str) -> int:
    return len(indentation.expandtabs(_TAB_WIDTH))
