"""Segmentation of a fact's sentence for highlighting its tail and spans."""

from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from sentwise.records import Fact


class HighlightSegment(NamedTuple):
    """A substring of a sentence with uniform highlighting."""

    text: str
    in_tail: bool
    in_span: bool


def compute_highlight_segments(fact: Fact) -> list[HighlightSegment]:
    """Split the sentence of `fact` at the start and end of its tail and of each span."""
    tail_ranges = [(fact.tail_start, fact.tail_start + len(fact.tail))] if fact.tail and fact.tail_start else []
    span_ranges = [(span.start, span.end) for span in fact.spans]
    boundaries = sorted({fact.start, fact.end, *chain(*tail_ranges, *span_ranges)})
    return [
        HighlightSegment(
            fact.sentence[start - fact.start : end - fact.start],
            _is_in_ranges(start, tail_ranges),
            _is_in_ranges(start, span_ranges),
        )
        for start, end in pairwise(boundaries)
    ]


def _is_in_ranges(offset: int, ranges: Iterable[tuple[int, int]]) -> bool:
    return any(start <= offset < end for start, end in ranges)
