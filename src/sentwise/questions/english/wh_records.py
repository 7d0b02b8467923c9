"""A noun phrase, and its replacement by a question word."""

from typing import NamedTuple

from sentwise.questions.english.phrases import get_token
from sentwise.questions.english.rendering import Span, create_words, get_span
from sentwise.questions.english.tokens import (
    Tag,
    Tokens,
)

MIN_QUESTION_WORD_PROBABILITY = 0.35


class WhPhrase(NamedTuple):
    """The replacement of a phrase by a question word.

    Attributes:
        start: The index of the first replaced token.
        end: The index after the last replaced token.
        words: The question word, with the nouns that it takes along.
        answer: The answer.
        is_adverbial: Whether it also replaces a preposition, as "when" and "where" do.
        defects: The names of its defects.
    """

    start: int
    end: int
    words: Tokens
    answer: Span
    is_adverbial: bool = False
    defects: tuple[str, ...] = ()


class NounPhrase(NamedTuple):
    """A noun phrase of `tokens`, from `start` to `end`. Its head precedes `base_end`.

    As an answer, it ends at `answer_end`. `verb` is the finite verb that precedes `tokens`, if they are a predicate.
    """

    tokens: Tokens
    start: int
    base_end: int
    end: int
    answer_end: int
    verb: str = ""

    @property
    def preposition(self) -> str:
        previous = get_token(self.tokens, self.start - 1)
        return previous.text if previous.tag is Tag.PREPOSITION else ""

    def replace_with(self, question_word: str, *defects: str, is_adverbial: bool = False) -> WhPhrase:
        start = self.start - 1 if is_adverbial and self.preposition else self.start
        answer = get_span(self.tokens[self.start : min(self.end, self.answer_end)])
        return WhPhrase(start, self.end, create_words(question_word), answer, is_adverbial, defects)
