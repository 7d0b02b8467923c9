"""Grouping of spans into lines, and splitting of a line at its wide gaps."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from operator import attrgetter

from sentwise.io.conversion.pdf.records import Box, Line, Script, Span

_ASCENT_EM = 0.75
_DESCENT_EM = 0.25
_BASELINE_TOLERANCE_EM = 0.3
_WORD_GAP_EM = 0.15
_MAX_OVERLAP_EM = 0.3
_FRAGMENT_GAP_EM = 0.8
_MIN_MONOSPACE_FRACTION = 0.9
_COMMENT_MARKERS = (" #", "##", " //", " /*")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_ALPHANUMERIC = re.compile(r"\w")


def group_lines(spans: Iterable[Span], page_index: int) -> list[Line]:
    """Return the lines that `spans` form, from top to bottom."""
    groups: list[list[Span]] = []
    for span in sorted(spans, key=attrgetter("baseline")):
        first = groups[-1][0] if groups else None
        if first and span.baseline - first.baseline <= _BASELINE_TOLERANCE_EM * min(span.size, first.size):
            groups[-1].append(span)
        else:
            groups.append([span])
    return [build_line(group, page_index) for group in groups]


def build_line(spans: Iterable[Span], page_index: int) -> Line:
    """Return the line of `spans`, which share a baseline."""
    ordered = sorted(spans, key=attrgetter("left"))
    left = ordered[0].left
    if len(ordered) > 1:
        ordered = _order_spans(ordered)
    separators = ["", *(" " if _has_space_between(*pair) else "" for pair in pairwise(ordered))]
    text = "".join([separator + span.text for separator, span in zip(separators, ordered, strict=True)])
    longest = max(ordered, key=lambda span: len(span.text))
    words = [span for span in ordered if span.script is Script.BASELINE and _ALPHANUMERIC.search(span.text)] or ordered
    return Line(
        ordered,
        separators,
        text,
        page_index,
        left,
        max(span.right for span in ordered),
        longest.baseline,
        max((span.size for span in words if not span.is_monospace and len(span.text) > 1), default=longest.size),
        is_monospace=_is_monospace(words) or _is_commented_code(ordered),
        is_bold=any(span.is_bold for span in words) and all(span.is_bold or span.is_monospace for span in words),
    )


def _is_monospace(spans: Sequence[Span]) -> bool:
    monospace_length = sum(len(span.text) for span in spans if span.is_monospace)
    return monospace_length > _MIN_MONOSPACE_FRACTION * sum(len(span.text) for span in spans)


def _is_commented_code(spans: Sequence[Span]) -> bool:
    """Return whether `spans` are code, followed by a comment in the text font."""
    code = " ".join(span.text for span in takewhile(attrgetter("is_monospace"), spans))
    return code.endswith(_COMMENT_MARKERS)


def _order_spans(spans: list[Span]) -> list[Span]:
    """Keep the order from left to right, unless the draw order is needed for a right-to-left script or a stack."""
    is_stacked = any(
        second.left < first.right - _MAX_OVERLAP_EM * first.size and second.script is not Script.BASELINE
        for first, second in pairwise(spans)
    )
    if is_stacked or any(not span.text.isascii() and _RIGHT_TO_LEFT.search(span.text) for span in spans):
        return sorted(spans, key=attrgetter("draw_index"))
    return spans


def _measure_gap(first: Span, second: Span) -> float:
    return max(second.left - first.right, first.left - second.right) / max(first.size, second.size)


def _has_space_between(first: Span, second: Span) -> bool:
    if second.script is not Script.BASELINE:
        return _measure_gap(first, second) > _WORD_GAP_EM
    return second.has_leading_space or _measure_gap(first, second) > _WORD_GAP_EM


def split_fragments(line: Line) -> list[Line]:
    """Return the parts of `line` between gaps that are wider than word spaces, from left to right."""
    if len(line.spans) == 1:
        return [line]
    spans = sorted(line.spans, key=attrgetter("left"))
    groups = [[spans[0]]]
    for previous, span in pairwise(spans):
        is_detached = span.is_detached and span.script is Script.BASELINE and _measure_gap(previous, span) > 0
        if is_detached or _measure_gap(previous, span) > _FRAGMENT_GAP_EM:
            groups.append([span])
        else:
            groups[-1].append(span)
    return [line] if len(groups) == 1 else [build_line(group, line.page_index) for group in groups]


def estimate_first_word_width(line: Line) -> float:
    """Return the width of the first word of `line` and of one space."""
    return line.width * (len(line.text.split()[0]) + 1) / len(line.text)


def get_bounding_box(lines: Sequence[Line]) -> Box:
    """Return the rectangle that `lines` occupy."""
    return Box(
        min(line.left for line in lines),
        min(line.baseline - _ASCENT_EM * line.size for line in lines),
        max(line.right for line in lines),
        max(line.baseline + _DESCENT_EM * line.size for line in lines),
    )


def get_draw_range(lines: Iterable[Line]) -> tuple[int, int]:
    """Return the first and last draw index of the spans of `lines`."""
    indices = [span.draw_index for line in lines for span in line.spans]
    return min(indices), max(indices)


def find_draw_order_cuts(draw_ranges: Sequence[tuple[int, int]]) -> list[int]:
    """Return each index `i` > 0 such that all of `draw_ranges[:i]` is drawn before all of `draw_ranges[i:]`."""
    later_minimums = [first for first, _ in draw_ranges]
    for index in reversed(range(len(draw_ranges) - 1)):
        later_minimums[index] = min(later_minimums[index], later_minimums[index + 1])
    cuts = []
    earlier_maximum = -1
    for index, (_, last) in enumerate(draw_ranges):
        if index and earlier_maximum < later_minimums[index]:
            cuts.append(index)
        earlier_maximum = max(earlier_maximum, last)
    return cuts


def find_dominant_size(spans: Iterable[Span]) -> float:
    """Return the font size of most characters in `spans`, or 1 if there are none."""
    character_counts = Counter[float]()
    for span in spans:
        character_counts[span.size] += len(span.text)
    return max(character_counts, key=character_counts.__getitem__, default=1.0)


def strip_line_prefix(line: Line, length: int) -> Line | None:
    """Return `line` without its first `length` characters, or None if it has no others."""
    spans = []
    for separator, span in zip(line.separators, line.spans, strict=True):
        length -= len(separator)
        if length <= 0:
            spans.append(span)
        elif text := span.text[length:].lstrip():
            left = span.right - (span.right - span.left) * len(text) / len(span.text)
            spans.append(replace(span, text=text, left=left))
        length -= len(span.text)
    return build_line(spans, line.page_index) if spans else None
