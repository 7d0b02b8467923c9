from sentwise.boundaries.native cimport Parser, Scanner

cdef void scan_document(Scanner* scanner, Parser* parser) noexcept nogil
cdef void scan_incomplete_document(Scanner* scanner, Parser* parser, Parser* lookahead_parser) noexcept nogil
