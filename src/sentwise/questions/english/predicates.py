"""The main verb of a clause, its coordinated predicates, and the removal of non-restrictive modifiers."""

from collections.abc import Iterator

from sentwise.questions.english.phrases import PHRASE_START_TAGS, find_list_end, get_token
from sentwise.questions.english.tokens import (
    CLAUSE_OPENER_TAGS,
    FINITE_TAGS,
    MODALS,
    NOMINAL_TAGS,
    VERB_TAGS,
    Tag,
    Token,
    Tokens,
)

_SUBJECT_PRONOUNS = frozenset("I you we they he she it".split())
# After a comma, these words start a restriction that the question must keep.
_RESTRICTION_STARTS = frozenset(
    "if unless except only when until provided assuming depending once before after or".split()
)
_MIN_CLAUSE_TOKENS = 3
_FOCUS_ADVERBS = frozenset("just only simply merely not partly mainly mostly".split())
_RESTRICTION_WORDS = frozenset("unless except only provided".split())
_NON_RESTRICTIVE_STARTS = frozenset("which who whose where such including like e.g. i.e. for".split())


def find_main_verb(tokens: Tokens) -> int | None:
    """Return the index of the first finite verb that belongs to no subordinate or relative clause."""
    open_clause_count = 0
    first_unembedded = None
    for index, token in enumerate(tokens):
        previous = get_token(tokens, index - 1)
        if token.tag in CLAUSE_OPENER_TAGS and get_token(tokens, index + 1).tag not in (Tag.PARTICIPLE, Tag.ADJECTIVE):
            open_clause_count += 1
        elif token.text in _SUBJECT_PRONOUNS and previous.tag in NOMINAL_TAGS and open_clause_count == 0:
            open_clause_count += 1  # A relative clause with no relative pronoun, as in "the files you add".
        elif token.tag in FINITE_TAGS and previous.tag is not Tag.CONJUNCTION:
            if open_clause_count == 0 and first_unembedded is None:
                first_unembedded = index
            open_clause_count = max(open_clause_count - 1, 0)
    if first_unembedded is None:
        return _find_predicted_main_verb(tokens)
    if tokens[first_unembedded].tag is Tag.AUXILIARY or tokens[first_unembedded].is_main_verb:
        return first_unembedded
    # A participle that is tagged as finite, as in "the files stored on disk are encrypted", precedes the main verb.
    for index in range(first_unembedded + 1, len(tokens)):
        token = tokens[index]
        if token.tag in CLAUSE_OPENER_TAGS or token.tag in (Tag.COMMA, Tag.CONJUNCTION):
            break
        if token.is_main_verb and token.tag in FINITE_TAGS:
            return index
    return first_unembedded


def _find_predicted_main_verb(tokens: Tokens) -> int | None:
    """Return the network's main verb, unless it is so close to a subordinator that it must belong to its clause."""
    for index in range(_MIN_CLAUSE_TOKENS, len(tokens)):
        is_embedded = any(token.tag in CLAUSE_OPENER_TAGS for token in tokens[index - _MIN_CLAUSE_TOKENS : index])
        if tokens[index].is_main_verb and tokens[index].tag in FINITE_TAGS and not is_embedded:
            return index
    return None


def split_predicate(adverbs: Tokens, verb: Token, predicate: Tokens) -> Iterator[tuple[Tokens, Token, Tokens]]:
    """Yield the adverbs, the finite verb and the predicate of each conjunct of "reads X and writes Y"."""
    start = 0
    is_embedded = False
    for index, token in enumerate(predicate):
        previous = get_token(predicate, index - 1)
        follows_comma = previous.tag is Tag.COMMA
        if token.tag in CLAUSE_OPENER_TAGS or (token.text == "to" and get_token(predicate, index + 1).tag in VERB_TAGS):
            is_embedded = True
        if token.text not in ("and", "but") or index == start:
            continue
        verb_index = index + 1
        while get_token(predicate, verb_index).tag in (Tag.ADVERB, Tag.NEGATION):
            verb_index += 1
        next_verb = get_token(predicate, verb_index)
        conjunct = predicate[start : index - 1 if follows_comma else index]
        has_open_clause = any(other.tag in CLAUSE_OPENER_TAGS for other in conjunct)
        # In "can list the volumes and snapshot copies", a word with no inflection is no finite verb.
        is_uninflected = verb.text in MODALS and next_verb.tag is Tag.VERB and not next_verb.text.endswith(("s", "ed"))
        is_finite = next_verb.tag in FINITE_TAGS and not is_uninflected
        if is_finite and (not has_open_clause or (follows_comma and next_verb.is_main_verb)):
            yield adverbs, verb, conjunct
            adverbs = predicate[index + 1 : verb_index]
            verb = next_verb
            start = verb_index + 1
            is_embedded = False
        elif not is_embedded and previous.tag not in VERB_TAGS and _shares_auxiliary(verb, conjunct, next_verb):
            yield adverbs, verb, conjunct
            start = index + 1
    yield adverbs, verb, predicate[start:]


def _shares_auxiliary(verb: Token, conjunct: Tokens, next_verb: Token) -> bool:
    """Return whether `next_verb` has the form of the only verb of `conjunct`, as in "can read X and write Y"."""
    verbs = [token for token in conjunct if token.tag in VERB_TAGS or token.tag is Tag.NEGATION]
    return verb.tag is Tag.AUXILIARY and len(verbs) == 1 and verbs[0].tag is next_verb.tag


def trim_predicate(predicate: Tokens) -> tuple[Tokens, list[str]]:
    """Return `predicate` without its non-restrictive modifiers, and the defects of the result."""
    index = 0
    while index < len(predicate):
        token = predicate[index]
        next_token = get_token(predicate, index + 1)
        if token.text == "such" and next_token.text == "as" and get_token(predicate, index - 1).tag is not Tag.COMMA:
            break
        if token.tag is not Tag.COMMA or _is_restrictive_comma(predicate, index):
            index += 1
        elif next_token.text not in _NON_RESTRICTIVE_STARTS and (list_end := find_list_end(predicate, index)):
            index = list_end
        elif resume_index := _find_resumption(predicate, index):
            predicate = [*predicate[:index], *predicate[resume_index:]]
        else:
            return predicate[:index], _list_omission_defects(predicate[:index], predicate[index + 1 :])
    return predicate, []


def split_reason(predicate: Tokens) -> tuple[Tokens, Tokens]:
    """Split `predicate` before a "because" that modifies its main verb."""
    index = next((i for i, token in enumerate(predicate) if token.tag in CLAUSE_OPENER_TAGS), 0)
    if index == 0 or predicate[index].text != "because" or predicate[index - 1].text in _FOCUS_ADVERBS:
        return predicate, []
    has_comma = predicate[index - 1].tag is Tag.COMMA
    return predicate[: index - 1 if has_comma else index], predicate[index:]


def _is_restrictive_comma(predicate: Tokens, index: int) -> bool:
    previous = get_token(predicate, index - 1)
    next_token = get_token(predicate, index + 1)
    if next_token.text in _RESTRICTION_STARTS or next_token.text in ("because", "even", "not"):
        return True
    if next_token.text == "but":
        return get_token(predicate, index + 2).text in ("only", "not")
    is_adjective_list = previous.tag is Tag.ADJECTIVE and (
        next_token.tag is Tag.ADJECTIVE or next_token.text.endswith("ed")
    )
    is_place = (
        previous.tag is Tag.NAME
        and next_token.tag is Tag.NAME
        and get_token(predicate, index + 2).tag not in PHRASE_START_TAGS - {Tag.NAME}
    )
    return is_adjective_list or is_place


def _find_resumption(predicate: Tokens, comma_index: int) -> int | None:
    """Return the index after the closing comma of an insertion, if the predicate continues there."""
    first = get_token(predicate, comma_index + 1)
    if first.tag not in PHRASE_START_TAGS and first.text not in _NON_RESTRICTIVE_STARTS:
        return None
    for index in range(comma_index + 2, len(predicate) - 1):
        if predicate[index].tag is Tag.COMMA:
            next_token = predicate[index + 1]
            is_continuation = next_token.tag is Tag.PREPOSITION and next_token.text not in ("with", "as")
            return index + 1 if is_continuation or next_token.tag in FINITE_TAGS else None
    return None


def _list_omission_defects(kept: Tokens, omitted: Tokens) -> list[str]:
    """Return the defects of the predicate `kept`, whose final tokens `omitted` are cut off."""
    first = get_token(omitted, 0)
    if first.text in _NON_RESTRICTIVE_STARTS or first.text in ("so", "as", "since"):
        return []
    continues_condition = first.tag in PHRASE_START_TAGS and any(token.text in ("if", "when") for token in kept)
    if continues_condition or any(token.text in _RESTRICTION_WORDS for token in omitted):
        return ["omitted_restriction"]
    is_list = any(
        token.tag is Tag.COMMA and get_token(omitted, i + 1).text in ("and", "or") for i, token in enumerate(omitted)
    )
    is_open_list = first.tag is Tag.CODE or any(token.text.startswith("etc") for token in omitted)
    return ["omitted_conjunct"] if is_list or is_open_list or first.text == "and" else []
