"""In-place masking of a paragraph's inline markup, so that the classifier's features cover only the words.

Code and math become a single word. Emphasis, tags and link destinations are masked. Links, URLs and email addresses are
protected from boundaries.
"""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import uint8_t
from cython.cimports.libc.string import memchr, memset, strlen
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import Text, get_char, get_code, get_lowercase
from cython.cimports.sentwise.boundaries.structure import syntax


@cython.cfunc
@cython.inline
@cython.nogil
def _may_start_markup(code: uint8_t) -> uint8_t:
    """Return True for square brackets and the rarer symbols. Bitwise operators let the compiler vectorize a loop."""
    is_in_range: uint8_t = (code >= native.OPEN_SQUARE) & (code < native.SYMBOL_COUNT)
    return is_in_range & (code != native.HYPHEN) | (code == native.CLOSE_SQUARE)


@cython.cfunc
@cython.nogil
def mask_markup(
    text: cython.pointer[Text],
    start: Py_ssize_t,
    is_incomplete: cython.bint,
    max_boundary_offset: cython.pointer[Py_ssize_t],
) -> Py_ssize_t:
    """Mask the markup from `start` to `text.limit`, and return the offset up to which the codes are final.

    If `is_incomplete`, `max_boundary_offset` is lowered to the first bracket that more input could turn into a link.
    """
    codes = text.codes
    end = text.limit
    memset(text.protected_mask + start, 0, end - start + 1)
    emphasis_start: Py_ssize_t = -native.MAX_INLINE_LENGTH
    flags = text.scratch
    for index in range((end - start + native.VECTOR_SIZE - 1) & -native.VECTOR_SIZE):
        flags[index] = _may_start_markup(codes[start + index])
    offset = start
    while offset < end:
        flag = cython.cast(cython.pointer[uint8_t], memchr(flags + offset - start, True, end - offset))
        if not flag:
            break
        offset = start + (flag - flags)
        text.reached_limit = False
        if get_char(text, offset) == "[":
            _protect_link(text, offset)
            if is_incomplete and text.reached_limit:
                max_boundary_offset[0] = min(max_boundary_offset[0], offset)
                text.reached_limit = False
        next_offset = _mask_element(text, start, offset, cython.address(emphasis_start))
        if is_incomplete and text.reached_limit:
            return offset
        offset = max(next_offset, offset + 1)
    return end


@cython.cfunc
@cython.nogil
def _mask_element(
    text: cython.pointer[Text], start: Py_ssize_t, offset: Py_ssize_t, emphasis_start: cython.pointer[Py_ssize_t]
) -> Py_ssize_t:
    """Mask the element at `offset`. Return the offset at which to resume, or 0 to resume at the next character."""
    character = get_char(text, offset)
    previous_code = text.codes[offset - 1] if offset > start else native.NEWLINE
    if character in "*_~":
        return _mask_emphasis(text, offset, previous_code, emphasis_start)
    if character == "`":
        return _mask_code_span(text, offset, previous_code)
    if character in "$\\":
        return _mask_math(text, offset, previous_code)
    if character in "[]":
        return (
            _mask_link_opener(text, start, offset, previous_code)
            if character == "["
            else _mask_link_destination(text, offset)
        )
    if character in "<&":
        return _mask_html(text, offset) if character == "<" else _mask_entity(text, offset)
    if character == ">":
        return _mask_block_quote_markers(text, start, offset)
    if character == "@" or (character == "/" and previous_code == native.COLON and get_char(text, offset + 1) == "/"):
        return _protect_url_or_email(text, offset)
    return 0


@cython.cfunc
@cython.nogil
def _protect_span(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    """Forbid boundaries strictly between `start` and `end`, and return `end`."""
    if end > start + 1:
        memset(text.protected_mask + start + 1, 1, end - start - 1)
    return end


@cython.cfunc
@cython.nogil
def _mask_span(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t, code: cython.int) -> Py_ssize_t:
    """Overwrite the codes from `start` to `end` with `code`, protect the span, and return `end`."""
    memset(text.codes + start, code, end - start)
    return _protect_span(text, start, end)


@cython.cfunc
@cython.nogil
def _mask_emphasis(
    text: cython.pointer[Text],
    offset: Py_ssize_t,
    previous_code: cython.int,
    emphasis_start: cython.pointer[Py_ssize_t],
) -> Py_ssize_t:
    """Mask a delimiter run. Its neighbors decide whether it opens or closes, so a stream never waits for its match."""
    delimiter = get_char(text, offset)
    end = syntax.skip_run(text, offset, delimiter)
    length: Py_ssize_t = end - offset
    next_code = get_code(text, end)
    if (
        length > native.MAX_EMPHASIS_RUN
        or (delimiter == "~" and length != 2)
        or (previous_code <= native.NEWLINE and next_code <= native.NEWLINE)
    ):
        return end
    if length == 1 and (
        next_code == native.DIGIT or (previous_code >= native.MIN_WORD_CODE and next_code >= native.MIN_WORD_CODE)
    ):
        return end
    if previous_code <= native.NEWLINE or next_code <= native.NEWLINE:
        is_closing: cython.bint = next_code <= native.NEWLINE
    else:
        ends_word: cython.bint = previous_code >= native.MIN_WORD_CODE and next_code < native.MIN_WORD_CODE
        is_closing = previous_code != native.OPENING_MARKUP and (
            offset - emphasis_start[0] < native.MAX_EMPHASIS_LENGTH or ends_word
        )
    emphasis_start[0] = -native.MAX_INLINE_LENGTH if is_closing else offset
    return _mask_span(text, offset, end, native.CLOSING_MARKUP if is_closing else native.OPENING_MARKUP)


@cython.cfunc
@cython.nogil
def _mask_code_span(text: cython.pointer[Text], offset: Py_ssize_t, previous_code: cython.int) -> Py_ssize_t:
    """Mask a code span. Backticks typed as apostrophes or as ``opening quotes'' precede a letter, and are skipped."""
    content_start = syntax.skip_run(text, offset, "`")
    length = content_start - offset
    if length > native.MAX_BACKTICK_RUN or native.LATIN <= previous_code % native.UPPERCASE < native.CYRILLIC:
        return content_start
    is_code: cython.bint = length > 2 or (length == 1 and get_code(text, content_start) >= native.UPPERCASE)
    max_offset: Py_ssize_t = content_start + native.MAX_INLINE_LENGTH
    end = content_start
    while end < max_offset:
        closer = syntax.find_closer(text, end, b"`", b"'' " if length == 2 else b"`", is_code, max_offset - end)
        if not closer:
            break
        end = syntax.skip_run(text, closer, "`")
        if end - closer == length:
            is_opening: cython.bint = (
                get_code(text, closer - 1) in (native.SPACE, native.NEWLINE, native.OPEN_PAREN)
                and get_code(text, end) >= native.MIN_WORD_CODE
            )
            return content_start if is_opening else _mask_span(text, offset, end, native.VERBATIM)
    return content_start


@cython.cfunc
@cython.nogil
def _is_price(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether the number at `offset`, after a dollar sign, is followed by prose before any math syntax."""
    while get_char(text, offset) not in "$\\^{\n\r":
        code = get_code(text, offset)
        if code in (native.WIDE_PERIOD, native.WIDE_EXCLAMATION, native.WIDE_COMMA) or (
            code >= native.HAN and code < native.LATIN
        ):
            return True
        if code in (native.PERIOD, native.EXCLAMATION, native.QUESTION) and get_char(text, offset + 1) in ' \n\r"”)':
            return True
        if (
            code == native.SPACE
            and get_code(text, offset + 1) >= native.LATIN
            and get_code(text, offset + 2) >= native.LATIN
        ):
            return True
        offset += 1
    return get_char(text, offset) in "\n\r"


@cython.cfunc
@cython.nogil
def _mask_math(text: cython.pointer[Text], offset: Py_ssize_t, previous_code: cython.int) -> Py_ssize_t:
    """Mask the LaTeX math that a dollar sign or a backslash opens at `offset`, or a backslash escape."""
    next_char = get_char(text, offset + 1)
    closer: Py_ssize_t = 0
    if get_char(text, offset) == "\\":
        if next_char == "(":
            closer = syntax.find_closer(text, offset + 2, b"\\)", b"\\(", True, native.MAX_INLINE_LENGTH)
        elif next_char in ".!-+":  # Some generators escape all such punctuation.
            _mask_span(text, offset, offset + 1, native.CLOSING_MARKUP if next_char in ".!" else native.OPENING_MARKUP)
        elif next_char == "[":
            closer = syntax.find_closer(text, offset + 2, b"\\]", b"\\[", True, native.MAX_INLINE_LENGTH)
        return _mask_span(text, offset, closer + 2, native.VERBATIM) if closer else offset + 2
    content_start = syntax.skip_run(text, offset, "$")
    if content_start == offset + 2:
        if get_char(text, content_start) not in ".,!?":
            closer = syntax.find_closer(text, content_start, b"$$", b"$$", False, native.MAX_INLINE_LENGTH)
        return _mask_span(text, offset, closer + 2, native.VERBATIM) if closer else content_start
    if (
        content_start > offset + 2
        or previous_code >= native.LATIN
        or previous_code == native.DIGIT
        or get_code(text, content_start) <= native.NEWLINE
    ):
        return content_start
    if get_code(text, content_start) == native.DIGIT and _is_price(text, content_start):
        return content_start
    closer = syntax.find_closer(text, content_start, b"$", b"$", False, native.MAX_INLINE_LENGTH)
    if not closer or get_code(text, closer - 1) <= native.NEWLINE or get_code(text, closer + 1) == native.DIGIT:
        return content_start
    return _mask_span(text, offset, closer + 1, native.VERBATIM)


@cython.cfunc
@cython.nogil
def _find_destination_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of `](url "title")` or `][label]` at `offset`, or 0."""
    if get_char(text, offset + 1) == "[" and get_code(text, offset + 2) >= native.LATIN:
        closer = syntax.find_closer(text, offset + 2, b"]", b"[", False, native.MAX_LINK_LABEL_LENGTH)
        return closer + 1 if closer else 0
    if get_char(text, offset + 1) != "(":
        return 0
    depth: cython.int = 0
    offset += 1
    while depth < native.MAX_URL_PAREN_DEPTH and get_code(text, offset) > native.NEWLINE:
        character = get_char(text, offset)
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        offset += 1
        if not depth:
            return offset
    title_end = syntax.find_link_title_end(text, offset + 1) if depth == 1 else 0
    return title_end + 1 if title_end and get_char(text, title_end) == ")" else 0


@cython.cfunc
@cython.nogil
def _protect_link(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.void:
    closer = syntax.find_closer(text, offset + 1, b"]", b"[", False, native.MAX_INLINE_LENGTH)
    if closer and _find_destination_end(text, closer):
        _protect_span(text, offset, closer + 1)


@cython.cfunc
@cython.nogil
def _mask_link_opener(
    text: cython.pointer[Text], start: Py_ssize_t, offset: Py_ssize_t, previous_code: cython.int
) -> Py_ssize_t:
    """Mask a bracket before a word even if it opens no link, so that earlier boundaries never depend on later input."""
    next_char = get_char(text, offset + 1)
    if next_char == "^":
        closer = syntax.find_closer(text, offset + 1, b"]", b" ", False, native.MAX_FOOTNOTE_LABEL_LENGTH)
        return (
            _mask_span(text, offset, closer + 1, native.CLOSING_MARKUP)
            if closer and previous_code > native.NEWLINE
            else 0
        )
    precedes_word: cython.bint = next_char in "`*_!<" or (
        get_code(text, offset + 1) > native.DIGIT and get_char(text, offset + 2) != "]"
    )
    if (
        previous_code == native.EXCLAMATION
        and (precedes_word or next_char == "]")
        and (offset < start + 2 or text.codes[offset - 2] < native.MIN_WORD_CODE)
    ):
        return _mask_span(text, offset - 1, offset + 1, native.OPENING_MARKUP)  # An image.
    if precedes_word and (
        previous_code <= native.NEWLINE
        or previous_code in (native.OPENING_MARKUP, native.OPEN_PAREN, native.QUOTE, native.OPEN_QUOTE)
    ):
        text.codes[offset] = native.OPENING_MARKUP
    return 0


@cython.cfunc
@cython.nogil
def _mask_link_destination(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    end = _find_destination_end(text, offset)
    return _mask_span(text, offset, end, native.CLOSING_MARKUP) if end else 0


@cython.cfunc
@cython.nogil
def _mask_html(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    terminator = syntax.get_raw_html_terminator(text, offset)
    if terminator:
        # The first three characters identify another opener of the same type.
        opener = cython.declare(cython.char[4], [ord("<"), 0, 0, 0])
        opener[1] = min(get_lowercase(text, offset + 1), native.MAX_ASCII)
        opener[2] = min(get_lowercase(text, offset + 2), native.MAX_ASCII)
        is_code: cython.bint = get_char(text, offset + 1) == "!"
        closer = syntax.find_closer(text, offset + 2, terminator, opener, is_code, native.MAX_RAW_HTML_LENGTH)
        if closer:
            code = native.VERBATIM if syntax.matches_literal(text, offset, b"<pre") else native.CLOSING_MARKUP
            return _mask_span(text, offset, closer + cython.cast(Py_ssize_t, strlen(terminator)), code)
    end = syntax.find_tag_end(text, offset)
    if not end:
        return 0
    name_end = syntax.find_tag_name_end(text, offset)
    is_closing: cython.bint = get_char(text, offset + 1) == "/" or syntax.is_in_word_list(
        text, offset + 1, name_end, b" br "
    )
    if syntax.is_in_word_list(text, offset + 1, name_end, b" code "):
        closer = syntax.find_closer(text, end, b"</code>", b"<code", True, native.MAX_INLINE_LENGTH)
        if closer:
            return _mask_span(text, offset, closer + cython.cast(Py_ssize_t, strlen(b"</code>")), native.VERBATIM)
    elif syntax.is_in_word_list(text, offset + 1, name_end, b" sup "):
        closer = syntax.find_closer(text, end, b"</sup>", b"<sup", False, native.MAX_INLINE_LENGTH)
        if closer:
            return _mask_span(text, offset, closer + cython.cast(Py_ssize_t, strlen(b"</sup>")), native.CLOSING_MARKUP)
    elif syntax.is_in_word_list(text, offset + 1, name_end, b" h1 h2 h3 h4 h5 h6 "):
        _protect_span(text, end, syntax.find_closer(text, end, b"</h", b"<h", True, native.MAX_INLINE_LENGTH))
    if syntax.is_block_tag(text, offset):
        return _mask_span(text, offset, end, native.CLOSING_BLOCK_TAG if is_closing else native.OPENING_BLOCK_TAG)
    return _mask_span(text, offset, end, native.CLOSING_MARKUP if is_closing else native.OPENING_MARKUP)


@cython.cfunc
@cython.nogil
def _mask_entity(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Reduce an HTML entity such as `&quot;` to one unmasked code."""
    end: Py_ssize_t = offset + (2 if get_char(text, offset + 1) == "#" else 1)
    while end < offset + native.MAX_ENTITY_LENGTH and get_code(text, end) >= native.MIN_WORD_CODE:
        end += 1
    if end < offset + native.MIN_ENTITY_LENGTH or get_char(text, end) != ";":
        return 0
    _mask_span(text, offset, end + 1, native.CLOSING_MARKUP)
    text.codes[offset] = native.AMPERSAND
    if syntax.is_in_word_list(text, offset + 1, end, b" quot ldquo rdquo lsquo rsquo apos #34 #39 #x27 #8220 #8221 "):
        is_opening: cython.bint = get_code(text, end + 1) >= native.MIN_WORD_CODE
        memset(text.codes + offset, native.OPENING_MARKUP if is_opening else native.CLOSING_MARKUP, end + 1 - offset)
        text.codes[offset if is_opening else end] = native.QUOTE
    elif syntax.is_in_word_list(text, offset + 1, end, b" nbsp #160 ensp emsp "):
        text.codes[offset] = native.SPACE
    return end + 1


@cython.cfunc
@cython.nogil
def _mask_block_quote_markers(text: cython.pointer[Text], start: Py_ssize_t, offset: Py_ssize_t) -> Py_ssize_t:
    """Mask the `>` markers at the start of a continuation line of a block quote."""
    line_start = offset
    while line_start > start and text.codes[line_start - 1] == native.SPACE:
        line_start -= 1
    if line_start == start or text.codes[line_start - 1] != native.NEWLINE:
        return 0
    while get_char(text, offset) in "> ":
        offset += 1
    return _mask_span(text, line_start, offset, native.OPENING_MARKUP)


@cython.cfunc
@cython.nogil
def _protect_url_or_email(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Protect the text after `://` or `@`, excluding trailing punctuation."""
    is_email: cython.bint = get_char(text, offset) == "@"
    end: Py_ssize_t = offset + 1
    cursor = end
    while True:
        character = get_char(text, cursor)
        is_alphanumeric: cython.bint = get_code(text, cursor) >= native.MIN_WORD_CODE and (
            is_email or character <= "\x7f"
        )
        is_url_symbol: cython.bint = not is_email and "!" <= character <= "~" and character not in '<>"`]'
        if not (is_alphanumeric or character in "._-" or is_url_symbol):
            return _protect_span(text, offset if is_email else offset - 1, end)
        cursor += 1
        if is_alphanumeric or character in "/=#":
            end = cursor
