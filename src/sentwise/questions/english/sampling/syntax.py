"""A shallow parse of an English sentence from its word classes: clauses, verbs and punctuation."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from sentwise.facts.channels import ADJECTIVE, BARE_VERB, FINITE_VERB, MAIN_VERB, NOUN
from sentwise.facts.filters import FUNCTION_WORDS
from sentwise.questions.predictions import SentencePrediction

ARTICLES = frozenset(("a", "an", "the"))
AUXILIARIES = frozenset(
    "is are was were has have had can cannot could will would may might must should does do did".split()
)
PREPOSITIONS = frozenset("in on at for from by with as after before during under since between through within".split())
SUBORDINATORS = frozenset("if when unless once until although because while whereas where whenever".split())
CONNECTIVES = SUBORDINATORS | {"and", "but", "or", "so", "which", "who", "whose", "that"}
_NON_CONTENT_WORDS = FUNCTION_WORDS | CONNECTIVES | PREPOSITIONS
_INTRODUCTORY_PHRASE_STARTS = PREPOSITIONS | SUBORDINATORS | {"to"}
_DISCOURSE_MARKERS = frozenset(
    "however also thus therefore moreover additionally furthermore still then instead but and so".split()
)
# A word without the punctuation around it. Parentheses that are part of it are retained, as in "open()".
_WORD_PATTERN = re.compile(r"""(?:[$£€#@]|(?<![^\s(])(?:--?|[./~]{1,2}))?\w(?:[^\s()\[\]"“”—;]*[\w%+#°])?(?:\(\))?""")
_PHRASE_BREAK = re.compile(r"[,;:—()]| [-–] ")
_MAX_SUBJECT_TO_VERB_DISTANCE = 5


class Clause(NamedTuple):
    """A main clause, as word indices.

    Attributes:
        start: Its first word, after any discourse marker.
        subject: The first word of its subject, after any introductory phrase.
        verb: Its finite verb, or -1 if none is found.
    """

    start: int
    subject: int
    verb: int


class SentenceSyntax:
    """The shallow parse of `sentence`, from the word classes in `prediction`. Gap `i` precedes word `i`.

    Attributes:
        words: The words, without surrounding punctuation.
        lowercase_words: `words` in lower case.
        word_starts: The start offset of each word.
        word_ends: The end offset of each word.
        gaps: The text before each word, and after the last word.
        has_break: For each gap, whether it has phrase-separating punctuation or is at an end of the sentence.
        is_content: For each word, whether it is a content word.
        word_classes: The class of each word.
        is_parenthesized: For each word, whether it is inside parentheses.
    """

    def __init__(self, sentence: str, prediction: SentencePrediction) -> None:
        matches = list(_WORD_PATTERN.finditer(sentence))
        self.words = [match[0] for match in matches]
        self.lowercase_words = [word.lower() for word in self.words]
        self.word_starts = [match.start() for match in matches]
        self.word_ends = [match.end() for match in matches]
        gap_spans = zip([0, *self.word_ends], [*self.word_starts, len(sentence)], strict=True)
        self.gaps = [sentence[start:end] for start, end in gap_spans]
        self.has_break = [True, *(gap != " " and bool(_PHRASE_BREAK.search(gap)) for gap in self.gaps[1:-1]), True]
        self.is_content = [word not in _NON_CONTENT_WORDS for word in self.lowercase_words]
        self.word_classes = self._classify_words(prediction)
        self.is_parenthesized = []
        depth = 0
        for gap in self.gaps[:-1]:
            if gap != " ":
                depth += gap.count("(") - gap.count(")")
            self.is_parenthesized.append(depth > 0)
        self._clause_starts = [0, *(index for index in range(2, len(self.words) - 2) if self._is_clause_start(index))]

    def get_word_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the half-open range of word indices that the character offsets `start` to `end` overlap."""
        return bisect_right(self.word_ends, start), bisect_left(self.word_starts, end)

    def find_clause(self, word_index: int) -> Clause:
        """Return the main clause that contains the word at `word_index`."""
        words = self.lowercase_words
        clause_index = bisect_right(self._clause_starts, word_index) - 1
        start = self._clause_starts[clause_index]
        end = [*self._clause_starts, len(words)][clause_index + 1]
        if words[start : start + 2] == ["note", "that"] and word_index >= start + 2:
            start += 2
        elif start < word_index and self._is_discourse_marker(start):
            start += 1
        subject = start
        if words[start] in _INTRODUCTORY_PHRASE_STARTS:
            after_commas = (i for i in range(start + 1, end) if "," in self.gaps[i] and not self.words[i].isdigit())
            subject = next((i for i in after_commas if words[i] not in CONNECTIVES), start)
            if words[subject] == "then" and subject + 1 < end:
                subject += 1
        return Clause(start, subject, self._find_main_verb(subject, end))

    def _classify_words(self, prediction: SentencePrediction) -> list[int]:
        """Return the predicted class of each word, corrected for auxiliaries, apostrophes and identifiers."""
        # The network splits "user-defined" into several words. The last one determines the class.
        classes: list[int] = prediction.word_classes[prediction.word_starts.searchsorted(self.word_ends) - 1].tolist()
        for index, word in enumerate(self.lowercase_words):
            if word in AUXILIARIES and classes[index] < BARE_VERB:
                classes[index] = FINITE_VERB
            elif "'" in word or "’" in word:
                classes[index] = FINITE_VERB if word[-1] == "t" else ADJECTIVE
            elif not word.isalpha() and "-" not in word:
                classes[index] = NOUN
        return classes

    def _find_main_verb(self, subject: int, end: int) -> int:
        """Return the first `MAIN_VERB` in the range, else the first finite verb before any connective, else -1."""
        classes = self.word_classes
        verbs = [i for i in range(subject, end) if classes[i] >= FINITE_VERB and not self.is_parenthesized[i]]
        for index in verbs:
            if classes[index] == MAIN_VERB:
                return index
        return next((i for i in verbs if CONNECTIVES.isdisjoint(self.lowercase_words[subject:i])), -1)

    def _is_discourse_marker(self, index: int) -> bool:
        word = self.lowercase_words[index]
        if word in _DISCOURSE_MARKERS:
            return True
        return self.gaps[index + 1] in (": ", ", ") and (word.endswith("ly") or word in ("note", "tip", "warning"))

    def _is_clause_start(self, index: int) -> bool:
        if self.is_parenthesized[index]:
            return False
        if self.gaps[index].endswith(("; ", ": ")):
            return True
        return (
            self.lowercase_words[index - 1] in ("and", "but", "while", "whereas", "so")
            and "," in self.gaps[index - 1]
            and self.lowercase_words[index] in ("the", "it", "they", "he", "she", "this", "you")
            and max(self.word_classes[index + 1 : index + 1 + _MAX_SUBJECT_TO_VERB_DISTANCE]) >= FINITE_VERB
        )
