import numpy as np
import pytest
from scipy import stats

from sentwise.evaluation.statistics import apply_holm_correction, estimate_sample_size, run_paired_test
from sentwise.experiments.delimiters.verdicts import summarize_task


def test_continuous_scores_match_scipy_paired_t_test():
    scores, baseline = np.random.default_rng(0).random((2, 40)).tolist()
    result = run_paired_test(scores, baseline)
    expected = stats.ttest_rel(scores, baseline)
    assert (result.p, result.low, result.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_constant_differences_use_sign_test():
    assert run_paired_test([0.75] * 4, [0.25] * 4) == (0.5, 0.5, 0.5, 0.125, 0.0)
    assert run_paired_test([0.25] * 4, [0.25] * 4).p == 1


def test_binary_scores_match_exact_permutation_test():
    scores = [1] * 8 + [0] * 2 + [1, 0]
    baseline = [0] * 8 + [1] * 2 + [1, 0]
    expected = stats.permutation_test(
        (scores, baseline), lambda x, y: np.mean(x - y), permutation_type="samples", n_resamples=np.inf
    )
    assert run_paired_test(scores, baseline).p == pytest.approx(expected.pvalue)


def test_interval_coverage_and_power_at_estimated_sample_size():
    sample_size = estimate_sample_size(0.1, 0.54, 1)
    samples = np.random.default_rng(0).choice([1, -1, 0], (300, sample_size), p=[0.2, 0.1, 0.7])
    results = [run_paired_test((sample == 1).tolist(), (sample == -1).tolist()) for sample in samples]
    assert 0.92 < np.mean([result.low < 0.1 < result.high for result in results]) < 0.98
    assert 0.7 < np.mean([result.p < 0.05 for result in results]) < 0.88


def test_holm_correction_is_monotonic():
    assert apply_holm_correction([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_summarize_task_assigns_verdicts():
    too_long_index = 59

    def make_records(prompt, correct_count):
        return [
            {
                "item": index,
                "prompt": prompt,
                "score": None if index == too_long_index else float(index < correct_count),
                "ending": "too_long" if index == too_long_index else "finished",
                "fits": index != too_long_index,
                "prompt_tokens": len(prompt),
                "delimiters": 0,
                "other_scores": {},
            }
            for index in range(60)
        ]

    results = summarize_task(
        {
            "plain": make_records("a", 30),
            "identical": make_records("a", 30),
            "better": make_records("ab", 45),
            "worse": make_records("b", 15),
            "inconclusive": make_records("c", 32),
        }
    )
    verdicts = [arm["verdict"].partition(":")[0] for arm in results["arms"].values()]
    assert verdicts == ["baseline", "the same prompts as plain", "helps", "hurts", "too few items to tell"]
    assert (results["items"], results["too_long"]) == (59, [too_long_index])
    assert results["arms"]["better"]["extra_prompt_tokens"] == 1
