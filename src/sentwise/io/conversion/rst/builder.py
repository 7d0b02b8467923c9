"""Builds typed blocks from a docutils tree."""

import re
from collections.abc import Iterator, Sequence

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from sentwise.io.conversion.blocks import (
    Block,
    Cell,
    Code,
    CodeBlock,
    Definition,
    DefinitionList,
    Footnote,
    FormulaBlock,
    Heading,
    Inline,
    LineBreak,
    ListBlock,
    ListItem,
    Paragraph,
    Table,
)
from sentwise.io.conversion.html import convert_fragment
from sentwise.io.conversion.number_formats import format_counter
from sentwise.io.conversion.report import ConversionReport, RemovalReason
from sentwise.io.conversion.rst.directives import convert_directive, parse_directive
from sentwise.io.conversion.rst.inlines import InlineBuilder
from sentwise.io.formats.parsing import MAX_CHARACTERS

_SILENT_LEVEL = 5
_ERROR_LEVEL = 3
# A document cannot read other files or URLs, and its errors neither stop the parser nor print.
_SETTINGS = {
    "file_insertion_enabled": False,
    "report_level": _SILENT_LEVEL,
    "halt_level": _SILENT_LEVEL,
    "syntax_highlight": "none",
    "trim_footnote_reference_space": True,
    "line_length_limit": MAX_CHARACTERS,
}
# docutils has its own `class` directive, which would discard the signature of Sphinx's. The alias is unknown to it, and
# has the same length, which keeps tables aligned.
_CLASS_DIRECTIVE = ".. class::"
_CLASS_DIRECTIVE_ALIAS = ".. cla55::"
_NUMBER_FORMATS = {
    "loweralpha": "lowerLetter",
    "upperalpha": "upperLetter",
    "lowerroman": "lowerRoman",
    "upperroman": "upperRoman",
}
_METADATA_FIELDS = ("orphan", "tocdepth", "nosearch", "nocomments")


class BlockBuilder:
    """Converts one document.

    Args:
        report: Receives comments, and the directives that have no text in the file.
    """

    def __init__(self, report: ConversionReport) -> None:
        self._report = report
        self._inline_builder = InlineBuilder(report)
        self._settings = frontend.get_default_settings(Parser)
        vars(self._settings).update(_SETTINGS)
        self._section_level = 0

    def parse_blocks(self, source: str) -> list[Block]:
        """Return the blocks of `source`, which is the document or the body of a directive."""
        if not source.strip():
            return []
        document = utils.new_document("", self._settings)
        Parser().parse(source.replace(_CLASS_DIRECTIVE, _CLASS_DIRECTIVE_ALIAS), document)
        for text in list(document.findall(nodes.Text)) if _CLASS_DIRECTIVE in source else ():
            text.parent.replace(text, nodes.Text(text.replace(_CLASS_DIRECTIVE_ALIAS, _CLASS_DIRECTIVE)))
        self._inline_builder.substitutions |= document.substitution_defs
        self._inline_builder.section_titles |= _find_section_titles(document)
        return self._build_blocks(document.children)

    def _build_blocks(self, children: Sequence[nodes.Node]) -> list[Block]:
        return [block for child in children if isinstance(child, nodes.Element) for block in self._iter_blocks(child)]

    def _iter_blocks(self, node: nodes.Element) -> Iterator[Block]:
        match node:
            case nodes.system_message():
                yield from self._convert_error(node)
            case nodes.comment():
                self._report.add_removal(RemovalReason.COMMENT, node.astext())
            case nodes.image():
                self._report.add_removal(RemovalReason.IMAGE, node.astext())
            case nodes.decoration():
                self._report.add_removal(RemovalReason.PAGE_HEADER_OR_FOOTER, node.astext())
            case nodes.raw() if "html" in node["format"]:
                yield from convert_fragment(node.astext(), self._report)
            case nodes.raw():
                self._report.add_removal(RemovalReason.UNSUPPORTED, node.astext())
            case nodes.Invisible() | nodes.label():
                pass
            case nodes.TextElement():
                yield self._build_text_block(node)
            case _:
                yield from self._iter_container_blocks(node)

    def _build_text_block(self, node: nodes.TextElement) -> Block:
        if isinstance(node, nodes.math_block):
            return FormulaBlock(node.astext())
        if isinstance(node, nodes.FixedTextElement):
            return CodeBlock(node.astext(), "".join(node["classes"][1:2]))
        inlines = self._inline_builder.build_inlines(node)
        if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
            return Heading(inlines, self._section_level)
        return Paragraph(inlines)

    def _iter_container_blocks(self, node: nodes.Element) -> Iterator[Block]:
        match node:
            case nodes.section():
                self._section_level += 1
                yield from self._build_blocks(node.children)
                self._section_level -= 1
            case nodes.bullet_list() | nodes.enumerated_list():
                items = enumerate(node.children, node.get("start", 1))
                yield ListBlock([ListItem(self._build_blocks(i.children), _format_label(node, n)) for n, i in items])
            case nodes.field_list():
                yield ListBlock([self._build_field(field) for field in node.children])
            case nodes.definition_list_item() | nodes.option_list_item():
                yield DefinitionList([self._build_definition(node)])
            case nodes.footnote() | nodes.citation():
                yield Footnote(self._inline_builder.get_note_label(node), self._build_blocks(node.children))
            case nodes.tgroup():
                yield self._build_table(node)
            case nodes.Admonition() if not isinstance(node, nodes.admonition):
                yield Paragraph([node.tagname.capitalize()])
                yield from self._build_blocks(node.children)
            case _:
                yield from self._build_blocks(node.children)

    def _build_field(self, field: nodes.Element) -> ListItem:
        name, body = field.children
        if name.astext() in _METADATA_FIELDS:
            return ListItem([])
        label = [*self._inline_builder.build_inlines(name), ": "]
        blocks = self._build_blocks(body.children)
        if blocks and isinstance(blocks[0], Paragraph):
            return ListItem([Paragraph([*label, *blocks[0].inlines]), *blocks[1:]])
        return ListItem([Paragraph(label), *blocks])

    def _build_definition(self, item: nodes.Element) -> Definition:
        *term_nodes, description = item.children
        term: list[Inline] = []
        for node in term_nodes:
            if isinstance(node, nodes.option_group):
                term.append(Code(node.astext()))
            elif isinstance(node, nodes.TextElement):
                term.append(" : " if isinstance(node, nodes.classifier) else LineBreak())
                term += self._inline_builder.build_inlines(node)
        return Definition(term, self._build_blocks(description.children))

    def _build_table(self, table_group: nodes.Element) -> Table:
        rows = [
            [self._build_cell(entry, is_header=isinstance(section, nodes.thead)) for entry in row.children]
            for section in table_group.children
            for row in section.children
        ]
        header_row_count = sum(len(section) for section in table_group.children if isinstance(section, nodes.thead))
        return Table(rows, header_row_count or None)

    def _build_cell(self, entry: nodes.Element, *, is_header: bool) -> Cell:
        row_span = entry.get("morerows", 0) + 1
        column_span = entry.get("morecols", 0) + 1
        return Cell(self._build_blocks(entry.children), row_span, column_span, is_header)

    def _convert_error(self, message: nodes.system_message) -> list[Block]:
        """Return the content of the source text that `message` quotes, unless the tree also has it."""
        source = "".join(child.astext() for child in message.children if isinstance(child, nodes.literal_block))
        if directive := parse_directive(source):
            return convert_directive(directive, self.parse_blocks, self._report)
        is_discarded = message["level"] >= _ERROR_LEVEL and not re.match(r"\.\. [|_]", source)
        return [CodeBlock(source)] if is_discarded else []


def _find_section_titles(document: nodes.document) -> dict[str, str]:
    """Return the title of each section of `document` by the labels that precede it."""
    titles: dict[str, str] = {}
    labels: list[str] = []
    for node in document.findall(nodes.Element):
        if isinstance(node, nodes.target) and not node.children and not node.get("refuri"):
            labels += node["names"]
        elif labels:
            if isinstance(node, nodes.section):
                titles |= dict.fromkeys(labels, node.children[0].astext())
            labels = []
    return titles


def _format_label(list_node: nodes.Element, number: int) -> str:
    if not isinstance(list_node, nodes.enumerated_list):
        return ""
    counter = format_counter(number, _NUMBER_FORMATS.get(list_node["enumtype"], "decimal"))
    return f"{counter}." if counter.isdecimal() else f"{list_node['prefix']}{counter}{list_node['suffix']}"
