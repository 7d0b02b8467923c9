"""Removal of running headers, running footers and page numbers.

A line is removed only if it is in the top or bottom margin, is set apart from the body, and either repeats at the
same height on many pages, changing only in its page number, or is a page number with at most a section's title.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sentwise.io.conversion.pdf.lines import find_dominant_size, split_fragments
from sentwise.io.conversion.pdf.patterns import ends_sentence
from sentwise.io.conversion.pdf.records import Line, Page
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_MARGIN_FRACTION = 0.2
_MAX_MARGIN_LINE_COUNT = 3
_MIN_BODY_DISTANCE_EM = 1.55
_MAX_SIZE_RATIO = 1.25
_HEIGHT_TOLERANCE = 2.0
_MIN_REPEAT_COUNT = 3
_MIN_SECTION_HEADER_PAGE_COUNT = 5
_MIN_PAGE_FRACTION = 0.3
_MAX_SECTION_PAGE_COUNT = 40
_NUMBER = re.compile(r"(?<![\w.,])(?:\d{1,5}|[ivxl]{1,7})(?!\w|[.,]\d)")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50}
_PAGE_NUMBER_PLACEHOLDER = "\0"
_BARE_PAGE_NUMBER = re.compile(r"(?i)\W{0,3}(?:page ?)?\0(?: ?(?:/|of) ?\d+)?\W{0,3}")
# The date, the address and the page count that a browser prints around even a single page.
_PRINT_STAMP = re.compile(r"(?i)^\d+[/.]\d+[/.]\d+, \d+:\d\d|^(?:\w+://|about:)\S* \d+/\d+$|^page \d+ of \d+$")
_SECTION_LABEL = re.compile(r"(?i)\b(?:chapter|appendix|section|part)\b(?: [A-Z]\b)?")
_NON_LETTERS = re.compile(r"[\W\d_]+")


@dataclass(slots=True, eq=False)
class _Candidate:
    """A margin line. `key` is its text, with a placeholder for the page number once that is identified."""

    line: Line
    edge_distance: float
    key: str


def remove_running_headers(
    pages: Sequence[Page], page_lines: Sequence[list[Line]], report: ConversionReport
) -> list[list[Line]]:
    """Return `page_lines`, the lines of each of `pages`, without running headers and footers."""
    body_size = find_dominant_size(span for page in pages for span in page.spans)
    section_titles = _SectionTitles(page_lines)
    removed: set[Line] = set()
    for is_top in True, False:
        candidates = [
            candidate
            for page, lines in zip(pages, page_lines, strict=True)
            for candidate in _iter_candidates(page, lines if is_top else lines[::-1], is_top=is_top)
            if candidate.line.size <= _MAX_SIZE_RATIO * body_size
        ]
        for group in _group_by_height(candidates):
            removed.update(_find_running_lines(group, len(pages), section_titles))
    for lines in page_lines:
        for line in lines:
            if line in removed:
                report.add_removal(RemovalReason.PAGE_HEADER_OR_FOOTER, line.text)
    return [[line for line in lines if line not in removed] for lines in page_lines]


def _iter_candidates(page: Page, lines: Sequence[Line], *, is_top: bool) -> Iterator[_Candidate]:
    """Yield the margin lines among `lines`, which are ordered from the page's edge inwards."""
    edge = page.box.top if is_top else page.box.bottom
    pending = []
    for index, line in enumerate(lines[:_MAX_MARGIN_LINE_COUNT]):
        edge_distance = abs(line.baseline - edge)
        inner_line = lines[index + 1] if index + 1 < len(lines) else None
        if edge_distance > _MARGIN_FRACTION * (page.box.bottom - page.box.top):
            return
        if is_top and inner_line and _are_table_rows(line, inner_line):
            return
        pending.append(_Candidate(line, edge_distance, line.text))
        distance = abs(inner_line.baseline - line.baseline) if inner_line else math.inf
        if distance > _MIN_BODY_DISTANCE_EM * line.size or _NUMBER.fullmatch(line.text):
            yield from pending
            pending = []


def _are_table_rows(line: Line, next_line: Line) -> bool:
    """Return whether `line` is a table's header, which repeats on each page but belongs to the body."""
    fragments = split_fragments(line)
    next_fragments = split_fragments(next_line)
    return (
        len(fragments) == len(next_fragments) > 1
        and next_line.baseline - line.baseline < 2 * _MIN_BODY_DISTANCE_EM * line.size
        and not _NUMBER.search(line.text)
        and all(a.left < b.right and b.left < a.right for a, b in zip(fragments, next_fragments, strict=True))
    )


def _group_by_height(candidates: Sequence[_Candidate]) -> list[list[_Candidate]]:
    groups: list[list[_Candidate]] = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.edge_distance):
        if groups and candidate.edge_distance - groups[-1][0].edge_distance <= _HEIGHT_TOLERANCE:
            groups[-1].append(candidate)
        else:
            groups.append([candidate])
    return groups


def _find_running_lines(group: Sequence[_Candidate], page_count: int, section_titles: _SectionTitles) -> list[Line]:
    """Return the running lines of `group`, whose lines are at one height."""
    _mask_page_numbers(group)
    key_counts = Counter(candidate.key for candidate in group)
    min_repeat_count = min(max(page_count, 2), _MIN_REPEAT_COUNT)
    is_on_many_pages = len(group) >= min(_MIN_PAGE_FRACTION * page_count, 2 * _MIN_SECTION_HEADER_PAGE_COUNT)
    page_numbers = []
    repeated = []
    titles = []
    for candidate in group:
        if _BARE_PAGE_NUMBER.fullmatch(candidate.key) or _PRINT_STAMP.search(candidate.line.text):
            page_numbers.append(candidate.line)
        elif key_counts[candidate.key] >= min_repeat_count:
            repeated.append(candidate.line)
        elif len(group) >= _MIN_SECTION_HEADER_PAGE_COUNT and section_titles.is_quoted_by(candidate.line):
            titles.append(candidate)
    numbered_titles = [candidate for candidate in titles if _PAGE_NUMBER_PLACEHOLDER in candidate.key]
    # Where most lines at a height are not running lines, it is the first or last line of the body.
    if not is_on_many_pages or 2 * (len(page_numbers) + len(repeated) + len(numbered_titles)) <= len(group):
        return page_numbers
    return page_numbers + repeated + [candidate.line for candidate in titles]


def _mask_page_numbers(group: Sequence[_Candidate]) -> None:
    """Replace the number in each key that advances with the page index. A number inside a sentence is a value."""
    offsets = [
        [(_parse_number(match[0]) - candidate.line.page_index, match) for match in _NUMBER.finditer(candidate.key)]
        for candidate in group
    ]
    offset_counts = Counter(offset for matches in offsets for offset in {offset for offset, _ in matches})
    for candidate, matches in zip(group, offsets, strict=True):
        for offset, match in sorted(matches, key=lambda item: -offset_counts[item[0]]):
            key = candidate.key[: match.start()] + _PAGE_NUMBER_PLACEHOLDER + candidate.key[match.end() :]
            is_page_number = offset_counts[offset] > 1 or (offset == 1 and _BARE_PAGE_NUMBER.fullmatch(key))
            if is_page_number and _is_set_apart(match, candidate.line):
                candidate.key = key
                break


def _is_set_apart(number: re.Match[str], line: Line) -> bool:
    """Return whether `number` is written as a page number, and not as in "Step 2" or "It weighs 2 kg."."""
    before = line.text[: number.start()].rstrip()
    after = line.text[number.end() :].lstrip()
    if re.search(r"(?i)\b(?:page|p\.|seite|página|pagina)$", before[-8:]) or re.match(r"(?:/|of) ?\d+$", after):
        return True
    if any(fragment.text == number[0] for fragment in split_fragments(line)):
        return True
    is_delimited = not before[-1:].isalnum() and not after[:1].isalnum() and not before.endswith((":", "$", "€", "£"))
    return is_delimited and not ends_sentence(line.text)


def _parse_number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    values = [_ROMAN_DIGITS[digit] for digit in text]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))


class _SectionTitles:
    """Tests whether a margin line only quotes a title from the body of the document."""

    def __init__(self, page_lines: Sequence[Sequence[Line]]) -> None:
        self._page_lines = page_lines
        self._page_texts: dict[int, str] = {}

    def is_quoted_by(self, line: Line) -> bool:
        """Return whether each part of `line`, apart from numbers, also occurs on its page or a nearby one."""
        page_indices = range(max(line.page_index - _MAX_SECTION_PAGE_COUNT, 0), line.page_index)
        own_text = "".join(other.text for other in self._page_lines[line.page_index] if other is not line)
        texts = [_normalize_title(own_text), *map(self._get_page_text, reversed(page_indices))]
        parts = [_normalize_title(part.text) for part in split_fragments(line) if not _NUMBER.fullmatch(part.text)]
        return not line.text.endswith(".") and all(any(part in text for text in texts) for part in parts)

    def _get_page_text(self, page_index: int) -> str:
        if page_index not in self._page_texts:
            self._page_texts[page_index] = _normalize_title("".join(line.text for line in self._page_lines[page_index]))
        return self._page_texts[page_index]


def _normalize_title(text: str) -> str:
    return _NON_LETTERS.sub("", _SECTION_LABEL.sub("", text)).lower()
