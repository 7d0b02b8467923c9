"""Rebuild the bundled splitter: python -m recipes.splitter DATA WORK

WORK caches the teacher, its outputs and the student. A step whose output exists is skipped.
"""

import sys
from pathlib import Path
from statistics import mean

import numpy as np

from recipes.bundling import bundle_if_better, fit_calibration
from recipes.data import configure_logging
from recipes.splitter.scores import compute_scores, load_gold_sets
from recipes.splitter.student import train_student
from sentwise import Splitter
from sentwise.evaluation.metrics import GoldSentence, is_correct_tail
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.learning.networks.serialization import save_network
from sentwise.neural.words import WORD_PATTERN

# Chosen from the precision and coverage table in docs/facts.md.
MIN_CONFIDENCE = 0.4


def fit_tail_calibration(splitter: Splitter, gold: list[GoldSentence]) -> list[float]:
    """Fit the mapping from the uncalibrated `splitter`'s probability to the probability of an exact match on `gold`."""
    predictions = splitter.split_many((row.sentence for row in gold), presplit=True, keep_all=True)
    outcomes = [
        (fact.confidence, len(WORD_PATTERN.findall(row.sentence)), is_correct_tail(row, fact.tail))
        for row, [fact] in zip(gold, predictions, strict=True)
        if fact.tail
    ]
    probabilities, word_counts, is_correct = map(np.array, zip(*outcomes, strict=True))
    return fit_calibration(probabilities, word_counts, is_correct)


def main(data_directory: Path, work_directory: Path) -> None:
    """Train and calibrate a splitter, and replace the bundled one if the mean score improves."""
    gold_sets = load_gold_sets(data_directory)
    candidate_directory = work_directory / "splitter"
    candidate_directory.mkdir(parents=True, exist_ok=True)
    network, encoder = train_student(data_directory, work_directory)
    save_network(network, encoder, candidate_directory)
    manifest = {"arch": "pointer", "window": network.window, "spans": True}
    write_manifest(candidate_directory / MODEL_MANIFEST, "splitter", **manifest)
    manifest["calibration"] = fit_tail_calibration(Splitter(candidate_directory), gold_sets["held_out"])
    manifest["min_confidence"] = MIN_CONFIDENCE
    write_manifest(candidate_directory / MODEL_MANIFEST, "splitter", **manifest)

    def compute_mean_score(model_directory: Path) -> float:
        return mean(compute_scores(Splitter(model_directory), gold_sets).values())

    bundle_if_better(candidate_directory, BUNDLED_SPLITTER_DIRECTORY, compute_mean_score)


if __name__ == "__main__":
    configure_logging()
    main(*map(Path, sys.argv[1:]))
