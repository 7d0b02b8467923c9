"""The metrics of each arm, and their comparison with the quiz arm. All keys are stored."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NotRequired, TypedDict, cast

from sentwise.evaluation.answers import AnswerScore, GoldQuestion
from sentwise.evaluation.closed_book import is_abstention, score_predictions
from sentwise.evaluation.statistics import run_paired_test
from sentwise.experiments.teach.evaluation import EvaluationOutput, TrainingStatistics

# The key of retrieval among the outputs of the arms.
RETRIEVAL_NAME = "ask"
_PERCENT = 100
_DECIMALS = 3


class Difference(TypedDict):
    """A mean paired difference and its 95% confidence interval."""

    difference: float | None
    low: float | None
    high: float | None


class ArmMetrics(TrainingStatistics):
    """The metrics of one arm, or of retrieval. A metric is absent if the output lacks its predictions.

    Attributes:
        f1: The mean token F1, in percent.
        exact: The percentage of exact matches.
        contains: The percentage of predictions that contain an answer.
        other_loss: The mean loss on unrelated texts.
        quiz_minus: For each of the above, the quiz arm's value minus this arm's.
        answerable_abstained: The percentage of the questions on which it abstains.
        unanswerable_abstained: The same for the unanswerable questions.
        plain_contains: `contains` on the first questions, with no instruction to be brief.
        plain_words: The mean number of words in those predictions.
        chat_abstentions: The number of chat requests on which it abstains.
        chat_words: The mean number of words in a response to a chat request.
    """

    f1: float
    exact: float
    contains: float
    other_loss: NotRequired[float]
    quiz_minus: NotRequired[dict[str, Difference]]
    answerable_abstained: float
    unanswerable_abstained: NotRequired[float]
    plain_contains: NotRequired[float]
    plain_words: NotRequired[float]
    chat_abstentions: NotRequired[int]
    chat_words: NotRequired[float]


class TeachResults(TypedDict):
    """The content of results.json.

    Attributes:
        model: The base model.
        documents: The number of documents.
        questions: The number of questions.
        unanswerable: The number of unanswerable questions.
        chat_requests: The number of chat requests.
        asked: A description of the questions.
        arms: The metrics of each arm.
        ask: The metrics of retrieval, if it ran.
    """

    model: str
    documents: int
    questions: int
    unanswerable: int
    chat_requests: int
    asked: str
    arms: dict[str, ArmMetrics]
    ask: NotRequired[ArmMetrics]


def compute_metrics(
    outputs: Mapping[str, EvaluationOutput], questions: Sequence[GoldQuestion]
) -> dict[str, ArmMetrics]:
    """Return the metrics of each arm in `outputs`, which must include the arm `quiz`."""
    values_by_arm = {arm: _compute_item_values(output, questions) for arm, output in outputs.items()}
    metrics_by_arm = {}
    for arm, item_values in values_by_arm.items():
        means = {name: _get_scale(name) * fmean(values) for name, values in item_values.items()}
        means |= _compute_behavior_metrics(outputs[arm], questions)
        metrics: dict[str, object] = {name: round(value, _DECIMALS) for name, value in means.items()}
        if arm != RETRIEVAL_NAME:
            metrics |= {name: outputs[arm].get(name, 0) for name in ("tokens", "updates", "change_kept")}
        if arm != "quiz":
            metrics["quiz_minus"] = {
                name: _compute_difference(name, values_by_arm["quiz"][name], values)
                for name, values in item_values.items()
            }
        metrics_by_arm[arm] = cast(ArmMetrics, metrics)
    return metrics_by_arm


def _compute_item_values(output: EvaluationOutput, questions: Sequence[GoldQuestion]) -> dict[str, list[float]]:
    """Return the per-item values of each metric that is compared between arms."""
    scores = score_predictions(output["replies"], questions)
    item_values = {name: [getattr(score, name) for score in scores] for name in AnswerScore._fields}
    if "losses" in output:
        item_values["other_loss"] = output["losses"]
    return item_values


def _compute_behavior_metrics(output: EvaluationOutput, questions: Sequence[GoldQuestion]) -> dict[str, float]:
    metrics = {"answerable_abstained": _PERCENT * fmean(map(is_abstention, output["replies"]))}
    if predictions := output.get("unanswerable_replies"):
        metrics["unanswerable_abstained"] = _PERCENT * fmean(map(is_abstention, predictions))
    if predictions := output.get("plain_replies"):
        scores = score_predictions(predictions, questions[: len(predictions)])
        metrics["plain_contains"] = _PERCENT * fmean(score.contains for score in scores)
        metrics["plain_words"] = _compute_mean_word_count(predictions)
    if responses := output.get("chat_replies"):
        metrics["chat_abstentions"] = len(list(filter(is_abstention, responses)))
        metrics["chat_words"] = _compute_mean_word_count(responses)
    return metrics


def _compute_mean_word_count(texts: Sequence[str]) -> float:
    return fmean(len(text.split()) for text in texts)


def _get_scale(metric_name: str) -> int:
    return _PERCENT if metric_name in AnswerScore._fields else 1


def _compute_difference(metric_name: str, values: Sequence[float], baseline: Sequence[float]) -> Difference:
    result = run_paired_test(values, baseline)
    # With few items, the t interval of a score could exceed 100 percentage points.
    limit = 1 if metric_name in AnswerScore._fields else math.inf

    def scale_value(value: float | None) -> float | None:
        if value is None:
            return None
        return round(_get_scale(metric_name) * min(max(value, -limit), limit), _DECIMALS)

    return {
        "difference": scale_value(result.difference),
        "low": scale_value(result.low),
        "high": scale_value(result.high),
    }
