"""Token counts of texts as sums of cached per-word counts, so that each distinct word is tokenized once. Compiled.

This serves tiktoken's encodings, which tokie cannot load, and the Hugging Face tokenizers that it does not reproduce.
"""

import os
from collections.abc import Callable, Iterable

import cython
from cython import Py_ssize_t
from cython.cimports.cpython.mem import PyMem_Calloc, PyMem_Free
from cython.cimports.cpython.unicode import Py_UNICODE_ISALNUM, PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from cython.cimports.libc.stdint import uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.sentwise.chunking.token_cache import Key, Slot

# A Latin-1 word of up to `_MAX_KEY_LENGTH` characters is its own key in a hash table. Other words of up to
# `_MAX_CACHED_LENGTH` characters are cached in a dict. Longer words are tokenized every time.
_MAX_KEY_LENGTH = cython.declare(Py_ssize_t, 15)
_MAX_CACHED_LENGTH = cython.declare(Py_ssize_t, 100)
# The hash table or the dict is cleared when it contains this many words.
_MAX_CACHED_WORDS = cython.declare(Py_ssize_t, 1 << 18)
_INITIAL_CAPACITY = cython.declare(Py_ssize_t, 1024)
# The token count of a word that is not cached.
_CACHE_MISS = cython.declare(Py_ssize_t, -1)
# Bit flags for the classes of character that can start a word.
_SPACE = cython.declare(uint8_t, 1)
_PUNCTUATION = cython.declare(uint8_t, 2)
_ALPHANUMERIC = cython.declare(uint8_t, 4)


@cython.final
@cython.cclass
class CachedTokenCounter:
    """A callable that counts the tokens of a text. A word starts at a space after a letter, digit or ASCII symbol.

    Args:
        count_word_tokens: Returns the token count of each word in a list.
        split_before: Characters that also start a word if they follow an ASCII letter or digit.
        split_after: Characters that also end a word if an ASCII letter or digit follows them.
    """

    _count_word_tokens: Callable[[list[str]], Iterable[int]]
    _fallback_cache: dict
    _slots: cython.pointer[Slot]
    _capacity: Py_ssize_t
    _used_slot_count: Py_ssize_t
    _hash_seeds: Key
    # Indexed by Latin-1 code: the character's class flags, and the classes that start a word after the character.
    _character_classes: uint8_t[256]
    _word_start_masks: uint8_t[256]

    def __init__(
        self, count_word_tokens: Callable[[list[str]], Iterable[int]], split_before: str = "", split_after: str = ""
    ) -> None:
        self._count_word_tokens = count_word_tokens
        self._fallback_cache = {}
        # Random seeds prevent an input from being constructed to cause hash collisions.
        self._hash_seeds = Key(int.from_bytes(os.urandom(8)) | 1, int.from_bytes(os.urandom(8)) | 1)
        self._resize_table(_INITIAL_CAPACITY)
        for code, character in enumerate(bytes(range(256)).decode("latin-1")):
            if character.isalnum() and character.isascii():
                self._character_classes[code] = _ALPHANUMERIC
                self._word_start_masks[code] = _SPACE | _PUNCTUATION
                continue
            self._character_classes[code] = _SPACE if character == " " else 0
            if character in split_before:
                self._character_classes[code] |= _PUNCTUATION
            self._word_start_masks[code] = _SPACE if character.isalnum() or " " < character <= "~" else 0
            if character in split_after:
                self._word_start_masks[code] |= _ALPHANUMERIC

    def __dealloc__(self) -> None:
        PyMem_Free(self._slots)

    def __call__(self, text: str) -> int:
        data = PyUnicode_DATA(text)
        character_width = PyUnicode_KIND(text)
        length = len(text)
        uncached_words: list = []
        end: Py_ssize_t = 0
        total_tokens: Py_ssize_t = 0
        while end < length:
            start = end
            key = Key(0, 1)
            current: uint32_t = PyUnicode_READ(character_width, data, end)
            code_point_bits: uint32_t = 0
            while True:
                previous = current
                key = _append_to_key(key, current)
                code_point_bits |= current
                end += 1
                if end == length:
                    break
                current = PyUnicode_READ(character_width, data, end)
                if self._is_word_start(previous, current):
                    break
            token_count: Py_ssize_t = _CACHE_MISS
            if _fits_in_key(code_point_bits, end - start):
                slot = self._find_slot(key)
                token_count = slot.token_count if slot.key.high | slot.key.low else _CACHE_MISS
            else:
                token_count = self._fallback_cache.get(text[start:end], _CACHE_MISS)
            if token_count == _CACHE_MISS:
                uncached_words.append(text[start:end])
            else:
                total_tokens += token_count
        if uncached_words:
            for word, token_count in zip(uncached_words, list(self._count_word_tokens(uncached_words)), strict=True):
                self._cache_word(word, token_count)
                total_tokens += token_count
        return total_tokens

    @cython.cfunc
    @cython.inline
    def _is_word_start(self, previous: uint32_t, current: uint32_t) -> cython.bint:
        if _is_latin1(previous | current):
            return self._word_start_masks[previous] & self._character_classes[current]
        return current == ord(" ") and Py_UNICODE_ISALNUM(previous)

    @cython.cfunc
    @cython.inline
    def _find_slot(self, key: Key) -> cython.pointer[Slot]:
        """Return the slot that contains `key`, or the empty slot for it, by linear probing."""
        # A multiply-shift hash. Its top 24 bits cover the maximum capacity.
        hash_value: uint64_t = key.high * self._hash_seeds.high + key.low
        index: Py_ssize_t = ((hash_value ^ hash_value >> 32) * self._hash_seeds.low) >> 40
        while True:
            slot = self._slots + (index & (self._capacity - 1))
            if not (slot.key.low ^ key.low) | (slot.key.high ^ key.high) or not slot.key.high | slot.key.low:
                return slot
            index += 1

    @cython.cfunc
    def _cache_word(self, word: str, token_count: uint32_t) -> None:
        key = Key(0, 1)
        code_point_bits: uint32_t = 0
        for index in range(min(len(word), _MAX_KEY_LENGTH)):
            key = _append_to_key(key, ord(word[index]))
            code_point_bits |= ord(word[index])
        if _fits_in_key(code_point_bits, len(word)):
            if self._used_slot_count == _MAX_CACHED_WORDS:
                memset(self._slots, 0, self._capacity * cython.sizeof(Slot))
                self._used_slot_count = 0
            elif 2 * self._used_slot_count == self._capacity:
                self._resize_table(2 * self._capacity)
            slot = self._find_slot(key)
            if not slot.key.high | slot.key.low:
                self._used_slot_count += 1
            slot[0] = Slot(key, token_count)
        elif len(word) <= _MAX_CACHED_LENGTH:
            if len(self._fallback_cache) == _MAX_CACHED_WORDS:
                self._fallback_cache.clear()
            self._fallback_cache[word] = token_count

    @cython.cfunc
    def _resize_table(self, capacity: Py_ssize_t) -> None:
        new_slots = cython.cast(cython.pointer[Slot], PyMem_Calloc(capacity, cython.sizeof(Slot)))
        if not new_slots:
            raise MemoryError
        old_slots = self._slots
        old_capacity = self._capacity
        self._slots = new_slots
        self._capacity = capacity
        for index in range(old_capacity):
            if old_slots[index].key.high | old_slots[index].key.low:
                self._find_slot(old_slots[index].key)[0] = old_slots[index]
        PyMem_Free(old_slots)


@cython.cfunc
@cython.inline
def _is_latin1(code_point_bits: uint32_t) -> cython.bint:
    """Return whether all of the code points whose bitwise OR is `code_point_bits` are in Latin-1."""
    return code_point_bits <= 0xFF


@cython.cfunc
@cython.inline
def _fits_in_key(code_point_bits: uint32_t, length: Py_ssize_t) -> cython.bint:
    return _is_latin1(code_point_bits) and length <= _MAX_KEY_LENGTH


@cython.cfunc
@cython.inline
def _append_to_key(key: Key, character: uint32_t) -> Key:
    """Shift the 128-bit `key` left by one byte and put `character` in the lowest byte."""
    return Key(key.high << 8 | key.low >> 56, key.low << 8 | character)
