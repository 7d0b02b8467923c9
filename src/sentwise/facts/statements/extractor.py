"""Extraction of a document's statements, by a traversal of its block tree."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sentwise.boundaries.headings import Heading, heading, split_heading
from sentwise.facts.statements import lists, sections
from sentwise.facts.statements.blocks import Block, build_block_tree
from sentwise.facts.statements.command_references import find_command_references, iter_reference_statements
from sentwise.facts.statements.faq import build_faq_statement
from sentwise.facts.statements.instructions import iter_code_statements
from sentwise.facts.statements.mapped_text import MappedText, read_title
from sentwise.facts.statements.pairs import ADMONITION_TITLE, Pair
from sentwise.facts.statements.paragraphs import iter_paragraph_statements
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import FIELD_LABEL, MAX_LABEL_LENGTH, SECTION_NUMBER, Scope
from sentwise.facts.statements.table_parsing import parse_html_table, parse_pipe_table
from sentwise.facts.statements.tables import iter_table_statements
from sentwise.facts.statements.titles import (
    find_front_matter_title,
    get_document_file_name,
    get_document_title,
    normalize_title,
)
from sentwise.records import Document, Sentence

# A longer sentence is not repeated in the statements of the block after it.
MAX_LEAD_IN_LENGTH = 300
# A heading such as "Note" is a section at this level and above, and a label inside a section below it.
_MAX_SECTION_LEVEL = 2
_LOOKAHEAD_BLOCK_COUNT = 2
_INTRODUCED_KINDS = ("code", "list", "table", "html_table", "tab")
# A table after such a sentence holds sample data.
_EXAMPLE_INTRODUCTION = re.compile(
    r"(?i)\b(?:(?:for|an|this|the|following) example|suppose|imagine|sample (?:data|output))\b"
)
# The code before such a paragraph does not achieve the goal of its lead-in alone.
_NEXT_STEP = re.compile(r"(?:followed by|and then|then)\b")
_FORWARD_REFERENCE = re.compile(r"(?i)\b(?:following|follows|below|these)\b|\ATo |[^.!?)]\Z")


def iter_statements(document: Document, sentences: Sequence[Sentence]) -> Iterator[Statement]:
    """Yield the statements of `document`, in the order of its blocks. A list precedes the statements of its items.

    Args:
        document: A document in Markdown or plain text.
        sentences: The segmentation of `document.text`.
    """
    title = normalize_title(get_document_title(document) or find_front_matter_title(document.text) or "")
    scope = Scope(title, normalize_title(get_document_file_name(document)))
    blocks = build_block_tree(document.text, sentences)
    references = find_command_references(document.text, blocks)
    return _BlockVisitor(document.text, scope, references=references).iter_statements(blocks)


def _is_see_also_label(block: Block) -> bool:
    """Return whether `block` is the label before a paragraph or a list of cross-references."""
    return block.kind == "paragraph" and block.sentences[0].text.lower() == "see also"


class _BlockVisitor:
    """Visits the blocks of one container in order, and carries what a block passes to the next.

    Args:
        text: The document's text.
        scope: The scope at the start of the container.
        lead_in: The sentence that introduces the next block.
        term: The term that the next paragraph describes.
        is_first_in_section: Whether the section has had no code block or list yet.
        references: Each documented command with its summary, by the offset of its synopsis.
    """

    def __init__(
        self,
        text: str,
        scope: Scope,
        *,
        lead_in: MappedText | None = None,
        term: MappedText | None = None,
        is_first_in_section: bool = False,
        references: Mapping[int, Pair] | None = None,
    ) -> None:
        self._text = text
        self._scope = scope
        self._lead_in = lead_in
        self._term = term
        self._is_first_in_section = is_first_in_section
        self._references = references or {}
        # The heading directly before the next block.
        self._heading: MappedText | None = None
        self._previous_sentence = ""
        # The last term of the section that had a description. A list of parameters after it belongs to it.
        self._described_term = ""
        # The level of the heading whose section is being skipped.
        self._excluded_level: int | None = None

    def iter_statements(self, blocks: Sequence[Block], *, is_list_item: bool = False) -> Iterator[Statement]:
        """Yield the statements of `blocks`, which are the content of a list item if `is_list_item`."""
        for index, block in enumerate(blocks):
            following = blocks[index + 1 : index + 1 + _LOOKAHEAD_BLOCK_COUNT]
            if block.kind == "heading":
                yield from self._visit_heading(block, following)
                continue
            if self._excluded_level is not None or (index and _is_see_also_label(blocks[index - 1])):
                continue
            if reference := self._references.get(block.start):
                yield from iter_reference_statements(reference, self._scope)
            if block.kind == "paragraph":
                yield from self._visit_paragraph(block, following, is_list_item=is_list_item and index == 0)
            else:
                yield from self._visit_structure(block, following)
                if block.kind != "tab":
                    self._lead_in = None
            self._heading = None
            self._previous_sentence = block.sentences[-1].mask_code() if block.kind == "paragraph" else ""

    def _visit_heading(self, block: Block, following: Sequence[Block]) -> Iterator[Statement]:
        unit = block.units[0]
        level, title = heading(unit.text)
        source_title = split_heading(unit.text).title
        if "![" in source_title:  # The labels of a README's badges are no part of its title.
            title = normalize_title(source_title)
        title = title[:MAX_LABEL_LENGTH].removesuffix(":")
        self._lead_in = None
        is_excluded = sections.is_excluded_section(SECTION_NUMBER.sub("", title), following[0] if following else None)
        is_label = level > _MAX_SECTION_LEVEL and not is_excluded and ADMONITION_TITLE.fullmatch(title)
        if is_label or (self._excluded_level is not None and level > self._excluded_level):
            return
        self._scope = self._scope.enter_heading(Heading(level, title))
        self._excluded_level = level if is_excluded else None
        self._is_first_in_section = True
        self._described_term = ""
        self._previous_sentence = ""
        text = read_title(title, unit, source_title)
        self._term = text if sections.is_reference_term(text) else None
        self._heading = text if title else None
        if statement := build_faq_statement(text, following, self._scope):
            yield statement

    def _visit_paragraph(self, block: Block, following: Sequence[Block], *, is_list_item: bool) -> Iterator[Statement]:
        next_kind = following[0].kind if following else None
        first_sentence = block.sentences[0]
        self._lead_in = None
        if lists.is_link_only(block) and not is_list_item and next_kind != "description":
            return
        if first_sentence.text.endswith("?") and (is_list_item or sections.has_question_markup(block)):
            answer = Block("paragraph", block.start, block.end, block.indent, block.sentences[1:], block.units[1:])
            answer_blocks = [answer, *following] if answer.sentences else following
            if statement := build_faq_statement(first_sentence, answer_blocks, self._scope):
                yield statement
                yield from iter_paragraph_statements(self._text, answer, self._scope)
                return
        if sections.is_term_paragraph(block, next_kind):
            self._term = sections.remove_term_suffix(first_sentence)
            if next_kind == "paragraph":
                self._scope = self._scope.enter_term(self._term.text)
            return
        yield from self._visit_sentences(block, next_kind, is_list_item=is_list_item)

    def _visit_sentences(self, block: Block, next_kind: str | None, *, is_list_item: bool) -> Iterator[Statement]:
        """Yield the statements of the paragraph `block`, except for a lead-in that the next statement includes."""
        last_sentence = block.sentences[-1]
        statements = iter_paragraph_statements(
            self._text,
            block,
            self._scope,
            term=self._term,
            previous_sentence=self._previous_sentence,
            is_list_item=is_list_item,
        )
        can_introduce = next_kind in _INTRODUCED_KINDS and len(last_sentence.text) <= MAX_LEAD_IN_LENGTH
        is_lead_in = can_introduce and (next_kind == "code" or _FORWARD_REFERENCE.search(last_sentence.text))
        if is_list_item and (term := lists.find_item_term(block)):
            self._scope = self._scope.enter_term(term)
        for statement in statements:
            if statement.kind != "key_value":
                self._term = None
            if is_lead_in and statement.end == block.end and statement.kind in ("prose", "instruction"):
                self._lead_in = last_sentence
                is_incomplete = last_sentence.text.endswith(":") and next_kind in ("code", "list")
                if is_incomplete or (statement.kind, next_kind) == ("instruction", "code"):
                    continue
            yield statement

    def _visit_structure(self, block: Block, following: Sequence[Block]) -> Iterator[Statement]:
        if block.kind == "code":
            yield from self._visit_code(block, following)
        elif block.kind == "list":
            yield from self._visit_list(block)
        elif block.kind in ("table", "html_table"):
            table = parse_pipe_table(block.units) if block.kind == "table" else parse_html_table(block.units[0])
            scope = lists.restrict_scope(self._scope, self._lead_in)
            is_example = _EXAMPLE_INTRODUCTION.search(self._previous_sentence)
            yield from iter_table_statements(table, scope.add_condition("In the example") if is_example else scope)
        else:
            yield from self._visit_container(block)

    def _visit_code(self, block: Block, following: Sequence[Block]) -> Iterator[Statement]:
        is_introduced = self._lead_in is not None and bool(_FORWARD_REFERENCE.search(self._lead_in.text))
        is_example = self._scope.heading_title.lower() in ("example", "examples")
        if following and not is_introduced and not is_example and (term := sections.find_fenced_term(block)):
            self._term = term
            self._scope = self._scope.enter_term(term.text)
        else:
            is_first = self._is_first_in_section
            statements = iter_code_statements(block, self._lead_in, self._scope, is_first_in_section=is_first)
            next_sentences = following[0].sentences if following else []
            is_first_step = next_sentences and _NEXT_STEP.match(next_sentences[0].text)
            for statement in statements:
                yield statement._replace(kind="code") if is_first_step else statement
            self._is_first_in_section = False

    def _visit_container(self, block: Block) -> Iterator[Statement]:
        label = block.sentences[0].slice_text(0, MAX_LABEL_LENGTH) if block.sentences else None
        visitor = _BlockVisitor(self._text, self._scope)
        if block.kind == "tab" and label:
            scope = self._scope.add_condition(label.text)
            is_first = self._is_first_in_section
            visitor = _BlockVisitor(self._text, scope, lead_in=self._lead_in, is_first_in_section=is_first)
        elif block.kind == "description" and self._term:
            visitor = _BlockVisitor(self._text, self._scope.enter_term(self._term.text), term=self._term)
            if not FIELD_LABEL.fullmatch(self._term.text):
                self._described_term = self._term.text
            self._term = None
        elif label and (statement := build_faq_statement(label, block.children, self._scope)):
            yield statement
        elif label and label.text.endswith("."):
            yield self._scope.build_statement("prose", label.get_source_span(), label)
        yield from visitor.iter_statements(block.children)

    def _visit_list(self, block: Block) -> Iterator[Statement]:
        if lists.is_navigation(block, self._lead_in):
            return
        summary = lists.summarize_list(
            block, self._lead_in, self._heading, self._scope, is_first_in_section=self._is_first_in_section
        )
        self._is_first_in_section = False
        yield from summary.statements
        scope = lists.restrict_scope(self._scope, self._lead_in)
        if self._described_term and FIELD_LABEL.fullmatch(scope.term):
            scope = scope.enter_term(self._described_term)
        for item in block.children:
            for statement in _BlockVisitor(self._text, scope).iter_statements(item.children, is_list_item=True):
                if (statement.kind, statement.start) not in summary.replaced:
                    yield statement
