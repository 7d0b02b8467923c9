"""The scanner's output: sentences and structural units, each flagged if the tagger must split it further."""

import cython
from cython import Py_ssize_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import Scanner, Text, Unit, append_item, get_char


@cython.cfunc
@cython.nogil
def is_span_unpunctuated(
    text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t, is_paragraph: cython.bint
) -> cython.bint:
    """Return whether the span from `start` to `end` has enough consecutive words without punctuation for the tagger.

    Lower minimums apply if `is_paragraph`, which means that the span is a complete paragraph.
    """
    word_count: cython.int = 0
    is_unpunctuated_paragraph: cython.bint = is_paragraph
    is_lowercase: cython.bint = True
    previous_code: cython.int = native.SPACE
    for offset in range(start, end):
        code = native.get_code(text, offset)
        if code <= native.NEWLINE:
            if native.PERIOD <= previous_code <= native.WIDE_EXCLAMATION or previous_code in (
                native.COMMA,
                native.SEMICOLON,
            ):
                word_count = 0
                is_unpunctuated_paragraph = False
                if end - offset < 2 * native.MIN_UNPUNCTUATED_RUN:  # Each word needs a space and a letter.
                    return False
        elif previous_code <= native.NEWLINE and native.LATIN <= code % native.UPPERCASE < native.CYRILLIC:
            word_count += 1
            if word_count >= native.MIN_UNPUNCTUATED_RUN:
                return True
        if is_lowercase:
            is_lowercase = (
                native.MIN_WORD_CODE <= code < native.UPPERCASE
                or code <= native.NEWLINE
                or get_char(text, offset) in "I'’-"
            )
        previous_code = code
    min_words: cython.int = native.MIN_LOWERCASE_WORDS if is_lowercase else native.MIN_UNPUNCTUATED_WORDS
    return (
        is_unpunctuated_paragraph
        and native.get_code(text, start) >= native.MIN_WORD_CODE
        and previous_code >= native.MIN_WORD_CODE
        and word_count >= min_words
    )


@cython.cfunc
@cython.inline
@cython.nogil
def _ends_with_heading_tag(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t) -> cython.bint:
    """Return whether the span from `start` to `end` ends with one of `</h1>` to `</h6>`."""
    if text.codes[end - 1] != native.CLOSING_BLOCK_TAG or end - start <= 5:
        return False
    return get_char(text, end - 4) == "/" and get_char(text, end - 3) in "hH" and get_char(text, end - 2) in "123456"


@cython.cfunc
@cython.nogil
def emit_unit(scanner: cython.pointer[Scanner], end: Py_ssize_t, kind: cython.int) -> cython.void:
    """Append a unit of `kind` from `scanner.start` to `end`, and start the next unit at `end`."""
    text = scanner.text
    if kind == native.PROSE and _ends_with_heading_tag(text, scanner.start, end):
        kind = native.HEADING
    unit = cython.cast(cython.pointer[Unit], append_item(scanner.units, cython.sizeof(Unit)))
    if unit:
        unit.start = scanner.start
        unit.end = end
        unit.kind = kind
        word_count = scanner.history.word_index + 1 - scanner.first_word_index
        is_paragraph: cython.bint = (
            scanner.first_word_index == 0
            and end >= scanner.max_boundary_offset
            and text.codes[end - 1] >= native.MIN_WORD_CODE
        )
        is_long: cython.bint = word_count >= (
            native.MIN_LOWERCASE_WORDS if is_paragraph else native.MIN_UNPUNCTUATED_RUN
        )
        unit.is_unpunctuated = (
            kind == native.PROSE and is_long and is_span_unpunctuated(text, scanner.start, end, is_paragraph)
        )
    scanner.start = end
    scanner.first_word_index = scanner.history.word_index + 1


@cython.cfunc
@cython.nogil
def emit_sentence(scanner: cython.pointer[Scanner], end: Py_ssize_t) -> cython.void:
    """Append the prose from `scanner.start` to `end`, and start the next unit after the whitespace at `end`."""
    emit_unit(scanner, end, native.PROSE)
    scanner.start = native.skip_whitespace(scanner.text, end, scanner.text.limit)
