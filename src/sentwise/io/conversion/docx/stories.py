"""Conversion of a story, which is the body, a note or a text box, to blocks."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.blocks import (
    Block,
    Checkbox,
    Code,
    CodeBlock,
    FormulaBlock,
    Heading,
    Inline,
    LineBreak,
    Paragraph,
)
from sentwise.io.conversion.docx.drawings import iter_drawing_blocks
from sentwise.io.conversion.docx.elements import (
    DELETION_TAGS,
    W,
    extract_text,
    find_child,
    get_indent,
    get_integer,
    get_value,
    is_enabled,
    iter_outermost,
    shows_placeholder,
)
from sentwise.io.conversion.docx.grouping import FlatBlock, group_blocks
from sentwise.io.conversion.docx.headings import HeadingInference
from sentwise.io.conversion.docx.numbering import ListMarker
from sentwise.io.conversion.docx.parts import WordDocument
from sentwise.io.conversion.docx.runs import ParagraphContent, RunReader
from sentwise.io.conversion.docx.styles import ParagraphStyle, get_heading_level
from sentwise.io.conversion.docx.tables import convert_table
from sentwise.io.conversion.inlines import extract_plain_text
from sentwise.io.conversion.report import RemovalReason

_BLOCK_TAGS = (f"{W}p", f"{W}tbl", f"{W}sdt", f"{W}altChunk")
_NAVIGATION_STYLE_NAME = re.compile(r"(?:toc|contents|index) \d|(?:toc|contents|index) heading|table of figures")
# Contracts and policies give whole clauses a heading style. A sentence above this length is read as prose.
_MAX_SENTENCE_HEADING_LENGTH = 80
_MAX_HEADING_LENGTH = 250
_LABEL_STYLE_NAMES = ("title", "subtitle", "caption")
_CHECKBOX_MARKER = ListMarker("", True, "checkbox", 0, None)


class StoryReader:
    """Reads one story of `document`.

    Attributes:
        title: The text of the first paragraph in the Title style.
    """

    def __init__(self, document: WordDocument) -> None:
        self.title = ""
        self._document = document
        self._run_reader = RunReader(document)
        self._plain_paragraph_count = 0
        self._heading_inference = HeadingInference()

    def read_story(self, root: Element) -> list[Block]:
        """Return the blocks below `root`."""
        blocks = self._read_container(root)
        self._run_reader.finish_story()
        return self._heading_inference.promote_headings(blocks) if root is self._document.body else blocks

    def _read_container(self, container: Element, *, is_cell: bool = False) -> list[Block]:
        flat_blocks: list[FlatBlock] = []
        content = ParagraphContent()
        elements = list(self._iter_block_elements(container))
        for index, element in enumerate(elements):
            if element.tag == f"{W}tbl":
                flat_blocks += map(FlatBlock, convert_table(element, self._read_cell, self._document.report))
                continue
            properties = find_child(element, "pPr")
            style = self._document.styles.get_paragraph_style(get_value(properties, "pStyle"))
            self._run_reader.read_paragraph(element, style, content)
            if self._is_mark_removed(properties, style):
                precedes_paragraph = index + 1 < len(elements) and elements[index + 1].tag == f"{W}p"
                if precedes_paragraph or not content.items:
                    continue
            flat_blocks += self._iter_paragraph_blocks(content, properties, style, is_cell=is_cell)
            for drawing in content.drawings:
                blocks = iter_drawing_blocks(drawing, self._document, StoryReader(self._document).read_story)
                flat_blocks += map(FlatBlock, blocks)
            content = ParagraphContent()
        return group_blocks(flat_blocks)

    def _read_cell(self, cell: Element) -> tuple[list[Block], bool]:
        wrapper = cell.getparent()
        if wrapper.tag == f"{W}sdtContent" and shows_placeholder(wrapper.getparent()):
            self._document.report.add_removal(RemovalReason.CONTROL, extract_text(cell))
            return [], False
        previous_count = self._plain_paragraph_count
        blocks = self._read_container(cell, is_cell=True)
        return blocks, bool(blocks) and self._plain_paragraph_count == previous_count

    def _iter_block_elements(self, container: Element) -> Iterator[Element]:
        """Yield the paragraphs and tables of `container`, including those in content controls."""
        report = self._document.report
        for element in iter_outermost(container, *_BLOCK_TAGS):
            if element.tag == f"{W}altChunk":
                report.add_removal(RemovalReason.UNSUPPORTED, "imported file (altChunk)")
                report.add_warning(
                    "an imported file (altChunk) was not converted: open the document in Word and save it"
                )
            elif element.tag != f"{W}sdt":
                yield element
            elif shows_placeholder(element):
                report.add_removal(RemovalReason.CONTROL, extract_text(element))
            else:
                yield from self._iter_block_elements(element)

    def _is_mark_removed(self, properties: Element | None, style: ParagraphStyle) -> bool:
        """Return whether a paragraph is displayed as the start of the next one, having no paragraph mark of its own."""
        frame = find_child(properties, "framePr")
        if frame is not None and frame.get(f"{W}dropCap", "none") != "none":
            return True
        mark = find_child(properties, "rPr")
        if mark is not None and any(child.tag in DELETION_TAGS for child in mark):
            return True
        # A style separator is a hidden mark after a run-in heading, which remains a heading.
        is_style_separator = is_enabled(find_child(mark, "specVanish"))
        return self._document.styles.get_run_format(mark, style).is_hidden and not is_style_separator

    def _iter_paragraph_blocks(
        self, content: ParagraphContent, properties: Element | None, style: ParagraphStyle, *, is_cell: bool
    ) -> Iterator[FlatBlock]:
        marker = self._document.numbering.advance_counter(properties, style)
        indents = (get_indent(properties), marker.indent if marker else None, style.indent)
        indent = next((indent for indent in indents if indent is not None), 0)
        if not all(run_format.is_bold for run_format in content.formats):
            self._plain_paragraph_count += 1
        outline_level = get_integer(properties, "outlineLvl")
        heading_level = style.heading_level if outline_level is None else get_heading_level(outline_level)
        blocks = list(_split_at_formulas(content.items))
        if not blocks:
            mark_format = self._document.styles.get_run_format(find_child(properties, "rPr"), style)
            if marker and marker.label and is_cell:  # The row number of a table, in an otherwise empty cell.
                yield FlatBlock(Paragraph([marker.label]))
            elif marker and marker.label and heading_level:
                yield FlatBlock(Heading([marker.label], heading_level))
            elif style.is_code or self._document.is_code(mark_format):
                yield FlatBlock(CodeBlock(""))
        for block in blocks:
            if isinstance(block, Paragraph):
                if not (is_cell or marker or heading_level or style.name in _LABEL_STYLE_NAMES):
                    self._heading_inference.add_paragraph(block, content.formats)
                yield from self._classify_paragraph(block, style, heading_level, indent, marker)
            else:
                yield FlatBlock(block, style.name, indent, marker)
            if marker:
                marker = marker._replace(label="", is_bullet=False)

    def _classify_paragraph(
        self,
        paragraph: Paragraph,
        style: ParagraphStyle,
        heading_level: int,
        indent: int,
        marker: ListMarker | None,
    ) -> Iterator[FlatBlock]:
        inlines = paragraph.inlines
        if _NAVIGATION_STYLE_NAME.fullmatch(style.name):
            self._document.report.add_removal(RemovalReason.NAVIGATION, extract_plain_text(inlines))
            return
        if style.name == "title":
            self.title = self.title or extract_plain_text(inlines)
            heading_level = 1
        if heading_level and _is_heading_text(extract_plain_text(inlines)):
            yield FlatBlock(Heading([f"{marker.label} " if marker else "", *inlines], heading_level))
            return
        is_item = marker and (marker.label or marker.is_bullet)
        if not is_item and (code := _extract_code(inlines, style)) is not None:
            yield FlatBlock(CodeBlock(code), style.name, indent, marker)
            return
        if not marker and isinstance(inlines[0], Checkbox):
            marker = _CHECKBOX_MARKER
        yield FlatBlock(paragraph, style.name, indent, marker)


def _is_blank(inline: Inline) -> bool:
    text = inline.text if isinstance(inline, Code) else inline
    return isinstance(inline, LineBreak) or (isinstance(text, str) and not text.strip())


def _split_at_formulas(items: Sequence[Inline | FormulaBlock]) -> Iterator[Paragraph | FormulaBlock]:
    """Yield the display formulas in `items`, and the non-blank paragraphs between them."""
    for _, group in groupby(items, lambda item: isinstance(item, FormulaBlock)):
        inlines = []
        for item in group:
            if isinstance(item, FormulaBlock):
                yield item
            else:
                inlines.append(item)
        if not all(map(_is_blank, inlines)):
            yield Paragraph(inlines)


def _is_heading_text(text: str) -> bool:
    return len(text) <= (_MAX_SENTENCE_HEADING_LENGTH if text.endswith((".", ";", ":")) else _MAX_HEADING_LENGTH)


def _extract_code(inlines: Sequence[Inline], style: ParagraphStyle) -> str | None:
    """Return the text of `inlines` if they are a line of a code listing."""
    if not style.is_code and not all(isinstance(inline, Code) or _is_blank(inline) for inline in inlines):
        return None
    return "".join(map(_get_code_text, inlines))


def _get_code_text(inline: Inline) -> str:
    match inline:
        case str(text) | Code(text):
            return text.replace("\xa0", " ")
        case LineBreak():
            return "\n"
        case _:
            return extract_plain_text([inline])
