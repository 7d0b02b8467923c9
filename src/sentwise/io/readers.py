"""Streaming of records from a source of any format."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from itertools import islice
from typing import IO, Any, NamedTuple

from sentwise.batching import PrefetchIterator
from sentwise.errors import RecordError
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats import FORMATS
from sentwise.io.formats.base import ColumnSpec, FilePartition, FormatReader, RawRecord, ReadRequest, resolve_codec
from sentwise.io.formats.parsing import MAX_CHARACTERS, InvalidRecordError
from sentwise.io.formats.tables import normalize_name
from sentwise.io.storage.compression import CorruptDataError
from sentwise.io.storage.sources import Inputs, Source, find_sources

__all__ = ["WHOLE_FILE", "ColumnSpec", "FilePartition", "Reader", "Record", "find_field", "read_records"]

WHOLE_FILE = FilePartition()

# A record number with its raw record, or with the error that terminated the file.
_NumberedRecord = tuple[int, RawRecord | RecordError]


class Record(NamedTuple):
    """A parsed input record.

    Attributes:
        source: The file that contains the record.
        record_number: The 1-based number of the record in the file.
        value: A JSON value, a table row keyed by column name, a string, or a `MarkdownText`.
        offset: The offset of the record's text in the file, if the record is a line of text, and otherwise 0.
        location: The position for error messages, such as "line 3".
        raw: The unparsed record.
    """

    source: Source
    record_number: int
    value: Any
    offset: int
    location: str
    raw: RawRecord


def find_field(record: Mapping[str, Any], names: Sequence[str]) -> str | None:
    """Return the key of `record` that matches the first of `names` it has. Exact matches precede case-insensitive."""
    for name in names:
        if name in record:
            return name
    key_by_normalized_name = {normalize_name(key): key for key in record}
    for name in map(normalize_name, names):
        if name in key_by_normalized_name:
            return key_by_normalized_name[name]
    return None


class Reader:
    """Reads the records of one source.

    Args:
        source: The file or pipe to read.
        columns: The header that the source must have if it is a table.
        encoding: The text encoding.
        on_error: Called with each invalid record.
        by_line: Whether each line of a text file is a record, instead of the whole file.
        partition: The part of the file to read.
        preserve_formatting: Whether to retain the text between records, which `format_reader.rewrite_file` requires.
        max_record_characters: The size limit of one record.
    """

    def __init__(
        self,
        source: Source,
        columns: ColumnSpec,
        *,
        encoding: str = "utf-8",
        on_error: ErrorHandler = raise_error,
        by_line: bool = False,
        partition: FilePartition = WHOLE_FILE,
        preserve_formatting: bool = False,
        max_record_characters: int = MAX_CHARACTERS,
    ) -> None:
        self.source = source
        self.on_error = on_error
        self.format_reader = _create_format_reader(
            ReadRequest(
                name=source.name,
                format=source.format,
                columns=columns,
                codec=resolve_codec(encoding),
                by_line=by_line,
                partition=partition,
                preserve_formatting=preserve_formatting,
                max_record_characters=max_record_characters,
            )
        )
        self._raw_stream: IO[bytes] | None = None
        self._available_batch: Iterator[_NumberedRecord] | None = None

    def get_bytes_read(self) -> int:
        """Return the current byte offset in the stored, possibly compressed, file."""
        try:
            return self._raw_stream.tell() if self._raw_stream and self.source.size else 0
        except ValueError, io.UnsupportedOperation:  # The stream is closed.
            return self.source.size or 0

    def iter_available_batches(self) -> Iterator[None]:
        """Yield whenever a pipe has delivered records. `read_records` then returns them without blocking for more."""
        for batch in PrefetchIterator(self._iter_raw_records(), _estimate_record_size):
            self._available_batch = batch
            yield

    def read_records[Item](self, convert: Callable[[Record], Item]) -> Iterator[Item]:
        """Yield `convert(record)` for each record.

        A record that cannot be parsed, or for which `convert` raises `InvalidRecordError`, is passed to `on_error`.
        """
        source = self.source
        format_reader = self.format_reader
        for record_number, raw in self._available_batch or self._iter_raw_records():
            if isinstance(raw, RecordError):
                self.on_error(raw)
                continue
            location = format_reader.format_location(raw)
            try:
                value = format_reader.parse_record(raw)
                item = convert(Record(source, record_number, value, format_reader.get_offset(raw), location, raw))
            except InvalidRecordError as error:
                self.on_error(RecordError(source.name, location, str(error), format_reader.get_raw_content(raw)))
            else:
                yield item

    def _iter_raw_records(self) -> Iterator[_NumberedRecord]:
        """Yield the records of this reader's partition, followed by any error that terminates the file early."""
        partition = self.format_reader.request.partition
        record_number = partition.record_offset
        try:
            with self.source.open() as (self._raw_stream, content):
                raw_records = islice(self.format_reader.iter_raw_records(content), partition.record_count)
                for record_number, raw in enumerate(raw_records, partition.record_offset + 1):
                    if (record_number - 1) % partition.stripe_count == partition.stripe_index:
                        yield record_number, raw
        except (InvalidRecordError, CorruptDataError, UnicodeError) as error:
            cause = f"{error}: check --encoding" if isinstance(error, UnicodeError) else str(error)
            if record_number or isinstance(error, CorruptDataError):
                cause += ". The rest of the file cannot be read"
            if partition.stripe_index == 0:  # Every stripe encounters the error, and only the first reports it.
                yield record_number, RecordError(self.source.name, self.format_reader.format_location(), cause)


def _create_format_reader(request: ReadRequest) -> FormatReader:
    format = FORMATS[request.format]
    module = import_module(f"sentwise.io.{format.module_name}")
    if not format.is_converted:
        return module.READER_CLASS(request)
    from sentwise.io.conversion.reader import ConvertingReader  # The other formats start faster without it.

    return ConvertingReader(request, module.convert)


def _estimate_record_size(numbered_record: _NumberedRecord) -> int:
    _, raw = numbered_record
    return 0 if isinstance(raw, RecordError) else len(str(raw[1]))


def read_records[Item](
    inputs: Inputs, columns: ColumnSpec, convert: Callable[[Record], Item], **reader_options: Any
) -> list[Item]:
    """Return `convert(record)` for every record in `inputs`. `columns` and `reader_options` are passed to `Reader`."""
    readers = (Reader(source, columns, **reader_options) for source in find_sources(inputs))
    return [item for reader in readers for item in reader.read_records(convert)]
