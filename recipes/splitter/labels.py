"""The model-labelled sentences. labels.tsv contains no text, only hashes that locate each sentence in the corpora."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from recipes.data import load_training_texts, read_lines
from sentwise.errors import SentwiseError
from sentwise.facts.examples import Example

_PREFIX_LENGTH = 6
_CANDIDATE_START = re.compile(r"(?<!\S)\S|(?<=[^\w\s])\S")
_MAX_MISSING_FRACTION = 0.02


class _Label(NamedTuple):
    source: str
    sentence_hash: str
    prefix_hash: int
    length: int
    tail_start: int
    spans: tuple[tuple[int, int], ...] | None


def compute_sentence_hash(sentence: str) -> str:
    """Return the hash of `sentence` that identifies its label."""
    return hashlib.sha256(sentence.encode()).hexdigest()[:12]


def compute_prefix_hash(text: str) -> int:
    """Return a short hash of the first characters of `text`, which selects the labels to test at an offset."""
    return zlib.crc32(text[:_PREFIX_LENGTH].encode()) % 10**6


@cache
def load_labelled_sentences(data_directory: Path) -> list[Example]:
    """Return the labelled sentences in the order of labels.tsv, by searching the corpora in `data_directory`."""
    labels = list(map(_parse_label, read_lines(Path(__file__).with_name("labels.tsv"))[1:]))
    lengths_by_source: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for label in labels:
        lengths_by_source[label.source][label.prefix_hash].add(label.length)
    expected_hashes = {label.sentence_hash for label in labels}
    sentence_by_hash = {}
    for source, lengths_by_prefix_hash in lengths_by_source.items():
        for candidate in _iter_candidates(load_training_texts(data_directory)[source], lengths_by_prefix_hash):
            if (sentence_hash := compute_sentence_hash(candidate)) in expected_hashes:
                sentence_by_hash[sentence_hash] = candidate
    missing_labels = [label for label in labels if label.sentence_hash not in sentence_by_hash]
    if len(missing_labels) > _MAX_MISSING_FRACTION * len(labels):
        corpora = ", ".join(sorted({label.source for label in missing_labels}))
        raise SentwiseError(f"{len(missing_labels)} labelled sentences are not in {data_directory}: check {corpora}")
    return [
        Example(sentence_by_hash[label.sentence_hash], label.tail_start, label.spans)
        for label in labels
        if label.sentence_hash in sentence_by_hash
    ]


def _iter_candidates(texts: list[str], lengths_by_prefix_hash: dict[int, set[int]]) -> Iterator[str]:
    """Yield the substrings of `texts` whose prefix hash and length match a label."""
    # A sentence shorter than the prefix has a prefix hash that the text does not reproduce, so it is always tested.
    short_lengths = {n for lengths in lengths_by_prefix_hash.values() for n in lengths if n < _PREFIX_LENGTH}
    for text in texts:
        for match in _CANDIDATE_START.finditer(text):
            start = match.start()
            prefix_hash = compute_prefix_hash(text[start : start + _PREFIX_LENGTH])
            for length in (*lengths_by_prefix_hash.get(prefix_hash, ()), *short_lengths):
                yield text[start : start + length]


def _parse_label(line: str) -> _Label:
    source, sentence_hash, prefix_hash, length, tail_start, spans_cell = line.split("\t")
    spans = None
    if spans_cell != "?":
        spans = tuple((int(start), int(end)) for start, end in re.findall(r"(\d+)-(\d+)", spans_cell))
    return _Label(source, sentence_hash, int(prefix_hash), int(length), int(tail_start), spans)
