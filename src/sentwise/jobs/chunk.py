"""The job of `sentwise chunk`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar

from sentwise.batching import zip_with_results
from sentwise.io.documents import Fields, build_text_column_spec
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.storage.fingerprints import compute_fingerprint
from sentwise.io.writers import Row, Schema
from sentwise.jobs.job import add_metadata, get_segmenter_config, iter_counted_documents
from sentwise.jobs.rows import OFFSETS_SCHEMA

if TYPE_CHECKING:
    from sentwise.chunking.chunker import Chunker


@dataclass
class ChunkJob:
    """Writes one row per chunk.

    Attributes:
        chunker: Divides each document into chunks.
        field: The record fields that contain the text.
        include_table_header: Whether rows have the field `table_header`. All shards of a corpus run must agree on this.
    """

    chunker: Chunker
    field: Fields = "text"
    include_table_header: bool = True
    by_line: ClassVar[bool] = False

    @property
    def schema(self) -> Schema:
        return {
            "id": "string",
            **OFFSETS_SCHEMA,
            "text": "string",
            "headings": "strings",
            "size": "int64",
            **({"table_header": "string"} if self.include_table_header else {}),
            "meta": "json",
        }

    @property
    def columns(self) -> ColumnSpec:
        return build_text_column_spec(self.field)

    def get_config(self) -> Row:
        config = {"command": "chunk", "field": self.field, **get_chunker_config(self.chunker)}
        return config | {"table_header": True} if self.include_table_header else config

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Row]:
        documents = iter_counted_documents(readers, self.field, counts)
        for document, chunks in zip_with_results(documents, attrgetter("text"), self.chunker.chunk_many):
            counts["chunks"] += len(chunks)
            for start, end, text, headings, size, table_header in chunks:
                row = {"id": document.id, "start": start, "end": end, "text": text}
                row |= {"headings": list(headings), "size": size}
                if self.include_table_header:
                    row["table_header"] = table_header
                yield add_metadata(row, document)


def get_chunker_config(chunker: Chunker) -> Row:
    """Return every value that affects the output of `chunker`. Its tokenizer is identified by fingerprint or name."""
    tokenizer = chunker.tokenizer
    if tokenizer is None:
        tokenizer_id = None
    elif hasattr(tokenizer, "to_str"):
        tokenizer_id = compute_fingerprint([tokenizer.to_str()])
    else:
        tokenizer_id = getattr(tokenizer, "name", None) or repr(tokenizer)
    config = {"size": chunker.size, "overlap": chunker.overlap, "tokenizer": tokenizer_id}
    return config | get_segmenter_config(chunker.segmenter)
