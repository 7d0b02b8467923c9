cimport cython
from sentwise.boundaries.native cimport Model
from sentwise.boundaries.workspace cimport Workspace

@cython.final
cdef class Kernel:
    cdef Model model
    cdef object memory
    cdef bytes prefilter_table
    cdef Workspace cached_workspace

    cdef char* allocate_memory(self, Py_ssize_t size) except *
    cdef Workspace acquire_workspace(self, object string)
    cdef void release_workspace(self, Workspace workspace)
