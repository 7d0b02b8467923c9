"""Identification of the entries of a table of contents that have no dots between title and page number."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sentwise.io.conversion.pdf.lines import build_line, split_fragments
from sentwise.io.conversion.pdf.patterns import LEADER
from sentwise.io.conversion.pdf.records import Line, Span

_TITLE = re.compile(r"(?:table of )?contents", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"\d{1,4}|[ivxl]{1,7}")
_LEADER_TEXT = " ....... "
_EDGE_TOLERANCE = 2.0
_MAX_ENTRY_LINE_COUNT = 3


def add_missing_leaders(page_lines: Sequence[list[Line]]) -> list[list[Line]]:
    """Return `page_lines` with a leader in each entry of the contents, by which the later stages identify one.

    The contents start at their title, and continue on the next page if an entry ends the page.
    """
    result = []
    right_edge = None
    for lines in page_lines:
        title_index = next((index for index, line in enumerate(lines) if _TITLE.fullmatch(line.text)), None)
        entries = []
        if title_index is not None:
            entries = _find_entries(lines[title_index + 1 :], None)
        elif right_edge is not None:
            entries = _find_entries(lines, right_edge)
        right_edge = entries[-1].right if entries and entries[-1] is lines[-1] else None
        replacements = {line: _insert_leader(line) for line in entries if not LEADER.search(line.text)}
        result.append([replacements.get(line, line) for line in lines])
    return result


def _find_entries(lines: Sequence[Line], right_edge: float | None) -> list[Line]:
    """Return the leading entries of `lines`. Each is its last line, which has the page number."""
    entries: list[Line] = []
    last_index = -1
    for index, line in enumerate(lines):
        if index > last_index + _MAX_ENTRY_LINE_COUNT:
            break
        if _ends_in_page_number(line) and abs(line.right - (right_edge or line.right)) <= _EDGE_TOLERANCE:
            right_edge = line.right
            last_index = index
            entries.append(line)
    numbers = [int(text) for line in entries if (text := line.text.rpartition(" ")[2]).isdecimal()]
    return entries if all(first <= second for first, second in pairwise(numbers)) else []


def _ends_in_page_number(line: Line) -> bool:
    *title, last = split_fragments(line)
    return bool(LEADER.search(line.text) or (title and _PAGE_NUMBER.fullmatch(last.text)))


def _insert_leader(line: Line) -> Line:
    *_, title, number = split_fragments(line)
    leader = Span(_LEADER_TEXT, title.right, number.left, line.baseline, line.size, number.spans[0].draw_index)
    leader.is_bold = line.is_bold
    return build_line([*line.spans, leader], line.page_index)
