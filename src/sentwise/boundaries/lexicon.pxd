# The hash and the lookups are inline, because they run for every capitalized word, and five times per candidate.

from libc.stdint cimport uint8_t, uint64_t
from sentwise.boundaries cimport native
from sentwise.boundaries.native cimport LexiconEntry, Model, Offset, Scanner, Text

cdef extern from *:
    const uint64_t HASH_MULTIPLIER "0x9E3779B97F4A7C15ULL"
    const uint64_t LOWERCASE_MASK "0x7F7F7F7F7F7F7F7FULL"
    const uint64_t ONES "0x0101010101010101ULL"

cdef void insert_entries(Model* model, const LexiconEntry* entries, Py_ssize_t count) noexcept nogil
cdef uint64_t hash_shared_codes(
    Text* text, const Model* model, Py_ssize_t start, Py_ssize_t end, uint64_t key
) noexcept nogil

cdef inline uint64_t load_prefix(Text* text, Py_ssize_t start, Py_ssize_t length) noexcept nogil:
    """Return the first eight codes of the `length` characters at `start`, padded with zeros."""
    cdef const uint8_t* masks = <const uint8_t*>b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"
    return native.load_uint64(text.codes + start) & native.load_uint64(masks + 8 - min(length, 8))

cdef inline uint64_t flag_codes_from(uint64_t codes, int min_code) noexcept nogil:
    """Set the high bit of each of the eight 7-bit `codes` that is at least `min_code`. Other bits are arbitrary."""
    return codes + ONES * (native.UPPERCASE - min_code)

cdef inline uint64_t compute_word_key(Text* text, const Model* model, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Hash the word's length and first eight letters, ignoring case. The word must not be empty."""
    cdef uint64_t prefix, key, caseless_flags
    prefix = load_prefix(text, start, end - start) & LOWERCASE_MASK
    key = (prefix * HASH_MULTIPLIER + <uint64_t>(end - start)) * HASH_MULTIPLIER
    caseless_flags = flag_codes_from(prefix, native.HAN) ^ flag_codes_from(prefix, native.LATIN)
    if (caseless_flags | flag_codes_from(prefix, native.OTHER_CASED)) & ~LOWERCASE_MASK:
        return hash_shared_codes(text, model, start, end, key)
    return key

cdef inline LexiconEntry* find_slot(const Model* model, uint64_t key) noexcept nogil:
    """Return the slot that holds `key`, or else the empty slot at which linear probing ends."""
    cdef uint64_t index = key >> (64 - model.slot_bits)
    while model.slots[index].key != key and model.slots[index].key:
        index = (index + 1) & ((1 << model.slot_bits) - 1)
    return model.slots + index

cdef inline uint64_t get_bloom_index(uint64_t key, int hint) noexcept nogil:
    if hint == native.HINT_SENTENCE_START:
        return key >> (64 - native.BLOOM_INDEX_BITS)
    return (1 << native.BLOOM_INDEX_BITS) + (key >> (64 - native.RARE_BLOOM_INDEX_BITS))

cdef inline uint64_t get_bloom_bits(const Model* model, uint64_t key, int hint) noexcept nogil:
    """Return the bits that represent the pair of `key` and `hint` in a 64-bit block of the Bloom filter."""
    return model.bloom_patterns[((key >> 32) + hint) % native.BLOOM_PATTERN_COUNT]

cdef inline bint has_hint(Scanner* scanner, const Offset* word_span, int hint) noexcept nogil:
    """Return whether the word at the two offsets `word_span` has `hint`. The Bloom filter rejects most words."""
    cdef uint64_t key = compute_word_key(scanner.text, scanner.model, word_span[0], word_span[1])
    cdef uint64_t bits = get_bloom_bits(scanner.model, key, hint)
    cdef uint64_t block = scanner.model.bloom_filter[get_bloom_index(key, hint)]
    return block & bits == bits and find_slot(scanner.model, key).hint & hint

cdef inline bint has_boundary_hint(Scanner* scanner, const Offset* word_offsets) noexcept nogil:
    """Return whether the word after the gap often starts a sentence, or the word before it often ends one."""
    if has_hint(scanner, word_offsets + native.NEXT_START, native.HINT_SENTENCE_START):
        return True
    return has_hint(scanner, word_offsets + native.PREVIOUS_START, native.HINT_SENTENCE_END)
