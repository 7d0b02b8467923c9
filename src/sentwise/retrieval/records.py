"""The inputs and results of `FactIndex`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sentwise.records import Document


class FileDocument(NamedTuple):
    """A document, with the name of the file that it was read from."""

    document: Document
    file: str | None


class Passage(NamedTuple):
    """A retrieved statement and its source.

    Attributes:
        id: The id of the document.
        start: The inclusive start offset of the source in the document.
        end: The exclusive end offset of the source in the document.
        text: The document's text from `start` to `end`.
        statement: The fact as it was indexed: without markup, and a table cell with its headers.
        kind: The kind of statement, such as "prose" or "table_cell".
        score: The relevance to the query, from 0 to 1.
        file: The name of the document's file, if it is known.
        title: The title of the document.
        headings: The enclosing headings, outermost first.
        pages: The 1-based pages of the source. Only a PDF has pages.
        meta: The other fields of the document's record.
    """

    id: Any
    start: int
    end: int
    text: str
    statement: str
    kind: str
    score: float
    file: str | None
    title: str
    headings: tuple[str, ...]
    pages: tuple[int, ...]
    meta: Mapping[str, Any]


class Answer(NamedTuple):
    """The answer to a question.

    Attributes:
        question: The question.
        answer: The documents' own words, "yes" or "no". It is None where the documents do not say.
        confidence: The estimated probability that the best candidate answer is correct, also if it was withheld.
        sources: The passages that give the answer, or the nearest passages if `answer` is None.
    """

    question: str
    answer: str | None
    confidence: float
    sources: tuple[Passage, ...]


class UpdateCounts(NamedTuple):
    """How many documents an update added, changed, removed and left unchanged."""

    added: int
    changed: int
    removed: int
    unchanged: int
