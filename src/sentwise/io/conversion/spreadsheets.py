"""Conversion of a CSV, TSV or XLSX file to one document of tables."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice, pairwise

from sentwise.io.conversion.blocks import Block, Cell, Heading, Paragraph, ParsedDocument, Table
from sentwise.io.conversion.context import ConversionContext, build_limit_error
from sentwise.io.formats.base import open_seekable
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.formats.tables import MAX_HEADER_SEARCH_ROWS, count_nonblank_cells, strip_trailing_blank_cells

MAX_CHARACTERS = 50_000_000
MAX_CELL_COUNT = 2_000_000
_SEPARATORS = ",\t;|"
_SHEET_HEADING_LEVEL = 2
# Excel's separator declaration, and the code fence around a table that was copied from a chat response.
_WRAPPER_LINE = re.compile(r"sep=.|```\w*")

type _Rows = list[list[str]]


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the table in `content`, or the table of each sheet. Titles and notes become paragraphs."""
    if context.request.format == "xlsx":
        rows_by_sheet = _read_workbook(content, context)
    else:
        rows_by_sheet = {"": _collect_rows(_iter_delimited_rows(context.read_text(content, MAX_CHARACTERS)))}
    blocks: list[Block] = []
    for title, rows in rows_by_sheet.items():
        if len(rows_by_sheet) > 1:
            blocks.append(Heading([title], _SHEET_HEADING_LEVEL))
        blocks += _iter_blocks(rows)
    if not any(isinstance(block, Table) for block in blocks):
        raise InvalidRecordError("the table has one column, which is not named 'text': select it with --field")
    context.report.add_warning("there is no 'text' column, so the table is one document (--field selects a column)")
    return ParsedDocument(blocks)


def _read_workbook(content: io.BufferedReader, context: ConversionContext) -> dict[str, _Rows]:
    # These modules need the `documents` extra.
    from sentwise.io.conversion.archives import open_archive
    from sentwise.io.formats.xlsx import MAX_BYTES
    from sentwise.io.formats.xlsx.sheets import SheetReader
    from sentwise.io.formats.xlsx.workbook import Workbook

    with open_seekable(content, MAX_BYTES) as file, open_archive(file, MAX_BYTES) as archive:
        workbook = Workbook(archive, context.report)
        try:
            # A title that is merged across the table stays one cell.
            rows_by_sheet = {
                sheet.title: _collect_rows(
                    row.cells if count_nonblank_cells(row.distinct_cells) > 1 else row.distinct_cells
                    for row in SheetReader(workbook, sheet).iter_rows()
                )
                for sheet in workbook.sheets
            }
        except (ValueError, LookupError, OverflowError) as error:
            raise InvalidRecordError(f"the workbook has an invalid number or reference: {error}") from None
    return {title: rows for title, rows in rows_by_sheet.items() if rows}


def _iter_delimited_rows(text: str) -> Iterator[list[str]]:
    """Parse `text` with the separator that splits the most of its first rows into equally many cells."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def count_consistent_rows(separator: str) -> tuple[int, int]:
        rows = islice(csv.reader(io.StringIO(text), delimiter=separator), MAX_HEADER_SEARCH_ROWS)
        row_counts = Counter(len(cells) for cells in rows if len(cells) > 1)
        return max(((row_count, width) for width, row_count in row_counts.items()), default=(0, 0))

    separator = max(_SEPARATORS, key=count_consistent_rows)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line_number = 1
    try:
        for cells in reader:
            if not _WRAPPER_LINE.fullmatch(separator.join(cells)):
                yield cells
            line_number = reader.line_num + 1
    except csv.Error:
        raise InvalidRecordError(
            f'line {line_number} has an unmatched quote: enclose the cell in quotes, and double each " inside it'
        ) from None


def _collect_rows(rows: Iterator[list[str]]) -> _Rows:
    """Return the `rows` that are not blank, without their trailing blank cells."""
    collected = []
    cell_count = 0
    for cells in filter(None, map(strip_trailing_blank_cells, rows)):
        collected.append(cells)
        cell_count += len(cells)
        if cell_count > MAX_CELL_COUNT:
            raise build_limit_error(f"{MAX_CELL_COUNT:,} cells")
    return collected


def _iter_blocks(rows: _Rows) -> Iterator[Block]:
    """Yield the title rows and the trailing notes as paragraphs, and the rows between them as a table."""
    sample_widths = Counter(len(cells) for cells in rows[:MAX_HEADER_SEARCH_ROWS] if len(cells) > 1)
    table_width = max(sample_widths, key=lambda width: (sample_widths[width], width), default=0)
    table_indices = [index for index, cells in enumerate(rows) if len(cells) > 1]
    header_index = next((index for index in table_indices if _is_header(rows[index], table_width)), len(rows))
    end_index = table_indices[-1] + 1 if table_indices else 0
    for is_table, group in groupby(enumerate(rows), key=lambda item: header_index <= item[0] < end_index):
        group_rows = [cells for _, cells in group]
        if is_table:
            indent = min(next(index for index, cell in enumerate(cells) if cell.strip()) for cells in group_rows)
            table_rows = [[Cell([Paragraph([cell])]) for cell in cells[indent:]] for cells in group_rows]
            yield Table(table_rows, _count_header_rows(group_rows))
        else:
            yield from (Paragraph([", ".join(filter(str.strip, cells))]) for cells in group_rows)


def _count_header_rows(rows: _Rows) -> int:
    """Return 2 if the first row has a cell that is merged across columns, and one that is merged into the next row."""
    spans_columns = any(left == right != "" for left, right in pairwise(rows[0]))
    spans_rows = any(upper == lower for cells in rows[1:2] for upper, lower in zip(rows[0], cells, strict=False))
    return 2 if spans_columns and spans_rows else 1


def _is_header(cells: list[str], table_width: int) -> bool:
    """Return whether `cells` are as wide as the table. Only a table of two columns may have a single header."""
    return len(cells) >= table_width and count_nonblank_cells(cells) >= min(table_width - 1, len(("key", "value")))
