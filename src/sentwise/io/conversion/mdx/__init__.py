"""MDX. markdown-it renders it as HTML, with rules for JSX and modules, and the HTML converter builds the blocks."""

import io
import re

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

from sentwise.io.conversion.blocks import ParsedDocument
from sentwise.io.conversion.context import ConversionContext
from sentwise.io.conversion.html import convert_fragment
from sentwise.io.conversion.mdx.rules import add_mdx_rules
from sentwise.io.conversion.report import RemovalReason

MAX_CHARACTERS = 32_000_000
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title:(.*)", re.MULTILINE)


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the Markdown and the text of the components, without front matter, modules and comments."""
    source = context.read_text(content, MAX_CHARACTERS)
    title = ""
    if front_matter := _FRONT_MATTER.match(source):
        source = source[front_matter.end() :]
        if title_field := _TITLE_FIELD.search(front_matter[0]):
            title = re.sub(r"""^(["'])(.*)\1$""", r"\2", title_field[1].strip())
        context.report.add_removal(RemovalReason.FRONT_MATTER, _TITLE_FIELD.sub("", front_matter[1] or ""))
    markup = _build_parser(context).render(source)
    return ParsedDocument(convert_fragment(markup, context.report), title)


def _build_parser(context: ConversionContext) -> MarkdownIt:
    """Return a parser of GitHub Flavored Markdown without indented code and raw HTML, which MDX does not have."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["code", "html_block", "html_inline"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(tasklists_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True, allow_labels=False)
    add_mdx_rules(parser, context.report)
    return parser
