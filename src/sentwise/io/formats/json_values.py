"""Streaming JSON of any size: the elements of a top-level array, or concatenated values."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from sentwise.io.formats.base import RawRecord
from sentwise.io.formats.json_edits import JSON_SCANNER
from sentwise.io.formats.json_lines import JsonLinesReader
from sentwise.io.formats.parsing import (
    NESTING_ERROR_MESSAGE,
    InvalidRecordError,
    build_size_error,
    describe_json_error,
    iter_lines,
    validate_text,
    validate_value_count,
)

_WHITESPACE = re.compile(r"\s*")
_SINGLE_LINE_OBJECT = re.compile(r"\{.*\}\s*")
_MIN_READ_CHARACTERS = 1 << 16
# A decode error within this many characters of the end of the buffer may be caused by a partly read token.
_PARTIAL_TOKEN_MARGIN = 16


class JsonValuesReader(JsonLinesReader):
    """Reads a .json file. Many are really JSONL, which is assumed if line 1 or 2 is a complete object."""

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        self._stream = self.open_text_stream(content)
        self._buffer_offset = 0
        self._buffer = self._stream.read(1)
        if self._buffer == "{":
            lines = iter_lines(self._stream, self.request.max_record_characters)
            first_lines = [self._buffer + next(lines, ""), *islice(lines, 1)]
            if any(map(_SINGLE_LINE_OBJECT.fullmatch, first_lines)):
                return self._iter_line_records(chain(first_lines, lines))
            self._buffer = "".join(first_lines)
        return self._iter_value_records()

    def _iter_value_records(self) -> Iterator[RawRecord]:
        if is_array := self._peek_character() == "[":
            self._skip_characters(1)
        while self._peek_character() not in ("", "]"):
            end = self._find_value_end()
            yield self.line_number, self._buffer[self._buffer_offset : end], self.pop_gap()
            self._advance_offset(end)
            if is_array and self._peek_character() == ",":
                self._skip_characters(1)
        if self._peek_character() != ("]" if is_array else ""):
            raise InvalidRecordError("invalid JSON: the brackets are unbalanced, so the file may be truncated")
        if is_array:
            self._skip_characters(1)
        if self._peek_character():
            raise InvalidRecordError(
                "invalid JSON: extra data after the array. For one value per line, give the file the suffix .jsonl"
            )
        self.trailing_text = self.pop_gap()

    def _find_value_end(self) -> int:
        """Return the buffer offset at which the next value ends, reading more input until the value is complete."""
        while True:
            try:
                _, end = JSON_SCANNER.raw_decode(self._buffer, self._buffer_offset)
                if end < len(self._buffer) or not self._refill_buffer():
                    return end
            except RecursionError:
                raise InvalidRecordError(NESTING_ERROR_MESSAGE) from None
            except json.JSONDecodeError as error:
                is_near_end = error.pos > len(self._buffer) - _PARTIAL_TOKEN_MARGIN
                may_be_incomplete = is_near_end or error.msg.startswith("Unterminated")
                if not (may_be_incomplete and self._refill_buffer()):
                    self._advance_offset(error.pos)
                    validate_text(self._buffer)
                    raise InvalidRecordError(describe_json_error(error)) from None

    def _advance_offset(self, new_offset: int) -> None:
        self.line_number += self._buffer.count("\n", self._buffer_offset, new_offset)
        self._buffer_offset = new_offset

    def _skip_characters(self, count: int) -> None:
        end = self._buffer_offset + count
        self.append_gap(self._buffer[self._buffer_offset : end])
        self._advance_offset(end)

    def _peek_character(self) -> str:
        """Skip whitespace and return the next character, or "" at the end of the file."""
        while True:
            whitespace_end = _WHITESPACE.match(self._buffer, self._buffer_offset).end()  # type: ignore[union-attr]
            self._skip_characters(whitespace_end - self._buffer_offset)
            if self._buffer_offset < len(self._buffer) or not self._refill_buffer():
                return self._buffer[self._buffer_offset : self._buffer_offset + 1]

    def _refill_buffer(self) -> bool:
        """Drop the consumed text and read more. Return False at the end of the file."""
        unread_length = len(self._buffer) - self._buffer_offset
        max_characters = self.request.max_record_characters
        if unread_length > max_characters:
            raise build_size_error(max_characters)
        read_length = min(max(unread_length, _MIN_READ_CHARACTERS), max_characters + 1 - unread_length)
        if new_text := self._stream.read(read_length):
            self._buffer = validate_value_count(self._buffer[self._buffer_offset :] + new_text)
            self._buffer_offset = 0
        return bool(new_text)


READER_CLASS = JsonValuesReader
