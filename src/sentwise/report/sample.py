"""The statistics of a run, and a size-limited random sample of its documents."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from sentwise.records import Document, Sentence
from sentwise.report.units import Unit

MAX_DOCUMENTS = 500
MAX_CHARACTERS = 8_000_000
MAX_UNIT_CHARACTERS = 20_000
# The size of a unit on the page in addition to its text, in characters.
_UNIT_OVERHEAD = 60
# While the sample is too large, the size limit of each document is multiplied by this percentage.
_SHRINK_PERCENT = 90
# With the source text and the sentences between its rows, a document may reach this multiple of its size limit.
_SOURCE_SIZE_FACTOR = 2
# Compensates for floating-point error, as in 0.29 * 100 == 28.999999999999996.
_ROUNDING_EPSILON = 1e-9


@dataclass(eq=False)
class SampledDocument:
    """A document of the sample.

    Attributes:
        index: Its position in the run, counted from 1.
        id: Its id.
        units: Its leading units.
        omitted_unit_count: The number of units after `units`.
        size: The size of `units` on the page, in characters.
        gaps: The source text before each unit and after the last, or None if no source document matched.
    """

    index: int
    id: str
    units: list[Unit] = field(default_factory=list)
    omitted_unit_count: int = 0
    size: int = 0
    gaps: list[str] | None = None


def truncate_middle(text: str, max_length: int = MAX_UNIT_CHARACTERS) -> str:
    """Return `text`, with its middle replaced by a character count if it is longer than `max_length`."""
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]} [… {len(text) - max_length:,} characters …] {text[-max_length // 2 :]}"


class RunSample:
    """Statistics of all units, and a reservoir sample of documents that are truncated to a common size limit.

    Attributes:
        documents: The sampled documents.
        document_count: The number of documents in the run.
        kind_counts: The number of units of each kind.
        word_counts: The number of units of each length, in words.
        tail_word_counts: The number of tails of each length, in words.
        tail_confidence_counts: The number of tails with each confidence, in whole percent.
        span_confidence_counts: The number of spans with each confidence, in whole percent.
        has_facts: Whether the rows are from `split`.
        has_all_sentences: For rows from `split`, whether the statistics include the sentences that have no fact.
    """

    def __init__(self) -> None:
        self.documents: list[SampledDocument] = []
        self.document_count = 0
        self.kind_counts = Counter[str]()
        self.word_counts = Counter[int]()
        self.tail_word_counts = Counter[int]()
        self.tail_confidence_counts = Counter[int]()
        self.span_confidence_counts = Counter[int]()
        self.has_facts = False
        self.has_all_sentences = False
        self.is_sampled = False
        self._rng = random.Random(0)
        self._max_document_size = MAX_CHARACTERS
        self._total_size = 0

    def add_document(self, document_id: str, units: Iterable[Unit]) -> None:
        """Add `units` to the statistics, and add the document to the sample if reservoir sampling selects it."""
        self.document_count += 1
        self.is_sampled = self.document_count > MAX_DOCUMENTS
        slot = int(self._rng.random() * self.document_count) if self.is_sampled else len(self.documents)
        is_selected = slot < MAX_DOCUMENTS
        document = SampledDocument(self.document_count, document_id)
        for unit in units:
            self._update_statistics(unit)
            if is_selected and document.size < self._max_document_size:
                document.units.append(unit)
                document.size += _compute_unit_size(unit)
            else:
                document.omitted_unit_count += 1
        if not is_selected:
            return
        if self.is_sampled:
            self._total_size -= self.documents[slot].size
            self.documents[slot] = document
        else:
            self.documents.append(document)
        self._total_size += document.size
        self._enforce_size_limit()

    def _update_statistics(self, unit: Unit) -> None:
        self.kind_counts[unit.kind] += 1
        self.word_counts[len(unit.text.split())] += 1
        if fact := unit.fact:
            self.has_facts = True
            if not (fact.tail or fact.spans):
                self.has_all_sentences = True
            for span in fact.spans:
                self.span_confidence_counts[_floor_to_percent(span.confidence)] += 1
            if fact.tail:
                self.tail_word_counts[len(fact.tail.split())] += 1
                self.tail_confidence_counts[_floor_to_percent(fact.confidence or 0)] += 1

    def _enforce_size_limit(self) -> None:
        max_total_size = MAX_CHARACTERS + _UNIT_OVERHEAD + MAX_UNIT_CHARACTERS
        while self._total_size > max_total_size and self._max_document_size > 1:
            self._max_document_size = self._max_document_size * _SHRINK_PERCENT // 100
            for document in self.documents:
                while len(document.units) > 1 and document.size > self._max_document_size:
                    unit_size = _compute_unit_size(document.units.pop())
                    document.size -= unit_size
                    document.omitted_unit_count += 1
                    self._total_size -= unit_size

    def align_with_source(self, documents: Iterable[Document], segment: Callable[[str], list[Sentence]]) -> None:
        """Add the source text between the units of each sampled document.

        Args:
            documents: The input of the run.
            segment: The run's segmenter. For rows from `split`, it recovers the sentences that have no fact.
        """
        unmatched_by_id = defaultdict(list)
        for sampled in sorted(self.documents, key=lambda sampled: sampled.index):
            unmatched_by_id[strip_directory(sampled.id)].append(sampled)
        word_counts = Counter[int]()
        kind_counts = Counter[str]()
        document_count = 0
        for document in documents:
            document_count += 1
            sentences = segment(document.text) if self.has_facts else []
            word_counts.update(len(sentence.text.split()) for sentence in sentences)
            kind_counts.update(sentence.kind for sentence in sentences)
            document_id = strip_directory(str(document.id))
            for key in (document_id, f"stdin:{document_id.rpartition(':')[2]}"):
                candidates = unmatched_by_id.get(key)
                if candidates and self._align_document(candidates, document, sentences):
                    break
        # If every sampled document matched, the source's statistics replace those of the rows, which omit sentences.
        if self.has_facts and document_count >= self.document_count and not any(unmatched_by_id.values()):
            self.document_count = document_count
            self.word_counts = word_counts
            self.kind_counts = kind_counts
            self.has_all_sentences = True

    def _align_document(self, candidates: list[SampledDocument], document: Document, sentences: list[Sentence]) -> bool:
        """Align the first of `candidates` whose first unit matches `document`, and return whether one exists.

        Units from the first mismatch onwards belong to a later document with the same id, and become a new candidate.
        """

        def is_in_document(unit: Unit) -> bool:
            return unit.start >= document.offset and document.text.startswith(unit.text, unit.start - document.offset)

        sampled = next((candidate for candidate in candidates if all(map(is_in_document, candidate.units[:1]))), None)
        if sampled is None:
            return False
        matched_units = list(takewhile(is_in_document, sampled.units))
        if remaining_units := sampled.units[len(matched_units) :]:
            remainder = SampledDocument(sampled.index, sampled.id, remaining_units, sampled.omitted_unit_count)
            candidates[candidates.index(sampled)] = remainder
            self.documents.append(remainder)
            sampled.omitted_unit_count = 0
        else:
            candidates.remove(sampled)
        sentence_units = [Unit(start + document.offset, text, kind) for start, _, text, kind in sentences]
        sampled.units = _merge_units(matched_units, sentence_units, is_truncated=sampled.omitted_unit_count > 0)
        _fill_gaps(sampled, document, self._max_document_size * _SOURCE_SIZE_FACTOR)
        return True


def _compute_unit_size(unit: Unit) -> int:
    return min(len(unit.text), MAX_UNIT_CHARACTERS) + _UNIT_OVERHEAD


def _floor_to_percent(confidence: float) -> int:
    return int(confidence * 100 + _ROUNDING_EPSILON)


def strip_directory(document_id: str) -> str:
    """Remove any directory from `document_id`, because the run may have used another path to the same file."""
    return document_id.replace("\\", "/").rpartition("/")[2]


def _merge_units(units: list[Unit], sentences: list[Unit], *, is_truncated: bool) -> list[Unit]:
    """Merge `units` with the `sentences` that overlap none of them. If `is_truncated`, stop at the last unit."""
    merged = []
    index = 0
    for sentence in sentences:
        while index < len(units) and units[index].end <= sentence.start:
            merged.append(units[index])
            index += 1
        if index == len(units) and is_truncated:
            break
        if index == len(units) or sentence.end <= units[index].start:
            merged.append(sentence)
        elif units[index].start == sentence.start and units[index].text == sentence.text:
            units[index] = units[index]._replace(kind=sentence.kind)  # Rows of `split` have no `kind` field.
    return merged + units[index:]


def _fill_gaps(sampled: SampledDocument, document: Document, max_size: int) -> None:
    """Set `sampled.gaps` from `document`, and drop the remaining units once the size exceeds `max_size`."""
    sampled.gaps = []
    offset = 0
    size = 0
    for index, unit in enumerate(sampled.units):
        if size > max_size:
            sampled.omitted_unit_count += len(sampled.units) - index
            sampled.units = sampled.units[:index]
            break
        gap = truncate_middle(document.text[offset : unit.start - document.offset])
        sampled.gaps.append(gap)
        offset = max(offset, unit.end - document.offset)
        size += _compute_unit_size(unit) + len(gap)
    sampled.gaps.append("" if sampled.omitted_unit_count else truncate_middle(document.text[offset:]))
