"""The job of `sentwise mark` and `sentwise unmark`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import msgspec

from sentwise.batching import zip_with_results
from sentwise.errors import RecordError, SentwiseError
from sentwise.io.documents import (
    FieldPath,
    Fields,
    build_text_column_spec,
    extract_id_and_meta,
    get_nested_value,
    normalize_field_names,
    replace_nested_value,
    require_field,
    resolve_field_path,
    validate_document_size,
)
from sentwise.io.formats import FORMATS
from sentwise.io.formats.json_lines import JsonLinesReader
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Reader, Record, find_field
from sentwise.io.storage.fingerprints import compute_fingerprint
from sentwise.io.storage.sources import Source
from sentwise.io.writers import Row, Schema
from sentwise.jobs.job import get_segmenter_config
from sentwise.marking.messages import DELIMITER, extract_texts
from sentwise.marking.unmark import unmark

if TYPE_CHECKING:
    from sentwise.marking.marker import Marker

log = logging.getLogger(__name__)


def filter_markable_sources(sources: list[Source]) -> list[Source]:
    """Return the `sources` whose format can be rewritten.

    A read-only source is skipped with a warning if it was discovered in a directory and a writable source remains.
    Otherwise it raises `SentwiseError`.
    """
    writable = [source for source in sources if FORMATS[source.format].is_writable]
    read_only = [source for source in sources if not FORMATS[source.format].is_writable]
    for source in read_only:
        if not writable or not source.is_discovered:
            raise SentwiseError(
                f"{source.name}: {source.format} cannot be written back with delimiters. "
                "Mark the output of `sentwise convert`, or pass --format text if the file is plain text"
            )
    if read_only:
        log.warning("skipped %d files that cannot be written back, such as %s", len(read_only), read_only[0].name)
    return writable


class _Target(NamedTuple):
    """One field value to mark or unmark.

    Attributes:
        record: The record that contains the value.
        path: The value's path in the record. It is empty if the record is a string.
        value: A text or a list of messages.
        is_system: Whether `value` is a top-level `system` field, wrapped as a list of one message.
        is_last: Whether this is the last target of `record`.
    """

    record: Record
    path: FieldPath
    value: Any
    is_system: bool
    is_last: bool


@dataclass
class MarkJob:
    """Inserts delimiters into the text or messages of each record, or removes them.

    Attributes:
        marker: Inserts the delimiters. If it is None, they are removed.
        field: The record fields to modify. The default is `messages`, or else `text`.
        delimiter: The delimiter to remove. With a `marker`, it is set to the marker's delimiter.
        as_documents: Convert every record to `schema` instead of preserving its structure.
    """

    marker: Marker | None
    field: Fields | None = None
    delimiter: str = DELIMITER
    as_documents: bool = False
    by_line: ClassVar[bool] = False
    schema: ClassVar[Schema] = {"id": "string", "text": "string", "messages": "json", "meta": "json"}

    def __post_init__(self) -> None:
        if self.marker:
            self.delimiter = self.marker.delimiter

    @property
    def columns(self) -> ColumnSpec:
        return build_text_column_spec(self.field or "text")

    def get_config(self) -> Row:
        marker = self.marker
        assert marker, "marker is None: unmark has no corpus command"
        tokenizer = marker.loaded_tokenizer
        return {
            "command": "mark",
            "field": self.field,
            "delimiter": marker.delimiter,
            "placement": marker.placement,
            "k": marker.k,
            "tokenizer": compute_fingerprint([tokenizer.to_str()]) if tokenizer else None,
            "seed": marker.seed,
            "roles": marker.roles,
            **get_segmenter_config(marker.segmenter),
        }

    def iter_edits(self, reader: Reader, counts: Counter[str]) -> Iterator[tuple[Record, Any, FieldPath]]:
        """Yield each record of `reader`, its new value, and the path of its first selected field."""
        targets = (target for record_targets in reader.read_records(self._find_targets) for target in record_targets)
        record_results: list[tuple[_Target, Any]] = []
        for target, result in zip_with_results(targets, attrgetter("value"), self._transform_values):
            record_results.append((target, result))
            if not target.is_last:
                continue
            record = target.record
            errors = [value for _, value in record_results if isinstance(value, SentwiseError)]
            if errors:
                raw_content = reader.format_reader.get_raw_content(record.raw)
                reader.on_error(RecordError(record.source.name, record.location, str(errors[0]), raw_content))
            else:
                counts["documents"] += 1
                first_target, _ = record_results[0]
                yield record, _apply_results(record.value, record_results), first_target.path
            record_results.clear()

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Any]:
        """Yield the modified records. Text files, and all records with `as_documents`, are converted to `schema`."""
        for reader in readers:
            for record, value, path in self.iter_edits(reader, counts):
                if not path:
                    yield {"id": f"{record.source.name}:{record.record_number}", "text": value}
                elif self.as_documents:
                    yield _build_document_row(record._replace(value=value), path)
                elif isinstance(reader.format_reader, JsonLinesReader):  # Preserve the formatting, on one line.
                    text = reader.format_reader.edit_record(record.raw, record.value, value, self.delimiter)
                    yield msgspec.Raw(text.replace("\r", "").replace("\n", ""))
                else:
                    yield value

    def _find_targets(self, record: Record) -> list[_Target]:
        value = record.value
        if isinstance(value, str):
            return [_Target(record, (), validate_document_size(value), is_system=False, is_last=True)]
        if self.field:
            paths = list(dict.fromkeys(resolve_field_path(value, name) for name in normalize_field_names(self.field)))
        else:
            paths = [_find_default_path(value)]
        fields = [(path, get_nested_value(value, path), False) for path in paths]
        if system_key := _find_system_key(value, paths):
            fields.append(((system_key,), [{"role": "system", "content": value[system_key]}], True))
        for path, field_value, _ in fields:
            _validate_field(path, field_value)
        return [_Target(record, *field, field is fields[-1]) for field in fields]

    def _transform_values(self, values: Iterator[Any]) -> Iterator[Any]:
        """Mark or unmark each of `values`. For a value that cannot be marked, yield the exception."""
        if self.marker:
            return self.marker.mark_many(values, on_error=lambda error: error)
        return (unmark(value, self.delimiter) for value in values)


def _find_default_path(record: Any) -> FieldPath:
    key = require_field(record, ("messages", "text"), "--field")
    if record[key] is None:
        key = require_field(record, ("text", key))
    return (key,)


def _find_system_key(record: Any, paths: list[FieldPath]) -> str | None:
    """Return the key of a `system` field that is not in `paths`, if the first path is a top-level message list."""
    if len(paths[0]) != 1 or not isinstance(record, dict) or not isinstance(get_nested_value(record, paths[0]), list):
        return None
    key = find_field(record, ("system",))
    if key and isinstance(record[key], str | list) and (key,) not in paths:
        return key
    return None


def _validate_field(path: FieldPath, value: Any) -> None:
    try:
        for text in extract_texts(value):
            validate_document_size(text)
    except SentwiseError as error:
        raise InvalidRecordError(f"'{'.'.join(map(str, path))}': {error}") from None


def _apply_results(record_value: Any, results: list[tuple[_Target, Any]]) -> Any:
    for target, result in results:
        field_value = result[0]["content"] if target.is_system else result
        record_value = replace_nested_value(record_value, target.path, field_value)
    return record_value


def _build_document_row(record: Record, path: FieldPath) -> Row:
    document_id, meta = extract_id_and_meta(record, [path])
    content = get_nested_value(record.value, path)
    row = {"id": document_id, "text" if isinstance(content, str) else "messages": content}
    if meta:
        row["meta"] = meta
    return row
