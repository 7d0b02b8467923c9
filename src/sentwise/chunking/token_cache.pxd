from libc.stdint cimport uint32_t, uint64_t

# The last 16 bytes of a 1 followed by a word's characters. It identifies a short word, and is 0 in an empty slot.
cdef struct Key:
    uint64_t high, low

cdef struct Slot:
    Key key
    uint32_t token_count
