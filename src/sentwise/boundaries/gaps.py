"""Analysis of a gap, the punctuation and whitespace between two words: its boundary offset and its terminator type."""

import cython
from cython import Py_ssize_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import CodeSlice, Gap, Text, is_masked, trim_whitespace

# Only this many codes before a boundary are searched for its terminator.
_MAX_TERMINATOR_DISTANCE = cython.declare(Py_ssize_t, 40)

_TERMINATOR_TYPES = {
    native.WIDE_PERIOD: native.END_WIDE_PERIOD,
    native.WIDE_EXCLAMATION: native.END_WIDE_EXCLAMATION,
    native.QUESTION: native.END_QUESTION,
    native.EXCLAMATION: native.END_EXCLAMATION,
    native.EMOJI: native.END_EMOTICON,
    native.COLON: native.END_COLON,
    native.SEMICOLON: native.END_SEMICOLON,
    native.COMMA: native.END_COMMA,
    native.WIDE_COMMA: native.END_COMMA,
    native.CLOSE_SQUARE: native.END_SQUARE_BRACKET,
    native.CLOSE_PAREN: native.END_PAREN,
    native.HYPHEN: native.END_DASH,
    native.DASH: native.END_DASH,
    native.QUOTE: native.END_QUOTE,
    native.APOSTROPHE: native.END_QUOTE,
    native.CLOSE_QUOTE: native.END_QUOTE,
    native.CLOSE_SINGLE: native.END_QUOTE,
    native.CLOSE_ANGLE: native.END_QUOTE,
}
_ADJACENT_TYPES = {
    native.COMMA: native.ADJACENT_SEPARATOR,
    native.SEMICOLON: native.ADJACENT_SEPARATOR,
    native.WIDE_COMMA: native.ADJACENT_SEPARATOR,
    native.COLON: native.ADJACENT_SEPARATOR,
    native.EMOJI: native.ADJACENT_EMOTICON,
    native.EQUALS: native.ADJACENT_EMOTICON,
    native.CLOSE_PAREN: native.ADJACENT_BRACKET,
    native.CLOSE_SQUARE: native.ADJACENT_BRACKET,
    native.SPACE: native.ADJACENT_SPACE,
} | dict.fromkeys(range(native.QUOTE, native.CLOSE_ANGLE + 1), native.ADJACENT_QUOTE)
# The same mappings as C arrays, indexed by code.
_TERMINATOR_TYPE_TABLE = cython.declare(cython.uchar[256])
_ADJACENT_TYPE_TABLE = cython.declare(cython.uchar[256])
for _code in range(native.SYMBOL_COUNT):
    _TERMINATOR_TYPE_TABLE[_code] = _TERMINATOR_TYPES.get(_code, native.END_OTHER)
    _ADJACENT_TYPE_TABLE[_code] = _ADJACENT_TYPES.get(_code, native.ADJACENT_OTHER)


@cython.cfunc
@cython.nogil
def _get_symbol(symbols: CodeSlice, index: Py_ssize_t) -> cython.int:
    """Return the code at `index`, or the sentinel `SYMBOL_COUNT` beyond the end of `symbols`."""
    return symbols.codes[index] if index < symbols.length else native.SYMBOL_COUNT


@cython.cfunc
@cython.nogil
def _slice_symbols(symbols: CodeSlice, start: Py_ssize_t, end: Py_ssize_t) -> CodeSlice:
    symbols.codes += start
    symbols.length = end - start
    return symbols


@cython.cfunc
@cython.nogil
def _is_terminator(code: cython.int) -> cython.bint:
    return code in (
        native.PERIOD,
        native.EXCLAMATION,
        native.QUESTION,
        native.ELLIPSIS,
        native.WIDE_PERIOD,
        native.WIDE_EXCLAMATION,
    )


@cython.cfunc
@cython.nogil
def _is_closing_punctuation(code: cython.int) -> cython.bint:
    is_quote: cython.bint = code in (
        native.CLOSE_ANGLE,
        native.CLOSE_QUOTE,
        native.CLOSE_SINGLE,
        native.QUOTE,
        native.APOSTROPHE,
    )
    return (
        is_quote
        or _is_terminator(code)
        or code in (native.EMOJI, native.ANNOTATION, native.CLOSE_PAREN, native.CLOSE_SQUARE)
    )


@cython.cfunc
@cython.nogil
def _get_emoticon_length(symbols: CodeSlice, index: Py_ssize_t) -> Py_ssize_t:
    """Return the length of an emoticon such as `:-)` at `index`, or 0."""
    if _get_symbol(symbols, index) not in (native.COLON, native.SEMICOLON, native.EQUALS):
        return 0
    length: Py_ssize_t = 3 if _get_symbol(symbols, index + 1) == native.HYPHEN else 2
    return length if _get_symbol(symbols, index + length - 1) in (native.OPEN_PAREN, native.CLOSE_PAREN) else 0


@cython.cfunc
@cython.nogil
def _find_trailing_punctuation_end(symbols: CodeSlice, start: Py_ssize_t) -> Py_ssize_t:
    """Return the end of punctuation at `start` that attaches to the left across a space, as in `oui ! »`, or 0."""
    end: Py_ssize_t = start
    while _is_terminator(_get_symbol(symbols, end)):
        end += 1
    if _get_symbol(symbols, end) in (native.COLON, native.SEMICOLON, native.EQUALS):  # An emoticon.
        end += 2 if _get_symbol(symbols, end + 1) == native.HYPHEN else 1
        prefix_end = end
        while _get_symbol(symbols, end) in (native.OPEN_PAREN, native.CLOSE_PAREN, native.SLASH):
            end += 1
        if end > prefix_end and _get_symbol(symbols, end) == native.SPACE:
            return end
    end = start
    while _is_closing_punctuation(_get_symbol(symbols, end)) or _get_symbol(symbols, end) in (
        native.COLON,
        native.COMMA,
        native.SEMICOLON,
    ):
        end += 1
    return end if end > start and _get_symbol(symbols, end) == native.SPACE else 0


@cython.cfunc
@cython.nogil
def _find_symbol(symbols: CodeSlice, code: cython.int) -> Py_ssize_t:
    """Return the first index of `code`, or `symbols.length` if it is absent."""
    index: Py_ssize_t = 0
    while index < symbols.length and symbols.codes[index] != code:
        index += 1
    return index


@cython.cfunc
@cython.nogil
def _find_spaced_terminator(symbols: CodeSlice) -> Py_ssize_t:
    """Return the index of the first terminator if a space follows it, or 0.

    The boundary cannot precede this index, even if spaces separate the symbols before it, as in `9 € . Then`.
    """
    index: Py_ssize_t = 0
    while index < symbols.length and not _is_terminator(symbols.codes[index]):
        index += 1
    remainder = _slice_symbols(symbols, index, symbols.length)
    return index if _find_symbol(remainder, native.SPACE) < remainder.length else 0


@cython.cfunc
@cython.nogil
def _find_boundary_index(symbols: CodeSlice, min_index: Py_ssize_t) -> Py_ssize_t:
    """Return how many of `symbols` belong to the preceding sentence. Spaces before `min_index` are ignored."""
    end = _find_symbol(symbols, native.NEWLINE)
    if end < symbols.length:
        while end and symbols.codes[end - 1] == native.SPACE:
            end -= 1
        return end
    end = min_index + _find_symbol(_slice_symbols(symbols, min_index, symbols.length), native.SPACE)
    if end < symbols.length:
        while True:
            space_end = end
            while _get_symbol(symbols, space_end) == native.SPACE:
                space_end += 1
            trailing_end = _find_trailing_punctuation_end(symbols, space_end)
            if not trailing_end:
                return end
            end = trailing_end
    end = 0
    while end < symbols.length and not _is_terminator(symbols.codes[end]):
        end += 1
    if end == symbols.length:
        return 0
    while _is_closing_punctuation(_get_symbol(symbols, end)):
        end += 1
    return end


@cython.cfunc
@cython.nogil
def _classify_periods(symbols: CodeSlice, index: Py_ssize_t, length: cython.pointer[Py_ssize_t]) -> cython.int:
    """Return the terminator type of up to four periods at `index`, and write their length to `length`."""
    run_length: Py_ssize_t = 1
    spaced_length: Py_ssize_t = 1
    while run_length < 4 and _get_symbol(symbols, index + run_length) == native.PERIOD:
        run_length += 1
    while (
        spaced_length < 7
        and _get_symbol(symbols, index + spaced_length) == native.SPACE
        and _get_symbol(symbols, index + spaced_length + 1) == native.PERIOD
    ):
        spaced_length += 2
    length[0] = max(run_length, spaced_length)
    if run_length == 4 or spaced_length == 7:  # `....` or `. . . .`
        return native.END_FOUR_PERIODS
    if spaced_length == 5:  # `. . .`
        return native.END_SPACED_PERIODS
    if run_length == 3:
        return native.END_THREE_PERIODS
    return native.END_TWO_PERIODS if length[0] > 1 else native.END_PERIOD


@cython.cfunc
@cython.nogil
def _classify_terminator(symbols: CodeSlice, index: Py_ssize_t, length: cython.pointer[Py_ssize_t]) -> cython.int:
    """Return the type of the terminator that starts at `index`, and write its length to `length`."""
    code = symbols.codes[index]
    length[0] = 1
    if code == native.PERIOD:
        return _classify_periods(symbols, index, length)
    if code == native.ELLIPSIS:
        if _get_symbol(symbols, index + 1) != native.PERIOD:
            return native.END_THREE_PERIODS
        length[0] = 2
        return native.END_FOUR_PERIODS
    if code in (native.EXCLAMATION, native.QUESTION):
        pair_length: Py_ssize_t = 3 if _get_symbol(symbols, index + 1) == native.SPACE else 2
        if _get_symbol(symbols, index + pair_length - 1) in (native.EXCLAMATION, native.QUESTION):
            length[0] = pair_length
            return native.END_EMPHATIC
    emoticon_length = _get_emoticon_length(symbols, index)
    if emoticon_length:
        length[0] = emoticon_length
        return native.END_EMOTICON
    return _TERMINATOR_TYPE_TABLE[code]


@cython.cfunc
@cython.nogil
def _classify_adjacent(symbols: CodeSlice) -> cython.int:
    """Return the highest-precedence type among `symbols`, which are adjacent to a terminator."""
    adjacent_type: cython.int = native.ADJACENT_NONE
    for index in range(symbols.length):
        symbol_type: cython.int = _ADJACENT_TYPE_TABLE[symbols.codes[index]]
        if symbols.codes[index] == native.COLON and _get_emoticon_length(symbols, index) > 0:
            symbol_type = native.ADJACENT_EMOTICON
        adjacent_type = min(adjacent_type, symbol_type)
    return adjacent_type


@cython.cfunc
@cython.nogil
def _classify_gap(punctuation: CodeSlice, whitespace: CodeSlice, gap: cython.pointer[Gap]) -> cython.void:
    """Set the type fields of `gap` from the `punctuation` before its boundary and the `whitespace` after it."""
    best_type: cython.int = native.END_NONE
    start: Py_ssize_t = 0
    end: Py_ssize_t = 0
    length = cython.declare(Py_ssize_t, 0)
    has_terminator: cython.bint = False
    for index in range(punctuation.length):
        terminator_type = _classify_terminator(punctuation, index, cython.address(length))
        if terminator_type < best_type:
            best_type = terminator_type
            start = index
            end = index + length
        code = punctuation.codes[index]
        has_terminator |= (
            native.PERIOD <= code <= native.EMOJI
            if whitespace.length
            else code in (native.WIDE_PERIOD, native.WIDE_EXCLAMATION)
        )
    gap.has_line_break = _find_symbol(whitespace, native.NEWLINE) < whitespace.length
    spacing: cython.int = native.SPACING_INLINE if whitespace.length else native.SPACING_NONE
    if gap.has_line_break:
        is_indented: cython.bint = whitespace.codes[whitespace.length - 1] != native.NEWLINE
        spacing = native.SPACING_INDENTED_LINE if is_indented else native.SPACING_LINE_BREAK
    type_before = _classify_adjacent(_slice_symbols(punctuation, 0, start))
    type_after = _classify_adjacent(_slice_symbols(punctuation, end, punctuation.length))
    gap.terminator_type = best_type * native.ADJACENT_TYPE_COUNT + type_after
    gap.spacing = type_before * native.SPACING_TYPE_COUNT + spacing
    if has_terminator or gap.has_line_break:
        gap.candidacy = native.ALWAYS
    elif punctuation.length:
        gap.candidacy = (
            native.NEVER
            if punctuation.codes[punctuation.length - 1] in (native.COMMA, native.SEMICOLON)
            else native.IF_LIKELY
        )
    else:
        gap.candidacy = native.IF_LIKELY if whitespace.length else native.NEVER


@cython.cfunc
@cython.nogil
def _skip_closing_markup(text: cython.pointer[Text], boundary: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    """Move `boundary` past closing markup, which attaches to the preceding sentence even across whitespace."""
    for offset in range(boundary, end):
        if text.codes[offset] in (native.CLOSING_MARKUP, native.CLOSING_BLOCK_TAG):
            boundary = offset + 1
        elif text.codes[offset] > native.NEWLINE:
            break
    return boundary


@cython.cfunc
@cython.nogil
def analyze_gap(
    text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t, edition: cython.int, gap: cython.pointer[Gap]
) -> cython.void:
    """Fill `gap` from the codes between `start` and `end`, ignoring masked markup."""
    symbols = cython.declare(CodeSlice)
    symbols.codes = text.scratch
    symbols.length = 0
    gap.terminator_index = -1
    gap.has_terminator = False
    gap.has_block_tag = False
    gap.has_tracked_punctuation = False
    for offset in range(start, end):
        code = text.codes[offset]
        text.scratch[symbols.length] = code
        if not is_masked(code):
            symbols.length += 1
        if gap.terminator_index < 0 and (native.PERIOD <= code <= native.WIDE_EXCLAMATION or code == native.SEMICOLON):
            gap.terminator_index = offset - start
        gap.has_terminator |= native.NEWLINE <= code <= native.EMOJI
        gap.has_block_tag |= code >= native.CLOSING_BLOCK_TAG
        gap.has_tracked_punctuation |= native.SEMICOLON <= code <= native.CLOSE_PAREN
    gap.is_period_and_space = (
        end - start == 2 and text.codes[start] == native.PERIOD and text.codes[start + 1] <= native.NEWLINE
    )
    boundary_index = _find_boundary_index(symbols, _find_spaced_terminator(symbols) if edition > 1 else 0)
    whitespace_end = boundary_index
    while _get_symbol(symbols, whitespace_end) <= native.NEWLINE:
        whitespace_end += 1
    punctuation = _slice_symbols(symbols, max(boundary_index - _MAX_TERMINATOR_DISTANCE, 0), boundary_index)
    _classify_gap(punctuation, _slice_symbols(symbols, boundary_index, whitespace_end), gap)
    gap.opening_code = _get_symbol(symbols, whitespace_end)
    gap.boundary_index = boundary_index
    if symbols.length < end - start:  # Convert the index among unmasked codes to an index among all codes.
        boundary = start
        while boundary_index:
            if not is_masked(text.codes[boundary]):
                boundary_index -= 1
            boundary += 1
        gap.boundary_index = _skip_closing_markup(text, boundary, end) - start


@cython.cfunc
@cython.nogil
def find_forced_boundary(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    """Return the boundary in a gap with block-level tags: before the first opening tag, or after the closing tags."""
    boundary = start
    for offset in range(start, end):
        if text.codes[offset] == native.OPENING_BLOCK_TAG:
            return trim_whitespace(text, start, offset)
        if text.codes[offset] == native.CLOSING_BLOCK_TAG:
            boundary = offset
    return _skip_closing_markup(text, boundary, end)
