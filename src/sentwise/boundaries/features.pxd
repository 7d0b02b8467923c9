from sentwise.boundaries.native cimport Candidate, Gap, Offset, Scanner

cdef void extract_core_features(
    Scanner* scanner, const Offset* word_offsets, Gap* gap, bint partial_lookahead, Candidate* candidate
) noexcept nogil
cdef void extract_remaining_features(
    Scanner* scanner, const Offset* word_offsets, Gap* gap, bint partial_lookahead, Candidate* candidate
) noexcept nogil
