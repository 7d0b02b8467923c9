# cython: annotation_typing=False, boundscheck=True, wraparound=True, legacy_implicit_noexcept=False
"""Packing of units into chunks. A chunk ends at the best-ranked boundary that fits, and at the last one on a tie."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

# The classes of these two modules are cimported in packing.pxd, and a Python import must not rebind their names.
from sentwise.chunking import outline as outline_module
from sentwise.chunking import span_size
from sentwise.chunking.outline import JOINED, MAX_SECTION_RANK
from sentwise.chunking.split_points import (
    MASK_CHARACTER,
    find_grapheme_boundary,
    find_split_offset,
    mask_inline_elements,
)
from sentwise.errors import SentwiseError

# A chunk below this fraction of `max_size` is extended into the following block, if that block must be split anyway.
MIN_FILL_RATIO = 0.25
# The maximum number of consecutive headings that move to the next chunk to stay with their content.
_MAX_MOVED_HEADINGS = 8
_NON_WHITESPACE = re.compile(r"\S")


class Packer:
    """Packs the units of `outline` into chunks of at most `max_size` that share at most `overlap`.

    Boundary `i` is the boundary before unit `i`. `start` and `end` are character offsets.
    """

    def __init__(
        self, outline: outline_module.Outline, estimator: span_size.SpanSizeEstimator, max_size: int, overlap: int
    ) -> None:
        self._outline = outline
        self._estimator = estimator
        self._max_size = max_size
        self._overlap = overlap
        self._starts = outline.starts
        self._ends = outline.ends
        self._ranks = outline.ranks
        # The cached result of `_get_masked_text`.
        self._masked_unit_index = -1
        self._masked_text = ""

    def iter_chunks(self) -> Iterator[tuple[int, int, int, int]]:
        """Yield each chunk's start, end and size, and the index of its first unit that no earlier chunk completes."""
        unit_index = 0
        start = self._starts[0] if self._starts else 0
        while unit_index < len(self._starts):
            end, size = self._find_chunk_end(start, unit_index)
            yield start, end, size, unit_index
            unit_index = self._skip_units(unit_index, end)
            if unit_index < len(self._starts) and self._starts[unit_index] < end:
                start = self._skip_whitespace(end)
            elif unit_index < len(self._starts):
                start = self._starts[self._find_overlap_start(start, unit_index) if self._overlap else unit_index]

    def _find_chunk_end(self, start: int, unit_index: int) -> tuple[int, int]:
        """Return the end and size of the chunk that begins at `start` and whose first new unit is `unit_index`."""
        # A chunk either contains whole sibling sections or stays within one section.
        starts_section = self._ranks[unit_index] <= MAX_SECTION_RANK and start == self._starts[unit_index]
        boundary, size = self._find_best_fitting_boundary(
            start,
            unit_index,
            self._ranks[unit_index] - 1 if starts_section else self._outline.get_section_level(unit_index),
        )
        if boundary == unit_index:
            return self._split_unit(start, unit_index) or self._split_word(start, unit_index)
        while self._should_extend_chunk(boundary, size):
            next_boundary, next_size = self._find_best_fitting_boundary(start, boundary, self._ranks[boundary])
            if next_boundary == boundary:
                if self._fits_in_chunk(boundary, boundary + 1):
                    return self._ends[boundary - 1], size
                return self._split_unit(start, boundary) or (self._ends[boundary - 1], size)
            if self._ranks[next_boundary] == JOINED and self._fits_in_chunk(next_boundary, next_boundary + 1):
                break
            boundary = next_boundary
            size = next_size
        if self._ranks[boundary] == JOINED:
            # The next unit does not fit with all of its headings, so only the nearest ones move to its chunk.
            first_moved = boundary
            min_boundary = max(unit_index + 1, boundary - _MAX_MOVED_HEADINGS)
            while min_boundary < boundary and self._outline.units[min_boundary - 1].kind == "markup":
                min_boundary += 1  # Front matter keeps one heading, so that no chunk consists of markup alone.
            while first_moved > min_boundary and self._fits_in_chunk(first_moved - 1, boundary + 1):
                first_moved -= 1
            reduced_size = self._estimator.compute_size(start, self._ends[first_moved - 1], self._max_size)
            if reduced_size <= self._max_size:
                boundary = first_moved
                size = reduced_size
        return self._ends[boundary - 1], size

    def _find_best_fitting_boundary(self, start: int, after: int, stop_rank: int) -> tuple[int, int]:
        """Return the best boundary past `after` that fits, and the size from `start` to it, or `(after, 0)`.

        The search does not pass a boundary whose rank is `stop_rank` or better.
        """
        ranks = self._ranks
        ends = self._ends
        estimator = self._estimator
        max_size = self._max_size
        estimated_end = start + int(max_size * estimator.characters_per_token)
        estimate = max(self._skip_units(after, estimated_end), after + 1)
        first_overflow = len(ranks)
        while True:  # Search backward until a boundary fits.
            boundary = self._find_best_boundary(after, estimate, stop_rank)
            if (size := estimator.compute_size(start, ends[boundary - 1], max_size)) <= max_size:
                break
            if boundary == after + 1:
                return after, 0
            first_overflow = boundary
            estimated_end = start + (ends[boundary - 1] - start) * max_size // size
            estimate = max(min(self._skip_units(after, estimated_end), boundary - 1), after + 1)
        while ranks[boundary] > stop_rank:  # Search forward while a boundary of equal or better rank fits.
            next_boundary = self._find_next_boundary(boundary, ranks[boundary])
            if next_boundary >= first_overflow:
                break
            if estimator.exceeds_budget(ends[boundary - 1], ends[next_boundary - 1], max_size - size):
                break
            if (next_size := estimator.compute_size(start, ends[next_boundary - 1], max_size)) > max_size:
                break
            boundary = next_boundary
            size = next_size
        return boundary, size

    def _skip_units(self, unit_index: int, offset: int) -> int:
        """Return the index of the first unit from `unit_index` that ends after `offset`."""
        while unit_index < len(self._ends) and self._ends[unit_index] <= offset:
            unit_index += 1
        return unit_index

    def _find_best_boundary(self, after: int, last: int, stop_rank: int) -> int:
        best = after + 1
        for boundary in range(after + 2, last + 1):
            if self._ranks[best] <= stop_rank:
                break
            if self._ranks[boundary] <= self._ranks[best]:
                best = boundary
        return best

    def _find_next_boundary(self, after: int, max_rank: int) -> int:
        boundary = after + 1
        while self._ranks[boundary] > max_rank:
            boundary += 1
        return boundary

    def _fits_in_chunk(self, first: int, boundary: int) -> bool:
        return self._is_span_within_limit(self._starts[first], self._ends[boundary - 1])

    def _should_extend_chunk(self, boundary: int, size: int) -> bool:
        rank = self._ranks[boundary]
        is_incomplete = rank == JOINED or (rank > MAX_SECTION_RANK and size < MIN_FILL_RATIO * self._max_size)
        return is_incomplete and not self._fits_in_chunk(boundary, self._find_next_boundary(boundary, rank))

    def _split_unit(self, start: int, unit_index: int) -> tuple[int, int] | None:
        """Return the end and size of a chunk that ends between two words of unit `unit_index`, if one fits."""
        text = self._get_masked_text(unit_index)
        unit_start, unit_end, _, kind = self._outline.units[unit_index]
        search_start = max(start - unit_start, 0)
        max_end = self._estimator.find_max_end(start, unit_end, self._max_size) - unit_start
        while max_end > search_start and (offset := find_split_offset(text, search_start, max_end, kind)):
            end = unit_start + offset
            if (size := self._estimator.compute_size(start, end, self._max_size)) <= self._max_size:
                return end, size
            max_end = offset - 1
        return None

    def _get_masked_text(self, unit_index: int) -> str:
        """Return the text of unit `unit_index`, with each link, image, code span or formula masked if it fits."""
        if unit_index != self._masked_unit_index:
            self._masked_unit_index = unit_index
            self._masked_text = mask_inline_elements(self._outline.units[unit_index], self._is_span_within_limit)
        return self._masked_text

    def _is_span_within_limit(self, start: int, end: int) -> bool:
        return self._estimator.compute_size(start, end, self._max_size) <= self._max_size

    def _split_word(self, start: int, unit_index: int) -> tuple[int, int]:
        """Return the end and size of a chunk that ends inside a word of unit `unit_index`."""
        text = self._outline.text
        end = self._estimator.find_max_end(start, self._ends[unit_index], self._max_size)
        unit_start = self._starts[unit_index]
        # If the split would fall inside an inline element, the element moves to the next chunk.
        masked_prefix = self._get_masked_text(unit_index)[max(start - unit_start, 0) : max(end - unit_start, 0)]
        element_start = end - len(masked_prefix) + len(masked_prefix.rstrip(MASK_CHARACTER))
        end = element_start if element_start > start else end
        while end > start:
            end = start + len(text[start : find_grapheme_boundary(text, start, end)].rstrip())
            if (size := self._estimator.compute_size(start, end, self._max_size)) <= self._max_size:
                return end, size
            end -= 1
        raise SentwiseError(f"the single character {text[start]!r} exceeds size={self._max_size}: increase size")

    def _skip_whitespace(self, offset: int) -> int:
        match = _NON_WHITESPACE.search(self._outline.text, offset)
        return match.start() if match else offset

    def _find_overlap_start(self, start: int, boundary: int) -> int:
        """Return the index of the first unit of the chunk that follows the one from `start` to `boundary`.

        The overlap stays within its section, and the next unit must still fit in the chunk.
        """
        overlap_end = self._ends[boundary - 1]
        next_unit_end = self._ends[self._find_next_boundary(boundary, JOINED - 1) - 1]

        def is_valid_start(first: int) -> bool:
            return (
                min(self._ranks[first + 1 : boundary + 1]) > MAX_SECTION_RANK
                and self._estimator.compute_size(self._starts[first], overlap_end, self._overlap) <= self._overlap
                and self._estimator.compute_size(self._starts[first], next_unit_end, self._max_size) <= self._max_size
            )

        return bisect_left(range(boundary), True, min(bisect_right(self._starts, start), boundary), key=is_valid_start)
