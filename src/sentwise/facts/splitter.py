"""The `Splitter`: segments documents and splits each sentence into a prefix and a tail, with any model architecture."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sentwise.batching import batch_by_size, get_cpu_count, prefetch_results, validate_texts
from sentwise.boundaries.segmenter import BATCH_CHARACTERS, Segmenter
from sentwise.errors import SentwiseError, require_extra, require_positive
from sentwise.facts.markup_offsets import submit_as_plain_text
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY, PointerModel
from sentwise.facts.predictions import SplitPrediction, SplitterModel
from sentwise.facts.tails import strip_closing_punctuation
from sentwise.facts.windows import submit_in_windows
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest
from sentwise.notebook import FactList
from sentwise.records import Fact, Sentence, Span

_EMPTY_PREDICTION = SplitPrediction()


class Splitter:
    """Finds the fact in each sentence of English prose.

    Args:
        model: A model directory written by `train` or `bootstrap`. The default is the bundled model.
        min_confidence: The threshold for tails and spans, from 0 to 1. The default is the model's thresholds.
        spans: Whether to predict spans in addition to tails.
        segmenter: The sentence segmenter. The default is `Segmenter()`.
        device: "cpu", "cuda" or "cuda:N".
        threads: The number of inference threads. The default is the number of available CPUs.

    Attributes:
        counts: Running totals of "sentences", "facts", "windowed" (sentences longer than the model's window) and
            "discarded" (T5 outputs that could not be aligned with their sentence).
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        min_confidence: float | None = None,
        spans: bool = False,
        segmenter: Segmenter | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        require_positive(threads=threads)
        self.model = None if model is None else Path(model).absolute()
        self.model_directory = self.model or BUNDLED_SPLITTER_DIRECTORY
        manifest = read_manifest(self.model_directory / MODEL_MANIFEST, "splitter")
        self._requested_min_confidence = min_confidence
        self.min_confidence: float = manifest.get("min_confidence", 0.0) if min_confidence is None else min_confidence
        if not 0 <= self.min_confidence <= 1:
            raise SentwiseError(f"min_confidence must be from 0 to 1, got {self.min_confidence}")
        self.spans = spans
        self.device = device
        self.threads = threads
        self.segmenter = segmenter or Segmenter()
        self.counts: Counter[str] = Counter()
        # A model trained without span labels reports its tail as a span.
        self._reports_tail_as_span = spans and not manifest["spans"]
        architecture = manifest.get("arch")
        if architecture not in _MODEL_LOADERS:
            raise SentwiseError(
                f"{self.model_directory} has the unknown architecture {architecture!r}: upgrade sentwise"
            )
        self._model = _MODEL_LOADERS[architecture](
            self.model_directory, manifest, load_span_network=spans, device=device, threads=threads or get_cpu_count()
        )
        self.min_span_confidence = self.min_confidence
        if min_confidence is None and self._model.min_span_confidence is not None:
            self.min_span_confidence = self._model.min_span_confidence

    def __getstate__(self) -> dict[str, Any]:
        arguments = {name: getattr(self, name) for name in ("model", "spans", "segmenter", "device", "threads")}
        return arguments | {"min_confidence": self._requested_min_confidence}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Splitter.__init__(self, **state)

    def with_threads(self, threads: int) -> Splitter:
        """Return a copy of this splitter that uses `threads` inference threads."""
        arguments = self.__getstate__()
        arguments["threads"] = threads
        return Splitter(**arguments)

    def split(self, text: str, *, presplit: bool = False, keep_all: bool = False) -> list[Fact]:
        """Return the facts of one text.

        Args:
            text: The document.
            presplit: Treat `text` as one sentence instead of segmenting it.
            keep_all: Also return the sentences that have no fact.
        """
        return next(self.split_many([text], presplit=presplit, keep_all=keep_all))

    def split_many(
        self, texts: Iterable[str], *, presplit: bool = False, keep_all: bool = False
    ) -> Iterator[list[Fact]]:
        """Yield the facts of each of `texts`, lazily and in order. This is much faster than repeated `split` calls.

        `presplit` and `keep_all` are as in `split`.
        """
        batches = batch_by_size(validate_texts(texts), len, BATCH_CHARACTERS)
        return prefetch_results(self._submit_batch(batch, presplit, keep_all) for batch in batches)

    def _submit_batch(self, texts: list[str], presplit: bool, keep_all: bool) -> Callable[[], list[list[Fact]]]:
        documents = list(map(_wrap_as_sentence, texts) if presplit else self.segmenter.segment_many(texts))
        sentences = [sentence for document in documents for sentence in document]
        prose_texts = [sentence.text for sentence in sentences if sentence.kind == "prose"]
        submit = partial(submit_in_windows, self._model, include_spans=self.spans, counts=self.counts)
        wait_for_predictions = submit_as_plain_text(submit, prose_texts)

        def collect_facts() -> list[list[Fact]]:
            predictions = wait_for_predictions()
            prediction_iterator = iter(predictions)
            facts = [
                self._build_fact(sentence, next(prediction_iterator) if sentence.kind == "prose" else _EMPTY_PREDICTION)
                for sentence in sentences
            ]
            self.counts["sentences"] += len(sentences)
            self.counts["discarded"] += len([prediction for prediction in predictions if prediction.discarded])
            self.counts["facts"] += len([fact for fact in facts if fact.tail is not None])
            fact_iterator = iter(facts)
            return [
                FactList([fact for fact in islice(fact_iterator, len(document)) if keep_all or fact.tail or fact.spans])
                for document in documents
            ]

        return collect_facts

    def _build_fact(self, sentence: Sentence, prediction: SplitPrediction) -> Fact:
        start, end, text, _ = sentence
        tail_offset, confidence, predicted_spans, _ = prediction
        spans: tuple[Span, ...] = ()
        if predicted_spans:
            spans = tuple(
                [
                    Span(start + span_start, start + span_end, text[span_start:span_end], span_confidence)
                    for span_start, span_end, span_confidence in predicted_spans
                    if span_confidence >= self.min_span_confidence
                ]
            )
        if (
            tail_offset
            and confidence >= self.min_confidence
            and (tail := strip_closing_punctuation(text[tail_offset:]))
        ):
            tail_start = start + tail_offset
            if self._reports_tail_as_span:
                spans += (Span(tail_start, tail_start + len(tail), tail, confidence),)
            return Fact(start, end, text, text[:tail_offset].rstrip(), tail, tail_start, confidence, spans)
        return Fact(start, end, text, None, None, None, None, spans)


def _wrap_as_sentence(text: str) -> list[Sentence]:
    """Return the segmentation in which the stripped `text` is the only sentence."""
    sentence = text.strip()
    start = len(text) - len(text.lstrip()) if sentence else 0
    return [Sentence(start, start + len(sentence), sentence)]


def _load_t5_model(
    model_directory: Path, manifest: Mapping[str, Any], *, device: str, **_pointer_options: object
) -> SplitterModel:
    require_extra("train")
    from sentwise.facts.t5 import T5Splitter

    return T5Splitter(model_directory, manifest, device=device)


_MODEL_LOADERS: dict[str, Callable[..., SplitterModel]] = {"pointer": PointerModel, "t5": _load_t5_model}
