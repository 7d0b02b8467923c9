"""Conversion of facts to training data, for `sentwise export`."""

import hashlib
import random
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sentwise.errors import SentwiseError
from sentwise.facts.examples import Example
from sentwise.facts.filters import is_informative_answer, is_self_contained, normalize_answer_text
from sentwise.facts.markup import strip_markup
from sentwise.facts.tails import strip_closing_punctuation
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import Reader
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.io.storage.filesystems import is_url
from sentwise.io.storage.sources import infer_format_from_name
from sentwise.io.writers import Output, Row, open_output, resolve_output_format, write_rows
from sentwise.jobs.outputs import protect_inputs, stream_results
from sentwise.jobs.rows import parse_fact_row
from sentwise.jobs.runner import track_records
from sentwise.jobs.stored_rows import open_row_readers
from sentwise.records import Fact, Span

STYLES = ("completion", "t5", "blank", "t5-spans")
BLANK = "____"
_SPAN_STYLES = ("blank", "t5-spans")
_T5_STYLES = ("t5", "t5-spans")
# T5 has 100 sentinel tokens, and the last one used terminates the target.
_MAX_SPAN_COUNT = 99
_VALIDATION_COUNT_KEY = "of them for validation"

type Offsets = tuple[int, int]
type ParsedRow = tuple[Row, Fact]


def mask_spans(sentence: str, spans: Sequence[Offsets]) -> tuple[str, str]:
    """Return T5's denoising input and target for `sentence`. `spans` must be sorted and disjoint."""
    source = ""
    target = ""
    offset = 0
    for index, (start, end) in enumerate(spans):
        source += f"{sentence[offset:start]}<extra_id_{index}>"
        target += f"<extra_id_{index}> {sentence[start:end]} "
        offset = end
    return source + sentence[offset:], f"{target}<extra_id_{len(spans)}>"


def split_at_random_boundary(example: Example, seed: int) -> Example:
    """Return the sentence of `example` split at a uniformly sampled word boundary, which is the paper's control."""
    offsets = [match.end() for match in re.finditer(r"\s+", strip_closing_punctuation(example.sentence))]
    rng = random.Random(f"{seed} {example.sentence}")
    return Example(example.sentence, rng.choice(offsets or [example.tail_start]))


@dataclass(frozen=True, kw_only=True)
class Exporter:
    """Converts fact rows to training rows.

    Attributes:
        style: The output format, one of `STYLES`.
        cut: "fact" splits each sentence at its tail, and "random" at a random word boundary.
        include_generated: Include the sentences that bootstrap generated, which may be false.
        validation: The fraction of documents to hold out.
        seed: Seeds the random split and the choice of validation documents.
    """

    style: str = "completion"
    cut: str = "fact"
    include_generated: bool = False
    validation: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.style not in STYLES:
            raise SentwiseError(f"style must be one of {', '.join(STYLES)}, got {self.style!r}")
        if self.cut not in ("fact", "random"):
            raise SentwiseError(f"cut must be 'fact' or 'random', got {self.cut!r}")
        if not 0 <= self.validation < 1:
            raise SentwiseError(f"validation must be at least 0 and less than 1, got {self.validation}")
        if self.cut == "random" and self.style in _SPAN_STYLES:
            raise SentwiseError(f"cut 'random' requires style 'completion' or 't5', got {self.style!r}")

    @property
    def schema(self) -> dict[str, str]:
        names = ("input", "target") if self.style in _T5_STYLES else ("prompt", "completion")
        return dict.fromkeys((*names, "id", "origin"), "string") | {"round": "int64"}

    def parse_row(self, row: Any) -> ParsedRow:
        """Return `row` with its fact, or raise `InvalidRecordError` if it cannot be exported in this style."""
        fact = parse_fact_row(row)
        if self.style in _SPAN_STYLES and "spans" not in row and row.get("origin") != "generated":
            raise InvalidRecordError(f"style '{self.style}' requires rows from `sentwise split --spans`")
        return row, fact

    def iter_rows(self, facts: Iterable[ParsedRow], counts: Counter[str] | None = None) -> Iterator[Row]:
        """Yield the training rows for `facts` without exact duplicates, and count each dropped row in `counts`."""
        if counts is None:
            counts = Counter()
        seen_digests = set()
        field_names = list(self.schema)
        for row, fact in facts:
            origin = row.get("origin") or "extracted"
            if origin != "extracted" and not self.include_generated:
                counts["generated rows excluded"] += 1
                continue
            for pair in self._build_pairs(fact, counts):
                digest = hashlib.blake2b(repr(pair).encode(), digest_size=16).digest()
                if digest in seen_digests:
                    counts["duplicates"] += 1
                    continue
                seen_digests.add(digest)
                counts["rows"] += 1
                values = (*pair, str(row.get("id")), origin, int(row.get("round") or 0))
                yield dict(zip(field_names, values, strict=True))

    def write_dataset(self, facts: Iterable[ParsedRow], output: Output, counts: Counter[str]) -> None:
        """Write the rows for `facts` to `output`: a file, or with `validation` a directory of two JSONL files."""
        counts["rows"] = 0
        rows = self.iter_rows(facts, counts)
        if not self.validation:
            with open_output(output) as stream:
                write_rows(stream, rows, resolve_output_format(output), self.schema)
            return
        if output is None or infer_format_from_name(Path(output).name):
            raise SentwiseError(f"--validation writes two files: -o must be a new directory, got {output or 'stdout'}")
        with (
            create_directory_atomically(Path(output)) as directory,
            (directory / "train.jsonl").open("wb") as train_stream,
            (directory / "validation.jsonl").open("wb") as validation_stream,
        ):
            for row in rows:
                if self.is_validation_row(row):
                    write_rows(validation_stream, [row], "jsonl", {})
                    counts[_VALIDATION_COUNT_KEY] += 1
                else:
                    write_rows(train_stream, [row], "jsonl", {})
            if not 0 < counts[_VALIDATION_COUNT_KEY] < counts["rows"]:
                raise SentwiseError(
                    f"--validation {self.validation} selects {counts[_VALIDATION_COUNT_KEY]} of {counts['rows']} rows, "
                    "so one split would be empty. Rows are assigned by document: pass more documents"
                )

    def is_validation_row(self, row: Row) -> bool:
        """Return whether `row` is in the validation split, which depends only on its document id and `seed`."""
        digest = hashlib.blake2b(f"{self.seed} {row['id']}".encode(), digest_size=8).digest()
        return int.from_bytes(digest) < self.validation * 2**64

    def _build_pairs(self, fact: Fact, counts: Counter[str]) -> list[tuple[str, str]]:
        """Return the (input, target) pairs for `fact`."""
        use_tail = self.style not in _SPAN_STYLES
        if not (fact.tail if use_tail else fact.spans):
            counts["rows without a fact"] += 1
            return []
        mask_token = "<extra_id_" if self.style in _T5_STYLES else BLANK
        if self.style != "completion" and mask_token in fact.sentence:
            counts["sentences containing the mask token"] += 1
            return []
        example = _build_example(fact, use_tail)
        if not example:
            counts["sentences filtered out"] += 1
            return []
        sentence = example.sentence
        spans = example.spans or ()
        if use_tail:
            if self.cut == "random":
                example = split_at_random_boundary(example, self.seed)
            spans = ((example.tail_start, example.tail_end),)
        if self.style == "completion":
            return [(example.prefix, sentence[len(example.prefix) :])]
        if self.style == "blank":
            return [
                (sentence[:start] + BLANK + sentence[end:], " " + sentence[start:end]) for start, end in sorted(spans)
            ]
        return [mask_spans(sentence, select_masked_spans(sentence, spans))]


def export_files(exporter: Exporter, inputs: Sequence[str], output: Output, on_error: str = "stop") -> Counter[str]:
    """Export stored facts, and return the counts of written and dropped rows.

    Args:
        exporter: Converts the facts.
        inputs: Output files of `sentwise split`, or directories of corpus or bootstrap runs.
        output: A path or URL, or None for standard output.
        on_error: "stop" raises at the first invalid record, and "skip" saves it and continues.
    """
    if exporter.validation and is_url(output):
        raise SentwiseError("--validation writes a directory: -o must be a local path, not a URL")

    def iter_parsed_rows(readers: list[Reader]) -> Iterator[ParsedRow]:
        for reader in readers:
            yield from reader.read_records(lambda record: exporter.parse_row(record.value))

    with track_records(output, on_error) as (error_handler, counts):
        readers = open_row_readers(inputs, on_error=error_handler, include_generated=exporter.include_generated)
        protect_inputs(output, [reader.source for reader in readers])
        exporter.write_dataset(stream_results(readers, output, iter_parsed_rows, sys.stdout.flush), output, counts)
    return counts


def _build_example(fact: Fact, use_tail: bool) -> Example | None:
    """Return `fact` without markup, or None if the filters reject it. Spans are sorted by descending confidence."""
    plain_text = strip_markup(fact.sentence)
    text = plain_text.text
    if not is_self_contained(text):
        return None
    if use_tail:
        example = Example(text, plain_text.get_plain_offset((fact.tail_start or 0) - fact.start))
        starts_at_word = text[example.tail_start - 1 : example.tail_start].isspace()
        if starts_at_word and example.prefix and _is_valid_answer(text, example.tail_start, example.tail_end):
            return example
        return None
    unique_offsets = dict.fromkeys(
        (plain_text.get_plain_offset(span.start - fact.start), plain_text.get_plain_offset(span.end - fact.start))
        for span in rank_spans(fact)
    )
    spans = tuple(offsets for offsets in unique_offsets if _is_valid_answer(text, *offsets))
    return Example(text, 0, spans) if spans else None


def _is_valid_answer(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is informative and does not occur in the rest of `text`."""
    answer = text[start:end]
    return (
        is_informative_answer(answer) and normalize_answer_text(answer) not in f"{text[:start]}\n{text[end:]}".lower()
    )


def rank_spans(fact: Fact) -> list[Span]:
    """Return the spans of `fact` by descending confidence, and no more of them than T5 has sentinel tokens for."""
    return sorted(fact.spans, key=lambda span: (-span.confidence, span.end - span.start))[:_MAX_SPAN_COUNT]


def select_masked_spans(sentence: str, spans: Sequence[Offsets]) -> list[Offsets]:
    """Greedily select disjoint `spans` that cover at most half of `sentence`. The first is always selected."""
    selected: list[Offsets] = []
    remaining_characters = len(sentence) // 2
    for start, end in spans:
        is_disjoint = all(end <= other_start or start >= other_end for other_start, other_end in selected)
        if not selected or (is_disjoint and end - start <= remaining_characters):
            selected.append((start, end))
            remaining_characters -= end - start
    return sorted(selected)
