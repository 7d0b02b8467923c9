from sentwise.boundaries.native cimport Text

cdef Py_ssize_t mask_markup(
    Text* text, Py_ssize_t start, bint is_incomplete, Py_ssize_t* max_boundary_offset
) noexcept nogil
