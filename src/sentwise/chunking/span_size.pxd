cimport cython

from sentwise.chunking.span_index cimport SpanTokenIndex

# Declared here so that they are C variables, not lookups in the module's dict.
cdef double _DEFAULT_CHARACTERS_PER_TOKEN, _ESTIMATE_MARGIN
cdef Py_ssize_t _MIN_SAMPLE_SIZE, _PREFIX_PADDING, _PROBE_PADDING, _INDEXED_PREFIX_FACTOR, _INITIAL_STEP_DIVISOR

@cython.final
cdef class SpanSizeEstimator:
    cdef object _text, _counter
    cdef SpanTokenIndex _index
    cdef Py_ssize_t _empty_text_size
    cdef readonly double characters_per_token

    @cython.locals(prefix_length=Py_ssize_t, max_prefix_size=Py_ssize_t, size=Py_ssize_t)
    cpdef Py_ssize_t compute_size(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t max_size) except? -1

    cdef Py_ssize_t _count_span(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t max_size) except? -1

    @cython.locals(probe_end=Py_ssize_t)
    cpdef bint exceeds_budget(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t remaining_budget) except -1

    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t, step=Py_ssize_t)
    cpdef Py_ssize_t find_max_end(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t max_size) except -1
