"""Types of the rows in answers.jsonl and the objects in results.json. The key names are part of those formats."""

from typing import Any, NotRequired, TypedDict


class ItemRecord(TypedDict, total=False):
    """The prompt, output and score of one task item in one arm.

    Attributes:
        task: The task name.
        arm: The arm name.
        item: The index of the item in the task.
        prompt: The prompt after marking.
        answer: The generated text, or a `[continuation, [log_likelihood, is_greedy]]` pair for each choice.
        prompt_tokens: The prompt's token count, or None if the backend does not report it.
        delimiters: The number of delimiters in the generated text.
        ending: The value of the response's `FinishReason`.
        fits: Whether the prompt fits the context window.
        scored_answer: The generated text without reasoning, delimiters or anything after a stop sequence.
        target: The expected answer.
        score: The primary metric, or None if the response is unfinished.
        other_scores: The task's remaining metrics.
    """

    task: str
    arm: str
    item: int
    prompt: str
    answer: Any
    prompt_tokens: int | None
    delimiters: int
    ending: str
    fits: bool
    scored_answer: str
    target: Any
    score: float | None
    other_scores: dict[str, float]


type RecordsByArm = dict[str, list[ItemRecord]]


class ArmSummary(TypedDict, total=False):
    """The aggregate results of one arm on one task.

    Attributes:
        score: The mean of the primary metric, or None if no item finished in every arm.
        verdict: The conclusion of the comparison with the plain arm.
        cut_off: The number of truncated responses.
        filtered: The number of responses removed by a content filter.
        refused: The number of refusals by the model.
        other_scores: The means of the remaining metrics.
        extra_prompt_tokens: The mean prompt token count minus that of the plain arm.
        wrote_delimiter: The fraction of outputs that contain a delimiter.
        delimiters_written: The mean number of delimiters per output.
        empty_answers: The number of empty outputs.
        difference: The mean score minus that of the plain arm.
        low: The lower bound of the 95% confidence interval of `difference`.
        high: The upper bound of that interval.
        p: The two-sided p-value.
        p_corrected: The p-value after Holm's correction for the number of arms.
    """

    score: float | None
    verdict: str
    cut_off: int
    filtered: int
    refused: int
    other_scores: dict[str, float]
    extra_prompt_tokens: float | None
    wrote_delimiter: float
    delimiters_written: float
    empty_answers: int
    difference: float
    low: float | None
    high: float | None
    p: float
    p_corrected: float


class TaskSummary(TypedDict):
    """The results of one model on one task.

    Attributes:
        metric: The name of the primary metric.
        items: The number of items that have a score in every arm.
        too_long: The indices of items whose prompt exceeds the context window in some arm.
        unfinished: The indices of the other items that have no score in some arm.
        arms: The summary of each arm.
    """

    metric: NotRequired[str]
    items: int
    too_long: list[int]
    unfinished: list[int]
    arms: dict[str, ArmSummary]


class ModelResults(TypedDict):
    """The results of one model, with the first delimiter and whether prompts were sent as chat messages."""

    model: str
    delimiter: str
    chat: bool
    tasks: dict[str, TaskSummary]


class MultiModelResults(TypedDict):
    """The results of several models, by model name."""

    models: dict[str, ModelResults]


type CompareResults = ModelResults | MultiModelResults
