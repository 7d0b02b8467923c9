"""`FactIndex`: search and question answering over the statements of documents."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Self

from sentwise.batching import get_cpu_count, get_thread_pool, validate_texts
from sentwise.errors import SentwiseError, require_positive
from sentwise.facts.reader import ExtractiveReader
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.io.storage.locking import lock_directory
from sentwise.records import Document
from sentwise.retrieval.answering import DEFAULT_MIN_CONFIDENCE, find_best_answer
from sentwise.retrieval.database import DATABASE_FILE_NAME, IndexDatabase, connect_database, create_schema
from sentwise.retrieval.directory import (
    has_manifest,
    read_recorded_model,
    remove_interrupted_updates,
    replace_database,
    write_index_manifest,
)
from sentwise.retrieval.embeddings import DEFAULT_EMBEDDING_MODEL, EmbeddingModel
from sentwise.retrieval.query import analyze_query
from sentwise.retrieval.ranking import rank_statements
from sentwise.retrieval.records import Answer, FileDocument, Passage, UpdateCounts
from sentwise.retrieval.stored_records import StatementRow

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter

type Documents = Iterable[Document | FileDocument | str]

# The value of `embedding_model` that selects the model recorded in a stored index, and otherwise the default.
AUTOMATIC_MODEL = "auto"
MAX_TOP_K = 1_000
_NEAREST_PASSAGE_COUNT = 3


class FactIndex:
    """An index of the statements in documents. Create one with `from_documents` or `load`. It is thread-safe.

    Attributes:
        directory: Where the index is stored, or None if it is in memory.
        update_counts: What the last update through this object did, or None.
    """

    def __init__(self, directory: Path | None, embedding_model: EmbeddingModel | None) -> None:
        self.directory = directory
        self.update_counts: UpdateCounts | None = None
        self._embedding_model = embedding_model
        self._database = _create_empty_database()
        self._database_version: tuple[int, int] | None = None

    @classmethod
    def from_documents(
        cls,
        documents: Documents,
        directory: str | os.PathLike[str] | None = None,
        *,
        embedding_model: str | os.PathLike[str] | None = AUTOMATIC_MODEL,
        segmenter: Segmenter | None = None,
    ) -> Self:
        """Index `documents`.

        Args:
            documents: `Document`s, as from `read_documents`, or strings, whose ids are their indices.
            directory: Where to store the index. An index that is already there is updated. By default it is in memory.
            embedding_model: The Hugging Face name or the directory of a static embedding model, or None for lexical
                retrieval only. "auto" is the model of an existing index, or else `DEFAULT_EMBEDDING_MODEL`.
            segmenter: The sentence segmenter. Defaults to `Segmenter()`.
        """
        if directory is not None and has_manifest(Path(directory)):
            index = cls.load(directory, embedding_model=embedding_model)
            index.update(documents, segmenter=segmenter)
            return index
        model_name = DEFAULT_EMBEDDING_MODEL if embedding_model == AUTOMATIC_MODEL else embedding_model
        index = cls(None, None if model_name is None else EmbeddingModel(os.fspath(model_name)))
        if directory is None:
            index.update(documents, segmenter=segmenter)
            return index
        with create_directory_atomically(Path(directory)) as staging_directory:
            with replace_database(staging_directory) as connection:
                create_schema(connection)
            write_index_manifest(staging_directory, index._embedding_model)
            index.directory = staging_directory
            index.update(documents, segmenter=segmenter)
        index.directory = Path(directory).absolute()
        return index

    @classmethod
    def load(
        cls, directory: str | os.PathLike[str], *, embedding_model: str | os.PathLike[str] | None = AUTOMATIC_MODEL
    ) -> Self:
        """Open a stored index. Each query sees the last update that finished, also one by another process.

        Args:
            directory: The directory of the index.
            embedding_model: "auto" for the recorded model, a copy of that model, or None for lexical retrieval only.
        """
        recorded_model = read_recorded_model(Path(directory))
        if embedding_model is None or (recorded_model is None and embedding_model == AUTOMATIC_MODEL):
            return cls(Path(directory).absolute(), None)
        if recorded_model is None:
            raise _build_model_mismatch_error(directory, None, embedding_model)
        if embedding_model in (AUTOMATIC_MODEL, recorded_model.name):
            model = EmbeddingModel(recorded_model.name, recorded_model.revision)
        else:
            model = EmbeddingModel(os.fspath(embedding_model))
        if model.compute_fingerprint() != recorded_model.fingerprint:
            raise _build_model_mismatch_error(directory, recorded_model.name, model.name)
        return cls(Path(directory).absolute(), model)

    @property
    def document_count(self) -> int:
        """The number of documents."""
        return self._get_database().document_count

    @property
    def statement_count(self) -> int:
        """The number of statements."""
        return self._get_database().statement_count

    def update(self, documents: Documents, *, segmenter: Segmenter | None = None) -> UpdateCounts:
        """Make the index hold exactly `documents`, atomically. Only new and changed documents are processed.

        Args:
            documents: All documents of the index, as for `from_documents`. Any other is removed.
            segmenter: The sentence segmenter. Defaults to `Segmenter()`.

        Raises:
            SentwiseError: If another update of the same directory is running.
        """
        from sentwise.boundaries.segmenter import Segmenter
        from sentwise.retrieval.indexing import synchronize_documents

        if isinstance(documents, str | Document):
            raise SentwiseError(f"documents must be a list or iterator, got one {type(documents).__name__}")
        memory_connections = []
        with ExitStack() as stack:
            if self.directory:
                stack.enter_context(lock_directory(self.directory, "index"))
                remove_interrupted_updates(self.directory)
                if self._embedding_model is None and (recorded_model := read_recorded_model(self.directory)):
                    raise _build_model_mismatch_error(self.directory, recorded_model.name, None)
            database = self._get_database()

            def copy_database() -> Connection:
                if self.directory:
                    connection = stack.enter_context(replace_database(self.directory))
                else:
                    connection = connect_database()
                    memory_connections.append(connection)
                database.copy_to(connection)
                return connection

            self.update_counts = synchronize_documents(
                _iter_file_documents(documents),
                database.get_fingerprints(),
                copy_database,
                segmenter or Segmenter(),
                self._embedding_model,
            )
        if memory_connections:
            self._database = IndexDatabase(memory_connections[0], "in memory")
        return self.update_counts

    def search(self, query: str, top_k: int = 5) -> list[Passage]:
        """Return the passages of the `top_k` statements that are most relevant to `query`, best first.

        Args:
            query: A question or keywords. It has no operators.
            top_k: The maximum number of passages, up to `MAX_TOP_K`.
        """
        require_positive(top_k=top_k)
        if top_k > MAX_TOP_K:
            raise SentwiseError(f"top_k must be at most {MAX_TOP_K:,}, got {top_k:,}")
        database = self._get_database()
        candidates = rank_statements(analyze_query(query, database), database, self._embedding_model, top_k)
        return [_build_passage(candidate.row, candidate.score, database) for candidate in candidates[:top_k]]

    def answer(self, question: str, *, min_confidence: float | None = None) -> Answer:
        """Answer `question` from the documents, or abstain.

        Args:
            question: A question in English.
            min_confidence: An answer with a lower confidence is withheld. Defaults to `DEFAULT_MIN_CONFIDENCE`.
        """
        if min_confidence is None:
            min_confidence = DEFAULT_MIN_CONFIDENCE
        if not 0 <= min_confidence <= 1:
            raise SentwiseError(f"min_confidence must be from 0 to 1, got {min_confidence}")
        database = self._get_database()
        query = analyze_query(question, database)
        candidates = rank_statements(query, database, self._embedding_model, _NEAREST_PASSAGE_COUNT)
        best_answer = find_best_answer(query, candidates, database, _load_reader())
        text = None
        rows = [candidate.row for candidate in candidates[:_NEAREST_PASSAGE_COUNT]]
        if best_answer and best_answer.confidence >= min_confidence:
            text = best_answer.text
            rows = best_answer.rows
        scores = {candidate.row.id: candidate.score for candidate in candidates}
        sources = tuple(_build_passage(row, scores.get(row.id, 0.0), database) for row in rows)
        return Answer(question, text, best_answer.confidence if best_answer else 0.0, sources)

    def answer_many(
        self, questions: Iterable[str], *, min_confidence: float | None = None, threads: int | None = None
    ) -> Iterator[Answer]:
        """Return a lazy iterator over the result of `answer` for each of `questions`, in order.

        Args:
            questions: The questions.
            min_confidence: As for `answer`.
            threads: How many questions are answered at once. By default, the number of CPUs.
        """
        require_positive(threads=threads)
        thread_count = threads or get_cpu_count()
        answer_question = partial(self.answer, min_confidence=min_confidence)
        validated_questions = validate_texts(questions, "questions")
        _load_reader()  # Otherwise each thread would load a copy.
        if thread_count == 1:
            return map(answer_question, validated_questions)
        return get_thread_pool(thread_count).map(answer_question, validated_questions, buffersize=4 * thread_count)

    def _get_database(self) -> IndexDatabase:
        """Return the current snapshot, and reopen a stored database if an update has replaced its file."""
        if self.directory:
            path = self.directory / DATABASE_FILE_NAME
            status = path.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) != self._database_version:
                self._database = IndexDatabase.open(path)
                self._database_version = version
        return self._database


@cache
def _load_reader() -> ExtractiveReader:
    return ExtractiveReader()


def _create_empty_database() -> IndexDatabase:
    connection = connect_database()
    create_schema(connection)
    return IndexDatabase(connection, "in memory")


def _iter_file_documents(documents: Documents) -> Iterator[FileDocument]:
    for index, document in enumerate(documents):
        if isinstance(document, str):
            document = Document(index, document)
        if not isinstance(document, Document | FileDocument):
            raise SentwiseError(
                f"document {index} must be a string or a sentwise.records.Document, got {type(document).__name__}"
            )
        yield document if isinstance(document, FileDocument) else FileDocument(document, None)


def _build_model_mismatch_error(directory: object, recorded_name: str | None, requested_name: object) -> SentwiseError:
    return SentwiseError(
        f"the index {directory} was built with embedding model '{recorded_name or 'none'}', and "
        f"'{requested_name or 'none'}' differs from it: use that model, or index into a new directory"
    )


def _build_passage(row: StatementRow, score: float, database: IndexDatabase) -> Passage:
    document = database.get_document(row.document_id)
    statement = row.statement
    return Passage(
        id=document.id,
        start=statement.start,
        end=statement.end,
        text=database.get_passage(row.passage_id),
        statement=statement.text,
        kind=statement.kind,
        score=score,
        file=document.file,
        title=statement.title,
        headings=statement.heading_path,
        pages=statement.pages,
        meta=document.meta,
    )
