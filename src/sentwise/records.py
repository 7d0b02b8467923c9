"""Immutable records. Offsets count code points in the original text, so `text[start:end]` recovers a record."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, get_args

Kind = Literal["prose", "heading", "code", "math", "table", "rule", "markup"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Document(NamedTuple):
    """An input text.

    Attributes:
        id: The value of the record's `id` field, or "FILE:NUMBER" if it has none.
        text: The unmodified text.
        meta: The other fields of the record.
        offset: The offset of `text` in its file, if the document is one line of that file.
    """

    id: Any
    text: str
    meta: Mapping[str, Any] = MappingProxyType({})
    offset: int = 0


class Sentence(NamedTuple):
    """A prose sentence, or a structural unit such as a heading or a code block.

    Attributes:
        start: The inclusive start offset in the document.
        end: The exclusive end offset in the document.
        text: The document's text from `start` to `end`.
        kind: "prose", or the type of the structural unit.
    """

    start: int
    end: int
    text: str
    kind: Kind = "prose"


class Span(NamedTuple):
    """A value of a fact, at any position in its sentence.

    Attributes:
        start: The inclusive start offset in the document.
        end: The exclusive end offset in the document.
        text: The document's text from `start` to `end`.
        confidence: The model's probability for the span.
    """

    start: int
    end: int
    text: str
    confidence: float


class Fact(NamedTuple):
    """A sentence split into a prefix and a tail, which holds the fact's value.

    `prefix`, `tail`, `tail_start` and `confidence` are None for a sentence without a tail.

    Attributes:
        start: The inclusive start offset of the sentence in the document.
        end: The exclusive end offset of the sentence in the document.
        sentence: The document's text from `start` to `end`.
        prefix: The text before the tail.
        tail: The value that completes the prefix.
        tail_start: The offset of the tail in the document.
        confidence: The model's probability for the split.
        spans: The values found anywhere in the sentence, if spans were requested.
    """

    start: int
    end: int
    sentence: str
    prefix: str | None
    tail: str | None
    tail_start: int | None
    confidence: float | None
    spans: tuple[Span, ...] = ()
