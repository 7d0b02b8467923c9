"""The job of `sentwise convert`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from sentwise.io.documents import Fields, build_text_or_table_spec
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.writers import Row, Schema
from sentwise.jobs.job import add_metadata, iter_counted_documents


@dataclass
class TextJob:
    """Writes one row per document, with the extracted text to which all offsets refer.

    Attributes:
        field: The record fields that contain the text.
    """

    field: Fields = "text"
    by_line: ClassVar[bool] = False
    schema: ClassVar[Schema] = {"id": "string", "text": "string", "meta": "json"}

    @property
    def columns(self) -> ColumnSpec:
        return build_text_or_table_spec(self.field)

    def get_config(self) -> Row:
        return {"command": "convert", "field": self.field}

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Row]:
        for document in iter_counted_documents(readers, self.field, counts):
            yield add_metadata({"id": document.id, "text": document.text}, document)
