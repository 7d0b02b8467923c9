cimport cython

@cython.final
cdef class Outline:
    cdef readonly object text, units
    cdef readonly list starts, ends
    cdef readonly bytearray ranks
    cdef list _section_starts, _section_levels, _section_titles

    @cython.locals(
        index=Py_ssize_t, content_index=Py_ssize_t, section_start=Py_ssize_t, joined_index=Py_ssize_t, level=int
    )
    cdef _add_sections(self, list heading_indices)

    cpdef tuple get_headings(self, unit_index)
    cpdef int get_section_level(self, unit_index) except -1

@cython.locals(count=Py_ssize_t, offset=Py_ssize_t)
cdef Py_ssize_t _count_character(str text, Py_UCS4 character, Py_ssize_t start, Py_ssize_t end) except -1

@cython.locals(
    line_break_count=Py_ssize_t, gap_start=Py_ssize_t, gap_end=Py_ssize_t,
    previous_text=str, previous_kind=str, next_text=str, next_kind=str,
)
cdef int _rank_boundary(str text, previous_unit, next_unit) except -1
