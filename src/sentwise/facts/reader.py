"""The extractive reader at inference: it answers a question from a context with a span, yes or no, or nothing."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

from sentwise.batching import get_cpu_count, get_thread_pool
from sentwise.errors import SentwiseError, require_positive
from sentwise.facts.calibration import calibrate_probabilities
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest
from sentwise.neural.runtime import FloatArray, create_session

BUNDLED_READER_DIRECTORY = Path(__file__).parent.parent / "models" / "reader"
LABELS = ("none", "span", "yes", "no")
MAX_TOKENS = 256
MAX_ANSWER_TOKENS = 48
# No token is longer than this on average in real text, so later characters would be truncated anyway.
_MAX_CHARACTERS = 20 * MAX_TOKENS


class ReaderPrediction(NamedTuple):
    """The reader's best answer to a question from one context.

    Attributes:
        label: "span", or "yes" or "no" for a yes/no question.
        start: The offset in the context at which the best span starts. It is meaningful only for the label "span".
        end: The offset at which that span ends.
        confidence: The calibrated probability that the context answers the question and this answer is correct.
        answerable_probability: The network's probability that the context answers the question.
    """

    label: Literal["span", "yes", "no"]
    start: int
    end: int
    confidence: float
    answerable_probability: float


class ExtractiveReader:
    """A small cross-encoder in ONNX Runtime. Each pair runs alone, so no result depends on the other pairs.

    Args:
        model_directory: A reader's directory. By default, the bundled reader.
        threads: How many pairs `read_many` reads at once. By default, the number of CPUs.
    """

    def __init__(self, model_directory: str | os.PathLike[str] | None = None, *, threads: int | None = None) -> None:
        require_positive(threads=threads)
        self.model_directory = Path(model_directory or BUNDLED_READER_DIRECTORY)
        self._threads = threads or get_cpu_count()
        self._calibration: dict[str, list[float]] = read_manifest(self.model_directory / MODEL_MANIFEST, "reader")[
            "calibration"
        ]
        self._session = create_session(self.model_directory, "cpu")
        try:
            self._tokenizer = Tokenizer.from_file(str(self.model_directory / "tokenizer.json"))
        except Exception as error:  # tokenizers raises Exception itself.
            raise SentwiseError(f"cannot load the reader in {self.model_directory}: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def read(self, question: str, context: str) -> ReaderPrediction:
        """Answer `question` from `context`. The longer of the two is truncated until they fit in `MAX_TOKENS`."""
        return next(self.submit_pairs([(question, context)], threads=1))

    def read_many(self, pairs: Iterable[tuple[str, str]]) -> list[ReaderPrediction]:
        """Return the prediction for each (question, context) of `pairs`, in order."""
        return list(self.submit_pairs(pairs, threads=self._threads))

    def submit_pairs(self, pairs: Iterable[tuple[str, str]], *, threads: int) -> Iterator[ReaderPrediction]:
        """Start to read `pairs` in a pool of `threads`, and return an iterator that waits for the predictions.

        The pool runs only the network. Each NumPy call there would wait for the GIL while the caller is busy.
        """
        encodings = [
            self._tokenizer.encode(_sanitize_text(question), _sanitize_text(context)) for question, context in pairs
        ]
        inputs = [
            {"input_ids": np.array([item.ids]), "token_type_ids": np.array([item.type_ids])} for item in encodings
        ]
        map_function = get_thread_pool(threads).map if threads > 1 else map
        return map(self._decode_logits, encodings, map_function(partial(self._session.run, None), inputs), strict=True)

    def _decode_logits(self, encoding: Encoding, outputs: list[FloatArray]) -> ReaderPrediction:
        label_logits, span_logits = outputs
        none_probability, span_probability, yes_probability, no_probability = _compute_softmax(label_logits[0]).tolist()
        start, end, best_span_probability = _find_best_span(span_logits[0], encoding)
        label: Literal["span", "yes", "no"] = "span"
        probability = span_probability * best_span_probability
        if yes_probability + no_probability > span_probability:
            label = "yes" if yes_probability >= no_probability else "no"
            probability = max(yes_probability, no_probability)
        weights = self._calibration.get("span" if label == "span" else "yes_no")
        confidence = float(calibrate_probabilities(np.array(probability), len(encoding), weights))
        return ReaderPrediction(label, start, end, confidence if probability else 0.0, 1 - none_probability)


def _sanitize_text(text: str) -> str:
    """Truncate `text` and replace its lone surrogates, which tokenizers rejects. Offsets do not change."""
    return text[:_MAX_CHARACTERS].encode(errors="replace").decode()


def _compute_softmax(logits: FloatArray) -> FloatArray:
    weights = np.exp(logits - logits.max(0))
    return weights / weights.sum(0)


def _find_best_span(span_logits: FloatArray, encoding: Encoding) -> tuple[int, int, float]:
    """Return the offsets and the probability of the most probable span of whole words in the context."""
    first_position = encoding.type_ids.index(1)
    context_positions = slice(first_position, len(encoding) - 1)
    offsets = encoding.offsets[context_positions]
    if not offsets:
        return 0, 0, 0.0
    probabilities = _compute_softmax(span_logits[context_positions])
    word_ids = np.array(encoding.word_ids[context_positions])
    is_word_boundary = np.concatenate([[True], word_ids[1:] != word_ids[:-1], [True]])
    start_probabilities = np.where(is_word_boundary[:-1], probabilities[:, 0], 0)
    end_probabilities = np.where(is_word_boundary[1:], probabilities[:, 1], 0)
    span_probabilities = np.tril(np.triu(np.outer(start_probabilities, end_probabilities)), MAX_ANSWER_TOKENS - 1)
    first, last = divmod(int(span_probabilities.argmax()), len(offsets))
    return offsets[first][0], offsets[last][1], float(span_probabilities[first, last])
