"""The reader of the formats that are converted to Markdown."""

import io
import re
from collections.abc import Iterator

from sentwise.io.conversion.context import ConversionContext, Converter
from sentwise.io.conversion.markdown import MarkdownText, write_markdown
from sentwise.io.conversion.report import ConversionReport
from sentwise.io.formats.base import RawRecord, ReadRequest, TextFormatReader
from sentwise.io.formats.parsing import InvalidRecordError

_NONBLANK_LINE = re.compile(r"^[^\S\n]*\S.*", re.MULTILINE)


class ConvertingReader(TextFormatReader):
    """Reads a file as one record, or with `by_line` as one for each line of its Markdown.

    The context of a raw record is its offset in the Markdown.
    """

    def __init__(self, request: ReadRequest, convert: Converter) -> None:
        super().__init__(request)
        self.report = ConversionReport(request.name)
        self._convert = convert

    def iter_raw_records(self, content: io.BufferedReader) -> Iterator[RawRecord]:
        context = ConversionContext(self.request, self.report, self.open_text_stream)
        try:
            markdown = write_markdown(self._convert(content, context), self.report)
        except RecursionError:
            raise InvalidRecordError("the document is nested too deeply: flatten its structure") from None
        if not markdown.text and not self.report.warnings:
            self.report.add_warning("the converted document has no text")
        if not self.request.by_line:
            yield 1, markdown, 0
            return
        for line_number, line in enumerate(_NONBLANK_LINE.finditer(markdown.text), 1):
            yield line_number, markdown._replace(text=line[0]), line.start()

    def format_location(self, raw: RawRecord | None = None) -> str:
        return f"read as {self.request.format}"

    def parse_record(self, raw: RawRecord) -> MarkdownText:
        return raw[1]

    def get_offset(self, raw: RawRecord) -> int:
        return raw[2]

    def get_raw_content(self, raw: RawRecord) -> None:
        return None
