"""JSONL: one JSON value per line."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from sentwise.io.formats.base import RawRecord, TextFormatReader
from sentwise.io.formats.json_edits import edit_json
from sentwise.io.formats.parsing import iter_lines, parse_json


class JsonLinesReader(TextFormatReader):
    """Reads JSONL. An invalid line does not affect the other lines."""

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        return self._iter_line_records(iter_lines(self.open_text_stream(content), self.request.max_record_characters))

    def _iter_line_records(self, lines: Iterable[str]) -> Iterator[RawRecord]:
        preserve_formatting = self.request.preserve_formatting
        for line_number, line in enumerate(lines, self.request.partition.line_offset + 1):
            self.line_number = line_number + 1
            if line.isspace():
                self.append_gap(line)
            else:
                yield line_number, line, self.pop_gap() if preserve_formatting else ""
        self.trailing_text = self.pop_gap()

    def parse_record(self, raw: RawRecord) -> Any:
        return parse_json(raw[1])

    def edit_record(self, raw: RawRecord, old_value: Any, new_value: Any, delimiter: str) -> str:
        return edit_json(raw[1], old_value, new_value, delimiter)


READER_CLASS = JsonLinesReader
