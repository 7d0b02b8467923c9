"""The SQLite database of an index, and the queries on it."""

import sqlite3
import threading
import weakref
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from sentwise.errors import SentwiseError
from sentwise.retrieval.binary_codes import BinaryCodeIndex
from sentwise.retrieval.embeddings import TOKEN_ID_DTYPE
from sentwise.retrieval.stored_records import StatementRow, StoredDocument, StoredStatement

DATABASE_FILE_NAME = "index.sqlite"
# A document's statements have consecutive ids. A passage is the source text of one or more statements, and has the id
# of the first of them. `record` is a JSON `StoredDocument` or `StoredStatement`.
_SCHEMA = """
CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    name TEXT NOT NULL,
    extractor_version INTEGER NOT NULL,
    first_statement_id INTEGER NOT NULL,
    statement_count INTEGER NOT NULL,
    binary_codes BLOB NOT NULL
);
CREATE TABLE document_records (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE passages (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE statements (
    id INTEGER PRIMARY KEY,
    document_id INTEGER NOT NULL,
    section_id INTEGER NOT NULL,
    passage_id INTEGER NOT NULL,
    terms TEXT NOT NULL,
    heading_terms TEXT NOT NULL,
    token_ids BLOB NOT NULL,
    record BLOB NOT NULL
);
CREATE VIRTUAL TABLE statement_terms USING fts5(
    terms, heading_terms, content=statements, content_rowid=id, tokenize="ascii tokenchars '.'"
);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(statement_terms, row);
CREATE TABLE totals (document_count INTEGER NOT NULL, statement_count INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);
"""
# BM25 is computed for at most this many matches of a query, which bounds its latency in a large index.
MAX_SCORED_MATCHES = 5_000
_HEADING_BM25_WEIGHT = 0.5
_STATEMENT_DECODER = msgspec.json.Decoder(StoredStatement)


def connect_database(path: Path | None = None, uri_parameters: str = "") -> sqlite3.Connection:
    """Open the database at `path`, or an empty one in memory, for any thread. The stored schema is not trusted."""
    uri = f"{path.absolute().as_uri()}?{uri_parameters}" if path else "file::memory:"
    connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
    connection.setconfig(sqlite3.SQLITE_DBCONFIG_TRUSTED_SCHEMA, False)
    return connection


def create_schema(connection: sqlite3.Connection) -> None:
    """Create the tables of an empty index in `connection`."""
    connection.executescript(_SCHEMA)


class IndexDatabase:
    """A snapshot of an index. It never changes, because an update writes a new database. It is thread-safe.

    Args:
        connection: The open database, which is closed when this object is garbage-collected.
        name: The name of the index in error messages.
    """

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._connection = connection
        self._name = name
        self._lock = threading.Lock()
        weakref.finalize(self, connection.close)
        [(self.document_count, self.statement_count)] = self._fetch_rows("SELECT * FROM totals")

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open the database file `path`. It needs no lock and no write permission."""
        return cls(connect_database(path, "mode=ro&immutable=1"), str(path.parent))

    def copy_to(self, connection: sqlite3.Connection) -> None:
        """Replace the content of `connection` with this database's."""
        with self._lock:
            self._connection.backup(connection)

    @cached_property
    def binary_codes(self) -> BinaryCodeIndex:
        """The codes of all statements, which are read on first use."""
        query = "SELECT first_statement_id, statement_count, binary_codes FROM documents ORDER BY id"
        return BinaryCodeIndex(self._fetch_rows(query))

    def get_fingerprints(self) -> dict[str, int]:
        """Return the row id of each document, by its fingerprint."""
        return dict(self._fetch_rows("SELECT fingerprint, id FROM documents"))

    def count_statements_by_term(self, terms: Iterable[str]) -> dict[str, int]:
        """Return how many statements contain each of `terms`, in their text or headings."""
        query = "SELECT coalesce(sum(doc), 0) FROM vocabulary WHERE term = ?"
        return {term: self._fetch_rows(query, term)[0][0] for term in terms}

    def match_terms(self, term_groups: Sequence[Sequence[str]], count: int) -> list[int]:
        """Return the ids of the `count` statements with the best BM25 that contain a term of each of `term_groups`."""
        # A quoted FTS5 string is never an operator, and a term contains no quotation mark.
        expression = " AND ".join("(" + " OR ".join(f'"{term}"' for term in terms) + ")" for terms in term_groups)
        query = """
            SELECT id FROM (
                SELECT rowid AS id, bm25(statement_terms, 1, ?) AS cost FROM statement_terms(?) LIMIT ?
            ) ORDER BY cost, id LIMIT ?
        """
        rows = self._fetch_rows(query, _HEADING_BM25_WEIGHT, expression, MAX_SCORED_MATCHES, count)
        return [statement_id for (statement_id,) in rows]

    def get_statements(self, statement_ids: Iterable[int]) -> list[StatementRow]:
        """Return the statements that have one of `statement_ids`, ordered by id."""
        query = "SELECT * FROM statements WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        rows = self._fetch_rows(query, msgspec.json.encode(list(statement_ids)).decode())
        return [
            StatementRow(
                statement_id,
                document_id,
                section_id,
                passage_id,
                terms.split(),
                heading_terms.split(),
                np.frombuffer(token_ids, TOKEN_ID_DTYPE),
                _STATEMENT_DECODER.decode(record),
            )
            for statement_id, document_id, section_id, passage_id, terms, heading_terms, token_ids, record in rows
        ]

    def get_document(self, document_id: int) -> StoredDocument:
        """Return the document whose row id is `document_id`."""
        [(record,)] = self._fetch_rows("SELECT record FROM document_records WHERE id = ?", document_id)
        return msgspec.json.decode(record, type=StoredDocument)

    def get_passage(self, passage_id: int) -> str:
        """Return the source text whose row id is `passage_id`."""
        [(text,)] = self._fetch_rows("SELECT text FROM passages WHERE id = ?", passage_id)
        return text

    def _fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise SentwiseError(f"cannot read the index {self._name}: {error}. Remove it and index again") from None
