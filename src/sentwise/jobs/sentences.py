"""The job of `sentwise sentences`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar

from sentwise.batching import zip_with_results
from sentwise.io.documents import Fields, build_text_column_spec
from sentwise.io.pages import PagedMeta, get_page_numbers
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.writers import Row, Schema
from sentwise.jobs.job import add_metadata, get_segmenter_config, iter_counted_documents
from sentwise.jobs.rows import SENTENCES_SCHEMA, SentenceRow, build_sentence_rows

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter


@dataclass
class SentencesJob:
    """Writes one row per document, with its sentences.

    Attributes:
        segmenter: Finds the sentence boundaries.
        field: The record fields that contain the text.
    """

    segmenter: Segmenter
    field: Fields = "text"
    by_line: ClassVar[bool] = False
    schema: ClassVar[Schema] = SENTENCES_SCHEMA

    @property
    def columns(self) -> ColumnSpec:
        return build_text_column_spec(self.field)

    def get_config(self) -> Row:
        return {"command": "sentences", "field": self.field, **get_segmenter_config(self.segmenter)}

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Row]:
        documents = iter_counted_documents(readers, self.field, counts)
        for document, sentences in zip_with_results(documents, attrgetter("text"), self.segmenter.segment_many):
            counts["sentences"] += len(sentences)
            sentence_rows: list[Row] | list[SentenceRow]
            if isinstance(document.meta, PagedMeta):
                sentence_rows = [
                    row | {"pages": get_page_numbers(document, row["start"], row["end"])}
                    for row in build_sentence_rows(sentences)
                ]
            else:
                sentence_rows = list(starmap(SentenceRow, sentences))
            yield add_metadata({"id": document.id, "sentences": sentence_rows}, document)
