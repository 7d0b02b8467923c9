"""Open-book question answering: question files whose gold answers are optional, and the scores of an index."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from sentwise.errors import SentwiseError
from sentwise.evaluation.answers import ANSWER_FIELDS, QUESTION_FIELDS, normalize_answer, parse_question, score_answer
from sentwise.io.documents import require_text_field
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Record, find_field, read_records
from sentwise.io.storage.sources import Inputs, format_input_names
from sentwise.plurals import format_count
from sentwise.retrieval.query import validate_query
from sentwise.retrieval.records import Answer

if TYPE_CHECKING:
    from sentwise.retrieval.index import FactIndex

RECALL_TOP_K = 5
_COLUMNS = ColumnSpec(lambda names: any(name in names for name in QUESTION_FIELDS), "a 'question' column")
_YES_NO_BY_TOKEN = {"yes": "yes", "no": "no", "true": "yes", "false": "no"}


class OpenBookQuestion(NamedTuple):
    """A question for an index.

    Attributes:
        question: The question text.
        answers: The accepted answers. It is empty if the documents do not say, and None if there is no gold answer.
    """

    question: str
    answers: Sequence[str] | None = None


def read_open_book_questions(
    inputs: Inputs, *, encoding: str = "utf-8", on_error: ErrorHandler = raise_error
) -> list[OpenBookQuestion]:
    """Read questions.

    Args:
        inputs: Text files with one question on each line, or files whose records have `question`. A record may have an
            `answer` or a list of `answers`. An empty list means that the documents do not say.
        encoding: The text encoding of the files.
        on_error: Called for each invalid record.
    """
    if questions := read_records(inputs, _COLUMNS, _parse_record, encoding=encoding, on_error=on_error, by_line=True):
        return questions
    raise SentwiseError(f"no questions in {format_input_names(inputs)}")


def _parse_record(record: Record) -> OpenBookQuestion:
    row = record.value
    question = row if isinstance(row, str) else require_text_field(row, QUESTION_FIELDS)
    try:
        validate_query(question)
    except SentwiseError as error:
        raise InvalidRecordError(str(error)) from None
    answer_key = None if isinstance(row, str) else find_field(row, ANSWER_FIELDS)
    gold = row[answer_key] if answer_key else None
    if gold is None or (isinstance(gold, str) and not gold.strip()):
        return OpenBookQuestion(question.strip())
    # SQuAD 2.0 stores an unanswerable question's answers as {"text": []}.
    is_unanswerable = (gold.get("text") if isinstance(gold, dict) else gold) in ([], "[]")
    return OpenBookQuestion(question.strip(), [] if is_unanswerable else parse_question(record).answers)


@dataclass
class OpenBookScores:
    """The score, from 0 to 1, of each question that a metric applies to.

    Attributes:
        f1: The token F1 of each question with a gold answer other than yes or no. Abstaining scores 0.
        recall: For the same questions, whether one of the top `RECALL_TOP_K` passages contains a gold answer.
        yes_no_accuracy: Whether each yes/no question was answered correctly. Abstaining is incorrect.
        answerable_abstentions: Whether the index abstained, for each question with a gold answer.
        unanswerable_abstentions: Whether it abstained, for each question that the documents do not answer.
    """

    f1: list[float] = field(default_factory=list)
    recall: list[float] = field(default_factory=list)
    yes_no_accuracy: list[float] = field(default_factory=list)
    answerable_abstentions: list[float] = field(default_factory=list)
    unanswerable_abstentions: list[float] = field(default_factory=list)

    def add_answer(self, question: OpenBookQuestion, answer: Answer, index: FactIndex) -> None:
        """Score the `answer` that `index` gave to `question`, if `question` has gold answers."""
        if question.answers is None:
            return
        abstentions = self.answerable_abstentions if question.answers else self.unanswerable_abstentions
        abstentions.append(float(answer.answer is None))
        if not question.answers:
            return
        if expected := _parse_yes_no(question.answers[0]):
            self.yes_no_accuracy.append(float(_parse_yes_no(answer.answer or "") == expected))
            return
        self.f1.append(score_answer(answer.answer, question.answers).f1 if answer.answer else 0.0)
        texts = (
            " ".join((*passage.headings, passage.statement))
            for passage in index.search(question.question, RECALL_TOP_K)
        )
        self.recall.append(max((score_answer(text, question.answers).contains for text in texts), default=0.0))

    def format_lines(self) -> list[str]:
        """Return a line for each metric that applies to a question, with its mean as a percentage."""
        metrics = {
            "answer F1": self.f1,
            f"retrieval recall at {RECALL_TOP_K}": self.recall,
            "yes/no accuracy": self.yes_no_accuracy,
            "abstentions on answerable": self.answerable_abstentions,
            "abstentions on unanswerable": self.unanswerable_abstentions,
        }
        width = max(map(len, metrics))
        return [
            f"{name:{width}} {100 * fmean(scores):5.1f}  ({format_count(len(scores), 'questions')})"
            for name, scores in metrics.items()
            if scores
        ]


def _parse_yes_no(text: str) -> str | None:
    return _YES_NO_BY_TOKEN.get(" ".join(normalize_answer(text)))
