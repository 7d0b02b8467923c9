"""Files of evaluation questions that the documents do not answer."""

from sentwise.errors import SentwiseError
from sentwise.evaluation.answers import QUESTION_FIELDS, GoldQuestion
from sentwise.io.documents import require_text_field
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Record, find_field, read_records
from sentwise.io.storage.sources import Inputs, format_input_names

_COLUMNS = ColumnSpec(lambda names: not set(QUESTION_FIELDS).isdisjoint(names), "a 'question' column")


def read_unanswerable_questions(
    inputs: Inputs, *, encoding: str = "utf-8", on_error: ErrorHandler = raise_error
) -> list[GoldQuestion]:
    """Read questions without answers.

    Args:
        inputs: Text files with one question on each line, or records with `question` and optionally `topic`.
        encoding: The text encoding of the files.
        on_error: Called for each invalid record.
    """
    if questions := read_records(inputs, _COLUMNS, _parse_record, encoding=encoding, on_error=on_error, by_line=True):
        return questions
    raise SentwiseError(f"no unanswerable questions in {format_input_names(inputs)}")


def _parse_record(record: Record) -> GoldQuestion:
    row = {"question": record.value} if isinstance(record.value, str) else record.value
    if not (question := require_text_field(row, QUESTION_FIELDS).strip()):
        raise InvalidRecordError("the question is empty")
    topic_key = find_field(row, ("topic", "title"))
    topic = str(row[topic_key] or "").strip() if topic_key else ""
    return GoldQuestion(question, [], topic or None)
