"""The report for a run of `sentences`, `split` or `chunk`: statistics of all rows, and a sample of the documents."""

import logging
import math
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from sentwise.boundaries.segmenter import Segmenter
from sentwise.errors import SentwiseError
from sentwise.highlighting import compute_highlight_segments
from sentwise.io.storage.sources import require_output_is_not_input
from sentwise.io.writers import Row
from sentwise.jobs.stored_rows import open_row_readers
from sentwise.records import Document, Sentence
from sentwise.report.html import write_page
from sentwise.report.quiz import has_quiz_rows, write_quiz_report
from sentwise.report.run_files import (
    find_input_sources,
    find_metadata_sources,
    iter_skipped_records,
    read_run_config,
    read_total_counts,
)
from sentwise.report.sample import MAX_UNIT_CHARACTERS, RunSample, SampledDocument, truncate_middle
from sentwise.report.units import Unit, iter_document_units

logger = logging.getLogger(__name__)

_MAX_SKIPPED_RECORDS = 200
_SKIPPED_RECORD_KEYS = ("file", "place", "cause", "record")
_MAX_LABEL_CHARACTERS = 300
_BIN_COUNT = 21
# The bin width of the histogram of sentence lengths, in words.
_SENTENCE_BIN_WIDTH = 4
# Without the source, a gap between rows of up to this many characters is assumed to be whitespace.
_MAX_WHITESPACE_GAP = 4
_PERCENT_VALUES = range(101)


def write_report(
    runs: Iterable[Path],
    output: Path,
    documents: Iterable[Document] | None = None,
    *,
    segmenter: Segmenter | None = None,
    presplit: bool = False,
) -> None:
    """Write the HTML report for one or more runs.

    Args:
        runs: Output files of `sentences`, `split`, `chunk` or `quiz`, or run directories.
        output: The HTML file to write.
        documents: The input of the runs, which supplies the text and the sentences between the rows. Without it, the
            page has only the text of the rows.
        segmenter: The segmenter that the runs used. Defaults to the bundled one.
        presplit: Whether each input document is a single sentence.
    """
    runs = list(runs)
    row_readers = open_row_readers(runs)
    sources = [reader.source for reader in row_readers] + [source for run in runs for source in find_input_sources(run)]
    require_output_is_not_input(output, [*sources, *find_metadata_sources(runs)])
    if has_quiz_rows(open_row_readers(runs)):
        write_quiz_report(row_readers, output, documents)
        return
    sample = RunSample()
    for document_id, units in chain.from_iterable(map(iter_document_units, row_readers)):
        sample.add_document(document_id, units)
    unmatched_count = 0
    if documents is not None:
        is_presplit = presplit or any(read_run_config(run).get("presplit") for run in runs)
        sample.align_with_source(documents, _segment_presplit if is_presplit else (segmenter or Segmenter()).segment)
        unmatched_count = _count_unmatched_documents(sample)
    sampled_documents = sorted(sample.documents, key=lambda document: document.index)
    data = {
        **_serialize_totals(sample, runs),
        **_serialize_histograms(sample),
        **_serialize_skipped_records(runs),
        "documents": [_serialize_document(document) for document in sampled_documents],
        "is_sampled": sample.is_sampled,
        "unmatched_count": unmatched_count,
    }
    write_page(output, "run", "sentwise report", data)


def _segment_presplit(text: str) -> list[Sentence]:
    """Return `text`, without surrounding whitespace, as a single sentence."""
    start = len(text) - len(text.lstrip())
    return [Sentence(start, start + len(text.strip()), text.strip())]


def _count_unmatched_documents(sample: RunSample) -> int:
    """Count the sampled documents that match no source document. Raise if the source matches none."""
    unmatched_ids = [document.id for document in sample.documents if document.gaps is None]
    if not unmatched_ids:
        return 0
    if len(unmatched_ids) == len(sample.documents):
        raise SentwiseError(
            f"the source has no document with the id and text of the rows, such as {unmatched_ids[0]}: "
            "set --source to the run's input, with the run's --field, --format, --encoding and --presplit"
        )
    logger.warning("%d sampled documents, such as %s, do not match the source", len(unmatched_ids), unmatched_ids[0])
    return len(unmatched_ids)


def _serialize_totals(sample: RunSample, runs: list[Path]) -> Row:
    """Return the totals. `has_all_units` is false if the length histogram lacks the sentences with no fact."""
    has_all_units = sample.has_all_sentences or not sample.has_facts
    document_count = sample.document_count
    unit_count = sample.kind_counts.total() if has_all_units else None
    if sample.has_facts and (stored_counts := read_total_counts(runs)) is not None:
        document_count = stored_counts["documents"]
        unit_count = stored_counts["sentences"]
    return {
        "document_count": document_count,
        "unit_count": unit_count,
        "fact_count": sample.tail_word_counts.total() if sample.has_facts else None,
        "kind_counts": sample.kind_counts,
        "has_all_units": has_all_units,
    }


def _serialize_histograms(sample: RunSample) -> Row:
    bin_width = _SENTENCE_BIN_WIDTH
    if "chunk" in sample.kind_counts:
        bin_width = max(math.ceil(max(sample.word_counts, default=0) / _BIN_COUNT), 1)
    return {
        "unit_lengths": _compute_histogram(sample.word_counts, bin_width),
        "tail_lengths": _compute_histogram(sample.tail_word_counts, 1),
        "tail_confidence_counts": [sample.tail_confidence_counts[percent] for percent in _PERCENT_VALUES],
        "span_confidence_counts": [sample.span_confidence_counts[percent] for percent in _PERCENT_VALUES],
    }


def _compute_histogram(value_counts: Counter[int], bin_width: int) -> Row:
    """Return a histogram of `value_counts`. Its last bin has no upper bound."""
    counts = [0] * _BIN_COUNT
    for value, count in value_counts.items():
        counts[min(value // bin_width, _BIN_COUNT - 1)] += count
    return {"counts": counts, "bin_width": bin_width}


def _serialize_skipped_records(runs: list[Path]) -> Row:
    records = iter_skipped_records(runs)
    table_rows = [
        [truncate_middle(str(record[key]), _MAX_LABEL_CHARACTERS) for key in _SKIPPED_RECORD_KEYS]
        for record in islice(records, _MAX_SKIPPED_RECORDS)
    ]
    return {"skipped_records": table_rows, "skipped_count": len(table_rows) + sum(1 for _ in records)}


def _serialize_document(document: SampledDocument) -> Row:
    units = []
    previous_end = 0
    is_truncated = document.omitted_unit_count > 0
    for index, unit in enumerate(document.units):
        gap = document.gaps[index] if document.gaps else _get_gap_placeholder(previous_end, unit.start)
        if max(len(unit.text), len(gap)) > MAX_UNIT_CHARACTERS:
            is_truncated = True
        confidence = unit.fact.confidence if unit.fact else None
        label = truncate_middle(unit.label, _MAX_LABEL_CHARACTERS)
        units.append([gap, _serialize_segments(unit), unit.kind, confidence, label])
        previous_end = unit.end
    return {
        "id": document.id,
        "units": units,
        "trailing_text": document.gaps[-1] if document.gaps else "",
        "omitted_unit_count": document.omitted_unit_count,
        "is_truncated": is_truncated,
    }


def _get_gap_placeholder(start: int, end: int) -> str:
    """Return the substitute for the unknown source text between the offsets `start` and `end`."""
    if end - start > _MAX_WHITESPACE_GAP:
        return " … "
    return " " if start else ""


def _serialize_segments(unit: Unit) -> list[tuple[str, bool, float | None]]:
    """Return each segment's text, whether it is in the tail, and the maximum confidence of the spans that cover it."""
    if not unit.fact:
        return [(truncate_middle(unit.text), False, None)]
    segments = []
    offset = unit.start
    for text, in_tail, _ in compute_highlight_segments(unit.fact):
        confidences = [span.confidence for span in unit.fact.spans if span.start <= offset < span.end]
        segments.append((truncate_middle(text), in_tail, max(confidences, default=None)))
        offset += len(text)
    return segments
