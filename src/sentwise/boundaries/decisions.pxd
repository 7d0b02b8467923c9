from sentwise.boundaries.native cimport Gap, Offset, Scanner

cdef bint decide_gap(Scanner* scanner, Offset* word_offsets, Gap* gap, bint has_terminator) noexcept nogil
