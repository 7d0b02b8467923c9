"""reStructuredText, parsed by docutils. The roles and directives that it lacks, such as Sphinx's, keep their text."""

import io
import re

from sentwise.io.conversion.blocks import ParsedDocument
from sentwise.io.conversion.context import ConversionContext, build_limit_error
from sentwise.io.conversion.rst.builder import BlockBuilder

MAX_CHARACTERS = 8_000_000
MAX_LINE_COUNT = 150_000
# The time that docutils takes is quadratic in the length of a paragraph.
MAX_PARAGRAPH_LENGTH = 200_000


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the blocks of a document. No other file or URL is read."""
    source = context.read_text(content, MAX_CHARACTERS)
    if source.count("\n") > MAX_LINE_COUNT:
        raise build_limit_error(f"{MAX_LINE_COUNT:,} lines")
    for paragraph in re.split(r"\n[ \t]*\n", source):
        is_table = "|\n" in paragraph
        if len(paragraph) > MAX_PARAGRAPH_LENGTH and not is_table:
            raise build_limit_error(f"{MAX_PARAGRAPH_LENGTH:,} characters in a paragraph")
    return ParsedDocument(BlockBuilder(context.report).parse_blocks(source))
