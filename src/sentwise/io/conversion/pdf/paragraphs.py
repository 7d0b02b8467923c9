"""Grouping of the lines of one column into paragraphs, headings, list items and code."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from sentwise.io.conversion.blocks import ADMONITION_NAMES
from sentwise.io.conversion.pdf.lines import split_fragments
from sentwise.io.conversion.pdf.patterns import BULLETS, CAPTION, LEADER, LIST_MARKER, ends_sentence
from sentwise.io.conversion.pdf.records import Element, GroupKind, LayoutTable, Line, LineGroup, Row, Script
from sentwise.io.conversion.pdf.typography import Typography

# Distances between baselines, as multiples of the document's line pitch.
_MAX_PARAGRAPH_PITCH = 1.17
_MAX_SENTENCE_PITCH = 1.7
_MAX_CODE_PITCH = 2.2
_MAX_HEADING_PITCH = 1.35
_SAME_LINE_PITCH_EM = 0.6
_MIN_SIZE_RATIO = 0.89
_INDENT_EM = 0.7
_EDGE_WINDOW_LINE_COUNT = 5
_MIN_FULL_WIDTH_FRACTION = 0.55
_RAGGED_EDGE_FRACTION = 0.05
_MIN_WRAPPED_LINE_LENGTH = 25
_MAX_HEADING_LENGTH = 200
_MAX_SYNOPSIS_WORD_COUNT = 9
_WORD = re.compile(r"[^\W\d]{2}")
_WORD_BREAK = re.compile(r"\w-")
_CODE_SYNTAX = re.compile(r"[=_{}\\<>]|(?:^| )[-−]{1,2}[a-zA-Z]|\w[(\[]")
_SIGNATURE_CATEGORY = re.compile(r"\[[A-Z][\w ]+\]$")
_SUBSECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.? [A-Z]")
_INDEX_ENTRY = re.compile(r"[^\d\s], \d{1,4}(?:[,–] ?\d{1,4})*$")
_MAX_INDEX_ENTRY_LENGTH = 60


def group_paragraphs(rows: Sequence[Row], typography: Typography) -> list[Element]:
    """Return the elements of `rows`, which are one column of a page."""
    column_left = min((row.left for row in rows if isinstance(row, Line)), default=0.0)
    elements: list[Element] = []
    for is_table, group in groupby(rows, lambda row: isinstance(row, LayoutTable)):
        if is_table:
            elements += [row for row in group if isinstance(row, LayoutTable)]
            continue
        for lines, column_right in _iter_line_groups([row for row in group if isinstance(row, Line)], typography):
            elements.append(LineGroup(lines, _classify(lines, typography), lines[0].left - column_left, column_right))
    return elements


def differ_in_size(first: Line, second: Line) -> bool:
    """Return whether two lines differ by more than code or small capitals within a sentence do."""
    is_different = min(first.size, second.size) < _MIN_SIZE_RATIO * max(first.size, second.size)
    return is_different and not (first.is_monospace or second.is_monospace)


def is_full_line(line: Line, next_line: Line, column_right: float, typography: Typography) -> bool:
    """Return whether the first word of `next_line` would not have fitted at the end of `line`."""
    word_width = next_line.width * (len(next_line.text.split()[0]) + 2) / len(next_line.text)
    reaches_edge = line.right + word_width > column_right - _RAGGED_EDGE_FRACTION * (column_right - line.left)
    # A long word, such as a path, can leave a short line in the middle of a sentence.
    is_mid_sentence = line.text[-1].isalpha() and len(line.text) > _MIN_WRAPPED_LINE_LENGTH and not line.is_bold
    width = line.width + word_width if is_mid_sentence else line.width
    is_wide = width > _MIN_FULL_WIDTH_FRACTION * typography.column_width
    return reaches_edge and (is_wide or (next_line.text[0].islower() and len(line.text) > _MIN_WRAPPED_LINE_LENGTH))


def _iter_line_groups(lines: Sequence[Line], typography: Typography) -> Iterator[tuple[list[Line], float]]:
    """Yield each group of `lines`, with the right edge of the text around its last line."""
    group: list[Line] = []
    for index, line in enumerate(lines):
        group.append(line)
        nearby = lines[max(index - _EDGE_WINDOW_LINE_COUNT, 0) : index + _EDGE_WINDOW_LINE_COUNT]
        edges = [other.right for other in nearby if other.left < line.right and not typography.is_code(other)]
        column_right = max([line.right, *edges])
        if index + 1 == len(lines) or not _continues_group(group, lines[index + 1], column_right, typography):
            yield group, column_right
            group = []


def is_signature(line: Line) -> bool:
    """Return whether `line` is a definition as Texinfo sets it, such as `void free (void *p) [Function]`."""
    return line.spans[0].is_monospace and bool(_SIGNATURE_CATEGORY.search(line.text[-40:]))


def _is_contents_entry(line: Line) -> bool:
    is_index_entry = len(line.text) < _MAX_INDEX_ENTRY_LENGTH and _INDEX_ENTRY.search(line.text)
    return bool(is_index_entry or LEADER.search(line.text))


def _continues_group(group: Sequence[Line], line: Line, column_right: float, typography: Typography) -> bool:
    last = group[-1]
    pitch_em = (line.baseline - last.baseline) / max(last.size, line.size)
    pitch = pitch_em / typography.line_pitch
    if pitch_em < _SAME_LINE_PITCH_EM:  # A formula breaks a line into parts.
        return True
    if LEADER.search(last.text) or is_signature(line):
        return False
    if all(map(typography.is_code, (group[0], last, line))):
        return pitch < _MAX_CODE_PITCH and line.text[0] not in BULLETS
    if differ_in_size(last, line) or line.text[0] in BULLETS or _starts_with_note_label(line, last):
        return False
    if typography.is_large(line) and typography.is_large(last):
        return pitch < _MAX_HEADING_PITCH and not line.text[0].isdigit()
    is_full = is_full_line(last, line, column_right, typography)
    # A tall formula or inline image increases the distance between the lines of one sentence.
    is_mid_sentence = is_full and line.text[0].islower() and not ends_sentence(last.text) and not line.is_monospace
    is_mid_sentence = is_mid_sentence and line.left < last.left + line.size and not last.is_monospace
    if pitch > (_MAX_SENTENCE_PITCH if is_mid_sentence else _MAX_PARAGRAPH_PITCH):
        return False
    return _continues_text(group, line, typography, is_full=is_full)


def _starts_with_note_label(line: Line, previous: Line) -> bool:
    return line.spans[0].script is Script.SUPERSCRIPT and not previous.text.endswith(("-", "−"))


def _continues_text(group: Sequence[Line], line: Line, typography: Typography, *, is_full: bool) -> bool:
    """Return whether `line`, which follows `group` at the usual pitch, is in the same block."""
    first = group[0]
    last = group[-1]
    has_ended = ends_sentence(last.text)
    is_aligned = abs(line.left - last.left) < line.size
    if typography.is_code(first) or is_signature(first):
        is_unclosed = len(group) < 3 and first.text.count("(") > sum(other.text.count(")") for other in group)
        return is_unclosed or (is_full and not has_ended and is_aligned)
    if last.is_bold and not line.is_bold and len(group) == 1 and not (is_full and line.text[0].islower()):
        return False
    if _WORD_BREAK.search(last.text[-2:]) and line.text[0].islower():
        return True
    is_item = bool(LIST_MARKER.match(first.text))
    starts_item = LIST_MARKER.match(line.text) and line.spans[0].is_monospace == line.is_monospace
    if starts_item and (has_ended or not is_full or (is_item and line.left < first.left + line.size)):
        return False
    if _is_contents_entry(last) and _is_contents_entry(line):
        return False
    is_indented = line.left > last.left + _INDENT_EM * line.size
    if is_indented and len(group) == 1 and _is_hanging_indent(last, line):
        is_indented = False
    if len(group) > 1 and line.left < last.left - _INDENT_EM * line.size and (has_ended or not is_full):
        return False
    if has_ended:
        return is_full and not is_indented and not (typography.is_code(line) and last.text.endswith(":"))
    return is_full or (line.text[0].islower() and not is_indented and not typography.is_code(line))


def _is_hanging_indent(line: Line, next_line: Line) -> bool:
    """Return whether `next_line` is aligned with the text after the marker or term that starts `line`."""
    fragments = split_fragments(line)
    return bool(LIST_MARKER.match(line.text)) or any(abs(part.left - next_line.left) < 1 for part in fragments[1:])


def _classify(lines: Sequence[Line], typography: Typography) -> GroupKind:
    first = lines[0]
    text = " ".join(line.text for line in lines)
    if first.text[0] in BULLETS and len(first.text) > 1:
        return GroupKind.LIST_ITEM
    if LEADER.search(lines[-1].text) or (len(lines) == 1 and _is_contents_entry(first) and not first.is_monospace):
        return GroupKind.CONTENTS
    is_mostly_code = 3 * sum(map(typography.is_code, lines)) >= 2 * len(lines) or text.endswith(")")
    if is_signature(first) or (
        typography.is_code(first) and is_mostly_code and not _is_code_heading(first, typography)
    ):
        return GroupKind.CODE
    is_title = typography.is_large(first) or _is_bold_title(lines, text)
    if is_title and len(text) < _MAX_HEADING_LENGTH and _WORD.search(text):
        return GroupKind.HEADING
    if LIST_MARKER.match(first.text):
        return GroupKind.LIST_ITEM
    return GroupKind.CODE if _is_synopsis(lines, text) else GroupKind.PARAGRAPH


def _is_bold_title(lines: Sequence[Line], text: str) -> bool:
    """A bold caption, sentence or label of a note does not start a section. A numbered question does."""
    if len(lines) > 2 or not all(line.is_bold for line in lines):
        return False
    is_other_text = CAPTION.match(text) or ends_sentence(text) or text.lower() in ADMONITION_NAMES
    return not is_other_text or bool(_SUBSECTION_NUMBER.match(text))


def _is_code_heading(line: Line, typography: Typography) -> bool:
    return line.is_bold and typography.is_large(line)


def _is_synopsis(lines: Sequence[Line], text: str) -> bool:
    """A synopsis starts in the code font, mixes it with others, and is not a sentence."""
    is_short = len(text.split()) <= _MAX_SYNOPSIS_WORD_COUNT and not ends_sentence(text) and not text.endswith(",")
    starts_as_code = lines[0].spans[0].is_monospace or " --" in text or text.startswith("-")
    return is_short and starts_as_code and bool(_CODE_SYNTAX.search(text))
