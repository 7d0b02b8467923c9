"""Windowed prediction for sentences longer than a model's input. The last window gives the tail, all give spans."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched, islice

from sentwise.facts.predictions import PendingPredictions, SplitPrediction, SplitterModel
from sentwise.neural.words import WORD_PATTERN

# A very large document is submitted in several calls, so that its words are never all in memory.
_MAX_SENTENCES_PER_CALL = 8192


def submit_in_windows(
    model: SplitterModel, sentences: Sequence[str], include_spans: bool, counts: Counter[str]
) -> PendingPredictions:
    """Call `model.submit` on `sentences` of any length. Add the number of split sentences to `counts["windowed"]`."""
    # A long sentence is replaced by its last window. Its other windows are appended after all sentences.
    model_inputs = list(sentences)
    windows_by_index = {}
    for index, sentence in enumerate(sentences):
        if len(sentence) > model.window and len(windows := _compute_windows(sentence, model.window)) > 1:
            if not include_spans:
                windows = windows[:1]
            windows_by_index[index] = windows
            window_texts = [sentence[start:end] for start, end in windows]
            model_inputs[index] = window_texts[0]
            model_inputs += window_texts[1:]
    counts["windowed"] += len(windows_by_index)
    pending = [
        model.submit(batch, include_spans) for batch in batched(model_inputs, _MAX_SENTENCES_PER_CALL, strict=False)
    ]

    def collect_predictions() -> list[SplitPrediction]:
        predictions = [prediction for wait_for_batch in pending for prediction in wait_for_batch()]
        appended_predictions = islice(predictions, len(sentences), None)
        for index, windows in windows_by_index.items():
            window_predictions = [predictions[index], *islice(appended_predictions, len(windows) - 1)]
            predictions[index] = _merge_predictions(windows, window_predictions)
        return predictions[: len(sentences)]

    return collect_predictions


def _merge_predictions(windows: list[tuple[int, int]], predictions: list[SplitPrediction]) -> SplitPrediction:
    """Merge the `predictions` for a sentence's `windows`. Both lists start with the last window."""
    spans = sorted(
        (window_start + start, window_start + end, confidence)
        for (window_start, _), prediction in zip(windows, predictions, strict=True)
        for start, end, confidence in prediction.spans
    )
    last_window_start, _ = windows[0]
    last_prediction = predictions[0]
    tail_start = last_window_start + last_prediction.tail_start if last_prediction.tail_start else 0
    return last_prediction._replace(tail_start=tail_start, spans=spans)


def _compute_windows(sentence: str, window_size: int) -> list[tuple[int, int]]:
    """Return the offsets of windows of at most `window_size` words that cover `sentence`, in reverse order."""
    words = WORD_PATTERN.findall(sentence)
    windows = []
    end = len(sentence)
    for end_index in range(len(words), 0, -window_size):
        text = "".join(words[max(end_index - window_size, 0) : end_index])
        windows.append((end - len(text.lstrip()), end))
        end -= len(text)
    return windows
