"""Reading chats from files."""

from collections.abc import Callable

from sentwise.errors import SentwiseError
from sentwise.io.documents import require_field
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Record, read_records
from sentwise.io.storage.sources import Inputs
from sentwise.lm.chat.messages import Chat, normalize_chat


def read_chats(
    inputs: Inputs,
    delimiter: str,
    *,
    field: str = "messages",
    on_error: ErrorHandler = raise_error,
    prepare: Callable[[Chat], Chat] = lambda chat: chat,
) -> list[Chat]:
    """Read and normalize the chats of JSONL, JSON or Parquet files.

    Args:
        inputs: The files, directories or URLs to read.
        delimiter: The sentence delimiter. A chat that already contains it is an invalid record.
        field: The record field that holds the messages.
        on_error: The handler for invalid records.
        prepare: A transformation of each chat. If it raises `SentwiseError`, the record is invalid.
    """

    def parse_chat(record: Record) -> Chat:
        row = record.value
        messages = row[require_field(row, (field,), "--field")]
        try:
            chat = prepare(normalize_chat(messages, row.get("tools") or row.get("functions"), row.get("system")))
        except SentwiseError as error:
            raise InvalidRecordError(str(error)) from None
        if any(delimiter in message["content"] for message in chat.messages):
            raise InvalidRecordError(
                f"the chat already contains the delimiter {delimiter!r}: use unmarked chats or another delimiter"
            )
        return chat

    columns = ColumnSpec(lambda names: False, "chats: use JSONL, JSON or Parquet")
    return read_records(inputs, columns, parse_chat, on_error=on_error)
