"""Paired significance tests, for experiments in which every arm is evaluated on the same items."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

ALPHA = 0.05
_POWER = 0.8
_MIN_STANDARD_ERROR = 1e-12
_MIN_SAMPLE_SIZE = 10


class PairedTestResult(NamedTuple):
    """The result of a paired test. The field names are keys in stored results.

    Attributes:
        difference: The mean difference.
        low: The lower bound of the 95% confidence interval, or None if there are too few items.
        high: The upper bound, likewise.
        p: The two-sided p-value.
        deviation: The standard deviation of the per-item differences.
    """

    difference: float
    low: float | None
    high: float | None
    p: float
    deviation: float


def run_paired_test(scores: Sequence[float], baseline: Sequence[float]) -> PairedTestResult:
    """Compare `scores` with `baseline`, item by item.

    Binary scores use McNemar's exact test and the Bonett-Price interval. Other scores use the paired t-test.
    """
    differences = np.subtract(scores, baseline, dtype=float)
    if set(scores) | set(baseline) <= {0, 1}:
        return _run_mcnemar_test(differences)
    item_count = len(differences)
    mean = float(differences.mean())
    if item_count < 2:
        return PairedTestResult(mean, None, None, 1.0, 0.0)
    deviation = float(differences.std(ddof=1))
    if deviation / math.sqrt(item_count) <= _MIN_STANDARD_ERROR:
        # The t statistic is undefined at zero variance, so use the sign test.
        p_value = 0.5 ** (item_count - 1) if mean else 1.0
        return PairedTestResult(mean, mean, mean, p_value, deviation)
    result = stats.ttest_rel(np.asarray(scores, dtype=float), np.asarray(baseline, dtype=float))
    low, high = result.confidence_interval(1 - ALPHA)
    return PairedTestResult(mean, float(low), float(high), float(result.pvalue), deviation)


def _run_mcnemar_test(differences: NDArray[np.float64]) -> PairedTestResult:
    win_count = int(np.count_nonzero(differences > 0))
    loss_count = int(np.count_nonzero(differences < 0))
    # Bonett and Price add one pseudo-count to each kind of discordant pair.
    adjusted_count = len(differences) + 2
    win_rate = (win_count + 1) / adjusted_count
    loss_rate = (loss_count + 1) / adjusted_count
    center = win_rate - loss_rate
    deviation = math.sqrt(win_rate + loss_rate - center**2)
    margin = float(stats.norm.isf(ALPHA / 2)) * deviation / math.sqrt(adjusted_count)
    discordant_count = win_count + loss_count
    p_value = float(stats.binomtest(win_count, discordant_count).pvalue) if discordant_count else 1.0
    low = max(center - margin, -1.0)
    high = min(center + margin, 1.0)
    return PairedTestResult(float(differences.mean()), low, high, p_value, deviation)


def format_difference(result: Mapping[str, Any], scale: float = 1) -> str:
    """Format the `difference` in `result`, and its interval from `low` to `high` if present, multiplied by `scale`."""
    if "difference" not in result:
        return ""
    difference = f"{scale * result['difference']:+z.1f}"
    if result.get("low") is None:
        return difference
    return f"{difference} ({scale * result['low']:+z.1f} to {scale * result['high']:+z.1f})"


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted for multiple comparisons by the Holm-Bonferroni method, in the same order."""
    adjusted = [1.0] * len(p_values)
    running_max = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running_max = max(running_max, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(running_max, 1.0)
    return adjusted


def estimate_sample_size(effect: float, deviation: float, test_count: int) -> int:
    """Return the number of items that gives 80% power, to two significant digits.

    Args:
        effect: The true mean difference to detect.
        deviation: The standard deviation of the per-item differences.
        test_count: The number of comparisons, for the Bonferroni correction.
    """
    z_score = float(stats.norm.isf(ALPHA / 2 / test_count) + stats.norm.ppf(_POWER))
    sample_size = max((z_score * deviation / effect) ** 2, _MIN_SAMPLE_SIZE)
    return int(float(f"{sample_size:.2g}"))
