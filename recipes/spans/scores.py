"""Evaluate the bundled span network: python -m recipes.spans.scores DATA"""

import math
import sys
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.data import read_jsonl
from recipes.spans.finetune import load_manual_labels
from recipes.spans.questions import QuestionLabel, load_question_labels
from sentwise import Splitter
from sentwise.evaluation.answers import normalize_answer
from sentwise.neural.words import WORD_PATTERN

_TOP_K_VALUES = (1, 2, 4, 10)
_CALIBRATION_BIN_EDGES = (0, 0.05, 0.1, 0.2, 0.4, 1)


def compute_answer_recall(data_directory: Path, model_directory: Path | None = None) -> dict[int, float]:
    """Return, for each k, the percentage of the development set's answers that are among a sentence's top k spans."""
    passages = read_jsonl(data_directory / "teach/squad_200/passages.jsonl.gz")
    splitter = Splitter(model_directory, spans=True, min_confidence=0)
    answer_ranks = []
    for passage, facts in zip(passages, splitter.split_many(passage["text"] for passage in passages), strict=True):
        ranked_spans = [
            (rank, normalize_answer(span.text))
            for fact in facts
            for rank, span in enumerate(sorted(fact.spans, key=lambda span: -span.confidence))
        ]
        for question in passage["questions"]:
            expected = normalize_answer(question["answer"])
            answer_ranks.append(min((rank for rank, text in ranked_spans if text == expected), default=math.inf))
    return _compute_recall(answer_ranks)


def _compute_recall(answer_ranks: list[float]) -> dict[int, float]:
    return {top_k: round(100 * float(np.mean(np.array(answer_ranks) < top_k)), 1) for top_k in _TOP_K_VALUES}


class _SpanOutcome(NamedTuple):
    confidence: float
    word_count: int
    is_correct: bool


def _iter_span_outcomes(
    labels_by_sentence: dict[str, list[QuestionLabel]], model_directory: Path | None
) -> Iterator[list[_SpanOutcome]]:
    """Yield, for each question, the outcome of each span of its sentence."""
    splitter = Splitter(model_directory, spans=True, min_confidence=0)
    predictions = splitter.split_many(labels_by_sentence, presplit=True, keep_all=True)
    for (sentence, labels), [fact] in zip(labels_by_sentence.items(), predictions, strict=True):
        words = WORD_PATTERN.findall(sentence)
        for label in labels:
            expected = normalize_answer("".join(words[label.first_word : label.last_word + 1]))
            yield [
                _SpanOutcome(span.confidence, len(words), normalize_answer(span.text) == expected)
                for span in fact.spans
            ]


def collect_span_outcomes(data_directory: Path, model_directory: Path | None = None) -> tuple[np.ndarray, ...]:
    """Return the calibration data, with one element for each held-out question and each span of its sentence.

    Returns:
        The span's confidence, the sentence's word count, and whether the span is the question's answer.
    """
    labels_by_sentence = load_question_labels(data_directory, held_out=True)
    outcomes = chain.from_iterable(_iter_span_outcomes(labels_by_sentence, model_directory))
    return tuple(map(np.array, zip(*outcomes, strict=True)))


def compute_manual_recall(model_directory: Path | None = None) -> dict[int, float]:
    """Return the same recall as `compute_answer_recall` for the held-out pages of the model-written manuals."""
    outcomes = _iter_span_outcomes(load_manual_labels(held_out=True), model_directory)
    answer_ranks = [
        min((rank for rank, outcome in enumerate(sorted(spans, reverse=True)) if outcome.is_correct), default=math.inf)
        for spans in outcomes
    ]
    return _compute_recall(answer_ranks)


def main(data_directory: Path) -> None:
    """Print the answer recall and the calibration table."""
    print("recall on SQuAD", compute_answer_recall(data_directory))
    print("recall on manuals", compute_manual_recall())
    confidences, _, is_correct = collect_span_outcomes(data_directory)
    for lower, upper in pairwise(_CALIBRATION_BIN_EDGES):
        in_bin = (lower <= confidences) & (confidences < upper)
        print(
            f"confidence {lower} to {upper}: {np.count_nonzero(in_bin)} spans, "
            f"mean confidence {confidences[in_bin].mean():.3f}, accuracy {is_correct[in_bin].mean():.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
