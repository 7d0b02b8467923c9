"""The statements that a sentence makes in passing about a name: appositives and non-restrictive relative clauses."""

from collections.abc import Iterator

from sentwise.questions.english.phrases import find_base_phrase, find_list_end, get_token, is_plural
from sentwise.questions.english.tokens import FINITE_TAGS, NOMINAL_TAGS, Tag, Token, Tokens
from sentwise.questions.english.verbs import is_past_tense

_NAME_TAGS = (Tag.NAME, Tag.CODE)


def iter_appositions(tokens: Tokens) -> Iterator[tuple[Tokens, Token, Tokens]]:
    """Yield the subject, the finite verb and the predicate of each apposition to a name in the sentence `tokens`."""
    for index, token in enumerate(tokens[1:-2], 1):
        if token.tag is not Tag.COMMA:
            continue
        # The noun may follow the name, as in "a `prune` command, which".
        has_class_noun = tokens[index - 1].tag is Tag.NOUN and get_token(tokens, index - 2).tag is Tag.CODE
        if tokens[index - 1].tag not in _NAME_TAGS and not has_class_noun:
            continue
        start, _ = find_base_phrase(tokens, index - 1)
        name = tokens[start:index]
        is_introduced = has_class_noun and name[0].text in ("a", "an")
        if is_introduced:
            name = [Token("the", Tag.DETERMINER), *name[1:]]
        modifier = tokens[index + 1 : find_modifier_end(tokens, index + 1)]
        # After a preposition, the modifier may belong to an earlier noun, as in "the author of Emma, who".
        previous = get_token(tokens, start - 1)
        is_ambiguous = previous.tag is Tag.PREPOSITION and (
            start == 1 or get_token(tokens, start - 2).tag in NOMINAL_TAGS
        )
        if len(modifier) < 2 or is_ambiguous or previous.tag in (Tag.CONJUNCTION, Tag.COMMA):
            continue
        if modifier[0].text in ("who", "which") and modifier[1].tag in FINITE_TAGS:
            if modifier[0].text == "who" or start == 0 or (is_introduced and previous.tag is Tag.VERB):
                yield name, modifier[1], modifier[2:]
        elif _is_appositive(tokens, index, modifier):
            is_past = any(other.is_main_verb and is_past_tense(other.text) and other.text != "said" for other in tokens)
            forms = ("was", "were") if is_past else ("is", "are")
            yield name, Token(forms[1] if is_plural(name) else forms[0], Tag.AUXILIARY), modifier


def find_modifier_end(tokens: Tokens, start: int) -> int:
    """Return the index of the first comma or break from `start`, or the length of `tokens`."""
    return next((i for i in range(start, len(tokens)) if tokens[i].tag in (Tag.COMMA, Tag.BREAK)), len(tokens))


def _is_appositive(tokens: Tokens, comma_index: int, modifier: Tokens) -> bool:
    """Return whether `modifier` is a noun phrase, and neither a list item nor the subject of a new clause."""
    is_title = modifier[0].tag is Tag.NOUN and any(token.text == "of" for token in modifier[:3])
    if modifier[0].text not in ("a", "an", "the") and not is_title:
        return False
    after_modifier = get_token(tokens, comma_index + len(modifier) + 2)
    is_definite_name = modifier[0].text == "the" and all(token.tag is Tag.NAME for token in modifier[1:])
    if is_definite_name or (modifier[0].text == "the" and after_modifier.tag is Tag.CONJUNCTION):
        return False
    if find_list_end(tokens, comma_index) and get_token(tokens, comma_index - 2).tag is Tag.DETERMINER:
        return False
    first_clause_word = next(
        (token for token in modifier if token.tag in FINITE_TAGS or token.tag is Tag.RELATIVE), None
    )
    return first_clause_word is None or first_clause_word.tag is Tag.RELATIVE
