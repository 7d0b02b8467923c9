"""A line-by-line block parser. A prose block is later split into sentences, and any other block is a single unit.

This is CommonMark's algorithm with GFM tables. It also recognizes conventions of plain text and chat messages: indented
prose, other bullets and enumerators, display math, bold headings, and a fence at the end of a line. Those extensions
do not alter the CommonMark parser state. The label of a MkDocs admonition or tab opens a container, like a list marker.
"""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import uint8_t
from cython.cimports.libc.string import memchr, strlen
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import Block, Line, Parser, Text, get_char, get_code, trim_whitespace
from cython.cimports.sentwise.boundaries.structure import syntax


@cython.cfunc
@cython.nogil
def parse_line(text: cython.pointer[Text], parser: cython.pointer[Parser]) -> cython.void:
    """Parse the line at `parser.offset`, or a multi-line construct there, and set `parser.closed_blocks`."""
    line_state = cython.declare(Line)
    line = cython.address(line_state)
    parser.closed_count = 0
    line.offset = parser.offset
    line.column = 0
    line.container_columns = 0
    line.matched_depth = 0
    line.opens_list_item = False
    if parser.is_mid_line:
        parser.is_mid_line = False
        _extend_paragraph(text, parser, line.offset)
        return
    _skip_indent(text, line)
    line.start = line.offset
    if get_char(text, line.offset) == "\ufeff":  # Concatenated files can have a byte order mark on any line.
        line.offset += 1
        _skip_indent(text, line)
    if not parser.has_started and _try_parse_front_matter(text, parser, line):
        return
    _match_containers(text, parser, line)
    if line.matched_depth == parser.depth and _try_extend_verbatim_block(text, parser, line):
        return
    if parser.leaf > native.IN_TABLE or (parser.leaf == native.IN_TABLE and line.matched_depth < parser.depth):
        close_block(parser)
        parser.leaf = native.IN_NO_LEAF
    parser.is_empty_item = False
    while _try_open_container(text, parser, line):
        pass
    if get_char(text, line.offset) in "\n\r":
        _parse_blank_line(text, parser, line)
    elif (
        _has_code_indent(line)
        and parser.leaf != native.IN_PARAGRAPH
        and not syntax.is_indented_prose(text, line.offset)
    ):
        _open_leaf(text, parser, line, native.CODE, native.IN_INDENTED_CODE)
    elif not _try_parse_structure(text, parser, line):
        _parse_prose_line(text, parser, line)


@cython.cfunc
@cython.nogil
def close_block(parser: cython.pointer[Parser]) -> cython.void:
    """Append the open block, if there is one, to `parser.closed_blocks`."""
    if parser.has_open_block:
        parser.closed_blocks[parser.closed_count] = parser.block
        parser.closed_count += 1
        parser.has_open_block = False


@cython.cfunc
@cython.nogil
def find_header_pipe(text: cython.pointer[Text], block: cython.pointer[Block]) -> Py_ssize_t:
    """Return the offset of the first pipe in the last line of `block`, which may be a table header, or `block.end`."""
    start = max(block.last_line_start, block.start, block.end - native.MAX_INLINE_LENGTH)
    pipe = cython.cast(cython.pointer[uint8_t], memchr(text.codes + start, native.PIPE, block.end - start))
    return pipe - text.codes if pipe else block.end


@cython.cfunc
@cython.inline
@cython.nogil
def _has_code_indent(line: cython.pointer[Line]) -> cython.bint:
    return line.column - line.container_columns >= native.CODE_INDENT


@cython.cfunc
@cython.nogil
def _skip_indent(text: cython.pointer[Text], line: cython.pointer[Line]) -> cython.void:
    end = syntax.skip_spaces(text, line.offset)
    for offset in range(line.offset, end):
        character = get_char(text, offset)
        if character == "\t":
            line.column += native.TAB_WIDTH - line.column % native.TAB_WIDTH
        elif character == " ":
            line.column += 1
    line.offset = end


@cython.cfunc
@cython.nogil
def _consume_line(text: cython.pointer[Text], parser: cython.pointer[Parser], offset: Py_ssize_t) -> Py_ssize_t:
    """Advance `parser` past the line that contains `offset`, and return the end of that line's content."""
    end = offset
    while end < text.limit:
        newline = cython.cast(cython.pointer[uint8_t], memchr(text.codes + end, native.NEWLINE, text.limit - end))
        end = newline - text.codes if newline else text.limit
        if not newline or get_char(text, end) in "\n\r":
            break
        end += 1
    parser.offset = end + 1
    parser.is_line_incomplete = end >= text.limit
    return trim_whitespace(text, 0, min(end, text.limit))


@cython.cfunc
@cython.nogil
def _start_block(parser: cython.pointer[Parser], start: Py_ssize_t, kind: cython.int) -> cython.void:
    close_block(parser)
    parser.has_open_block = True
    parser.block.kind = kind
    parser.block.start = start
    parser.block.content_start = start
    parser.block.last_line_start = start


@cython.cfunc
@cython.nogil
def _open_leaf(
    text: cython.pointer[Text],
    parser: cython.pointer[Parser],
    line: cython.pointer[Line],
    kind: cython.int,
    leaf: cython.int,
) -> cython.bint:
    """Start a block of `kind` with `line`, and return True. The block stays open only if `leaf` is verbatim."""
    _start_block(parser, line.start, kind)
    parser.block.end = _consume_line(text, parser, line.offset)
    # A line that CommonMark treats as a paragraph continuation leaves the containers open, even if it matches none.
    if leaf != native.IN_PARAGRAPH or parser.leaf != native.IN_PARAGRAPH:
        parser.depth = line.matched_depth
    parser.leaf = leaf
    if leaf <= native.IN_TABLE:
        close_block(parser)
    return True


@cython.cfunc
@cython.nogil
def _try_parse_front_matter(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    parser.has_started = True
    end = 0 if line.column else syntax.find_front_matter_end(text, line.offset)
    if not end:
        return False
    line.offset = end
    return _open_leaf(text, parser, line, native.MARKUP, native.IN_NO_LEAF)


@cython.cfunc
@cython.nogil
def _consume_block_quote_marker(text: cython.pointer[Text], line: cython.pointer[Line]) -> cython.void:
    line.offset += 1
    line.column += 1
    line.container_columns = line.column + 1 if get_char(text, line.offset) in " \t" else line.column
    _skip_indent(text, line)


@cython.cfunc
@cython.nogil
def _match_containers(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.void:
    while line.matched_depth < parser.depth:
        width = parser.containers[line.matched_depth]
        if not width:
            if _has_code_indent(line) or get_char(text, line.offset) != ">":
                return
            _consume_block_quote_marker(text, line)
        elif get_char(text, line.offset) in "\n\r":
            if parser.is_empty_item and line.matched_depth == parser.depth - 1:
                return
        elif line.column - line.container_columns >= width:
            line.container_columns += width
        else:
            return
        line.matched_depth += 1


@cython.cfunc
@cython.nogil
def _find_literal_end(text: cython.pointer[Text], offset: Py_ssize_t, literal: cython.p_const_char) -> Py_ssize_t:
    """Return the end of the first `literal` between `offset` and the end of the line, or 0."""
    while get_char(text, offset) not in "\n\r":
        if syntax.matches_literal(text, offset, literal):
            return offset + cython.cast(Py_ssize_t, strlen(literal))
        offset += 1
    return 0


@cython.cfunc
@cython.nogil
def _try_extend_verbatim_block(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    """Append `line` to open fenced code, indented code or raw HTML. Return False if it continues none of them."""
    is_indented = _has_code_indent(line)
    closes_block: cython.bint = False
    if parser.leaf == native.IN_FENCE:
        run_end = syntax.skip_run(text, line.offset, parser.fence_char)
        closes_block = (
            not is_indented and run_end - line.offset >= parser.fence_length and syntax.is_line_end(text, run_end)
        )
    elif parser.leaf == native.IN_HTML:
        closes_block = _find_literal_end(text, line.offset, parser.html_terminator) > 0
    elif parser.leaf != native.IN_INDENTED_CODE or not (is_indented or get_char(text, line.offset) in "\n\r"):
        return False
    end = _consume_line(text, parser, line.offset)
    if end > line.start:
        parser.block.end = end
    if closes_block:
        close_block(parser)
        parser.leaf = native.IN_NO_LEAF
    return True


@cython.cfunc
@cython.nogil
def _is_setext_underline(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    character = get_char(text, line.offset)
    if character not in "-=" or parser.leaf != native.IN_PARAGRAPH or line.matched_depth < parser.depth:
        return False
    return syntax.is_line_end(text, syntax.skip_run(text, line.offset, character))


@cython.cfunc
@cython.nogil
def _find_list_marker_end(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> Py_ssize_t:
    """Return the end of a CommonMark list marker at `line.offset`, or 0."""
    end = line.offset
    while end < line.offset + native.MAX_ORDERED_LIST_DIGITS and get_char(text, end) in "0123456789":
        end += 1
    is_ordered: cython.bint = end > line.offset
    is_marker: cython.bint = get_char(text, end) in ".)" if is_ordered else get_char(text, end) in "-+*"
    if not is_marker or get_char(text, end + 1) not in " \t\n\r":
        return 0
    if syntax.is_thematic_break(text, line.offset):
        return 0
    if parser.leaf == native.IN_PARAGRAPH:
        if is_ordered and _ends_with_continuation_word(text, parser):
            return 0
        can_start_list: cython.bint = not is_ordered or (end == line.offset + 1 and get_char(text, line.offset) == "1")
        if line.matched_depth == parser.depth and (not can_start_list or syntax.is_line_end(text, end + 1)):
            return 0
    return end + 1


@cython.cfunc
@cython.nogil
def _try_open_container(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    if _has_code_indent(line) or line.matched_depth == native.MAX_CONTAINER_DEPTH:
        return False
    width: Py_ssize_t = 0
    if get_char(text, line.offset) == ">":
        _consume_block_quote_marker(text, line)
        parser.is_empty_item = False
    else:
        end = _find_list_marker_end(text, parser, line)
        if not end:
            return False
        line.column += end - line.offset
        marker_end_column = line.column
        line.offset = end
        _skip_indent(text, line)
        parser.is_empty_item = get_char(text, line.offset) in "\n\r"
        content_column: Py_ssize_t = line.column
        if parser.is_empty_item or line.column - marker_end_column > native.CODE_INDENT:
            content_column = marker_end_column + 1
        width = content_column - line.container_columns
        line.container_columns += width
        line.opens_list_item = True
    close_block(parser)
    parser.leaf = native.IN_NO_LEAF
    parser.containers[line.matched_depth] = width
    line.matched_depth += 1
    parser.depth = line.matched_depth
    return True


@cython.cfunc
@cython.nogil
def _parse_blank_line(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.void:
    if line.offset > line.start:  # An empty list item, or an empty line of a block quote.
        _open_leaf(text, parser, line, native.RULE, native.IN_NO_LEAF)
        return
    close_block(parser)
    parser.depth = line.matched_depth
    parser.leaf = native.IN_NO_LEAF
    # The carriage return of a CRLF sequence is encoded as a space.
    parser.offset = line.offset + (2 if text.codes[line.offset] == native.SPACE else 1)
    parser.is_line_incomplete = False


@cython.cfunc
@cython.nogil
def _try_parse_structure(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    """Parse `line` as a block other than prose. Return False if it is prose."""
    character = get_char(text, line.offset)
    if get_code(text, line.offset) >= native.MIN_WORD_CODE:
        return False
    if not _has_code_indent(line) and (
        _try_interrupt_paragraph(text, parser, line) or _try_parse_label(text, parser, line)
    ):
        return True
    end: Py_ssize_t = 0
    if character == "<":
        return _try_parse_html(text, parser, line)
    if parser.leaf == native.IN_TABLE:
        return False
    if character == "[" and not parser.has_open_block:
        end = syntax.find_link_definition_end(text, line.offset)
    elif character in "$\\":
        end = syntax.find_display_math_end(text, line.offset)
    if end:
        line.offset = end
        if character == "[":
            return _open_leaf(text, parser, line, native.MARKUP, native.IN_NO_LEAF)
        return _open_leaf(text, parser, line, native.MATH, native.IN_PARAGRAPH)
    if character == "|":
        return _open_leaf(text, parser, line, native.TABLE, native.IN_PARAGRAPH)
    if syntax.is_thematic_break(text, line.offset):
        return _open_leaf(text, parser, line, native.RULE, native.IN_PARAGRAPH)
    is_heading: cython.bint = not line.opens_list_item and syntax.is_bold_line(text, line.offset)
    return is_heading and _open_leaf(text, parser, line, native.HEADING, native.IN_PARAGRAPH)


@cython.cfunc
@cython.nogil
def _try_parse_label(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    """Parse `line` as the label of a MkDocs admonition or tab, and open the container of its indented body."""
    if line.matched_depth == native.MAX_CONTAINER_DEPTH or not syntax.is_label_line(text, line.offset, line.column):
        return False
    _open_leaf(text, parser, line, native.MARKUP, native.IN_NO_LEAF)
    parser.containers[parser.depth] = line.column - line.container_columns + native.CODE_INDENT
    parser.depth += 1
    return True


@cython.cfunc
@cython.nogil
def _try_interrupt_paragraph(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    """Parse `line` as a fence, an ATX heading, a setext underline, a thematic break or a table's delimiter row."""
    character = get_char(text, line.offset)
    run_end = syntax.skip_run(text, line.offset, character) if character in "`~#" else line.offset
    run_length: Py_ssize_t = run_end - line.offset
    if character == "#":
        is_heading: cython.bint = run_length <= native.MAX_HEADING_LEVEL and get_code(text, run_end) <= native.NEWLINE
        return is_heading and _open_leaf(text, parser, line, native.HEADING, native.IN_NO_LEAF)
    if run_length >= native.MIN_FENCE_LENGTH and (character == "~" or not _find_literal_end(text, run_end, b"`")):
        parser.fence_char = character
        parser.fence_length = run_length
        return _open_leaf(text, parser, line, native.CODE, native.IN_FENCE)
    if _is_setext_underline(text, parser, line):
        if not parser.has_open_block:
            return _open_leaf(text, parser, line, native.RULE, native.IN_NO_LEAF)
        parser.block.kind = native.SETEXT_HEADING
        parser.block.underline_start = line.start
        parser.block.underline_end = _consume_line(text, parser, line.offset)
        close_block(parser)
        parser.leaf = native.IN_NO_LEAF
        return True
    if character != "=" and syntax.is_thematic_break(text, line.offset):
        return _open_leaf(text, parser, line, native.RULE, native.IN_NO_LEAF)
    if (
        parser.leaf != native.IN_PARAGRAPH
        or line.matched_depth < parser.depth
        or not syntax.count_delimiter_cells(text, line.offset)
    ):
        return False
    if parser.has_open_block:
        if find_header_pipe(text, cython.address(parser.block)) == parser.block.end:
            return False
        parser.block.kind = native.TABLE_HEADER
    return _open_leaf(text, parser, line, native.TABLE, native.IN_TABLE)


@cython.cfunc
@cython.nogil
def _try_parse_html(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.bint:
    """Parse `line` as HTML without prose. Adjacent lines are still parsed as Markdown, as in a prompt with XML tags."""
    offset = line.offset
    kind: cython.int = native.MARKUP
    leaf: cython.int = native.IN_PARAGRAPH
    interrupts_paragraph: cython.bint = syntax.is_block_tag(text, offset) and not syntax.matches_literal(
        text, offset, b"<br"
    )
    while get_char(text, offset) == "<":
        terminator = syntax.get_raw_html_terminator(text, offset)
        end = _find_literal_end(text, offset + 2, terminator) if terminator else syntax.find_tag_end(text, offset)
        if terminator:
            kind = native.CODE if syntax.matches_literal(text, offset, b"<pre") else kind
            interrupts_paragraph = True
            leaf = native.IN_NO_LEAF if offset == line.offset else leaf
            if not end:
                parser.html_terminator = terminator
                line.offset = offset
                return _open_leaf(text, parser, line, kind, native.IN_HTML)
        elif not end:
            break
        offset = syntax.skip_spaces(text, end)
    if interrupts_paragraph:
        close_block(parser)
        parser.depth = line.matched_depth
        parser.leaf = native.IN_NO_LEAF
    if offset == line.offset or parser.has_open_block or get_char(text, offset) not in "\n\r":
        return False
    line.offset = offset - 1
    return _open_leaf(text, parser, line, kind, leaf)


@cython.cfunc
@cython.nogil
def _ends_with_continuation_word(text: cython.pointer[Text], parser: cython.pointer[Parser]) -> cython.bint:
    """Return whether the open block ends with a word after which a number on the next line continues the sentence."""
    if not parser.has_open_block:
        return False
    min_start: Py_ssize_t = max(parser.block.start, parser.block.end - native.MAX_CONTINUATION_WORD_LENGTH)
    start = parser.block.end
    while start > min_start and get_code(text, start - 1) >= native.MIN_WORD_CODE:
        start -= 1
    words: cython.p_const_char = b" the of in at on by to from than about was is page section chapter figure table "
    return syntax.is_in_word_list(text, start, parser.block.end, words)


@cython.cfunc
@cython.nogil
def _parse_prose_line(
    text: cython.pointer[Text], parser: cython.pointer[Parser], line: cython.pointer[Line]
) -> cython.void:
    if parser.leaf == native.IN_TABLE:
        _open_leaf(text, parser, line, native.TABLE, native.IN_TABLE)
        return
    # A colon marks a definition, which follows its term like a list item.
    has_bullet: cython.bint = syntax.is_bullet(text, line.offset) or syntax.matches_literal(text, line.offset, b": ")
    marker_end = syntax.find_marker_end(text, syntax.skip_spaces(text, line.offset + 1) if has_bullet else line.offset)
    if not parser.has_open_block or has_bullet or (marker_end and not _ends_with_continuation_word(text, parser)):
        _start_block(parser, line.start, native.PROSE)
        parser.block.content_start = max(marker_end, line.offset + 1 if has_bullet else line.offset)
    if parser.leaf != native.IN_PARAGRAPH:
        parser.depth = line.matched_depth
        parser.leaf = native.IN_PARAGRAPH
    parser.block.last_line_start = line.start
    _extend_paragraph(text, parser, line.offset)


@cython.cfunc
@cython.nogil
def _extend_paragraph(text: cython.pointer[Text], parser: cython.pointer[Parser], offset: Py_ssize_t) -> cython.void:
    """Append the line from `offset` to the open paragraph. As in chat messages, the line may end by opening a fence."""
    end = _consume_line(text, parser, offset)
    parser.block.end = end
    if not text.flags & native.HAS_BACKTICK or parser.is_line_incomplete:
        return
    min_info_start: Py_ssize_t = max(offset, end - native.MAX_INFO_STRING_LENGTH)
    info_start = end
    while info_start > min_info_start and (
        get_code(text, info_start - 1) >= native.MIN_WORD_CODE or get_char(text, info_start - 1) in "_+#-"
    ):
        info_start -= 1
    fence_start: Py_ssize_t = info_start - native.MIN_FENCE_LENGTH
    if (
        fence_start <= offset
        or not syntax.matches_literal(text, fence_start, b"```")
        or get_char(text, fence_start - 1) not in " :"
    ):
        return
    prose_end = trim_whitespace(text, offset, fence_start)
    follows_prose: cython.bint = prose_end > offset + 1 and (
        get_char(text, prose_end - 1) == ":" or get_code(text, prose_end - 2) > native.DIGIT
    )
    search_start: Py_ssize_t = max(offset, fence_start - native.MAX_FENCE_LOOKBEHIND)
    if follows_prose and _find_literal_end(text, search_start, b"```") == info_start:
        parser.block.end = prose_end
        _start_block(parser, fence_start, native.CODE)
        parser.block.end = end
        parser.leaf = native.IN_FENCE
        parser.fence_char = "`"
        parser.fence_length = native.MIN_FENCE_LENGTH
