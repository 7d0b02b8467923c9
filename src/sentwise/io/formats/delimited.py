"""Lenient CSV and TSV parsing: any common separator, title rows above the header, empty rows and unmatched quotes."""

import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from sentwise.io.formats.base import RawRecord, TextFormatReader
from sentwise.io.formats.delimited_rows import Row, get_quote_error_message, iter_rows
from sentwise.io.formats.formula_escapes import is_output_header, unescape_formulas
from sentwise.io.formats.parsing import InvalidRecordError, iter_lines, validate_text
from sentwise.io.formats.tables import (
    MAX_HEADER_SEARCH_ROWS,
    build_column_names,
    build_missing_header_error,
    count_nonblank_cells,
    iter_header_candidates,
    strip_trailing_blank_cells,
)

_MAX_HEADER_SEARCH_CHARACTERS = 1 << 20
_SEPARATORS = "\t,;|"

# The first rows of a file, as parsed with each candidate separator.
_RowsBySeparator = dict[str, list[Row]]


class _Header(NamedTuple):
    """The detected structure of a table. `text` is empty if the table has no header row."""

    separator: str
    first_data_line: int
    text: str
    column_names: list[str]


class DelimitedReader(TextFormatReader):
    """Reads CSV and TSV. The content of a raw record is the pair of its text and its cells."""

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        max_characters = self.request.max_record_characters
        lines = iter_lines(self.open_text_stream(content), max_characters)
        sample_lines = list(islice(lines, 1))
        if not (header := self._find_header(sample_lines)):
            while (
                len(sample_lines) < MAX_HEADER_SEARCH_ROWS
                and sum(map(len, sample_lines)) < _MAX_HEADER_SEARCH_CHARACTERS
                and (line := next(lines, None))
            ):
                sample_lines.append(line)
            header = self._find_header(sample_lines) or self._infer_positional_header(sample_lines)
        self._separator, first_data_line, header_text, self._column_names = header
        # If the header has a space after every separator, such spaces are padding and not cell content.
        self._has_padding = 0 < header_text.count(self._separator) == header_text.count(f"{self._separator} ")
        is_output = is_output_header(self._column_names)
        self._has_escapes = is_output and not self.request.preserve_formatting
        rows = iter_rows(chain(sample_lines, lines), self._separator, max_characters, assume_quoting=is_output)
        for line_number, text, cells in rows:
            # A table that was copied from a chat response may end with a Markdown code fence.
            is_fence = len(self._column_names) > 1 and text.rstrip() == "```"
            if line_number < first_data_line or is_fence or (cells is not None and not "".join(cells).strip()):
                self.append_gap(text)
            else:
                yield line_number, (text, cells), self.pop_gap()
            self.line_number = line_number + 1
        self.trailing_text = self.pop_gap()

    def _parse_sample(self, sample_lines: list[str]) -> _RowsBySeparator:
        """Parse `sample_lines` with each candidate separator, the default of the format first."""
        default_separator = "," if self.request.format == "csv" else "\t"
        return {
            separator: list(iter_rows(sample_lines, separator, self.request.max_record_characters))
            for separator in default_separator + _SEPARATORS
        }

    def _find_header(self, sample_lines: list[str]) -> _Header | None:
        """Return the earliest acceptable header in `sample_lines`. Ties go to the one with the most columns."""
        rows_by_separator = self._parse_sample(sample_lines)
        common_row_starts = set.intersection(*({row[0] for row in rows} for rows in rows_by_separator.values()))
        candidates = []
        for separator, rows in rows_by_separator.items():
            cell_rows = [cells or [] for _, _, cells in rows]
            for index in iter_header_candidates(cell_rows, self.request.columns):
                line_number, text, _ = rows[index]
                # Below a title, the line must not be inside a quoted cell, or be split by another separator.
                has_title = any(map(count_nonblank_cells, cell_rows[:index]))
                if not has_title or (
                    line_number in common_row_starts and _is_only_separator(separator, line_number, rows_by_separator)
                ):
                    column_names = build_column_names(cell_rows[index], self.request.columns)
                    candidates.append(_Header(separator, line_number + 1, validate_text(text), column_names))
        return min(candidates, key=lambda header: (header.first_data_line, -len(header.column_names)), default=None)

    def _infer_positional_header(self, sample_lines: list[str]) -> _Header:
        """Accept a table without a header if it is empty, or if most rows have one cell per positional name."""
        names = self.request.columns.positional_names
        rows_by_separator = self._parse_sample(sample_lines)
        default_separator, default_rows = next(iter(rows_by_separator.items()))
        if not any(cells is None or count_nonblank_cells(cells) for _, _, cells in default_rows):
            return _Header(default_separator, 1, "", names or [])
        validate_text("".join(sample_lines[:3]))
        # Leading lines that a separator does not split are titles, unless another separator splits them.
        multi_cell_lines = {
            line_number
            for line_number, _, cells in chain.from_iterable(rows_by_separator.values())
            if count_nonblank_cells(cells or ()) > 2
        }
        for separator, rows in rows_by_separator.items():
            widths = {
                line_number: len(strip_trailing_blank_cells(cells))
                for line_number, _, cells in rows
                if cells and count_nonblank_cells(cells)
            }
            first_data_line = next((line_number for line_number, width in widths.items() if width > 1), 0)
            data_lines = [line for line in widths if line >= first_data_line or line in multi_cell_lines]
            if names and 2 * list(widths.values()).count(len(names)) > len(data_lines):
                return _Header(separator, first_data_line, "", names)
        raise build_missing_header_error(self.request.columns, "".join(sample_lines))

    def parse_record(self, raw: RawRecord) -> dict[str, str]:
        text, cells = raw[1]
        validate_text(text)
        if self._is_unquoted_single_column(cells):
            return {self._column_names[0]: text.rstrip("\r\n")}
        if cells is None:
            raise InvalidRecordError(get_quote_error_message(self._separator))
        column_count = len(self._column_names)
        if len(cells) > column_count and len(strip_trailing_blank_cells(cells)) > column_count:
            raise InvalidRecordError(
                f"the row has {len(cells)} cells, expected {column_count}: "
                f"quote any cell that contains {self._separator!r}"
            )
        if not self._has_padding and (text[0] == " " or f"{self._separator} " in text):
            # Restore the leading spaces that `skipinitialspace` removed from unquoted cells.
            spans = self._iter_cell_spans(text, cells)
            cells = [
                cell if is_quoted else text[start:end]
                for cell, (start, end, is_quoted) in zip(cells, spans, strict=True)
            ]
        return dict(
            zip(self._column_names, map(unescape_formulas, cells) if self._has_escapes else cells, strict=False)
        )

    def _is_unquoted_single_column(self, cells: list[str] | None) -> bool:
        """Return whether the whole row is one cell. Single-column tables rarely quote their separators."""
        return len(self._column_names) == 1 and (cells is None or len(cells) > 1)

    def _iter_cell_spans(self, text: str, cells: list[str]) -> Iterator[tuple[int, int, bool]]:
        """Yield the start and end of each of `cells` in `text`, including leading spaces, and whether it is quoted."""
        start = 0
        for cell in cells:
            content_start = start
            while self._separator != "\t" and text.startswith(" ", content_start):
                content_start += 1
            is_quoted = text.startswith('"', content_start) and text.startswith(_quote_cell(cell), content_start)
            end = content_start + len(_quote_cell(cell) if is_quoted else cell)
            yield start, end, is_quoted
            start = end + 1

    def get_raw_content(self, raw: RawRecord) -> str:
        text, _ = raw[1]
        return text

    def edit_record(self, raw: RawRecord, old_value: Any, new_value: Any, delimiter: str) -> str:
        text, cells = raw[1]
        if self._is_unquoted_single_column(cells):
            spans = [(0, len(text.rstrip("\r\n")), False)]
            special_characters = "\r\n"
        else:
            spans = list(self._iter_cell_spans(text, cells))
            special_characters = f"{self._separator}\r\n"
        # Edit from right to left, so that the remaining spans stay valid.
        for name, (_, end, is_quoted) in reversed(list(zip(self._column_names, spans, strict=False))):
            old_cell = old_value[name]
            new_cell = new_value[name]
            if new_cell != old_cell:
                start = end - len(_quote_cell(old_cell) if is_quoted else old_cell)
                needs_quotes = (
                    is_quoted
                    or any(character in new_cell for character in special_characters)
                    or (new_cell.startswith('"') and not old_cell.startswith('"'))
                )
                text = text[:start] + (_quote_cell(new_cell) if needs_quotes else new_cell) + text[end:]
        return text


def _is_only_separator(separator: str, line_number: int, rows_by_separator: _RowsBySeparator) -> bool:
    """Return whether no other separator splits the row at `line_number`, and the next row is split consistently."""
    widths_by_separator = {
        candidate: [len(cells or ()) for start_line, text, cells in rows if start_line >= line_number and text.strip()]
        for candidate, rows in rows_by_separator.items()
    }
    header_width, *data_widths = widths_by_separator.pop(separator)
    is_next_row_consistent = header_width == 1 or not data_widths or data_widths[0] > 1
    return is_next_row_consistent and all(widths[0] <= 1 for widths in widths_by_separator.values())


def _quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


READER_CLASS = DelimitedReader
