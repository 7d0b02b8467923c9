cimport cython

# Declared here so that they are C variables, not lookups in the module's dict.
cdef Py_UCS4 _LAST_COMMON_LETTER, _FIRST_SYMBOL, _LAST_SYMBOL

@cython.locals(character=Py_UCS4)
cdef bint _has_divergent_character(str text) except -1
