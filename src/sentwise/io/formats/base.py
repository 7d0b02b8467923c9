"""The interface of a format reader, and the base class of the text formats."""

import codecs
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from sentwise.errors import SentwiseError
from sentwise.io.formats import describe_binary_content
from sentwise.io.formats.parsing import MAX_CHARACTERS, InvalidRecordError, build_size_error
from sentwise.io.storage.atomic import name_capacity_errors

# The line or row number, the unparsed content, and format-specific context. A plain tuple is the fastest to create.
RawRecord = tuple[int, Any, Any]
# A raw record, its parsed value, and the replacement value.
RecordEdit = tuple[RawRecord, Any, Any]

# For each codec that accepts a byte order mark, the codec that each mark selects.
_CODECS_BY_BOM = {
    "utf-8-sig": {codecs.BOM_UTF8: "utf-8", b"": "utf-8"},
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
}
_SIGNATURE_SIZE = 512
_COPY_BLOCK_SIZE = 1 << 20


class FilePartition(NamedTuple):
    """A subset of a file's records: one of several interleaved stripes, or a contiguous range of lines.

    The plan of a corpus run stores these fields as a list, so their order must not change.

    Attributes:
        stripe_index: The index of this stripe.
        stripe_count: The number of stripes. Each has every `stripe_count`-th record.
        byte_offset: The number of bytes before the range.
        line_offset: The number of lines before the range.
        record_offset: The number of records before the range.
        character_offset: The number of characters before the range.
        record_count: The number of records in the range, or None to read to the end of the file.
    """

    stripe_index: int = 0
    stripe_count: int = 1
    byte_offset: int = 0
    line_offset: int = 0
    record_offset: int = 0
    character_offset: int = 0
    record_count: int | None = None


@dataclass(frozen=True)
class ColumnSpec:
    """The columns that a table must have.

    Attributes:
        is_header: Returns whether a row, given as normalized cells, is an acceptable header.
        description: The expected columns, for the error message when no row is.
        positional_names: The column names of a table without a header, if such a table is acceptable.
        normalize_names: Whether rows are keyed by lowercase names, with underscores for spaces.
    """

    is_header: Callable[[list[str]], bool]
    description: str
    positional_names: list[str] | None = None
    normalize_names: bool = False


class ReadRequest(NamedTuple):
    """The display name, format and codec of a file, with the options that `Reader` documents."""

    name: str
    format: str
    columns: ColumnSpec
    codec: str
    by_line: bool
    partition: FilePartition
    preserve_formatting: bool
    max_record_characters: int = MAX_CHARACTERS


def resolve_codec(encoding: str) -> str:
    """Return the name of the codec that decodes `encoding`. For UTF-8, it accepts a byte order mark."""
    try:
        "".encode(encoding)
    except LookupError:
        raise SentwiseError(f"unknown encoding '{encoding}'") from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name


class FormatReader:
    """Splits one file into records and parses them.

    Attributes:
        request: The file and the read options.
        line_number: The 1-based line or row that the reader has reached.
    """

    location_unit = "line"

    def __init__(self, request: ReadRequest) -> None:
        self.request = request
        self.line_number = 1

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        """Yield the unparsed records of `content`. An `InvalidRecordError` raised here terminates the file."""
        raise NotImplementedError

    def parse_record(self, raw: RawRecord) -> Any:
        """Return the value of `raw`. An `InvalidRecordError` raised here affects only this record."""
        raise NotImplementedError

    def format_location(self, raw: RawRecord | None = None) -> str:
        """Return the location of `raw` for error messages, or the current read position if `raw` is None."""
        return f"{self.location_unit} {raw[0] if raw else self.line_number}"

    def get_offset(self, raw: RawRecord) -> int:
        """Return the character offset of `raw` in its file, or 0 if offsets are relative to the record."""
        return 0

    def get_raw_content(self, raw: RawRecord) -> Any:
        """Return the content of `raw` to store if the record is skipped."""
        return raw[1]

    def rewrite_file(
        self, stream: IO[bytes], edits: Iterable[RecordEdit], delimiter: str, *, is_concatenated: bool = False
    ) -> None:
        """Write the file with edited records.

        Args:
            stream: The output.
            edits: The records to write, each with its old and its new value.
            delimiter: The string that the edits insert or remove.
            is_concatenated: Whether other files are written to `stream` too. The output then ends with a newline,
                and is UTF-8 without a byte order mark.
        """
        raise NotImplementedError


class TextFormatReader(FormatReader):
    """A reader of a text format, which can rewrite its file with all other characters preserved.

    With `preserve_formatting`, the context of a raw record is the gap: the text between it and the previous record.

    Attributes:
        leading_text: The text before the first record.
        trailing_text: The text after the last record.
    """

    def __init__(self, request: ReadRequest) -> None:
        super().__init__(request)
        self.leading_text = ""
        self.trailing_text = ""
        self._byte_order_mark = b""
        self._output_codec = request.codec
        self._gap_buffer: io.StringIO | None = None
        self._has_read_record = False

    def open_text_stream(self, content: io.BufferedReader) -> IO[str]:
        """Decode `content`, preserving line endings. Undecodable bytes are escaped and invalidate only their record."""
        if self.request.partition.byte_offset:
            content.seek(self.request.partition.byte_offset)
            return io.TextIOWrapper(content, "utf-8", "surrogateescape", newline="")
        leading_bytes = content.peek(_SIGNATURE_SIZE)
        if description := describe_binary_content(leading_bytes):
            raise InvalidRecordError(f"the file is {description}")
        for byte_order_mark, codec in _CODECS_BY_BOM.get(self.request.codec, {}).items():
            if leading_bytes.startswith(byte_order_mark):
                self._byte_order_mark = byte_order_mark
                self._output_codec = codec
                break
        return io.TextIOWrapper(content, self.request.codec, "surrogateescape", newline="")

    def append_gap(self, text: str) -> None:
        """Buffer `text`, which belongs to no record, if formatting is preserved."""
        if self.request.preserve_formatting:
            self._gap_buffer = self._gap_buffer or io.StringIO(newline="")
            self._gap_buffer.write(text)
            if self._gap_buffer.tell() > self.request.max_record_characters:
                raise build_size_error(self.request.max_record_characters)

    def pop_gap(self) -> str:
        """Return and clear the text buffered since the previous record. The first gap becomes `leading_text`."""
        gap = self._gap_buffer.getvalue() if self._gap_buffer else ""
        self._gap_buffer = None
        if self._has_read_record:
            return gap
        self.leading_text = gap
        self._has_read_record = True
        return ""

    def edit_record(self, raw: RawRecord, old_value: Any, new_value: Any, delimiter: str) -> str:
        """Return the text of `raw` with `old_value` replaced by `new_value`, which inserts or removes `delimiter`."""
        raise NotImplementedError

    def rewrite_file(
        self, stream: IO[bytes], edits: Iterable[RecordEdit], delimiter: str, *, is_concatenated: bool = False
    ) -> None:
        # The byte order mark and `leading_text` are known only after reading has started.
        encode = None
        record_text = "\n"
        try:
            for raw, old_value, new_value in edits:
                gap = raw[2] if encode else self.leading_text
                record_text = gap + self.edit_record(raw, old_value, new_value, delimiter)
                encode = encode or self._start_output(stream, is_concatenated)
                stream.write(encode(record_text))
            remaining_text = ("" if encode else self.leading_text) + self.trailing_text
            if is_concatenated and not (remaining_text or record_text).endswith("\n"):
                remaining_text += "\n"
            encode = encode or self._start_output(stream, is_concatenated)
            stream.write(encode(remaining_text, True))
        except UnicodeEncodeError as error:
            raise SentwiseError(
                f"{error.object[error.start]!r} cannot be encoded in {self.request.name}'s encoding, "
                f"{self.request.codec}: choose another delimiter"
            ) from None

    def _start_output(self, stream: IO[bytes], is_concatenated: bool) -> Callable[..., bytes]:
        """Write any byte order mark to `stream`, and return the incremental encode function for the text."""
        stream.write(b"" if is_concatenated else self._byte_order_mark)
        codec = "utf-8" if is_concatenated else self._output_codec
        return codecs.getincrementalencoder(codec)("surrogateescape").encode


@contextmanager
def open_seekable(content: io.BufferedReader, max_bytes: int | None = None) -> Iterator[IO[bytes]]:
    """Yield `content` if it is seekable, and otherwise a temporary copy. Raise if its size exceeds `max_bytes`."""
    with content if content.seekable() else tempfile.TemporaryFile() as file:
        if file is not content:
            with name_capacity_errors(tempfile.gettempdir()):
                while (block := content.read(_COPY_BLOCK_SIZE)) and (not max_bytes or file.tell() <= max_bytes):
                    file.write(block)
        if max_bytes and file.seek(0, io.SEEK_END) > max_bytes:
            raise InvalidRecordError(
                f"the file exceeds the limit of {max_bytes // 10**6:,} MB for its format: split it into smaller files"
            )
        file.seek(0)
        yield file
