"""Gold files: texts with their sentences, or sentences with their tails."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from sentwise.errors import SentwiseError
from sentwise.evaluation.metrics import GoldSentence, GoldText, build_gold_text, evaluate_segmenter, evaluate_splitter
from sentwise.io.documents import require_field, require_text_field
from sentwise.io.formats.parsing import InvalidRecordError, parse_string_list
from sentwise.io.readers import ColumnSpec, Record, find_field, read_records
from sentwise.io.storage.sources import Inputs

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter
    from sentwise.facts.splitter import Splitter

_COLUMNS = ColumnSpec(
    lambda names: "sentences" in names or ("sentence" in names and ("tail" in names or "tails" in names)),
    "'sentence' and 'tail' columns",
)


def read_gold(inputs: Inputs, *, encoding: str = "utf-8") -> tuple[list[GoldText], list[GoldSentence]]:
    """Return the segmenter's gold rows and the splitter's gold rows.

    Args:
        inputs: The gold files. A text file has one sentence per line, and a blank line between texts.
        encoding: The text encoding of the files.
    """
    rows_by_record = read_records(inputs, _COLUMNS, _parse_gold_record, encoding=encoding)
    rows = [row for record_rows in rows_by_record for row in record_rows]
    if not rows:
        raise SentwiseError(f"no gold rows in {inputs}")
    return [row for row in rows if isinstance(row, GoldText)], [row for row in rows if isinstance(row, GoldSentence)]


def evaluate_gold_files(
    paths: Iterable[str], segmenter: Segmenter, load_splitter: Callable[[], Splitter], *, encoding: str = "utf-8"
) -> Iterator[dict[str, object]]:
    """Yield the metrics for each kind of gold row in each file, with the path under the key `file`.

    Args:
        paths: The gold files.
        segmenter: Evaluated on texts with sentences.
        load_splitter: Returns the splitter to evaluate on sentences with tails. It is called at most once.
        encoding: The text encoding of the files.
    """
    splitter = None
    for path in paths:
        texts, sentences = read_gold(path, encoding=encoding)
        if texts:
            yield {"file": path, **evaluate_segmenter(segmenter, texts)}
        if sentences:
            splitter = splitter or load_splitter()
            yield {"file": path, **evaluate_splitter(splitter, sentences)}


def _parse_gold_record(record: Record) -> list[GoldText | GoldSentence]:
    value = record.value
    if record.source.format == "text":
        return list(_iter_paragraphs(value))
    key = require_field(value, ("sentences", "tails", "tail"))
    if key.lower() != "sentences":
        return [GoldSentence(require_text_field(value, ("sentence",)), _parse_strings(value[key], key))]
    sentences = _parse_strings(value[key], key)
    try:
        text = require_text_field(value, ("text",)) if find_field(value, ("text",)) else " ".join(sentences)
        return [build_gold_text(text, sentences)]
    except SentwiseError as error:
        raise InvalidRecordError(str(error)) from None


def _iter_paragraphs(content: str) -> Iterator[GoldText]:
    stripped_content = "\n".join(line.strip() for line in content.splitlines())
    for paragraph in stripped_content.split("\n\n"):
        if sentences := paragraph.strip().splitlines():
            yield build_gold_text(" ".join(sentences), sentences)


def _parse_strings(value: object, field_name: str) -> list[str]:
    """Return the non-blank strings in `value`, which is None, a string, a list, or a list serialized as a string."""
    if value is None:
        return []
    if isinstance(value, str):
        parsed_list = parse_string_list(value)
        value = [value] if parsed_list is None else parsed_list
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InvalidRecordError(f"'{field_name}' must be a list of strings, got {repr(value)[:60]}")
    return [item for item in value if item.strip()]
