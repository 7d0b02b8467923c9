"""Identification of footnotes, and of the superscripts that refer to notes and are not exponents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from sentwise.io.conversion.pdf.lines import strip_line_prefix
from sentwise.io.conversion.pdf.records import Element, GroupKind, LayoutTable, Line, LineGroup, Script, Span
from sentwise.io.conversion.pdf.typography import Typography

_LABEL = re.compile(r"\d{1,3}|[*∗†‡§¶]{1,3}|[a-z]|[ivx]{2,4}")
_LEADING_LABEL = re.compile(r"(\d{1,3}|[*∗†‡§¶]{1,3}|[a-z]|[ivx]{2,4})[.)]?(?: |$)")
_NUMERIC_MARKS = re.compile(r"\d{1,3}(?:[,–] ?\d{1,3})*")
# An exponent follows a number, a variable, a unit or a bracket, and never a word, punctuation or a price.
_NEVER_A_BASE = re.compile(
    r"(?:[^\W\d_]{4}|[.,;:!?”’\"%]|[$€£¥] ?\d[\d.,]*|\b(?:[Ii]n|since|until|[A-Z][a-z]+) [12]\d{3}) ?$"
)
_USUALLY_A_BASE = re.compile(r"(?:(?<![\w.,])(?:10|2)|\b(?:[kcmd]?m|ft|in|[a-zA-Z])|\))$")
_CONTEXT_LENGTH = 20
_MIN_FOOTNOTE_GAP_EM = 5

# Superscripts by their text, each with the text that precedes it.
type _MarksByLabel = dict[str, list[tuple[Span, str]]]


def mark_footnotes(page_columns: Iterable[Sequence[Sequence[Element]]], typography: Typography) -> None:
    """Mark the footnotes and the note marks in `page_columns`, which are the regions of each page.

    A footnote that does not fit on the page of its mark is on the next page.
    """
    unmatched_marks: _MarksByLabel = {}
    for columns in page_columns:
        page_marks = _collect_marks(columns)
        marks_by_label = unmatched_marks | page_marks
        for column in columns:
            for label in _iter_footnote_labels(column, set(marks_by_label), typography):
                page_marks.pop(label, None)
                marks = marks_by_label.get(label, [])
                if marks and not any(span.script is Script.NOTE_MARK for span, _ in marks):
                    span, _ = min(marks, key=lambda mark: bool(_USUALLY_A_BASE.search(mark[1])))
                    span.script = Script.NOTE_MARK
        unmatched_marks = {
            label: marks[-1:] for label, marks in page_marks.items() if not _USUALLY_A_BASE.search(marks[-1][1])
        }


def _collect_marks(columns: Sequence[Sequence[Element]]) -> _MarksByLabel:
    """Return the superscripts of one page, after marking those that cannot be exponents as note marks."""
    marks_by_label: _MarksByLabel = {}
    for element in chain.from_iterable(columns):
        for span, preceding_text in _iter_superscripts(element.lines):
            marks_by_label.setdefault(span.text, []).append((span, preceding_text))
            if _NUMERIC_MARKS.fullmatch(span.text) and _NEVER_A_BASE.search(preceding_text):
                span.script = Script.NOTE_MARK
    return marks_by_label


def _iter_superscripts(lines: Sequence[Line]) -> Iterator[tuple[Span, str]]:
    """Yield each superscript that does not start a line, with the text before it."""
    for line in lines:
        offset = 0
        for separator, span in zip(line.separators, line.spans, strict=True):
            offset += len(separator)
            if span.script is Script.SUPERSCRIPT and offset:
                yield span, line.text[max(offset - _CONTEXT_LENGTH, 0) : offset]
            offset += len(span.text)


def _iter_footnote_labels(column: Sequence[Element], mark_labels: set[str], typography: Typography) -> Iterator[str]:
    """Convert each footnote in `column`, and yield its label."""
    is_in_footnotes = False
    previous: Element | None = None
    for element in column:
        if isinstance(element, LayoutTable):
            is_in_footnotes = False
        else:
            first = element.lines[0]
            is_apart = is_in_footnotes or typography.is_small(first) or _is_far_below(first, previous)
            label_match = _LEADING_LABEL.match(first.text)
            if first.spans[0].script is Script.SUPERSCRIPT and _LABEL.fullmatch(first.spans[0].text):
                label = first.spans[0].text
                is_footnote = is_apart or label in mark_labels
                is_in_footnotes = is_footnote and _convert_to_footnote(element, label, len(label))
            elif label_match and label_match[1] in mark_labels and is_apart and element.kind is not GroupKind.HEADING:
                is_in_footnotes = _convert_to_footnote(element, label_match[1], label_match.end())
            if element.kind is GroupKind.FOOTNOTE:
                yield element.label
            elif is_in_footnotes:
                element.continues_footnote = first.size < typography.body_size
        previous = element


def _is_far_below(line: Line, previous: Element | None) -> bool:
    if not isinstance(previous, LineGroup) or previous.kind is GroupKind.HEADING:
        return False
    return line.baseline - previous.lines[-1].baseline > _MIN_FOOTNOTE_GAP_EM * line.size


def _convert_to_footnote(group: LineGroup, label: str, prefix_length: int) -> bool:
    """Make `group` a footnote without the first `prefix_length` characters, unless no text would remain."""
    first = strip_line_prefix(group.lines[0], prefix_length)
    if first is None:
        return False
    group.lines[0] = first
    group.kind = GroupKind.FOOTNOTE
    group.label = label
    return True
