"""Specifications of the paper's five tasks and of custom question files: prompt format, scorer and defaults."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lm_eval.tasks.drop import utils as drop

from sentwise.evaluation.answers import GoldQuestion
from sentwise.experiments.delimiters import scoring

_CHOICE_LETTERS = "ABCD"
_MMLU_INSTRUCTION = 'Think step by step, then finish with "The answer is" and its letter.'
_CALCULATOR_ANNOTATION = re.compile(r"<<[^<>]*>>")


class Problem(NamedTuple):
    """One item of a task.

    Attributes:
        prompt: The prompt, without exemplars.
        target: The answer that follows `prompt` when the item is a few-shot exemplar.
        references: The values that the scorer compares an output with.
    """

    prompt: str
    target: str
    references: list[str]


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """The definition of a generation task.

    Attributes:
        parse_row: Converts a dataset row to a problem.
        score_output: Scores an output against a problem's references.
        metrics: The keys that `score_output` returns. The first is the primary metric, which determines verdicts.
        stop_sequences: The strings that end generation.
        is_answer_complete: Returns whether a truncated output is sufficient for scoring. None means that it never is.
        max_tokens: The default token limit of an answer.
        shots: The default number of few-shot exemplars.
        is_code: Whether outputs are executed. Such a task has no exemplars.
        hub_dataset: The positional arguments of `datasets.load_dataset`.
        test_split: The split to evaluate.
        train_split: The split that supplies exemplars, or None to hold them out of `test_split`.
    """

    parse_row: Callable[[Any], Problem]
    score_output: Callable[[str, list[str]], scoring.Scores]
    metrics: Sequence[str] = ("accuracy",)
    stop_sequences: Sequence[str] = ("Question:",)
    is_answer_complete: Callable[[str], bool] | None = None
    max_tokens: int = 256
    shots: int = 0
    is_code: bool = False
    hub_dataset: tuple[str, ...] = ()
    test_split: str = "test"
    train_split: str | None = None


def _build_question_problem(question: str, answers: Sequence[str]) -> Problem:
    """Each of `answers` may be a worked solution that ends with "#### " and the final answer, as in GSM8K."""
    references = [answer.rpartition("#### ")[2] for answer in answers]
    return Problem(f"Question: {question}\nAnswer:", answers[0], references)


def _parse_gold_question(gold: GoldQuestion) -> Problem:
    return _build_question_problem(gold.question, gold.answers)


def _parse_gsm8k_row(row: Mapping[str, Any]) -> Problem:
    # The model has no calculator, and would waste tokens imitating annotations such as <<48/2=24>>.
    solution = _CALCULATOR_ANNOTATION.sub("", str(row["answer"]).strip())
    return _build_question_problem(row["question"], [solution])


def _extract_drop_answers(row: Mapping[str, Any]) -> Sequence[Sequence[str]]:
    """Return the alternative answers in `row`, each as a sequence of spans."""
    if "validated_answers" in row:
        return drop.get_answers(row)
    if "answers_spans" not in row:
        return [[answer] if isinstance(answer, str) else answer for answer in row["answers"]]
    # All values of type "span" form one answer. Each number or date is a separate answer.
    texts = row["answers_spans"]["spans"]
    types = dict(zip(texts, row["answers_spans"].get("types") or ["span"] * len(texts), strict=True))
    spans = [text for text, answer_type in types.items() if answer_type == "span"]
    other_answers = [[text] for text in types if text not in spans]
    return [spans, *other_answers] if spans else other_answers


def _parse_drop_row(row: Mapping[str, Any]) -> Problem:
    answers = _extract_drop_answers(row)
    prompt = f"Passage: {row['passage']}\nQuestion: {row['question']}\nAnswer:"
    return Problem(prompt, ", ".join(answers[0]), [scoring.SPAN_SEPARATOR.join(spans) for spans in answers])


def _parse_mmlu_row(row: Mapping[str, Any]) -> Problem:
    choices = "".join(f"({letter}) {choice}\n" for letter, choice in zip(_CHOICE_LETTERS, row["choices"], strict=True))
    correct_letter = _CHOICE_LETTERS[row["answer"]]
    prompt = f"Question: {row['question']}\n{choices}{_MMLU_INSTRUCTION}\nAnswer:"
    return Problem(prompt, f"The answer is ({correct_letter}).", [correct_letter])


def _parse_math500_row(row: Mapping[str, Any]) -> Problem:
    return Problem(f"Problem: {row['problem']}\nSolution:", row["solution"], [row["answer"]])


def _parse_humaneval_row(row: Mapping[str, Any]) -> Problem:
    tests = f"{row['test']}\ncheck({row['entry_point']})"
    return Problem(row["prompt"], "", [row["prompt"], tests])


BUILTIN_TASK_SPECS = {
    "gsm8k": TaskSpec(
        parse_row=_parse_gsm8k_row,
        score_output=scoring.score_number,
        is_answer_complete=scoring.has_final_number,
        shots=8,
        hub_dataset=("openai/gsm8k", "main"),
        train_split="train",
    ),
    "drop": TaskSpec(
        parse_row=_parse_drop_row,
        score_output=scoring.score_spans,
        metrics=["f1"],
        stop_sequences=["Passage:", "Question:"],
        is_answer_complete=scoring.has_first_line,
        max_tokens=24,
        shots=3,
        hub_dataset=("EleutherAI/drop",),
        test_split="validation",
        train_split="train",
    ),
    "mmlu": TaskSpec(
        parse_row=_parse_mmlu_row,
        score_output=scoring.score_choice,
        max_tokens=512,
        hub_dataset=("cais/mmlu", "all"),
        train_split="dev",
    ),
    "math500": TaskSpec(
        parse_row=_parse_math500_row,
        score_output=scoring.score_formula,
        stop_sequences=["Problem:"],
        max_tokens=1024,
        shots=4,
        hub_dataset=("HuggingFaceH4/MATH-500",),
    ),
    "humaneval": TaskSpec(
        parse_row=_parse_humaneval_row,
        score_output=scoring.score_code,
        metrics=["pass@1"],
        stop_sequences=["\nclass", "\ndef", "\nif", "\nprint"],
        max_tokens=512,
        is_code=True,
        hub_dataset=("openai/openai_humaneval",),
    ),
}
QUESTION_FILE_SPEC = TaskSpec(
    parse_row=_parse_gold_question,
    score_output=scoring.score_short_answer,
    metrics=["contains", "exact", "f1"],
)
