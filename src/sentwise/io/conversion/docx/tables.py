"""Conversion of a table, whose merged cells Word stores as continuation cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.blocks import Block, Cell, CodeBlock, Heading, Table
from sentwise.io.conversion.docx.columns import PlacedCell, place_cells
from sentwise.io.conversion.docx.elements import W, extract_text, find_child, is_enabled, iter_outermost
from sentwise.io.conversion.report import ConversionReport, RemovalReason

# Returns the blocks of a cell, and whether all of its text is bold.
type CellReader = Callable[[Element], tuple[list[Block], bool]]


@dataclass
class _MergedCell:
    blocks: list[Block] = field(default_factory=list)
    is_bold: bool = False
    row_span: int = 1
    column_span: int = 1


def convert_table(table: Element, read_cell: CellReader, report: ConversionReport) -> list[Block]:
    """Return `table` as a `Table`, or the blocks of its cells if it only positions or frames them."""
    row_elements = list(_iter_visible_rows(table, report))
    rows = []
    cells_by_column: dict[int, _MergedCell] = {}
    is_repeated = []
    for row_element, placed_cells in zip(row_elements, place_cells(table, row_elements), strict=True):
        cells, cells_by_column = _read_row(placed_cells, cells_by_column, read_cell)
        if cells:
            rows.append(cells)
            is_repeated.append(is_enabled(find_child(row_element, "trPr", "tblHeader")))
    if _is_layout_table(rows):
        return [block for row in rows for cell in row for block in cell.blocks]
    # If every row is marked, the marks say nothing about the header.
    header_row_count: int | None = 0 if all(is_repeated) else is_repeated.index(False)
    if not header_row_count:
        header_row_count = 0 if len(rows) == 1 or _has_only_row_headers(rows) else _count_bold_header_rows(rows)
    elif any(cell.row_span > header_row_count for cell in rows[0]):
        header_row_count = None
    cell_rows = [[Cell(cell.blocks, cell.row_span, cell.column_span) for cell in row] for row in rows]
    return [Table(cell_rows, header_row_count)]


def _iter_visible_rows(table: Element, report: ConversionReport) -> Iterator[Element]:
    for row in iter_outermost(table, f"{W}tr"):
        properties = find_child(row, "trPr")
        if find_child(properties, "del") is not None:
            report.add_removal(RemovalReason.STRUCK, extract_text(row))
        elif is_enabled(find_child(properties, "hidden")):
            report.add_removal(RemovalReason.HIDDEN, extract_text(row))
        else:
            yield row


def _is_merge_continuation(cell_properties: Element | None, name: str) -> bool:
    merge = find_child(cell_properties, name)
    return merge is not None and merge.get(f"{W}val") != "restart"


def _read_row(
    row: list[PlacedCell], cells_above: dict[int, _MergedCell], read_cell: CellReader
) -> tuple[list[_MergedCell], dict[int, _MergedCell]]:
    """Return the cells that start in `row`, and all cells that cover it by their first column index."""
    cells = [_MergedCell(column_span=row[0].start)] if row and row[0].start else []
    cells_by_column: dict[int, _MergedCell] = {}
    continued_cells = []
    cell = None
    for element, start, end in row:
        properties = find_child(element, "tcPr")
        blocks, is_bold = read_cell(element)
        if cell and _is_merge_continuation(properties, "hMerge"):
            if cells and cell is cells[-1]:
                cell.column_span += end - start
        elif start in cells_above and _is_merge_continuation(properties, "vMerge"):
            cell = cells_by_column[start] = cells_above[start]
            continued_cells.append(cell)
        else:
            cell = cells_by_column[start] = _MergedCell(is_bold=is_bold, column_span=end - start)
            cells.append(cell)
        if blocks != cell.blocks:  # Some writers repeat a merged cell's content in its continuation cells.
            cell.blocks += blocks
    if not any(cell.blocks for cell in cells):  # The row adds nothing to the one above, and is omitted.
        return [], cells_above if continued_cells else {}
    for cell in continued_cells:
        cell.row_span += 1
    return cells, cells_by_column


def _is_layout_table(rows: list[list[_MergedCell]]) -> bool:
    """Return whether `rows` are a single column, a frame for other tables, or one row that frames a passage."""
    if all(len(row) == 1 for row in rows):
        return True
    framing_cells = [*rows[0], *(row[0] for row in rows if len(row) == 1)]
    if any(isinstance(block, Table) for cell in framing_cells for block in cell.blocks):
        return True
    if len(rows) > 1:
        return False
    filled_cells = [cell for cell in rows[0] if cell.blocks]
    return len(filled_cells) <= 1 or any(
        len(cell.blocks) > 1 or isinstance(cell.blocks[0], Heading | Table | CodeBlock) for cell in filled_cells
    )


def _has_only_row_headers(rows: list[list[_MergedCell]]) -> bool:
    """Return whether `rows` are keys and values: two columns, of which exactly the first is bold."""
    return all([cell.is_bold for cell in row] == [True, False] for row in rows)


def _count_bold_header_rows(rows: list[list[_MergedCell]]) -> int | None:
    """Return 2 if a bold row subdivides the merged cells of a bold first row. Otherwise, leave it to inference."""
    is_bold = [len(row) > 1 and all(cell.is_bold or not cell.blocks for cell in row) for row in rows[:3]]
    return 2 if is_bold == [True, True, False] and any(cell.column_span > 1 for cell in rows[0]) else None
