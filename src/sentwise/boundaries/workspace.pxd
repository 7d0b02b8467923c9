cimport cython
from libc.stdint cimport uint8_t
from sentwise.boundaries.native cimport Array, Model, Scanner, Text, Unit

cdef Py_ssize_t get_text_length(object string) except -1
cdef void bind_string(object string, Text* text)

@cython.final
cdef class Workspace:
    cdef Text text
    cdef Scanner scanner
    cdef Array units
    cdef uint8_t* buffer
    cdef Py_ssize_t capacity

    cdef void prepare_buffers(self, Model* model, Py_ssize_t length) except *
    cdef void scan_text(self) noexcept nogil
    cdef Unit* get_unit(self, Py_ssize_t index) except *
    cdef void collect_sentences(
        self, object string, Py_ssize_t start_index, Py_ssize_t end_index, object sentences, object split_unpunctuated
    ) except *
