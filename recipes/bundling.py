"""The final steps of a recipe: calibrating a model, and copying it into the package."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from sentwise.facts.calibration import compute_calibration_features

_IDENTITY_WEIGHTS = (1, 0, 0)


def fit_calibration(probabilities: np.ndarray, word_counts: np.ndarray, is_correct: np.ndarray) -> list[float]:
    """Return the weights of a logistic regression from `probabilities` and `word_counts` to `is_correct`."""
    features = compute_calibration_features(probabilities, word_counts)
    signs = np.where(is_correct, 1, -1)

    def compute_log_loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, -signs * (features @ weights)).sum()

    return minimize(compute_log_loss, _IDENTITY_WEIGHTS).x.round(4).tolist()


def bundle_if_better(
    candidate_directory: Path, bundled_directory: Path, compute_score: Callable[[Path], float]
) -> None:
    """Copy `candidate_directory` over `bundled_directory` only if `compute_score` is higher for the candidate."""
    candidate_score = compute_score(candidate_directory)
    bundled_score = compute_score(bundled_directory)
    print(f"candidate score: {candidate_score:.1f}; bundled score: {bundled_score:.1f}")
    if candidate_score > bundled_score:
        shutil.copytree(candidate_directory, bundled_directory, dirs_exist_ok=True)
        print(f"copied the candidate weights to {bundled_directory}")
    else:
        print(f"kept the bundled weights; the candidate weights are in {candidate_directory}")
