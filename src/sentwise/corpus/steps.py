"""Steps for custom datatrove pipelines. Each loads its model in the worker, and drops no document."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

from datatrove.data import Document
from datatrove.pipeline.base import PipelineStep

from sentwise.batching import zip_with_results
from sentwise.boundaries.segmenter import Segmenter
from sentwise.facts.splitter import Splitter
from sentwise.jobs.rows import build_fact_row, build_sentence_rows
from sentwise.marking.marker import Marker

_get_text = attrgetter("text")


class _BaseStep(PipelineStep):
    type = "sentwise"

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.options = options


class SentencesStep(_BaseStep):
    """Stores the sentences of `sentwise sentences` in `metadata["sentences"]`. Keywords are passed to `Segmenter`."""

    name = "sentences"

    def run(self, data: Iterable[Document], rank: int = 0, world_size: int = 1) -> Iterator[Document]:
        for document, sentences in zip_with_results(data, _get_text, Segmenter(**self.options).segment_many):
            self.stat_update("sentences", value=len(sentences))
            yield replace(document, metadata=document.metadata | {"sentences": build_sentence_rows(sentences)})


class SplitStep(_BaseStep):
    """Stores the rows of `sentwise split` in `metadata["facts"]`.

    Keywords are passed to `Splitter`, with `threads` defaulting to 1.
    """

    name = "split"

    @cached_property
    def _splitter(self) -> Splitter:
        options: dict[str, Any] = {"threads": 1, **self.options}
        return Splitter(**options)

    def run(self, data: Iterable[Document], rank: int = 0, world_size: int = 1) -> Iterator[Document]:
        for document, facts in zip_with_results(data, _get_text, self._splitter.split_many):
            self.stat_update("facts", value=len(facts))
            rows = [build_fact_row(fact, document.id, self._splitter.spans) for fact in facts]
            yield replace(document, metadata=document.metadata | {"facts": rows})


class MarkStep(_BaseStep):
    """Inserts delimiters into the text of each document. Keywords are passed to `Marker`."""

    name = "mark"

    def run(self, data: Iterable[Document], rank: int = 0, world_size: int = 1) -> Iterator[Document]:
        for document, marked_text in zip_with_results(data, _get_text, Marker(**self.options).mark_many):
            self.stat_update("documents")
            yield replace(document, text=marked_text)
