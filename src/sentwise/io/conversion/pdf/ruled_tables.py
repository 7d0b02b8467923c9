"""Tables whose cells are bounded by rules. A cell extends over each grid line that is not drawn beside it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from sentwise.io.conversion.pdf.graphics import merge_rules
from sentwise.io.conversion.pdf.lines import build_line, group_lines
from sentwise.io.conversion.pdf.patterns import NUMBER
from sentwise.io.conversion.pdf.records import Box, LayoutCell, LayoutTable, Page, Rule, Span
from sentwise.io.conversion.pdf.table_rows import PlacedFragment, TableLine, build_row_cells, group_rows

# Rules that are closer than this many points are one border, such as a double rule.
_SNAP_TOLERANCE = 4.0
# More rules than this in one direction are a drawing.
_MAX_RULE_COUNT = 2_000
_CENTER_HEIGHT_EM = 0.35
_MAX_GRID_SIZE = 20_000
_MIN_FILLED_CELL_FRACTION = 0.3
# A grid whose cells cover more positions on average, and are often empty, is a diagram.
_MAX_MEAN_CELL_AREA = 2
_MIN_FILLED_IRREGULAR_CELL_FRACTION = 0.7
_MAX_CROSSING_SPAN_FRACTION = 0.2
_MAX_SINGLE_ROW_LINE_COUNT = 25
_MAX_PARTLY_RULED_ROW_COUNT = 3
_MIN_UNRULED_BODY_LINE_COUNT = 3
_MAX_LOWERCASE_HEADER_WORD_COUNT = 3
_IDENTIFIER = re.compile(r"[a-z]\S*|[-./%$\[<]\S*[a-zA-Z]\S*")


def extract_ruled_tables(page: Page) -> list[LayoutTable]:
    """Return the ruled tables of `page`, and remove their spans from it."""
    tables = []
    grids = [_Grid(*rules) for rules in _iter_connected_rules(page)]
    for grid in sorted(grids, key=lambda grid: grid.box.right - grid.box.left):
        spans = [span for span in page.spans if grid.contains(span)]
        if table := grid.build_table(spans, page.index):
            tables.append(table)
            table_spans = set(spans)
            page.spans = [span for span in page.spans if span not in table_spans]
    return tables


def _iter_connected_rules(page: Page) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Yield the horizontal and the vertical rules of each set of rules that touch."""
    horizontal = page.graphics.horizontal_rules
    vertical = page.graphics.vertical_rules
    if not (0 < len(horizontal) <= _MAX_RULE_COUNT and 0 < len(vertical) <= _MAX_RULE_COUNT):
        return
    y, left, right = np.array(horizontal).T[:, :, None]
    x, top, bottom = np.array(vertical).T[:, None, :]
    touches = np.maximum(np.maximum(left - x, x - right), np.maximum(top - y, y - bottom)) <= _SNAP_TOLERANCE
    is_unvisited = touches.any(axis=1)
    while is_unvisited.any():
        members = np.arange(len(horizontal)) == is_unvisited.argmax()
        while True:
            vertical_members = touches[members].any(axis=0)
            reached = touches[:, vertical_members].any(axis=1)
            if (reached == members).all():
                break
            members = reached
        is_unvisited &= ~members
        yield [horizontal[i] for i in np.flatnonzero(members)], [vertical[i] for i in np.flatnonzero(vertical_members)]


def _find_grid_lines(rules: Sequence[Rule], start: float, end: float) -> tuple[list[float], list[list[Rule]]]:
    """Return the positions of the grid lines from `start` to `end`, and the rules that are drawn on each."""
    positions = [start]
    rules_by_line: list[list[Rule]] = [[]]
    for rule in merge_rules(rules, _SNAP_TOLERANCE):
        if rule.position - positions[-1] > _SNAP_TOLERANCE:
            positions.append(rule.position)
            rules_by_line.append([])
        rules_by_line[-1].append(rule)
    if end - positions[-1] > 2 * _SNAP_TOLERANCE:
        positions.append(end)
        rules_by_line.append([])
    return positions, rules_by_line


def _is_drawn(rules: Sequence[Rule], start: float, end: float) -> bool:
    return any(rule.start <= (start + end) / 2 <= rule.end for rule in rules)


def _get_center(span: Span) -> tuple[float, float]:
    return (span.left + span.right) / 2, span.baseline - (0 if span.is_rotated else _CENTER_HEIGHT_EM * span.size)


class _Grid:
    def __init__(self, horizontal: Sequence[Rule], vertical: Sequence[Rule]) -> None:
        self.box = Box(
            min(vertical[0].position, *(rule.start for rule in horizontal)),
            min(horizontal[0].position, *(rule.start for rule in vertical)),
            max(vertical[-1].position, *(rule.end for rule in horizontal)),
            max(horizontal[-1].position, *(rule.end for rule in vertical)),
        )
        self._xs, self._vertical_rules = _find_grid_lines(vertical, self.box.left, self.box.right)
        self._ys, self._horizontal_rules = _find_grid_lines(horizontal, self.box.top, self.box.bottom)
        self._column_count = len(self._xs) - 1
        self._row_count = len(self._ys) - 1

    def contains(self, span: Span) -> bool:
        x, y = _get_center(span)
        return self._ys[0] < y < self._ys[-1] and span.left < self._xs[-1] and x > self._xs[0]

    def build_table(self, spans: Sequence[Span], page_index: int) -> LayoutTable | None:
        """Return the table of `spans`, or None if the rules are a frame or a figure."""
        if self._column_count < 2 or not spans or self._row_count * self._column_count > _MAX_GRID_SIZE:
            return None
        cell_by_position = self._build_cells()
        spans_by_cell = defaultdict(list)
        crossing_count = 0
        for span in spans:
            # An overfull cell's text starts in its cell, and runs over the border.
            center_x, center_y = _get_center(span)
            column_index = bisect_right(self._xs, min(span.left + span.size / 2, center_x), 1, self._column_count) - 1
            cell = cell_by_position[bisect_left(self._ys, center_y) - 1, column_index]
            spans_by_cell[cell].append(span)
            if span.right > self._xs[cell.column_index + cell.column_span] + span.size:
                crossing_count += 1
        for cell, cell_spans in spans_by_cell.items():
            cell.lines = group_lines(cell_spans, page_index)
        cells = list(dict.fromkeys(cell_by_position.values()))
        is_page_layout = self._row_count == 1 and any(len(cell.lines) > _MAX_SINGLE_ROW_LINE_COUNT for cell in cells)
        is_diagram = len(cell_by_position) > _MAX_MEAN_CELL_AREA * len(cells) and len(
            spans_by_cell
        ) < _MIN_FILLED_IRREGULAR_CELL_FRACTION * len(cells)
        if (
            is_page_layout
            or is_diagram
            or len({cell.column_index for cell in spans_by_cell}) < 2
            or (len(spans_by_cell) < _MIN_FILLED_CELL_FRACTION * len(cells) and not self._has_full_header(cells))
            or crossing_count > _MAX_CROSSING_SPAN_FRACTION * len(spans)
        ):
            return None
        cells = self._split_unruled_rows(cells)
        header_row_count = 0 if self._column_count == 2 and _is_term_row(cells) else None
        return LayoutTable(cells, self._column_count, header_row_count, self.box, page_index)

    def _has_full_header(self, cells: Sequence[LayoutCell]) -> bool:
        return all(cell.lines for cell in cells if cell.row_index == 0 and cell.column_index > 0)

    def _build_cells(self) -> dict[tuple[int, int], LayoutCell]:
        """Return the cell at each (row index, column index)."""
        cell_by_position: dict[tuple[int, int], LayoutCell] = {}
        for row, (top, bottom) in enumerate(pairwise(self._ys)):
            for column in range(self._column_count):
                if (row, column) in cell_by_position:
                    continue
                column_end = column + 1
                while not (
                    column_end == self._column_count
                    or (row, column_end) in cell_by_position
                    or _is_drawn(self._vertical_rules[column_end], top, bottom)
                ):
                    column_end += 1
                row_end = row + 1
                while row_end < self._row_count and not _is_drawn(
                    self._horizontal_rules[row_end], self._xs[column], self._xs[column_end]
                ):
                    row_end += 1
                cell = LayoutCell([], row, column, row_end - row, column_end - column)
                cell_by_position |= {(r, c): cell for r in range(row, row_end) for c in range(column, column_end)}
        return cell_by_position

    def _split_unruled_rows(self, cells: Sequence[LayoutCell]) -> list[LayoutCell]:
        """Divide each ruled row that holds several rows of data with no rule between them."""
        cells_by_row = defaultdict(list)
        for cell in cells:
            cells_by_row[cell.row_index].append(cell)
        merged_rows = {cell.row_index + i for cell in cells if cell.row_span > 1 for i in range(cell.row_span)}
        result: list[LayoutCell] = []
        added_row_count = 0
        for row_index, row_cells in cells_by_row.items():
            rows = [] if row_index in merged_rows else self._find_inner_rows(row_cells)
            for cell in row_cells:
                cell.row_index += added_row_count
            if len(rows) < 2:
                result += row_cells
                continue
            # A cell with one line beside several rows applies to all of them.
            shared_cells = [cell for cell in row_cells if len(cell.lines) == 1 and self._is_centered(cell, row_index)]
            shared_columns = {cell.column_index for cell in shared_cells}
            for cell in shared_cells:
                cell.row_span = len(rows)
            result += shared_cells
            for index, row in enumerate(rows, row_index + added_row_count):
                result += [cell for cell in build_row_cells(row, index) if cell.column_index not in shared_columns]
            added_row_count += len(rows) - 1
        return result

    def _is_centered(self, cell: LayoutCell, row_index: int) -> bool:
        line = cell.lines[0]
        return abs(line.baseline - (self._ys[row_index] + self._ys[row_index + 1]) / 2) < line.size

    def _find_inner_rows(self, cells: Sequence[LayoutCell]) -> list[list[TableLine]]:
        numeric_cells = [
            cell for cell in cells if len(cell.lines) > 1 and all(NUMBER.fullmatch(line.text) for line in cell.lines)
        ]
        is_unruled_body = self._row_count <= _MAX_PARTLY_RULED_ROW_COUNT and all(
            len(cell.lines) >= _MIN_UNRULED_BODY_LINE_COUNT for cell in cells
        )
        if len(numeric_cells) < 2 and not (is_unruled_body and (numeric_cells or _are_drawn_by_lines(cells))):
            return []
        cell_by_span = {span: cell for cell in cells for line in cell.lines for span in line.spans}
        page_index = next(line.page_index for cell in cells for line in cell.lines)
        table_lines = []
        for line in group_lines(cell_by_span, page_index):
            table_line = []
            for cell in cells:
                if spans := [span for span in line.spans if cell_by_span[span] is cell]:
                    fragment = build_line(spans, page_index)
                    table_line.append(PlacedFragment(fragment, cell.column_index, cell.column_span))
            table_lines.append(table_line)
        return group_rows(table_lines)


def _is_term_row(cells: Sequence[LayoutCell]) -> bool:
    """Return whether the first row of `cells` is an identifier and its description, and so is not a header."""
    row = [cell.lines for cell in cells if cell.row_index == 0 and cell.lines]
    if len(row) != 2 or row[1][0].is_bold or not _IDENTIFIER.fullmatch(row[0][0].text):
        return False
    words = " ".join(line.text for line in row[1]).split()
    return len(words) > (1 if words[0][0].isupper() else _MAX_LOWERCASE_HEADER_WORD_COUNT)


def _are_drawn_by_lines(cells: Sequence[LayoutCell]) -> bool:
    """Return whether the second cell starts before the first ends, which it would not if they were wrapped cells."""
    return len(cells) > 1 and cells[1].lines[0].spans[0].draw_index < cells[0].lines[-1].spans[0].draw_index
