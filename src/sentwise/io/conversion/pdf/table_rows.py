"""Grouping of a table's lines of text into rows, where no rule separates the rows."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from sentwise.io.conversion.pdf.lines import estimate_first_word_width, find_draw_order_cuts, get_draw_range
from sentwise.io.conversion.pdf.patterns import NUMBER, ends_sentence
from sentwise.io.conversion.pdf.records import LayoutCell, Line

MAX_WRAP_PITCH_EM = 1.45
_MIN_ROW_FRAGMENT_COUNT = 3
_MIN_CUT_FRACTION = 0.25
_MIN_SPACED_LINE_FRACTION = 0.25
_ROW_PITCH_RATIO = 1.15
MIN_LINE_PITCH_EM = 0.9


class PlacedFragment(NamedTuple):
    """The part of a line that is in one cell."""

    line: Line
    column_index: int
    column_span: int = 1


type TableLine = list[PlacedFragment]


def group_rows(table_lines: Sequence[TableLine]) -> list[list[TableLine]]:
    """Return the rows of `table_lines`. A row has several lines if one of its cells wraps."""
    classifier = _RowClassifier(table_lines)
    rows: list[list[TableLine]] = []
    last_lines: dict[int, Line] = {}
    for index, table_line in enumerate(table_lines):
        if not rows or not classifier.continues_row(index, last_lines):
            rows.append([])
            last_lines = {}
        rows[-1].append(table_line)
        last_lines |= {part.column_index: part.line for part in table_line}
    return rows


class _RowClassifier:
    """Decides where a row starts: from the draw order, then from the spacing, then from the text."""

    def __init__(self, table_lines: Sequence[TableLine]) -> None:
        self._table_lines = table_lines
        self._column_widths: dict[int, float] = {}
        for line, column_index, _ in chain.from_iterable(table_lines):
            self._column_widths[column_index] = max(self._column_widths.get(column_index, 0.0), line.width)

        # Most producers draw a table cell by cell, so the lines of one row are interleaved in the draw order.
        cuts = find_draw_order_cuts([get_draw_range(part.line for part in line) for line in table_lines])
        self._first_column_by_cut = {
            start: min(line[0].column_index for line in table_lines[start:stop])
            for start, stop in pairwise([*cuts, len(table_lines)])
        }
        first_column_count = sum(1 for table_line in table_lines if table_line[0].column_index == 0)
        self._is_drawn_by_rows = bool(cuts) and len(cuts) + 1 >= _MIN_CUT_FRACTION * first_column_count
        self._is_drawn_by_cells = self._is_drawn_by_rows and len(cuts) + 1 < len(table_lines)

        self._pitches = [(b[0].line.baseline - a[0].line.baseline) / b[0].line.size for a, b in pairwise(table_lines)]
        min_pitch = min((pitch for pitch in self._pitches if pitch > MIN_LINE_PITCH_EM), default=0.0)
        self._max_wrap_pitch = _ROW_PITCH_RATIO * min(min_pitch, MAX_WRAP_PITCH_EM)
        spaced_count = sum(1 for pitch in self._pitches if pitch > self._max_wrap_pitch)
        self._has_row_spacing = spaced_count > _MIN_SPACED_LINE_FRACTION * len(self._pitches)

    def continues_row(self, index: int, last_lines: dict[int, Line]) -> bool:
        """Return whether the line at `index` is in the row whose cells, by column index, end with `last_lines`."""
        table_line = self._table_lines[index]
        pitch = self._pitches[index - 1]
        if _stacks_numbers(last_lines, table_line):
            return False
        if self._is_drawn_by_rows and index not in self._first_column_by_cut:
            return True
        if self._is_drawn_by_cells and self._first_column_by_cut[index] < max(last_lines):
            return False
        is_in_last_column = table_line[0].column_index == max(self._column_widths)
        if pitch > self._max_wrap_pitch:  # A description may have several paragraphs, but a header does not.
            return is_in_last_column and index > 1
        if pitch < MIN_LINE_PITCH_EM or is_in_last_column:
            return True
        if len(table_line) >= _MIN_ROW_FRAGMENT_COUNT and self._is_drawn_by_rows:
            return False
        has_empty_cells = len(table_line) < len(last_lines)
        is_wrapped = _wraps_cells(last_lines, table_line, self._column_widths)
        return (has_empty_cells or is_wrapped) if self._has_row_spacing else (has_empty_cells and is_wrapped)


def _stacks_numbers(last_lines: dict[int, Line], table_line: TableLine) -> bool:
    """Return whether `table_line` has a number under a number. Joining those would make a different number."""
    return any(
        column_index in last_lines and NUMBER.fullmatch(line.text) and NUMBER.fullmatch(last_lines[column_index].text)
        for line, column_index, _ in table_line
    )


def _wraps_cells(last_lines: dict[int, Line], table_line: TableLine, column_widths: dict[int, float]) -> bool:
    """Return whether each fragment of `table_line` can be the continuation of the cell above it."""
    if len(table_line) == 1 and table_line[0].column_index > 0:
        return True
    for line, column_index, _ in table_line:
        above = last_lines.get(column_index)
        if above is None:
            return False
        starts_anew = column_index == 0 and (line.text[0].isupper() or ends_sentence(above.text))
        if above.width + estimate_first_word_width(line) < column_widths[column_index] or starts_anew:
            return False
    return True


def build_row_cells(row: Sequence[TableLine], row_index: int) -> list[LayoutCell]:
    """Return the cells of `row`. Fragments whose columns overlap are in one cell."""
    cells: list[LayoutCell] = []
    for line, column_index, column_span in sorted(chain.from_iterable(row), key=lambda part: part.column_index):
        if cells and column_index < cells[-1].column_index + cells[-1].column_span:
            cell = cells[-1]
            cell.lines.append(line)
            cell.column_span = max(cell.column_span, column_index + column_span - cell.column_index)
        else:
            cells.append(LayoutCell([line], row_index, column_index, column_span=column_span))
    for cell in cells:
        cell.lines.sort(key=lambda line: (round(line.baseline), line.left))
    return cells
