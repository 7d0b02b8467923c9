"""The question word for an answer, and the tokens that it replaces."""

import re
from collections.abc import Mapping

from sentwise.questions.english.phrases import (
    PHRASE_START_TAGS,
    extend_phrase,
    find_base_phrase,
    find_head,
    find_list_end,
    get_token,
    is_role_noun,
)
from sentwise.questions.english.rendering import Span, create_words, find_token_indices, get_span
from sentwise.questions.english.tokens import HONORIFICS, NEGATIVE_DETERMINERS, NOMINAL_TAGS, VERB_TAGS, Tag, Tokens
from sentwise.questions.english.wh_measures import ask_for_quantity, ask_for_time
from sentwise.questions.english.wh_records import MIN_QUESTION_WORD_PROBABILITY, NounPhrase, WhPhrase

_TIME_NOUN = re.compile(r"(?:(?:holi|week)?day|week(?:end)?|month|year|morning|evening|night|startup|midnight|noon)s?")
_NON_CLASS_WORDS = frozenset("last next many few most more other such multiple various certain".split())
_IDIOMS = frozenset(
    "by default,for example,for instance,in order,in case,in fact,in addition,as part,in place,in turn,in practice,"
    "on behalf,in terms,by means,in favor,in response,in conjunction,with respect,in use,in effect,"
    "in person,at least,at most,in front,in general,in itself,in mind,at all,at once".split(",")
)
_PATH = re.compile(r"^[.~$%]|[/\\]")
_LOCATIVE_PREPOSITIONS = frozenset("in at inside under near".split())
_MAX_CLASS_NOUN_TOKENS = 3
_MIN_PERSON_PROBABILITY = 0.45
_MIN_ROLE_PROBABILITY = 0.8


def build_wh_phrases(
    tokens: Tokens, answer: Span, probabilities: Mapping[str, float], verb: str = ""
) -> list[WhPhrase]:
    """Return the ways to ask for the noun phrase at `answer`, the best first. They all have the same answer.

    Args:
        tokens: A subject, a predicate or an adverbial.
        answer: A predicted span, which is extended or reduced to a constituent.
        probabilities: The predicted probability of each question word.
        verb: The finite verb before `tokens`, if they are a predicate.
    """
    indices = find_token_indices(tokens, answer)
    while indices and tokens[indices[0]].tag in (Tag.PREPOSITION, Tag.ADVERB, Tag.COMMA):
        del indices[0]
    if indices and tokens[indices[0]].text.endswith("ing") and get_token(tokens, indices[0] - 1).text == "by":
        return []
    if not indices or tokens[indices[0]].tag not in PHRASE_START_TAGS or tokens[indices[-1]].end < answer.end - 1:
        return []
    first = indices[0]
    last = indices[-1]
    start, base_end = find_base_phrase(tokens, first)
    if tokens[base_end - 1].tag not in NOMINAL_TAGS or _is_idiom(tokens, start):
        return []
    end = extend_phrase(tokens, base_end)
    if _continues_phrase(tokens, start):
        return []
    if last >= end:
        is_modifier = tokens[end].tag is Tag.PREPOSITION and not any(
            token.tag in VERB_TAGS for token in tokens[end:last]
        )
        if not is_modifier or tokens[last].tag not in NOMINAL_TAGS or _is_idiom(tokens, last):
            return []
        end = extend_phrase(tokens, find_base_phrase(tokens, last)[1])
    # A clause that the predicted span omits is omitted from the answer too, if its head is a name or a literal.
    answer_end = extend_phrase(tokens, base_end, include_clauses=False)
    is_specific = tokens[answer_end - 1].tag is not Tag.NOUN
    phrase = NounPhrase(tokens, start, base_end, end, answer_end if last < answer_end and is_specific else end, verb)
    return (
        ask_for_time(phrase)
        or ask_for_quantity(phrase, first, probabilities)
        or _ask_for_modifier(phrase, first, last)
        or _ask_for_entity(phrase, probabilities)
    )


def _is_idiom(tokens: Tokens, start: int) -> bool:
    return f"{get_token(tokens, start - 1).text} {tokens[start].text}" in _IDIOMS


def _continues_phrase(tokens: Tokens, start: int) -> bool:
    """Return whether the phrase at `start` is a later conjunct, which is no complete answer."""
    previous = get_token(tokens, start - 1)
    return previous.tag is Tag.CONJUNCTION or (previous.tag is Tag.COMMA and bool(find_list_end(tokens, start - 1)))


def _ask_for_modifier(phrase: NounPhrase, first: int, last: int) -> list[WhPhrase]:
    """Ask for the name in "the `--force` flag", "the coach Ada Byron" or "Ada's bakery" with its noun."""
    tokens, start, base_end, end, *_ = phrase
    if tokens[start].text in NEGATIVE_DETERMINERS | {"every", "each"}:  # The question would lose the quantifier.
        return []
    content_start = start + 1 if tokens[start].tag is Tag.DETERMINER else start
    words = tokens[content_start:base_end]
    possessive_index = next((i for i in range(start, base_end) if tokens[i].tag is Tag.POSSESSIVE), None)
    if possessive_index is not None:
        if (
            last > possessive_index
            or tokens[base_end - 1].tag is not Tag.NOUN
            or possessive_index in (start, base_end - 1)
        ):
            return []
        nouns = tokens[possessive_index + 1 : base_end]
        answer = get_span(tokens[start:possessive_index])
        return [WhPhrase(start, base_end, [*create_words("whose"), *nouns], answer, defects=("modifier",))]
    if get_token(tokens, base_end).tag in (Tag.CONJUNCTION, Tag.COMMA) and end > base_end:
        return []
    is_name = [token.tag in (Tag.NAME, Tag.CODE, Tag.NUMBER) for token in words]
    if all(is_name) or not any(is_name) or tokens[start].tag is Tag.NUMBER:
        return []
    boundary = is_name.index(not is_name[0])
    if len(set(is_name[boundary:])) > 1:
        return []
    name, nouns = (words[:boundary], words[boundary:]) if is_name[0] else (words[boundary:], words[:boundary])
    covers_name = tokens[first].start <= name[-1].start <= tokens[last].start
    is_gerund = not is_name[0] and nouns[0].text.endswith("ing") and tokens[start].tag is not Tag.DETERMINER
    is_code = any(token.tag is Tag.CODE for token in name)
    if (
        not covers_name
        or nouns[0].text in _NON_CLASS_WORDS
        or is_gerund
        or nouns[-1].tag is not Tag.NOUN
        or len(nouns) > _MAX_CLASS_NOUN_TOKENS
    ):
        return []
    if is_name[0] and not is_code and tokens[last] is words[-1] and tokens[start].text != "the":
        return []
    defects = () if is_code or not is_name[0] else ("modifier",)
    answer = get_span(name)
    return [
        WhPhrase(start, base_end, [*create_words(question_word), *nouns], answer, defects=defects)
        for question_word in ("which", "what")
    ]


def _ask_for_entity(phrase: NounPhrase, probabilities: Mapping[str, float]) -> list[WhPhrase]:
    words = phrase.tokens[phrase.start : phrase.end]
    head = find_head(words)
    is_name = head.tag is Tag.NAME and head.text.istitle() and probabilities["Who"] > _MIN_PERSON_PROBABILITY
    is_name = is_name or (words[0].text in HONORIFICS and head.tag is Tag.NAME)
    is_role = is_role_noun(head) or (head.tag is Tag.NOUN and probabilities["Who"] > _MIN_ROLE_PROBABILITY)
    if (is_name or is_role) and not any(token.tag is Tag.CODE for token in words):
        return [phrase.replace_with("who")]
    is_place = probabilities["Where"] > MIN_QUESTION_WORD_PROBABILITY or (
        head.tag is Tag.CODE and _PATH.search(head.text)
    )
    is_menu_path = " > " in head.text and phrase.preposition in ("in", "under", "from", "at")
    if is_menu_path or (phrase.preposition in _LOCATIVE_PREPOSITIONS and is_place):
        return [phrase.replace_with("where", is_adverbial=True)]
    is_event = probabilities["When"] > MIN_QUESTION_WORD_PROBABILITY and head.text in ("time", "start", "end")
    if (is_event or _TIME_NOUN.fullmatch(head.text)) and phrase.preposition in ("in", "on", "at"):
        return [phrase.replace_with("when", is_adverbial=True)]
    return [phrase.replace_with("what")]
