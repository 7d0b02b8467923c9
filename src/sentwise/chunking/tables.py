"""The header rows of the tables in a text, for the chunks that hold only part of a table."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from sentwise.records import Sentence

TABLE_DELIMITER_ROW = re.compile(r"[\s>|:]*-[-\s|:]*")

# Every chunk of a table repeats its header, so the output stays linear only if the header is bounded.
_MAX_HEADER_LENGTH = 2000
_ROW_SEPARATOR = re.compile(r"[^\S\r\n]*(?:\r\n?|\n)[^\S\r\n]*")


class TableIndex:
    """The offsets and header rows of the tables of `text`, which the segmenter has split into `units`."""

    def __init__(self, text: str, units: Sequence[Sentence]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._headers: list[str] = []
        for previous_row, row in pairwise(unit for unit in units if unit.kind == "table"):
            if not _ROW_SEPARATOR.fullmatch(text, previous_row.end, row.start):
                continue
            if self._ends and self._ends[-1] == previous_row.end:
                self._ends[-1] = row.end
            elif TABLE_DELIMITER_ROW.fullmatch(row.text):
                header = previous_row.text.lstrip("> \t")
                self._starts.append(previous_row.start)
                self._ends.append(row.end)
                self._headers.append(header[:_MAX_HEADER_LENGTH] if header.strip("| \t") else "")

    def get_header(self, start: int, end: int) -> str:
        """Return the header row of the table that `start`, or else `end`, divides, or "" if neither is inside one."""
        for offset in (start, end):
            index = bisect_right(self._ends, offset)
            if index < len(self._starts) and self._starts[index] < offset:
                return self._headers[index]
        return ""
