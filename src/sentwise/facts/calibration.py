"""Calibration: from a network's raw probability to the probability that its prediction is correct."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.floating]
_EPSILON = 1e-4


def compute_calibration_features(
    probabilities: Probabilities, word_counts: int | NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return the logistic regression's features: the log-odds of `probabilities`, log `word_counts` and a bias."""
    clipped = probabilities.astype(np.float64).clip(_EPSILON, 1 - _EPSILON)
    return np.stack(np.broadcast_arrays(np.log(clipped / (1 - clipped)), np.log(word_counts), 1.0), -1)


def calibrate_probabilities(
    probabilities: Probabilities, word_count: int, weights: Sequence[float] | None
) -> NDArray[np.float64]:
    """Return calibrated confidences.

    Args:
        probabilities: The network's raw probabilities.
        word_count: The length of the sentences, in words.
        weights: The logistic regression's coefficients. With None, `probabilities` are returned uncalibrated.
    """
    if weights is None:
        return probabilities.astype(np.float64)
    return 1 / (1 + np.exp(-(compute_calibration_features(probabilities, word_count) * weights).sum(-1)))
