# cython: annotation_typing=False, boundscheck=True, wraparound=True, legacy_implicit_noexcept=False
"""The structure of a text: its units, the rank of the boundary before each unit, and its section headings."""

from bisect import bisect_right
from collections.abc import Sequence

from sentwise.boundaries.headings import BOLD_LEVEL, heading
from sentwise.boundaries.labels import find_body_end, parse_label
from sentwise.chunking.tables import TABLE_DELIMITER_ROW
from sentwise.records import Sentence

# Boundary ranks. A lower rank is a better split point. The boundary before a heading has the heading's level as rank.
TEXT_BOUNDARY = 0
MAX_SECTION_RANK = BOLD_LEVEL
PARAGRAPH = MAX_SECTION_RANK + 1
AFTER_COLON = PARAGRAPH + 1
LINE = AFTER_COLON + 1
SENTENCE = LINE + 1
# Between units that should share a chunk: a heading, label or front matter and its content, or a table's header and
# its first row.
JOINED = SENTENCE + 1

# Every chunk repeats its section titles, and a line of any length that starts with `#` is a heading.
_MAX_TITLE_LENGTH = 200
_NON_CONTENT_KINDS = ("heading", "rule", "markup")


class Outline:
    """The boundaries and sections of `text`, which the segmenter has split into `units`.

    `ranks[i]` is the rank of the boundary before unit `i`. The last rank is that of the end of the text.
    """

    def __init__(self, text: str, units: Sequence[Sentence]) -> None:
        self.text = text
        self.units = units
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.ranks = bytearray([SENTENCE]) * len(units) + bytes([TEXT_BOUNDARY])
        # Parallel lists with one item per section: the index of its first unit, its level, and its titles.
        self._section_starts = [-1]
        self._section_levels = [TEXT_BOUNDARY]
        self._section_titles: list[tuple[str, ...]] = [()]
        markup_indices = []
        heading_indices = []
        previous_unit = None
        for index, unit in enumerate(units):
            start, end, _, kind = unit
            self.starts.append(start)
            self.ends.append(end)
            if previous_unit is not None:
                self.ranks[index] = _rank_boundary(text, previous_unit, unit)
            if kind == "heading":
                heading_indices.append(index)
            elif kind == "markup":
                markup_indices.append(index)
            previous_unit = unit
        self._join_markup(markup_indices)
        self._add_sections(heading_indices)

    def get_headings(self, unit_index: int) -> tuple[str, ...]:
        """Return the section titles at `unit_index`. Consecutive headings all belong to the text that follows them."""
        return self._section_titles[bisect_right(self._section_starts, unit_index) - 1]

    def get_section_level(self, unit_index: int) -> int:
        """Return the level of the innermost section that contains `unit_index`."""
        return self._section_levels[bisect_right(self._section_starts, unit_index) - 1]

    def list_paragraph_ends(self) -> list[int]:
        """Return the end offset of each unit that ends a paragraph, another block or the text."""
        return [end for index, end in enumerate(self.ends, 1) if self.ranks[index] <= AFTER_COLON]

    def _join_markup(self, markup_indices: list[int]) -> None:
        """Join leading markup, such as front matter, to the first content, and each label to its body."""
        for position, index in enumerate(markup_indices):
            if parse_label(self.units[index].text):
                body_end = find_body_end(self.text, self.units, index)
                # A body is split only if no boundary between the blocks around it fits.
                for body_index in range(index + 1, body_end):
                    self.ranks[body_index] = max(self.ranks[body_index], AFTER_COLON)
                if body_end > index + 1:
                    self.ranks[index + 1] = JOINED
            elif position == index and index + 1 < len(self.units):
                self.ranks[index + 1] = JOINED

    def _add_sections(self, heading_indices: list[int]) -> None:
        # The level of each open section, with the titles from the outermost section down to it.
        open_sections: list[tuple[int, tuple[str, ...]]] = [(TEXT_BOUNDARY, ())]
        content_index = -1  # The first content unit after the latest heading.
        for index in heading_indices:
            level, title = heading(self.units[index].text)
            while open_sections[-1][0] >= level:
                open_sections.pop()
            outer_titles = open_sections[-1][1]
            titles = (*outer_titles, title[:_MAX_TITLE_LENGTH]) if title else outer_titles
            open_sections.append((level, titles))
            if index < content_index:
                del self._section_levels[-1], self._section_titles[-1]
            else:
                section_start = index
                while self.ranks[section_start] == JOINED:
                    section_start -= 1
                self._section_starts.append(section_start)
                content_index = index + 1
                while content_index < len(self.units) and self.units[content_index].kind in _NON_CONTENT_KINDS:
                    content_index += 1
                for joined_index in range(index + 1, min(content_index + 1, len(self.units))):
                    self.ranks[joined_index] = JOINED
            self.ranks[self._section_starts[-1]] = min(level, self.ranks[self._section_starts[-1]])
            self._section_levels.append(level)
            self._section_titles.append(titles)


def _count_character(text: str, character: str, start: int, end: int) -> int:
    """Return `text.count(character, start, end)`, which is slower for a few characters."""
    count = 0
    for offset in range(start, end):
        if text[offset] == character:
            count += 1
    return count


def _rank_boundary(text: str, previous_unit: Sentence, next_unit: Sentence) -> int:
    _, gap_start, previous_text, previous_kind = previous_unit
    gap_end, _, next_text, next_kind = next_unit
    if gap_end - gap_start == 1 and text[gap_start] == " ":
        return SENTENCE
    line_break_count = _count_character(text, "\n", gap_start, gap_end) or _count_character(
        text, "\r", gap_start, gap_end
    )
    if line_break_count > 1 or previous_kind != next_kind or previous_kind == "code":
        if next_kind == "rule":  # A horizontal rule belongs to the text before it.
            return LINE
        return AFTER_COLON if previous_text[-1] in ":：" else PARAGRAPH
    if previous_kind == "table":
        if TABLE_DELIMITER_ROW.fullmatch(previous_text) or TABLE_DELIMITER_ROW.fullmatch(next_text):
            return JOINED
        return LINE
    is_hard_wrapped = next_text[0].isalpha() and ("\n" in previous_text or "\n" in next_text)
    return LINE if line_break_count and not is_hard_wrapped else SENTENCE
