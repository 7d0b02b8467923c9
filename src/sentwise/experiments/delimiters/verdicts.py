"""Aggregation of per-item scores into a paired test and a verdict for each arm."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean
from typing import Any, TypedDict, cast

from sentwise.evaluation.statistics import (
    ALPHA,
    PairedTestResult,
    apply_holm_correction,
    estimate_sample_size,
    run_paired_test,
)
from sentwise.experiments.delimiters.arms import PLAIN_ARM
from sentwise.experiments.delimiters.records import ArmSummary, ItemRecord, RecordsByArm, TaskSummary
from sentwise.lm.inference.types import FinishReason

# The smallest difference of practical interest, for scores from 0 to 1.
MIN_EFFECT_SIZE = 0.02
UNDECIDED = "too many unfinished replies to tell"
# The standard deviation used to estimate a sample size when the observed one is 0.
_DEFAULT_STANDARD_DEVIATION = 0.5
_MAX_DISPLAYED_CHANGES = 30


class ChangedItem(TypedDict):
    """The records of one item in the plain arm and in a marked arm, and whether the marked score is the better one."""

    plain: ItemRecord
    marked: ItemRecord
    improved: bool


class ScoreChanges(TypedDict):
    """The items that one arm scores differently from the plain arm, in the format that report/compare.js reads.

    Attributes:
        up: The number of items with a better score.
        total: The number of items with a different score.
        shown: The first such items.
    """

    up: int
    total: int
    shown: list[ChangedItem]


def summarize_task(records_by_arm: RecordsByArm, *, higher_is_better: bool = True) -> TaskSummary:
    """Return the results of one task. An item without a finished response in some arm is excluded from every arm.

    Args:
        records_by_arm: Each arm's records, in the same item order. It must include the plain arm.
        higher_is_better: Whether a higher score is an improvement.
    """
    too_long = {record["item"] for records in records_by_arm.values() for record in records if not record["fits"]}
    unfinished = _find_unscored_items(records_by_arm) - too_long
    scored_records = _drop_unscored_items(records_by_arm)
    plain_records = scored_records[PLAIN_ARM]
    arms = {arm: _build_unscored_summary(records) for arm, records in records_by_arm.items()}
    summary: TaskSummary = {
        "items": len(plain_records),
        "too_long": sorted(too_long),
        "unfinished": sorted(unfinished),
        "arms": arms if plain_records or unfinished else {},
    }
    if not plain_records:
        return summary
    for arm, records in scored_records.items():
        arms[arm].update(_compute_metrics(records, plain_records))
        arms[arm]["verdict"] = "baseline" if arm == PLAIN_ARM else "the same prompts as plain"

    plain_prompts = _get_column(records_by_arm[PLAIN_ARM], "prompt")
    tests = {
        arm: run_paired_test(_get_column(scored_records[arm], "score"), _get_column(plain_records, "score"))
        for arm, records in records_by_arm.items()
        if _get_column(records, "prompt") != plain_prompts
    }
    corrected_p_values = apply_holm_correction([test.p for test in tests.values()])
    for (arm, test), p_value in zip(tests.items(), corrected_p_values, strict=True):
        bounds = _compute_difference_bounds(records_by_arm[arm], records_by_arm[PLAIN_ARM], too_long)
        verdict = _decide_verdict(test, p_value, bounds, higher_is_better)
        arms[arm] |= {
            "difference": test.difference,
            "low": test.low,
            "high": test.high,
            "p": test.p,
            "p_corrected": p_value,
            "verdict": verdict or _format_underpowered_verdict(test, len(tests), len(plain_records)),
        }
    return summary


def find_score_changes(records_by_arm: RecordsByArm, *, higher_is_better: bool = True) -> dict[str, ScoreChanges]:
    """Return, for each arm, the items whose score differs from the plain arm's. See `summarize_task` for parameters."""
    scored_records = _drop_unscored_items(records_by_arm)
    changes: dict[str, ScoreChanges] = {}
    for arm, records in scored_records.items():
        items = [
            ChangedItem(
                plain={"answer": plain["answer"], "score": plain["score"]},
                marked=marked,
                improved=(cast(float, marked["score"]) > cast(float, plain["score"])) == higher_is_better,
            )
            for plain, marked in zip(scored_records[PLAIN_ARM], records, strict=True)
            if plain["score"] != marked["score"]
        ]
        improved_count = len([item for item in items if item["improved"]])
        changes[arm] = {"up": improved_count, "total": len(items), "shown": items[:_MAX_DISPLAYED_CHANGES]}
    return changes


def _get_column(records: Sequence[ItemRecord], key: str) -> list[Any]:
    return [record.get(key) for record in records]


def _find_unscored_items(records_by_arm: RecordsByArm) -> set[int]:
    return {record["item"] for records in records_by_arm.values() for record in records if record["score"] is None}


def _drop_unscored_items(records_by_arm: RecordsByArm) -> RecordsByArm:
    unscored_items = _find_unscored_items(records_by_arm)
    return {
        arm: [record for record in records if record["item"] not in unscored_items]
        for arm, records in records_by_arm.items()
    }


def _build_unscored_summary(records: Sequence[ItemRecord]) -> ArmSummary:
    counts = Counter(_get_column(records, "ending"))
    return {
        "score": None,
        "verdict": UNDECIDED,
        "cut_off": counts[FinishReason.TRUNCATED.value],
        "filtered": counts[FinishReason.FILTERED.value],
        "refused": counts[FinishReason.REFUSED.value],
    }


def _compute_metrics(records: Sequence[ItemRecord], plain_records: Sequence[ItemRecord]) -> ArmSummary:
    token_counts = _get_column(records, "prompt_tokens")
    plain_token_counts = _get_column(plain_records, "prompt_tokens")
    has_token_counts = None not in token_counts + plain_token_counts
    delimiter_counts = _get_column(records, "delimiters")
    other_scores = _get_column(records, "other_scores")
    common_metrics = [metric for metric in other_scores[0] if all(metric in scores for scores in other_scores)]
    answers = [record["scored_answer"].strip() for record in records if "scored_answer" in record]
    return {
        "score": mean(_get_column(records, "score")),
        "other_scores": {metric: mean(scores[metric] for scores in other_scores) for metric in common_metrics},
        "extra_prompt_tokens": mean(token_counts) - mean(plain_token_counts) if has_token_counts else None,
        "wrote_delimiter": mean(1 if count else 0 for count in delimiter_counts),
        "delimiters_written": mean(delimiter_counts),
        "empty_answers": answers.count(""),
    }


def _compute_difference_bounds(
    marked_records: Sequence[ItemRecord], plain_records: Sequence[ItemRecord], excluded_items: set[int]
) -> tuple[float, float]:
    """Return the minimum and maximum mean score difference over all possible scores of the unfinished responses."""
    pairs = [
        (marked["score"], plain["score"])
        for marked, plain in zip(marked_records, plain_records, strict=True)
        if marked["item"] not in excluded_items
    ]
    scores = [0, 1, *(score for pair in pairs for score in pair if score is not None)]

    def compute_imputed_difference(marked_default: float, plain_default: float) -> float:
        return mean(
            (marked_default if marked is None else marked) - (plain_default if plain is None else plain)
            for marked, plain in pairs
        )

    return compute_imputed_difference(min(scores), max(scores)), compute_imputed_difference(max(scores), min(scores))


def _decide_verdict(
    test: PairedTestResult, p_value: float, bounds: tuple[float, float], higher_is_better: bool
) -> str | None:
    """Return the verdict, or None if `test` is underpowered. A conclusion must hold at both `bounds`."""
    if p_value < ALPHA:
        if any(bound * test.difference <= 0 for bound in bounds):
            return UNDECIDED
        return "helps" if (test.difference > 0) == higher_is_better else "hurts"
    if test.deviation and max(abs(test.low or 0), abs(test.high or 0)) < MIN_EFFECT_SIZE:
        if all(abs(bound) < MIN_EFFECT_SIZE for bound in bounds):
            return f"no difference of {100 * MIN_EFFECT_SIZE:.0f} points or more"
        return UNDECIDED
    return None


def _format_underpowered_verdict(test: PairedTestResult, test_count: int, item_count: int) -> str:
    effect_size = max(abs(test.difference), MIN_EFFECT_SIZE)
    sample_size = estimate_sample_size(effect_size, test.deviation or _DEFAULT_STANDARD_DEVIATION, test_count)
    return f"too few items to tell: about {max(sample_size, 2 * item_count):,} are needed"
