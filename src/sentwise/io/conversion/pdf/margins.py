"""Removal of stamps, watermarks and line numbers."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from sentwise.io.conversion.pdf.lines import find_dominant_size, group_lines, split_fragments
from sentwise.io.conversion.pdf.patterns import ends_sentence
from sentwise.io.conversion.pdf.records import Line, Page, Script, Span
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_MARGIN_FRACTION = 0.1
_MIN_WATERMARK_SIZE_RATIO = 2.5
_MIN_LINE_NUMBER_COUNT = 4
_MIN_CERTAIN_LINE_NUMBER_COUNT = 20
_MAX_LINE_NUMBER_DIGITS = 5
_LINE_NUMBER_STEPS = (1, 2, 5, 10)
_MIN_PROSE_WIDTH_EM = 15
_MIN_WRAPPED_LINE_FRACTION = 0.4
_MIN_NUMBER_GAP_EM = 0.5


def remove_stamps(page: Page, report: ConversionReport) -> None:
    """Remove rotated text that is in a margin, outside the page's other text, or as large as a watermark."""
    upright_spans = [span for span in page.spans if not span.is_rotated]
    if len(upright_spans) in (0, len(page.spans)):
        return
    margin = _MARGIN_FRACTION * (page.box.right - page.box.left)
    left = min(page.box.left + margin, *(span.left for span in upright_spans))
    right = max(page.box.right - margin, *(span.right for span in upright_spans))
    watermark_size = _MIN_WATERMARK_SIZE_RATIO * find_dominant_size(upright_spans)
    stamps = [
        span
        for span in page.spans
        if span.is_rotated and (span.size > watermark_size or not left < (span.left + span.right) / 2 < right)
    ]
    _remove_spans(page, stamps, report)


def remove_line_numbers(page: Page, report: ConversionReport) -> None:
    """Remove each column of consecutive integers that counts the lines of running text."""
    columns: dict[int, list[Span]] = defaultdict(list)
    for span in page.spans:
        is_integer = span.text.isdecimal() and len(span.text) <= _MAX_LINE_NUMBER_DIGITS
        if is_integer and span.script is Script.BASELINE and not span.is_rotated:
            center = (span.left + span.right) / 2
            key = next((key for key in columns if abs(key - center) < span.size), round(center))
            columns[key].append(span)
    for numbers in columns.values():
        numbers.sort(key=lambda span: span.baseline)
        if len(numbers) >= _MIN_LINE_NUMBER_COUNT and _are_line_numbers(numbers, page):
            _remove_spans(page, numbers, report)


def _are_line_numbers(numbers: Sequence[Span], page: Page) -> bool:
    """The numbers of a list or of a table's rows do not interrupt sentences, and are not outside all other text."""
    steps = {int(second.text) - int(first.text) for first, second in pairwise(numbers)}
    if len(steps) > 1 or (step := steps.pop()) not in _LINE_NUMBER_STEPS:
        return False
    number_set = set(numbers)
    others = [span for span in page.spans if span not in number_set and not span.is_rotated]
    gap = _MIN_NUMBER_GAP_EM * numbers[0].size
    left = min(span.left for span in numbers) - gap
    right = max(span.right for span in numbers) + gap
    beside = [span for span in others if numbers[0].baseline - gap < span.baseline < numbers[-1].baseline + gap]
    if not (all(span.left > right for span in beside) or all(span.right < left for span in beside)):
        return False
    lines = group_lines(beside, page.index)
    if len(lines) < len(numbers) / 2:
        return False
    is_outside_text = not any(span.left < right and span.right > left for span in others)
    margin = _MARGIN_FRACTION * (page.box.right - page.box.left)
    is_in_margin = right - gap < page.box.left + margin or left + gap > page.box.right - margin
    if is_outside_text and is_in_margin and len(numbers) >= _MIN_CERTAIN_LINE_NUMBER_COUNT:
        return True
    counts_each_line = len(lines) <= step * len(numbers) + 1
    wrapped_count = sum(1 for pair in pairwise(lines) if _is_wrapped(*pair))
    return counts_each_line and wrapped_count >= _MIN_WRAPPED_LINE_FRACTION * (len(lines) - 1)


def _is_wrapped(line: Line, next_line: Line) -> bool:
    is_wide = split_fragments(line)[0].width > _MIN_PROSE_WIDTH_EM * line.size
    return is_wide and next_line.text[0].islower() and not ends_sentence(line.text)


def _remove_spans(page: Page, spans: Sequence[Span], report: ConversionReport) -> None:
    removed = set(spans)
    page.spans = [span for span in page.spans if span not in removed]
    report.add_removal(RemovalReason.MARGIN_TEXT, " ".join(span.text for span in spans))
