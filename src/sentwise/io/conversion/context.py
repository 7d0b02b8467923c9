"""The services that a converter receives from its reader."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from sentwise.io.conversion.blocks import ParsedDocument
from sentwise.io.conversion.report import ConversionReport
from sentwise.io.formats.base import ReadRequest
from sentwise.io.formats.parsing import InvalidRecordError, validate_text


@dataclass(frozen=True)
class ConversionContext:
    """The state of one file's conversion.

    Attributes:
        request: The file's name, format and codec.
        report: Receives removals and warnings.
        open_text_stream: Decodes a binary stream with the requested codec.
    """

    request: ReadRequest
    report: ConversionReport
    open_text_stream: Callable[[io.BufferedReader], IO[str]]

    def read_text(self, content: io.BufferedReader, max_characters: int) -> str:
        """Return all of `content` decoded, with LF line endings. Raise if it is longer than `max_characters`."""
        text = self.open_text_stream(content).read(max_characters + 1)
        if len(text) > max_characters:
            raise build_limit_error(f"{max_characters:,} characters")
        return validate_text(text).replace("\r\n", "\n").replace("\r", "\n")


type Converter = Callable[[io.BufferedReader, ConversionContext], ParsedDocument]


def build_limit_error(limit: str) -> InvalidRecordError:
    """Return the error for a file that exceeds `limit`, which is a number and its unit."""
    return InvalidRecordError(f"the file exceeds the limit of {limit} for its format: split it into smaller files")
