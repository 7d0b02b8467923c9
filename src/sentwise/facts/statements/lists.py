"""The statements of a list as a whole: its items with their lead-in, or its steps with their goal."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sentwise.facts.statements.blocks import Block
from sentwise.facts.statements.code_blocks import parse_code_block
from sentwise.facts.statements.goals import find_heading_goal, find_lead_in_goal, has_main_verb, is_imperative
from sentwise.facts.statements.instructions import batch_texts
from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts, get_enclosing_span, join_texts
from sentwise.facts.statements.pairs import ADMONITION_TITLE, PROPERTY_KEY, find_pair
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import Scope

# A longer procedure has no statement as a whole. Its steps still have theirs.
MAX_PROCEDURE_LENGTH = 1500
_LINK_ONLY = re.compile(r"[*_\d. ]{0,12}\[[^\n]{1,300}\](?:\([^\n()]*\)|\[[^\[\]]*\])[*_]*")
_NAVIGATION_LEAD_IN = re.compile(
    r"(?i)\b(?:topics?|contents|see|read|links?|sections?|pages?|guides?|resources|documentation|information)\b"
)
_STEP_INTRODUCTION = re.compile(
    r"(?i)(?:(?:in|on|from|under|for|when|if|once|after|to|at|with) [^,]{1,100}, |\(optional\) )"
)
_ITEM_SUFFIX = re.compile(r"[,;] (?:and|or)\Z")
# A lead-in without which an item would be false.
_NEGATIVE_LEAD_IN = re.compile(r"(?i)\b(?:not|never|cannot|avoid|prohibited|forbidden|unsupported|except)\b|n['’]t\b")
_CONDITIONAL_ENDING = re.compile(
    r"(?i)\b(?:if|when|unless|until|whether|provided|reasons|causes|cases|conditions|circumstances|situations"
    r"|scenarios|criteria)\b(?: [\w ]{0,60})?:\Z"
)
_INITIAL_CONDITION = re.compile(
    r"(?:If(?! you (?:want|wish) to (?:see|learn|know))|When|Unless|On|"
    r"For(?! example| instance| more)|In(?! addition| short| general| summary| particular| fact| other words)|"
    r"With|Under) [^,:]+"
)
_OWNER = re.compile(r"(?:The )?(?P<owner>(?:\S+ ){1,4}?)(?:includes|has|offers|comes with):?\Z")
_MAX_LABEL_WORD_COUNT = 4
_MIN_SENTENCE_WORD_COUNT = 3
_MAX_FRAGMENT_WORD_COUNT = 7


class ListSummary(NamedTuple):
    """The statements of a list as a whole.

    Attributes:
        statements: The procedure, the list, or its batches of items.
        replaced: The kind and start offset of each statement of an item that means nothing without the lead-in.
    """

    statements: list[Statement]
    replaced: set[tuple[str, int]]


def get_first_sentence(item: Block) -> MappedText | None:
    """Return the first sentence of the container `item`, if it starts with a paragraph."""
    return item.children[0].sentences[0] if item.children and item.children[0].kind == "paragraph" else None


def is_link_only(block: Block) -> bool:
    """Return whether `block` is a paragraph that is one link."""
    return block.kind == "paragraph" and len(block.units) == 1 and bool(_LINK_ONLY.fullmatch(block.units[0].text))


def is_navigation(block: Block, lead_in: MappedText | None) -> bool:
    """Return whether the list `block` has only links, and no `lead_in` that makes their labels content."""
    if not all(item.children and is_link_only(item.children[0]) for item in block.children):
        return False
    has_nested_links = any(len(item.children) > 1 for item in block.children)
    return (
        has_nested_links
        or not (lead_in and lead_in.text.endswith(":"))
        or bool(_NAVIGATION_LEAD_IN.search(lead_in.text))
    )


def _is_dependent_on_lead_in(lead_in: MappedText) -> bool:
    """Return whether `lead_in` negates its items or makes them conditions, so that no item is true alone."""
    return bool(_NEGATIVE_LEAD_IN.search(lead_in.text) or _CONDITIONAL_ENDING.search(lead_in.text))


def find_item_term(paragraph: Block) -> str | None:
    """Return the key or the code that starts the first `paragraph` of a list item, and that the item is about."""
    sentence = paragraph.sentences[0]
    if pair := find_pair(sentence, paragraph.units[0].text, is_list_item=True):
        return None if PROPERTY_KEY.match(sentence.text) else pair.key.text
    return (
        sentence.text[: sentence.code_spans[0][1]]
        if sentence.mask_code().startswith("`") and sentence.code_spans
        else None
    )


def restrict_scope(scope: Scope, lead_in: MappedText | None) -> Scope:
    """Return the scope of the items, rows or code under `lead_in`, which may name their condition or their owner."""
    if lead_in is None or ADMONITION_TITLE.fullmatch(lead_in.text):
        return scope
    label = lead_in.strip_end(":").text
    if condition := _INITIAL_CONDITION.match(label):
        return scope.add_condition(condition[0])
    if owner := _OWNER.match(label):
        return scope.enter_term(owner["owner"].strip())
    is_label = len(label.split()) <= _MAX_LABEL_WORD_COUNT and not has_main_verb(label) and not label.endswith(".")
    return scope.enter_term(label) if is_label and label != scope.heading_title and not scope.term else scope


def summarize_list(
    block: Block, lead_in: MappedText | None, heading: MappedText | None, scope: Scope, *, is_first_in_section: bool
) -> ListSummary:
    """Return the statements of a list as a whole.

    Args:
        block: A block of kind "list".
        lead_in: The sentence that introduces `block`, if any.
        heading: The heading directly before `block`, if any.
        scope: The scope of `block`.
        is_first_in_section: Whether the goal of the section's heading may be the goal of `block`.
    """
    if procedure := _build_procedure(block, lead_in, scope, is_first=is_first_in_section):
        return ListSummary([procedure], set())
    introduction = lead_in or heading
    if introduction is None:
        return ListSummary([], set())
    is_dependent = _is_dependent_on_lead_in(introduction)
    labels = []
    replaced: set[tuple[str, int]] = set()
    for item in block.children:
        if sentence := get_first_sentence(item):
            unit = item.children[0].units[0]
            pair = find_pair(sentence, unit.text, is_list_item=True)
            labels.append(pair.key if pair and (pair.key.code_spans or _is_description(pair.value)) else sentence)
            if is_dependent and not pair:
                replaced |= {("prose", unit.start), ("instruction", unit.start)}
            elif not pair and not _is_description(sentence):
                replaced.add(("prose", unit.start))
    if not (lead_in or replaced):
        return ListSummary([], set())
    is_complete = len(labels) == len(block.children)
    statements = list(_iter_item_statements(labels, introduction, scope, is_complete=is_complete))
    if lead_in and not statements:
        statements.append(scope.build_statement("prose", lead_in.get_source_span(), lead_in))
    return ListSummary(statements, replaced)


def _is_description(text: MappedText) -> bool:
    """Return whether `text` is a sentence, or is long enough to state a fact."""
    word_count = len(text.text.split())
    is_sentence = text.text.endswith((".", "!", "?")) and word_count >= _MIN_SENTENCE_WORD_COUNT
    return is_sentence or word_count > _MAX_FRAGMENT_WORD_COUNT


def _build_procedure(block: Block, lead_in: MappedText | None, scope: Scope, *, is_first: bool) -> Statement | None:
    """Return the numbered list `block` as the steps to the goal of `lead_in`, or of the heading if `is_first`."""
    goal = find_lead_in_goal(lead_in) if lead_in else None
    if goal is None and is_first and not (lead_in and _is_dependent_on_lead_in(lead_in)):
        goal = find_heading_goal(scope.heading_title)
    if goal is None or not block.is_ordered or len(block.children) < len(("first", "second")):
        return None
    steps = [step for item in block.children if (step := _read_step(item))]
    imperative_count = sum(1 for step in steps if is_imperative(_STEP_INTRODUCTION.sub("", step.text, count=1)))
    length = sum(len(step.text) for step in steps)
    if len(steps) < len(block.children) or 2 * imperative_count < len(steps) or length > MAX_PROCEDURE_LENGTH:
        return None
    numbered_steps = (concatenate_texts(f" {number}. ", step) for number, step in enumerate(steps, 1))
    start = lead_in.get_source_span()[0] if lead_in else block.start
    text = concatenate_texts(lead_in or f"To {goal}:", *numbered_steps)
    return scope.build_statement("procedure", (start, steps[-1].get_source_span()[1]), text, goal, *steps)


def _iter_item_statements(
    items: Sequence[MappedText], lead_in: MappedText, scope: Scope, *, is_complete: bool
) -> Iterator[Statement]:
    """Yield `items` with their `lead_in`: as a list if they are all its items (`is_complete`) and fit one statement."""
    trimmed_items = [item for item in map(_trim_item, items) if item.text]
    batches = list(batch_texts(trimmed_items))
    separator = " " if lead_in.text.endswith((":", ".", "?")) else ": "
    for batch in batches:
        start, end = get_enclosing_span(batch[0], batch[-1])
        text = concatenate_texts(lead_in, separator, join_texts("; ", batch))
        if is_complete and len(batches) == 1:
            yield scope.build_statement("list", (lead_in.get_source_span()[0], end), text, lead_in.text, *batch)
        else:
            yield scope.build_statement("list_item", (start, end), text, lead_in.text, *batch)


def _trim_item(item: MappedText) -> MappedText:
    suffix = _ITEM_SUFFIX.search(item.text)
    return item.slice_text(0, suffix.start() if suffix else None).strip_end(".,;:")


def _read_step(item: Block) -> MappedText | None:
    """Return the first sentence of `item`, with its commands or sub-items if they complete the sentence."""
    sentence = get_first_sentence(item)
    if sentence is None or len(item.children) == 1 or len(item.children[0].sentences) > 1:
        return sentence
    child = item.children[1]
    if child.kind == "code":
        code = parse_code_block(child.units[0], child.indent)
        parts = [command.text for command in code.commands] or code.lines
    else:
        parts = [part for sub_item in child.children if (part := get_first_sentence(sub_item))]
    return concatenate_texts(sentence, " ", join_texts("; ", parts)) if parts else sentence
