"""Tracks where pages start while Markdown is assembled.

A marker is a pair of surrogate code points that encodes a page index. The writer removes surrogates from all text, so
a document cannot contain one.
"""

import re
from itertools import accumulate

_HIGH_SURROGATE = 0xD800
_LOW_SURROGATE = 0xDC00
_SURROGATE_COUNT = 1024
_MARKER = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_BLOCK_PREFIX = re.compile(r"(?:[-#>|: ]|\d+[.)] )*")
_MAX_BLOCK_PREFIX_LENGTH = 40


def encode_page_marker(page_index: int) -> str:
    """Return the marker of the page with `page_index`."""
    high, low = divmod(page_index, _SURROGATE_COUNT)
    return chr(_HIGH_SURROGATE + high) + chr(_LOW_SURROGATE + low)


def has_text(markdown: str) -> bool:
    """Return whether `markdown` contains more than whitespace and page markers."""
    return bool(re.search(r"[^\s\ud800-\udfff]", markdown))


def extract_page_starts(markdown: str, page_count: int) -> tuple[str, list[int]]:
    """Return `markdown` without its markers, and the ascending start offsets of its `page_count` pages.

    A page without a marker starts where the next page does. A marker after block syntax moves to its line's start.
    """
    text = _MARKER.sub("", markdown)
    page_starts = [len(text)] * page_count
    marker_length_total = 0
    for marker in _MARKER.finditer(markdown):
        page_index = (ord(marker[0][0]) - _HIGH_SURROGATE) * _SURROGATE_COUNT + ord(marker[0][1]) - _LOW_SURROGATE
        offset = marker.start() - marker_length_total
        marker_length_total += len(marker[0])
        line_prefix = text[max(offset - _MAX_BLOCK_PREFIX_LENGTH, 0) : offset].rpartition("\n")[2]
        if _BLOCK_PREFIX.fullmatch(line_prefix):
            offset -= len(line_prefix)
        if page_index < page_count:
            page_starts[page_index] = min(page_starts[page_index], offset)
    if page_starts:
        page_starts[0] = 0
    return text, list(accumulate(reversed(page_starts), min))[::-1]
