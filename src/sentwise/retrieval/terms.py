"""The index terms of a text: the stems of its words, without English stop words.

A stored index holds these terms, so a change to `extract_terms` requires a new format version.
"""

import re
import unicodedata
from functools import lru_cache

import Stemmer

_STOP_WORDS = frozenset(
    """
    a about am an and any are as at be been being but by can could did do does for from had has have he her his how i
    if in into is it its many me much my of on or our s she should so t than that the their them then there these they
    this those to was we were what when where which who whom whose why will with would you your
    """.split()
)
# A decimal or version number is one word. An underscore separates words, so `CACHE_DIR` matches "cache".
_WORD = re.compile(r"\d+(?:\.\d+)+|[^\W_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")
_MAX_WORD_LENGTH = 64
_TERM_CACHE_SIZE = 1 << 16


def split_words(text: str) -> list[str]:
    """Return the words of `text`, without accents."""
    if not text.isascii():
        text = _COMBINING_ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return [word[:_MAX_WORD_LENGTH] for word in _WORD.findall(text)]


@lru_cache(_TERM_CACHE_SIZE)
def get_word_terms(word: str) -> tuple[str, ...]:
    """Return the terms of `word`: none for a stop word, and for a camel-case word also those of its parts."""
    forms = dict.fromkeys(form.casefold() for form in (word, *_CAMEL_CASE_BOUNDARY.split(word)))
    is_acronym = len(word) > 1 and word.isupper()
    # A `Stemmer` is not thread-safe, and is cheap to create without its cache.
    stemmer = Stemmer.Stemmer("english", 0)
    return tuple(stemmer.stemWords([form for form in forms if is_acronym or form not in _STOP_WORDS]))


def extract_terms(text: str) -> list[str]:
    """Return the terms of `text` in order, with repetitions."""
    return [term for word in split_words(text) for term in get_word_terms(word)]
