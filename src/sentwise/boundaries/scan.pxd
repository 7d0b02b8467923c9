from sentwise.boundaries.native cimport Scanner

cdef void scan_paragraph(Scanner* scanner) noexcept nogil
