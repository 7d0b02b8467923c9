"""The built-in answer selectors: the span network's ranking, and two controls."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sentwise.batching import batch_by_size, prefetch_results
from sentwise.facts.pointer import load_bundled_pointer
from sentwise.facts.spans import RankedSpans
from sentwise.facts.statements import Statement
from sentwise.neural.runtime import FloatArray
from sentwise.neural.words import ALNUM_COLUMN, EMBEDDING_COLUMN_COUNT, EncodedWords
from sentwise.questions.answers import extract_answers
from sentwise.questions.predictions import SentencePrediction, SpanStrategy, predict_sentences
from sentwise.questions.protocols import AnswerSelection, AnswerSelector, QuizConfig

_BATCH_CHARACTERS = 100_000
_MIN_WORD_COUNT = 4
_MIN_SPAN_PROBABILITY = 0.015


@dataclass(frozen=True)
class SpanAnswerSelector:
    """An `AnswerSelector` that runs the bundled networks.

    Attributes:
        name: The value of the `answers` option.
        span_strategy: Derives the candidate spans from the networks' output.
    """

    name: str
    span_strategy: SpanStrategy

    def select_answers(self, statements: Iterable[Statement], config: QuizConfig) -> Iterator[AnswerSelection | None]:
        batches = batch_by_size(statements, lambda statement: len(statement.text), _BATCH_CHARACTERS)
        return prefetch_results(self._submit_batch(batch, config) for batch in batches)

    def _submit_batch(
        self, statements: list[Statement], config: QuizConfig
    ) -> Callable[[], Iterator[AnswerSelection | None]]:
        pointer = load_bundled_pointer(config.threads)
        predict_batch = partial(predict_sentences, pointer, self.span_strategy)
        texts = [statement.text for statement in statements]
        wait_for_predictions = pointer.submit_batches(predict_batch, texts, None)
        return lambda: map(_build_selection, statements, wait_for_predictions(), strict=True)


def _build_selection(statement: Statement, prediction: SentencePrediction | None) -> AnswerSelection | None:
    # The fact probability is exactly 0 for a sentence in another language.
    if prediction is None or len(prediction.word_starts) < _MIN_WORD_COUNT or prediction.fact_probability <= 0:
        return None
    return AnswerSelection(statement, extract_answers(statement, prediction, _MIN_SPAN_PROBABILITY), prediction)


def _select_ranked_spans(
    ranked_spans: RankedSpans, tail_probabilities: FloatArray, encoded_words: EncodedWords
) -> RankedSpans:
    """Return `ranked_spans` unchanged."""
    return ranked_spans


def _select_random_spans(
    ranked_spans: RankedSpans, tail_probabilities: FloatArray, encoded_words: EncodedWords
) -> RankedSpans:
    """Move each of `ranked_spans` to a random position, keeping its length and probability."""
    extents = (ranked_spans.last_words - ranked_spans.first_words).clip(0)
    seeds = [zlib.crc32(sentence[:, :EMBEDDING_COLUMN_COUNT].tobytes()) for sentence in encoded_words]
    samples = np.array([np.random.default_rng(seed).random(extents.shape[1]) for seed in seeds])
    first_words = (samples * (encoded_words.shape[1] - extents)).astype(np.intp)
    return RankedSpans(first_words, first_words + extents, ranked_spans.probabilities)


def _select_tail_spans(
    ranked_spans: RankedSpans, tail_probabilities: FloatArray, encoded_words: EncodedWords
) -> RankedSpans:
    """Return each sentence's most probable tail as its only span."""
    sentence_count, word_count = encoded_words.shape[:2]
    first_words = tail_probabilities[:, 1:].argmax(1) + 1
    last_words = word_count - 1 - encoded_words[:, ::-1, ALNUM_COLUMN].argmax(1)
    return RankedSpans(first_words[:, None], last_words[:, None], np.ones((sentence_count, 1)))


# "random" and "tails" are experimental controls for "asked".
ANSWER_SELECTORS: dict[str, AnswerSelector] = {
    selector.name: selector
    for selector in (
        SpanAnswerSelector("asked", _select_ranked_spans),
        SpanAnswerSelector("random", _select_random_spans),
        SpanAnswerSelector("tails", _select_tail_spans),
    )
}
