"""The pass over a paragraph's marked gaps, which passes each to `decisions` and records the scan history."""

import cython
from cython import Py_ssize_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.decisions import decide_gap
from cython.cimports.sentwise.boundaries.gaps import find_forced_boundary, get_gap
from cython.cimports.sentwise.boundaries.lexicon import has_boundary_hint
from cython.cimports.sentwise.boundaries.native import (
    NEXT_START,
    PREVIOUS_END,
    PREVIOUS_START,
    Offset,
    Scanner,
    get_lowercase,
    is_boundary_allowed,
)
from cython.cimports.sentwise.boundaries.units import emit_sentence
from cython.cimports.sentwise.boundaries.words import index_words


@cython.cfunc
@cython.nogil
def scan_paragraph(scanner: cython.pointer[Scanner]) -> cython.void:
    """Emit the sentences from `scanner.start` to the text's limit, except the last. `scanner.start` is left there."""
    _reset_history(scanner)
    word_count = index_words(scanner)
    codes = scanner.text.codes
    offsets = cython.cast(cython.pointer[Offset], scanner.word_offsets.data)
    marked_gaps = cython.cast(cython.pointer[Offset], scanner.marked_gaps.data)
    gap_index: Py_ssize_t = 0
    while gap_index < word_count:
        scanner.history.word_index = gap_index - 1
        if not _process_gap(scanner, offsets + 2 * gap_index):
            return
        while marked_gaps[0] <= gap_index:
            marked_gaps += 1
        # No gap is skipped in Thai, where any space can end a sentence, or where a number can continue an inline list.
        is_in_list: cython.bint = gap_index - scanner.history.marker_index < native.MAX_HISTORY_WORDS
        gap_index += 1
        if is_in_list or scanner.text.flags & native.HAS_THAI:
            continue
        while marked_gaps[0] < word_count and _is_space_without_hint(scanner, offsets + 2 * marked_gaps[0]):
            marked_gaps += 1
        # The date of a timestamp follows an unmarked gap, but the colon after its hour is marked.
        gap_start = offsets[2 * marked_gaps[0] + PREVIOUS_END]
        if codes[gap_start] == native.COLON and codes[gap_start - 1] == native.DIGIT:
            gap_index = max(gap_index, marked_gaps[0] - native.TIMESTAMP_FIELD_COUNT)
        else:
            gap_index = marked_gaps[0]
    scanner.history.word_index = word_count - 1


@cython.cfunc
@cython.inline
@cython.nogil
def _is_space_without_hint(scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset]) -> cython.bint:
    """Return whether the gap is one space, between words that do not suggest a boundary. Most capitals follow one."""
    start = word_offsets[PREVIOUS_END]
    # The length is at least 1 and `SPACE` is the lowest code, so one branch tests both.
    is_space: cython.bint = word_offsets[NEXT_START] - start + scanner.text.codes[start] == 1 + native.SPACE
    return is_space and not has_boundary_hint(scanner, word_offsets)


@cython.cfunc
@cython.nogil
def _reset_history(scanner: cython.pointer[Scanner]) -> cython.void:
    history = cython.address(scanner.history)
    scanner.first_word_index = 0
    history.word_index = -1
    history.bracket_index = native.NO_WORD_INDEX
    history.quote_index = native.NO_WORD_INDEX
    history.marker_index = native.NO_WORD_INDEX
    history.marker_value = 0
    history.enumeration = native.NO_MARKER
    for index in range(2):
        history.terminator_indices[index] = -1 - index
        history.newline_offsets[index] = scanner.start - 1 - index
        history.first_cases[index] = native.CASE_UNKNOWN


@cython.cfunc
@cython.inline
@cython.nogil
def _classify_case(code: cython.int) -> cython.int:
    if code >= native.UPPERCASE:
        return native.CASE_UPPER
    return native.CASE_LOWER if native.LATIN <= code < native.VERBATIM else native.CASE_NONE


@cython.cfunc
@cython.nogil
def _process_gap(scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset]) -> cython.bint:
    """Decide one gap and update the history. Return False if the scan must wait for more input."""
    text = scanner.text
    history = cython.address(scanner.history)
    start: Py_ssize_t = word_offsets[PREVIOUS_END]
    end: Py_ssize_t = word_offsets[NEXT_START]
    gap = get_gap(scanner, start, end)
    has_terminator: cython.bint = gap.has_terminator
    if gap.has_tracked_punctuation:
        for offset in range(start, end):
            has_terminator |= _track_punctuation(scanner, word_offsets, offset)
    if history.word_index >= 0 and gap.has_block_tag:
        boundary = find_forced_boundary(text, start, end)
        if is_boundary_allowed(scanner, boundary):
            emit_sentence(scanner, boundary)
    elif (
        history.word_index >= 0 and not decide_gap(scanner, word_offsets, gap, has_terminator) and not scanner.is_eager
    ):
        return False
    if has_terminator or gap.has_block_tag or history.word_index < 0:
        if history.word_index >= 0:
            history.terminator_indices[1] = history.terminator_indices[0]
            history.terminator_indices[0] = history.word_index
        history.first_cases[1] = history.first_cases[0]
        history.first_cases[0] = _classify_case(text.codes[end])
    if gap.has_line_break:
        for offset in range(start, end):
            if text.codes[offset] == native.NEWLINE:
                history.newline_offsets[1] = history.newline_offsets[0]
                history.newline_offsets[0] = offset
    return True


@cython.cfunc
@cython.nogil
def _track_punctuation(
    scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset], offset: Py_ssize_t
) -> cython.bint:
    """Record a parenthesis or quote at `offset`. Return True for a semicolon after Greek, which is a question mark."""
    text = scanner.text
    history = cython.address(scanner.history)
    word_start: Py_ssize_t = word_offsets[PREVIOUS_START]
    word_end: Py_ssize_t = word_offsets[PREVIOUS_END]
    code = text.codes[offset]
    if code == native.SEMICOLON:
        return (
            scanner.model.edition > 1
            and word_start < word_end
            and native.GREEK_START <= get_lowercase(text, word_end - 1) < native.GREEK_END
        )
    if code in (native.OPEN_PAREN, native.CLOSE_PAREN):
        history.bracket_index = history.word_index if code == native.OPEN_PAREN else native.NO_WORD_INDEX
        history.bracket_char = get_lowercase(text, offset)
    elif code in (native.QUOTE, native.OPEN_QUOTE, native.CLOSE_QUOTE):
        markup_start = offset
        while markup_start > word_start and native.is_masked(text.codes[markup_start - 1]):
            markup_start -= 1
        follows_whitespace: cython.bint = markup_start == word_start or text.codes[markup_start - 1] <= native.NEWLINE
        is_opening: cython.bint = follows_whitespace and text.codes[offset + 1] > native.NEWLINE
        history.quote_index = history.word_index if is_opening else native.NO_WORD_INDEX
    return False
