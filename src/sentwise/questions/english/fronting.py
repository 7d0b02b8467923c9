"""Wh-movement: whether a question word can leave the predicate, and how readable the result is."""

import re
from collections.abc import Iterator

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.phrases import PHRASE_START_TAGS, get_token
from sentwise.questions.english.tokens import (
    CLAUSE_OPENER_TAGS,
    COPULAS,
    FINITE_TAGS,
    NOMINAL_TAGS,
    VERB_TAGS,
    Tag,
    Tokens,
    join_tokens,
)
from sentwise.questions.english.wh_records import WhPhrase

# A question word cannot move out of a phrase that one of these tags opens.
ISLAND_TAGS = CLAUSE_OPENER_TAGS | FINITE_TAGS | {Tag.COMMA, Tag.CONJUNCTION, Tag.SYMBOL, Tag.BREAK}
_STRANDED_PREPOSITIONS = frozenset("to for from with by as on in into at about against of over".split())
_TIME_PREPOSITIONS = frozenset("on in at after before during within every".split())
_TIME_WORD = re.compile(r"(?:hour|day|week|month|year)s?|\d{4}")
_LOCATIVE_VERB = re.compile(
    r"\b(?:stor|locat|plac|put|sav|writ|creat|install|kee?p|f[iou]+nd|look|search|liv|resid|defin|h[eo]ld|list|set|cach"
    r"|record|log|configur|availabl|appear|mount|display|show|run|meet|work)"
)
_MAX_FRONTING_DISTANCE = 9


def can_front(clause: Clause, wh_phrase: WhPhrase) -> bool:
    """Return whether the phrase is an argument or adjunct of the main verb, or of an infinitive that it governs."""
    predicate = clause.predicate
    path = predicate[: wh_phrase.start]
    if len(path) > _MAX_FRONTING_DISTANCE or get_token(predicate, wh_phrase.end).tag in FINITE_TAGS | {Tag.CONJUNCTION}:
        return False
    previous = get_token(path, len(path) - 1)
    follows_noun = previous.tag in PHRASE_START_TAGS and previous.text not in ("you", "us")
    if follows_noun and not wh_phrase.is_adverbial:
        return False
    if previous.text in ("than", "like", "including") or "such" in [token.text for token in path]:
        return False
    if clause.verb.text in COPULAS and get_token(path, 0).text == "to":
        return False
    has_noun = False
    for index, token in enumerate(path):
        is_verb_coordination = clause.verb.tag is Tag.AUXILIARY and index > 0 and path[index - 1].tag in VERB_TAGS
        if token.tag in ISLAND_TAGS and not (token.tag is Tag.CONJUNCTION and is_verb_coordination):
            return False
        if token.tag is Tag.PARTICIPLE and has_noun:
            return False
        if token.tag is Tag.BARE_VERB and has_noun and wh_phrase.is_adverbial:
            return False
        has_noun = has_noun or token.tag in NOMINAL_TAGS
    return True


def should_pied_pipe(predicate: Tokens, wh_phrase: WhPhrase) -> bool:
    """Return whether the preposition moves with the question word, as in "In which file is ..."."""
    preposition = predicate[wh_phrase.start - 1].text
    if preposition not in _STRANDED_PREPOSITIONS:
        return True
    is_medial = get_token(predicate, wh_phrase.end).tag is Tag.PREPOSITION
    follows_noun = get_token(predicate, wh_phrase.start - 2).tag in NOMINAL_TAGS
    return len(wh_phrase.words) > 1 and preposition not in ("as", "of", "about") and (is_medial or follows_noun)


def _is_split_complement(predicate: Tokens, wh_phrase: WhPhrase) -> bool:
    """Return whether a phrase after a copula is indefinite and loses its modifier, as in "a tool for backups"."""
    is_value = predicate[wh_phrase.end - 1].tag in (Tag.CODE, Tag.NUMBER) or len(wh_phrase.words) > 1
    return not is_value and wh_phrase.end < len(predicate) and predicate[wh_phrase.end].tag is not Tag.SUBORDINATOR


def iter_gap_defects(clause: Clause, wh_phrase: WhPhrase) -> Iterator[str]:
    """Yield the defects that make it hard to see where a fronted question word belongs."""
    remainder = clause.predicate[wh_phrase.end :]
    tags = [token.tag for token in remainder]
    has_second_condition = Tag.CONJUNCTION in tags and tags.count(Tag.SUBORDINATOR) > 1
    has_early_comma = Tag.COMMA in tags[:3] and tags[:2] != [Tag.COMMA, Tag.SUBORDINATOR]
    if has_early_comma or has_second_condition:
        yield "ambiguous_attachment"
    next_token = get_token(remainder, 0)
    if next_token.text == "of" or next_token.tag in (Tag.PARTICIPLE, Tag.RELATIVE):
        yield "split_complement"
    if not wh_phrase.is_adverbial:
        yield from _iter_argument_gap_defects(clause, wh_phrase)
    elif " > " in clause.predicate[wh_phrase.end - 1].text:  # Any action can be located in a menu.
        return
    elif wh_phrase.words[0].text == "where" and not _LOCATIVE_VERB.search(
        join_tokens([clause.verb, *clause.predicate[: wh_phrase.start]])
    ):
        yield "no_locative_verb"


def _is_time(phrase: Tokens) -> bool:
    """Return whether `phrase` is a time such as "on your first day", which modifies the verb and not a noun."""
    return phrase[0].text in _TIME_PREPOSITIONS and any(_TIME_WORD.fullmatch(token.text) for token in phrase)


def _iter_argument_gap_defects(clause: Clause, wh_phrase: WhPhrase) -> Iterator[str]:
    predicate = clause.predicate
    path = predicate[: wh_phrase.start]
    previous = get_token(predicate, wh_phrase.start - 1)
    is_bare = len(wh_phrase.words) == 1
    is_medial = wh_phrase.end < len(predicate) and predicate[wh_phrase.end].tag is not Tag.SUBORDINATOR
    follows_noun = any(token.tag in NOMINAL_TAGS for token in path)
    follows_gerund = previous.text.endswith("ing") and len(path) > 1
    if follows_noun and is_bare and previous.tag is Tag.PREPOSITION:
        yield "stranded_after_noun"
    elif follows_noun or follows_gerund or [token.tag for token in path].count(Tag.PREPOSITION) > 1:
        yield "distant_gap"
    if previous.tag is Tag.PREPOSITION:
        if previous.text == "of" or previous.text not in _STRANDED_PREPOSITIONS:
            yield "awkward_preposition"
        if is_bare and is_medial and not _is_time(predicate[wh_phrase.end :]):
            yield "medial_preposition"
    elif clause.is_copular and _is_split_complement(predicate, wh_phrase):
        yield "split_complement"
    elif (
        is_bare
        and is_medial
        and predicate[wh_phrase.end - 1].tag is Tag.NOUN
        and not _is_time(predicate[wh_phrase.end :])
    ):
        yield "medial_gap"
