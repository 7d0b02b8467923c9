"""Span network inference: ranks a sentence's spans by the probability that a question has each as its answer."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentwise.facts.calibration import calibrate_probabilities
from sentwise.facts.channels import MASKED_LOGIT, compute_span_logits
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest
from sentwise.neural.runtime import FloatArray, WordScorer
from sentwise.neural.words import ALNUM_COLUMN, FIRST_PIECE_COLUMN, SECOND_PIECE_COLUMN, EncodedWords, WordEncoder

# The span network's directory within a splitter's directory. Both networks use the splitter's tokenizer.
SPANS_SUBDIRECTORY = "spans"
MAX_SPANS_PER_SENTENCE = 10

_MIN_RELATIVE_LOGIT = -50
_MIN_NORMALIZER = 1e-30
# A span keeps its leading article if that form has at least this fraction of the other form's probability.
# The ratio is below 1 because the answers in the training data often omit an article that readers expect.
_MIN_ARTICLE_RATIO = 0.2


class RankedSpans(NamedTuple):
    """The top spans of a batch. Each array has shape [sentence, rank].

    Attributes:
        first_words: The position of each span's first word.
        last_words: The position of each span's last word.
        probabilities: Each span's calibrated probability, or 0 at a rank that has no span.
    """

    first_words: NDArray[np.intp]
    last_words: NDArray[np.intp]
    probabilities: NDArray[np.float64]


class SpanNetwork:
    """The span network of a splitter.

    Args:
        model_directory: The splitter's `spans/` subdirectory.
        encoder: The splitter's word encoder.
        device: "cpu", "cuda" or "cuda:N".
    """

    def __init__(self, model_directory: Path, encoder: WordEncoder, device: str) -> None:
        manifest = read_manifest(model_directory / MODEL_MANIFEST, "span network")
        self.min_confidence: float = manifest["min_confidence"]
        self._calibration: list[float] | None = manifest.get("calibration")
        self.scorer = WordScorer(model_directory, device)
        self._article_ids = encoder.encode([["a", "an", "the"]])[0, :, FIRST_PIECE_COLUMN]

    def rank_spans(self, scores: FloatArray, encoded_words: EncodedWords) -> RankedSpans:
        """Return each sentence's top spans in descending probability. `scores` is `scorer(encoded_words)`."""
        sentence_count, word_count = encoded_words.shape[:2]
        probabilities = self._compute_probabilities(scores, encoded_words).reshape(sentence_count, -1)
        pivot = min(MAX_SPANS_PER_SENTENCE, probabilities.shape[1] - 1)
        top_indices = np.argpartition(-probabilities, pivot)[:, :MAX_SPANS_PER_SENTENCE]
        order = np.take_along_axis(-probabilities, top_indices, 1).argsort(kind="stable")
        top_indices = np.take_along_axis(top_indices, order, 1)
        raw_probabilities = np.take_along_axis(probabilities, top_indices, 1)
        calibrated = calibrate_probabilities(raw_probabilities, word_count, self._calibration)
        first_words, last_words = np.divmod(top_indices, word_count)
        return RankedSpans(first_words, last_words, np.where(raw_probabilities > 0, calibrated, 0.0))

    def _compute_probabilities(self, scores: FloatArray, encoded_words: EncodedWords) -> FloatArray:
        """Return the softmax over the spans that have a content word, with shape [sentence, first word, last word]."""
        logits = compute_span_logits(scores)
        is_single_piece = encoded_words[..., SECOND_PIECE_COLUMN] == 0
        is_article = (encoded_words[..., FIRST_PIECE_COLUMN, None] == self._article_ids).any(-1) & is_single_piece
        content_counts = ((encoded_words[..., ALNUM_COLUMN] > 0) & ~is_article).astype(np.int64)
        cumulative_counts = content_counts.cumsum(-1)
        has_content = cumulative_counts[:, None, :] > (cumulative_counts - content_counts)[:, :, None]
        probabilities = np.exp((logits - logits.max((1, 2), keepdims=True)).clip(_MIN_RELATIVE_LOGIT))
        probabilities *= has_content & (logits > MASKED_LOGIT / 2)  # A multiplicative mask.
        probabilities /= probabilities.sum((1, 2), keepdims=True).clip(_MIN_NORMALIZER)
        _merge_article_variants(probabilities, is_article)
        return probabilities


def _merge_article_variants(probabilities: FloatArray, is_article: NDArray[np.bool_]) -> None:
    """Merge in place each pair of spans that differ only by a leading article: one gets their total probability."""
    sentence_indices, article_positions = np.nonzero(is_article[:, :-1] & ~is_article[:, 1:])
    with_article = probabilities[sentence_indices, article_positions]
    without_article = probabilities[sentence_indices, article_positions + 1]
    total = with_article + without_article
    keeps_article = with_article >= _MIN_ARTICLE_RATIO * without_article
    probabilities[sentence_indices, article_positions] = np.where(keeps_article, total, 0)
    probabilities[sentence_indices, article_positions + 1] = np.where(keeps_article, 0, total)
