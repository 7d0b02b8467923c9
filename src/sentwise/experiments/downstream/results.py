"""Aggregation of trial outputs into results.json and results.md."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import mean, stdev
from typing import Literal, NotRequired, TypedDict

from sentwise.evaluation.statistics import format_difference, run_paired_test
from sentwise.experiments.downstream.commonsense import Task
from sentwise.experiments.downstream.metrics import ItemScore, compute_accuracy, compute_rouge_l
from sentwise.experiments.downstream.trials import TrialOutput

type MetricName = Literal["commonsenseqa", "rouge", "rouge_without_none"]
# The fields of a paired test's result, under the keys "over_items" and "over_seeds".
type ControlComparison = dict[str, dict[str, float | None]]
type _ScoresBySeed = list[list[ItemScore]]

METRIC_LABELS: dict[MetricName, str] = {
    "commonsenseqa": "CommonsenseQA",
    "rouge": "ATOMIC ROUGE-L",
    "rouge_without_none": 'without "none"',
}


class MetricSummary(TypedDict):
    """One metric of one arm, in percent.

    Attributes:
        mean: The mean over seeds.
        deviation: The standard deviation over seeds, or None for a single seed.
        by_seed: The mean over items for each seed.
        by_relation: The mean for each ATOMIC relation.
        mean_of_relations: The macro average of `by_relation`.
        against_none: The paired tests against the "none" arm.
        against_random: The paired tests against the "random" arm.
    """

    mean: float
    deviation: float | None
    by_seed: list[float]
    by_relation: NotRequired[dict[str, float]]
    mean_of_relations: NotRequired[float]
    against_none: NotRequired[ControlComparison]
    against_random: NotRequired[ControlComparison]


class ArmResults(TypedDict):
    """The pre-training example count and optimizer step count for each seed, and each metric's summary."""

    examples: list[int]
    updates: list[int]
    commonsenseqa: MetricSummary
    rouge: MetricSummary
    rouge_without_none: MetricSummary


class DownstreamResults(TypedDict):
    """The content of results.json.

    Attributes:
        sentences: The number of corpus sentences.
        seeds: The seeds, in the order of every per-seed list.
        questions: The number of CommonsenseQA questions.
        queries: The number of ATOMIC queries.
        baseline: The score of a random choice on CommonsenseQA, and of always answering "none" on ATOMIC.
        arms: The results of each arm.
    """

    sentences: int
    seeds: list[int]
    questions: int
    queries: int
    baseline: dict[MetricName, float]
    arms: dict[str, ArmResults]


def summarize_trials(
    trials_by_arm: Mapping[str, Sequence[TrialOutput]],
    tasks: Mapping[str, Task],
    *,
    sentence_count: int,
    seeds: list[int],
) -> DownstreamResults:
    """Score the trials, and compare each arm with the control arms.

    Args:
        trials_by_arm: Each arm's outputs, one for each of `seeds`.
        tasks: The tasks "commonsenseqa" and "atomic".
        sentence_count: The number of corpus sentences.
        seeds: The seeds of the trials.
    """
    summaries = {metric: _summarize_metric(metric, trials_by_arm, tasks) for metric in METRIC_LABELS}
    arms = {
        arm: ArmResults(
            examples=[trial["examples"] for trial in trials],
            updates=[trial["updates"] for trial in trials],
            commonsenseqa=summaries["commonsenseqa"][arm],
            rouge=summaries["rouge"][arm],
            rouge_without_none=summaries["rouge_without_none"][arm],
        )
        for arm, trials in trials_by_arm.items()
    }
    return {
        "sentences": sentence_count,
        "seeds": seeds,
        "questions": len(tasks["commonsenseqa"].test),
        "queries": len(tasks["atomic"].test),
        "baseline": _compute_baselines(tasks),
        "arms": arms,
    }


def _score_trial(metric: MetricName, trial: TrialOutput, tasks: Mapping[str, Task]) -> list[ItemScore]:
    if metric == "commonsenseqa":
        return compute_accuracy(tasks["commonsenseqa"].test, trial["commonsenseqa"])
    return compute_rouge_l(tasks["atomic"].test, trial["atomic"], include_none=metric == "rouge")


def _summarize_metric(
    metric: MetricName, trials_by_arm: Mapping[str, Sequence[TrialOutput]], tasks: Mapping[str, Task]
) -> dict[str, MetricSummary]:
    scores_by_arm = {
        arm: [_score_trial(metric, trial, tasks) for trial in trials] for arm, trials in trials_by_arm.items()
    }
    summaries = {}
    for arm, scores in scores_by_arm.items():
        seed_means = _compute_seed_means(scores)
        summary: MetricSummary = {
            "mean": mean(seed_means),
            "deviation": stdev(seed_means) if len(seed_means) > 1 else None,
            "by_seed": seed_means,
        }
        if metric != "commonsenseqa":
            summary["by_relation"] = _compute_relation_means(scores)
            summary["mean_of_relations"] = mean(summary["by_relation"].values())
        if arm != "none" and "none" in scores_by_arm:
            summary["against_none"] = _compare_with_control(scores, scores_by_arm["none"])
        if arm != "random" and "random" in scores_by_arm:
            summary["against_random"] = _compare_with_control(scores, scores_by_arm["random"])
        summaries[arm] = summary
    return summaries


def _compute_mean_score(scores: Sequence[ItemScore]) -> float:
    return mean(item.score for item in scores)


def _compute_seed_means(scores: _ScoresBySeed) -> list[float]:
    return [_compute_mean_score(seed_scores) for seed_scores in scores]


def _compute_item_means(scores: _ScoresBySeed) -> list[float]:
    return [_compute_mean_score(item_scores) for item_scores in zip(*scores, strict=True)]


def _compute_relation_means(scores: _ScoresBySeed) -> dict[str, float]:
    scores_by_relation = defaultdict(list)
    for seed_scores in scores:
        for relation, score in seed_scores:
            scores_by_relation[relation].append(score)
    return {relation: mean(values) for relation, values in sorted(scores_by_relation.items())}


def _compare_with_control(scores: _ScoresBySeed, control_scores: _ScoresBySeed) -> ControlComparison:
    return {
        "over_items": run_paired_test(_compute_item_means(scores), _compute_item_means(control_scores))._asdict(),
        "over_seeds": run_paired_test(_compute_seed_means(scores), _compute_seed_means(control_scores))._asdict(),
    }


def _compute_baselines(tasks: Mapping[str, Task]) -> dict[MetricName, float]:
    queries = tasks["atomic"].test
    none_predictions = ["none"] * len(queries)
    return {
        "commonsenseqa": mean(100 / len(item.choices) for item in tasks["commonsenseqa"].test),
        "rouge": _compute_mean_score(compute_rouge_l(queries, none_predictions, include_none=True)),
        "rouge_without_none": _compute_mean_score(compute_rouge_l(queries, none_predictions, include_none=False)),
    }


def format_results(results: DownstreamResults) -> str:
    """Return `results` as a Markdown table: each arm's scores over seeds, then the differences from "random"."""
    header = ["pre-training", "updates", *METRIC_LABELS.values()]
    baselines = [f"{results['baseline'][metric]:.1f}" for metric in METRIC_LABELS]
    rows = [header, ["---"] * len(header), ['chance, or always "none"', "", *baselines]]
    arms = results["arms"]
    for arm, arm_results in arms.items():
        scores = [_format_mean_and_deviation(arm_results[metric]) for metric in METRIC_LABELS]
        rows.append([arm, f"{mean(arm_results['updates']):.0f}", *scores])
    for arm in arms:
        if arm in ("none", "random") or "random" not in arms:
            continue
        for unit in ("items", "seeds"):
            tests = [arms[arm][metric]["against_random"][f"over_{unit}"] for metric in METRIC_LABELS]
            rows.append([f"{arm} − random, 95% interval over {unit}", "", *map(format_difference, tests)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _format_mean_and_deviation(summary: MetricSummary) -> str:
    if summary["deviation"] is None:
        return f"{summary['mean']:.1f}"
    return f"{summary['mean']:.1f} ± {summary['deviation']:.1f}"
