"""The networks' output for each sentence: candidate answer spans, and logits for the wording of their questions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentwise.facts.channels import WORD_CLASS_CHANNELS, compute_question_word_logits, compute_repeat_logits
from sentwise.facts.pointer import PointerModel
from sentwise.facts.spans import RankedSpans
from sentwise.neural.runtime import FloatArray
from sentwise.neural.words import EncodedWords, compute_word_offsets

# Maps a batch's ranked spans, tail probabilities and encoded words to its candidate answer spans.
SpanStrategy = Callable[[RankedSpans, FloatArray, EncodedWords], RankedSpans]


class SentencePrediction(NamedTuple):
    """The networks' output for one sentence.

    Attributes:
        fact_probability: The probability that the sentence states a fact.
        word_starts: The start offset of each word.
        word_ends: The end offset of each word.
        first_words: The position of each span's first word, by rank.
        last_words: The position of each span's last word, by rank.
        span_probabilities: The probability of each span, by rank.
        question_word_logits: The logits of `QUESTION_WORDS`, with shape [rank, question word].
        repeat_logits: The log-odds that a question repeats a word, with shape [rank, word].
        word_classes: The class of each word.
    """

    fact_probability: float
    word_starts: NDArray[np.int64]
    word_ends: NDArray[np.int64]
    first_words: NDArray[np.intp]
    last_words: NDArray[np.intp]
    span_probabilities: NDArray[np.float64]
    question_word_logits: FloatArray
    repeat_logits: FloatArray
    word_classes: NDArray[np.intp]


def predict_sentences(
    pointer: PointerModel, span_strategy: SpanStrategy, encoded_words: EncodedWords
) -> Iterator[SentencePrediction]:
    """Run both networks of `pointer` on the batch `encoded_words`, and score the spans that `span_strategy` selects.

    The networks run in the calling thread, and the scoring in the thread that consumes the result. In a worker thread,
    each NumPy call would wait for the GIL while the consumer is busy.
    """
    assert pointer.span_network
    tail_scores = pointer.scorer(encoded_words)
    span_scores = pointer.span_network.scorer(encoded_words)
    return _iter_predictions(pointer, span_strategy, encoded_words, tail_scores, span_scores)


def _iter_predictions(
    pointer: PointerModel,
    span_strategy: SpanStrategy,
    encoded_words: EncodedWords,
    tail_scores: FloatArray,
    scores: FloatArray,
) -> Iterator[SentencePrediction]:
    assert pointer.span_network
    tail_probabilities = pointer.predict_tail_probabilities(tail_scores, encoded_words)
    spans = span_strategy(pointer.span_network.rank_spans(scores, encoded_words), tail_probabilities, encoded_words)
    shape = spans.first_words.shape
    span_indices = (np.indices(shape)[0].ravel(), spans.first_words.ravel(), spans.last_words.ravel())
    fact_probabilities = (1 - tail_probabilities[:, 0]).tolist()
    word_starts, word_ends = compute_word_offsets(encoded_words)
    yield from map(
        SentencePrediction,
        fact_probabilities,
        word_starts,
        word_ends,
        spans.first_words,
        spans.last_words,
        spans.probabilities,
        compute_question_word_logits(scores, *span_indices).reshape(*shape, -1),
        compute_repeat_logits(scores, *span_indices).reshape(*shape, -1),
        scores[..., WORD_CLASS_CHANNELS].argmax(-1),
        strict=True,
    )
