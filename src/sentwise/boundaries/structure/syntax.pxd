from sentwise.boundaries.native cimport NEWLINE, Text, get_char, get_code, get_lowercase

cdef Py_ssize_t skip_run(Text* text, Py_ssize_t offset, Py_UCS4 character) noexcept nogil
cdef bint is_line_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef bint is_in_word_list(Text* text, Py_ssize_t start, Py_ssize_t end, const char* words) noexcept nogil
cdef Py_ssize_t find_closer(
    Text* text, Py_ssize_t offset, const char* closer, const char* opener, bint is_code, Py_ssize_t max_distance
) noexcept nogil
cdef Py_ssize_t find_tag_name_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef Py_ssize_t find_tag_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef bint is_block_tag(Text* text, Py_ssize_t offset) noexcept nogil
cdef const char* get_raw_html_terminator(Text* text, Py_ssize_t offset) noexcept nogil
cdef Py_ssize_t find_link_title_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef Py_ssize_t find_link_definition_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef Py_ssize_t find_front_matter_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef Py_ssize_t find_display_math_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef bint is_bullet(Text* text, Py_ssize_t offset) noexcept nogil
cdef Py_ssize_t find_marker_end(Text* text, Py_ssize_t offset) noexcept nogil
cdef bint is_thematic_break(Text* text, Py_ssize_t offset) noexcept nogil
cdef bint is_label_line(Text* text, Py_ssize_t offset, Py_ssize_t column) noexcept nogil
cdef bint is_bold_line(Text* text, Py_ssize_t offset) noexcept nogil
cdef int count_delimiter_cells(Text* text, Py_ssize_t offset) noexcept nogil
cdef bint is_indented_prose(Text* text, Py_ssize_t offset) noexcept nogil

# These are inline, because the parser calls them several times per line.

cdef inline bint matches_literal(Text* text, Py_ssize_t offset, const char* literal) noexcept nogil:
    """Return whether the lowercase `literal` occurs at `offset`, ignoring case."""
    cdef Py_ssize_t index = 0
    while literal[index] and get_lowercase(text, offset + index) == literal[index]:
        index += 1
    return not literal[index]

cdef inline Py_ssize_t skip_spaces(Text* text, Py_ssize_t offset) noexcept nogil:
    """Return the end of the whitespace at `offset`, without passing a line break."""
    while get_code(text, offset) <= NEWLINE and get_char(text, offset) not in u"\n\r":
        offset += 1
    return offset
