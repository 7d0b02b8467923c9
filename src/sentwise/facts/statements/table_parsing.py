"""Parsing of Markdown and HTML tables into a grid of cells."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts, read_sentences
from sentwise.records import Sentence

# A merged cell is not repeated past this column, or at all if it has more than this many characters.
MAX_MERGED_COLUMN_COUNT = 50
MAX_REPEATED_CELL_LENGTH = 300
_PIPE = re.compile(r"\\.|(?P<pipe>\|)")
_PIPE_OUTSIDE_CODE = re.compile(r"\\.|`[^`]{1,300}`|(?P<pipe>\|)")
_DELIMITER_ROW = re.compile(r"[\s|:+=-]*")
_LINE_BREAK = re.compile(r"(?i)(?:<(?:br ?/?|/?p|/?li|/?[ou]l)>\s*)+(?:[-*•] )?")
_TABLE_TAG = re.compile(r"(?i)<(?P<closing>/?)(?P<name>t[rdh]|table)\b(?P<attributes>[^<>]{0,1000})>")
_SPAN_ATTRIBUTE = re.compile(r"(?i)\b(col|row)span\s*=\s*[\"']?(\d{1,4})")


class Cell(NamedTuple):
    """A table cell.

    Attributes:
        text: The content. Its lines and list items are separated by semicolons.
        sentences: The sentences and lines of the content.
    """

    text: MappedText
    sentences: list[MappedText]


class Row(NamedTuple):
    """A table row, with its offsets in the document."""

    start: int
    end: int
    cells: list[Cell]


class Table(NamedTuple):
    """A table.

    Attributes:
        header_rows: The rows of column headers, if any.
        rows: The other rows.
    """

    header_rows: list[Row]
    rows: list[Row]


EMPTY_CELL = Cell(MappedText(""), [])


def parse_pipe_table(units: Sequence[Sentence]) -> Table:
    """Parse consecutive `units` of kind "table". The row before the delimiter row is the header."""
    header_rows: list[Row] = []
    rows: list[Row] = []
    for unit in units:
        if not _DELIMITER_ROW.fullmatch(unit.text) or (header_rows and "--" not in unit.text):
            spans = _find_cell_spans(unit.text, _PIPE)
            if header_rows and len(spans) > len(header_rows[0].cells):
                spans = _find_cell_spans(unit.text, _PIPE_OUTSIDE_CODE)
            cells = [_read_cell(unit.text[start:end], unit.start + start) for start, end in spans]
            rows.append(Row(unit.start, unit.end, cells))
        elif not header_rows and len(rows) == 1:
            header_rows = rows
            rows = []
    return Table(header_rows, rows)


def parse_html_table(unit: Sentence) -> Table:
    """Parse the `<table>` element in `unit`. A merged cell is repeated in each row and column that it spans."""
    table = Table([], [])
    merged_cells: dict[int, tuple[Cell, int]] = {}
    cells: list[Cell] = []
    row_start = unit.start
    is_header = True
    tags = list(_TABLE_TAG.finditer(unit.text))
    for tag, next_tag in zip(tags, [*tags[1:], None], strict=False):
        name = tag["name"].lower()
        if name in ("tr", "table"):
            if cells:
                _append_merged_cells(cells, merged_cells)
                row = Row(row_start, unit.start + (tag.end() if tag["closing"] else tag.start()), cells)
                (table.header_rows if is_header and not table.rows else table.rows).append(row)
            cells = []
            row_start = unit.start + tag.start()
            is_header = True
        elif not tag["closing"]:
            cell = _read_cell(unit.text[tag.end() : next_tag.start() if next_tag else None], unit.start + tag.end())
            is_header = is_header and (name == "th" or not cell.text.text)
            spans = {axis.lower(): int(count) for axis, count in _SPAN_ATTRIBUTE.findall(tag["attributes"])}
            repetition = cell if len(cell.text.text) <= MAX_REPEATED_CELL_LENGTH else EMPTY_CELL
            _append_merged_cells(cells, merged_cells)
            for index in range(max(min(spans.get("col", 1), MAX_MERGED_COLUMN_COUNT - len(cells)), 1)):
                if spans.get("row", 1) > 1 and len(cells) < MAX_MERGED_COLUMN_COUNT:
                    merged_cells[len(cells)] = (repetition, spans["row"] - 1)
                cells.append(repetition if index else cell)
    return table


def _append_merged_cells(cells: list[Cell], merged_cells: dict[int, tuple[Cell, int]]) -> None:
    """Append the cells that extend from earlier rows. `merged_cells` has each column's cell and remaining rows."""
    while len(cells) in merged_cells:
        cell, remaining_row_count = merged_cells.pop(len(cells))
        if remaining_row_count > 1:
            merged_cells[len(cells)] = (cell, remaining_row_count - 1)
        cells.append(cell)


def _find_cell_spans(row: str, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    pipe_offsets = [match.start() for match in pattern.finditer(row) if match["pipe"]]
    spans = [(left + 1, right) for left, right in pairwise([-1, *pipe_offsets, len(row)])]
    if row.endswith("|") and pipe_offsets[-1:] == [len(row) - 1]:
        spans.pop()
    return spans[1:] if row.startswith("|") else spans


def _read_cell(source: str, offset: int) -> Cell:
    sentences = []
    start = 0
    for line_break in (*_LINE_BREAK.finditer(source), None):
        line = source[start : line_break.start() if line_break else None]
        # The leading space keeps a cell such as "- 5" or "> 10" from losing its first character as a block marker.
        sentences += read_sentences(" " + line, offset + start - 1)
        start = line_break.end() if line_break else 0
    sentences = [sentence.replace_substring("\\|", "|") for sentence in sentences]
    if len(sentences) <= 1:
        return Cell(sentences[0], sentences) if sentences else EMPTY_CELL
    parts: list[MappedText | str] = []
    for sentence in sentences:
        parts += [sentence, " " if sentence.text.endswith((".", ":", ",", ";", "!", "?")) else "; "]
    return Cell(concatenate_texts(*parts[:-1]), sentences)
