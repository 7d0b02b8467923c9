"""The reading order of a page: recursive division into columns at vertical gutters.

A gutter separates either text columns or the columns of a table. Text columns are recognized by their geometry, which
is wide lines of running text on both sides, or by being drawn one after the other, whereas a table is drawn by rows.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from sentwise.io.conversion.pdf.lines import find_draw_order_cuts, get_draw_range, group_lines, split_fragments
from sentwise.io.conversion.pdf.patterns import LEADER, UNSPACED_CHARACTER, ends_sentence
from sentwise.io.conversion.pdf.records import LayoutTable, Line, Row

_MAX_DEPTH = 12
_MAX_GUTTER_CANDIDATE_COUNT = 8
_MIN_GUTTER_WIDTH = 6.0
_MIN_COLUMN_WIDTH_EM = 9
_MIN_WIDTH_RATIO = 0.7
_MIN_FULL_LINE_FRACTION = 0.75
_MIN_WRAPPED_LINE_FRACTION = 0.4
_MIN_PROSE_LINE_COUNT = 3
_MIN_TALL_COLUMN_LINE_COUNT = 12
_MAX_SECTION_COUNT = 2
_PARAGRAPH_GAP_EM = 1.6
_SECTION_GAP_EM = 2.5


def get_top(row: Row) -> float:
    """Return the y by which `row` is ordered in its column."""
    return row.baseline if isinstance(row, Line) else row.box.top


def split_columns(rows: Sequence[Row], depth: int = 0) -> list[list[Row]]:
    """Divide `rows`, which are ordered from top to bottom, into single-column regions in reading order."""
    if not rows:
        return []
    for gutter in _find_gutter_candidates(rows) if depth < _MAX_DEPTH else ():
        for run in _iter_uncrossed_runs(rows, gutter):
            if section := _find_column_section(rows, run, gutter):
                left_rows, right_rows = _split_rows(rows[section.start : section.stop], gutter)
                parts = (rows[: section.start], left_rows, right_rows, rows[section.stop :])
                return [region for part in parts for region in split_columns(part, depth + 1)]
    return [list(rows)]


def _get_extents(row: Row) -> list[tuple[float, float]]:
    if isinstance(row, LayoutTable):
        return [(row.box.left, row.box.right)]
    return [(span.left, span.right) for span in row.spans]


def _find_gutter_candidates(rows: Sequence[Row]) -> list[int]:
    """Return the x just before each start of text that has room for a column on its left, most common first."""
    lines = [row for row in rows if isinstance(row, Line)]
    if len(lines) < _MIN_PROSE_LINE_COUNT:
        return []
    min_x = min(_get_extents(row)[0][0] for row in rows) + _MIN_COLUMN_WIDTH_EM * median(line.size for line in lines)
    counts = Counter(int(part.left) - 1 for line in lines for part in split_fragments(line) if part.left > min_x)
    return [x for x, _ in counts.most_common(_MAX_GUTTER_CANDIDATE_COUNT)]


def _iter_uncrossed_runs(rows: Sequence[Row], gutter: float) -> Iterator[range]:
    """Yield the index ranges of consecutive rows that leave the strip before `gutter` empty."""

    def is_crossing(index: int) -> bool:
        extents = _get_extents(rows[index])
        return any(left < gutter and right > gutter - _MIN_GUTTER_WIDTH for left, right in extents)

    for crosses, group in groupby(range(len(rows)), is_crossing):
        indices = list(group)
        if not crosses and len(indices) >= _MIN_PROSE_LINE_COUNT:
            yield range(indices[0], indices[-1] + 1)


def _split_rows(rows: Sequence[Row], gutter: float) -> tuple[list[Row], list[Row]]:
    lines = [row for row in rows if isinstance(row, Line)]
    page_index = rows[0].page_index
    spans = [span for line in lines for span in line.spans]
    left_rows: list[Row] = [*group_lines((span for span in spans if span.left < gutter), page_index)]
    right_rows: list[Row] = [*group_lines((span for span in spans if span.left >= gutter), page_index)]
    for table in rows:
        if isinstance(table, LayoutTable):
            (left_rows if table.box.left < gutter else right_rows).append(table)
    return sorted(left_rows, key=get_top), sorted(right_rows, key=get_top)


def _is_two_sided(rows: Sequence[Row], gutter: float) -> bool:
    return len({left < gutter for row in rows for left, _ in _get_extents(row)}) == 2


def _find_column_section(rows: Sequence[Row], run: range, gutter: float) -> range | None:
    """Return the part of `run` that is set in text columns on both sides of `gutter`, if any."""
    if not _is_two_sided(rows[run.start : run.stop], gutter):
        return None
    draw_ranges = [get_draw_range([row] if isinstance(row, Line) else row.lines) for row in rows[run.start : run.stop]]
    cuts = [run.start, *(run.start + cut for cut in find_draw_order_cuts(draw_ranges)), run.stop]
    sections = [range(start, stop) for start, stop in pairwise(cuts) if _is_two_sided(rows[start:stop], gutter)]
    for section in sections:
        if len(section) >= _MIN_PROSE_LINE_COUNT:
            left_rows, right_rows = _split_rows(rows[section.start : section.stop], gutter)
            is_only_section = len(sections) <= _MAX_SECTION_COUNT
            if _are_drawn_columns(left_rows, right_rows, is_only_section=is_only_section):
                return section
    section = _trim_run(rows, run, gutter)
    return section if _are_prose_columns(*_split_rows(rows[section.start : section.stop], gutter)) else None


def _are_drawn_columns(left_rows: Sequence[Row], right_rows: Sequence[Row], *, is_only_section: bool) -> bool:
    """Return whether two sides whose draw order is not by rows are text columns, and not the cells of a table."""
    left_lines = [row for row in left_rows if isinstance(row, Line)]
    right_lines = [row for row in right_rows if isinstance(row, Line)]
    if not left_lines or not right_lines:
        return len(left_lines) < len(left_rows) or len(right_lines) < len(right_rows)
    left_first, left_last = get_draw_range(left_lines)
    right_first, right_last = get_draw_range(right_lines)
    if left_last > right_first and right_last > left_first:
        return False
    if len(left_lines) >= _MIN_TALL_COLUMN_LINE_COUNT or any(LEADER.search(line.text) for line in left_lines):
        return max(line.width / line.size for line in left_lines) >= _MIN_COLUMN_WIDTH_EM
    return is_only_section and (_is_prose(left_lines) or _is_prose(right_lines)) and len(left_lines) > 1


def _trim_run(rows: Sequence[Row], run: range, gutter: float) -> range:
    """Return `run` without a header row above the columns, and without the text that follows below them."""
    start = run.start
    stop = run.stop
    first = rows[start]
    if isinstance(first, Line) and get_top(rows[start + 1]) - first.baseline > _SECTION_GAP_EM * first.size:
        start += 1
    for index in reversed(range(start + 1, run.stop)):
        row = rows[index]
        previous = rows[index - 1]
        if not isinstance(row, Line) or not isinstance(previous, Line) or row.right > gutter:
            break
        if row.baseline - previous.baseline > _PARAGRAPH_GAP_EM * row.size and previous.right > gutter:
            stop = index
    return range(start, stop)


def _are_prose_columns(left_rows: Sequence[Row], right_rows: Sequence[Row]) -> bool:
    """Return whether the two sides are running text of similar width that does not break into common rows."""
    left_lines = [row for row in left_rows if isinstance(row, Line)]
    right_lines = [split_fragments(row)[0] for row in right_rows if isinstance(row, Line)]
    if not (_is_prose(left_lines) and _is_prose(right_lines)):
        return False
    narrow, wide = sorted(max(line.width for line in lines) for lines in (left_lines, right_lines))
    left_starts = _find_paragraph_starts(left_lines)
    right_starts = _find_paragraph_starts(right_lines)
    has_common_rows = 2 * len(left_starts & right_starts) > max(len(left_starts), len(right_starts), 2)
    return narrow >= _MIN_WIDTH_RATIO * wide and not has_common_rows


def _find_paragraph_starts(lines: Sequence[Line]) -> set[int]:
    return {round(line.baseline) for previous, line in pairwise(lines) if not _continues_sentence(previous, line)}


def _continues_sentence(line: Line, next_line: Line) -> bool:
    first_character = next_line.text[0]
    is_caseless = first_character.isalpha() and not first_character.isupper()
    return not ends_sentence(line.text) and (is_caseless or bool(UNSPACED_CHARACTER.match(first_character)))


def _is_prose(lines: Sequence[Line]) -> bool:
    """Return whether `lines` are wide, and many of them fill the column and break off within a sentence."""
    if len(lines) < _MIN_PROSE_LINE_COUNT:
        return False
    width = max(line.width for line in lines)
    wrapped_count = sum(
        1
        for line, next_line in pairwise(lines)
        if line.width >= max(_MIN_FULL_LINE_FRACTION * width, _MIN_COLUMN_WIDTH_EM * line.size)
        and not line.is_monospace
        and _continues_sentence(line, next_line)
    )
    return wrapped_count >= _MIN_WRAPPED_LINE_FRACTION * (len(lines) - 1)
