"""The `Job` protocol, and the helpers that its implementations share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from sentwise.io.documents import Fields, iter_documents
from sentwise.io.pages import PagedMeta, get_page_numbers
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.storage.fingerprints import compute_model_fingerprint
from sentwise.io.writers import Row, Schema
from sentwise.records import Document

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter


class Job(Protocol):
    """Converts input records to output rows."""

    @property
    def by_line(self) -> bool:
        """Whether each line of a text file is a separate record."""

    @property
    def columns(self) -> ColumnSpec:
        """The columns that a tabular input must have."""

    @property
    def schema(self) -> Schema:
        """The field names and types of the output rows."""

    def get_config(self) -> Row:
        """Return every value that affects the output. A corpus run stores these keys in its manifest."""

    def iter_rows(self, readers: Iterable[Reader], counts: Counter[str]) -> Iterator[Row]:
        """Yield the output rows for `readers` lazily, and add the job's statistics to `counts`."""


def get_segmenter_config(segmenter: Segmenter) -> Row:
    """Return the model fingerprint and the abbreviations of `segmenter`, which determine its output."""
    return {"segmenter": compute_model_fingerprint(segmenter.model_directory), "abbreviations": segmenter.abbreviations}


def iter_counted_documents(readers: Iterable[Reader], field: Fields, counts: Counter[str]) -> Iterator[Document]:
    """Yield the documents in `field` of each of `readers`, and increment `counts["documents"]` for each."""
    for reader in readers:
        for document in iter_documents(reader, field):
            counts["documents"] += 1
            yield document


def add_metadata(row: Row, document: Document) -> Row:
    """Set `row["meta"]` to the metadata of `document`, if it has any, and return `row`.

    For a PDF, the metadata also gets `pages` if `row` has offsets, and otherwise the document's `page_starts`.
    """
    meta = document.meta
    if type(meta) is PagedMeta and "start" in row:
        row["meta"] = meta | {"pages": get_page_numbers(document, row["start"], row["end"])}
    elif type(meta) is PagedMeta:
        row["meta"] = meta | {"page_starts": meta.page_starts}
    elif meta:
        row["meta"] = meta
    return row
