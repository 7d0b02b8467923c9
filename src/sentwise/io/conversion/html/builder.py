"""Builds typed blocks from a tree of elements."""

from collections.abc import Iterable, Iterator, Sequence

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.blocks import (
    ADMONITION_NAMES,
    Block,
    Code,
    Definition,
    DefinitionList,
    Formula,
    FormulaBlock,
    Heading,
    Inline,
    LineBreak,
    ListBlock,
    ListItem,
    NoteMark,
    Paragraph,
    Quote,
    Struck,
    Table,
)
from sentwise.io.conversion.flattening import flatten_blocks
from sentwise.io.conversion.html import tables
from sentwise.io.conversion.html.code import build_code_block
from sentwise.io.conversion.html.inline_elements import convert_inline_element
from sentwise.io.conversion.html.nodes import (
    HEADING_LEVELS,
    get_attribute,
    get_classes,
    get_integer_attribute,
    iter_children,
)
from sentwise.io.conversion.html.notes import build_footnote, find_note_references
from sentwise.io.conversion.html.paragraphs import ParagraphCollector, promote_code_paragraph
from sentwise.io.conversion.html.styles import map_classes_to_tags, resolve_tag
from sentwise.io.conversion.html.widgets import (
    describe_icons,
    move_tab_labels,
    remove_decorations,
    separate_adjacent_labels,
)
from sentwise.io.conversion.number_formats import format_counter
from sentwise.io.conversion.report import ConversionReport, RemovalReason

# Deeper lists, tables and quotations keep their text and lose their structure.
MAX_STRUCTURE_DEPTH = 50

_STRUCTURE_TAGS = frozenset(("blockquote", "dl", "menu", "ol", "pre", "table", "ul", *HEADING_LEVELS))
_BLOCK_TAGS = _STRUCTURE_TAGS | frozenset(
    "address article aside caption center dd details dialog div dt fieldset figcaption figure footer form header "
    "hgroup hr legend li main nav p section summary tbody td tfoot th thead tr".split()
)
_REMOVAL_REASON_BY_TAG = {
    **dict.fromkeys(("select", "datalist"), RemovalReason.CONTROL),
    **dict.fromkeys(("audio", "canvas", "iframe", "video"), RemovalReason.UNSUPPORTED),
    **dict.fromkeys(("svg",), RemovalReason.IMAGE),
}
_NUMBER_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_IGNORED_TAGS = frozenset(("-comment", "style", "template", "title"))
_END_OF_PARAGRAPH = None

# What the traversal has yet to emit: a node, literal text, or the end of a paragraph.
type _Pending = LexborNode | str | None


class BlockBuilder:
    """Converts the elements of one page.

    Args:
        report: Receives the content that has no textual form.
        stylesheets: The text of the page's style elements.
    """

    def __init__(self, report: ConversionReport, stylesheets: Iterable[str] = ()) -> None:
        self._report = report
        self._tag_by_class = map_classes_to_tags(stylesheets)
        self._label_by_reference: dict[int, str] = {}
        self._label_by_note_id: dict[str, str] = {}
        self._depth = 0

    def build_page(self, body: LexborNode) -> list[Block]:
        """Return the blocks in `body`, which is modified."""
        self._label_by_reference, self._label_by_note_id = find_note_references(body)
        remove_decorations(body)
        move_tab_labels(body)
        separate_adjacent_labels(body)
        return list(map(promote_code_paragraph, self._build_children(body)))

    def _build_children(self, parent: LexborNode) -> list[Block]:
        return self._build_nodes(list(parent.iter(include_text=True)))

    def _build_inlines(self, parent: LexborNode) -> Sequence[Inline]:
        return flatten_blocks(self._build_children(parent))

    def _build_nodes(self, nodes: Sequence[LexborNode]) -> list[Block]:
        """Return the blocks in `nodes`. Only structure recurses, because old pages leave thousands of tags open."""
        self._depth += 1
        collector = ParagraphCollector(self._report)
        stack: list[_Pending] = list(reversed(nodes))
        while stack:
            pending = stack.pop()
            if pending is _END_OF_PARAGRAPH:
                collector.end_paragraph()
            elif isinstance(pending, str):
                collector.add_inline(pending)
            elif pending.is_text_node:
                collector.add_inline(pending.text_content or "")
            elif pending.is_element_node and pending.tag not in _IGNORED_TAGS:
                stack += reversed(self._visit_element(pending, collector))
        self._depth -= 1
        return collector.finish()

    def _visit_element(self, node: LexborNode, collector: ParagraphCollector) -> Sequence[_Pending]:
        """Add `node` to `collector` if it is converted as a whole. Otherwise, return what to emit in its place."""
        attributes = node.attributes
        classes = (attributes.get("class") or "").split()
        tag = resolve_tag(node.tag or "", attributes, self._tag_by_class)
        if tag == "a" and (label := self._label_by_reference.get(node.mem_id)):
            collector.add_inline(NoteMark(label))
        elif tag == "sup" and (marks := self._find_note_marks(node)):
            for mark in marks:
                collector.add_inline(mark)
        elif (inline := convert_inline_element(node, tag, classes)) is not None:
            is_display = node.tag in _BLOCK_TAGS or "display" in classes or attributes.get("display") == "block"
            if not is_display:
                collector.add_inline(inline)
            else:
                collector.add_blocks(FormulaBlock(inline.tex) if isinstance(inline, Formula) else Paragraph([inline]))
        elif tag == "br":
            collector.add_inline(LineBreak())
        elif tag == "img" and attributes.get("alt"):
            collector.add_image(get_attribute(node, "alt"), is_link=node.parent is not None and node.parent.tag == "a")
        elif tag in _REMOVAL_REASON_BY_TAG:
            self._report.add_removal(_REMOVAL_REASON_BY_TAG[tag], node.text(separator=" "))
        elif tag in _BLOCK_TAGS and (blocks := self._build_structure(node, tag, classes)) is not None:
            collector.add_blocks(*blocks)
        else:
            return _get_delimited_children(node, tag)
        return ()

    def _find_note_marks(self, superscript: LexborNode) -> list[NoteMark]:
        labels = (self._label_by_reference.get(link.mem_id) for link in superscript.css("a"))
        return [NoteMark(label) for label in labels if label]

    def _build_structure(self, node: LexborNode, tag: str, classes: Sequence[str]) -> Sequence[Block] | None:
        """Return the blocks of the block element `node`, or None if it is only a container."""
        if tag == "pre":
            return [build_code_block(node)]
        if self._depth > MAX_STRUCTURE_DEPTH:
            return None
        if tag in HEADING_LEVELS and not _is_admonition_title(node, classes):
            return [Heading(self._build_inlines(node), HEADING_LEVELS[tag])]
        if tag in ("ul", "ol", "menu"):
            return self._build_list(node)
        if tag == "dl":
            return [DefinitionList(list(self._iter_definitions(node)))]
        if tag == "blockquote":
            return [Quote(self._build_children(node))]
        if tag == "table":
            return self._build_table(node)
        if label := self._label_by_note_id.get(node.id or ""):
            return [build_footnote(label, self._build_children(node))]
        return None

    def _build_list(self, node: LexborNode) -> list[Block]:
        """Return a list, or the footnotes that it holds. Content between two items belongs to the first."""
        item_nodes = list(iter_children(node, ("li",)))
        number_format = _NUMBER_FORMATS.get(get_attribute(node, "type"), "decimal")
        step = -1 if "reversed" in node.attrs else 1
        number = get_integer_attribute(node, "start", 1 if step > 0 else len(item_nodes))
        groups: list[list[LexborNode]] = [[]]
        for child in node.iter(include_text=True):
            if child.tag == "li":
                groups.append([])
            groups[-1].append(child)
        blocks = self._build_nodes(groups[0])
        items = []
        footnotes = []
        for item_node, group in zip(item_nodes, groups[1:], strict=True):
            number = get_integer_attribute(item_node, "value", number)
            label = f"{format_counter(number, number_format)}." if node.tag == "ol" else ""
            number += step
            if item_node.id in self._label_by_note_id:
                footnotes += self._build_nodes(group)
            else:
                items.append(ListItem(self._build_nodes(group), label))
        return [*blocks, ListBlock(items), *footnotes]

    def _iter_definitions(self, node: LexborNode) -> Iterator[Definition]:
        term: list[Inline] = []
        body: list[LexborNode] = []
        for child in node.iter(include_text=True):
            for part in list(child.iter(include_text=True)) if child.tag == "div" else [child]:
                if part.tag != "dt":
                    body += [part] if body or part.is_element_node or part.text().strip() else []
                    continue
                if body:
                    yield Definition(term, self._build_nodes(body))
                    term = []
                    body = []
                term += [LineBreak(), *([Code(part.text())] if _is_signature(part) else self._build_inlines(part))]
        yield Definition(term, self._build_nodes(body))

    def _build_cell(self, cell: LexborNode) -> list[Block]:
        if any(resolve_tag("td", node.attributes, self._tag_by_class) == "s" for node in (cell, cell.parent) if node):
            return [Paragraph([Struck(cell.text())])]
        if description := describe_icons(cell):
            return [Paragraph([description])]
        return self._build_children(cell)

    def _build_table(self, node: LexborNode) -> list[Block] | None:
        sections = tables.get_sections(node)
        if not tables.is_data_table(node, sections):
            return None
        caption = [inline for child in iter_children(node, ("caption",)) for inline in self._build_inlines(child)]
        rows = tables.build_rows(sections, self._build_cell)
        return [Table(rows, 0 if tables.lacks_column_headers(sections) else None, caption)]


def _is_admonition_title(heading: LexborNode, classes: Sequence[str]) -> bool:
    """Return whether `heading` only labels a note, as in DocBook, and so does not end the section around it."""
    names = ADMONITION_NAMES.intersection(map(str.lower, get_classes(heading.parent))) if heading.parent else ()
    return bool(names) and ("title" in classes or heading.text(strip=True).lower() in names)


def _is_signature(term: LexborNode) -> bool:
    """Return whether `term` is the signature of a function, class or option, as Sphinx or Texinfo marks one."""
    is_texinfo_definition = term.parent is not None and "def" in get_classes(term.parent)
    return is_texinfo_definition or not {"sig", "def-line"}.isdisjoint(get_classes(term))


def _get_delimited_children(node: LexborNode, tag: str) -> Sequence[_Pending]:
    """Return the children of `node`, between whatever separates them from the text around it."""
    children = list(node.iter(include_text=True))
    if tag in _BLOCK_TAGS:
        return [_END_OF_PARAGRAPH, *children, _END_OF_PARAGRAPH]
    if tag == "q":
        return ["“", *children, "”"]
    if tag == "rt":
        return ["(", *children, ")"]
    if tag in ("button", "label") and node.prev is not None and node.prev.is_element_node:
        return [" ", *children]
    return children
