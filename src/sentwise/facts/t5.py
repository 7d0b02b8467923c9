"""The paper's splitter: T5 generates the tail, which is accepted only if it is a word sequence of the sentence."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sentwise.facts.predictions import PendingPredictions, SplitPrediction
from sentwise.facts.tails import strip_closing_punctuation
from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.neural.words import WORD_PATTERN


class T5Splitter:
    """A generative `SplitterModel`.

    Args:
        model_directory: The directory of a T5 splitter.
        manifest: Its parsed `sentwise.json`.
        device: The torch device.
    """

    min_span_confidence: float | None = None

    def __init__(self, model_directory: Path, manifest: Mapping[str, Any], *, device: str) -> None:
        self.window: int = manifest["window"]
        self._model = Seq2Seq(model_directory, device)

    def submit(self, sentences: Sequence[str], include_spans: bool) -> PendingPredictions:
        generations = self._model.generate([sentence.encode(errors="replace").decode() for sentence in sentences])
        predictions = [
            locate_answer(sentence, generation.text, round(generation.probability, 4))
            for sentence, generation in zip(sentences, generations, strict=True)
        ]
        if not include_spans:
            predictions = [prediction._replace(spans=()) for prediction in predictions]
        return lambda: predictions


def locate_answer(sentence: str, answer: str, confidence: float) -> SplitPrediction:
    """Align the generated `answer` with its last occurrence in `sentence`.

    It is a tail if it ends the sentence, and otherwise a span. An empty `answer` means that there is no fact.
    """
    answer_words = [word.strip() for word in WORD_PATTERN.findall(strip_closing_punctuation(answer))]
    if not answer_words:
        return SplitPrediction()
    matches = list(WORD_PATTERN.finditer(sentence))
    words = [match[0].lstrip() for match in matches]
    answer_length = len(answer_words)
    candidate_indices = range(len(words) - answer_length, -1, -1)
    first_index = next((i for i in candidate_indices if words[i : i + answer_length] == answer_words), None)
    if first_index is None:
        return SplitPrediction(discarded=True)
    start = matches[first_index].end() - len(words[first_index])
    end = matches[first_index + answer_length - 1].end()
    if strip_closing_punctuation(sentence[end:]):
        return SplitPrediction(spans=[(start, end, confidence)])
    if sentence[start - 1 : start].isspace():
        return SplitPrediction(start, confidence)
    return SplitPrediction(discarded=True)
