"""The statement of an FAQ entry."""

import re
from collections.abc import Sequence

from sentwise.facts.statements.blocks import Block
from sentwise.facts.statements.code_blocks import parse_code_block
from sentwise.facts.statements.instructions import MAX_BATCH_LENGTH
from sentwise.facts.statements.lists import get_first_sentence
from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts, get_enclosing_span, join_texts
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import Scope
from sentwise.facts.statements.sections import find_question, remove_sentence_label

# An answer takes sentences from its first paragraph until it has this many characters.
_MIN_ANSWER_LENGTH = 60
# An explanation often starts with its background, so its answer takes more.
_MIN_EXPLANATION_LENGTH = 200
_EXPLANATION_QUESTION = re.compile(r"Why |How (?:do|does|can|should) ")


def build_faq_statement(text: MappedText, following: Sequence[Block], scope: Scope) -> Statement | None:
    """Return the statement of `text` and the start of the `following` blocks, or None unless `text` is a question."""
    question = find_question(text)
    if following and following[0].kind == "description":
        following = following[0].children
    if question is None or not following:
        return None
    min_length = _MIN_EXPLANATION_LENGTH if _EXPLANATION_QUESTION.match(question.text) else _MIN_ANSWER_LENGTH
    if not (answer := _read_answer(following, min_length)).text:
        return None
    wording = concatenate_texts(question, " ", answer)
    return scope.build_statement("faq", get_enclosing_span(question, answer), wording, question.text, answer)


def _read_answer(blocks: Sequence[Block], min_length: int) -> MappedText:
    """Return the first sentences of `blocks` that reach `min_length`, with the code or list that they introduce."""
    if blocks[0].kind != "paragraph":
        return _read_structure(blocks[0])
    parts = []
    length = 0
    for sentence in blocks[0].sentences:
        if length >= min_length or sentence.text.endswith("?"):
            break
        parts.append(remove_sentence_label(sentence))
        length += len(sentence.text)
    if len(parts) == len(blocks[0].sentences) and len(blocks) > 1 and parts[-1].text.endswith(":"):
        parts.append(_read_structure(blocks[1]))
    return join_texts(" ", (part for part in parts if part.text))


def _read_structure(block: Block) -> MappedText:
    """Return the code or the items of `block`, or an empty text if it is another block or is too long."""
    text = MappedText("")
    if block.kind == "code":
        code = parse_code_block(block.units[0], block.indent)
        text = join_texts("\n", [command.text for command in code.commands] or code.lines)
    elif block.kind == "list":
        items = [sentence for item in block.children if (sentence := get_first_sentence(item))]
        text = join_texts(" " if all(item.text.endswith(".") for item in items) else "; ", items)
    return text if len(text.text) <= MAX_BATCH_LENGTH else MappedText("")
