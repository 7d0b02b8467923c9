"""Conversion of lines to inlines, with a marker where each page starts."""

from collections.abc import Sequence

from sentwise.io.conversion.blocks import Code, Inline, NoteMark, PageStart, Struck, Subscript, Superscript
from sentwise.io.conversion.pdf.hyphenation import LineJoin, LineJoiner
from sentwise.io.conversion.pdf.records import Line, Script, Span


class InlineBuilder:
    """Builds the inlines of a document's blocks, which must be passed in their final order."""

    def __init__(self, joiner: LineJoiner, *, has_code_font: bool) -> None:
        self._joiner = joiner
        self._has_code_font = has_code_font
        self._page_index = -1

    def advance_to_page(self, page_index: int) -> list[PageStart]:
        """Return the marker of the page `page_index`, unless the text has already reached it."""
        if page_index <= self._page_index:
            return []
        self._page_index = page_index
        return [PageStart(page_index)]

    def build_inlines(self, lines: Sequence[Line]) -> list[Inline]:
        """Return the text of `lines` as one paragraph."""
        inlines: list[Inline] = []
        previous_span = None
        line_separator = ""
        for index, line in enumerate(lines):
            join = self._joiner.get_join(line, lines[index + 1]) if index + 1 < len(lines) else LineJoin.DIRECT
            page_markers = self.advance_to_page(line.page_index)
            for separator, span in zip([line_separator, *line.separators[1:]], line.spans, strict=True):
                text = span.text[:-1] if join is LineJoin.DROP_HYPHEN and span is line.spans[-1] else span.text
                if not page_markers and previous_span and _continues_run(previous_span, span):
                    text = separator + text
                elif separator:
                    inlines.append(separator)
                inlines += page_markers
                inlines.append(self._build_inline(span, text))
                page_markers = []
                previous_span = span
            line_separator = " " if join is LineJoin.SPACE else ""
        return inlines

    def _build_inline(self, span: Span, text: str) -> Inline:
        if span.is_struck:
            return Struck(text)
        match span.script:
            case Script.SUPERSCRIPT:
                return Superscript(text)
            case Script.SUBSCRIPT:
                return Subscript(text)
            case Script.NOTE_MARK:
                return NoteMark(text)
        return Code(text) if span.is_monospace and self._has_code_font else text.replace(". . .", "...")


def _continues_run(previous: Span, span: Span) -> bool:
    """Return whether the space between two spans belongs inside one inline, such as a command with its argument."""
    if previous.is_struck or span.is_struck:
        return previous.is_struck and span.is_struck
    return previous.script is span.script and previous.is_monospace == span.is_monospace
