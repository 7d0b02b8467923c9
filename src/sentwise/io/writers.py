"""Streaming of rows to JSONL, JSON, CSV, TSV and Parquet."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import msgspec

from sentwise.batching import batch_by_size
from sentwise.errors import SentwiseError, require_extra
from sentwise.io.formats import FORMATS
from sentwise.io.formats.formula_escapes import escape_formulas, escape_json_formulas, has_formula_after_comma
from sentwise.io.storage.atomic import name_capacity_errors, open_atomic
from sentwise.io.storage.compression import compress_stream
from sentwise.io.storage.filesystems import (
    format_display_name,
    is_http_url,
    is_local_filesystem,
    is_url,
    open_atomic_on_filesystem,
    resolve_filesystem,
)
from sentwise.io.storage.sources import get_format_suffix, infer_format_from_name

Row = dict[str, Any]
# Maps each column to "string", "int64", "float64", "json", "strings" (a list), or the schema of a list's rows.
Schema = Mapping[str, Any]
# A local path, a URL, or None for standard output.
Output = Path | str | None

MAX_REPEATED_META_BYTES = 2_000
_PARQUET_BATCH_BYTES = 1 << 20
_JSON_ENCODER = msgspec.json.Encoder(enc_hook=str, decimal_format="number")
_UNSUPPORTED_SUFFIXES = frozenset(
    ".7z .arrow .avro .br .db .doc .feather .lz4 .ods .orc .pkl .rar .sqlite .tar .tgz .xls .xml .zip".split()
)


@contextmanager
def open_output(output: Output) -> Iterator[IO[bytes]]:
    """Yield a stream that writes `output` atomically, compressed according to its suffix. None and "-" are stdout."""
    if output is None or str(output) == "-":
        with name_capacity_errors("standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    with _open_output_file(output) as file, compress_stream(file, str(output)) as stream:
        yield stream


def _open_output_file(output: Path | str) -> AbstractContextManager[IO[bytes]]:
    if str(output).endswith("/"):
        raise SentwiseError(f"{format_display_name(str(output))} is a directory: specify an output file")
    if not is_url(output):
        return open_atomic(Path(output))
    if is_http_url(str(output)):
        raise SentwiseError(f"cannot write to {format_display_name(str(output))}: HTTP URLs are read-only")
    filesystem, path = resolve_filesystem(str(output))
    if is_local_filesystem(filesystem):
        return open_atomic(Path(path))
    return open_atomic_on_filesystem(filesystem, path, path.rpartition("/")[0])


def get_requested_format(output: Output) -> str | None:
    """Return the format that the suffix of `output` specifies, if any. Raise if that format is not writable."""
    name = str(output or "")
    format = infer_format_from_name(name)
    if (format and not FORMATS[format].is_writable) or get_format_suffix(name) in _UNSUPPORTED_SUFFIXES:
        raise _build_unsupported_format_error(output)
    return format


def resolve_output_format(output: Output) -> str:
    """Return the format in which rows are written to `output`. The default is JSONL."""
    if (format := get_requested_format(output)) == "text":
        raise _build_unsupported_format_error(output)
    return format or "jsonl"


def _build_unsupported_format_error(output: Output) -> SentwiseError:
    return SentwiseError(
        f"cannot write {format_display_name(str(output))}: the supported suffixes for rows are .jsonl, .json, .csv, "
        ".tsv and .parquet, optionally followed by .gz, .zst, .bz2 or .xz"
    )


def write_file(path: Path, rows: Iterable[Row], schema: Schema | None = None) -> None:
    """Write `rows` to `path` atomically, in the format of its suffix. CSV, TSV and Parquet require `schema`."""
    with open_output(path) as stream:
        write_rows(stream, rows, resolve_output_format(path), schema or {})


def write_rows(stream: IO[bytes], rows: Iterable[Row], format: str, schema: Schema) -> None:
    """Write `rows`, whose columns `schema` describes, to the open `stream` in `format`."""
    if format in ("csv", "tsv"):
        _write_delimited(stream, rows, schema, "," if format == "csv" else "\t")
        return
    if "meta" in schema:
        rows = _limit_repeated_meta(rows)
    if format == "jsonl":
        stream.writelines(_JSON_ENCODER.encode(row) + b"\n" for row in rows)
    elif format == "json":
        stream.write(b"[")
        stream.writelines((b",\n" if index else b"\n") + _JSON_ENCODER.encode(row) for index, row in enumerate(rows))
        stream.write(b"\n]\n")
    else:
        _write_parquet(stream, rows, schema)


def _limit_repeated_meta(rows: Iterable[Row]) -> Iterator[Row]:
    """Truncate a large `meta` in all but the first row of its document, so that output size is linear in input size.

    The rows of one document are recognized by sharing the same `meta` object.
    """
    previous_meta = None
    truncated_meta = None
    for row in rows:
        meta = row.get("meta") if type(row) is dict else None
        if meta is not previous_meta:
            previous_meta = meta
            truncated_meta = None
        elif meta and isinstance(meta, dict):
            if truncated_meta is None:
                truncated_meta = _truncate_meta(meta)
            if truncated_meta is not meta:
                row = row | {"meta": truncated_meta}
        yield row


def _truncate_meta(meta: Row) -> Row:
    """Return the smallest fields of `meta` that fit in `MAX_REPEATED_META_BYTES`, or `meta` itself if all fit."""
    if len(_JSON_ENCODER.encode(meta)) <= MAX_REPEATED_META_BYTES:
        return meta
    field_sizes = {name: len(_JSON_ENCODER.encode({name: value})) for name, value in meta.items()}
    remaining_bytes = MAX_REPEATED_META_BYTES
    retained_names = set()
    for name in sorted(field_sizes, key=field_sizes.__getitem__):
        remaining_bytes -= field_sizes[name]
        if remaining_bytes >= 0:
            retained_names.add(name)
    return {name: value for name, value in meta.items() if name in retained_names}


def _write_parquet(stream: IO[bytes], rows: Iterable[Row], schema: Schema) -> None:
    """Write Parquet with `id` as a string and `meta` as JSON, so that shards share a schema whatever their types."""
    if not schema:
        raise SentwiseError("these rows have no fixed schema, so they can be written only as JSONL or JSON")
    require_extra("parquet", "writing Parquet")
    from sentwise.io.formats.parquet import write_parquet

    json_columns = [name for name, column_type in schema.items() if column_type == "json"]

    def serialize_row(row: Row) -> Row:
        encoded_fields = {name: _encode_json(row[name]) for name in json_columns if row.get(name) is not None}
        if not isinstance(row.get("id", ""), str):
            encoded_fields["id"] = _encode_json(row["id"])
        return msgspec.to_builtins(row | encoded_fields)

    batches = batch_by_size(map(serialize_row, rows), lambda row: len(_JSON_ENCODER.encode(row)), _PARQUET_BATCH_BYTES)
    write_parquet(stream, batches, schema)


def _write_delimited(stream: IO[bytes], rows: Iterable[Row], schema: Schema, separator: str) -> None:
    column_names = list(schema)
    if "sentences" in schema:  # Flatten to one line per sentence. A document without sentences gets one line.
        index = column_names.index("sentences")
        column_names[index : index + 1] = schema["sentences"]
        rows = (row | msgspec.to_builtins(sentence) for row in rows for sentence in row["sentences"] or [{}])
    text_stream = SimpleNamespace(write=lambda line: stream.write(line.encode()))
    writer = csv.writer(text_stream, delimiter=separator)
    quoting_writer = csv.writer(text_stream, delimiter=separator, quoting=csv.QUOTE_STRINGS)
    writer.writerow(column_names)
    for row in _limit_repeated_meta(rows):
        cells = [_format_cell(row.get(name)) for name in column_names]
        needs_quotes = separator != "," and any(has_formula_after_comma(str(cell)) for cell in cells)
        (quoting_writer if needs_quotes else writer).writerow(cells)


def _format_cell(value: object) -> object:
    """Encode a nested `value` as JSON, and escape text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, str):
        return escape_formulas(value)
    return escape_json_formulas(_encode_json(value)) if isinstance(value, list | tuple | dict) else value


def _encode_json(value: object) -> str:
    return _JSON_ENCODER.encode(value).decode()
