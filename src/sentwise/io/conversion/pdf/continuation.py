"""Joining of paragraphs and tables that continue in the next column or on the next page."""

from collections.abc import Iterable, Sequence

from sentwise.io.conversion.pdf.paragraphs import differ_in_size, is_full_line
from sentwise.io.conversion.pdf.patterns import CAPTION, LIST_MARKER, ends_sentence
from sentwise.io.conversion.pdf.records import Element, GroupKind, LayoutTable, LineGroup
from sentwise.io.conversion.pdf.table_continuation import continue_table
from sentwise.io.conversion.pdf.typography import Typography
from sentwise.io.conversion.report import ConversionReport

_MAX_FLOAT_ELEMENT_COUNT = 60
_MIN_PROSE_LINE_LENGTH = 40
_TEXT_KINDS = (GroupKind.PARAGRAPH, GroupKind.LIST_ITEM)


def join_columns(
    columns: Iterable[Sequence[Element]], typography: Typography, report: ConversionReport
) -> list[Element]:
    """Return the elements of `columns` as one sequence, in which no footnote or figure interrupts a paragraph.

    Such an element moves before the paragraph if it is on the page where that starts, and otherwise after it.
    """
    elements: list[Element] = []
    for column in filter(None, columns):
        remaining = list(column)
        open_index = _find_open_element(elements, typography)
        if open_index is not None:
            open_element = elements[open_index]
            if _continue_element(open_element, remaining, typography, report):
                first_page_index = open_element.page_index
                elements[open_index:] = sorted(
                    [*elements[open_index + 1 :], open_element],
                    key=lambda element: element.page_index > first_page_index,
                )
        elements += remaining
    return elements


def _is_float(element: Element, typography: Typography) -> bool:
    """Return whether `element` is outside the flow of the body: a table, a note, a caption or a figure's label."""
    if isinstance(element, LayoutTable) or element.kind is GroupKind.FOOTNOTE or element.continues_footnote:
        return True
    first = element.lines[0]
    is_small_text = typography.is_small(first) and element.kind is not GroupKind.CODE
    return is_small_text or first.spans[0].is_rotated or bool(CAPTION.match(first.text))


def _find_open_element(elements: Sequence[Element], typography: Typography) -> int | None:
    """Return the index of the element that the next column may continue."""
    indices = range(len(elements) - 1, max(len(elements) - _MAX_FLOAT_ELEMENT_COUNT, 0) - 1, -1)
    for index in indices:
        element = elements[index]
        if isinstance(element, LineGroup) and not _is_float(element, typography):
            if not ends_sentence(element.lines[-1].text) and element.kind in _TEXT_KINDS and len(element.lines) > 1:
                return index
            break
    for index in indices:
        element = elements[index]
        if isinstance(element, LayoutTable) or not _is_float(element, typography):
            return index
    return len(elements) - 1 if elements else None


def _continue_element(
    element: Element, column: list[Element], typography: Typography, report: ConversionReport
) -> bool:
    """Move the continuation of `element`, if any, from `column` into it."""
    if isinstance(element, LayoutTable):
        return continue_table(element, column, report)
    has_caption = False
    for index, candidate in enumerate(column[:_MAX_FLOAT_ELEMENT_COUNT]):
        if isinstance(candidate, LineGroup) and _continues_paragraph(element, candidate, typography):
            if index and not (candidate.lines[0].text[0].islower() and not ends_sentence(element.lines[-1].text)):
                return False
            if index and not has_caption and not all(_is_float(other, typography) for other in column[:index]):
                continue
            element.lines += candidate.lines
            element.column_right = candidate.column_right
            del column[index]
            return True
        first = candidate.lines[0]
        has_caption = has_caption or bool(CAPTION.match(first.text))
        if not _is_float(candidate, typography) and len(first.text) > _MIN_PROSE_LINE_LENGTH:
            break
    return False


def _continues_paragraph(group: LineGroup, candidate: LineGroup, typography: Typography) -> bool:
    last = group.lines[-1]
    line = candidate.lines[0]
    if group.kind not in _TEXT_KINDS or differ_in_size(last, line) or CAPTION.match(line.text):
        return False
    is_full = is_full_line(last, line, group.column_right, typography)
    if candidate.kind is GroupKind.CODE:  # The end of a sentence can be a line of inline code.
        return is_full and len(candidate.lines) == 1 and line.text.endswith(".") and not ends_sentence(last.text)
    if candidate.kind is not GroupKind.PARAGRAPH or LIST_MARKER.match(line.text):
        return False
    if line.text[0].islower() or last.text.endswith("-"):
        return not ends_sentence(last.text) or (is_full and not line.spans[0].is_monospace)
    is_long = len(group.lines) > 1 or len(last.text) > _MIN_PROSE_LINE_LENGTH
    return is_full and is_long and not ends_sentence(last.text) and not line.is_bold
