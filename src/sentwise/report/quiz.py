"""The report for a run of `quiz`: statistics of all rows, and a sample of the questions beside their source."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import Reader, Record
from sentwise.io.writers import Row
from sentwise.jobs.rows import parse_integer
from sentwise.records import Document
from sentwise.report.html import write_page
from sentwise.report.sample import strip_directory, truncate_middle

MAX_QUESTIONS = 2000
_MAX_TEXT_CHARACTERS = 1500
_MAX_MARGIN_CHARACTERS = 300


@dataclass
class _QuizRow:
    """A row of `quiz`. `source` is the text before, of and after the answer, or None if it is unknown."""

    document_id: str
    start: int
    end: int
    topic: str
    question: str
    answer: str
    kind: str
    score: float | None
    source: tuple[str, str, str] | None


def has_quiz_rows(readers: Iterable[Reader]) -> bool:
    """Return whether the first row of `readers` is a row of `quiz`. The readers are consumed."""
    rows = (row for reader in readers for row in reader.read_records(lambda record: record.value))
    first_row = next(rows, None)
    return isinstance(first_row, dict) and {"messages", "topic"} <= first_row.keys()


def write_quiz_report(readers: Iterable[Reader], output: Path, documents: Iterable[Document] | None) -> None:
    """Write the HTML report for the rows of `readers` to `output`.

    Args:
        readers: The output of `quiz`.
        output: The HTML file to write.
        documents: The input of the run. Without it, a row's source is its `context` field, if it has one.
    """
    kind_counts = Counter[str]()
    rng = random.Random(0)
    sample: list[tuple[int, _QuizRow]] = []
    for index, row in enumerate(row for reader in readers for row in reader.read_records(_parse_row)):
        kind_counts[row.kind] += 1
        if index < MAX_QUESTIONS:
            sample.append((index, row))
        elif (slot := rng.randrange(index + 1)) < MAX_QUESTIONS:  # Reservoir sampling.
            sample[slot] = (index, row)
    rows = [row for _, row in sorted(sample, key=lambda item: item[0])]
    if documents is not None:
        _attach_sources(rows, documents)
    data = {"kind_counts": kind_counts.most_common(), "documents": list(_serialize_documents(rows))}
    write_page(output, "quiz", "sentwise report", data)


def _parse_row(record: Record) -> _QuizRow:
    """Parse a row. One from a release before `kind` and `score` has only `messages`."""
    row = record.value
    try:
        messages = json.loads(row["messages"]) if isinstance(row["messages"], str) else row["messages"]
        question, answer = (str(message["content"]) for message in messages[-2:])
        score = float(str(row["score"]).replace(",", ".")) if row.get("score") not in (None, "") else None
        start = parse_integer(row["start"])
        end = parse_integer(row["end"])
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidRecordError(f"the record is not a row of `sentwise quiz`: {error!r}") from None
    source = str(row["context"]).partition(answer) if row.get("context") else None
    kind = str(row.get("kind") or "question")
    return _QuizRow(str(row.get("id")), start, end, str(row.get("topic") or ""), question, answer, kind, score, source)


def _attach_sources(rows: list[_QuizRow], documents: Iterable[Document]) -> None:
    """Set the `source` of each row to the lines of its document around its offsets."""
    rows_by_id = defaultdict(list)
    for row in rows:
        rows_by_id[strip_directory(row.document_id)].append(row)
    matched_rows = set()
    for document in documents:
        for row in rows_by_id.get(strip_directory(str(document.id)), ()):
            start = row.start - document.offset
            end = row.end - document.offset
            # Files in different directories may share a name, so an exact id takes precedence.
            is_best_match = id(row) not in matched_rows or row.document_id == str(document.id)
            if is_best_match and 0 <= start <= end <= len(document.text):
                before = document.text[max(start - _MAX_MARGIN_CHARACTERS, 0) : start].rpartition("\n\n")[2]
                after = document.text[end : end + _MAX_MARGIN_CHARACTERS].partition("\n\n")[0]
                row.source = (before, document.text[start:end], after)
                matched_rows.add(id(row))
    if rows and not matched_rows:
        raise SentwiseError(
            f"the source has no document with the id of the rows, such as {rows[0].document_id}: "
            "set --source to the run's input, with the run's --field, --format and --encoding"
        )


def _serialize_documents(rows: list[_QuizRow]) -> Iterator[Row]:
    for document_id, document_rows in groupby(rows, key=lambda row: row.document_id):
        yield {"id": document_id, "rows": list(map(_serialize_row, document_rows))}


def _serialize_row(row: _QuizRow) -> Row:
    return {
        "topic": truncate_middle(row.topic, _MAX_TEXT_CHARACTERS),
        "question": truncate_middle(row.question, _MAX_TEXT_CHARACTERS),
        "answer": truncate_middle(row.answer, _MAX_TEXT_CHARACTERS),
        "kind": row.kind,
        "score": row.score,
        "source": row.source and [truncate_middle(part, _MAX_TEXT_CHARACTERS) for part in row.source],
    }
