cimport cython

from sentwise.chunking.outline cimport Outline
from sentwise.chunking.span_size cimport SpanSizeEstimator

# Declared here so that they are C variables, not lookups in the module's dict.
cdef int JOINED, MAX_SECTION_RANK

@cython.final
cdef class Packer:
    cdef Outline _outline
    cdef SpanSizeEstimator _estimator
    cdef Py_ssize_t _max_size, _overlap
    cdef list _starts, _ends
    cdef bytearray _ranks
    cdef Py_ssize_t _masked_unit_index
    cdef str _masked_text

    @cython.locals(boundary=Py_ssize_t, size=Py_ssize_t, next_boundary=Py_ssize_t, next_size=Py_ssize_t)
    cdef tuple _find_chunk_end(self, Py_ssize_t start, Py_ssize_t unit_index)

    @cython.locals(
        boundary=Py_ssize_t, size=Py_ssize_t, estimate=Py_ssize_t, next_boundary=Py_ssize_t, first_overflow=Py_ssize_t,
        estimated_end=Py_ssize_t, next_size=Py_ssize_t,
    )
    cdef tuple _find_best_fitting_boundary(self, Py_ssize_t start, Py_ssize_t after, int stop_rank)

    @cython.locals(best=Py_ssize_t, boundary=Py_ssize_t)
    cdef Py_ssize_t _find_best_boundary(self, Py_ssize_t after, Py_ssize_t last, int stop_rank) except -1

    @cython.locals(boundary=Py_ssize_t)
    cdef Py_ssize_t _find_next_boundary(self, Py_ssize_t after, int max_rank) except -1

    cdef Py_ssize_t _skip_units(self, Py_ssize_t unit_index, Py_ssize_t offset) except -1
    cpdef bint _is_span_within_limit(self, start, end) except -1
    cdef bint _fits_in_chunk(self, Py_ssize_t first, Py_ssize_t boundary) except -1
    cdef bint _should_extend_chunk(self, Py_ssize_t boundary, Py_ssize_t size) except -1
