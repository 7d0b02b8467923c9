"""Excel workbooks (ECMA-376), read as Excel displays them. Each sheet with an acceptable header is a table."""

import io
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from sentwise.io.conversion.archives import open_archive
from sentwise.io.conversion.report import ConversionReport
from sentwise.io.formats.base import FormatReader, RawRecord, ReadRequest, open_seekable
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.formats.tables import (
    MAX_HEADER_SEARCH_ROWS,
    build_column_names,
    build_missing_header_error,
    count_nonblank_cells,
    iter_header_candidates,
    normalize_name,
)
from sentwise.io.formats.xlsx.sheets import SheetReader, SheetRow
from sentwise.io.formats.xlsx.workbook import Workbook

MAX_BYTES = 400_000_000
# A header includes the rows that its merged cells span. A taller merged cell is a note beside the table.
_MAX_HEADER_ROW_COUNT = 3


class WorkbookReader(FormatReader):
    """Reads XLSX. A raw record holds its cells as strings by column name, with the sheet title as context.

    A formula is read as its cached value.

    Attributes:
        report: The hidden and struck text, and the formulas without a value.
    """

    location_unit = "row"

    def __init__(self, request: ReadRequest) -> None:
        super().__init__(request)
        self.report = ConversionReport(request.name)

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        with open_seekable(content, MAX_BYTES) as file, open_archive(file, MAX_BYTES) as archive:
            try:
                yield from self._iter_workbook_records(Workbook(archive, self.report))
            except InvalidRecordError:
                raise
            except (ValueError, LookupError, OverflowError) as error:
                raise InvalidRecordError(f"the workbook has an invalid number or reference: {error}") from None

    def _iter_workbook_records(self, workbook: Workbook) -> Iterator[RawRecord]:
        first_row_by_skipped_sheet: dict[str, str] = {}
        has_table = False
        for sheet in workbook.sheets:
            rows = SheetReader(workbook, sheet).iter_rows()
            sample_rows = list(islice(rows, MAX_HEADER_SEARCH_ROWS))
            if not (header := self._find_header(sample_rows)):
                if first_cells := next((row.distinct_cells for row in sample_rows if row.cells), None):
                    first_row_by_skipped_sheet[sheet.title] = ",".join(first_cells)
                continue
            has_table = True
            first_data_index, header_cells = header
            names = build_column_names(header_cells, self.request.columns)
            defaults = {name: "" for name, cell in zip(names, header_cells, strict=False) if cell.strip()}
            for row in chain(sample_rows[first_data_index:], rows):
                self.line_number = row.number
                if row.cells:
                    yield row.number, defaults | _map_cells_to_names(row.cells, names), sheet.title
        if first_row_by_skipped_sheet and not has_table:
            raise build_missing_header_error(self.request.columns, next(iter(first_row_by_skipped_sheet.values())))
        if first_row_by_skipped_sheet:
            self.report.add_warning(f"skipped sheets that lack the header: {', '.join(first_row_by_skipped_sheet)}")

    def _find_header(self, sample_rows: list[SheetRow]) -> tuple[int, list[str]] | None:
        """Return the index of the first data row in `sample_rows` and the header cells, or None if there is none."""
        columns = self.request.columns
        # A title that is merged across the table counts as one cell.
        for index in iter_header_candidates([row.distinct_cells for row in sample_rows], columns):
            first_row = sample_rows[index]
            header_rows = [row.cells for row in sample_rows[index:] if row.number <= first_row.last_merged_row]
            joined_cells = [
                " / ".join(dict.fromkeys(filter(None, cells))) for cells in zip_longest(*header_rows, fillvalue="")
            ]
            if len(header_rows) <= _MAX_HEADER_ROW_COUNT and columns.is_header(list(map(normalize_name, joined_cells))):
                return index + len(header_rows), joined_cells
            return index + 1, first_row.cells
        cell_counts = {count_nonblank_cells(row.cells) for row in sample_rows} - {0}
        if columns.positional_names and cell_counts == {len(columns.positional_names)}:
            return 0, columns.positional_names
        return None

    def parse_record(self, raw: RawRecord) -> Any:
        return raw[1]

    def format_location(self, raw: RawRecord | None = None) -> str:
        if not raw:
            return super().format_location()
        row_number, _, sheet_title = raw
        return f"sheet {sheet_title}, row {row_number}"


def _map_cells_to_names(cells: list[str], column_names: list[str]) -> dict[str, str]:
    """Return the non-empty `cells` by name. Those beyond `column_names` are named by their column number."""
    extra_names = [f"column {index + 1}" for index in range(len(column_names), len(cells))]
    return {name: cell for name, cell in zip(column_names + extra_names, cells, strict=False) if cell}


READER_CLASS = WorkbookReader
