"""Parsing of the level and the title of a unit of kind "heading"."""

import re
from html import unescape
from typing import NamedTuple

from sentwise.boundaries.titles import strip_title_markup

# A bold line has no explicit level, so it ranks below all six Markdown heading levels.
BOLD_LEVEL = 7

_CONTAINER_PREFIX = re.compile(r"(?:[\s>]|[-*+][ \t]|\d{1,9}[.)][ \t])*")
_ATX_MARKER = re.compile(r"#{1,6}(?=\s|\Z)")
_HTML_TAG = re.compile(r"<[^<>]*>")
_BYTE_ORDER_MARK = "\ufeff"
_CLOSING_HEADING_TAG = re.compile(r"</[hH]([1-6])>")


class Heading(NamedTuple):
    """A parsed heading.

    Attributes:
        level: The depth, from 1 for a top-level heading to `BOLD_LEVEL`.
        title: The text of the heading.
    """

    level: int
    title: str


def heading(text: str) -> Heading:
    """Parse a heading into its level and its title as plain text, without links, emphasis, tags or an anchor.

    Args:
        text: An ATX heading (`# Title`), a setext (underlined) heading, an `<h1>` to `<h6>` element or a bold line.
    """
    level, title = split_heading(text)
    plain_title = unescape(title) if _match_closing_tag(text) else strip_title_markup(title)
    return Heading(level, " ".join(plain_title.split()))


def _match_closing_tag(text: str) -> re.Match[str] | None:
    return _CLOSING_HEADING_TAG.fullmatch(text[-len("</h1>") :]) if text.endswith(">") else None


def split_heading(text: str) -> Heading:
    """Parse a heading like `heading`, but keep the inline Markdown and the entities in its title."""
    text = text.removeprefix(_BYTE_ORDER_MARK)
    if closing_tag := _match_closing_tag(text):
        return Heading(int(closing_tag[1]), " ".join(_HTML_TAG.sub("", text).split()))
    *title_lines, last_line = text.strip().splitlines() or [""]
    if title_lines:
        title = " ".join(line.lstrip("> \t").rstrip() for line in title_lines)
        return Heading(1 if last_line.endswith("=") else 2, title)
    prefix = _CONTAINER_PREFIX.match(last_line)
    line = last_line[prefix.end() if prefix else 0 :]
    if not (marker := _ATX_MARKER.match(line)):
        return Heading(BOLD_LEVEL, line.rstrip(":").strip("*").rstrip(":").strip())
    title = line[marker.end() :]
    stripped_title = title.rstrip("#")
    has_closing_marker = stripped_title[-1:].isspace()
    return Heading(marker.end(), (stripped_title if has_closing_marker else title).strip())
