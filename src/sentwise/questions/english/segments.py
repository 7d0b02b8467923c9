"""The division of a sentence at semicolons, colons and clause conjunctions, and the removal of asides."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from sentwise.questions.english.phrases import PHRASE_START_TAGS, find_list_end, get_token
from sentwise.questions.english.predicates import find_main_verb
from sentwise.questions.english.tokens import (
    CLAUSE_OPENER_TAGS,
    FINITE_TAGS,
    VERB_TAGS,
    Tag,
    Token,
    Tokens,
    join_tokens,
)

_DISCOURSE_MARKER = re.compile(
    r"(?i)(?:(?:please |also )?(?:note|notice|remember|recall|keep in mind|be aware)(?: that\b| (?=this|the)|(?=,))"
    r"|(?:however|also|thus|therefore|moreover|additionally|furthermore|consequently|alternatively|similarly|likewise"
    r"|conversely|finally|then|but|and|so|yet|hence|meanwhile|nevertheless|nonetheless|unfortunately|fortunately"
    r"|importantly|notably|specifically|indeed|of course|in fact|in addition(?! to)|in contrast(?! to)|as a result"
    r"(?! of)|as such|as a consequence(?! of)|accordingly|by contrast"
    r"|that is(?=,)|that said|in other words|in particular|in short|more \w+ly|on the other hand|simply|just"
    r"|(?:still|first|second|next|further|instead|rather)(?=,))(?![\w-])),?"
)
_MAX_MARKER_TOKENS = 5
_ADMONITION_LABEL = re.compile(r"(?i)(?:note|nb|tip|hint|warning|caution|important|remember|attention|info)s?")
_MAX_LABEL_TOKENS = 5
# A parenthetical that restricts the statement. Any other parenthetical is omitted.
_RESTRICTIVE_PARENTHETICAL = re.compile(
    r"(?i)\((?!e\.g|i\.e|see\b|for example|such as|like\b|which\b)"
    r"(?:(?:on|in|for|with|when|since|or|by default)\b|.*?\b(?:only|except|unless|if|not|excluding|until)\b)"
)
_DATELINE = re.compile(r"[A-Z]{4,}(?: [A-Z]+)*(?:, [A-Z][\w. ]{1,20})? —")
_FORMULA_WORDS = frozenset("is + - * / × =".split())
_CLAUSE_CONJUNCTIONS = frozenset(("and", "but", "so", "yet", "while", "whereas", "though", "although"))
_MAX_SUBJECT_TOKENS = 8
_SENTENCE_ADVERBS = frozenset("however therefore though thus moreover too".split())


class Segment(NamedTuple):
    """A part of a sentence with at most one subject of a main clause.

    Attributes:
        tokens: Its tokens.
        label: The phrase before a colon that restricts it.
        is_coordinated: Whether it continues the preceding segment, whose conditions then apply to it.
        is_lead_in: Whether a colon follows it.
    """

    tokens: Tokens
    label: str
    is_coordinated: bool
    is_lead_in: bool


def split_segments(tokens: Tokens) -> Iterator[Segment]:
    """Yield the segments of a sentence."""
    label = ""
    colon_starts = {token.start for token in tokens if token.text == ":"}
    groups = groupby(remove_asides(tokens), lambda token: token.tag is Tag.BREAK)
    parts = [list(group) for is_break, group in groups if not is_break]
    for part_index, part in enumerate(parts):
        is_label = len(part) <= _MAX_LABEL_TOKENS and not any(token.tag in FINITE_TAGS for token in part[1:])
        if part_index == 0 and len(parts) > 1 and is_label:
            last_word = part[0] if part[-1].tag is Tag.NUMBER else part[-1]
            label = "" if _ADMONITION_LABEL.fullmatch(last_word.text) else join_tokens(part)
            continue
        for index, clause_tokens in enumerate(_split_coordinated_clauses(part)):
            yield Segment(
                clause_tokens,
                label,
                index > 0 or part_index > 0,
                get_token(clause_tokens, len(clause_tokens) - 1).end in colon_starts,
            )


def remove_asides(tokens: Tokens) -> list[Token]:
    """Return `tokens` without a dateline, non-restrictive parentheticals, insertions in dashes, and ", however,"."""
    dash_indices = [index for index, token in enumerate(tokens) if token.tag is Tag.BREAK and token.text not in ";:"]
    removed_indices: set[int] = set()
    if dash_indices and _DATELINE.fullmatch(join_tokens(tokens[: dash_indices[0] + 1])):
        removed_indices.update(range(dash_indices.pop(0) + 1))
    if len(dash_indices) == 2 and not _RESTRICTIVE_PARENTHETICAL.match(
        "(" + join_tokens(tokens[dash_indices[0] + 1 : dash_indices[1]])
    ):
        removed_indices.update(range(dash_indices[0], dash_indices[1] + 1))
    for index, token in enumerate(tokens):
        if token.tag is Tag.PARENTHETICAL and _is_aside(token, get_token(tokens, index - 1)):
            removed_indices.add(index)
        elif token.text in _SENTENCE_ADVERBS and _is_between_commas(tokens, index):
            removed_indices.update((index - 1, index, index + 1))
    return [
        replace(token, is_attached=False) if index - 1 in removed_indices and token.text[0].isalnum() else token
        for index, token in enumerate(tokens)
        if index not in removed_indices
    ]


def _is_aside(parenthetical: Token, previous: Token) -> bool:
    """Return whether `parenthetical` is neither a restriction nor part of a formula, as in "is (a + b) / 2"."""
    return previous.text not in _FORMULA_WORDS and not _RESTRICTIVE_PARENTHETICAL.match(parenthetical.text)


def _is_between_commas(tokens: Tokens, index: int) -> bool:
    return get_token(tokens, index - 1).tag is Tag.COMMA and get_token(tokens, index + 1).text in (",", "")


def strip_discourse_markers(tokens: Tokens) -> Tokens:
    """Return `tokens` without leading connectives such as "However," and "Note that"."""
    while tokens and (match := _DISCOURSE_MARKER.match(join_tokens(tokens[:_MAX_MARKER_TOKENS]))):
        tokens = tokens[len(match[0].replace(",", " ,").split()) :]
    return tokens


def _split_coordinated_clauses(tokens: Tokens) -> Iterator[Tokens]:
    verb_index = find_main_verb(tokens)
    start = 0
    has_subordinate_clause = False
    awaits_verb = False
    for index in range((len(tokens) if verb_index is None else verb_index) + 1, len(tokens) - 2):
        token = tokens[index]
        follows_comma = tokens[index - 1].tag is Tag.COMMA
        is_conjunction = token.text in _CLAUSE_CONJUNCTIONS and (follows_comma or not has_subordinate_clause)
        is_comma_splice = follows_comma and token.tag is Tag.PRONOUN and not has_subordinate_clause
        clause_start = index if is_comma_splice else index + 1
        is_temporal = token.text == "while" and not follows_comma
        can_split = (is_conjunction or is_comma_splice) and not is_temporal and not awaits_verb
        if can_split and _starts_main_clause(tokens, clause_start):
            yield tokens[start : index - 1 if follows_comma else index]
            start = clause_start
            has_subordinate_clause = False
        elif token.tag in CLAUSE_OPENER_TAGS:
            has_subordinate_clause = True
            awaits_verb = True
        elif token.tag in VERB_TAGS:
            awaits_verb = False
    yield tokens[start:]


def _starts_main_clause(tokens: Tokens, index: int) -> bool:
    remainder = strip_discourse_markers(tokens[index:])
    if get_token(remainder, 0).text in ("if", "when"):
        return tokens[index - 2].tag is Tag.COMMA and find_main_verb(remainder) is not None
    if get_token(remainder, 0).tag not in PHRASE_START_TAGS:
        return False
    verb_index = find_main_verb(remainder[: _MAX_SUBJECT_TOKENS + 1])
    if not verb_index:
        return False
    subject = remainder[:verb_index]
    if any(token.tag is Tag.BARE_VERB for token in subject):
        return False
    return not any(token.tag is Tag.COMMA and not find_list_end(subject, i) for i, token in enumerate(subject))
