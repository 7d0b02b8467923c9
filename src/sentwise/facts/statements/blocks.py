"""Grouping of the segmenter's units into a tree of paragraphs, lists, tables and containers, by their indentation."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from sentwise.boundaries.labels import TAB_KIND, parse_label
from sentwise.facts.statements.hidden_text import blank_hidden_text
from sentwise.facts.statements.mapped_text import MappedText, read_code, read_inline, read_sentences, read_title
from sentwise.facts.statements.option_lists import OptionEntry, iter_option_entries
from sentwise.facts.statements.scope import MAX_LABEL_LENGTH
from sentwise.records import Sentence

type BlockKind = Literal[
    "paragraph", "heading", "code", "table", "html_table", "list", "item", "description", "tab", "admonition", "root"
]

# Deeper containers are attached to the container at this depth.
MAX_NESTING_DEPTH = 32
_TAB_WIDTH = 4
_BYTE_ORDER_MARK = "\ufeff"
_QUOTE_PREFIX = re.compile(r"(?:> ?)+(?P<indent> *)")
_CONTAINER_MARKER = re.compile(
    r"""
      (?P<item>(?:[-*+•◦▪‣●■–]|(?P<number>\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]))\s+|(?:<[ou]l>\s*)?<li>)
    | (?P<description>:\s+|<dd>)
    """,
    re.VERBOSE,
)
# An HTML block element or an FAQ's question label, which starts a paragraph without a blank line.
_PARAGRAPH_START = re.compile(r"<(?:dl|dt|dd|li|[ou]l|p|details|summary)\b|(?:\*\*)?Q(?:uestion)? ?\d{0,3}:")
_HTML_TABLE_START = re.compile(r"(?i)(?:<div[^<>]{0,200}>\s*)?<table\b")
_FENCE = re.compile(r"[\s>]{0,80}(?:```|~~~)")
_DIRECTIVE_LINE = re.compile(r":::[^\n]{0,200}|\[!\w+\]|\{[%{][^\n]{0,300}[%}]\}|--8<--[^\n]*|\[TOC\]")


@dataclass(slots=True)
class Block:
    """A node of the tree.

    Attributes:
        kind: The type of block.
        start: The inclusive start offset in the document.
        end: The exclusive end offset in the document. For a container, that of its first line's marker.
        indent: The column of its first character.
        sentences: The sentences of a paragraph, or the label of a tab or an admonition.
        units: The units of a paragraph (one for each sentence), table, heading or code block.
        children: The blocks in a container.
        is_ordered: Whether a list or an item is numbered.
    """

    kind: BlockKind
    start: int
    end: int
    indent: int = 0
    sentences: list[MappedText] = field(default_factory=list)
    units: list[Sentence] = field(default_factory=list)
    children: list[Block] = field(default_factory=list)
    is_ordered: bool = False


class _TreeBuilder:
    """Adds units to the tree, in document order."""

    def __init__(self, text: str) -> None:
        self.root = Block("root", 0, 0, indent=-1)
        self._text = text
        self._visible_text = blank_hidden_text(text)
        self._containers = [self.root]
        self._open_block: Block | None = None
        self._offset = 0

    def add_unit(self, unit: Sentence) -> None:
        """Add the part of `unit` that no HTML table or option entry has consumed."""
        if unit.end <= self._offset:
            return
        start = max(unit.start, self._offset)
        start = unit.end - len(self._text[start : unit.end].lstrip())
        if start == unit.end:
            return
        gap = self._text[self._offset : start]
        starts_line = "\n" in gap or not self._offset
        indent = len(gap.rpartition("\n")[2].expandtabs(_TAB_WIDTH)) if starts_line else None
        self._offset = unit.end
        if gap.count("\n") > 1 or _PARAGRAPH_START.match(self._text, start):
            self._open_block = None
            indent = indent or 0
        if unit.kind != "code" and (quote := _QUOTE_PREFIX.match(self._text, start, unit.end)) and indent is not None:
            start = quote.end()
            indent += len(quote["indent"])
        if indent is not None and unit.kind != "code":
            start, indent = self._open_containers(start, unit.end, indent)
        self._add_leaf(Sentence(start, unit.end, self._text[start : unit.end], unit.kind), indent or 0)

    def add_option_entry(self, entry: OptionEntry) -> None:
        """Add `entry` as a paragraph with the option, and a description."""
        if entry.start < self._offset:
            return
        self._open_block = None
        term = Sentence(entry.start, entry.term_end, self._text[entry.start : entry.term_end])
        self._attach(Block("paragraph", term.start, term.end, 0, [read_code(term.text, term.start)], [term]))
        sentences = read_sentences(self._text[entry.description_start : entry.end], entry.description_start)
        units = [Sentence(*sentence.get_source_span(), sentence.text) for sentence in sentences]
        paragraph = Block("paragraph", entry.description_start, entry.end, 0, sentences, units)
        self._attach(Block("description", entry.description_start, entry.end, children=[paragraph]))
        self._offset = entry.end

    def _open_containers(self, start: int, end: int, indent: int) -> tuple[int, int]:
        """Open a container for each marker at `start`, and return the offset and the column of the content."""
        while marker := _CONTAINER_MARKER.match(self._text, start, end):
            kind: BlockKind = "item" if marker["item"] else "description"
            self._open_container(Block(kind, start, marker.end(), indent, is_ordered=bool(marker["number"])))
            indent += marker.end() - start
            start = marker.end()
        return start, indent

    def _open_container(self, block: Block) -> None:
        self._attach(block)
        if len(self._containers) <= MAX_NESTING_DEPTH:
            self._containers.append(block)
        self._open_block = None

    def _add_leaf(self, unit: Sentence, indent: int) -> None:
        if unit.kind == "markup" and (label := parse_label(unit.text)):
            titles = [read_title(label.title, unit)] if label.title else []
            kind: BlockKind = "tab" if label.kind == TAB_KIND else "admonition"
            self._open_container(Block(kind, unit.start, unit.end, indent, titles))
        elif _HTML_TABLE_START.match(unit.text) and unit.kind != "code":
            self._add_html_table(unit.start, indent)
        elif unit.kind in ("heading", "code"):
            self._open_block = None
            self._attach(Block("heading" if unit.kind == "heading" else "code", *unit[:2], indent, units=[unit]))
        elif unit.kind == "table":
            self._extend_block("table", unit._replace(text=self._visible_text[unit.start : unit.end]), indent)
        elif unit.kind == "math":
            self._extend_block("paragraph", unit, indent).sentences.append(read_code(unit.text, unit.start))
        elif unit.kind != "prose" or _DIRECTIVE_LINE.fullmatch(unit.text):
            self._open_block = None
        elif (text := read_inline(self._visible_text[unit.start : unit.end], unit.start)).text:
            self._extend_block("paragraph", unit, indent).sentences.append(text)

    def _add_html_table(self, start: int, indent: int) -> None:
        end = self._text.find("</table>", start)
        end = len(self._text) if end < 0 else end + len("</table>")
        unit = Sentence(start, end, self._visible_text[start:end], "table")
        self._open_block = None
        self._attach(Block("html_table", start, end, indent, units=[unit]))
        self._offset = max(self._offset, end)

    def _extend_block(self, kind: BlockKind, unit: Sentence, indent: int) -> Block:
        if self._open_block is None or self._open_block.kind != kind:
            self._open_block = Block(kind, unit.start, unit.end, indent)
            self._attach(self._open_block)
        self._open_block.units.append(unit)
        self._open_block.end = unit.end
        return self._open_block

    def _attach(self, block: Block) -> None:
        """Append `block` to the innermost container that it is indented under. Consecutive items form a list."""
        while self._containers[-1].indent >= block.indent:
            self._containers.pop()
        siblings = self._containers[-1].children
        if block.kind == "item":
            if not siblings or siblings[-1].kind != "list" or siblings[-1].is_ordered != block.is_ordered:
                siblings.append(Block("list", block.start, block.end, block.indent, is_ordered=block.is_ordered))
            siblings = siblings[-1].children
        siblings.append(block)


def build_block_tree(text: str, units: Iterable[Sentence]) -> list[Block]:
    """Return the top-level blocks of `text`, whose segmentation is `units`."""
    if text.startswith(_BYTE_ORDER_MARK):
        text = "\n" + text.removeprefix(_BYTE_ORDER_MARK)  # A blank line of the same length keeps the offsets.
    builder = _TreeBuilder(text)
    entries = list(iter_option_entries(text))[::-1]
    for unit in _join_keys_to_values(text, units):
        is_verbatim = unit.kind in ("table", "markup") or (unit.kind == "code" and _FENCE.match(unit.text))
        while entries and entries[-1].start < unit.end:
            entry = entries.pop()
            if not is_verbatim:
                preceding_text = text[unit.start : entry.start].rstrip()
                if preceding_text:
                    builder.add_unit(unit._replace(end=unit.start + len(preceding_text)))
                builder.add_option_entry(entry)
                unit = unit._replace(start=entry.end)
        builder.add_unit(unit)
    return builder.root.children


def _join_keys_to_values(text: str, units: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield `units`, and join a short prose unit that ends with a colon to the next one on its line."""
    key: Sentence | None = None
    for unit in units:
        if key and unit.kind == "prose" and "\n" not in text[key.end : unit.start]:
            unit = Sentence(key.start, unit.end, text[key.start : unit.end])
        elif key:
            yield key
        is_key = unit.kind == "prose" and len(unit.text) <= MAX_LABEL_LENGTH and unit.text.rstrip("*").endswith(":")
        key = unit if is_key else None
        if not is_key:
            yield unit
    if key:
        yield key
