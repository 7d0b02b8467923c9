"""Conversion of a document's layout elements to typed blocks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median

from sentwise.io.conversion.blocks import (
    Block,
    Cell,
    CodeBlock,
    Definition,
    DefinitionList,
    Footnote,
    Heading,
    ListBlock,
    ListItem,
    Paragraph,
    Table,
)
from sentwise.io.conversion.flattening import flatten_blocks
from sentwise.io.conversion.pdf.headings import assign_heading_levels
from sentwise.io.conversion.pdf.hyphenation import LineJoiner
from sentwise.io.conversion.pdf.inlines import InlineBuilder
from sentwise.io.conversion.pdf.lines import strip_line_prefix
from sentwise.io.conversion.pdf.patterns import LEADER, LIST_MARKER
from sentwise.io.conversion.pdf.records import Element, GroupKind, LayoutTable, Line, LineGroup, Script
from sentwise.io.conversion.pdf.typography import Typography

_MAX_LIST_DEPTH = 8
_MIN_LIST_INDENT_EM = 0.5
_MAX_CODE_INDENT = 80
_BLANK_LINE_PITCH_RATIO = 1.6
_MIN_CODE_PITCH_EM = 1.0
_MAX_CODE_PITCH_EM = 1.4
_SCRIPT_PREFIXES = {Script.SUPERSCRIPT: "^", Script.NOTE_MARK: "^", Script.SUBSCRIPT: "_"}


@dataclass(slots=True)
class _OpenList:
    """A list that is being built: the indent of its markers, its items, and the blocks of its last item."""

    indent: float
    items: list[ListItem]
    item_blocks: list[Block]


class BlockBuilder:
    """Builds the blocks of one document from its `elements`, which are in reading order."""

    def __init__(self, elements: Sequence[Element], typography: Typography) -> None:
        self._elements = elements
        groups = [element for element in elements if isinstance(element, LineGroup)]
        cells = [cell for element in elements if isinstance(element, LayoutTable) for cell in element.cells]
        joiner = LineJoiner([*(group.lines for group in groups), *(cell.lines for cell in cells)])
        self._inlines = InlineBuilder(joiner, has_code_font=typography.has_code_font)
        self._heading_levels = assign_heading_levels(groups, typography)
        self._blocks: list[Block] = []
        self._open_lists: list[_OpenList] = []

    def build_blocks(self) -> list[Block]:
        """Return the blocks of the document."""
        for is_contents, run in groupby(self._elements, _is_contents):
            if is_contents:
                self._open_lists.clear()
                self._blocks.append(Table([self._build_contents_row(element.lines) for element in run], 0))
                continue
            for element in run:
                if isinstance(element, LayoutTable):
                    self._open_lists.clear()
                    self._blocks += self._build_table(element)
                elif element.kind is GroupKind.LIST_ITEM:
                    self._add_list_item(element)
                else:
                    self._find_container(element).extend(self._iter_group_blocks(element))
        return self._blocks

    def _find_container(self, group: LineGroup) -> list[Block]:
        """Close the lists that `group` is not indented under, and return the blocks that it belongs to."""
        if group.kind in (GroupKind.HEADING, GroupKind.FOOTNOTE):
            self._open_lists.clear()
        # The indent of a paragraph's first line alone does not put it in a list.
        first = group.lines[0]
        second_left = group.lines[1].left if len(group.lines) > 1 else first.left
        indent = group.indent - max(first.left - second_left, 0.0)
        while self._open_lists and indent < self._open_lists[-1].indent + _MIN_LIST_INDENT_EM * first.size:
            self._open_lists.pop()
        return self._open_lists[-1].item_blocks if self._open_lists else self._blocks

    def _add_list_item(self, group: LineGroup) -> None:
        first = group.lines[0]
        marker = LIST_MARKER.match(first.text)
        first_line = strip_line_prefix(first, marker.end()) if marker else None
        tolerance = 2 * _MIN_LIST_INDENT_EM * first.size
        while len(self._open_lists) > 1 and group.indent < self._open_lists[-1].indent - tolerance:
            self._open_lists.pop()
        is_nested = not self._open_lists or group.indent > self._open_lists[-1].indent + tolerance
        label = (marker and marker["label"]) or ""
        if not is_nested and bool(label) != bool(self._open_lists[-1].items[-1].label):
            self._open_lists.pop()
            is_nested = True
        if is_nested and len(self._open_lists) < _MAX_LIST_DEPTH:
            container = self._open_lists[-1].item_blocks if self._open_lists else self._blocks
            self._open_lists.append(_OpenList(group.indent, [], []))
            container.append(ListBlock(self._open_lists[-1].items))
        open_list = self._open_lists[-1]
        open_list.indent = group.indent
        open_list.item_blocks = [Paragraph(self._inlines.build_inlines([first_line or first, *group.lines[1:]]))]
        open_list.items.append(ListItem(open_list.item_blocks, label))

    def _iter_group_blocks(self, group: LineGroup) -> Iterator[Block]:
        yield from self._inlines.advance_to_page(group.lines[0].page_index)
        if group.kind is GroupKind.CODE and not any(span.is_struck for line in group.lines for span in line.spans):
            yield CodeBlock(_format_code(group.lines))
            return
        inlines = self._inlines.build_inlines(group.lines)
        if group.kind is GroupKind.HEADING:
            yield Heading(inlines, self._heading_levels[group])
        elif group.kind is GroupKind.FOOTNOTE:
            yield Footnote(group.label, [Paragraph(inlines)])
        else:
            yield Paragraph(inlines)

    def _build_contents_row(self, lines: Sequence[Line]) -> list[Cell]:
        """Return an entry of a table of contents or an index as its title and its page numbers."""
        page_markers = self._inlines.advance_to_page(lines[0].page_index)
        title, *page_numbers = LEADER.split(" ".join(line.text for line in lines), maxsplit=1)
        return [Cell([Paragraph([*page_markers, title])]), Cell([Paragraph(page_numbers)])]

    def _build_table(self, table: LayoutTable) -> list[Block]:
        blocks: list[Block] = [*self._inlines.advance_to_page(table.page_index)]
        cell_by_position = {(cell.row_index, cell.column_index): cell for cell in table.cells}
        covered_columns: dict[int, set[int]] = defaultdict(set)
        rows: list[list[Cell]] = []
        for row_index in range(table.row_count):
            rows.append([])
            for column_index in range(table.column_count):
                if column_index in covered_columns[row_index]:
                    continue
                cell = cell_by_position.get((row_index, column_index))
                if cell is None:
                    rows[-1].append(Cell([]))
                    continue
                for covered_row_index in range(row_index, row_index + cell.row_span):
                    covered_columns[covered_row_index].update(range(column_index, column_index + cell.column_span))
                paragraph = Paragraph(self._inlines.build_inlines(cell.lines))
                rows[-1].append(Cell([paragraph], cell.row_span, cell.column_span))
        if len(rows) == 1:  # A single row of boxes is a layout, such as an icon beside a note.
            return [*blocks, *(block for cell in rows[0] for block in cell.blocks)]
        if _is_definition_list(table):
            definitions = [Definition(flatten_blocks(term.blocks), description.blocks) for term, description in rows]
            return [*blocks, DefinitionList(definitions)]
        return [*blocks, Table(rows, table.header_row_count)]


def _is_contents(element: Element) -> bool:
    return isinstance(element, LineGroup) and element.kind is GroupKind.CONTENTS


def _is_definition_list(table: LayoutTable) -> bool:
    """Return whether `table` is terms beside their descriptions, which are sentences, with no header."""
    is_plain_grid = all(cell.row_span == cell.column_span == 1 for cell in table.cells)
    has_sentences = any(
        cell.column_index == 1 and line.text.endswith(".") for cell in table.cells for line in cell.lines
    )
    return table.column_count == 2 and table.header_row_count == 0 and is_plain_grid and has_sentences


def _format_code(lines: Sequence[Line]) -> str:
    """Return the text of `lines`, with the indentation, alignment and blank lines that their positions show."""
    spans = [span for line in lines for span in line.spans]
    character_width = max(median((span.right - span.left) / len(span.text) for span in spans), 1.0)
    left = min(line.left for line in lines)
    pitches = [0.0, *((lines[i].baseline - lines[i - 1].baseline) / lines[i].size for i in range(1, len(lines)))]
    line_pitch = min([_MAX_CODE_PITCH_EM, *(pitch for pitch in pitches if pitch >= _MIN_CODE_PITCH_EM)])
    texts = []
    for line, pitch in zip(lines, pitches, strict=True):
        text = "\n" if pitch > _BLANK_LINE_PITCH_RATIO * line_pitch else ""
        previous_right = left
        for separator, span in zip(line.separators, line.spans, strict=True):
            space_count = min(round((span.left - previous_right) / character_width), _MAX_CODE_INDENT)
            is_aligned = span is line.spans[0] or (space_count > 1 and span.is_monospace)
            padding = " " * space_count if is_aligned else separator
            text += padding + _SCRIPT_PREFIXES.get(span.script, "") + span.text
            previous_right = span.right
        texts.append(text)
    return "\n".join(texts)
