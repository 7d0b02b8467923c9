"""Tables without vertical rules: consecutive lines whose fragments align in columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from sentwise.io.conversion.pdf.lines import get_bounding_box, split_fragments
from sentwise.io.conversion.pdf.paragraphs import is_signature
from sentwise.io.conversion.pdf.patterns import BULLETS, CAPTION, LEADER, LIST_MARKER, NUMBER
from sentwise.io.conversion.pdf.records import Box, LayoutCell, LayoutTable, Line, Row, Rule
from sentwise.io.conversion.pdf.table_columns import TableColumns
from sentwise.io.conversion.pdf.table_rows import (
    MAX_WRAP_PITCH_EM,
    MIN_LINE_PITCH_EM,
    TableLine,
    build_row_cells,
    group_rows,
)

_MAX_ROW_PITCH_EM = 3.2
_MAX_SIZE_RATIO = 1.15
_MAX_HEADER_LINE_COUNT = 3
_MIN_RULE_WIDTH_FRACTION = 0.6
_MIN_NARROW_GAP_COUNT = 3
_WIDE_GAP_EM = 1.5
_LABEL = re.compile(r"[A-Z]?[\d.]{1,12}|[^\w\s]")
_MAX_SPANNING_LINE_FRACTION = 0.34


def detect_unruled_tables(rows: Sequence[Row], horizontal_rules: Sequence[Rule]) -> Iterator[Row]:
    """Yield `rows`, which are one column of a page, with the lines of each unruled table replaced by the table."""
    for is_line, group in groupby(rows, lambda row: isinstance(row, Line)):
        if is_line:
            yield from _iter_rows([row for row in group if isinstance(row, Line)], horizontal_rules)
        else:
            yield from group


def _iter_rows(lines: Sequence[Line], horizontal_rules: Sequence[Rule]) -> Iterator[Row]:
    fragments = [split_fragments(line) for line in lines]
    emitted_count = 0
    start = 0
    while start < len(lines):
        is_in_paragraph = start > 0 and _continues_justified_text(lines[start - 1], lines[start])
        if is_in_paragraph or not _can_start_table(lines[start], fragments[start]):
            start += 1
            continue
        end = _find_table_end(lines, fragments, start)
        first = start
        while first > emitted_count and _extends_table_upwards(lines[first - 1], lines[first], fragments[start]):
            first -= 1
        if table := _build_table(lines[first:end], fragments[first:end], horizontal_rules):
            yield from lines[emitted_count:first]
            yield table
            emitted_count = start = end
        else:
            start = max(start + 1, (start + end) // 2)
    yield from lines[emitted_count:]


def _continues_justified_text(previous: Line, line: Line) -> bool:
    return (
        abs(previous.right - line.right) < 1
        and line.baseline - previous.baseline < MAX_WRAP_PITCH_EM * line.size
        and previous.left < line.left + 2 * line.size
    )


def _can_start_table(line: Line, fragments: Sequence[Line]) -> bool:
    """A list item, a numbered heading, a line of code or an entry of the contents has wide gaps too."""
    if len(fragments) < 2 or line.is_monospace or line.text[0] in BULLETS or LEADER.search(line.text):
        return False
    if is_signature(line) or fragments[1].text.startswith(("#", "//", "/*")):
        return False
    label = fragments[0].text
    return len(fragments) > 2 or not (_LABEL.fullmatch(label) or _is_marker(label))


def _is_marker(text: str) -> bool:
    match = LIST_MARKER.match(f"{text} x")
    return bool(match and match.end() > len(text))


def _extends_table_upwards(line: Line, next_line: Line, first_fragments: Sequence[Line]) -> bool:
    """Return whether `line` is a group header, or the top of a wrapped cell that is taller than its neighbors."""
    pitch = (next_line.baseline - line.baseline) / line.size
    is_in_later_column = (
        line.left > first_fragments[0].right and line.right < first_fragments[-1].right + line.width / 2
    )
    is_same_style = line.size == next_line.size and line.is_bold == next_line.is_bold
    if pitch < MIN_LINE_PITCH_EM:
        return is_same_style
    return is_in_later_column and is_same_style and pitch < 2 and not CAPTION.match(line.text) and len(line.text) < 40


def _find_table_end(lines: Sequence[Line], fragments: Sequence[Sequence[Line]], start: int) -> int:
    """Return the index after the last line of the table whose first line with several fragments is at `start`."""
    columns = TableColumns(fragments[start])
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        previous = lines[index - 1]
        pitch = (line.baseline - previous.baseline) / previous.size
        if pitch > _MAX_ROW_PITCH_EM or line.size > _MAX_SIZE_RATIO * lines[start].size or LEADER.search(line.text):
            break
        if CAPTION.match(line.text) or is_signature(line) or not columns.accepts(fragments[index]):
            break
        if len(fragments[index]) > 1:
            columns.add_line(fragments[index])
            end = index + 1
        elif end == index and pitch < MAX_WRAP_PITCH_EM and _can_end_table(line, columns):
            end = index + 1
        elif pitch >= MAX_WRAP_PITCH_EM and end < index and columns.find_columns(line).start == 0:
            break
    return end


def _can_end_table(line: Line, columns: TableColumns) -> bool:
    return columns.find_columns(line).start > 0 or not line.text[0].isupper()


def _build_table(
    lines: Sequence[Line], fragments: Sequence[Sequence[Line]], horizontal_rules: Sequence[Rule]
) -> LayoutTable | None:
    split_lines = [parts for parts in fragments if len(parts) > 1]
    is_equation_array = all(any(part.text.startswith("=") for part in parts) for parts in split_lines[:2])
    if len(split_lines) < 2 or is_equation_array:
        return None
    columns = TableColumns.from_lines(fragments)
    table_lines = [columns.place_line(parts) for parts in fragments]
    gaps = [(b.left - a.right) / a.size for parts in split_lines for a, b in pairwise(parts)]
    if (median(gaps) < _WIDE_GAP_EM and len(gaps) < _MIN_NARROW_GAP_COUNT) or not columns.are_aligned(table_lines):
        return None
    spanning_count = sum(1 for table_line in table_lines[1:] if any(part.column_span > 1 for part in table_line))
    if spanning_count > _MAX_SPANNING_LINE_FRACTION * len(table_lines):
        return None
    box = get_bounding_box(lines)
    bands = _split_at_rules(table_lines, box, horizontal_rules)
    has_row_rules = len(bands) > _MAX_HEADER_LINE_COUNT and not any(map(_has_stacked_numbers, bands))
    header_band = bands[0] if len(bands) > 1 and len(bands[0]) <= _MAX_HEADER_LINE_COUNT else []
    if has_row_rules and all(len(band) == 1 or len(group_rows(band)) <= 2 for band in bands):
        rows = [*_group_header_rows(bands[0]), *bands[1:]]
    elif header_band:
        rows = [*_group_header_rows(header_band), *group_rows(table_lines[len(header_band) :])]
    else:
        rows = group_rows(table_lines)
    cells = [cell for row_index, row in enumerate(rows) for cell in build_row_cells(row, row_index)]
    header_row_count = len(_group_header_rows(header_band)) if header_band else _count_header_rows(cells, len(columns))
    first_column = [cell.lines[0].text for cell in cells if cell.column_index == 0]
    if len(rows) < 2 or all(map(_is_marker, first_column)):
        return None
    return LayoutTable(cells, len(columns), header_row_count, box, lines[0].page_index)


def _split_at_rules(table_lines: Sequence[TableLine], box: Box, rules: Sequence[Rule]) -> list[list[TableLine]]:
    min_width = _MIN_RULE_WIDTH_FRACTION * (box.right - box.left)
    widths: dict[float, float] = {}
    for y, start, end in rules:
        if box.top < y < box.bottom:
            widths[y] = widths.get(y, 0.0) + max(min(end, box.right) - max(start, box.left), 0.0)
    positions = [y for y, width in widths.items() if width > min_width]
    bands = [[table_lines[0]]]
    for previous, table_line in pairwise(table_lines):
        if any(previous[0].line.baseline < y < table_line[0].line.baseline for y in positions):
            bands.append([])
        bands[-1].append(table_line)
    return bands


def _has_stacked_numbers(band: Sequence[TableLine]) -> bool:
    numeric_columns = [part.column_index for line in band for part in line if NUMBER.fullmatch(part.line.text)]
    return len(numeric_columns) > len(set(numeric_columns))


def _group_header_rows(band: Sequence[TableLine]) -> list[list[TableLine]]:
    """Return the rows of a header. A line with a group header is a row, and other lines are wrapped cells."""
    rows = [[band[0]]]
    for previous, table_line in pairwise(band):
        if any(part.column_span > 1 for part in previous):
            rows.append([])
        rows[-1].append(table_line)
    return rows


def _count_header_rows(cells: Sequence[LayoutCell], column_count: int) -> int:
    """Return the number of header rows of a table that has no rule under its header."""
    first_row = [cell for cell in cells if cell.row_index == 0]
    if any(cell.column_span > 1 for cell in first_row):
        return 2
    if all(line.is_bold for cell in first_row for line in cell.lines):
        return 1
    value_lines = first_row[-1].lines
    is_key_value_row = column_count == 2 and (
        len(value_lines) > 1
        or first_row[0].lines[0].is_monospace
        or first_row[0].lines[0].text.endswith(":")
        or value_lines[0].text.endswith(".")
        or bool(NUMBER.match(value_lines[0].text))
    )
    return 0 if is_key_value_row else 1
