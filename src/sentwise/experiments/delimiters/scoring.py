"""Answer extraction and scoring. Each `score_*` function compares an output with references, on a scale of 0 to 1."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lm_eval.tasks.drop import utils as drop
from lm_eval.tasks.hendrycks_math import utils as hendrycks

from sentwise.evaluation.answers import score_answer

type Scores = dict[str, float]

# Separates the spans of a multi-span DROP reference.
SPAN_SEPARATOR = "\t"

_NUMBER = re.compile(r"(?:(?<![\w)])-\$?)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?")
_LATEX_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)(?:\{,\}|,?\\[,!])(?=\d{3})")
# Matches GSM8K's "#### 72", but not the Markdown headings "#### Step 1" or "#### 1. Add them".
_GSM8K_ANSWER = re.compile(r"(?<!#)####\s*[*$€£\\ ]*(-?\$?\d[\d,]*(?:\.\d+)?)(?![\d,]|\.\d|[.):]\** +\S)")
_TRAILING_ANSWER_LINE = re.compile(r"(?<!#)#### +(\S.*)\s*\Z")
_ANSWER_STATEMENT = re.compile(
    r"(?:answer is\b|final answer(?=[*\s]*[:\n]))[\s:*]*(?:\\\[|\$\$)?\s*(.*?\w.*?)(?:(?<=\d)\. |$)",
    re.IGNORECASE | re.MULTILINE,
)
_CHOICE_LETTER = r"(?:(?i:option|choice|letter)\b)?[\W_]*(?:(?:text|mathrm|mathbf|textbf)\{\W*)?([A-D])\b"
# In order of priority: a letter stated as the answer, a letter in parentheses, a letter that starts the output.
_CHOICE_PATTERNS = (
    re.compile(rf"(?:(?i:answer)(?: is)?|\\boxed)\W{{0,8}}{_CHOICE_LETTER}"),
    re.compile(r"\(([A-D])\)"),
    re.compile(r"\A\W*([A-D])(?:[.):*]|\s*\Z)"),
)
_LIST_SEPARATORS = (r"[,;] (?:and )?| and ", r"[,;] (?:and )?", r"; | and ")
_CODE_BLOCK = re.compile(r"```\w*\n(.*?)(?:```|\Z)", re.DOTALL)
_EXECUTION_TIMEOUT_SECONDS = 10


def _extract_boxed_answer(output: str) -> str | None:
    match = re.fullmatch(r"\\(?:boxed|fbox)[ {](.*?)\}?", hendrycks.last_boxed_only_string(output) or "", re.DOTALL)
    return match[1] if match else None


def _extract_stated_answers(output: str) -> list[str]:
    """Return the last boxed answer in `output`, then the last "the answer is" statement, omitting absent ones."""
    candidates = [_extract_boxed_answer(output), *_ANSWER_STATEMENT.findall(output)[-1:]]
    return [candidate for candidate in candidates if candidate]


def _parse_number(text: str) -> float | None:
    return float(re.sub("[,$]", "", text)) if _NUMBER.fullmatch(text) else None


def has_final_number(output: str) -> bool:
    """Return whether a complete line of `output` has a GSM8K answer, so that more text cannot change the score."""
    complete_lines, _, _ = output.rpartition("\n")
    return bool(_GSM8K_ANSWER.search(complete_lines))


def has_first_line(output: str) -> bool:
    """Return whether the first non-blank line of `output` is complete."""
    return "\n" in output.lstrip()


def score_number(output: str, references: list[str]) -> Scores:
    """Compare `references` with the number that `output` states as its answer, or else with its last number."""
    output = _LATEX_THOUSANDS_SEPARATOR.sub(",", output.replace("−", "-"))
    answers = _GSM8K_ANSWER.findall(output)
    answers += [statement.rpartition("=")[2] for statement in _extract_stated_answers(output)]
    numbers = [number for answer in answers for number in _NUMBER.findall(answer)] or _NUMBER.findall(output)[-1:]
    is_correct = bool(numbers) and _parse_number(numbers[0]) in map(_parse_number, references)
    return {"accuracy": float(is_correct)}


def score_short_answer(output: str, references: list[str]) -> Scores:
    """Apply the metrics of `teach` to `references` and the stated answer in `output`, or else all of `output`."""
    stated_answers = _TRAILING_ANSWER_LINE.findall(output) or _extract_stated_answers(output)
    score = score_answer(stated_answers[0] if stated_answers else output, references)
    return {"contains": score.contains, "exact": score.exact, "f1": score.f1}


def score_spans(output: str, references: list[str]) -> Scores:
    """Compute the harness's DROP F1 of the first line of `output`.

    If one of `references` has several spans, the line is also parsed as a list, and the best parse counts.
    """
    first_line, _, _ = output.strip().partition("\n")
    answers = [tuple(reference.split(SPAN_SEPARATOR)) for reference in references]
    predictions = [[first_line]]
    if any(len(answer) > 1 for answer in answers):
        predictions += [re.split(separator, first_line) for separator in _LIST_SEPARATORS]
    f1_scores = [drop.process_results({"answers": answers}, prediction)["f1"] for prediction in predictions]
    return {"f1": float(max(f1_scores))}


def score_formula(output: str, references: list[str]) -> Scores:
    """Apply the harness's equivalence test to the last boxed answer in `output` and the first of `references`."""
    answer = _extract_boxed_answer(output)
    return {"accuracy": float(answer is not None and hendrycks.is_equiv(answer, references[0]))}


def score_choice(output: str, references: list[str]) -> Scores:
    """Compare the letter in `references` with the last match in `output` of the highest-priority choice pattern."""
    for pattern in _CHOICE_PATTERNS:
        if letters := pattern.findall(output):
            return {"accuracy": float(letters[-1:] == references)}
    return {"accuracy": 0.0}


def score_code(output: str, references: list[str]) -> Scores:
    """Execute the code in `output` between the prompt and the tests, which are the two `references`.

    The code runs in a subprocess with a timeout and an empty environment. This is not a sandbox.
    """
    prompt, tests = references
    code_block = _CODE_BLOCK.search(output)
    completion = code_block[1] if code_block else output
    program = f"{prompt}{completion}\n\n{tests}\nopen('passed', 'w').close()\n"
    with tempfile.TemporaryDirectory() as working_directory:
        try:
            subprocess.run(
                [sys.executable, "-I", "-"],
                input=program.encode(),
                cwd=working_directory,
                env={},
                timeout=_EXECUTION_TIMEOUT_SECONDS,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        except subprocess.TimeoutExpired:
            return {"pass@1": 0.0}
        return {"pass@1": float(Path(working_directory, "passed").exists())}
