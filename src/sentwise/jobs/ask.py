"""The inputs and rows of `sentwise index` and `sentwise ask`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sentwise.errors import SentwiseError
from sentwise.io.documents import Fields, build_text_or_table_spec, iter_documents
from sentwise.io.error_handlers import ErrorHandler
from sentwise.io.readers import Reader
from sentwise.io.writers import Output, Row, Schema
from sentwise.jobs.outputs import protect_inputs
from sentwise.jobs.progress import show_progress
from sentwise.jobs.runner import ReadConfig
from sentwise.retrieval.directory import INDEX_FILE_NAMES, has_manifest
from sentwise.retrieval.index import FactIndex
from sentwise.retrieval.records import Answer, FileDocument, Passage

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter

ANSWER_SCHEMA: Schema = {
    "question": "string",
    "answer": "string",
    "confidence": "float64",
    "response": "string",
    "sources": "json",
}
_SCORE_DIGITS = 4


def find_index_directory(inputs: Sequence[str]) -> Path | None:
    """Return the index directory among `inputs`, or None if they are documents."""
    directories = [path for path in inputs if has_manifest(path)]
    if directories and len(inputs) > 1:
        raise SentwiseError(f"{directories[0]} is an index, so it must be the only input")
    return Path(directories[0]) if directories else None


def index_inputs(
    inputs: Sequence[str],
    directory: Path | None,
    *,
    field: Fields,
    read_config: ReadConfig,
    on_error: ErrorHandler,
    embedding_model: str | os.PathLike[str] | None,
    segmenter: Segmenter,
    output: Output = None,
) -> FactIndex:
    """Index the documents in `inputs`.

    Args:
        inputs: Files, directories, glob patterns or URLs. The files of an index among them are ignored.
        directory: Where to store or update the index, or None to keep it in memory.
        field: The record fields that contain the text.
        read_config: How the inputs are found and read.
        on_error: Called with each invalid record.
        embedding_model: As for `FactIndex.from_documents`.
        segmenter: The sentence segmenter.
        output: The command's output, which must not be one of `inputs`.
    """
    sources = replace(read_config, exclude=(*read_config.exclude, *INDEX_FILE_NAMES)).find_sources(inputs)
    protect_inputs(output, sources)
    columns = build_text_or_table_spec(field)
    readers = [Reader(source, columns, encoding=read_config.encoding, on_error=on_error) for source in sources]
    documents = (
        FileDocument(document, reader.source.name) for reader in readers for document in iter_documents(reader, field)
    )
    # Nothing else is printed during indexing, so the bar is shown even if standard output is a terminal.
    with show_progress(readers, "-"):
        return FactIndex.from_documents(documents, directory, embedding_model=embedding_model, segmenter=segmenter)


def build_answer_row(answer: Answer, response: str | None = None) -> Row:
    """Return the output row of `answer`. `response` is a chat model's wording of it, if there is one."""
    row: Row = {
        "question": answer.question,
        "answer": answer.answer,
        "confidence": round(answer.confidence, _SCORE_DIGITS),
    }
    if response is not None:
        row["response"] = response
    return row | {"sources": [build_passage_row(source) for source in answer.sources]}


def build_passage_row(passage: Passage) -> Row:
    """Return the fields of `passage` as JSON values."""
    return passage._asdict() | {
        "score": round(passage.score, _SCORE_DIGITS),
        "headings": list(passage.headings),
        "pages": list(passage.pages),
    }


def build_passage_metadata(passage: Passage) -> Row:
    """Return the metadata of `passage` for a retrieval framework: its document's `meta`, and its citation."""
    citation = {
        "document_id": passage.id,
        "source": passage.file or passage.meta.get("source", str(passage.id)),
        "title": passage.title,
        "headings": " > ".join(passage.headings),
        "start_index": passage.start,
        "end_index": passage.end,
    }
    return {**passage.meta, **citation} | ({"pages": list(passage.pages)} if passage.pages else {})
