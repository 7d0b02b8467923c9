"""The public segmenter, which splits texts into sentences with offsets and drops no non-whitespace character."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from sentwise.batching import get_cpu_count, validate_texts
from sentwise.boundaries.abbreviations import Abbreviations
from sentwise.boundaries.batch import Batch
from sentwise.boundaries.classifier import BUNDLED_SEGMENTER_DIRECTORY, load_bundled_classifier, load_classifier
from sentwise.boundaries.incremental import IncrementalScanner
from sentwise.boundaries.stream import SentenceStream
from sentwise.boundaries.tagger import TOKENIZER_FILENAME, Tagger, load_bundled_tagger
from sentwise.errors import require_positive
from sentwise.records import Sentence

BATCH_CHARACTERS = 1 << 18
# Batches in `segment_many` are larger, to amortize the latency of waking a worker thread.
_ROUND_CHARACTERS = 2 * BATCH_CHARACTERS
_WORKER_BATCH_CHARACTERS = _ROUND_CHARACTERS * 5 // 8
# Building `Sentence` objects takes about a quarter of the time and holds the GIL, so more threads give no speedup.
_MAX_THREADS = 4


class Segmenter:
    """Finds sentences, and structural units such as headings and code blocks, in any supported language.

    Args:
        model: A model directory written by `sentwise train-segmenter`, or None for the bundled model.
        abbreviations: Words after which a sentence ends only at a line break. Matching ignores case.

    Attributes:
        model: The absolute path of `model`, or None for the bundled model.
        model_directory: The directory that the weights were loaded from.
        abbreviations: The normalized abbreviations: lowercase, sorted, and each with one trailing period.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None, *, abbreviations: Iterable[str] = ()) -> None:
        self.model = None if model is None else Path(model).absolute()
        self.model_directory = self.model or BUNDLED_SEGMENTER_DIRECTORY
        self._abbreviations = Abbreviations(validate_texts(abbreviations, "abbreviations"))
        self.abbreviations = self._abbreviations.words
        classifier = load_bundled_classifier() if self.model is None else load_classifier(self.model)
        self._kernel = classifier.kernel
        self._tagger = _select_tagger(self.model, classifier.edition)
        self._split_unpunctuated = None if self._tagger is None else self._tagger.split_sentence

    def __getstate__(self) -> tuple[Path | None, tuple[str, ...]]:
        return self.model, self.abbreviations

    def __setstate__(self, state: tuple[Path | None, tuple[str, ...]]) -> None:
        model, abbreviations = state
        Segmenter.__init__(self, model, abbreviations=abbreviations)

    def segment(self, text: str) -> list[Sentence]:
        """Return the sentences and structural units of `text`, in order."""
        sentences = self._kernel.segment_text(text, self._split_unpunctuated)
        return self._abbreviations.merge_sentences(text, sentences) if self.abbreviations else sentences

    def segment_many(self, texts: Iterable[str], *, threads: int | None = None) -> Iterator[list[Sentence]]:
        """Return a lazy iterator over the sentences of each text, in input order.

        Args:
            texts: The strings to segment.
            threads: The number of threads. The default is the CPU count, up to four.
        """
        require_positive(threads=threads)
        validate_texts(texts)
        thread_count = threads or min(get_cpu_count(), _MAX_THREADS)
        return chain.from_iterable(self._iter_batches(iter(texts), thread_count))

    def stream(self, *, eager: bool = False) -> SentenceStream:
        """Return a stream that takes chunks of text and returns each sentence once further input cannot change it.

        Args:
            eager: Also return a sentence earlier, as soon as the model predicts its boundary with high confidence.
        """
        return SentenceStream(partial(IncrementalScanner, self._kernel, eager), self._abbreviations, self._tagger)

    def _iter_batches(self, texts: Iterator[str], thread_count: int) -> Iterator[Iterable[list[Sentence]]]:
        """Yield scanned batches of `texts`.

        Worker threads scan one round ahead. The calling thread scans a smaller batch, and builds every `Sentence`.
        """

        def submit_round() -> list[Callable[[], Batch]]:
            """Consume one batch per thread, and return a function for each that blocks until it is scanned."""
            local_batch = Batch(self._kernel, texts, _ROUND_CHARACTERS // (thread_count + 1), self._split_unpunctuated)
            if not local_batch:
                return []
            getters = [local_batch.scan_texts]
            for _ in range(thread_count - 1):
                if batch := Batch(self._kernel, texts, _WORKER_BATCH_CHARACTERS, self._split_unpunctuated):
                    getters.append(pool.submit(batch.scan_texts).result)
            return getters

        with ThreadPoolExecutor(max(thread_count - 1, 1), "sentwise-segment") as pool:
            next_round = submit_round()
            while current_round := next_round:
                next_round = submit_round()
                for get_batch in current_round:
                    batch = get_batch()
                    if self.abbreviations:
                        yield map(self._abbreviations.merge_sentences, batch.texts, batch, strict=True)
                    else:
                        yield batch


def _select_tagger(model_directory: Path | None, edition: int) -> Tagger | None:
    """Return the tagger in `model_directory`, or else the bundled one. Edition 1 predates the tagger and has none."""
    if model_directory is not None and (model_directory / TOKENIZER_FILENAME).exists():
        return Tagger(model_directory)
    return load_bundled_tagger() if edition > 1 else None
