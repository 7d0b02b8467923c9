"""The offsets of a paragraph's words, and the list of its marked gaps: those at which a sentence could end.

Gap `i` is the punctuation and whitespace before word `i`. Most gaps are one space before a lowercase word, and no later
step reads them. No branch in this module depends on a character: one loop computes a flag per character, in a form that
C compilers vectorize, and another converts eight flags at a time to offsets with a lookup table.
"""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import uint8_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.lexicon import ONES
from cython.cimports.sentwise.boundaries.native import (
    GROUP_SIZE,
    NEXT_START,
    SCAN_CHUNK_SIZE,
    VECTOR_SIZE,
    ChunkFlags,
    Offset,
    Scanner,
    load_uint64,
    reserve_items,
    store_uint64,
)

# For each 8-bit mask: the indices of its set bits, as the bytes of an integer, and their number.
_SET_BIT_INDICES = cython.declare(uint64_t[256])
_BIT_COUNT = cython.declare(uint8_t[256])
for _mask in range(256):
    _indices = bytes([bit for bit in range(GROUP_SIZE) if _mask >> bit & 1])
    _SET_BIT_INDICES[_mask] = int.from_bytes(_indices, "little")
    _BIT_COUNT[_mask] = len(_indices)


@cython.cfunc
@cython.nogil
def index_words(scanner: cython.pointer[Scanner]) -> Py_ssize_t:
    """Fill `scanner.word_offsets` and `scanner.marked_gaps` from `scanner.start` onward, and return the word count.

    `word_offsets` has alternating start and end offsets, padded with three empty words at the start and two at the end.
    `marked_gaps` ends with the word count as a sentinel. If allocation fails, the word count is 0.
    """
    word_offsets = cython.address(scanner.word_offsets)
    marked_gaps = cython.address(scanner.marked_gaps)
    limit = scanner.text.limit
    word_offsets.count = NEXT_START
    marked_gaps.count = 0
    start = scanner.start
    while True:
        if not (
            reserve_items(word_offsets, 2 * SCAN_CHUNK_SIZE, cython.sizeof(Offset))
            and reserve_items(marked_gaps, SCAN_CHUNK_SIZE, cython.sizeof(Offset))
        ):
            scanner.units.allocation_failed = True
            return 0
        _index_chunk(scanner, start, min(max(limit - start, 0), SCAN_CHUNK_SIZE))
        start += SCAN_CHUNK_SIZE
        if start >= limit:
            break
    offsets = cython.cast(cython.pointer[Offset], word_offsets.data)
    for index in range(NEXT_START):
        offsets[index] = scanner.start
        offsets[word_offsets.count + index] = limit
    word_count: Py_ssize_t = (word_offsets.count - NEXT_START + 1) // 2
    cython.cast(cython.pointer[Offset], marked_gaps.data)[marked_gaps.count] = word_count
    return word_count


@cython.cfunc
@cython.inline
@cython.nogil
def _is_word(code: uint8_t) -> uint8_t:
    return code >= native.MIN_WORD_CODE


@cython.cfunc
@cython.inline
@cython.nogil
def _follows_marked_gap(codes: cython.pointer[uint8_t]) -> uint8_t:
    """Return whether a word starts at `codes`, except after the most frequent gaps that cannot end a sentence.

    Those are a space before a word without a capital, a comma and a space, and one symbol such as a hyphen or
    an apostrophe. Bitwise operators replace `and` and `or`, which would compile to branches.
    """
    follows_space: uint8_t = codes[-1] == native.SPACE
    is_lowercase: uint8_t = codes[0] < native.UPPERCASE
    follows_joiner: uint8_t = (codes[-1] >= native.HYPHEN) & (codes[-1] < native.SYMBOL_COUNT) | (
        codes[-1] == native.APOSTROPHE
    )
    is_plain: uint8_t = _is_word(codes[-2]) & (follows_space & is_lowercase | follows_joiner)
    follows_comma: uint8_t = _is_word(codes[-3]) & (codes[-2] == native.COMMA) & follows_space
    return _is_word(codes[0]) & ~(_is_word(codes[-1]) | is_plain | follows_comma)


@cython.cfunc
@cython.inline
@cython.nogil
def _list_flags(flags: uint64_t, first_index: Py_ssize_t, indices: cython.pointer[uint8_t]) -> Py_ssize_t:
    """Write `first_index + i` to `indices` for each byte `i` of `flags` that is 1, and return how many there are."""
    gather_multiplier: uint64_t = 0x0102040810204080
    mask: Py_ssize_t = flags * gather_multiplier >> 56
    store_uint64(indices, _SET_BIT_INDICES[mask] + first_index * ONES)
    return _BIT_COUNT[mask]


@cython.cfunc
@cython.inline
@cython.nogil
def _index_chunk(scanner: cython.pointer[Scanner], start: Py_ssize_t, length: Py_ssize_t) -> cython.void:
    """Append the word offsets and the marked gaps of the `length` characters at `start`."""
    codes = scanner.text.codes + start
    is_edge = cython.declare(ChunkFlags)  # Whether a word starts or ends at each character.
    is_marked = cython.declare(ChunkFlags)
    for index in range((length + VECTOR_SIZE - 1) & -VECTOR_SIZE):
        is_edge[index] = _is_word(codes[index]) ^ _is_word(codes[index - 1])
        is_marked[index] = _follows_marked_gap(codes + index)
    if start == scanner.start:
        is_edge[0] = _is_word(codes[0])
    memset(is_edge + length, 0, GROUP_SIZE)
    memset(is_marked + length, 0, GROUP_SIZE)

    edge_indices = cython.declare(ChunkFlags)
    marked_indices = cython.declare(ChunkFlags)
    edge_counts = cython.declare(ChunkFlags)  # The number of edges up to each character.
    edge_count: Py_ssize_t = 0
    marked_count: Py_ssize_t = 0
    for group_index in range((length + GROUP_SIZE - 1) // GROUP_SIZE):
        group_start: Py_ssize_t = group_index * GROUP_SIZE
        edges = load_uint64(is_edge + group_start)
        store_uint64(edge_counts + group_start, (edges + edge_count) * ONES)  # The prefix sums of the bytes.
        edge_count += _list_flags(edges, group_start, edge_indices + edge_count)
        marked_count += _list_flags(load_uint64(is_marked + group_start), group_start, marked_indices + marked_count)

    offsets = cython.cast(cython.pointer[Offset], scanner.word_offsets.data) + scanner.word_offsets.count
    for index in range((edge_count + VECTOR_SIZE - 1) & -VECTOR_SIZE):
        offsets[index] = cython.cast(Offset, start) + edge_indices[index]
    gap_indices = cython.cast(cython.pointer[Offset], scanner.marked_gaps.data) + scanner.marked_gaps.count
    earlier_edge_count: Py_ssize_t = scanner.word_offsets.count - NEXT_START
    for index in range(marked_count):
        gap_indices[index] = (earlier_edge_count + edge_counts[marked_indices[index]]) >> 1
    scanner.word_offsets.count += edge_count
    scanner.marked_gaps.count += marked_count
