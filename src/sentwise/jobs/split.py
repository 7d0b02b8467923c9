"""The job of `sentwise split`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

from sentwise.batching import zip_with_results
from sentwise.io.documents import Fields, build_text_column_spec
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.storage.fingerprints import compute_model_fingerprint
from sentwise.io.writers import Row, Schema
from sentwise.jobs.job import add_metadata, get_segmenter_config, iter_counted_documents
from sentwise.jobs.rows import FACT_SCHEMA, SPANS_SCHEMA, build_fact_row
from sentwise.records import Document, Fact

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter
    from sentwise.facts.splitter import Splitter

# The target length of a partition. Only documents longer than twice this are partitioned.
PARTITION_CHARACTERS = 1 << 20


@dataclass
class SplitJob:
    """Writes one row per fact.

    Attributes:
        splitter: Splits each sentence into prefix and tail.
        field: The record fields that contain the text.
        by_line: Treat each record, or each line of a text file, as one sentence.
        keep_all: Also write a row for each sentence that has no fact.
    """

    splitter: Splitter
    field: Fields = "text"
    by_line: bool = False
    keep_all: bool = False

    @property
    def columns(self) -> ColumnSpec:
        return build_text_column_spec(self.field)

    @property
    def schema(self) -> Schema:
        return FACT_SCHEMA | (SPANS_SCHEMA if self.splitter.spans else {}) | {"meta": "json"}

    def get_config(self) -> Row:
        from sentwise.facts.spans import SPANS_SUBDIRECTORY  # The other corpus jobs start faster without ONNX Runtime.

        splitter = self.splitter
        config: Row = {
            "command": "split",
            "field": self.field,
            "presplit": self.by_line,
            "keep_all": self.keep_all,
            "spans": splitter.spans,
            "model": compute_model_fingerprint(splitter.model_directory),
            "min_confidence": splitter.min_confidence,
        }
        if splitter.spans:
            config["min_span_confidence"] = splitter.min_span_confidence
            span_model_directory = splitter.model_directory / SPANS_SUBDIRECTORY
            if span_model_directory.is_dir():
                config["span_model"] = compute_model_fingerprint(span_model_directory)
        return config | {"device": splitter.device} | get_segmenter_config(splitter.segmenter)

    def iter_facts(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[tuple[Document, list[Fact]]]:
        """Yield each document of `readers` with its facts. Long documents are partitioned to bound memory use."""
        initial_counts = self.splitter.counts.copy()
        documents = iter_counted_documents(readers, self.field, counts)
        if not self.by_line:
            documents = _partition_documents(documents, self.splitter.segmenter)
        yield from iter_document_facts(self.splitter, documents, self.by_line, self.keep_all)
        counts.update({"sentences": 0, "facts": 0} | (self.splitter.counts - initial_counts))

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Row]:
        for document, facts in self.iter_facts(readers, counts):
            for fact in facts:
                row = build_fact_row(fact, document.id, self.splitter.spans, document.offset)
                yield add_metadata(row, document)


def iter_document_facts(
    splitter: Splitter, documents: Iterable[Document], presplit: bool, keep_all: bool = False
) -> Iterator[tuple[Document, list[Fact]]]:
    """Yield each of `documents` with its facts, lazily. `presplit` and `keep_all` go to `splitter.split_many`."""
    split_texts = partial(splitter.split_many, presplit=presplit, keep_all=keep_all)
    return zip_with_results(documents, attrgetter("text"), split_texts)


def _partition_documents(documents: Iterable[Document], segmenter: Segmenter) -> Iterator[Document]:
    """Yield `documents`, with each long one divided at sentence boundaries."""
    for document in documents:
        text = document.text
        start = 0
        target_length = PARTITION_CHARACTERS
        while len(text) - start > 2 * target_length:
            window = text[start : start + 2 * target_length]
            boundary = _find_partition_boundary(window, segmenter)
            if boundary is None:
                target_length *= 2
                continue
            yield document._replace(text=window[:boundary], offset=document.offset + start)
            start += boundary
            target_length = PARTITION_CHARACTERS
        yield document._replace(text=text[start:], offset=document.offset + start) if start else document


def _find_partition_boundary(window: str, segmenter: Segmenter) -> int | None:
    """Return the last paragraph start, or else sentence start, in the middle half of `window`.

    The last quarter is excluded because the text after the window could change its segmentation.
    """
    min_offset = len(window) // 4
    max_offset = len(window) * 3 // 4
    offsets = [sentence.start for sentence in segmenter.segment(window) if min_offset < sentence.start < max_offset]
    paragraph_offsets = [offset for offset in offsets if window.endswith(("\n\n", "\n\r\n"), 0, offset)]
    return max(paragraph_offsets or offsets, default=None)
