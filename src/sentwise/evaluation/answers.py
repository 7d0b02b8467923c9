"""Question files, and SQuAD-style scoring of predicted answers."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.evaluation.normalization import align_unit_symbols, are_versions, normalize_answer, tokenize_answer
from sentwise.io.documents import require_field, require_text_field
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import InvalidRecordError, parse_string_list
from sentwise.io.readers import ColumnSpec, Record, find_field, read_records
from sentwise.io.storage.fingerprints import FingerprintRecord
from sentwise.io.storage.sources import Inputs, format_input_names

QUESTION_FIELDS = ("question", "prompt", "query", "input")
ANSWER_FIELDS = ("answer", "answers", "target", "output")
_COLUMNS = ColumnSpec(
    lambda names: any(name in names for name in QUESTION_FIELDS) and any(name in names for name in ANSWER_FIELDS),
    "'question' and 'answer' columns",
)
_TABLE_FORMATS = ("csv", "tsv", "xlsx")
# The start of SQuAD's {"text": [...]} in a cell that pandas or `datasets` wrote, where the list may be a NumPy array.
_SQUAD_CELL = re.compile(
    r"""\{(?>.*?["']text["']: )(?:array\()?(\[.*?\])(?:,\s+(?:dtype=|["']answer_start)|\)?\}\Z)""", re.DOTALL
)


class GoldQuestion(NamedTuple):
    """An evaluation question.

    Attributes:
        question: The question text.
        answers: The accepted answers.
        topic: The subject of the question, such as its document's title, if known.
    """

    question: str
    answers: Sequence[str]
    topic: str | None = None

    def to_fingerprint_record(self) -> FingerprintRecord:
        """Return the serialization that stored fingerprints hash. Its names must not change."""
        return FingerprintRecord("GoldQuestion", question=self.question, answers=self.answers, topic=self.topic)


class AnswerScore(NamedTuple):
    """The scores of a prediction, each from 0 to 1, on normalized tokens.

    Attributes:
        f1: The token-level F1.
        exact: 1 if the prediction equals an answer.
        contains: 1 if the prediction contains an answer.
    """

    f1: float
    exact: float
    contains: float


def score_answer(prediction: str, answers: Sequence[str]) -> AnswerScore:
    """Score `prediction`. Each score is the maximum over the accepted `answers`."""
    scores = [_score_pair(prediction, answer) for answer in answers]
    return AnswerScore(*map(max, zip(*scores, strict=True)))


def _score_pair(prediction: str, answer: str) -> AnswerScore:
    is_version = are_versions(prediction, answer)
    # Case decides whether "a" is an article, so texts that differ only in case can have different normalized tokens.
    answer_tokens = tokenize_answer(answer, is_version=is_version)
    if answer_tokens and answer_tokens == tokenize_answer(prediction, is_version=is_version):
        return AnswerScore(f1=1.0, exact=1.0, contains=1.0)
    predicted_tokens = normalize_answer(prediction, is_version=is_version)
    return _score_tokens(*align_unit_symbols(predicted_tokens, normalize_answer(answer, is_version=is_version)))


def _score_tokens(predicted: list[str], expected: list[str]) -> AnswerScore:
    overlap = (Counter(predicted) & Counter(expected)).total()
    contains_answer = bool(expected) and f" {' '.join(expected)} " in f" {' '.join(predicted)} "
    return AnswerScore(
        f1=2 * overlap / max(len(predicted) + len(expected), 1),
        exact=float(predicted == expected),
        contains=float(contains_answer),
    )


def read_questions(
    inputs: Inputs, *, encoding: str = "utf-8", on_error: ErrorHandler = raise_error
) -> list[GoldQuestion]:
    """Read evaluation questions.

    Args:
        inputs: Files whose records have `question`, `answer` or a list of `answers`, and optionally `topic`.
        encoding: The text encoding of the files.
        on_error: Called for each invalid record.
    """
    if questions := read_records(inputs, _COLUMNS, parse_question, encoding=encoding, on_error=on_error):
        return questions
    raise SentwiseError(f"no questions in {format_input_names(inputs)}")


def parse_question(record: Record) -> GoldQuestion:
    """Return the question in `record`, or raise `InvalidRecordError` if it has no question or no answer."""
    row = record.value
    answer_key = require_field(row, ANSWER_FIELDS)
    if not (answers := _parse_answers(row[answer_key], is_cell=record.source.format in _TABLE_FORMATS)):
        raise InvalidRecordError(
            f"'{answer_key}' must be a non-empty string, a number or a list of those, got {repr(row[answer_key])[:60]}"
        )
    if not (question := require_text_field(row, QUESTION_FIELDS)).strip():
        raise InvalidRecordError("the question is empty")
    topic_key = find_field(row, ("topic", "title"))
    topic = str(row[topic_key] or "").strip() if topic_key else ""
    return GoldQuestion(question, answers, topic or None)


def _parse_answers(value: object, *, is_cell: bool) -> list[str]:
    """Return the non-empty answers in `value`: a scalar, a list, or SQuAD's objects with a `text` field.

    If `is_cell`, `value` comes from a table, which stores a list as JSON or as a Python literal.
    """
    if is_cell and isinstance(value, str):
        value = _parse_answer_cell(value.strip())
    if isinstance(value, dict):
        value = value.get("text")
    items = value if isinstance(value, list) else [value]
    scalars = [item.get("text") if isinstance(item, dict) else item for item in items]
    answers = [
        str(scalar).strip()
        for scalar in scalars
        if isinstance(scalar, str | int) or (isinstance(scalar, float) and math.isfinite(scalar))
    ]
    return [answer for answer in answers if answer]


def _parse_answer_cell(cell: str) -> object:
    """Return the list of strings in `cell`, or else `cell` itself."""
    match = _SQUAD_CELL.match(cell)
    strings = parse_string_list(match[1] if match else cell)
    return cell if strings is None else strings
