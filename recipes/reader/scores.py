"""Evaluate a reader on held-out examples: python -m recipes.reader.scores DATA [MODEL_DIRECTORY]"""

import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from recipes.reader.encyclopedia import build_encyclopedia_examples
from recipes.reader.examples import ReaderExample
from recipes.reader.technical import build_technical_examples
from sentwise.evaluation.answers import score_answer
from sentwise.facts.reader import ExtractiveReader, ReaderPrediction

EXAMPLES_PER_SET = 1000
MIN_CORRECT_F1 = 0.5
_CALIBRATION_BIN_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


class Outcome(NamedTuple):
    """An `example` with the reader's `prediction`."""

    example: ReaderExample
    prediction: ReaderPrediction

    @property
    def score(self) -> float:
        """The token F1 of a span, or else 1 for the correct label. Any answer to an unanswerable question scores 0."""
        example, prediction = self
        if example.label != prediction.label:
            return 0.0
        if example.label != "span":
            return 1.0
        expected = example.context[example.start : example.end]
        return score_answer(example.context[prediction.start : prediction.end], [expected]).f1

    @property
    def is_correct(self) -> bool:
        return self.score >= MIN_CORRECT_F1


def collect_outcomes(data_directory: Path, model_directory: Path | None) -> dict[str, list[Outcome]]:
    """Run the reader in `model_directory` on held-out Wikipedia articles and held-out manual pages."""
    reader = ExtractiveReader(model_directory)
    example_sets = {
        "wikipedia": build_encyclopedia_examples(data_directory, held_out=True)[:EXAMPLES_PER_SET],
        "manuals": build_technical_examples(held_out=True)[:EXAMPLES_PER_SET],
    }
    return {
        name: list(map(Outcome, examples, reader.read_many(example[:2] for example in examples), strict=True))
        for name, examples in example_sets.items()
    }


def summarize_outcomes(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Return the span F1, the yes/no accuracy and the accuracy of the answerable decision, in percent."""
    scores = {
        "span_f1": [outcome.score for outcome in outcomes if outcome.example.label == "span"],
        "yes_no_accuracy": [outcome.score for outcome in outcomes if outcome.example.label in ("yes", "no")],
        "answerable_accuracy": [
            (prediction.answerable_probability >= 0.5) == (example.label != "none") for example, prediction in outcomes
        ],
    }
    return {name: round(100 * mean(values), 1) for name, values in scores.items()}


def main(data_directory: Path, model_directory: Path | None = None) -> None:
    """Print the scores and the calibration table of each held-out set."""
    for name, outcomes in collect_outcomes(data_directory, model_directory).items():
        print(name, len(outcomes), summarize_outcomes(outcomes))
        for lower, upper in pairwise(_CALIBRATION_BIN_EDGES):
            if in_bin := [outcome.is_correct for outcome in outcomes if lower <= outcome.prediction.confidence < upper]:
                print(f"  confidence from {lower}: {len(in_bin)} answers, accuracy {mean(in_bin):.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
