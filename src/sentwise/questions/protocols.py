"""The quizzer's two extension points, and the records that they exchange."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Protocol

from sentwise.facts.statements import Statement
from sentwise.questions.answers import Answer
from sentwise.questions.predictions import SentencePrediction
from sentwise.questions.records import QuestionCandidate

# `cues` is the budget of a sentence with this many words and punctuation marks. It grows sublinearly with length.
_REFERENCE_WORD_COUNT = 25
_LENGTH_EXPONENT = 0.7


@dataclass(frozen=True, kw_only=True)
class QuizConfig:
    """The options that a `Quizzer` passes to its answer selector and question generator.

    Attributes:
        cues: The approximate maximum number of questions for a sentence of 25 words.
        noise: The fraction of questions to which word dropout is applied.
        seed: The random seed.
        threads: The number of inference threads.
    """

    cues: float
    noise: float
    seed: int
    threads: int

    def compute_cue_budget(self, word_count: int) -> float:
        """Return the approximate maximum number of questions for a statement of `word_count` words."""
        return self.cues * (word_count / _REFERENCE_WORD_COUNT) ** _LENGTH_EXPONENT

    def create_rng(self, statement: Statement) -> Random:
        """Return a random number generator that depends only on `seed` and the text of `statement`."""
        return Random(zlib.crc32(statement.text.encode(errors="replace")) + (self.seed << 32))


class AnswerSelection(NamedTuple):
    """The answers selected in one statement.

    Attributes:
        statement: The statement.
        answers: The answers to ask for. The list may be empty: the statement is still context for the next one.
        prediction: The networks' output for the statement, which `Answer.rank` indexes.
    """

    statement: Statement
    answers: list[Answer]
    prediction: SentencePrediction


class AnswerSelector(Protocol):
    """Selects the spans of each prose statement that questions ask for."""

    @property
    def name(self) -> str:
        """The identifier that a run records as its `answers` option."""

    def select_answers(self, statements: Iterable[Statement], config: QuizConfig) -> Iterator[AnswerSelection | None]:
        """Yield one result for each of `statements`, in order: None for a statement that has no fact.

        An implementation may read ahead to batch its input.
        """


class QuestionGenerator(Protocol):
    """Generates the questions on prose."""

    @property
    def name(self) -> str:
        """The identifier that a run records as its `generator` option."""

    def generate_questions(
        self, selections: Sequence[AnswerSelection], config: QuizConfig
    ) -> Iterable[list[QuestionCandidate]]:
        """Yield the candidates for each of `selections`, which are the prose statements of one document, in order."""
