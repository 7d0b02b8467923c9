"""The segmenter's lexicon: abbreviations, and the case and position statistics of each word of the training text."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recipes.data import read_lines
from sentwise.boundaries.classifier import LEXICON_ENTRY_DTYPE
from sentwise.boundaries.kernel import HINT_AMBIGUOUS, HINT_FREQUENT_START, HINT_SENTENCE_END, HINT_SENTENCE_START
from sentwise.learning.segmenter.classifier import CASING_COUNT

ABBREVIATION_KINDS = ("title", "number", "final", "link", "citation")
# Casing classes: a proper noun, a proper or common noun, mostly lowercase, and a frequent first word of sentences.
PROPER_NOUN, MIXED_CASE, LOWERCASE, SENTENCE_STARTER = range(1, CASING_COUNT)
MIN_WORD_COUNT = 2
_WORD_AND_PERIOD = re.compile(r"([^\W_]+)(\. )?")


@cache
def load_abbreviations() -> dict[str, list[str]]:
    """Return the abbreviations of abbreviations.txt by kind."""
    abbreviations: dict[str, list[str]] = {}
    for line in read_lines(Path(__file__).with_name("abbreviations.txt"))[1:]:
        if line.startswith(" "):
            abbreviations[next(reversed(abbreviations))] += line.split()
        else:
            abbreviations[line] = []
    return abbreviations


@dataclass(slots=True)
class _WordCounts:
    """How often a word is lowercase, capitalized mid-sentence, first, last, and before a period that is no boundary."""

    lowercase: int = 0
    inner_capitalized: int = 0
    first: int = 0
    last: int = 0
    before_inner_period: int = 0
    is_short: bool = False
    by_language: Counter[int] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.lowercase + self.inner_capitalized + self.first

    def classify_casing(self) -> int:
        if self.first >= 8 and self.first > 2 * self.inner_capitalized and 50 * self.first > self.lowercase:
            return SENTENCE_STARTER
        if self.lowercase > 4 * self.inner_capitalized:
            return LOWERCASE
        return MIXED_CASE if 4 * self.lowercase > self.inner_capitalized or not self.inner_capitalized else PROPER_NOUN

    def infer_abbreviation_kind(self) -> int:
        """Return the 1-based kind of an unlisted word that mostly precedes an inner period, or 0."""
        if not self.is_short or self.before_inner_period < 3 or self.before_inner_period < 0.7 * self.total:
            return 0
        return 1 + ABBREVIATION_KINDS.index("final" if self.last else "link")

    def encode_usage(self) -> int:
        """Encode how often the word ends a sentence, and how often its capital starts one, in eight buckets each."""
        capitalized = self.first + self.inner_capitalized
        end_bucket = 0
        if self.total >= 12:
            end_bucket = 1 + bisect((0.002, 0.01, 0.03, 0.08, 0.2, 0.4), self.last / self.total)
        start_bucket = 0
        if capitalized >= 6:
            start_bucket = 1 + bisect((0.03, 0.15, 0.4, 0.7, 0.9, 0.98), self.first / capitalized)
        return 8 * end_bucket + start_bucket

    def encode_language(self, corpus_sizes: Counter[int]) -> int:
        """Return 2 plus the index of the one language that has the word, or 1 if several have it."""
        rates = {language: count / corpus_sizes[language] for language, count in self.by_language.items()}
        best_language = max(rates, key=rates.__getitem__)
        return 2 + best_language if rates[best_language] > 0.7 * sum(rates.values()) else 1

    def compute_hints(self, casing: int, *, is_abbreviation: bool, ends_without_period: bool) -> int:
        """Return the bit flags with which the scanner selects boundary candidates."""
        hints = HINT_SENTENCE_END if ends_without_period else 0
        is_common_word = self.lowercase > 0 and self.first + self.lowercase / 12 > 1.5 * self.inner_capitalized
        if casing == SENTENCE_STARTER or (self.total >= 4 and is_common_word):
            hints |= HINT_SENTENCE_START
        if is_abbreviation:
            hints |= HINT_AMBIGUOUS
        elif self.first >= 40 and self.first > 3 * self.inner_capitalized:
            hints |= HINT_FREQUENT_START
        return hints


def _count_words(
    corpora: Iterable[Iterable[list[str]]], hash_word: Callable[[str], int]
) -> tuple[dict[int, _WordCounts], Counter[int]]:
    """Return the counts by word hash, and each language's number of words."""
    counts_by_hash: dict[int, _WordCounts] = defaultdict(_WordCounts)
    corpus_sizes: Counter[int] = Counter()
    for language, texts in enumerate(corpora):
        sentences = [
            words for text in texts for sentence in text if (words := _WORD_AND_PERIOD.findall(sentence.rstrip()))
        ]
        first_words = Counter(words[0][0] for words in sentences)
        last_words = Counter(words[-1][0] for words in sentences)
        for (word, period), count in Counter(pair for words in sentences for pair in words).items():
            counts = counts_by_hash[hash_word(word)]
            first_count = first_words.pop(word, 0)
            if word[0].isupper():
                counts.first += first_count
                counts.inner_capitalized += count - first_count
            else:
                counts.lowercase += count
            counts.last += last_words.pop(word, 0)
            if period:
                counts.before_inner_period += count
            counts.is_short = 1 < len(word) < 7 and word.isalpha()
            counts.by_language[language] += count
            corpus_sizes[language] += count
    counts_by_hash.pop(0, None)
    return counts_by_hash, corpus_sizes


def _find_unpunctuated_endings(texts: Iterable[list[str]], hash_word: Callable[[str], int]) -> set[int]:
    """Return the hashes of the words after which a sentence often ends with no terminator."""
    before_capital: Counter[int] = Counter()
    endings: Counter[int] = Counter()
    for text in texts:
        before_capital.update(map(hash_word, re.findall(r"(\w+)[^\w.!?]* (?=[A-Z])", " ".join(text))))
        matches = (re.search(r"(\w+)[^\w.!?]*$", sentence) for sentence in text[:-1])
        endings.update(hash_word(match[1]) for match in matches if match)
    return {word_hash for word_hash, count in endings.items() if count >= max(3, before_capital[word_hash] / 8)}


def build_lexicon(
    texts_by_language: Mapping[str, list[list[str]]], web_texts: list[list[str]], hash_word: Callable[[str], int]
) -> NDArray[np.void]:
    """Return the lexicon's entries. Only `web_texts` decides which words end a sentence with no terminator."""
    hash_word = cache(hash_word)
    counts_by_hash, corpus_sizes = _count_words(texts_by_language.values(), hash_word)
    listed_kinds = {
        hash_word(word): ABBREVIATION_KINDS.index(kind) + 1
        for kind, words in reversed(load_abbreviations().items())
        for word in words
    }
    endings = _find_unpunctuated_endings(web_texts, hash_word)
    frequent_hashes = [word_hash for word_hash, counts in counts_by_hash.items() if counts.total >= MIN_WORD_COUNT]
    entries = []
    for word_hash in dict.fromkeys([*listed_kinds, *frequent_hashes]):
        counts = counts_by_hash[word_hash]
        kind = listed_kinds.get(word_hash) or counts.infer_abbreviation_kind()
        is_frequent = counts.total >= MIN_WORD_COUNT
        casing = counts.classify_casing() if is_frequent else 0
        if word_hash == hash_word("I"):
            casing = SENTENCE_STARTER
        hints = counts.compute_hints(casing, is_abbreviation=bool(kind), ends_without_period=word_hash in endings)
        language = counts.encode_language(corpus_sizes) if is_frequent else 0
        entries.append((word_hash, 0, kind * CASING_COUNT + casing, hints, language, counts.encode_usage()))
    return np.array(entries, LEXICON_ENTRY_DTYPE)
