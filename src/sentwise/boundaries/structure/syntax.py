"""Matchers for Markdown and HTML syntax at an offset. A `find_..._end` function returns 0 if there is no match.

Each matcher reads as few characters as possible, because a stream must wait for every character that is read. Each
search ends at the next opening delimiter of the same type, so unclosed delimiters cost linear time in total.
"""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.string import strlen, strstr
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import Text, get_char, get_code, get_lowercase
from cython.cimports.sentwise.boundaries.structure.syntax import matches_literal, skip_spaces


@cython.cfunc
@cython.nogil
def skip_run(text: cython.pointer[Text], offset: Py_ssize_t, character: cython.Py_UCS4) -> Py_ssize_t:
    """Return the end of the run of `character` that starts at `offset`."""
    while get_char(text, offset) == character:
        offset += 1
    return offset


@cython.cfunc
@cython.nogil
def is_line_end(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether the line is blank from `offset` onward."""
    return get_char(text, skip_spaces(text, offset)) in "\n\r"


@cython.cfunc
@cython.nogil
def _find_next_line(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    while get_char(text, offset) not in "\n\r":
        offset += 1
    return offset + (2 if get_char(text, offset) == "\r" and get_char(text, offset + 1) == "\n" else 1)


@cython.cfunc
@cython.nogil
def _is_paragraph_end(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    return get_char(text, offset) in "\n\r" and is_line_end(text, _find_next_line(text, offset))


@cython.cfunc
@cython.nogil
def _is_latin(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    return native.LATIN <= get_code(text, offset) % native.UPPERCASE < native.CYRILLIC


@cython.cfunc
@cython.nogil
def _is_sentence_terminator(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    code = get_code(text, offset)
    if code in (native.PERIOD, native.EXCLAMATION, native.QUESTION):
        return get_code(text, offset - 1) > native.NEWLINE and get_code(text, offset + 1) <= native.NEWLINE
    return code in (native.WIDE_PERIOD, native.WIDE_EXCLAMATION)


@cython.cfunc
@cython.nogil
def is_in_word_list(
    text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t, words: cython.p_const_char
) -> cython.bint:
    """Return whether the span from `start` to `end` is in `words`, where each word has a space on both sides."""
    padded_word = cython.declare(cython.char[16])
    length: Py_ssize_t = end - start
    if not 0 < length <= native.MAX_LISTED_WORD_LENGTH:
        return False
    for index in range(length):
        padded_word[index + 1] = min(get_lowercase(text, start + index), native.MAX_ASCII)
    padded_word[0] = ord(" ")
    padded_word[length + 1] = ord(" ")
    padded_word[length + 2] = 0
    return strstr(words, padded_word) != cython.NULL


@cython.cfunc
@cython.nogil
def find_closer(
    text: cython.pointer[Text],
    offset: Py_ssize_t,
    closer: cython.p_const_char,
    opener: cython.p_const_char,
    is_code: cython.bint,
    max_distance: Py_ssize_t,
) -> Py_ssize_t:
    """Return the start of `closer` within `max_distance` of `offset`, or 0 if it is absent or `opener` precedes it.

    The search also ends shortly after a sentence terminator, so that an unmatched opener does not block a stream. It
    continues further if `is_code`, or once it has passed a character that is typical of code.
    """
    max_offset = offset + max_distance
    while offset <= max_offset:
        if get_code(text, offset) >= native.MIN_WORD_CODE:  # No delimiter starts with a letter or a digit.
            offset += 1
            continue
        letter = get_lowercase(text, offset)
        if letter == closer[0] and matches_literal(text, offset, closer):
            return offset
        if offset >= text.limit or (letter == opener[0] and matches_literal(text, offset, opener)):
            return 0
        if get_char(text, offset) in '\\^{=("_/':
            is_code = True
        elif _is_sentence_terminator(text, offset):
            distance: Py_ssize_t = native.MAX_CODE_CLOSER_DISTANCE if is_code else native.MAX_PROSE_CLOSER_DISTANCE
            max_offset = min(max_offset, offset + distance)
        offset += 1
    return 0


@cython.cfunc
@cython.nogil
def find_tag_name_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of `<name` or `</name` at `offset`."""
    offset += 2 if get_char(text, offset + 1) in "/!" else 1
    if not _is_latin(text, offset):
        return 0
    while get_code(text, offset) >= native.MIN_WORD_CODE or get_char(text, offset) in ":_-":
        offset += 1
    return offset if get_char(text, offset) in "/>" or get_code(text, offset) <= native.NEWLINE else 0


@cython.cfunc
@cython.nogil
def find_tag_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of an HTML tag at `offset`, or of a declaration such as `<!DOCTYPE html>`."""
    is_declaration: cython.bint = get_char(text, offset + 1) == "!"
    offset = find_tag_name_end(text, offset)
    if not offset or (get_char(text, offset) == "/" and get_char(text, offset + 1) != ">"):
        return 0
    open_quote: cython.Py_UCS4 = 0
    while get_char(text, offset) != "<" and not _is_paragraph_end(text, offset):
        character = get_char(text, offset)
        if open_quote:
            open_quote = 0 if character == open_quote else open_quote
        elif character == ">":
            return offset + 1
        elif character in "\"'" and (is_declaration or get_char(text, offset - 1) in "= "):
            open_quote = character
        elif character in ",(" or _is_sentence_terminator(text, offset):
            return 0
        offset += 1
    return 0


@cython.cfunc
@cython.nogil
def is_block_tag(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether the tag at `offset` is block-level, which forces a sentence boundary."""
    return is_in_word_list(
        text,
        offset + (2 if get_char(text, offset + 1) == "/" else 1),
        find_tag_name_end(text, offset),
        b" address article aside blockquote body br caption center dd details dialog div dl dt fieldset figcaption"
        b" figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main menu nav ol option p section"
        b" summary table tbody td tfoot th thead title tr ul ",
    )


@cython.cfunc
@cython.nogil
def get_raw_html_terminator(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.p_const_char:
    """Return the string that closes the HTML construct at `offset` if its content is not prose, or NULL."""
    if matches_literal(text, offset, b"<!--"):
        return b"-->"
    if matches_literal(text, offset, b"<?"):
        return b"?>"
    if matches_literal(text, offset, b"<![cdata["):
        return b"]]>"
    name_end = find_tag_name_end(text, offset)
    if is_in_word_list(text, offset + 1, name_end, b" pre "):
        return b"</pre>"
    if is_in_word_list(text, offset + 1, name_end, b" script "):
        return b"</script>"
    if is_in_word_list(text, offset + 1, name_end, b" style "):
        return b"</style>"
    if is_in_word_list(text, offset + 1, name_end, b" textarea "):
        return b"</textarea>"
    return cython.NULL


@cython.cfunc
@cython.nogil
def find_link_title_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of a link title at `offset`, in quotes or parentheses."""
    opener = get_char(text, offset)
    if opener not in "\"'(":
        return 0
    for end in range(offset + 1, offset + native.MAX_INLINE_LENGTH):
        character = get_char(text, end)
        if get_char(text, end - 1) != "\\" and (character == opener or (opener == "(" and character == ")")):
            return 0 if character == "(" else end + 1
        if _is_paragraph_end(text, end):
            break
    return 0


@cython.cfunc
@cython.nogil
def _skip_spaces_and_line_break(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    return skip_spaces(text, _find_next_line(text, offset) if is_line_end(text, offset) else offset)


@cython.cfunc
@cython.nogil
def find_link_definition_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of a link reference definition at `offset`: `[label]: url "title"`."""
    label_end = find_closer(text, offset + 1, b"]", b"[", False, native.MAX_INLINE_LENGTH)
    if label_end <= offset + 1 or get_char(text, offset + 1) == "^" or get_char(text, label_end + 1) != ":":
        return 0
    for label_offset in range(offset, label_end):
        if _is_paragraph_end(text, label_offset):
            return 0
    url_start = _skip_spaces_and_line_break(text, label_end + 2)
    url_end = url_start
    while get_code(text, url_end) > native.NEWLINE:
        url_end += 1
    if url_end == url_start:
        return 0
    # A URL on the next line must start with a Latin letter or a slash, to distinguish it from other syntax.
    if is_line_end(text, label_end + 2) and not (_is_latin(text, url_start) or get_char(text, url_start) == "/"):
        return 0
    title_end = find_link_title_end(text, _skip_spaces_and_line_break(text, url_end))
    if title_end and is_line_end(text, title_end):
        return title_end
    return url_end if is_line_end(text, url_end) else 0


@cython.cfunc
@cython.nogil
def find_front_matter_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of YAML between `---` lines, or of TOML between `+++` lines, at `offset`.

    The first line of the content must have a key, a table header or a comment.
    """
    fence_char = get_char(text, offset)
    if fence_char not in "-+" or skip_run(text, offset, fence_char) != offset + 3 or not is_line_end(text, offset + 3):
        return 0
    line_start = _find_next_line(text, offset)
    key_end = line_start
    while get_code(text, key_end) >= native.MIN_WORD_CODE or get_char(text, key_end) in " _-.\"'":
        key_end += 1
    if get_char(text, line_start) not in "#[" and (key_end == line_start or get_char(text, key_end) not in ":="):
        return 0
    while line_start <= text.limit and line_start < offset + native.MAX_FRONT_MATTER_LENGTH:
        line_start = _find_next_line(text, line_start)
        is_fence: cython.bint = skip_run(text, line_start, fence_char) == line_start + 3 or matches_literal(
            text, line_start, b"..."
        )
        if is_fence and is_line_end(text, line_start + 3):
            return line_start + 3
    return 0


@cython.cfunc
@cython.nogil
def _find_environment_name_end(text: cython.pointer[Text], name_start: Py_ssize_t) -> Py_ssize_t:
    """Return the offset after the closing brace of a LaTeX math environment's name."""
    end = name_start
    while _is_latin(text, end):
        end += 1
    is_math = is_in_word_list(
        text,
        name_start,
        end,
        b" equation align alignat aligned gather multline eqnarray displaymath cases array matrix pmatrix bmatrix"
        b" vmatrix ",
    )
    end = skip_run(text, end, "*")
    return end + 1 if is_math and get_char(text, end) == "}" else 0


@cython.cfunc
@cython.nogil
def find_display_math_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of display math at `offset`. It must close at the end of a line, before any blank line."""
    begin_length: Py_ssize_t = strlen(b"\\begin{")
    end_length: Py_ssize_t = strlen(b"\\end{")
    name_start = offset + begin_length
    name_end = _find_environment_name_end(text, name_start) if matches_literal(text, offset, b"\\begin{") else 0
    if not (name_end or matches_literal(text, offset, b"$$") or matches_literal(text, offset, b"\\[")):
        return 0
    opener = get_char(text, offset)
    end: Py_ssize_t = 0
    cursor: Py_ssize_t = name_end or offset + 2
    while not end and not _is_paragraph_end(text, cursor):
        if get_char(text, cursor) != opener:
            pass
        elif not name_end:
            if matches_literal(text, cursor, b"\\[") and get_char(text, cursor - 1) != "\\":
                return 0
            end = cursor + 2 if matches_literal(text, cursor, b"$$") or matches_literal(text, cursor, b"\\]") else 0
        elif matches_literal(text, cursor, b"\\begin{") and _matches_span(
            text, name_start, name_end, cursor + begin_length
        ):
            return 0
        elif matches_literal(text, cursor, b"\\end{") and _matches_span(
            text, name_start, name_end, cursor + end_length
        ):
            end = cursor + end_length + name_end - name_start
        cursor += 1
    if end and get_char(text, end) in ".,":
        end += 1
    return end if end and is_line_end(text, end) else 0


@cython.cfunc
@cython.nogil
def _matches_span(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t, offset: Py_ssize_t) -> cython.bint:
    """Return whether the characters from `start` to `end` also occur at `offset`."""
    while start < end and get_char(text, start) == get_char(text, offset):
        start += 1
        offset += 1
    return start == end


@cython.cfunc
@cython.nogil
def is_bullet(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether a bullet character and a space occur at `offset`."""
    code_point = cython.cast(cython.int, get_char(text, offset))
    if not (
        get_char(text, offset) in "-*+•‣⁃–・·∙"
        or 0x2190 <= code_point <= 0x21FF  # Arrows.
        or 0x25A0 <= code_point <= 0x25FF  # Geometric shapes.
        or 0x2610 <= code_point <= 0x2612  # Ballot boxes.
        or 0x2700 <= code_point <= 0x27BF  # Dingbats.
        or 0xF000 <= code_point <= 0xF0FF  # Private-use bullets from word processors.
    ):
        return False
    return get_code(text, offset + (2 if get_char(text, offset + 1) == "\ufe0f" else 1)) == native.SPACE


@cython.cfunc
@cython.nogil
def _find_digits_end(text: cython.pointer[Text], offset: Py_ssize_t, max_digits: Py_ssize_t) -> Py_ssize_t:
    end = offset
    while end - offset <= max_digits and get_code(text, end) == native.DIGIT:
        end += 1
    return end if offset < end <= offset + max_digits else 0


@cython.cfunc
@cython.nogil
def _find_enumerator_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of `1.`, `2.1.`, `3)`, `(a)`, `b.` or `iv.` at `offset`."""
    requires_paren: cython.bint = get_char(text, offset) == "("
    if requires_paren:
        offset += 1
    end: Py_ssize_t = _find_digits_end(text, offset, native.MAX_MARKER_DIGITS)
    if end:
        while (
            not requires_paren
            and end < offset + native.MAX_SECTION_NUMBER_LENGTH
            and get_char(text, end) == "."
            and _find_digits_end(text, end + 1, native.MAX_SUBSECTION_DIGITS)
        ):
            end = _find_digits_end(text, end + 1, native.MAX_SUBSECTION_DIGITS)
    elif _is_latin(text, offset):
        end = offset
        while end < offset + native.MAX_ROMAN_NUMERAL_LENGTH and get_char(text, end) in "ivxIVX":
            end += 1
        if end < offset + 2:
            end = offset + 1
            # Any later letter of the alphabet, followed by a period, is far more often a name's initial.
            requires_paren = requires_paren or get_char(text, offset) not in "ABCDEFGHabcdefghi"
    if end:
        end = _skip_optional(text, end, "\\")  # Markdown escapes a number that must not start a list.
    return end + 1 if end and (get_char(text, end) == ")" or (get_char(text, end) == "." and not requires_paren)) else 0


@cython.cfunc
@cython.nogil
def _find_bracketed_marker_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of `[x]`, `[1]` or `[^label]` at `offset`, including an optional colon."""
    closer: Py_ssize_t = (
        offset + 2
        if get_char(text, offset + 1) in " xX"
        else _find_digits_end(text, offset + 1, native.MAX_MARKER_DIGITS)
    )
    if get_char(text, offset + 1) == "^":
        closer = find_closer(text, offset + 1, b"]", b" ", False, native.MAX_FOOTNOTE_LABEL_LENGTH)
    if not closer or get_char(text, closer) != "]":
        return 0
    return closer + (2 if get_char(text, closer + 1) == ":" else 1)


@cython.cfunc
@cython.nogil
def find_marker_end(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the end of a list enumerator, a task checkbox or a footnote label at `offset`. It may be bold."""
    if matches_literal(text, offset, b"**"):
        offset += 2
    end: Py_ssize_t = _find_digits_end(text, offset, native.MAX_MARKER_DIGITS)
    if end and get_char(text, end) in "、．":
        return end + 1
    is_bracketed: cython.bint = get_char(text, offset) == "["
    end = _find_bracketed_marker_end(text, offset) if is_bracketed else _find_enumerator_end(text, offset)
    if end and matches_literal(text, end, b"**"):
        return end + 2
    return end if end and get_code(text, end) == native.SPACE else 0


@cython.cfunc
@cython.nogil
def is_thematic_break(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether the line from `offset` onward is three or more copies of `-`, `*`, `_` or `=`."""
    character = get_char(text, offset)
    count: Py_ssize_t = 0
    while character in "-*_=" and get_char(text, offset) == character:
        count += 1
        offset = skip_spaces(text, offset + 1)
    return count >= 3 and is_line_end(text, offset)


@cython.cfunc
@cython.nogil
def is_bold_line(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether the line from `offset` onward is a short title in bold."""
    if not matches_literal(text, offset, b"**"):
        return False
    start = offset + 2
    end = start
    while end < start + native.MAX_BOLD_HEADING_LENGTH and get_char(text, end) not in "*.!?。！？\n\r":
        end += 1
    return end > start and matches_literal(text, end, b"**") and is_line_end(text, _skip_optional(text, end + 2, ":"))


@cython.cfunc
@cython.nogil
def _find_next_content_column(text: cython.pointer[Text], offset: Py_ssize_t) -> Py_ssize_t:
    """Return the indentation of the first non-blank line after `offset`, with block quote markers counted as spaces."""
    column: Py_ssize_t = 0
    offset = _find_next_line(text, offset)
    while get_char(text, offset) in " \t>\n\r" and offset < text.limit:
        if get_char(text, offset) in "\n\r":
            column = 0
        else:
            column += native.TAB_WIDTH - column % native.TAB_WIDTH if get_char(text, offset) == "\t" else 1
        offset += 1
    return column if offset < text.limit else 0


@cython.cfunc
@cython.nogil
def is_label_line(text: cython.pointer[Text], offset: Py_ssize_t, column: Py_ssize_t) -> cython.bint:
    """Return whether the line from `offset`, which is at `column`, is a label such as `!!! note` or `=== "Linux"`.

    A label without a quoted title must have an indented body, which distinguishes it from an exclamation in a chat.
    """
    marker = get_char(text, offset)
    if marker not in "!?=" or skip_run(text, offset, marker) != offset + 3:
        return False
    offset += 3
    while get_char(text, offset) in "+!":
        offset += 1
    offset = skip_spaces(text, offset)
    type_start = offset
    while marker != "=" and (get_code(text, offset) >= native.MIN_WORD_CODE or get_char(text, offset) in " _-"):
        offset += 1
    if get_char(text, offset) != '"':
        has_type: cython.bint = offset > type_start and is_line_end(text, offset)
        return has_type and _find_next_content_column(text, offset) >= column + native.CODE_INDENT
    end = native.trim_whitespace(text, offset, min(_find_next_line(text, offset), text.limit))
    return end > offset + 1 and get_char(text, end - 1) == '"'


@cython.cfunc
@cython.inline
@cython.nogil
def _skip_optional(text: cython.pointer[Text], offset: Py_ssize_t, character: cython.Py_UCS4) -> Py_ssize_t:
    return offset + 1 if get_char(text, offset) == character else offset


@cython.cfunc
@cython.nogil
def count_delimiter_cells(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.int:
    """Return the number of cells if the line at `offset` is a table's delimiter row, such as `|---|:-:|`, or 0."""
    cell_count: cython.int = 0
    has_pipe: cython.bint = get_char(text, offset) == "|"
    if get_char(text, offset) not in "|:-" or matches_literal(text, offset, b"- "):
        return 0
    offset = skip_spaces(text, _skip_optional(text, offset, "|"))
    while not is_line_end(text, offset):
        offset = _skip_optional(text, offset, ":")
        if get_char(text, offset) != "-":
            return 0
        offset = skip_run(text, offset, "-")
        offset = skip_spaces(text, _skip_optional(text, offset, ":"))
        cell_count += 1
        if get_char(text, offset) == "|":
            has_pipe = True
            offset = skip_spaces(text, offset + 1)
        elif not is_line_end(text, offset):
            return 0
    return cell_count if has_pipe else 0


@cython.cfunc
@cython.nogil
def is_indented_prose(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.bint:
    """Return whether the indented line at `offset` starts like prose in a plain text file, and not like code."""
    marker_end = offset + 1 if is_bullet(text, offset) else find_marker_end(text, offset)
    offset = skip_spaces(text, marker_end) if marker_end else offset
    while native.QUOTE <= get_code(text, offset) <= native.OPEN_PAREN or get_code(text, offset) in (
        native.DASH,
        native.INVERTED,
    ):
        offset += 1
    initial_code = get_code(text, offset)
    if initial_code < native.MIN_WORD_CODE:
        return False
    if native.HAN <= initial_code < native.LATIN:
        return True
    is_capitalized: cython.bint = initial_code >= native.UPPERCASE and get_code(text, offset + 1) < native.UPPERCASE
    min_words: cython.int = (
        native.MIN_CAPITALIZED_PROSE_WORDS if is_capitalized or marker_end else native.MIN_PROSE_WORDS
    )
    word_count: cython.int = 1
    end = offset
    while not is_line_end(text, end) and word_count < min_words and end < offset + native.MAX_PROSE_PROBE_LENGTH:
        character = get_char(text, end)
        follows_word: cython.bint = end > offset and get_code(text, end - 1) >= native.MIN_WORD_CODE
        if character in "={}<>|\\#_@`" or (character == "(" and follows_word):
            return False
        if (
            character in "-/$"
            and get_char(text, end - 1) == " "
            and get_char(text, skip_spaces(text, end + 1) - 1) == character
        ):
            # This is a command-line option, a path or a variable, unless a digit makes it an amount.
            return get_code(text, end + 1) == native.DIGIT
        if follows_word and word_count > 1 and _is_sentence_terminator(text, end):
            return True
        if character == " " and get_char(text, end + 1) != " ":
            word_count += 1
        end = max(end + 1, skip_spaces(text, end) - 1)
    if not is_line_end(text, end):
        return word_count > 1
    last_char = get_char(text, end - 1)
    return last_char != ";" and (marker_end > 0 or (is_capitalized and (word_count > 1 or last_char in ".!?,")))
