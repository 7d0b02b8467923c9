from sentwise.boundaries.native cimport Scanner, Text

cdef bint is_span_unpunctuated(Text* text, Py_ssize_t start, Py_ssize_t end, bint is_paragraph) noexcept nogil
cdef void emit_unit(Scanner* scanner, Py_ssize_t end, int kind) noexcept nogil
cdef void emit_sentence(Scanner* scanner, Py_ssize_t end) noexcept nogil
