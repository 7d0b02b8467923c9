"""Handlers for invalid records: raise the error, or store and count the record."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import IO

from sentwise.errors import RecordError

ErrorHandler = Callable[[RecordError], None]


def raise_error(error: RecordError) -> None:
    """Raise `error`. This is the default handler."""
    raise error


class SkippedRecordWriter:
    """An error handler that writes each invalid record as a JSON line.

    Args:
        open_stream: Opens the output. It is called at the first invalid record.

    Attributes:
        record_count: The number of records written.
    """

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self.record_count = 0
        self._open_stream = open_stream
        self._stream: IO[bytes] | None = None

    def __call__(self, error: RecordError) -> None:
        self._stream = self._stream or self._open_stream()
        row = {"file": error.file, "place": error.location, "cause": error.cause, "record": error.raw}
        self._stream.write(json.dumps(row, default=str).encode() + b"\n")
        self.record_count += 1


def get_skipped_records_path(output: Path) -> Path:
    """Return the path of the file that stores the records skipped while writing `output`."""
    return output.absolute().with_name(f"{output.absolute().name}.skipped.jsonl")
