cimport cython

# Declared here so that they are C variables, not lookups in the module's dict.
cdef Py_ssize_t _MAX_PARAGRAPH_LENGTH, _MIN_BLOCK_LENGTH, _UNKNOWN_COUNT

@cython.final
cdef class SpanTokenIndex:
    cdef str _text
    cdef object _count_tokens
    cdef bint _ignores_whitespace
    cdef list _offsets, _block_counts
    cdef Py_ssize_t _start, _first_index, _head_count

    @cython.locals(first_index=Py_ssize_t, index=Py_ssize_t, token_count=Py_ssize_t)
    cpdef Py_ssize_t count_span(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t max_count) except -1

    @cython.locals(previous_end=Py_ssize_t, paragraph_end=Py_ssize_t, offset=Py_ssize_t)
    cdef _append_paragraphs(self, paragraph_ends)

    @cython.locals(start=Py_ssize_t, offset=Py_ssize_t)
    cdef _append_paragraph(self, Py_ssize_t end)

    @cython.locals(character=Py_UCS4, previous=Py_UCS4)
    cdef bint _is_boundary(self, Py_ssize_t offset) except -1

    cdef _locate_start(self, Py_ssize_t start)
    cdef bint _is_tokenless(self, Py_ssize_t start, Py_ssize_t end) except -1
    cdef Py_ssize_t _count_substring(self, Py_ssize_t start, Py_ssize_t end) except -1
