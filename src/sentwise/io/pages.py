"""Mapping from offsets in a document's text to page numbers."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from sentwise.records import Document


class PagedMeta(dict[str, Any]):
    """The `meta` of a paginated document. `page_starts` holds the start offset of each page's text."""

    def __init__(self, meta: Mapping[str, Any], page_starts: Sequence[int]) -> None:
        super().__init__(meta)
        self.page_starts = page_starts


def get_page_numbers(document: Document, start: int, end: int) -> list[int]:
    """Return the 1-based numbers of the pages that `document.text[start:end]` covers. Only a PDF has pages."""
    if not isinstance(document.meta, PagedMeta):
        return []
    first_page = bisect_right(document.meta.page_starts, start)
    last_page = bisect_right(document.meta.page_starts, max(end - 1, start))
    return list(range(first_page, last_page + 1))
