"""Parquet input and output with pyarrow. The size of a batch is estimated before it is decoded."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import IO, Any

import pyarrow
from pyarrow import parquet, types

from sentwise.batching import batch_by_size
from sentwise.io.formats.base import FormatReader, RawRecord, RecordEdit, open_seekable
from sentwise.io.formats.json_edits import edit_json
from sentwise.io.formats.parsing import InvalidRecordError, build_size_error, parse_json

_MAX_BATCH_BYTES = 16 << 20
_MAX_BATCH_ROWS = 256
_ROW_GROUP_BYTES = 32 << 20
_READ_BUFFER_SIZE = 1 << 20
_VALUE_OVERHEAD_BYTES = 8
# A data page is decompressed at once, and most writers put up to 1,024 values in a page.
_MAX_PAGE_BYTES = 1 << 30
_ROWS_PER_PAGE = 1024
_MAX_EXPANSION_RATIO = 100_000


class ParquetReader(FormatReader):
    """Reads Parquet. The context of a raw record is its `RecordBatch` and its index in that batch."""

    location_unit = "row"
    _schema: Any = None  # The `pyarrow.Schema`, once reading has started.

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        try:
            with open_seekable(content) as stream:
                file = parquet.ParquetFile(stream, buffer_size=_READ_BUFFER_SIZE, pre_buffer=False)
                self._schema = file.schema_arrow
                self._json_columns = [field.name for field in self._schema if isinstance(field.type, pyarrow.JsonType)]
                column_names = self._schema.names
                for group_index in range(file.num_row_groups):
                    batch_size = self._compute_batch_size(stream, file, group_index)
                    for batch in file.iter_batches(batch_size, [group_index], use_threads=False):
                        for index, values in enumerate(zip(*map(_convert_column, batch.columns), strict=True)):
                            yield self.line_number, dict(zip(column_names, values, strict=True)), (batch, index)
                            self.line_number += 1
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InvalidRecordError(f"invalid Parquet: {error}") from None

    def _compute_batch_size(self, stream: IO[bytes], file: parquet.ParquetFile, group_index: int) -> int:
        """Return the rows per batch for the row group at `group_index`, or raise if it would not fit in memory."""
        metadata = file.metadata.row_group(group_index)
        row_count = max(metadata.num_rows, 1)
        chunks = list(map(metadata.column, range(metadata.num_columns)))
        group_bytes = sum(chunk.total_uncompressed_size + _VALUE_OVERHEAD_BYTES * chunk.num_values for chunk in chunks)
        row_bytes = group_bytes / row_count
        if row_bytes > self.request.max_record_characters:
            raise build_size_error(self.request.max_record_characters)
        if row_bytes * min(row_count, _ROWS_PER_PAGE) > _MAX_PAGE_BYTES:
            raise InvalidRecordError(
                f"the rows average {row_bytes / 1e6:,.0f} MB: write the file with row groups of under 1 GB"
            )
        # A dictionary value is stored once but decoded for each row, so the metadata understates the decoded size.
        encoded_chunks = [
            chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        ]
        if encoded_chunks:
            column_paths = [chunk.path_in_schema for chunk in encoded_chunks]
            lengths = _read_dictionary_lengths(stream, file, group_index, column_paths) or [0]
            row_bytes += max(lengths) * max(chunk.num_values for chunk in encoded_chunks) / row_count
            stored_bytes = sum(chunk.total_compressed_size for chunk in chunks)
            decoded_bytes = row_count * sum(lengths) / len(lengths)
            if decoded_bytes > max(_MAX_PAGE_BYTES, _MAX_EXPANSION_RATIO * stored_bytes):
                raise InvalidRecordError(
                    f"the file repeats long values, and would decode to {decoded_bytes / 1e9:,.0f} GB: "
                    "remove the duplicates"
                )
        if row_bytes > _MAX_PAGE_BYTES:
            raise build_size_error(self.request.max_record_characters)
        return max(min(int(_MAX_BATCH_BYTES / max(row_bytes, 1)), _MAX_BATCH_ROWS), 1)

    def parse_record(self, raw: RawRecord) -> Any:
        row = raw[1]
        if not self._json_columns:
            return row
        return row | {name: parse_json(row[name]) for name in self._json_columns if row[name]}

    def rewrite_file(
        self, stream: IO[bytes], edits: Iterable[RecordEdit], delimiter: str, *, is_concatenated: bool = False
    ) -> None:
        edit_groups = groupby(edits, _get_batch_start_row)
        batches = (self._edit_batch(list(batch_edits), delimiter) for _, batch_edits in edit_groups)
        first_batches = list(islice(batches, 1))  # The schema is known only after reading has started.
        if self._schema is not None:
            _write_batches(stream, chain(first_batches, batches), self._schema)

    def _edit_batch(self, edits: list[RecordEdit], delimiter: str) -> pyarrow.RecordBatch:
        """Return the rows of `edits`, which share one batch. Only the changed columns are rebuilt."""
        contexts = [context for (_, _, context), _, _ in edits]
        batch, _ = contexts[0]
        if len(edits) < len(batch):
            batch = pyarrow.concat_batches([batch.slice(index, 1) for _, index in contexts])
        for column_index, field in enumerate(self._schema):
            if any(new_row[field.name] is not old_row[field.name] for _, old_row, new_row in edits):
                values = [self._edit_cell(edit, field.name, delimiter) for edit in edits]
                batch = batch.set_column(column_index, field, pyarrow.array(values, field.type))
        return batch

    def _edit_cell(self, edit: RecordEdit, column_name: str, delimiter: str) -> Any:
        (_, stored_row, _), old_row, new_row = edit
        if column_name not in self._json_columns:
            return new_row[column_name]
        json_text = stored_row[column_name]
        return json_text and edit_json(json_text, old_row[column_name], new_row[column_name], delimiter)


def _get_batch_start_row(edit: RecordEdit) -> int:
    (row_number, _, (_, index_in_batch)), _, _ = edit
    return row_number - index_in_batch


def _read_dictionary_lengths(
    stream: IO[bytes], file: parquet.ParquetFile, group_index: int, column_paths: list[str]
) -> list[int]:
    """Return the byte length of each dictionary value of `column_paths` in a row group, by decoding its first row."""
    dictionary_file = parquet.ParquetFile(
        stream,
        metadata=file.metadata,
        buffer_size=_READ_BUFFER_SIZE,
        read_dictionary=column_paths,
        arrow_extensions_enabled=False,
        pre_buffer=False,
    )
    batches = islice(dictionary_file.iter_batches(1, [group_index], use_threads=False), 1)
    return [length for batch in batches for column in batch.columns for length in _get_dictionary_lengths(column)]


def _get_dictionary_lengths(column: pyarrow.Array) -> list[int]:
    """Return the byte length of each value in the dictionaries of `column`, including nested ones."""
    if types.is_dictionary(column.type):
        return list(map(len, column.dictionary.cast(pyarrow.large_binary()).to_pylist()))
    if types.is_struct(column.type):
        return [length for field in column.flatten() for length in _get_dictionary_lengths(field)]
    return _get_dictionary_lengths(column.values) if hasattr(column, "values") else []


def _convert_column(column: pyarrow.Array) -> list[Any]:
    """Return `column` as Python values. Times with nanoseconds or beyond the year 9999 become strings."""
    try:
        microsecond_type = _map_temporal_types(column.type, _get_microsecond_type)
        return (column if microsecond_type == column.type else column.cast(microsecond_type)).to_pylist()
    except ValueError, OverflowError:
        return column.cast(_map_temporal_types(column.type, lambda _: pyarrow.string())).to_pylist()


def _get_microsecond_type(data_type: pyarrow.DataType) -> pyarrow.DataType:
    if getattr(data_type, "unit", None) != "ns":
        return data_type
    if types.is_timestamp(data_type):
        return pyarrow.timestamp("us", data_type.tz)
    return pyarrow.time64("us") if types.is_time(data_type) else pyarrow.duration("us")


def _map_temporal_types(
    data_type: pyarrow.DataType, convert: Callable[[pyarrow.DataType], pyarrow.DataType]
) -> pyarrow.DataType:
    """Return `data_type` with `convert` applied to each temporal type in it."""
    if types.is_struct(data_type):
        return pyarrow.struct([field.with_type(_map_temporal_types(field.type, convert)) for field in data_type])
    if types.is_map(data_type):
        key_type = _map_temporal_types(data_type.key_type, convert)
        return pyarrow.map_(key_type, _map_temporal_types(data_type.item_type, convert))
    if hasattr(data_type, "value_field"):
        value_type = _map_temporal_types(data_type.value_type, convert)
        return data_type if value_type == data_type.value_type else pyarrow.large_list(value_type)
    return convert(data_type) if types.is_temporal(data_type) else data_type


def _write_batches(stream: IO[bytes], batches: Iterable[pyarrow.RecordBatch], schema: pyarrow.Schema) -> None:
    with parquet.ParquetWriter(stream, schema, compression="zstd") as writer:
        for row_group in batch_by_size(batches, lambda batch: batch.nbytes, _ROW_GROUP_BYTES):
            writer.write_table(pyarrow.Table.from_batches(row_group, schema))


def _build_arrow_type(column_type: str | Mapping[str, Any]) -> pyarrow.DataType:
    if column_type == "strings":
        return pyarrow.list_(pyarrow.string())
    if isinstance(column_type, str):
        return pyarrow.json_() if column_type == "json" else pyarrow.type_for_alias(column_type)
    field_types = {name: _build_arrow_type(field_type) for name, field_type in column_type.items()}
    return pyarrow.list_(pyarrow.struct(field_types))


def write_parquet(stream: IO[bytes], batches: Iterable[list[dict[str, Any]]], schema: Mapping[str, Any]) -> None:
    """Write `batches` of rows to `stream`. `schema` is a `sentwise.io.writers.Schema`."""
    arrow_schema = pyarrow.schema({name: _build_arrow_type(column_type) for name, column_type in schema.items()})
    _write_batches(stream, (pyarrow.RecordBatch.from_pylist(batch, arrow_schema) for batch in batches), arrow_schema)


READER_CLASS = ParquetReader
