"""Grouping of paragraphs into lists, code blocks, quotations and definitions. Word stores them all flat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from sentwise.io.conversion.blocks import (
    Block,
    CodeBlock,
    Definition,
    DefinitionList,
    Heading,
    ListBlock,
    ListItem,
    Paragraph,
    Quote,
)
from sentwise.io.conversion.docx.numbering import ListMarker

_QUOTE_STYLES = ("quote", "intense quote", "block text", "quotations", "block quotation")
_TERM_STYLES = ("definition term", "list heading")
_DEFINITION_STYLES = ("definition", "list contents")
# Indents that differ by less than this, in twentieths of a point, are visually the same.
_INDENT_TOLERANCE = 100
_MAX_LIST_DEPTH = 20


class FlatBlock(NamedTuple):
    """A block with the paragraph properties that determine its container."""

    block: Block
    style_name: str = ""
    indent: int = 0
    marker: ListMarker | None = None


@dataclass
class _OpenList:
    """A list that can receive more items. `marker`, `indent` and `blocks` are those of its last item."""

    marker: ListMarker
    indent: int
    items: list[ListItem] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def group_blocks(flat_blocks: Sequence[FlatBlock]) -> list[Block]:
    """Return `flat_blocks` nested in their containers."""
    blocks: list[Block] = []
    open_lists: list[_OpenList] = []
    for flat_block in _group_by_style(_merge_code_lines(flat_blocks)):
        marker = flat_block.marker
        if marker and (marker.label or marker.is_bullet):
            _append_list_item(flat_block, marker, open_lists, blocks)
            continue
        while open_lists and not _is_continuation(flat_block, open_lists[-1]):
            open_lists.pop()
        (open_lists[-1].blocks if open_lists else blocks).append(flat_block.block)
    return blocks


def _merge_code_lines(flat_blocks: Sequence[FlatBlock]) -> Iterator[FlatBlock]:
    for is_code, group in groupby(flat_blocks, lambda flat: isinstance(flat.block, CodeBlock) and not flat.marker):
        members = list(group)
        if not is_code:
            yield from members
        elif (text := "\n".join(flat.block.text for flat in members if isinstance(flat.block, CodeBlock))).strip():
            yield members[0]._replace(block=CodeBlock(text))


def _get_container_type(flat_block: FlatBlock) -> type[Quote | DefinitionList] | None:
    if flat_block.marker or not isinstance(flat_block.block, Paragraph):
        return None
    if flat_block.style_name in _QUOTE_STYLES:
        return Quote
    return DefinitionList if flat_block.style_name in _TERM_STYLES + _DEFINITION_STYLES else None


def _group_by_style(flat_blocks: Iterator[FlatBlock]) -> Iterator[FlatBlock]:
    for container_type, group in groupby(flat_blocks, _get_container_type):
        members = list(group)
        if container_type is Quote:
            yield FlatBlock(Quote([member.block for member in members]))
        elif container_type is DefinitionList:
            yield FlatBlock(_build_definition_list(members))
        else:
            yield from members


def _build_definition_list(members: Sequence[FlatBlock]) -> DefinitionList:
    definitions = []
    blocks: list[Block] = []
    for member in members:
        if member.style_name in _TERM_STYLES and isinstance(member.block, Paragraph):
            blocks = []
            definitions.append(Definition(member.block.inlines, blocks))
            continue
        if not definitions:
            definitions.append(Definition((), blocks))
        blocks.append(member.block)
    return DefinitionList(definitions)


def _compare_depth(marker: ListMarker, indent: int, open_list: _OpenList) -> int:
    """Return a positive number if an item with `marker` and `indent` is deeper than `open_list`'s, or 0 if level."""
    level_difference = marker.level - open_list.marker.level
    if level_difference and marker.list_id == open_list.marker.list_id:
        return level_difference
    indent_difference = indent - open_list.indent
    return indent_difference if abs(indent_difference) >= _INDENT_TOLERANCE else level_difference


def _is_continuation(flat_block: FlatBlock, open_list: _OpenList) -> bool:
    """Return whether `flat_block`, which displays no marker, belongs to the last item of `open_list`."""
    if isinstance(flat_block.block, Heading):
        return False
    if flat_block.marker:
        return _compare_depth(flat_block.marker, flat_block.indent, open_list) >= 0
    return flat_block.indent > max(open_list.indent - _INDENT_TOLERANCE, 0)


def _append_list_item(
    flat_block: FlatBlock, marker: ListMarker, open_lists: list[_OpenList], blocks: list[Block]
) -> None:
    while open_lists and _compare_depth(marker, flat_block.indent, open_lists[-1]) < 0:
        open_lists.pop()
    is_sibling = bool(open_lists) and not _compare_depth(marker, flat_block.indent, open_lists[-1])
    starts_new_list = is_sibling and marker.is_bullet != open_lists[-1].marker.is_bullet
    if starts_new_list:
        open_lists.pop()
    if starts_new_list or (not is_sibling and len(open_lists) < _MAX_LIST_DEPTH):
        new_list = _OpenList(marker, flat_block.indent)
        (open_lists[-1].blocks if open_lists else blocks).append(ListBlock(new_list.items))
        open_lists.append(new_list)
    open_list = open_lists[-1]
    open_list.marker = marker
    open_list.blocks = [flat_block.block]
    open_list.items.append(ListItem(open_list.blocks, marker.label))
