"""Pointer network inference: an ONNX encoder scores every word once, and NumPy decodes the tail and the spans.

All sentences of a batch have the same word count, so there is no padding and no result depends on other sentences.
If the splitter has a draft network, short sentences run through a cascade: the small draft network decides those on
which it is confident, and only the others reach the full network.
Batches run as single-threaded calls in a thread pool, while the calling thread reads, encodes and writes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sentwise.batching import bucket_by_length, get_thread_pool
from sentwise.errors import SentwiseError
from sentwise.facts.calibration import calibrate_probabilities
from sentwise.facts.language import LanguageDetector
from sentwise.facts.predictions import PendingPredictions, SplitPrediction
from sentwise.facts.spans import SPANS_SUBDIRECTORY, SpanNetwork
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest
from sentwise.neural.runtime import FloatArray, WordScorer
from sentwise.neural.words import WORD_PATTERN, EncodedWords, WordEncoder, compute_tail_mask, compute_word_offsets

# A word's output channels: the tail start logit, the span start logit, and a query and a key that score span ends.
TAIL_CHANNEL = 0
SPAN_START_CHANNEL = 1
_QUERY_SIZE = 23
QUERY_CHANNELS = slice(2, 2 + _QUERY_SIZE)
KEY_CHANNELS = slice(QUERY_CHANNELS.stop, QUERY_CHANNELS.stop + _QUERY_SIZE)
CHANNEL_COUNT = KEY_CHANNELS.stop
BUNDLED_SPLITTER_DIRECTORY = Path(__file__).parent.parent / "models" / "splitter"
# The draft network's directory within a splitter's directory. It has the splitter's tokenizer and only a tail channel.
DRAFT_SUBDIRECTORY = "draft"
# The draft network is rarely confident on a longer sentence, so running it there would cost more than it saves.
MAX_DRAFT_WORDS = 16
# The draft network decides a sentence if its best tail start has at least this probability.
MIN_DRAFT_PROBABILITY = 0.995

# The threshold for spans from the pointer network's span channels. A span network has a separate threshold.
_MIN_SPAN_CONFIDENCE = 0.3
_CONFIDENCE_DECIMALS = 4
_CPU_BATCH_WORDS = 1024
_GPU_BATCH_WORDS = 16384
# Up to this many sentences run in the calling thread, which is faster than waking the thread pool.
_MAX_INLINE_SENTENCES = 4


class PointerModel:
    """A pointer network `SplitterModel`.

    Args:
        model_directory: The splitter's directory.
        manifest: Its parsed `sentwise.json`.
        load_span_network: Whether to load the span network, if the directory has one.
        device: "cpu", "cuda" or "cuda:N".
        threads: The size of the thread pool.
    """

    def __init__(
        self, model_directory: Path, manifest: Mapping[str, Any], *, load_span_network: bool, device: str, threads: int
    ) -> None:
        self.window: int = manifest["window"]
        self._calibration: list[float] | None = manifest.get("calibration")
        self._has_span_channels: bool = manifest["spans"]
        self._threads = threads
        self._batch_words = _CPU_BATCH_WORDS if device == "cpu" else _GPU_BATCH_WORDS
        self.scorer = WordScorer(model_directory, device)
        try:
            self.encoder = WordEncoder(Tokenizer.from_file(str(model_directory / "tokenizer.json")))
        except Exception as error:  # `tokenizers` raises a bare Exception.
            raise SentwiseError(f"cannot load the splitter in {model_directory}: {error}") from error
        # A custom splitter may be trained on another language, so only the bundled one rejects non-English input.
        is_bundled = model_directory == BUNDLED_SPLITTER_DIRECTORY
        self._language_detector = LanguageDetector(self.encoder) if is_bundled else None
        self._draft_scorer: WordScorer | None = None
        if (model_directory / DRAFT_SUBDIRECTORY).is_dir():
            self._draft_scorer = WordScorer(model_directory / DRAFT_SUBDIRECTORY, device)
        self.span_network: SpanNetwork | None = None
        self.min_span_confidence: float | None = None
        if load_span_network and (model_directory / SPANS_SUBDIRECTORY).is_dir():
            self.span_network = SpanNetwork(model_directory / SPANS_SUBDIRECTORY, self.encoder, device)
            self.min_span_confidence = self.span_network.min_confidence

    def submit(self, sentences: Sequence[str], include_spans: bool) -> PendingPredictions:
        predict_batch = partial(self._predict_batch, include_spans=include_spans)
        return self.submit_batches(predict_batch, sentences, SplitPrediction())

    def submit_batches[Result](
        self,
        predict_batch: Callable[[EncodedWords], Iterable[Result]],
        sentences: Sequence[str],
        single_word_result: Result,
    ) -> Callable[[], list[Result]]:
        """Start `predict_batch` on length-bucketed batches, and return a function that waits for the results.

        Args:
            predict_batch: Returns one result for each encoded sentence of a batch.
            sentences: The stripped sentences. The results have the same order.
            single_word_result: The result for a sentence of fewer than two words, which is not run.
        """
        words = list(map(WORD_PATTERN.findall, sentences))
        batches = list(bucket_by_length(map(len, words), self._batch_words))
        use_pool = len(sentences) > _MAX_INLINE_SENTENCES and self._threads > 1
        map_batches = get_thread_pool(self._threads).map if use_pool else map
        encoded_batches = (self.encoder.encode([words[index] for index in batch]) for batch in batches)
        results_by_batch = map_batches(predict_batch, encoded_batches)

        def collect_results() -> list[Result]:
            results = [single_word_result] * len(sentences)
            for batch, batch_results in zip(batches, results_by_batch, strict=True):
                for index, result in zip(batch, batch_results, strict=True):
                    results[index] = result
            return results

        return collect_results

    def predict_tail_probabilities(self, scores: FloatArray, encoded_words: EncodedWords) -> FloatArray:
        """Return the probability that the tail starts at each of `encoded_words`. Position 0 means "no fact"."""
        return compute_tail_probabilities(scores, self._compute_tail_mask(encoded_words))

    def _compute_tail_mask(self, encoded_words: EncodedWords) -> NDArray[np.bool_]:
        tail_mask = compute_tail_mask(encoded_words)
        if self._language_detector:
            tail_mask[self._language_detector.is_non_english(encoded_words), 1:] = False
        return tail_mask

    def _run_cascade(self, encoded_words: EncodedWords) -> FloatArray:
        """Return the tail probabilities of the draft network where it is confident, and else of the full network."""
        tail_mask = self._compute_tail_mask(encoded_words)
        if self._draft_scorer is None or encoded_words.shape[1] > MAX_DRAFT_WORDS:
            return compute_tail_probabilities(self.scorer(encoded_words), tail_mask)
        probabilities = compute_tail_probabilities(self._draft_scorer(encoded_words), tail_mask)
        is_uncertain = probabilities.max(1) < MIN_DRAFT_PROBABILITY
        if is_uncertain.any():
            scores = self.scorer(encoded_words[is_uncertain])
            probabilities[is_uncertain] = compute_tail_probabilities(scores, tail_mask[is_uncertain])
        return probabilities

    def _predict_batch(self, encoded_words: EncodedWords, include_spans: bool) -> list[SplitPrediction]:
        sentence_count, word_count = encoded_words.shape[:2]
        word_starts, word_ends = compute_word_offsets(encoded_words)
        uses_span_channels = include_spans and self._has_span_channels and not self.span_network
        if uses_span_channels:
            scores = self.scorer(encoded_words)
            probabilities = self.predict_tail_probabilities(scores, encoded_words)
        else:
            probabilities = self._run_cascade(encoded_words)
        # A tail is predicted if the total probability of all start positions exceeds that of "no tail".
        tail_positions = np.where(probabilities[:, 0] < 0.5, probabilities[:, 1:].argmax(1) + 1, 0)
        tail_indices = (np.arange(sentence_count), tail_positions)
        tail_starts = word_starts[tail_indices].tolist()
        calibrated = calibrate_probabilities(probabilities[tail_indices], word_count, self._calibration)
        confidences = calibrated.round(_CONFIDENCE_DECIMALS).tolist()

        if include_spans and self.span_network:
            span_scores = self.span_network.scorer(encoded_words)
            first_words, last_words, span_confidences = self.span_network.rank_spans(span_scores, encoded_words)
            span_mask = span_confidences > 0
            # Scale by the probability that the sentence has a fact, which suppresses spans in greetings and the like.
            span_confidences = span_confidences * (1 - probabilities[:, :1])
        elif uses_span_channels:
            start_probabilities, last_words, end_probabilities = compute_span_probabilities(scores)
            first_words = np.indices(last_words.shape)[1, ...]
            span_confidences = (start_probabilities * end_probabilities).astype(np.float64).round(_CONFIDENCE_DECIMALS)
            span_mask = span_confidences >= _MIN_SPAN_CONFIDENCE
        else:
            return list(map(SplitPrediction, tail_starts, confidences, strict=True))

        sentence_indices = span_mask.nonzero()[0]
        spans: list[list[tuple[int, int, float]]] = [[] for _ in range(sentence_count)]
        for sentence_index, start, end, confidence in zip(
            sentence_indices.tolist(),
            word_starts[sentence_indices, first_words[span_mask]].tolist(),
            word_ends[sentence_indices, last_words[span_mask]].tolist(),
            span_confidences[span_mask].round(_CONFIDENCE_DECIMALS).tolist(),
            strict=True,
        ):
            spans[sentence_index].append((start, end, confidence))
        return list(map(SplitPrediction, tail_starts, confidences, map(sorted, spans), strict=True))


@cache
def load_bundled_pointer(threads: int) -> PointerModel:
    """Return the bundled pointer and span networks on the CPU, cached for each value of `threads`."""
    manifest = read_manifest(BUNDLED_SPLITTER_DIRECTORY / MODEL_MANIFEST, "splitter")
    return PointerModel(BUNDLED_SPLITTER_DIRECTORY, manifest, load_span_network=True, device="cpu", threads=threads)


def compute_tail_probabilities(scores: FloatArray, tail_mask: NDArray[np.bool_]) -> FloatArray:
    """Return the softmax of the tail start logits in `scores` over the positions that `tail_mask` allows."""
    logits = np.where(tail_mask, scores[..., TAIL_CHANNEL], -np.inf)
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def compute_span_probabilities(scores: FloatArray) -> tuple[FloatArray, NDArray[np.intp], FloatArray]:
    """Decode the span channels of `scores`.

    The end is a stick-breaking distribution: a span ends at a word if it stops there and at no earlier word, which
    favours the nearest plausible end.

    Returns:
        For each word: the probability that a span starts there, that span's most probable last word, and the
        probability of that last word.
    """
    stop_logits = scores[..., QUERY_CHANNELS] @ scores[..., KEY_CHANNELS].swapaxes(-1, -2)
    is_valid_end = np.triu(np.ones(stop_logits.shape[-2:], bool))
    continue_log_probs = np.where(is_valid_end, -np.logaddexp(0, stop_logits), 0)
    end_log_probs = np.where(is_valid_end, stop_logits + continue_log_probs.cumsum(-1), -np.inf)
    start_probabilities = np.exp(-np.logaddexp(0, -scores[..., SPAN_START_CHANNEL]))
    return start_probabilities, end_log_probs.argmax(-1), np.exp(end_log_probs.max(-1))
