"""The public chunker, which returns size-limited chunks with their offsets and headings."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sentwise.batching import validate_texts, zip_with_results
from sentwise.boundaries.segmenter import Segmenter
from sentwise.chunking.counters import TokenizerLike, build_counter, resolve_tokenizer
from sentwise.chunking.outline import Outline
from sentwise.chunking.packing import Packer
from sentwise.chunking.span_size import SpanSizeEstimator
from sentwise.chunking.tables import TableIndex
from sentwise.errors import SentwiseError, require_positive
from sentwise.records import Sentence


class Chunk(NamedTuple):
    """One span of a document.

    Attributes:
        start: Offset of the first character in the document.
        end: Offset just past the last character.
        text: The document's `text[start:end]`.
        headings: Titles of the sections that contain the start of the chunk, outermost first.
        size: Size of `text`, in the unit of the chunker's `size`.
        table_header: The header row of the table, if the chunk holds only part of one, and otherwise "".
    """

    start: int
    end: int
    text: str
    headings: tuple[str, ...]
    size: int
    table_header: str = ""

    def format_metadata(self) -> dict[str, str]:
        """Return `headings` as one string, which every vector store accepts, and `table_header` unless it is empty."""
        metadata = {"headings": " > ".join(self.headings)}
        return metadata | {"table_header": self.table_header} if self.table_header else metadata


class Chunker:
    """Splits texts at section boundaries if possible, otherwise at paragraph and then sentence boundaries.

    Args:
        size: Maximum size of a chunk, in characters or in the tokens of `tokenizer`.
        tokenizer: A Hugging Face or tiktoken tokenizer, its name or path, or a function that returns a text's size or
            its tokens. `None` counts characters.
        overlap: Maximum size of the whole sentences that a chunk repeats from the previous one, in the unit of `size`.
        segmenter: The sentence segmenter. Defaults to `Segmenter()`.
    """

    def __init__(
        self, size: int, *, tokenizer: TokenizerLike = None, overlap: int = 0, segmenter: Segmenter | None = None
    ) -> None:
        require_positive(size=size)
        if not 0 <= overlap < size:
            raise SentwiseError(f"overlap must be at least 0 and less than size={size}, got {overlap}")
        self.size = size
        self.overlap = overlap
        self.segmenter = segmenter or Segmenter()
        self.tokenizer = resolve_tokenizer(tokenizer)
        self._counter = build_counter(self.tokenizer)
        self._empty_text_size = self._counter("")

    def __reduce__(self) -> tuple[Any, ...]:
        constructor = partial(
            type(self), self.size, tokenizer=self.tokenizer, overlap=self.overlap, segmenter=self.segmenter
        )
        return constructor, ()

    def compute_size(self, text: str) -> int:
        """Return the size of `text`, in the unit of `size`."""
        return self._counter(text)

    def chunk(self, text: str, *, reserved_size: int = 0) -> list[Chunk]:
        """Return the chunks of one text, in order.

        Args:
            text: The document to split.
            reserved_size: The part of `size` to leave free in each chunk, for example for the document's metadata.
        """
        if not 0 <= reserved_size < self.size:
            raise SentwiseError(f"reserved_size must be at least 0 and less than size={self.size}, got {reserved_size}")
        return self._build_chunks(text, self.segmenter.segment(text), self.size - reserved_size)

    def chunk_many(self, texts: Iterable[str]) -> Iterator[list[Chunk]]:
        """Yield the chunks of each text, lazily and in order.

        Args:
            texts: The documents to split.
        """
        segmented = zip_with_results(validate_texts(texts), lambda text: text, self.segmenter.segment_many)
        return (self._build_chunks(text, units, self.size) for text, units in segmented)

    def _build_chunks(self, text: str, units: Sequence[Sentence], max_size: int) -> list[Chunk]:
        outline = Outline(text, units)
        estimator = SpanSizeEstimator(outline, self._counter, self._empty_text_size)
        packer = Packer(outline, estimator, max_size, self.overlap)
        tables = TableIndex(text, units) if "|" in text else None
        return [
            Chunk(
                start,
                end,
                text[start:end],
                outline.get_headings(unit_index),
                size,
                tables.get_header(start, end) if tables else "",
            )
            for start, end, size, unit_index in packer.iter_chunks()
        ]
