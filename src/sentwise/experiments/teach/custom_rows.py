"""User-supplied training rows, for the control arm `rows` or for all arms."""

from typing import Any

from sentwise.errors import SentwiseError
from sentwise.io.documents import require_field, require_text_field
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Record, find_field, read_records
from sentwise.io.storage.sources import Inputs
from sentwise.lm.chat.messages import normalize_chat

_COLUMNS = ColumnSpec(lambda names: "text" in names or {"prompt", "completion"} <= set(names), "a 'text' column")

# A list of chat messages, or a (topic, text) pair.
type CustomRow = list[dict[str, Any]] | tuple[str, str]


def read_custom_rows(
    inputs: Inputs, *, encoding: str = "utf-8", on_error: ErrorHandler = raise_error
) -> list[CustomRow]:
    """Read training rows.

    Args:
        inputs: Files whose records have `messages`, or `prompt` and `completion`, or `text` and optionally `topic`.
        encoding: The text encoding of the files.
        on_error: Called for each invalid record.
    """
    if rows := read_records(inputs, _COLUMNS, _parse_custom_row, encoding=encoding, on_error=on_error):
        return rows
    raise SentwiseError(f"no rows in {inputs}")


def _parse_custom_row(record: Record) -> CustomRow:
    row = record.value
    if isinstance(row, str):
        return "", row
    key = require_field(row, ("messages", "completion", "text"))
    if key.lower() == "messages":
        try:
            normalize_chat(row[key])
        except SentwiseError as error:
            raise InvalidRecordError(str(error)) from None
        return row[key]
    if key.lower() == "completion":
        return [
            {"role": "user", "content": require_text_field(row, ("prompt",))},
            {"role": "assistant", "content": require_text_field(row, (key,)).strip()},
        ]
    topic_key = find_field(row, ("topic", "title"))
    topic = str(row[topic_key] or "") if topic_key else ""
    return topic, require_text_field(row, (key,))
