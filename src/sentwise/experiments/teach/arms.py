"""The arms of the experiment. They differ only in the first, and largest, component of their mixtures."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, cycle, islice

from transformers import PreTrainedTokenizerBase

from sentwise.errors import SentwiseError
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.custom_rows import CustomRow
from sentwise.experiments.teach.question_rows import QuestionEncoder
from sentwise.experiments.teach.row_groups import (
    RowGroups,
    cycle_shuffled_rows,
    iter_chat_rows,
    iter_text_groups,
)
from sentwise.facts.statements.titles import get_document_file_name, get_document_title
from sentwise.lm.training.packing import TokenRow
from sentwise.questions.quizzer import Quizzer, require_no_foreign_language
from sentwise.questions.records import Question
from sentwise.records import Document

_MAX_CUSTOM_CHAT_TOKENS = 2048
# Separates the per-round seeds of runs with consecutive seeds.
_SEED_STRIDE = 100_003


@dataclass(frozen=True, kw_only=True)
class QuestionSampler:
    """Generates different questions for each round, which is one pass over the documents.

    Attributes:
        documents: The documents to ask about.
        create_quizzer: Returns a quizzer for the keyword arguments `answers` and `seed`.
        seed: The seed of the run.
    """

    documents: Sequence[Document]
    create_quizzer: Callable[..., Quizzer]
    seed: int

    def generate_round(self, answers: str, round_index: int) -> list[Question]:
        """Return the questions of round `round_index`. `answers` is "asked", "random" or "tails", as in `Quizzer`."""
        quizzer = self.create_quizzer(answers=answers, seed=self.seed * _SEED_STRIDE + round_index)
        if questions := [question for _, question in quizzer.quiz_many(self.documents)]:
            return questions
        require_no_foreign_language(quizzer.foreign_document_counts)
        raise SentwiseError("no questions could be generated: the documents contain no English text that states a fact")


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The inputs from which every arm's rows are built.

    Attributes:
        config: The configuration.
        documents: The documents to teach.
        tokenizer: The tokenizer of the base model.
        question_sampler: Generates the questions of each round.
        held_out_cues: Evaluation cues. They are excluded from training, unless a round has no other cue.
        custom_rows: The rows of the arm `rows`.
        added_rows: The rows that every arm trains on.
        negative_cues: Cues that the documents do not answer, which the arms with cues train on.
    """

    config: Teaching
    documents: Sequence[Document]
    tokenizer: PreTrainedTokenizerBase
    question_sampler: QuestionSampler
    held_out_cues: frozenset[str]
    custom_rows: Sequence[CustomRow]
    added_rows: Sequence[CustomRow]
    negative_cues: Sequence[Question] = ()

    def build_row_streams(self, arm: str, replay_rows: Sequence[TokenRow], seed: int) -> list[RowGroups]:
        """Return the streams of the rows of `arm`, the documents' text, replay data, short answers and added rows."""
        rng = random.Random(seed)
        return [
            ARMS[arm](self, rng),
            _iter_document_groups(self, rng),
            cycle_shuffled_rows(replay_rows, rng),
            QuestionEncoder(self.tokenizer, self.config, rng).iter_short_answer_groups(),
            _iter_custom_groups(self, self.added_rows, rng),
        ]

    @cached_property
    def document_token_count(self) -> int:
        return sum(len(self.tokenizer.encode(document.text, verbose=False)) for document in self.documents)

    @cached_property
    def added_token_count(self) -> int:
        """The number of tokens in one epoch of `added_rows`."""
        if not self.added_rows:
            return 0
        texts, chat_rows = split_custom_rows(self.tokenizer, self.added_rows)
        text_tokens = sum(len(self.tokenizer.encode(text, verbose=False)) for _, text in texts)
        return text_tokens + sum(len(row.token_ids) for row in chat_rows)


def _iter_cue_groups(answers: str, data: TrainingData, rng: random.Random) -> RowGroups:
    negative_cues = cycle(rng.sample(data.negative_cues, len(data.negative_cues)))

    def generate_training_round(round_index: int) -> list[Question]:
        questions = data.question_sampler.generate_round(answers, round_index)
        questions = [question for question in questions if question.cue not in data.held_out_cues] or questions
        if not data.negative_cues:
            return questions
        negative_count = int(data.config.negative_ratio * len(questions) + rng.random())  # Stochastic rounding.
        return [*questions, *islice(negative_cues, negative_count)]

    return QuestionEncoder(data.tokenizer, data.config, rng).iter_groups(map(generate_training_round, count(1)))


def _iter_document_groups(data: TrainingData, rng: random.Random) -> RowGroups:
    texts = [
        (get_document_title(document) or get_document_file_name(document), document.text) for document in data.documents
    ]
    return iter_text_groups(data.tokenizer, texts, rng, window_tokens=data.config.text_window_tokens)


def split_custom_rows(
    tokenizer: PreTrainedTokenizerBase, rows: Sequence[CustomRow]
) -> tuple[list[tuple[str, str]], list[TokenRow]]:
    """Validate `rows`, and return their (topic, text) pairs and their tokenized assistant turns."""
    texts = [row for row in rows if isinstance(row, tuple)]
    chats = [row for row in rows if isinstance(row, list)]
    chat_rows = [row for chat in chats for row in iter_chat_rows(tokenizer, chat)]
    if not texts and not chat_rows:
        raise SentwiseError("rows contains no text, and no chat with an assistant turn")
    longest_chat = max((len(row.token_ids) for row in chat_rows), default=0)
    if longest_chat > _MAX_CUSTOM_CHAT_TOKENS:
        raise SentwiseError(f"a chat in rows has {longest_chat} tokens, and the maximum is {_MAX_CUSTOM_CHAT_TOKENS}")
    return texts, chat_rows


def _iter_custom_groups(data: TrainingData, rows: Sequence[CustomRow], rng: random.Random) -> RowGroups:
    texts, chat_rows = split_custom_rows(data.tokenizer, rows)
    streams = [
        iter_text_groups(data.tokenizer, texts, rng, window_tokens=data.config.text_window_tokens),
        cycle_shuffled_rows(chat_rows, rng),
    ]
    while True:
        [stream] = rng.choices(streams, weights=(len(texts), len(chat_rows)))
        yield next(stream)


ARMS: dict[str, Callable[[TrainingData, random.Random], RowGroups]] = {
    "quiz": partial(_iter_cue_groups, "asked"),
    "raw": _iter_document_groups,
    "random": partial(_iter_cue_groups, "random"),
    "tails": partial(_iter_cue_groups, "tails"),
    "rows": lambda data, rng: _iter_custom_groups(data, data.custom_rows, rng),
}
CUE_ARMS = frozenset({"quiz", "random", "tails"})
