"""The visual columns of a table.

Word's grid has a column between any two cell edges. Rows that were resized or pasted separately therefore span
different grid columns, although a reader sees their cells under the same headers.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.docx.elements import W, get_integer, iter_outermost, parse_integer

# Lengths are in twentieths of a point. Edges that are closer than the tolerance are the same edge.
_EDGE_TOLERANCE = 300
_DEFAULT_COLUMN_WIDTH = 1440


class PlacedCell(NamedTuple):
    """A `tc` element, which extends from `start` up to `end`."""

    element: Element
    start: int
    end: int


def place_cells(table: Element, row_elements: Sequence[Element]) -> list[list[PlacedCell]]:
    """Return the cells of each of `row_elements`, with their extents as indices of the visual columns of `table`."""
    widths = (parse_integer(column.get(f"{W}w")) or 0 for column in table.iterfind(f"{W}tblGrid/{W}gridCol"))
    grid_edges = list(accumulate((width if width > 0 else _DEFAULT_COLUMN_WIDTH for width in widths), initial=0))
    rows = _align_rows([_measure_cells(row, grid_edges) for row in row_elements])
    if len({len(row) for row in rows if len(row) > 1}) == 1:
        # Rows with as many cells as each other have the same columns, whatever their widths.
        model_row = next(row for row in rows if len(row) > 1)
        rows = [row if len(row) <= 1 else _copy_extents(model_row, row) for row in rows]
    cells = [cell for row in rows for cell in row]
    tolerance = min([_EDGE_TOLERANCE, *(cell.end - cell.start for cell in cells)])
    column_edges: list[int] = []
    index_by_edge = {}
    for edge in sorted({edge for cell in cells for edge in (cell.start, cell.end)}):
        if not column_edges or edge - column_edges[-1] >= tolerance:
            column_edges.append(edge)
        index_by_edge[edge] = len(column_edges) - 1
    return [
        [PlacedCell(element, index_by_edge[start], index_by_edge[end]) for element, start, end in row] for row in rows
    ]


def _measure_cells(row: Element, grid_edges: list[int]) -> list[PlacedCell]:
    """Return the cells of `row` with their extents as lengths. Columns beyond `grid_edges` have the default width."""
    elements = list(iter_outermost(row, f"{W}tc"))
    spans = (max(get_integer(element, "tcPr", "gridSpan") or 1, 1) for element in elements)
    last_index = len(grid_edges) - 1
    edges = [
        grid_edges[min(index, last_index)] + max(index - last_index, 0) * _DEFAULT_COLUMN_WIDTH
        for index in accumulate(spans, initial=max(get_integer(row, "trPr", "gridBefore") or 0, 0))
    ]
    return list(map(PlacedCell, elements, edges[:-1], edges[1:], strict=True))


def _align_rows(rows: list[list[PlacedCell]]) -> list[list[PlacedCell]]:
    """Move each row that is as wide as the first row to where that one starts. A narrower row keeps its position."""
    first_row = next(filter(None, rows), [])
    aligned_rows = []
    for row in rows:
        shift = first_row[0].start - row[0].start if row else 0
        if shift and abs(row[-1].end + shift - first_row[-1].end) < _EDGE_TOLERANCE:
            row = [PlacedCell(element, start + shift, end + shift) for element, start, end in row]
        aligned_rows.append(row)
    return aligned_rows


def _copy_extents(source: list[PlacedCell], target: list[PlacedCell]) -> list[PlacedCell]:
    return [model._replace(element=cell.element) for model, cell in zip(source, target, strict=True)]
