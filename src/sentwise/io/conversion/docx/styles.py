"""Resolution of the style hierarchy into the formats that affect a document's text and structure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.docx.elements import W, find_child, get_indent, get_integer, get_value, is_enabled

_MAX_INHERITANCE_DEPTH = 64
_HEADING_STYLE_NAME = re.compile(r"heading ([1-9])")
_BODY_TEXT_OUTLINE_LEVEL = 9
_CODE_STYLE_NAME = re.compile(
    r"(?:source |html |inline )?code(?: ?(?:block|char|sample|listing))?|html preformatted(?: char)?"
    r"|preformatted text|macro(?: text)?|verbatim char|source text|teletype"
)
_NOTE_REFERENCE_STYLE_NAME = re.compile(r"(?:foot|end)note (?:reference|anchor|characters)")
# Within the style hierarchy, these properties invert the inherited value instead of setting it (ECMA-376, 17.7.3).
_TOGGLE_PROPERTIES = ("b", "strike", "vanish")
_BOOLEAN_PROPERTY_BY_TAG = {W + name: name for name in (*_TOGGLE_PROPERTIES, "dstrike")}
_VALUE_PROPERTY_BY_TAG = {W + name: name for name in ("vertAlign", "position", "rStyle", "sz")}

type _RunProperties = dict[str, str | bool]


class ParagraphStyle(NamedTuple):
    """A paragraph style with its inherited properties.

    Attributes:
        style_ids: The style's ID, and then those of its ancestors.
        name: The lowercase name, which for built-in styles is English in every locale.
        heading_level: The 1-based outline level, or 0 for body text.
        is_code: Whether the style or an ancestor is named as a code style.
        list_id: The `numId` of the style's numbering, if any.
        list_level: The 0-based `ilvl` of the style's numbering, if any.
        indent: The leading indent, if the style sets one.
    """

    style_ids: tuple[str, ...]
    name: str
    heading_level: int
    is_code: bool
    list_id: str | None
    list_level: int | None
    indent: int | None


class RunFormat(NamedTuple):
    """The effective format of a run. `position` and `font_size` are in half points, and `font` is lowercase."""

    is_hidden: bool
    is_struck: bool
    is_bold: bool
    is_code: bool
    is_note_reference: bool
    vertical_alignment: str
    position: str
    font_size: str
    font: str


def get_heading_level(outline_level: int) -> int:
    """Return the 1-based heading level of the `outlineLvl` value `outline_level`, or 0 for body text."""
    return outline_level + 1 if 0 <= outline_level < _BODY_TEXT_OUTLINE_LEVEL else 0


class StyleSheet:
    """The styles of a document, from the root element of its styles part."""

    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall(f"{W}style")
        self._styles = {style.get(f"{W}styleId", ""): style for style in styles}
        self._default_style_id = next(
            (
                style_id
                for style_id, style in self._styles.items()
                if style.get(f"{W}type") == "paragraph" and style.get(f"{W}default") in ("1", "true", "on")
            ),
            "",
        )
        self._default_run_properties = _read_run_properties(find_child(root, "docDefaults", "rPrDefault", "rPr"))
        self._paragraph_styles: dict[str | None, ParagraphStyle] = {}
        self._inherited_run_properties: dict[str, _RunProperties] = {}
        self._run_formats: dict[tuple[object, ...], RunFormat] = {}

    def get_paragraph_style(self, style_id: str | None) -> ParagraphStyle:
        """Return the style `style_id`, or the default style if it is None."""
        if style_id not in self._paragraph_styles:
            self._paragraph_styles[style_id] = self._resolve_paragraph_style(style_id or self._default_style_id)
        return self._paragraph_styles[style_id]

    def get_run_format(self, run_properties: Element | None, paragraph_style: ParagraphStyle) -> RunFormat:
        """Return the format of a run with the direct `run_properties` in a paragraph with `paragraph_style`."""
        direct_properties = _read_run_properties(run_properties)
        key = (paragraph_style.style_ids[0], *direct_properties.items())
        if key not in self._run_formats:
            self._run_formats[key] = self._resolve_run_format(direct_properties, paragraph_style.style_ids[0])
        return self._run_formats[key]

    def _iter_ancestry(self, style_id: str) -> Iterator[Element]:
        """Yield the style `style_id`, and then the styles that it is based on."""
        for _ in range(_MAX_INHERITANCE_DEPTH):
            if (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = get_value(style, "basedOn") or ""

    def _get_names(self, style_id: str) -> list[str]:
        """Return the names along the ancestry of `style_id`. An undefined style is named after its ID."""
        names = [get_value(style, "name") or "" for style in self._iter_ancestry(style_id)]
        return [name.lower() for name in names or [re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", style_id)]]

    def _resolve_paragraph_style(self, style_id: str) -> ParagraphStyle:
        ancestry = list(self._iter_ancestry(style_id))
        names = self._get_names(style_id)
        heading_level = 0
        list_id = None
        list_level = None
        indent = None
        for style in reversed(ancestry):
            properties = find_child(style, "pPr")
            if (outline_level := get_integer(properties, "outlineLvl")) is not None:
                heading_level = get_heading_level(outline_level)
            list_id = get_value(properties, "numPr", "numId") or list_id
            if (own_level := get_integer(properties, "numPr", "ilvl")) is not None:
                list_level = own_level
            if (own_indent := get_indent(properties)) is not None:
                indent = own_indent
        if match := _HEADING_STYLE_NAME.fullmatch(names[0]):
            heading_level = int(match[1])
        style_ids = (style_id, *(style.get(f"{W}styleId", "") for style in ancestry[1:]))
        is_code = any(map(_CODE_STYLE_NAME.fullmatch, names))
        return ParagraphStyle(style_ids, names[0], heading_level, is_code, list_id, list_level, indent)

    def _get_inherited_run_properties(self, style_id: str) -> _RunProperties:
        if style_id not in self._inherited_run_properties:
            properties: _RunProperties = {}
            for style in self._iter_ancestry(style_id):
                properties = _read_run_properties(find_child(style, "rPr")) | properties
            self._inherited_run_properties[style_id] = properties
        return self._inherited_run_properties[style_id]

    def _resolve_run_format(self, direct_properties: _RunProperties, paragraph_style_id: str) -> RunFormat:
        character_style_id = str(direct_properties.get("rStyle", ""))
        from_paragraph = self._get_inherited_run_properties(paragraph_style_id)
        from_character = self._get_inherited_run_properties(character_style_id)
        properties = self._default_run_properties | from_paragraph | from_character
        for name in _TOGGLE_PROPERTIES:
            is_toggled = from_paragraph.get(name, False) != from_character.get(name, False)
            properties[name] = is_toggled or self._default_run_properties.get(name, False)
        properties |= direct_properties
        names = self._get_names(character_style_id)
        return RunFormat(
            is_hidden=bool(properties["vanish"]),
            is_struck=bool(properties["strike"] or properties.get("dstrike")),
            is_bold=bool(properties["b"]),
            is_code=any(map(_CODE_STYLE_NAME.fullmatch, names)),
            is_note_reference=bool(_NOTE_REFERENCE_STYLE_NAME.fullmatch(names[0])),
            vertical_alignment=str(properties.get("vertAlign", "")),
            position=str(properties.get("position", "")),
            font_size=str(properties.get("sz", "")),
            font=str(properties.get("font", "")).lower(),
        )


def _read_run_properties(element: Element | None) -> _RunProperties:
    properties: _RunProperties = {}
    for child in () if element is None else element:
        tag = child.tag
        if tag in _BOOLEAN_PROPERTY_BY_TAG:
            properties[_BOOLEAN_PROPERTY_BY_TAG[tag]] = is_enabled(child)
        elif tag in _VALUE_PROPERTY_BY_TAG:
            properties[_VALUE_PROPERTY_BY_TAG[tag]] = child.get(f"{W}val", "")
        elif tag == f"{W}rFonts" and (font := child.get(f"{W}asciiTheme") or child.get(f"{W}ascii")):
            properties["font"] = font
    return properties
