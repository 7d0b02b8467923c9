"""Insertion and deletion of documents in an index's database."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import batched

import msgspec

from sentwise.boundaries.segmenter import Segmenter
from sentwise.facts.statements import EXTRACTOR_VERSION, Statement, iter_statements
from sentwise.io.pages import get_page_numbers
from sentwise.io.storage.fingerprints import compute_fingerprint, compute_model_fingerprint
from sentwise.records import Document
from sentwise.retrieval.binary_codes import quantize_vectors
from sentwise.retrieval.embeddings import EmbeddingModel
from sentwise.retrieval.records import FileDocument, UpdateCounts
from sentwise.retrieval.stored_records import StoredDocument, StoredStatement
from sentwise.retrieval.terms import extract_terms

_BATCH_SIZE = 256
_JSON_ENCODER = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def synchronize_documents(
    documents: Iterable[FileDocument],
    stored_ids: Mapping[str, int],
    open_connection: Callable[[], sqlite3.Connection],
    segmenter: Segmenter,
    embedding_model: EmbeddingModel | None,
) -> UpdateCounts:
    """Make a database hold exactly `documents`. Identical documents are stored once.

    Args:
        documents: All documents of the index.
        stored_ids: The row id of each document in the database, by its fingerprint.
        open_connection: Returns a private, writable copy of the database. It is called once if anything changed.
        segmenter: Segments new documents.
        embedding_model: Embeds their statements, or None.
    """
    config_fingerprint = compute_fingerprint(
        [EXTRACTOR_VERSION, compute_model_fingerprint(segmenter.model_directory), segmenter.abbreviations]
    )
    writer = None
    seen_fingerprints = set()
    added_names: Counter[str] = Counter()
    for document, file in documents:
        record = _JSON_ENCODER.encode(StoredDocument(document.id, file, dict(document.meta)))
        fingerprint = _compute_document_fingerprint(document, record, config_fingerprint)
        if fingerprint not in seen_fingerprints and fingerprint not in stored_ids:
            writer = writer or _DatabaseWriter(open_connection(), embedding_model)
            name = _JSON_ENCODER.encode([file, document.id]).decode()
            statements = iter_statements(document, segmenter.segment(document.text))
            writer.insert_document(document, statements, fingerprint, name, record)
            added_names[name] += 1
        seen_fingerprints.add(fingerprint)
    removed_names: Counter[str] = Counter()
    for fingerprint in stored_ids.keys() - seen_fingerprints:
        writer = writer or _DatabaseWriter(open_connection(), embedding_model)
        removed_names[writer.delete_document(stored_ids[fingerprint])] += 1
    if writer:
        writer.commit(purge=bool(removed_names))
    return UpdateCounts(
        added=(added_names - removed_names).total(),
        changed=(added_names & removed_names).total(),
        removed=(removed_names - added_names).total(),
        unchanged=len(stored_ids) - removed_names.total(),
    )


def _compute_document_fingerprint(document: Document, record: bytes, config_fingerprint: str) -> str:
    text_hash = hashlib.sha256(document.text.encode()).hexdigest()
    page_starts = list(getattr(document.meta, "page_starts", ()))
    return compute_fingerprint([config_fingerprint, record, text_hash, page_starts])


class _DatabaseWriter:
    """Modifies a database that no other connection has open."""

    def __init__(self, connection: sqlite3.Connection, embedding_model: EmbeddingModel | None) -> None:
        self._connection = connection
        self._embedding_model = embedding_model
        (self._next_id,) = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM statements").fetchone()
        self._first_new_id = self._next_id

    def insert_document(
        self, document: Document, statements: Iterable[Statement], fingerprint: str, name: str, record: bytes
    ) -> None:
        """Insert `document` with its `statements`. The other parameters are the columns of the same names."""
        document_id = self._connection.execute("INSERT INTO document_records (record) VALUES (?)", (record,)).lastrowid
        first_id = self._next_id
        passage_ids: dict[tuple[int, int], int] = {}
        section_id = first_id
        section_key = None
        heading_terms = ""
        binary_codes = bytearray()
        for batch in batched(statements, _BATCH_SIZE, strict=False):
            rows = []
            token_ids, batch_codes = self._embed_statements(batch)
            binary_codes += batch_codes
            for statement, statement_token_ids in zip(batch, token_ids, strict=True):
                if (key := (statement.title, *statement.heading_path, statement.context_prefix)) != section_key:
                    section_key = key
                    section_id = self._next_id
                    heading_terms = " ".join(dict.fromkeys(extract_terms(" ".join(key))))
                passage_id = passage_ids.setdefault((statement.start, statement.end), self._next_id)
                terms = " ".join(extract_terms(statement.text))
                ids = (self._next_id, document_id, section_id, passage_id)
                rows.append((*ids, terms, heading_terms, statement_token_ids, _encode_statement(statement, document)))
                self._next_id += 1
            self._connection.executemany("INSERT INTO statements VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._connection.executemany(
            "INSERT INTO passages VALUES (?, ?)",
            ((passage_id, document.text[start:end]) for (start, end), passage_id in passage_ids.items()),
        )
        self._connection.execute(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)",
            (document_id, fingerprint, name, EXTRACTOR_VERSION, first_id, self._next_id - first_id, binary_codes),
        )

    def _embed_statements(self, statements: Sequence[Statement]) -> tuple[list[bytes], bytes]:
        """Return the token ids of each of `statements`, and the concatenation of their binary codes."""
        if self._embedding_model is None:
            return [b""] * len(statements), b""
        sequences = self._embedding_model.tokenize_texts([statement.context for statement in statements])
        binary_codes = quantize_vectors(self._embedding_model.embed_tokens(sequences))
        return [token_ids.tobytes() for token_ids in sequences], binary_codes.tobytes()

    def delete_document(self, document_id: int) -> str:
        """Delete the document whose row id is `document_id`, and return its `name`."""
        execute = self._connection.execute
        [(name, first_id, statement_count)] = execute(
            "DELETE FROM documents WHERE id = ? RETURNING name, first_statement_id, statement_count", (document_id,)
        ).fetchall()
        execute("DELETE FROM document_records WHERE id = ?", (document_id,))
        id_range = (first_id, first_id + statement_count - 1)
        execute(
            "INSERT INTO statement_terms (statement_terms, rowid, terms, heading_terms) "
            "SELECT 'delete', id, terms, heading_terms FROM statements WHERE id BETWEEN ? AND ?",
            id_range,
        )
        execute("DELETE FROM statements WHERE id BETWEEN ? AND ?", id_range)
        execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", id_range)
        return name

    def commit(self, *, purge: bool) -> None:
        """Index the terms of the new statements, and commit. With `purge`, leave no trace of deleted rows."""
        execute = self._connection.execute
        execute(
            "INSERT INTO statement_terms (rowid, terms, heading_terms) "
            "SELECT id, terms, heading_terms FROM statements WHERE id >= ?",
            (self._first_new_id,),
        )
        # Merging the segments speeds up queries, and drops the terms of deleted rows.
        execute("INSERT INTO statement_terms (statement_terms) VALUES ('optimize')")
        execute("DELETE FROM totals")
        execute("INSERT INTO totals SELECT count(*), coalesce(sum(statement_count), 0) FROM documents")
        self._connection.commit()
        if purge:
            execute("VACUUM")


def _encode_statement(statement: Statement, document: Document) -> bytes:
    stored_statement = StoredStatement(
        kind=statement.kind,
        start=statement.start,
        end=statement.end,
        text=statement.text,
        context_prefix=statement.context_prefix,
        title=statement.title,
        heading_path=statement.heading_path,
        subject=statement.subject,
        attribute=statement.attribute,
        values=tuple(value.text for value in statement.values),
        code_spans=statement.code_spans,
        pages=tuple(get_page_numbers(document, statement.start, statement.end)),
    )
    return _JSON_ENCODER.encode(stored_statement)
