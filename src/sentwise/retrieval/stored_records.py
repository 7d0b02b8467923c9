"""The records in an index's database. Their field names, and the field order of a statement, are the stored format."""

from typing import Any, NamedTuple

import msgspec

from sentwise.retrieval.embeddings import TokenIds


class StoredDocument(msgspec.Struct, frozen=True):
    """What a citation needs of a document.

    Attributes:
        id: The document's id.
        file: The name of its file as the user gave it, or None if it did not come from a file.
        meta: The other fields of its record.
    """

    id: Any
    file: str | None
    meta: dict[str, Any]


class StoredStatement(msgspec.Struct, frozen=True, array_like=True):
    """The fields of a `Statement` that answering uses, and the PDF `pages` of its source."""

    kind: str
    start: int
    end: int
    text: str
    context_prefix: str
    title: str
    heading_path: tuple[str, ...]
    subject: str
    attribute: str
    values: tuple[str, ...]
    code_spans: tuple[tuple[int, int], ...]
    pages: tuple[int, ...]


class StatementRow(NamedTuple):
    """A row of the table `statements`.

    Attributes:
        id: The row id. A document's statements have consecutive ids, in document order.
        document_id: The row id of the document.
        section_id: The id of the first statement in the same run of statements with equal headings.
        passage_id: The row id of the statement's source text.
        terms: The index terms of the statement's text.
        heading_terms: The index terms of its title, headings and conditions.
        token_ids: The embedding model's tokens of its context prefix and text. Empty in an index without embeddings.
        statement: The statement.
    """

    id: int
    document_id: int
    section_id: int
    passage_id: int
    terms: list[str]
    heading_terms: list[str]
    token_ids: TokenIds
    statement: StoredStatement
