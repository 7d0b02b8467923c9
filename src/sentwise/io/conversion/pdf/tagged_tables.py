"""Tables that a tagged PDF declares. Tags can be wrong, so a table is used only if the page's geometry agrees."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile

from sentwise.io.conversion.pdf.lines import get_bounding_box, group_lines
from sentwise.io.conversion.pdf.records import Box, LayoutCell, LayoutTable, Line, Page, Span, TaggedTable

# A table with a taller cell arranges the page, and holds no data.
_MAX_CELL_LINE_COUNT = 25
_MAX_COLUMN_COUNT = 1_000


def extract_tagged_tables(page: Page) -> list[LayoutTable]:
    """Return the tagged tables among the spans of `page`, and remove their spans from it."""
    spans_by_content_id = defaultdict(list)
    for span in page.spans:
        spans_by_content_id[span.content_id].append(span)
    tables = []
    for tagged_table in reversed(page.tagged_tables):  # A nested table comes before the table that contains it.
        if table := _build_table(tagged_table, spans_by_content_id, page.index):
            tables.append(table)
            table_spans = {span for line in table.lines for span in line.spans}
            page.spans = [span for span in page.spans if span not in table_spans]
            for span in table_spans:
                spans_by_content_id.pop(span.content_id, None)
    return tables


def _build_table(
    rows: TaggedTable, spans_by_content_id: Mapping[int, list[Span]], page_index: int
) -> LayoutTable | None:
    content_ids = [content_id for row in rows for cell in row for content_id in cell.content_ids]
    column_count = max((sum(cell.column_span for cell in row) for row in rows), default=0)
    if len(set(content_ids)) < len(content_ids) or column_count > _MAX_COLUMN_COUNT:
        return None
    cell_rows: list[list[LayoutCell]] = []
    for row_index, row in enumerate(rows):
        cell_rows.append([])
        for cell in row:
            spans = [span for content_id in cell.content_ids for span in spans_by_content_id.get(content_id, ())]
            row_span = min(cell.row_span, len(rows) - row_index)
            cell_rows[-1].append(LayoutCell(group_lines(spans, page_index), row_index, 0, row_span, cell.column_span))
    _assign_columns(cell_rows, column_count)
    cells = [cell for row in cell_rows for cell in row if cell.lines]
    if len({cell.row_index for cell in cells}) < 2 or not _has_ordered_columns(cells, column_count):
        return None
    if any(len(cell.lines) > _MAX_CELL_LINE_COUNT for cell in cells):
        return None
    header_rows = list(takewhile(lambda row: all(cell.is_header for cell in row), rows))
    header_row_count = len(header_rows) if 0 < len(header_rows) < len(rows) else None
    box = get_bounding_box([line for cell in cells for line in cell.lines])
    return LayoutTable(cells, column_count, header_row_count, box, page_index)


def _assign_columns(rows: Sequence[Sequence[LayoutCell]], column_count: int) -> None:
    """Set the column indices: by counting in a row that has all its cells, and by position in one that omits some."""
    incomplete_rows = []
    complete_cells: list[LayoutCell] = []
    vacant_row_indices = [0] * column_count  # For each column, the first row that no earlier cell covers.
    for row_index, row in enumerate(rows):
        vacant_columns = [index for index in range(column_count) if vacant_row_indices[index] <= row_index]
        if sum(cell.column_span for cell in row) != len(vacant_columns):
            incomplete_rows.append(row)
            continue
        for cell in row:
            cell.column_index = vacant_columns[0]
            for column_index in vacant_columns[: cell.column_span]:
                vacant_row_indices[column_index] = row_index + cell.row_span
            del vacant_columns[: cell.column_span]
        complete_cells += row
    boxes = _get_column_boxes(complete_cells)
    for row in incomplete_rows:
        next_column_index = 0
        for cell in row:
            if cell.lines:
                box = get_bounding_box(cell.lines)
                distances = {i: max(other.left - box.right, box.left - other.right, 0.0) for i, other in boxes.items()}
                cell.column_index = max(min(distances, key=distances.__getitem__, default=0), next_column_index)
                next_column_index = cell.column_index + cell.column_span


def _get_column_boxes(cells: Sequence[LayoutCell]) -> dict[int, Box]:
    """Return the bounding box of the text of each column, from left to right."""
    lines_by_column: dict[int, list[Line]] = defaultdict(list)
    for cell in cells:
        if cell.column_span == 1 and cell.lines:
            lines_by_column[cell.column_index] += cell.lines
    return {index: get_bounding_box(lines) for index, lines in sorted(lines_by_column.items())}


def _has_ordered_columns(cells: Sequence[LayoutCell], column_count: int) -> bool:
    """Return whether there are several columns, each with its text entirely to the left of the next one's."""
    boxes = _get_column_boxes(cells).values()
    return (
        len(boxes) > 1
        and all(first.right <= second.left + 1 for first, second in pairwise(boxes))
        and all(cell.column_index + cell.column_span <= column_count for cell in cells)
    )
