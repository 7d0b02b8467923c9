"""Scoring of new segmenter weights before they replace the bundled ones."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from sentwise import Segmenter
from sentwise.boundaries.classifier import BUNDLED_SEGMENTER_DIRECTORY
from sentwise.evaluation.metrics import GoldText, evaluate_segmenter

logger = logging.getLogger("sentwise.recipes")


def _compute_mean_f1(name: str, model_directory: Path, development_sets: dict[str, list[GoldText]]) -> float:
    segmenter = Segmenter(model_directory)
    scores = {key: evaluate_segmenter(segmenter, gold)["f1"] or 0.0 for key, gold in development_sets.items()}
    logger.info("%s: %s", name, scores)
    return mean(scores.values())


def publish_segmenter(
    save_weights: Callable[[Path], None], development_sets: dict[str, list[GoldText]], output_directory: Path | None
) -> None:
    """Save new weights into a copy of the bundled segmenter, and score that copy.

    Args:
        save_weights: Writes the new weights into a model directory.
        development_sets: The gold texts by name. The score is their mean F1.
        output_directory: Where the copy is saved. If None, it replaces the bundled segmenter unless it scores lower.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        candidate_directory = shutil.copytree(BUNDLED_SEGMENTER_DIRECTORY, Path(temporary_directory, "candidate"))
        save_weights(candidate_directory)
        new_f1 = _compute_mean_f1("new", candidate_directory, development_sets)
        bundled_f1 = _compute_mean_f1("bundled", BUNDLED_SEGMENTER_DIRECTORY, development_sets)
        if output_directory is None and new_f1 < bundled_f1:
            sys.exit(f"the new weights' F1 of {new_f1:.2f} is below the bundled ones' {bundled_f1:.2f}: not replaced")
        shutil.copytree(candidate_directory, output_directory or BUNDLED_SEGMENTER_DIRECTORY, dirs_exist_ok=True)
