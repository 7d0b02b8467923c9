"""Word documents (ECMA-376), read as Word displays them with all tracked changes accepted."""

import io

from sentwise.io.conversion.archives import open_archive
from sentwise.io.conversion.blocks import Block, Footnote, NoteMark, Paragraph, ParsedDocument, Superscript
from sentwise.io.conversion.context import ConversionContext
from sentwise.io.conversion.docx.elements import extract_text
from sentwise.io.conversion.docx.parts import WordDocument
from sentwise.io.conversion.docx.stories import StoryReader
from sentwise.io.conversion.report import RemovalReason
from sentwise.io.formats.base import open_seekable

MAX_FILE_BYTES = 1_000_000_000
MAX_XML_BYTES = 60_000_000
MAX_TAG_COUNT = 1_500_000


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the body, followed by its notes. Page headers, page footers and comments are reported as removed."""
    with open_seekable(content, MAX_FILE_BYTES) as file, open_archive(file, MAX_XML_BYTES, MAX_TAG_COUNT) as archive:
        document = WordDocument(archive, context.report)
        body_reader = StoryReader(document)
        blocks = body_reader.read_story(document.body)
        for label, note in document.referenced_notes:
            blocks.append(Footnote(label, _remove_leading_mark(StoryReader(document).read_story(note), label)))
        for root in document.parse_parts("header") + document.parse_parts("footer"):
            context.report.add_removal(RemovalReason.PAGE_HEADER_OR_FOOTER, extract_text(root))
        for root in document.parse_parts("comments"):
            for comment in root:
                context.report.add_removal(RemovalReason.COMMENT, extract_text(comment))
        return ParsedDocument(blocks, body_reader.title or document.read_title())


def _remove_leading_mark(blocks: list[Block], label: str) -> list[Block]:
    """A note with a custom mark repeats it as text."""
    match blocks:
        case [Paragraph([Superscript(mark) | NoteMark(mark), *inlines]), *other_blocks] if mark == label:
            return [Paragraph(inlines), *other_blocks]
        case _:
            return blocks
