"""Serialization and parsing of the rows of `sentwise sentences` and `sentwise split`."""

from collections.abc import Iterable
from typing import Any

import msgspec

from sentwise.facts.tails import strip_closing_punctuation
from sentwise.io.documents import require_field, require_text_field
from sentwise.io.formats.parsing import InvalidRecordError, parse_literal
from sentwise.io.writers import Row
from sentwise.records import Fact, Sentence, Span

OFFSETS_SCHEMA = {"start": "int64", "end": "int64"}
SENTENCES_SCHEMA = {"id": "string", "sentences": OFFSETS_SCHEMA | {"text": "string", "kind": "string"}, "meta": "json"}
FACT_SCHEMA: dict[str, Any] = {
    "id": "string",
    **OFFSETS_SCHEMA,
    "sentence": "string",
    "prefix": "string",
    "tail": "string",
    "tail_start": "int64",
    "confidence": "float64",
}
SPANS_SCHEMA = {"spans": OFFSETS_SCHEMA | {"text": "string", "confidence": "float64"}}


class SentenceRow(msgspec.Struct, gc=False):
    """Serializes like a dict from `build_sentence_rows`, and uses a quarter of its memory."""

    start: int
    end: int
    text: str
    kind: str


def build_sentence_rows(sentences: Iterable[Sentence]) -> list[Row]:
    """Return each of `sentences` as a JSON-compatible dict."""
    return [{"start": start, "end": end, "text": text, "kind": kind} for start, end, text, kind in sentences]


def build_fact_row(fact: Fact, document_id: object, spans: bool, offset: int = 0) -> Row:
    """Return `fact` as a JSON-compatible dict.

    Args:
        fact: The fact to serialize.
        document_id: The value of the `id` field.
        spans: Whether to include the `spans` field.
        offset: Added to every character offset.
    """
    start, end, sentence, prefix, tail, tail_start, confidence, fact_spans = fact
    row = {
        "id": document_id,
        "start": start + offset,
        "end": end + offset,
        "sentence": sentence,
        "prefix": prefix,
        "tail": tail,
        "tail_start": tail_start + offset if tail_start else tail_start,
        "confidence": confidence,
    }
    if spans:
        row["spans"] = [
            {"start": span_start + offset, "end": span_end + offset, "text": text, "confidence": span_confidence}
            for span_start, span_end, text, span_confidence in fact_spans
        ]
    return row


def parse_integer(value: Any) -> int:
    """Return `value` as an int. Tables store integers as "7", or as "7.0" in a column with missing values."""
    if type(value) is int:
        return value
    if not float(value).is_integer():
        raise ValueError(f"expected an integer, got {value!r}")
    return int(float(value))


def parse_fact_row(row: Any) -> Fact:
    """Return the fact in `row`, a record that `sentwise split` wrote in any output format.

    Raises:
        InvalidRecordError: A field is missing or malformed, or `tail` disagrees with `tail_start`.
    """
    sentence = require_text_field(row, ("sentence",))
    stored_tail = row[require_field(row, ("tail",))]
    try:
        start = parse_integer(row["start"])
        end = parse_integer(row["end"])
        if len(sentence) == end - start + 1:  # CSV output escapes spreadsheet formulas with a leading apostrophe.
            sentence = sentence.removeprefix("'")
        spans = _parse_spans(row.get("spans") or [], sentence, start)
        if not sentence and end > start:
            raise ValueError(f"'sentence' is empty, but 'start' is {start} and 'end' is {end}")
        if not stored_tail:
            return Fact(start, end, sentence, None, None, None, None, spans)
        tail_offset = parse_integer(row["tail_start"]) - start
        confidence = _parse_confidence(row.get("confidence"))
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidRecordError(f"the record is not a row of `sentwise split`: {error!r}") from None
    tail = strip_closing_punctuation(sentence[tail_offset:]) if tail_offset > 0 else ""
    stored_text = str(stored_tail).lstrip("'")
    if stored_text.endswith("\\"):  # A stored tail can end with a Markdown backslash.
        stored_text = strip_closing_punctuation(stored_text)
    if stored_text != tail.lstrip("'"):
        raise InvalidRecordError(
            f"'tail' is {str(stored_tail)[:60]!r}, but the text at 'tail_start' {start + tail_offset} is {tail[:60]!r}"
        )
    return Fact(start, end, sentence, sentence[:tail_offset].rstrip(), tail, start + tail_offset, confidence, spans)


def _parse_spans(value: Any, sentence: str, sentence_start: int) -> tuple[Span, ...]:
    """Parse the `spans` field, which a table stores as a string."""
    span_rows = parse_literal(value) if isinstance(value, str) else value
    spans = []
    for row in span_rows:
        text = sentence[row["start"] - sentence_start : row["end"] - sentence_start]
        spans.append(Span(row["start"], row["end"], text, row.get("confidence", 1.0)))
    return tuple(spans)


def _parse_confidence(value: object) -> float | None:
    """Parse the `confidence` field, which may be missing or use a decimal comma."""
    if value in (None, "", "NaN", "nan"):
        return None
    return float(str(value).replace(",", "."))
