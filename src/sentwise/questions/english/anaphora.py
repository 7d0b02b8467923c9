"""The words of a question that refer to text outside it."""

from collections.abc import Iterator

from sentwise.questions.english.phrases import PHRASE_START_TAGS, get_token, is_plural
from sentwise.questions.english.tokens import (
    COPULAS,
    HONORIFICS,
    Tag,
    Token,
    Tokens,
)

_PRONOUN_IS_PLURAL = {"it": False, "its": False, "they": True, "them": True, "their": True}
_PERSON_PRONOUNS = frozenset("he him his she her".split())
_FIRST_PERSON_PRONOUNS = frozenset("we us our".split())
_ANAPHORS = frozenset("this these those here following aforementioned none respectively accordingly otherwise".split())
# These refer to the surrounding text unless a noun phrase follows, as in "below zero" and "the former mayor".
_PHRASE_FINAL_ANAPHORS = frozenset("above below former latter so one ones".split())
_WEAK_ANAPHORS = frozenset(
    "same others another such again both instead too previous similar either still some certain various".split()
)
_CALENDAR_UNITS = frozenset("week weekend month year season spring summer fall autumn winter".split())
_PERIOD_NOUNS = _CALENDAR_UNITS | {"day", "hour", "time", "use"}
_REFERRING_MODIFIERS = frozenset("other first second third two three resulting created new rest".split())
_TRIGGER_WORDS = frozenset(("I", "me", "my", "there", "that")).union(
    _PRONOUN_IS_PLURAL,
    _PERSON_PRONOUNS,
    _FIRST_PERSON_PRONOUNS,
    _ANAPHORS,
    _PHRASE_FINAL_ANAPHORS,
    _WEAK_ANAPHORS,
    _REFERRING_MODIFIERS,
)


def iter_reference_defects(tokens: Tokens) -> Iterator[str]:
    """Yield the name of a defect for each of `tokens` that needs an earlier sentence to be understood."""
    for index, token in enumerate(tokens):
        if token.text not in _TRIGGER_WORDS:
            continue
        if _is_unresolved_pronoun(tokens, index):
            yield "unresolved_pronoun"
        elif token.text in ("I", "me", "my") and token.start >= 0:
            if not any(other.text == "“" for other in tokens[:index]):
                yield "unknown_speaker"
        elif token.text == "this" and get_token(tokens, index + 1).text in _CALENDAR_UNITS:
            yield "weak_anaphor"
        elif _is_anaphor(tokens, index):
            yield "anaphor"
        elif _is_weak_anaphor(tokens, index):
            yield "weak_anaphor"
        elif token.text in _FIRST_PERSON_PRONOUNS:
            yield "first_person"


def _is_weak_anaphor(tokens: Tokens, index: int) -> bool:
    if tokens[index].text in _REFERRING_MODIFIERS:
        next_token = get_token(tokens, index + 1)
        is_period = next_token.tag is Tag.NUMBER or next_token.text.removesuffix("s") in _PERIOD_NOUNS
        return get_token(tokens, index - 1).text == "the" and not is_period
    if tokens[index].text == "too" and get_token(tokens, index + 1).tag in (Tag.ADJECTIVE, Tag.ADVERB):
        return False
    if tokens[index].text == "both" and any(token.text == "and" for token in tokens[index:]):
        return False
    return tokens[index].text in _WEAK_ANAPHORS and get_token(tokens, index + 1).text not in ("of", "as")


def _is_anaphor(question: Tokens, index: int) -> bool:
    token = question[index]
    next_token = get_token(question, index + 1)
    if token.text in _ANAPHORS:
        is_described = token.text == "those" and next_token.tag in (Tag.PARTICIPLE, Tag.PREPOSITION)
        return next_token.tag is not Tag.RELATIVE and not is_described
    if token.text in _PHRASE_FINAL_ANAPHORS:
        if token.text == "above" and get_token(question, index - 1).text == "the":
            return True
        is_count = token.text == "one" and get_token(question, index + 2).tag is Tag.NUMBER
        is_continued = next_token.tag in PHRASE_START_TAGS or next_token.text in ("that", "of", "or", "far", "who")
        return not is_count and not is_continued
    if token.text == "there":
        neighbours = (get_token(question, index - 1), get_token(question, index + 1))
        return not any(neighbour.tag is Tag.AUXILIARY for neighbour in neighbours)
    return token.text == "that" and token.tag is Tag.DETERMINER


def _is_unresolved_pronoun(question: Tokens, index: int) -> bool:
    """Return whether `question[index]` is a pronoun that nothing before it in the question can refer to."""
    word = question[index].text
    if word in _PERSON_PRONOUNS:
        # In "As he left, Mr. Byron ...", the pronoun precedes its referent.
        is_cataphor = question[0].tag is Tag.SUBORDINATOR and any(token.text in HONORIFICS for token in question)
        return not is_cataphor and not any(token.tag is Tag.NAME or token.text == "who" for token in question[:index])
    if word not in _PRONOUN_IS_PLURAL:
        return False
    has_adjective = (
        get_token(question, index + 1).text in COPULAS and get_token(question, index + 2).tag is Tag.ADJECTIVE
    )
    if word == "it" and has_adjective and get_token(question, index + 3).text in ("to", "that"):
        return False  # "It is fair to say"
    if word == "it" and get_token(question, index + 1).tag is Tag.ADJECTIVE:
        # "Makes it easy to" needs no referent, but "what is it best to use" is hard to read.
        return get_token(question, index + 2).text != "to" or get_token(question, index - 1).tag is Tag.AUXILIARY
    if word == "it" and get_token(question, index - 1).tag is Tag.AUXILIARY and question[0].tag is not Tag.SUBORDINATOR:
        return True
    return not any(_can_be_antecedent(token, _PRONOUN_IS_PLURAL[word]) for token in question[:index])


def _can_be_antecedent(token: Token, is_plural_pronoun: bool) -> bool:
    return token.tag in (Tag.NOUN, Tag.NAME, Tag.CODE) and is_plural([token]) == is_plural_pronoun
