from sentwise.boundaries.native cimport Text

cdef void encode_text(Text* text) noexcept nogil
