"""The job of `sentwise quiz`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.facts.reader import BUNDLED_READER_DIRECTORY
from sentwise.facts.spans import SPANS_SUBDIRECTORY
from sentwise.io.documents import Fields, build_text_or_table_spec
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.storage.fingerprints import compute_model_fingerprint
from sentwise.io.writers import Output, Row, Schema, open_output, resolve_output_format, write_rows
from sentwise.jobs.job import add_metadata, get_segmenter_config, iter_counted_documents
from sentwise.jobs.outputs import stream_results
from sentwise.jobs.rows import OFFSETS_SCHEMA
from sentwise.questions.quizzer import Quizzer, require_no_foreign_language


@dataclass
class QuizJob:
    """Writes one chat row per question.

    Attributes:
        quizzer: Generates the questions.
        field: The record fields that contain the text.
        include_context: Whether each row has the text of its source, as `context`.
    """

    quizzer: Quizzer
    field: Fields = "text"
    include_context: bool = False
    by_line: ClassVar[bool] = False

    @property
    def schema(self) -> Schema:
        return {
            "id": "string",
            **OFFSETS_SCHEMA,
            "topic": "string",
            "messages": {"role": "string", "content": "string"},
            "answer": "string",
            "kind": "string",
            "score": "float64",
            **({"context": "string"} if self.include_context else {}),
            "meta": "json",
        }

    @property
    def columns(self) -> ColumnSpec:
        return build_text_or_table_spec(self.field)

    def get_config(self) -> Row:
        model_directories = [BUNDLED_SPLITTER_DIRECTORY, BUNDLED_SPLITTER_DIRECTORY / SPANS_SUBDIRECTORY]
        if self.quizzer.verify != "none":
            model_directories.append(BUNDLED_READER_DIRECTORY)
        return {
            "command": "quiz",
            "field": self.field,
            "cues": self.quizzer.cues,
            "noise": self.quizzer.noise,
            "answers": self.quizzer.answers,
            "seed": self.quizzer.seed,
            "min_score": self.quizzer.min_score,
            "verify": self.quizzer.verify,
            "generator": self.quizzer.question_generator.name,
            "context": self.include_context,
            "model": [compute_model_fingerprint(directory) for directory in model_directories],
            **get_segmenter_config(self.quizzer.segmenter),
        }

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Row]:
        initial_counts = self.quizzer.counts.copy()
        row_count = 0
        for document, question in self.quizzer.quiz_many(iter_counted_documents(readers, self.field, counts)):
            row = {
                "id": document.id,
                "start": question.start,
                "end": question.end,
                "topic": question.topic,
                "messages": question.messages,
                "answer": question.answer,
                "kind": question.kind,
                "score": question.score,
            }
            if self.include_context:
                row["context"] = question.context
            row_count += 1
            yield add_metadata(row, document)
        counts.update({**(self.quizzer.counts - initial_counts), "rows": row_count})


def write_questions(job: QuizJob, readers: list[Reader], output: Output, counts: Counter[str]) -> None:
    """Write the rows of `job` as `write_output` does, but fail without replacing `output` if no document is English."""
    output_format = resolve_output_format(output)
    with open_output(output) as stream:
        rows = stream_results(readers, output, lambda batch: job.iter_rows(batch, counts), stream.flush)
        write_rows(stream, rows, output_format, job.schema)
        if job.quizzer.foreign_document_counts.total() == counts["documents"]:
            require_no_foreign_language(job.quizzer.foreign_document_counts)
