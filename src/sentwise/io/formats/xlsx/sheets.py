"""The visible rows of a worksheet, with merged cells expanded."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from string import digits
from typing import NamedTuple

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.context import build_limit_error
from sentwise.io.conversion.report import RemovalReason
from sentwise.io.formats.tables import strip_trailing_blank_cells
from sentwise.io.formats.xlsx.workbook import TRUE_VALUES, Sheet, Workbook
from sentwise.plurals import format_count

MAX_CELL_COUNT = 100_000_000
_MAX_COLUMN_COUNT = 16_384
_RANGE_REFERENCE = re.compile(r"([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)")
_COLUMN_LETTERS = re.compile("[A-Z]{1,3}")
_LETTER_COUNT = 26


class SheetRow(NamedTuple):
    """A visible row. A cell in a hidden column is empty.

    Attributes:
        number: The 1-based row number.
        cells: The displayed texts. A merged cell's text is at every position that it spans.
        distinct_cells: The same, but with a merged cell's text only in its first column.
        last_merged_row: The number of the last row that a cell of this row spans.
    """

    number: int
    cells: list[str]
    distinct_cells: list[str]
    last_merged_row: int


@dataclass
class _MergedRange:
    first_column: int
    end_column: int
    last_row: int
    text: str = ""


@cache
def _parse_column_letters(letters: str) -> int:
    """Return the 0-based index of the column `letters`."""
    if not _COLUMN_LETTERS.fullmatch(letters):
        raise ValueError(f"invalid column {letters[:20]!r}")
    number = 0
    for letter in letters:
        number = number * _LETTER_COUNT + ord(letter) - ord("A") + 1
    return number - 1


def _is_hidden(element: Element, size_attribute: str) -> bool:
    return element.get("hidden") in TRUE_VALUES or element.get(size_attribute) == "0"


class SheetReader:
    """Streams the rows of `sheet`. A first pass reads the merged ranges, which are stored after the rows."""

    def __init__(self, workbook: Workbook, sheet: Sheet) -> None:
        self._workbook = workbook
        self._sheet = sheet
        self._hidden_columns = bytearray(_MAX_COLUMN_COUNT)
        self._ranges_by_first_row: dict[int, list[_MergedRange]] = defaultdict(list)
        self._open_ranges: list[_MergedRange] = []
        self._width = 0
        self._position_count = 0
        self._hidden_cell_count = 0
        self._uncalculated_cells: list[str] = []
        for element in workbook.archive.iter_elements(sheet.part_name, "col", "row", "mergeCell"):
            if element.tag.endswith("}row"):
                last_reference = next((cell.get("r", "A") for cell in reversed(element) if len(cell)), "A")
                self._width = max(self._width, _parse_column_letters(last_reference.rstrip(digits)) + 1)
            elif element.tag.endswith("}col") and _is_hidden(element, "width"):
                columns = slice(int(element.get("min", 1)) - 1, int(element.get("max", 0)))
                self._hidden_columns[columns] = b"\1" * len(self._hidden_columns[columns])
            elif match := _RANGE_REFERENCE.fullmatch(element.get("ref", "")):
                merged_range = _MergedRange(
                    _parse_column_letters(match[1]), _parse_column_letters(match[3]) + 1, int(match[4])
                )
                self._ranges_by_first_row[int(match[2])].append(merged_range)

    def iter_rows(self) -> Iterator[SheetRow]:
        """Yield the visible rows, with one empty row for each run of them. Then warn of any cells that were omitted."""
        row_number = 0
        follows_empty_row = False
        for element in self._workbook.archive.iter_elements(self._sheet.part_name, "row"):
            previous_number = row_number
            row_number = int(float(element.get("r", row_number + 1)))
            is_hidden = self._sheet.is_hidden or _is_hidden(element, "ht")
            cells = self._read_cells(element, row_number, is_hidden)
            has_own_text = any(cells)
            row = self._expand_merged_cells(cells, row_number)
            follows_empty_row |= row_number > previous_number + 1 or not (has_own_text or is_hidden)
            if has_own_text and (row := self._remove_hidden_cells(row, is_hidden)).cells:
                if follows_empty_row:
                    yield SheetRow(row_number - 1, [], [], row_number - 1)
                follows_empty_row = False
                yield row
        self._warn_of_omissions()

    def _read_cells(self, row: Element, row_number: int, is_hidden: bool) -> list[str]:
        cells: list[str] = []
        column_index = -1
        for cell in row.iterchildren("{*}c"):
            reference = cell.get("r")
            column_index = _parse_column_letters(reference.rstrip(digits)) if reference else column_index + 1
            text = self._workbook.format_cell(cell) if len(cell) else ""
            if text is None and not is_hidden and not self._hidden_columns[column_index]:
                self._uncalculated_cells.append(reference or f"row {row_number}")
                self._workbook.report.add_removal(RemovalReason.UNSUPPORTED, f"={cell.findtext('{*}f')}")
            if text:
                cells += [""] * (column_index + 1 - len(cells))
                cells[column_index] = text
        self._width = max(self._width, len(cells))
        self._count_positions(len(cells))
        return cells

    def _count_positions(self, count: int) -> None:
        self._position_count += count
        if self._position_count > MAX_CELL_COUNT:
            raise build_limit_error(f"{MAX_CELL_COUNT:,} cells in a sheet")

    def _expand_merged_cells(self, cells: list[str], row_number: int) -> SheetRow:
        for merged_range in self._ranges_by_first_row.pop(row_number, ()):
            if merged_range.first_column < len(cells) and cells[merged_range.first_column]:
                merged_range.text = cells[merged_range.first_column]
                self._open_ranges.append(merged_range)
        self._open_ranges = [open_range for open_range in self._open_ranges if open_range.last_row >= row_number]
        if not self._open_ranges:
            return SheetRow(row_number, cells, cells, row_number)
        cells = cells + [""] * (self._width - len(cells))
        distinct_cells = cells.copy()
        for open_range in self._open_ranges:
            # A range is clipped to the columns that have values, because it may extend over empty ones.
            columns = range(open_range.first_column, min(open_range.end_column, self._width))
            self._count_positions(len(columns) + 1)
            cells[columns.start : columns.stop] = [open_range.text] * len(columns)
            distinct_cells[open_range.first_column] = open_range.text
        self._count_positions(self._width)
        return SheetRow(row_number, cells, distinct_cells, max(open_range.last_row for open_range in self._open_ranges))

    def _remove_hidden_cells(self, row: SheetRow, is_row_hidden: bool) -> SheetRow:
        cells = row.cells
        distinct_cells = row.distinct_cells
        if is_row_hidden or self._hidden_columns.find(1, 0, len(cells)) >= 0:
            is_hidden = [is_row_hidden or self._hidden_columns[index] for index in range(len(cells))]
            hidden_texts = [text for text, hides in zip(distinct_cells, is_hidden, strict=True) if hides and text]
            self._hidden_cell_count += len(hidden_texts)
            self._workbook.report.add_removal(RemovalReason.HIDDEN, " | ".join(hidden_texts))
            cells, distinct_cells = (
                ["" if hides else text for text, hides in zip(texts, is_hidden, strict=True)]
                for texts in (cells, distinct_cells)
            )
        return SheetRow(
            row.number,
            strip_trailing_blank_cells(cells),
            strip_trailing_blank_cells(distinct_cells),
            row.last_merged_row,
        )

    def _warn_of_omissions(self) -> None:
        report = self._workbook.report
        prefix = f"sheet {self._sheet.title}"
        if self._hidden_cell_count:
            cause = "the sheet is hidden" if self._sheet.is_hidden else "their rows or columns are hidden or filtered"
            report.add_warning(f"{prefix}: skipped {format_count(self._hidden_cell_count, 'cells')}, because {cause}")
        if self._uncalculated_cells:
            formulas = format_count(len(self._uncalculated_cells), "formulas")
            report.add_warning(
                f"{prefix}: read {formulas} with no stored value as empty, "
                f"starting at {self._uncalculated_cells[0]}: open the file in a spreadsheet program and save it"
            )
