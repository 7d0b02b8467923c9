"""Parsing of the lines of a CSV or TSV file into rows of cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from sentwise.io.formats.parsing import InvalidRecordError

MAX_ROW_LINES = 1_000_000
MAX_ROW_CELLS = 5_000_000
# Lines are parsed again after an unmatched quote. These bounds keep the total work linear in the file size.
_BASE_REPARSE_BUDGET = 3 * MAX_ROW_LINES
_REPARSE_BUDGET_PER_LINE = 10
_MAX_LOOKAHEAD_LINES = 1_000
_UNMATCHED_QUOTE_MESSAGE = 'the row has an unmatched quote: enclose the cell in quotes, and double each " inside it'
_AMBIGUOUS_QUOTE_MESSAGE = (
    "the row has a quote that is closed on a later line, and its lines can be one row with a quoted cell, or several "
    'rows with literal quotes. For one row, save the file as CSV. For several, write a cell such as "a as """a"'
)
# A writer that quotes cells doubles each quote inside them, so it never produces an odd run of quotes within a cell.
_LITERAL_QUOTE = re.compile(r'[^\t\r\n"](?:"")*+"[^\t\r\n"]')
_DOUBLED_QUOTE = re.compile(r'[^\t\r\n"]""|""[^\t\r\n"]')

# The first line number, the text and the cells of a row. The cells are None if its quotes are unmatched or ambiguous.
type Row = tuple[int, str, list[str] | None]


def get_quote_error_message(separator: str) -> str:
    """Return why a row of a file with `separator` has no cells. In TSV, an unmatched quote is literal."""
    return _AMBIGUOUS_QUOTE_MESSAGE if separator == "\t" else _UNMATCHED_QUOTE_MESSAGE


def iter_rows(
    lines: Iterable[str], separator: str, max_characters: int, *, assume_quoting: bool = False
) -> Iterator[Row]:
    """Parse `lines` into rows. After an unmatched quote, parsing restarts at the second line of that row.

    Args:
        lines: The lines of the file, with their line endings.
        separator: The character between cells.
        max_characters: The maximum length of a row.
        assume_quoting: Whether an ambiguous quote in TSV opens a quoted cell, if the file has no evidence either way.
    """
    csv.field_size_limit(max(csv.field_size_limit(), max_characters))
    return iter(_RowParser(lines, separator, max_characters, assume_quoting))


class _RowParser:
    """Many TSV files use no quoting, so this infers from a file's other quotes whether an ambiguous one is literal."""

    def __init__(self, lines: Iterable[str], separator: str, max_characters: int, assume_quoting: bool) -> None:
        self._unread_lines = iter(lines)
        self._separator = separator
        self._is_tsv = separator == "\t"
        self._max_characters = max_characters
        self._assume_quoting = assume_quoting
        self._uses_quoting: bool | None = None
        self._buffered_lines: deque[str] = deque()
        self._row_lines: list[str] = []
        self._row_length = 0
        self._separator_count = 0
        self._line_number = 1
        self._column_count = 0
        self._reparsed_line_count = 0

    def __iter__(self) -> Iterator[Row]:
        reader = self._create_reader()
        row_lines = self._row_lines
        while True:
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells = None
            is_quoting_valid = cells is not None
            if cells is not None and self._is_tsv and len(row_lines) > 1:
                is_quoted = self._is_multiline_row_quoted(cells)
                is_quoting_valid = is_quoted is not False
                cells = cells if is_quoted else None
            if not is_quoting_valid:
                self._reparsed_line_count += len(row_lines) - 1
                self._buffered_lines.extendleft(reversed(row_lines[1:]))
                del row_lines[1:]
                cells = row_lines[0].rstrip("\r\n").split("\t") if self._is_tsv else None
                reader = self._create_reader()
            self._column_count = max(self._column_count, len(cells or ()))
            yield self._line_number, "".join(row_lines), cells
            self._line_number += len(row_lines)
            self._row_length = 0
            self._separator_count = 0
            row_lines.clear()

    def _create_reader(self) -> Iterator[list[str]]:
        lines = iter(self._read_row_line, None)
        return csv.reader(lines, delimiter=self._separator, strict=True, skipinitialspace=not self._is_tsv)

    def _read_new_line(self) -> str | None:
        line = next(self._unread_lines, None)
        if self._is_tsv and self._uses_quoting is None and line and '"' in line:
            if _LITERAL_QUOTE.search(line):
                self._uses_quoting = False
            elif _DOUBLED_QUOTE.search(line) or (self._line_number == 1 and line.count('"\t"') == line.count("\t") > 0):
                self._uses_quoting = True
        return line

    def _read_row_line(self) -> str | None:
        line = self._buffered_lines.popleft() if self._buffered_lines else self._read_new_line()
        if line is not None:
            self._row_lines.append(line)
            self._row_length += len(line)
            if self._row_length > MAX_ROW_CELLS:
                self._separator_count += line.count(self._separator)
        if self._separator_count > MAX_ROW_CELLS:
            raise InvalidRecordError(f"the row exceeds the limit of {MAX_ROW_CELLS:,} separators")
        if (
            self._row_length > self._max_characters
            or len(self._row_lines) > MAX_ROW_LINES
            or self._reparsed_line_count > _BASE_REPARSE_BUDGET + _REPARSE_BUDGET_PER_LINE * self._line_number
        ):
            raise InvalidRecordError(
                f"the row exceeds the limit of {self._max_characters:,} characters or {MAX_ROW_LINES:,} lines. "
                f"Possibly {_UNMATCHED_QUOTE_MESSAGE}"
            )
        return line

    def _is_multiline_row_quoted(self, cells: list[str]) -> bool | None:
        """Return whether the lines that were parsed as `cells` are one TSV row, or None if that is ambiguous."""
        if not all(line.count("\t") + 1 == self._column_count > 1 for line in self._row_lines):
            if self._uses_quoting is None and len(cells) == self._column_count:
                self._uses_quoting = True
            return True
        # Each line is also a complete row with literal quotes.
        if len(cells) != self._column_count:
            return False
        while self._uses_quoting is None and len(self._buffered_lines) < _MAX_LOOKAHEAD_LINES:
            if (line := self._read_new_line()) is None:
                break
            self._buffered_lines.append(line)
        return True if self._uses_quoting is None and self._assume_quoting else self._uses_quoting
