from libc.stdint cimport uint64_t
from sentwise.boundaries cimport native
from sentwise.boundaries.lexicon cimport HASH_MULTIPLIER, load_prefix
from sentwise.boundaries.native cimport Gap, Scanner, Text

cdef void analyze_gap(Text* text, Py_ssize_t start, Py_ssize_t end, int edition, Gap* gap) noexcept nogil
cdef Py_ssize_t find_forced_boundary(Text* text, Py_ssize_t start, Py_ssize_t end) noexcept nogil

cdef inline Gap* get_gap(Scanner* scanner, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Return the analysis of the gap from `start` to `end`. A few short gaps make up most texts, so they are cached."""
    cdef Py_ssize_t length = end - start
    cdef Gap* gap = &scanner.long_gap
    cdef uint64_t key
    if length < native.GROUP_SIZE:
        # No key is 0, which marks an empty slot.
        key = load_prefix(scanner.text, start, length) << 8 | length + 1
        gap = &scanner.gap_cache[key * HASH_MULTIPLIER >> (64 - native.GAP_CACHE_BITS)]
        if gap.key == key:
            return gap
        gap.key = key
    analyze_gap(scanner.text, start, end, scanner.model.edition, gap)
    return gap
