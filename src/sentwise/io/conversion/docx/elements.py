"""Namespaces and property accessors of WordprocessingML."""

import re
from collections.abc import Iterator

from sentwise.io.conversion.archives import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
W14 = "{http://schemas.microsoft.com/office/word/2010/wordml}"
MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
RELATIONSHIPS = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"

# The tracked changes whose content disappears when they are accepted.
DELETION_TAGS = (f"{W}del", f"{W}moveFrom")
FALSE_VALUES = ("0", "false", "off")
_INTEGER = re.compile(r"-?[0-9]{1,9}(?![0-9])")
# The conventional prefixes of the extensions whose markup is read: shapes, groups, canvases and Word 2010's.
_SUPPORTED_EXTENSIONS = {"wps", "wpg", "wpc", "w14"}


def find_child(parent: Element | None, *names: str) -> Element | None:
    """Return the element at the path `names` below `parent`, in the main namespace."""
    for name in names:
        if parent is None:
            return None
        parent = next(parent.iterchildren(W + name), None)
    return parent


def get_value(parent: Element | None, *names: str) -> str | None:
    """Return the `val` attribute of the element at the path `names` below `parent`."""
    child = find_child(parent, *names)
    return None if child is None else child.get(f"{W}val")


def parse_integer(text: str | None) -> int | None:
    """Return the integer at the start of `text`, if any."""
    match = _INTEGER.match(text or "")
    return int(match[0]) if match else None


def get_integer(parent: Element | None, *names: str) -> int | None:
    """Return the `val` attribute of the element at the path `names` below `parent`, as an integer."""
    return parse_integer(get_value(parent, *names))


def is_enabled(element: Element | None) -> bool:
    """Return whether the on/off property `element` is present and on."""
    return element is not None and element.get(f"{W}val") not in FALSE_VALUES


def shows_placeholder(content_control: Element) -> bool:
    """Return whether `content_control` is empty, so that its text is a prompt."""
    return is_enabled(find_child(content_control, "sdtPr", "showingPlcHdr"))


def get_indent(paragraph_properties: Element | None) -> int | None:
    """Return the leading indent that `paragraph_properties` sets, in twentieths of a point."""
    indent = find_child(paragraph_properties, "ind")
    return None if indent is None else parse_integer(indent.get(f"{W}left") or indent.get(f"{W}start"))


def extract_text(element: Element) -> str:
    """Return all text below `element` for a report, whether or not it is visible."""
    elements = element.iter(f"{W}t", f"{W}delText", f"{MATH}t", f"{W}p", f"{W}tab", f"{W}br")
    return "".join(child.text or " " for child in elements)


def select_alternative(alternate_content: Element) -> list[Element]:
    """Return the content of the first supported branch of `alternate_content`. The others duplicate it."""
    for branch in alternate_content:
        if set(branch.get("Requires", "").split()) <= _SUPPORTED_EXTENSIONS:
            return list(branch)
    return []


def iter_outermost(parent: Element, *tags: str) -> Iterator[Element]:
    """Yield the descendants of `parent` that have one of `tags` and are inside no other such element."""
    pending = parent[::-1]
    while pending:
        element = pending.pop()
        if element.tag in tags:
            yield element
        elif element.tag == f"{COMPATIBILITY}AlternateContent":
            pending += reversed(select_alternative(element))
        else:
            pending += reversed(element)
