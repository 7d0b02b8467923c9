"""The decision at one gap. Rules accept most periods, and the prefilter or the classifier decides the rest."""

import cython
from cython import Py_ssize_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.features import extract_core_features, extract_remaining_features
from cython.cimports.sentwise.boundaries.lexicon import has_boundary_hint, has_hint
from cython.cimports.sentwise.boundaries.native import (
    NEXT_END,
    NEXT_START,
    PREVIOUS_END,
    PREVIOUS_START,
    Candidate,
    Gap,
    Offset,
    Scanner,
    Text,
    append_item,
    get_char,
    get_lowercase,
    is_boundary_allowed,
)
from cython.cimports.sentwise.boundaries.network import compute_logit, compute_prefilter_logit
from cython.cimports.sentwise.boundaries.units import emit_sentence

# An eager stream accepts a boundary from partial lookahead at a logit above 3. Logits are scaled by 128 * 32.
_EAGER_LOGIT_THRESHOLD = cython.declare(cython.int, 3 * 128 * 32)


@cython.cfunc
@cython.inline
@cython.nogil
def _parse_marker_value(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t) -> cython.int:
    """Return the number of a list marker such as `2.` or `2)` whose digits run from `start` to `end`, or 0."""
    if text.codes[start] != native.DIGIT or end - start > 2:
        return 0
    value: cython.int = 0
    for offset in range(start, end):
        if get_char(text, offset) not in "0123456789":
            return 0
        value = 10 * value + get_lowercase(text, offset) - ord("0")
    return value if get_char(text, end) in ".)" and native.get_code(text, end + 1) <= native.NEWLINE else 0


@cython.cfunc
@cython.nogil
def _is_timestamp(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether a date and an hour start at `offset`, as in concatenated log lines or email headers."""
    for field_index in range(native.TIMESTAMP_FIELD_COUNT):
        start = offset
        while offset < start + 4 and native.get_code(text, offset) == native.DIGIT:
            offset += 1
        if offset == start:
            return False
        separator = get_char(text, offset)
        expected_separator: cython.Py_UCS4 = " " if field_index == 2 else ":"
        if not (separator in "/-" if field_index < 2 else separator == expected_separator):
            return False
        offset += 1
    return True


@cython.cfunc
@cython.nogil
def _track_enumeration(scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset]) -> cython.int:
    """Record a list marker before the gap, and return the gap's position relative to an inline list's markers."""
    text = scanner.text
    history = cython.address(scanner.history)
    is_in_list: cython.bint = history.word_index - history.marker_index < native.MAX_HISTORY_WORDS
    value = _parse_marker_value(text, word_offsets[PREVIOUS_START], word_offsets[PREVIOUS_END])
    if value and (history.word_index == 0 or text.codes[word_offsets[PREVIOUS_START] - 1] <= native.NEWLINE):
        continues_list: cython.bint = is_in_list and value == history.marker_value + 1
        follows_terminator: cython.bint = history.terminator_indices[0] == history.word_index - 1
        if continues_list or history.word_index == 0 or (value == 1 and follows_terminator):
            history.marker_index = history.word_index
            history.marker_value = value
            return native.AFTER_NEXT_MARKER if continues_list else native.AFTER_FIRST_MARKER
    if is_in_list and text.codes[word_offsets[NEXT_START] - 1] <= native.NEWLINE:
        next_value = _parse_marker_value(text, word_offsets[NEXT_START], word_offsets[NEXT_END])
        return native.BEFORE_NEXT_MARKER if next_value == history.marker_value + 1 else native.NO_MARKER
    return native.NO_MARKER


@cython.cfunc
@cython.nogil
def _is_unambiguous_period(scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset]) -> cython.bint:
    """Return whether a gap of a period and a space is outside parentheses, between a long word and a capital."""
    codes = scanner.text.codes
    word_start: Py_ssize_t = word_offsets[PREVIOUS_START]
    word_end: Py_ssize_t = word_offsets[PREVIOUS_END]
    return (
        codes[word_offsets[NEXT_START]] >= native.UPPERCASE
        and word_end - word_start
        >= (
            native.MIN_CAPITALIZED_WORD_LENGTH
            if codes[word_start] >= native.UPPERCASE
            else native.MIN_LOWERCASE_WORD_LENGTH
        )
        and native.LATIN <= codes[word_start] % native.UPPERCASE < native.OTHER_CASED
        and scanner.history.word_index - scanner.history.bracket_index >= native.MAX_HISTORY_WORDS
    )


@cython.cfunc
@cython.nogil
def _precedes_frequent_start(
    scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset], gap: cython.pointer[Gap]
) -> cython.bint:
    """Return whether `gap` is one period, optionally followed by a quote, before a word such as `The`."""
    adjacent_type: cython.int = gap.terminator_type - native.END_PERIOD * native.ADJACENT_TYPE_COUNT
    return (
        adjacent_type in (native.ADJACENT_QUOTE, native.ADJACENT_NONE)
        and gap.spacing % native.SPACING_TYPE_COUNT != native.SPACING_NONE
        and word_offsets[PREVIOUS_END] - word_offsets[PREVIOUS_START] >= native.MIN_WORD_LENGTH_BEFORE_FREQUENT_START
        and scanner.text.codes[word_offsets[NEXT_START]] >= native.UPPERCASE
        and not (scanner.is_incomplete and word_offsets[NEXT_END] == scanner.text.limit)
        and scanner.history.word_index - scanner.history.bracket_index >= native.MAX_HISTORY_WORDS
        and has_hint(scanner, word_offsets + NEXT_START, native.HINT_FREQUENT_START)
    )


@cython.cfunc
@cython.nogil
def _is_unspaced_script(code: cython.int) -> cython.bint:
    return native.HAN <= code <= native.QUOTATIVE


@cython.cfunc
@cython.inline
@cython.nogil
def _can_skip_classifier(scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset]) -> cython.bint:
    """Return whether a rule may accept the boundary: not during training, and not after an ambiguous word."""
    return not scanner.candidates and not has_hint(scanner, word_offsets + PREVIOUS_START, native.HINT_AMBIGUOUS)


@cython.cfunc
@cython.nogil
def _is_boundary_likely(scanner: cython.pointer[Scanner], word_offsets: cython.pointer[Offset]) -> cython.bint:
    """Return whether the words around the gap suggest a boundary, regardless of punctuation."""
    text = scanner.text
    if text.codes[word_offsets[NEXT_START]] >= native.UPPERCASE:
        return has_boundary_hint(scanner, word_offsets)
    if scanner.history.enumeration == native.BEFORE_NEXT_MARKER or scanner.history.is_before_timestamp:
        return True
    if scanner.model.edition == 1 or not text.flags & native.HAS_THAI:
        return False
    return (
        get_lowercase(text, word_offsets[NEXT_START]) // native.SCRIPT_RANGE_SIZE == native.THAI_RANGE
        or get_lowercase(text, word_offsets[PREVIOUS_END] - 1) // native.SCRIPT_RANGE_SIZE == native.THAI_RANGE
    )


@cython.cfunc
@cython.nogil
def decide_gap(
    scanner: cython.pointer[Scanner],
    word_offsets: cython.pointer[Offset],
    gap: cython.pointer[Gap],
    has_terminator: cython.bint,
) -> cython.bint:
    """Emit a sentence if the gap holds a boundary. Return False if the decision depends on further input.

    `has_terminator` extends that field of `gap` to a Greek question mark, whose code is a semicolon's.
    """
    text = scanner.text
    start: Py_ssize_t = word_offsets[PREVIOUS_END]
    end: Py_ssize_t = word_offsets[NEXT_START]
    has_edition_2_rules: cython.bint = scanner.model.edition > 1
    is_unambiguous: cython.bint = (
        gap.is_period_and_space and has_edition_2_rules and _is_unambiguous_period(scanner, word_offsets)
    )
    if is_unambiguous and _can_skip_classifier(scanner, word_offsets):
        if is_boundary_allowed(scanner, start + 1):
            emit_sentence(scanner, start + 1)
        return True
    text.reached_limit = False
    scanner.history.enumeration = _track_enumeration(scanner, word_offsets) if has_edition_2_rules else native.NO_MARKER
    scanner.history.is_before_timestamp = (
        has_edition_2_rules and text.codes[end] == native.DIGIT and _is_timestamp(text, end)
    )
    is_unspaced = _is_unspaced_script(text.codes[end])
    # Chinese and Japanese have no word separators, so a stream could wait indefinitely for two more words.
    partial_lookahead: cython.bint = has_edition_2_rules and (is_unspaced or _is_unspaced_script(text.codes[start - 1]))
    candidacy = gap.candidacy
    has_whitespace: cython.bint = gap.spacing % native.SPACING_TYPE_COUNT != native.SPACING_NONE
    if text.codes[start] == native.SEMICOLON and has_terminator and has_edition_2_rules and has_whitespace:
        candidacy = native.ALWAYS
    is_candidate: cython.bint = candidacy != native.NEVER and (
        (has_terminator and (candidacy == native.ALWAYS or is_unspaced or partial_lookahead))
        or (not partial_lookahead and _is_boundary_likely(scanner, word_offsets))
    )
    boundary: Py_ssize_t = start + gap.boundary_index
    if not is_candidate or not is_boundary_allowed(scanner, boundary):
        return not (scanner.is_incomplete and text.reached_limit)
    is_unambiguous = is_unambiguous or (has_terminator and _precedes_frequent_start(scanner, word_offsets, gap))
    if is_unambiguous and _can_skip_classifier(scanner, word_offsets):
        emit_sentence(scanner, boundary)
        return True
    is_final: cython.bint = not scanner.is_incomplete or not (
        text.reached_limit or (not partial_lookahead and _is_at_limit(text, word_offsets[native.LAST_END]))
    )
    if is_final or (scanner.is_eager and has_edition_2_rules and has_terminator):
        partial_lookahead = partial_lookahead or scanner.force_partial_lookahead or not is_final
        _classify_candidate(scanner, word_offsets, gap, partial_lookahead, is_unambiguous, is_final)
    return is_final


@cython.cfunc
@cython.nogil
def _is_at_limit(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether only masked markup lies between `offset` and `text.limit`."""
    while offset < text.limit and native.is_masked(text.codes[offset]):
        offset += 1
    return offset >= text.limit


@cython.cfunc
@cython.nogil
def _classify_candidate(
    scanner: cython.pointer[Scanner],
    word_offsets: cython.pointer[Offset],
    gap: cython.pointer[Gap],
    partial_lookahead: cython.bint,
    is_unambiguous: cython.bint,
    is_final: cython.bint,
) -> cython.void:
    """Emit a sentence if the prefilter, or else the classifier, predicts a boundary in `gap`.

    During training, collect the candidate instead.
    """
    model = scanner.model
    history = cython.address(scanner.history)
    storage = cython.declare(Candidate)
    candidate = cython.address(storage)
    extract_core_features(scanner, word_offsets, gap, partial_lookahead, candidate)
    if scanner.candidates:
        extract_remaining_features(scanner, word_offsets, gap, partial_lookahead, candidate)
        candidate.is_unambiguous = is_unambiguous
        slot = cython.cast(cython.pointer[Candidate], append_item(scanner.candidates, cython.sizeof(Candidate)))
        if slot:
            slot[0] = storage
        return
    if history.enumeration == native.AFTER_NEXT_MARKER and scanner.start == word_offsets[PREVIOUS_START]:
        return  # A list marker is never separated from its item.
    # These cases depend on features that the prefilter lacks, such as the letters in a script without case.
    is_special: cython.bint = (
        partial_lookahead
        or history.enumeration != native.NO_MARKER
        or history.is_before_timestamp
        or native.HAN <= scanner.text.codes[word_offsets[PREVIOUS_START]] < native.LATIN
        or native.HAN <= scanner.text.codes[word_offsets[NEXT_START]] < native.LATIN
    )
    logit: cython.int = 0
    if model.prefilter.table and not is_special:
        logit = compute_prefilter_logit(model, candidate)
    if abs(logit) <= model.prefilter.threshold:
        extract_remaining_features(scanner, word_offsets, gap, partial_lookahead, candidate)
        logit = compute_logit(model, candidate)
    if logit > (0 if is_final else _EAGER_LOGIT_THRESHOLD):
        emit_sentence(scanner, candidate.end)
