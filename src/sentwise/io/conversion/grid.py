"""The table grid: expansion of merged cells, and inference of the header rows."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from sentwise.io.conversion.blocks import Cell
from sentwise.io.conversion.flattening import flatten_blocks
from sentwise.io.conversion.inlines import extract_plain_text
from sentwise.io.formats.parsing import InvalidRecordError

MAX_GRID_POSITIONS = 5_000_000
_MAX_VALUE_LENGTH = 80
_NOTE_LABEL = re.compile(r"(?i:notes?|sources?)\b|[*†‡^]")
# Fills the positions that no cell covers.
EMPTY_CELL = Cell(())

type Grid = list[list[Cell]]


def expand_grid(rows: Sequence[Sequence[Cell]]) -> Grid:
    """Return a rectangular grid in which a merged cell is the same object at every position that it spans."""
    grid: Grid = [[] for _ in rows]
    for row_index, cells in enumerate(rows):
        grid_row = grid[row_index]
        column_index = 0
        for cell in cells:
            while column_index < len(grid_row) and grid_row[column_index] is not EMPTY_CELL:
                column_index += 1
            column_span = max(cell.column_span, 1)
            end_column = column_index + column_span
            if end_column * len(grid) > MAX_GRID_POSITIONS:
                raise InvalidRecordError(
                    f"a table exceeds the limit of {MAX_GRID_POSITIONS:,} cells: split it into smaller tables"
                )
            for spanned_row in grid[row_index : row_index + max(cell.row_span, 1)]:
                spanned_row.extend([EMPTY_CELL] * (end_column - len(spanned_row)))
                spanned_row[column_index:end_column] = [cell] * column_span
            column_index = end_column
    width = max(map(len, grid), default=0)
    return _remove_redundant_columns([row + [EMPTY_CELL] * (width - len(row)) for row in grid])


def _remove_redundant_columns(grid: Grid) -> Grid:
    """Remove each column in which no cell starts, as where a span exceeds the table's width."""
    width = len(grid[0]) if grid else 0
    column_indices = [
        index
        for index in range(width)
        if index == 0 or any(row[index] is not row[index - 1] and row[index] is not EMPTY_CELL for row in grid)
    ]
    return grid if len(column_indices) == width else [[row[index] for index in column_indices] for row in grid]


def is_full_width_row(row: Sequence[Cell]) -> bool:
    """Return whether one cell spans all of the grid row `row`, which has several columns."""
    return len(row) > 1 and row[0] is row[-1] and row[0] is not EMPTY_CELL


def count_note_rows(grid: Grid) -> int:
    """Return the number of trailing full-width rows that are notes on the table, and not values of its columns."""
    return sum(1 for _ in takewhile(_is_note_row, reversed(grid[1:])))


def _is_note_row(row: Sequence[Cell]) -> bool:
    text = _extract_cell_text(row[0]) if is_full_width_row(row) else ""
    return len(text) > _MAX_VALUE_LENGTH or bool(_NOTE_LABEL.match(text))


def _extract_cell_text(cell: Cell) -> str:
    return extract_plain_text(flatten_blocks(cell.blocks))


def split_at_header_rows(grid: Grid) -> list[Grid]:
    """Split `grid` before each later row of column headers. A row of totals has numbers, and does not count."""
    starts = [0]
    for index in range(1, len(grid) - 1):
        row = grid[index]
        if _is_header_row(row) and not _is_header_row(grid[index - 1]) and not is_full_width_row(grid[index - 1]):
            texts = map(_extract_cell_text, row[1:])
            if len(row) > 1 and not any(character.isdigit() for text in texts for character in text):
                starts.append(index)
    return [grid[start:end] for start, end in pairwise([*starts, len(grid)])]


def infer_header_row_count(grid: Grid) -> int:
    """Return the number of leading rows of `grid` that are column headers."""
    marked_row_count = next((index for index, row in enumerate(grid) if not _is_header_row(row)), len(grid))
    if 0 < marked_row_count < len(grid):
        return marked_row_count
    if not marked_row_count and (all(row[0].is_header for row in grid[:2]) or _is_key_value_grid(grid)):
        return 0
    # A cell that spans rows, beside one that spans columns, indicates a second header row under the latter.
    first_row = grid[0]
    if not any(cell.column_span > 1 for cell in first_row):
        return 1
    header_row_count = max(cell.row_span for cell in first_row)
    if header_row_count == 1 and len(grid) > 2 and not first_row[0].blocks and not grid[1][0].blocks:
        return 2
    return header_row_count if header_row_count < len(grid) else 1


def _is_key_value_grid(grid: Grid) -> bool:
    """Return whether each row starts with a label such as "Weight:", so that the first row is no header."""
    labels = (_extract_cell_text(row[0]) for row in grid if not is_full_width_row(row))
    return all(label.endswith((":", "：")) for label in labels)


def _is_header_row(row: Sequence[Cell]) -> bool:
    """Return whether the cells of `row` are marked as headers, apart from empty ones such as the corner cell."""
    if len(row) == 1:
        return row[0].is_header
    if is_full_width_row(row):
        return False
    return any(cell.is_header for cell in row[1:]) and all(cell.is_header or not cell.blocks for cell in row)
