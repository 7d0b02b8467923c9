# cython: annotation_typing=False, boundscheck=True, wraparound=True, legacy_implicit_noexcept=False
"""Token counting with tokie, a reimplementation of Hugging Face's tokenizers that is over ten times as fast.

tokie ignores a few options and has newer Unicode tables, so the original tokenizer counts wherever the two differ.
"""

import re
from collections.abc import Callable

import tokie

# Surrogates, and the ranges with characters that the two libraries classify or normalize differently.
_find_divergent_character = re.compile(
    "[\ud800-\udfff\u061d\u09fd\u0a76\u0c77\u0c84\u166d\u1b4e-\u1b7f\u2e43-\u2e5d\ua7f2-\ua7f4"
    "\U00010000-\U0001d3ff\U0001d800-\U0001efff\U0001f16c\U0001fbf0-\U0001fbf9\U0002b820-\U0002b91f]"
).search
# Latin, Greek, Cyrillic and Hebrew, and the blocks of punctuation and symbols, have no such character.
_LAST_COMMON_LETTER = "\u05ff"
_FIRST_SYMBOL = "\u2000"
_LAST_SYMBOL = "\u2bff"
# The options of normalizers, pre-tokenizers and models change the token counts of these texts.
_PROBE_TEXTS = [
    *"Owls OWLS unbelievably fooBar 1234567 utf8 it's I'LL snake_case (a), ... ﬁ²… “so”".split(),
    *"café cafe\u0301 Ångström İstanbul Straße ΟΔΟΣ Йод 夜里 a\xadb 😀".split(),
    *(" owls", "   owls", " 2024", "\n\nOwls", "\towls", ":\r\n", "a\xa0b", "a\fb", "a\u200bb", "x" * 120),
]


def _has_divergent_character(text: str) -> bool:
    """Return whether tokie may count `text` differently. Most texts are cleared without the slower regex."""
    if not text.isascii():
        for character in text:
            if character > _LAST_COMMON_LETTER and not _FIRST_SYMBOL <= character <= _LAST_SYMBOL:
                return bool(_find_divergent_character(text))
    return False


def load_tokie_counter(serialized_tokenizer: str, count_exactly: Callable[[str], int]) -> Callable[[str], int] | None:
    """Return a faster equivalent of `count_exactly`, or None if tokie does not reproduce its counts.

    Args:
        serialized_tokenizer: The content of a tokenizer.json.
        count_exactly: Counts a text's tokens with the original tokenizer.
    """
    try:
        count_quickly = tokie.Tokenizer.json(serialized_tokenizer).count_tokens
    except tokie.TokieError:
        return None

    def count_tokens(text: str) -> int:
        if _has_divergent_character(text):
            return count_exactly(text)
        try:
            return count_quickly(text)
        except tokie.TokieError:  # The vocabulary lacks a byte, which the original tokenizer drops.
            return count_exactly(text)

    return count_tokens if all(count_tokens(text) == count_exactly(text) for text in _PROBE_TEXTS) else None
