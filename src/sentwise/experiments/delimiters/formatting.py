"""The plain-text results table that `compare` prints."""

from collections.abc import Iterator
from typing import cast

from sentwise.evaluation.statistics import format_difference
from sentwise.experiments.delimiters.records import (
    ArmSummary,
    CompareResults,
    ModelResults,
    MultiModelResults,
    TaskSummary,
)
from sentwise.plurals import format_count

_COUNT_KEYS = ("cut_off", "filtered", "refused", "empty_answers")


def format_results(results: CompareResults) -> str:
    """Return `results` as text, with one table for each model and task."""
    if "models" in results:
        results_by_model = cast(MultiModelResults, results)["models"]
        return "\n\n".join(f"{name}\n{format_results(result)}" for name, result in results_by_model.items())
    tasks = cast(ModelResults, results)["tasks"]
    return "\n".join(line for name, summary in tasks.items() for line in _iter_task_lines(name, summary))


def _iter_task_lines(task_name: str, summary: TaskSummary) -> Iterator[str]:
    yield f"{task_name}: {format_count(summary['items'], 'items')}, scored by {summary['metric']}"
    for arm_name, arm_summary in summary["arms"].items():
        yield _format_arm_line(arm_name, arm_summary)
    if summary["too_long"]:
        yield f"  {len(summary['too_long']):,} left out as too long for the context"
    if summary["unfinished"]:
        yield f"  {len(summary['unfinished']):,} left out as unfinished: the same command asks again with a higher cap"


def _format_arm_line(arm_name: str, summary: ArmSummary) -> str:
    score = "" if summary["score"] is None else f"{100 * summary['score']:.1f}"
    difference, _, interval = format_difference(summary, 100).partition(" ")
    counts = [f"{key.replace('_', ' ')}: {count:,}" for key in _COUNT_KEYS if (count := summary.get(key))]
    suffix = f" ({', '.join(counts)})" if counts else ""
    return f"  {arm_name:16} {score:>5} {difference:>6} {interval:18} {summary['verdict']}{suffix}"
