from sentwise.boundaries.native cimport Scanner

cdef Py_ssize_t index_words(Scanner* scanner) noexcept nogil
