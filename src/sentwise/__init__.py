"""Sentence segmentation, fact extraction, question generation and question answering for documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentwise.errors import SentwiseError
from sentwise.records import Fact, Sentence, Span

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter
    from sentwise.chunking.chunker import Chunk, Chunker
    from sentwise.facts.splitter import Splitter
    from sentwise.marking.marker import Marker, mark
    from sentwise.marking.unmark import unmark, unmark_stream
    from sentwise.questions.quizzer import Quizzer, quiz
    from sentwise.questions.records import Question
    from sentwise.retrieval.index import FactIndex

__all__ = [
    "Chunk", "Chunker", "Fact", "FactIndex", "Marker", "Question", "Quizzer", "Segmenter", "Sentence", "SentwiseError",
    "Span", "Splitter", "mark", "quiz", "unmark", "unmark_stream",
]  # fmt: skip

# These names are imported lazily, so that each command loads only the libraries that it uses.
_MODULE_BY_EXPORT = {
    "Segmenter": "boundaries.segmenter",
    "Chunk": "chunking.chunker",
    "Chunker": "chunking.chunker",
    "Splitter": "facts.splitter",
    "Question": "questions.records",
    "Quizzer": "questions.quizzer",
    "quiz": "questions.quizzer",
    "FactIndex": "retrieval.index",
    "Marker": "marking.marker",
    "mark": "marking.marker",
    "unmark": "marking.unmark",
    "unmark_stream": "marking.unmark",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module 'sentwise' has no attribute '{name}'")
    return getattr(import_module(f"sentwise.{_MODULE_BY_EXPORT[name]}"), name)


def __dir__() -> list[str]:
    return __all__
