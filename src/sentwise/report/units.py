"""Grouping of a run's output rows into documents of units. A unit is a sentence, a fact or a chunk."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sentwise.io.formats.parsing import InvalidRecordError, parse_string_list
from sentwise.io.readers import Reader, Record
from sentwise.jobs.rows import parse_fact_row, parse_integer
from sentwise.records import Fact

_UNKNOWN_ROW_ERROR = "the record is not a row of `sentwise sentences`, `split`, `chunk` or `quiz`"


class Unit(NamedTuple):
    """A span of a document.

    Attributes:
        start: Its offset in the document.
        text: Its text.
        kind: A sentence kind, or "chunk".
        fact: The fact, for a row of `split`.
        label: The heading path, for a chunk.
    """

    start: int
    text: str
    kind: str = "prose"
    fact: Fact | None = None
    label: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class _ParsedRow(NamedTuple):
    document_id: str
    meta: Any
    is_whole_document: bool
    units: list[Unit]


def iter_document_units(reader: Reader) -> Iterator[tuple[str, Iterator[Unit]]]:
    """Yield the id and the units of each document in the rows of `reader`."""
    keyed_units = _assign_document_keys(reader.read_records(_parse_row))
    for (_, document_id), group in groupby(keyed_units, key=itemgetter(0)):
        yield document_id, (unit for _, units in group for unit in units)


def _assign_document_keys(rows: Iterable[_ParsedRow]) -> Iterator[tuple[tuple[int, str], list[Unit]]]:
    """Yield the units of each row, keyed by document index and id.

    Ids may repeat, so a new document also starts where the offset does not increase or where `meta` changes.
    """
    document_index = 0
    previous_id = None
    previous_meta = None
    previous_start = -1
    for document_id, meta, is_whole_document, units in rows:
        start = units[0].start if units else -1
        if (
            is_whole_document
            or document_id != previous_id
            or start <= previous_start
            or (meta != previous_meta and _has_meta_changed(meta, previous_meta))
        ):
            document_index += 1
        previous_id = document_id
        previous_meta = meta
        previous_start = start
        yield (document_index, document_id), units


def _has_meta_changed(meta: Any, previous_meta: Any) -> bool:
    """Compare the fields of `meta`, except the per-row `pages`. A document's later rows may omit long fields."""
    try:
        fields = _parse_meta(meta)
        previous_fields = _parse_meta(previous_meta)
    except ValueError, TypeError:
        return False
    return any(name != "pages" and previous_fields.get(name) != value for name, value in fields.items())


def _parse_meta(meta: Any) -> dict[str, Any]:
    if not meta:
        return {}
    return dict(json.loads(meta) if isinstance(meta, str) else meta)


def _parse_row(record: Record) -> _ParsedRow:
    row = record.value
    if not isinstance(row, dict) or not {"sentence", "sentences", "kind", "headings"} & row.keys():
        raise InvalidRecordError(_UNKNOWN_ROW_ERROR)
    if "sentence" in row:
        fact = parse_fact_row(row)
        units = [Unit(fact.start, fact.sentence, fact=fact)]
    else:
        try:
            units = [_parse_unit(fields) for fields in row.get("sentences", [row]) if fields["text"]]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InvalidRecordError(f"{_UNKNOWN_ROW_ERROR}: {error!r}") from None
    return _ParsedRow(str(row.get("id")), row.get("meta"), "sentences" in row, units)


def _parse_unit(fields: dict[str, Any]) -> Unit:
    start = parse_integer(fields["start"])
    text = fields["text"]
    # Remove the apostrophe that escapes a spreadsheet formula.
    if text.startswith("'") and len(text) == parse_integer(fields["end"]) - start + 1:
        text = text[1:]
    if "headings" not in fields:
        return Unit(start, text, str(fields.get("kind", "prose")))
    headings = fields["headings"]
    if isinstance(headings, str):
        headings = parse_string_list(headings)
    return Unit(start, text, "chunk", label=" › ".join(headings or ()))
