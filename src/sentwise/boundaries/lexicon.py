"""The classifier's lexicon: an open-addressing hash table of words, with a Bloom filter over their hint flags."""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.lexicon import HASH_MULTIPLIER, find_slot, get_bloom_bits, get_bloom_index
from cython.cimports.sentwise.boundaries.native import LexiconEntry, Model, Text

_BITS_PER_BLOOM_PATTERN = cython.declare(cython.int, 4)


@cython.cfunc
@cython.nogil
def _initialize_bloom_patterns(model: cython.pointer[Model]) -> cython.void:
    """Set pseudorandom bits in each of `model.bloom_patterns`, with a linear congruential generator."""
    state: uint64_t = 0
    for index in range(native.BLOOM_PATTERN_COUNT):
        for _ in range(_BITS_PER_BLOOM_PATTERN):
            state = (state + 1) * HASH_MULTIPLIER
            model.bloom_patterns[index] |= cython.cast(uint64_t, 1) << (state >> 58)


@cython.cfunc
@cython.nogil
def _insert_entry(model: cython.pointer[Model], entry: cython.pointer[cython.const[LexiconEntry]]) -> cython.void:
    if not entry.key:  # This key marks an empty slot.
        return
    find_slot(model, entry.key)[0] = entry[0]
    hint: cython.int = native.HINT_SENTENCE_START
    while hint <= native.HINT_FREQUENT_START:
        if entry.hint & hint:
            model.bloom_filter[get_bloom_index(entry.key, hint)] |= get_bloom_bits(model, entry.key, hint)
        hint *= 2


@cython.cfunc
@cython.nogil
def insert_entries(
    model: cython.pointer[Model], entries: cython.pointer[cython.const[LexiconEntry]], count: Py_ssize_t
) -> cython.void:
    """Insert `count` `entries` into the empty hash table and Bloom filter of `model`."""
    _initialize_bloom_patterns(model)
    # Frequent words have embeddings. They are inserted first, so that a lookup finds them at its first probe.
    for index in range(count):
        if entries[index].row:
            _insert_entry(model, entries + index)
    for index in range(count):
        if not entries[index].row:
            _insert_entry(model, entries + index)


@cython.cfunc
@cython.nogil
def hash_shared_codes(
    text: cython.pointer[Text],
    model: cython.pointer[cython.const[Model]],
    start: Py_ssize_t,
    end: Py_ssize_t,
    key: uint64_t,
) -> uint64_t:
    """Return `key` combined with the code points of the word's letters that share their codes with other letters.

    All inline code and math share one key.
    """
    if text.codes[start] == native.VERBATIM:
        return native.VERBATIM * HASH_MULTIPLIER
    if model.edition > 1:
        for offset in range(start, min(end, start + 8)):
            entry = text.alphabet[cython.cast(uint32_t, native.get_char(text, offset))]
            if entry & native.HAS_SHARED_CODE:
                key = (key + (entry >> 16)) * HASH_MULTIPLIER
    return key
