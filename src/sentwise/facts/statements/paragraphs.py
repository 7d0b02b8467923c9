"""The statements of a paragraph's sentences: prose, instructions, key-value lines and the description of a term."""

import re
from collections.abc import Iterator

from sentwise.facts.statements.blocks import Block
from sentwise.facts.statements.instructions import build_sentence_statement
from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts
from sentwise.facts.statements.pairs import ADMONITION_TITLE, PROPERTY_KEY, build_pair_statement, find_pair
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import Scope
from sentwise.facts.statements.sections import is_identifier, remove_sentence_label

_OVERRIDDEN_DEFAULT = re.compile(
    r"\b(?:override|change) (?P<determiner>this) (?:location|directory|path|limit|value|timeout|name|port)\b"
)
_DEFAULT_SENTENCE = re.compile(r"Defaults? to (?P<value>[^;]{1,80}?)\.?")
_DEMONSTRATIVE = re.compile(
    r"\b(?P<determiner>[Tt]his) (?P<noun>option|flag|setting|parameter|property|field|method)\b"
)


def iter_paragraph_statements(
    text: str,
    block: Block,
    scope: Scope,
    *,
    term: MappedText | None = None,
    previous_sentence: str = "",
    is_list_item: bool = False,
) -> Iterator[Statement]:
    """Yield a statement for each sentence of a paragraph.

    Args:
        text: The document's text.
        block: The paragraph.
        scope: The scope of `block`.
        term: The term that the first sentence describes, if any.
        previous_sentence: The last sentence of the paragraph directly before `block`, with its code masked.
        is_list_item: Whether `block` starts a list item.
    """
    sentence_scope = scope
    for index, (sentence, unit) in enumerate(zip(block.sentences, block.units, strict=True)):
        if sentence.text.endswith(":") and ADMONITION_TITLE.fullmatch(sentence.text):
            continue
        span = (unit.start, unit.end)
        is_property = bool(PROPERTY_KEY.match(sentence.text))
        starts_line = index == 0 or "\n" in text[block.units[index - 1].end : unit.start]
        starts_item = is_list_item and index == 0
        pair = find_pair(sentence, unit.text, is_list_item=starts_item or is_property)
        if default_value := _find_default_value(sentence):
            yield sentence_scope.build_statement("key_value", span, sentence, "Default", default_value)
        elif pair and is_property:
            yield build_pair_statement(pair, sentence_scope, span)
        elif pair and starts_line:
            yield build_pair_statement(pair, scope, span)
            has_description = starts_item or sentence.text.endswith(".")
            sentence_scope = scope.enter_term(pair.key.text) if has_description else scope
        elif term and not sentence.text.endswith(":"):
            yield scope.build_statement(
                "definition", span, concatenate_texts(term, ": ", sentence), term.text, sentence
            )
            term = None
        else:
            term = None
            wording = _resolve_demonstrative(remove_sentence_label(sentence), previous_sentence, sentence_scope)
            yield build_sentence_statement(wording, span, sentence_scope)
        previous_sentence = sentence.mask_code()


def _find_default_value(sentence: MappedText) -> MappedText | None:
    """Return the value in a `sentence` such as "Defaults to 30 seconds.", whose subject is the enclosing term."""
    match = _DEFAULT_SENTENCE.fullmatch(sentence.mask_code())
    return sentence.slice_text(*match.span("value")) if match else None


def _resolve_demonstrative(sentence: MappedText, previous_sentence: str, scope: Scope) -> MappedText:
    """Replace "this option" with "the --force option" in the description of an identifier.

    After a sentence that states a default, "change this limit" becomes "change the default limit". Otherwise the
    reference is left alone if code, which could be its antecedent, precedes it in this or the previous sentence.
    """
    name = scope.term or scope.heading_title
    masked = sentence.mask_code()
    if previous_sentence.startswith("By default") and (match := _OVERRIDDEN_DEFAULT.search(masked)):
        return _replace_range(sentence, match.span("determiner"), "the default")
    match = _DEMONSTRATIVE.search(masked)
    if not match or "`" in previous_sentence + masked[: match.start()] or " " in name or not is_identifier(name):
        return sentence
    if (match["noun"] == "method") != name.endswith(")"):
        return sentence
    article = "The " if match["determiner"] == "This" else "the "
    return _replace_range(sentence, match.span("determiner"), article, MappedText(name, code_spans=((0, len(name)),)))


def _replace_range(sentence: MappedText, span: tuple[int, int], *parts: MappedText | str) -> MappedText:
    return concatenate_texts(sentence.get_range(0, span[0]), *parts, sentence.get_range(span[1], len(sentence.text)))
