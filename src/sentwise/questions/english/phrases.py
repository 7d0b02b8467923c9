"""Noun phrase boundaries and agreement. A phrase is a half-open range of indices into a token list."""

import re

from sentwise.questions.english.tokens import (
    CLAUSE_OPENER_TAGS,
    FINITE_TAGS,
    NOMINAL_TAGS,
    VERB_TAGS,
    Tag,
    Token,
    Tokens,
)

_PREMODIFIER_TAGS = NOMINAL_TAGS | {Tag.ADJECTIVE, Tag.POSSESSIVE}
PHRASE_START_TAGS = NOMINAL_TAGS | {Tag.ADJECTIVE, Tag.DETERMINER, Tag.PRONOUN}
_LIST_TAGS = PHRASE_START_TAGS | {Tag.POSSESSIVE, Tag.COMMA, Tag.PARENTHETICAL, Tag.SYMBOL}
_QUANTITY_MODIFIERS = frozenset(
    "up to,at least,at most,more than,less than,fewer than,about,around,nearly,almost,approximately,roughly,over,only,"
    "just,exactly".split(",")
)
_DEGREE_ADVERBS = frozenset("very more most less too fairly quite highly relatively extremely".split())
_PLURAL_WORDS = frozenset("people children men women police they we you I these those".split())
_PLURAL_ENDING = re.compile(r"(?:[^sui]|[A-Z])s$")
_TIME_NOUNS = frozenset(
    "today yesterday tomorrow tonight Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
)
_ROLE_NOUN = re.compile(
    r"(?:(?:super)?user|admin|administrator|employee|customer|developer|maintainer|contributor|student|colleague|"
    r"supervisor|contractor|engineer|person|visitor|guest|patient|tenant|applicant|hire)s?|people|staff|(?:any|every)(?:one|body)"
)
_END = Token("", Tag.BREAK)


def get_token(tokens: Tokens, index: int) -> Token:
    """Return `tokens[index]`, or an empty break if `index` is outside the list."""
    return tokens[index] if 0 <= index < len(tokens) else _END


def find_base_phrase(tokens: Tokens, index: int) -> tuple[int, int]:
    """Return the range of the determiner, premodifiers and head of the noun phrase that contains `tokens[index]`."""
    start = index
    while tokens[start].tag is not Tag.DETERMINER and _is_joined_to_previous(tokens, start):
        start -= 1
    while get_token(tokens, start - 1).text in ("all", "both") and tokens[start].tag is Tag.DETERMINER:
        start -= 1
    previous = get_token(tokens, start - 1)
    follows_particle = previous.text == "over" and previous.tag is Tag.ADVERB
    if tokens[start].tag is Tag.NUMBER and not follows_particle:
        for length in (2, 1):
            if " ".join(token.text for token in tokens[max(start - length, 0) : start]) in _QUANTITY_MODIFIERS:
                start = max(start - length, 0)
                break
    end = index + 1
    while end < len(tokens) and tokens[end].tag is not Tag.DETERMINER and _is_joined_to_previous(tokens, end):
        end += 1
    while end - 1 > index and tokens[end - 1].tag in (Tag.ADJECTIVE, Tag.ADVERB):
        end -= 1
    return start, end


def _is_joined_to_previous(tokens: Tokens, index: int) -> bool:
    token = tokens[index]
    previous = get_token(tokens, index - 1)
    if token.tag is Tag.SYMBOL or previous.tag is Tag.SYMBOL:
        return token.is_attached or "&" in (token.text, previous.text)
    if token.tag is Tag.ADVERB:
        return previous.tag is Tag.DETERMINER and get_token(tokens, index + 1).tag is Tag.ADJECTIVE
    if token.tag not in _PREMODIFIER_TAGS or (
        token.tag is Tag.ADJECTIVE and previous.tag is Tag.NOUN and get_token(tokens, index + 1).tag not in NOMINAL_TAGS
    ):
        return False
    if previous.tag is Tag.ADVERB:
        is_modifier = previous.text in _DEGREE_ADVERBS or get_token(tokens, index - 2).tag is Tag.DETERMINER
        return token.tag is Tag.ADJECTIVE and is_modifier
    starts_time_phrase = token.text in _TIME_NOUNS or token.text in ("last", "next")
    if previous.tag in NOMINAL_TAGS and starts_time_phrase:
        return False
    return previous.tag in _PREMODIFIER_TAGS or previous.tag is Tag.DETERMINER


def find_list_end(tokens: Tokens, index: int) -> int | None:
    """Return the end of the coordinated noun phrases that continue at the comma or conjunction `tokens[index]`."""
    for position in range(index, len(tokens)):
        token = tokens[position]
        if token.tag is Tag.CONJUNCTION and token.text != "but":
            # A single comma before the conjunction separates clauses, not the items of a list.
            follows_first_comma = (
                position == index + 1
                and tokens[index].tag is Tag.COMMA
                and not any(other.tag is Tag.COMMA for other in tokens[:index])
            )
            if follows_first_comma or get_token(tokens, position + 1).tag not in PHRASE_START_TAGS:
                return None
            return find_base_phrase(tokens, position + 1)[1]
        if token.tag not in _LIST_TAGS and token.text != "of":
            return None
    return None


def extend_phrase(tokens: Tokens, end: int, *, include_clauses: bool = True) -> int:
    """Return the end of the noun phrase whose head precedes `end`, with its complements and conjuncts.

    With `include_clauses`, a restrictive relative clause or participle phrase belongs to it too.
    """
    while end < len(tokens):
        token = tokens[end]
        next_token = get_token(tokens, end + 1)
        if token.text in ("of", "than", "per") and next_token.tag in PHRASE_START_TAGS:
            end = find_base_phrase(tokens, end + 1)[1]
        elif token.tag in (Tag.COMMA, Tag.CONJUNCTION) and (list_end := find_list_end(tokens, end)):
            end = list_end
        elif token.text in ("to", "through") and {tokens[end - 1].tag, next_token.tag} <= {Tag.NUMBER, Tag.DATE}:
            end = find_base_phrase(tokens, end + 1)[1]
        elif include_clauses and _starts_postmodifier(token, next_token):
            return find_adjunct_start(tokens, end + 1)
        else:
            break
    return end


def _starts_postmodifier(token: Token, next_token: Token) -> bool:
    if token.tag in (Tag.RELATIVE, Tag.PARTICIPLE, Tag.PRONOUN) or token.text in ("where", "of", "like", "such"):
        return True
    return (
        token.tag in (Tag.PREPOSITION, Tag.ADVERB)
        and next_token.tag in (Tag.RELATIVE, Tag.PARTICIPLE)
        and (token.tag is Tag.ADVERB or next_token.tag is Tag.RELATIVE)
    )


def find_adjunct_start(tokens: Tokens, index: int) -> int:
    """Return the index of the first subordinator or non-list comma from `index`, or the length of `tokens`."""
    for position in range(index, len(tokens)):
        token = tokens[position]
        if token.tag is Tag.SUBORDINATOR or (token.tag is Tag.COMMA and not find_list_end(tokens, position)):
            return position
    return len(tokens)


def find_head(phrase: Tokens) -> Token:
    """Return the head of the noun `phrase`: the last word of its first base phrase."""
    return phrase[find_base_phrase(phrase, 0)[1] - 1]


def is_plural(phrase: Tokens) -> bool:
    """Return whether the noun `phrase` takes a plural verb."""
    end = find_base_phrase(phrase, 0)[1]
    head = phrase[end - 1]
    if head.text in _PLURAL_WORDS or (find_list_end(phrase, end) and any(token.text == "and" for token in phrase)):
        return True
    is_common_noun = head.tag is Tag.NOUN or (head.tag is Tag.NAME and head.text[:-1].isupper())
    return is_common_noun and bool(_PLURAL_ENDING.search(head.text))


def is_role_noun(token: Token) -> bool:
    """Return whether `token` is a common noun for the people whom a manual or a handbook addresses."""
    return bool(_ROLE_NOUN.fullmatch(token.text))


def has_clause(tokens: Tokens) -> bool:
    """Return whether `tokens` contain a finite verb or a word that opens a clause."""
    return any(token.tag in FINITE_TAGS or token.tag in CLAUSE_OPENER_TAGS for token in tokens)


def is_simple_noun_phrase(tokens: Tokens) -> bool:
    """Return whether `tokens` are a noun phrase with no verb and no clause."""
    if not tokens or tokens[0].tag not in PHRASE_START_TAGS or tokens[-1].tag not in NOMINAL_TAGS:
        return False
    return not any(token.tag in VERB_TAGS or token.tag in CLAUSE_OPENER_TAGS for token in tokens)
