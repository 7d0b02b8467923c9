from sentwise.boundaries.native cimport Block, Parser, Text

cdef void parse_line(Text* text, Parser* parser) noexcept nogil
cdef void close_block(Parser* parser) noexcept nogil
cdef Py_ssize_t find_header_pipe(Text* text, Block* block) noexcept nogil
