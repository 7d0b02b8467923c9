"""Plain text and Markdown: one record per file, or one per line."""

import io
from collections.abc import Iterator
from typing import Any

from sentwise.io.formats.base import RawRecord, TextFormatReader
from sentwise.io.formats.parsing import InvalidRecordError, build_size_error, iter_lines, validate_text


class PlainTextReader(TextFormatReader):
    """Reads plain text. The context of a raw record is its character offset in the file."""

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        stream = self.open_text_stream(content)
        max_characters = self.request.max_record_characters
        if not self.request.by_line:
            text = stream.read(max_characters + 1)
            yield _find_first_invalid_line(text), text, 0
            return
        offset = self.request.partition.character_offset
        for line_number, line in enumerate(iter_lines(stream, max_characters), self.request.partition.line_offset + 1):
            self.line_number = line_number + 1
            if not line.isspace():
                yield line_number, line, offset
            offset += len(line)

    def parse_record(self, raw: RawRecord) -> str:
        text = raw[1]
        if len(text) > self.request.max_record_characters:
            raise build_size_error(self.request.max_record_characters)
        if "\0\0\0\0" in text:
            raise InvalidRecordError("the file is binary, not text")
        return validate_text(text)

    def get_offset(self, raw: RawRecord) -> int:
        return raw[2]

    def edit_record(self, raw: RawRecord, old_value: Any, new_value: Any, delimiter: str) -> str:
        return new_value


def _find_first_invalid_line(text: str) -> int:
    """Return the number of the first line of `text` with an undecodable byte, or else a NUL. The default is 1."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            return text.count("\n", 0, error.start) + 1
    return text.count("\n", 0, max(text.find("\0"), 0)) + 1


READER_CLASS = PlainTextReader
