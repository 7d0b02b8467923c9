"""The interface between `Splitter` and a model architecture."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class SplitPrediction(NamedTuple):
    """A model's prediction for one sentence. Offsets are relative to that sentence.

    Attributes:
        tail_start: The offset of the tail, or 0 if the sentence has no tail.
        confidence: The model's confidence in `tail_start`.
        spans: The (start, end, confidence) of each span.
        discarded: True if a generative model's output could not be aligned with the sentence.
    """

    tail_start: int = 0
    confidence: float = 0.0
    spans: Sequence[tuple[int, int, float]] = ()
    discarded: bool = False


# Blocks until the submitted sentences are processed, and returns one prediction for each.
PendingPredictions = Callable[[], list[SplitPrediction]]


class SplitterModel(Protocol):
    """A model architecture that `Splitter` can run.

    Attributes:
        window: The maximum input length, in words.
        min_span_confidence: The default threshold for spans, or None if spans use the threshold for tails.
    """

    window: int
    min_span_confidence: float | None

    def submit(self, sentences: Sequence[str], include_spans: bool) -> PendingPredictions:
        """Start predicting `sentences`, which are stripped and have at most `window` words."""
