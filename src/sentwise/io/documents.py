"""Conversion of records to documents: selection of the text field, the id and `meta`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from sentwise.errors import RecordError
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import MAX_CHARACTERS, InvalidRecordError, build_size_error
from sentwise.io.formats.tables import normalize_name
from sentwise.io.pages import PagedMeta
from sentwise.io.readers import ColumnSpec, Reader, Record, find_field
from sentwise.io.storage.sources import Inputs, find_sources
from sentwise.records import Document

if TYPE_CHECKING:
    from sentwise.io.conversion.markdown import MarkdownText

# One field name, or several.
Fields = str | Sequence[str]
# The keys and list indices that address a nested value.
FieldPath = tuple[Any, ...]

# The limit on the lines and sentences of one document, which are estimated by counting `_UNIT_TERMINATORS`.
MAX_UNIT_COUNT = 3_000_000
MAX_ID_LENGTH = 2_000
_SPREADSHEET_FORMATS = ("csv", "tsv", "xlsx")
_UNIT_TERMINATORS = ("\n", ". ", "! ", "? ", "。")
_JSON_TYPE_NAMES = {
    type(None): "null",
    list: "a list",
    dict: "an object",
    bool: "a boolean",
    int: "a number",
    float: "a number",
}


def normalize_field_names(field: Fields) -> tuple[str, ...]:
    """Return the distinct names in `field`, in order."""
    return (field,) if isinstance(field, str) else tuple(dict.fromkeys(field))


def build_text_column_spec(field: Fields) -> ColumnSpec:
    """Return the specification of a table that has a column for each name in `field`."""
    field_names = normalize_field_names(field)
    description = " and ".join(f"a '{name}' column" for name in field_names)
    return ColumnSpec(
        lambda header: all(normalize_name(name) in header for name in field_names),
        f"{description} (select another with --field)",
    )


class _TextOrTableSpec(ColumnSpec):
    """The specification under which `iter_documents` reads a table without a text column as one document."""


def build_text_or_table_spec(field: Fields) -> ColumnSpec:
    """Like `build_text_column_spec`, but if `field` is "text", a table without that column is one Markdown document."""
    spec = build_text_column_spec(field)
    return _TextOrTableSpec(spec.is_header, spec.description) if normalize_field_names(field) == ("text",) else spec


def describe_type(value: object) -> str:
    """Return the JSON type of `value` for an error message, such as "a list"."""
    return _JSON_TYPE_NAMES.get(type(value), type(value).__name__)


def require_field(record: Any, names: Sequence[str], option_name: str = "") -> str:
    """Return the key of `record` that matches the first of `names` it has, or raise `InvalidRecordError`.

    `option_name` is the command-line option that selects the field, which the error message then suggests.
    """
    if not isinstance(record, dict):
        remedy = ". If the file is one JSON array, give it the suffix .json" if isinstance(record, list) else ""
        raise InvalidRecordError(f"expected an object with a '{names[0]}' field, got {describe_type(record)}{remedy}")
    if (key := find_field(record, names)) is None:
        expected_names = " or ".join(map(repr, names[:3]))
        actual_names = ", ".join(record)[:200]
        remedy = f". Select the field with {option_name}" if option_name else ""
        raise InvalidRecordError(f"the record has no {expected_names} field, only: {actual_names}{remedy}")
    return key


def require_text_field(record: Any, names: Sequence[str], option_name: str = "") -> str:
    """Return the value of `require_field(record, names, option_name)`, which must be a string."""
    key = require_field(record, names, option_name)
    if not isinstance(record[key], str):
        raise InvalidRecordError(f"field '{key}' is {describe_type(record[key])}, expected a string")
    return record[key]


def resolve_field_path(record: Any, name: str) -> FieldPath:
    """Return the path in `record` of the field `name`, such as `text`, `page.body` or `choices.0.text`.

    A literal key that contains the dots takes precedence over a nested field.
    """
    if isinstance(record, dict) and (literal_key := find_field(record, (name,))) is not None:
        return (literal_key,)
    head, _, rest = re.sub(r"\[(\d+)\]", r".\1", name).partition(".")
    key: Any = None
    if isinstance(record, list) and head.isdecimal() and int(head) < len(record):
        key = int(head)
    elif isinstance(record, dict):
        key = find_field(record, (head,))
    if key is None:
        key = require_field(record, (name,), "--field")
    return (key, *resolve_field_path(record[key], rest)) if rest else (key,)


def get_nested_value(record: Any, path: FieldPath) -> Any:
    """Return the value at `path` in `record`."""
    for key in path:
        record = record[key]
    return record


def replace_nested_value(record: Any, path: FieldPath, value: Any) -> Any:
    """Return a copy of `record` with `value` at `path`. A `value` of `...` deletes a key or nulls a list element."""
    if not path:
        return value
    key = path[0]
    updated_record = record.copy()
    child = replace_nested_value(record[key], path[1:], value)
    if child is not ...:
        updated_record[key] = child
    elif isinstance(updated_record, dict):
        del updated_record[key]
    else:
        updated_record[key] = None
    return updated_record


def validate_document_size(text: str) -> str:
    """Return `text`, or raise `InvalidRecordError` if its sentences would not fit in memory."""
    if len(text) > MAX_UNIT_COUNT:
        if len(text) > MAX_CHARACTERS:
            raise build_size_error(MAX_CHARACTERS)
        if sum(map(text.count, _UNIT_TERMINATORS)) > MAX_UNIT_COUNT:
            raise InvalidRecordError(
                f"the document exceeds the limit of {MAX_UNIT_COUNT:,} lines and sentences: split it into smaller ones"
            )
    return text


def extract_id_and_meta(record: Record, text_paths: Sequence[FieldPath]) -> tuple[Any, dict[str, Any]]:
    """Return the id of `record`, and its fields other than the id and `text_paths`."""
    meta = record.value
    for path in text_paths:
        meta = replace_nested_value(meta, path, ...)
    if not isinstance(meta, dict):
        meta = {}
    return _pop_id(record, meta), meta


def _pop_id(record: Record, meta: dict[str, Any]) -> Any:
    """Remove and return the id in `meta`, or else "FILE:NUMBER". An id too long to repeat on each row stays there."""
    if meta and (key := find_field(meta, ("id",))) and len(str(meta[key])) <= MAX_ID_LENGTH:
        document_id = meta.pop(key)
        if document_id is not None and document_id != "":
            return document_id
    return f"{record.source.name}:{record.record_number}"


def build_document(record: Record, field: str) -> Document:
    """Return the document whose text is the `field` of `record`."""
    source, record_number, value, offset, _, _ = record
    if isinstance(value, str):
        return Document(f"{source.name}:{record_number}", validate_document_size(value), offset=offset)
    if type(value) is dict and isinstance(text := value.get(field), str):  # Fast path for an exact top-level key.
        meta = value.copy()
        del meta[field]
        return Document(_pop_id(record, meta), validate_document_size(text), meta)
    return build_documents(record, (field,))[0]


def build_documents(record: Record, fields: Sequence[str]) -> list[Document]:
    """Return a document for each of `fields` in `record`. Several share one id, and differ in `meta["text_field"]`."""
    value = record.value
    if isinstance(value, str):
        return [build_document(record, "")]
    if isinstance(value, tuple):  # Only a `MarkdownText` is a tuple. Its module is slow to import.
        return [_build_converted_document(record, record.value)]
    paths = [resolve_field_path(value, field) for field in fields]
    document_id, meta = extract_id_and_meta(record, paths)
    documents = []
    for field, path in zip(fields, paths, strict=True):
        if not isinstance(text := get_nested_value(value, path), str):
            raise InvalidRecordError(f"field '{'.'.join(map(str, path))}' is {describe_type(text)}, expected a string")
        field_meta = meta | {"text_field": field} if len(fields) > 1 else meta
        documents.append(Document(document_id, validate_document_size(text), field_meta))
    return documents


def _build_converted_document(record: Record, markdown: MarkdownText) -> Document:
    meta = {"title": markdown.title} if markdown.title else {}
    if markdown.page_starts:
        meta = PagedMeta(meta, markdown.page_starts)
    document_id = f"{record.source.name}:{record.record_number}"
    return Document(document_id, validate_document_size(markdown.text), meta, record.offset)


def iter_documents(reader: Reader, field: Fields) -> Iterator[Document]:
    """Yield a document for each record of `reader` and each name in `field`."""
    fields = normalize_field_names(field)
    request = reader.format_reader.request
    # A table is read again once its header is known to lack the text column, which a pipe does not allow.
    is_table_file = request.format in _SPREADSHEET_FORMATS and reader.source.size is not None
    if is_table_file and isinstance(request.columns, _TextOrTableSpec):
        return _iter_rows_or_table(reader, fields[0])
    if len(fields) == 1:
        return reader.read_records(partial(build_document, field=fields[0]))
    return chain.from_iterable(reader.read_records(partial(build_documents, fields=fields)))


def _iter_rows_or_table(reader: Reader, field: str) -> Iterator[Document]:
    """Yield a document for each row of a table that has the column `field`, and otherwise one for the whole table."""
    request = reader.format_reader.request
    on_error = reader.on_error
    header_errors: list[RecordError] = []

    def handle_error(error: RecordError) -> None:
        if request.columns.description in error.cause:
            header_errors.append(error)
        else:
            on_error(error)

    reader.on_error = handle_error
    yield from reader.read_records(partial(build_document, field=field))
    reader.on_error = on_error
    if header_errors:
        from sentwise.io.conversion import spreadsheets
        from sentwise.io.conversion.reader import ConvertingReader

        reader.format_reader = ConvertingReader(request, spreadsheets.convert)
        yield from reader.read_records(partial(build_document, field=field))


def read_documents(
    inputs: Inputs,
    *,
    field: Fields = "text",
    format: str | None = None,
    encoding: str = "utf-8",
    by_line: bool = False,
    on_error: ErrorHandler = raise_error,
    exclude: Sequence[str] = (),
    follow_symlinks: bool = False,
    tables: bool = False,
) -> Iterator[Document]:
    """Yield the documents in `inputs`, lazily.

    Args:
        inputs: Files, directories, globs or URLs.
        field: The name of the text field, which may be nested, or several names.
        format: The format of all files. By default it is detected for each.
        encoding: The text encoding.
        by_line: Whether each line of a text file is a document, instead of the whole file.
        on_error: Called with the `RecordError` of each invalid record. The default raises it.
        exclude: Glob patterns of files and subdirectories to omit.
        follow_symlinks: Whether to follow symbolic links that lead out of an input directory, instead of raising.
        tables: Whether a CSV, TSV or XLSX file without a `text` column is one document, as a Markdown table.
    """
    columns = build_text_or_table_spec(field) if tables else build_text_column_spec(field)
    for source in find_sources(inputs, format, exclude=exclude, follow_symlinks=follow_symlinks):
        reader = Reader(source, columns, encoding=encoding, on_error=on_error, by_line=by_line)
        yield from iter_documents(reader, field)
