"""HTML and XHTML, parsed by selectolax as a browser parses them."""

import io

from sentwise.io.conversion.blocks import Block, ParsedDocument
from sentwise.io.conversion.context import ConversionContext
from sentwise.io.conversion.html.boilerplate import remove_boilerplate
from sentwise.io.conversion.html.builder import BlockBuilder
from sentwise.io.conversion.html.parsing import parse_page, read_page
from sentwise.io.conversion.report import ConversionReport


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the content of a page, without the parts that surround it on every page of its site."""
    tree = parse_page(read_page(content, context))
    title = tree.css_first("head > title")
    has_scripts = tree.css_first("script[src], script[type=module]") is not None
    blocks: list[Block] = []
    if body := tree.body:
        builder = BlockBuilder(context.report, stylesheets=[style.text() for style in tree.css("style")])
        remove_boilerplate(body, context.report)
        blocks = builder.build_page(body)
    if not blocks and has_scripts:
        context.report.add_warning("the page has no text until its scripts run: save it from a browser once it loads")
    return ParsedDocument(blocks, title.text() if title else "")


def convert_fragment(markup: str, report: ConversionReport) -> list[Block]:
    """Return the blocks of the HTML `markup` that another format embeds or generates. All of it is content."""
    body = parse_page(f"<body>{markup}").body
    return BlockBuilder(report).build_page(body) if body else []
