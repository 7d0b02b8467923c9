"""The list and heading numbers that Word displays. A file stores only their definitions (ECMA-376, 17.9)."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.docx.elements import (
    W,
    find_child,
    get_indent,
    get_integer,
    get_value,
    is_enabled,
    iter_outermost,
    parse_integer,
)
from sentwise.io.conversion.docx.styles import ParagraphStyle
from sentwise.io.conversion.number_formats import format_counter

_LEVEL_COUNT = 9
_MAX_TEMPLATE_LENGTH = 200
_COUNTER_PLACEHOLDER = re.compile("%([1-9])")


class ListMarker(NamedTuple):
    """The marker of a numbered or bulleted paragraph.

    Attributes:
        label: The displayed number, or "" for a bullet or a blank marker.
        is_bullet: Whether a bullet is displayed.
        list_id: The ID of the list's definition.
        level: The 0-based level within the list.
        indent: The leading indent of that level, if it sets one.
    """

    label: str
    is_bullet: bool
    list_id: str
    level: int
    indent: int | None


class _Level(NamedTuple):
    """A level's definition. It restarts after any paragraph whose level is below `restart_below`."""

    start: int = 1
    number_format: str = "decimal"
    template: str = ""
    restart_below: int = _LEVEL_COUNT
    is_legal: bool = False
    style_id: str | None = None
    indent: int | None = None


@dataclass
class _ListInstance:
    """A `num` element. Instances of one definition share their counters, until a start override resets one."""

    definition_id: str
    levels: dict[int, _Level]
    pending_restarts: set[int] = field(default_factory=set)


class Numbering:
    """The counters of a document's lists, from the root element of its numbering part."""

    def __init__(self, root: Element | None) -> None:
        self._instances = {} if root is None else _read_instances(root)
        self._counters: dict[str, dict[int, int]] = {}

    def advance_counter(self, paragraph_properties: Element | None, style: ParagraphStyle) -> ListMarker | None:
        """Count the next paragraph, and return its marker if it has one."""
        direct_properties = find_child(paragraph_properties, "numPr")
        instance = self._instances.get(get_value(direct_properties, "numId") or style.list_id or "")
        if not instance:
            return None
        index = get_integer(direct_properties, "ilvl")
        if index is None:
            index = _find_style_level(instance, style)
        if not (level := instance.levels.get(index)):
            return None
        counters = self._counters.setdefault(instance.definition_id, {})
        _increment_counter(counters, instance, index)
        if level.number_format == "bullet":
            return ListMarker("", bool(level.template.strip()), instance.definition_id, index, level.indent)

        def format_placeholder(match: re.Match[str]) -> str:
            counter_index = int(match[1]) - 1
            counter_level = instance.levels.get(counter_index, _Level())
            number_format = counter_level.number_format
            if level.is_legal and number_format != "decimalZero":
                number_format = "decimal"
            return format_counter(counters.get(counter_index, counter_level.start), number_format)

        label = _COUNTER_PLACEHOLDER.sub(format_placeholder, level.template).strip()
        return ListMarker(label, False, instance.definition_id, index, level.indent)


def _find_style_level(instance: _ListInstance, style: ParagraphStyle) -> int:
    """Return the level that is linked to `style`, or else the level that `style` names or inherits."""
    index_by_style_id = {level.style_id: index for index, level in instance.levels.items()}
    if style.style_ids[0] not in index_by_style_id and style.list_level is not None:
        return style.list_level
    return next((index_by_style_id[style_id] for style_id in style.style_ids if style_id in index_by_style_id), 0)


def _increment_counter(counters: dict[int, int], instance: _ListInstance, index: int) -> None:
    for other_index, level in instance.levels.items():
        if other_index < index:  # A skipped parent level is displayed, and counted, with its start value.
            counters.setdefault(other_index, level.start)
        elif index < min(other_index, level.restart_below):
            counters.pop(other_index, None)
    if index in instance.pending_restarts:
        instance.pending_restarts.remove(index)
        counters.pop(index, None)
    counters[index] = counters[index] + 1 if index in counters else instance.levels[index].start


def _read_instances(root: Element) -> dict[str, _ListInstance]:
    definitions = {element.get(f"{W}abstractNumId", ""): element for element in root.iterchildren(f"{W}abstractNum")}
    levels_by_id = {definition_id: _read_levels(element) for definition_id, element in definitions.items()}
    id_by_style = {get_value(element, "styleLink"): definition_id for definition_id, element in definitions.items()}
    linked_ids = {
        definition_id: id_by_style.get(list_style, definition_id)
        for definition_id, element in definitions.items()
        if (list_style := get_value(element, "numStyleLink"))
    }
    instances = {}
    for element in root.iterchildren(f"{W}num"):
        definition_id = get_value(element, "abstractNumId") or ""
        definition_id = linked_ids.get(definition_id, definition_id)
        instance = _ListInstance(definition_id, levels_by_id.get(definition_id, {}) | _read_levels(element))
        for override in element.iterchildren(f"{W}lvlOverride"):
            index = parse_integer(override.get(f"{W}ilvl")) or 0
            start = get_integer(override, "startOverride")
            if start is not None and index in instance.levels:
                instance.levels[index] = instance.levels[index]._replace(start=start)
                instance.pending_restarts.add(index)
        instances[element.get(f"{W}numId", "")] = instance
    instances.pop("0", None)  # This ID removes inherited numbering.
    return instances


def _read_levels(parent: Element) -> dict[int, _Level]:
    levels = {}
    for element in parent.iter(f"{W}lvl"):
        index = parse_integer(element.get(f"{W}ilvl")) or 0
        restart_below = get_integer(element, "lvlRestart")
        if 0 <= index < _LEVEL_COUNT:
            levels[index] = _Level(
                start=get_integer(element, "start") or 0,
                number_format=get_value(next(iter_outermost(element, f"{W}numFmt"), None)) or "decimal",
                template=(get_value(element, "lvlText") or "")[:_MAX_TEMPLATE_LENGTH],
                restart_below=_LEVEL_COUNT if restart_below is None else restart_below,
                is_legal=is_enabled(find_child(element, "isLgl")),
                style_id=get_value(element, "pStyle"),
                indent=get_indent(find_child(element, "pPr")),
            )
    return levels
