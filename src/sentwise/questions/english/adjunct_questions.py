"""Questions on the frequency, deadline, duration, price, location or instrument that a rule states."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.phrases import PHRASE_START_TAGS, extend_phrase, find_base_phrase, get_token, has_clause
from sentwise.questions.english.rendering import QuestionDraft, attach_adverbials, create_words, get_span, invert_clause
from sentwise.questions.english.tokens import COPULAS, NOMINAL_TAGS, VERB_TAGS, Tag, Token, Tokens
from sentwise.questions.english.verbs import VocabularyTest

# The patterns match the verb and the predicate, with one word or placeholder for each token and a space after it.
_PLACEHOLDER_BY_TAG = {Tag.NUMBER: "#", Tag.DATE: "DATE", Tag.POSSESSIVE: "'"}
_PLACEHOLDER_BY_GROUP = {"money": "$", "clock": "CLOCK", "ordinal": "ORDINAL", "weekday": "WEEKDAY"}
_SPECIAL_WORD = re.compile(
    r"(?P<money>[$£€]\d.*)|(?P<clock>\d{1,2}:\d\d|\d{1,2}[ap]m|noon|midnight)"
    r"|(?P<ordinal>\d{1,2}(?:st|nd|rd|th)|first|second|third|last)"
    r"|(?P<weekday>(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?)"
)
_BOUND = r"(?:(?:at least|at most|up to|about|around|roughly|approximately|(?:no )?(?:more|less|later) than) )?"
_COUNT = rf"{_BOUND}(?:# (?:(?:to|or) # |and a half )?|(?:half )?an? )"
_UNIT = r"(?:(?:working|business|calendar|consecutive|full) )?(?:second|minute|hour|day|night|week|month|year)s? "
_DURATION = _COUNT + _UNIT
_PERIOD = r"(?:an?|per|each|every) (?:day|night|week|month|quarter|semester|year) "
_CLOCK = r"(?:(?:#|CLOCK) [ap]\.?m\.? |CLOCK )(?:[A-Z]{2,3}T |UTC )?(?:(?:on )?(?:WEEKDAY|DATE) )?"
_DAY = r"(?:DATE |WEEKDAY |the ORDINAL (?:and (?:the )?ORDINAL )?(?:WEEKDAY |(?:working |business )?day )?(?=of |\Z))"
_AFTER_DURATION_VERB = r"(?:(?<=take )|(?<=takes )|(?<=last )|(?<=lasts )|(?<=wait )|(?<=waits ))"
# A pattern's match is removed from the question. The group `answer` is extended over an "of" phrase after it, and
# `anchor` is followed by a noun phrase that belongs to it too.
_QUESTION_WORD_BY_PATTERN = {
    r"(?P<answer>every (?:other |# (?:(?:to|or) # )?)(?:\w+ )??(?:\w+s|km|day|week|month|year|WEEKDAY) )": "how often",
    rf"(?P<answer>{_BOUND}(?:once|twice|# times) {_PERIOD}|every (?:day|week|month|year) )": "how often",
    r"(?P<answer>(?:daily|weekly|monthly|quarterly|annually|yearly) )": "how often",
    r"(?P<answer>(?:after|before) (?:every|each) \w+ )": "how often",
    rf"(?P<answer>within {_DURATION})": "how soon",
    rf"(?P<answer>{_DURATION})(?:in advance|beforehand|ahead(?! of)) ": "how far in advance",
    rf"(?<!wait )(?<!waits )(?P<answer>{_DURATION}(?P<anchor>before|after|prior to) )": "when",
    rf"(?P<answer>after (?:{_DURATION}|# \w+s ))": "when",
    rf"(?P<answer>(?:by|before|no later than) (?:{_CLOCK}|{_DAY}|the end (?=of )))": "when",
    rf"(?:at|on) (?P<answer>{_CLOCK}|{_DAY})": "when",
    rf"(?P<answer>(?:between|from) (?:# |{_CLOCK})(?:and|to) {_CLOCK})": "when",
    rf"for (?P<answer>{_DURATION})": "how long",
    rf"{_AFTER_DURATION_VERB}(?P<answer>(?:from )?{_DURATION})": "how long",
    rf"(?P<answer>{_DURATION})' (?:written )?notice ": "how much notice",
    rf"(?:(?<=cost )|(?<=costs ))(?P<answer>{_BOUND}\$ (?:(?:an?|per) \w+ )?)(?:each )?": "how much",
    rf"(?P<answer>{_COUNT}(?:[cmk]?m|metres|meters|inches|feet) (?:away )?(?P<anchor>from|above|below) )": "where",
}
_PATTERNS = [(re.compile(rf"(?<= ){pattern}"), word) for pattern, word in _QUESTION_WORD_BY_PATTERN.items()]
_STORAGE_VERBS = frozenset("store keep put place mount park".split())
_LOCATIVE_PARTICIPLES = frozenset("stored kept located printed stamped".split())
_STORAGE_PREPOSITIONS = frozenset("in inside under beneath behind on".split())
_SUBMISSION_VERBS = frozenset("submit register declare apply book request report file".split())
_CHANNEL_PREPOSITIONS = frozenset("in on at through via".split())
_CARE_VERBS = frozenset("clean wipe wash rinse disinfect descale lubricate fill".split())
_MIN_COMPLEMENT_TOKENS = 3
_find_trigger = re.compile(r"#|\$|[A-Z]{4}|every|each|once|twice|ly |an? |end of").search


class _Adjunct(NamedTuple):
    """The `question_word` that replaces the tokens from `start` to `end` of a predicate, and its `answer`."""

    question_word: str
    start: int
    end: int
    answer: Tokens


def draft_adjunct_questions(clause: Clause, is_in_vocabulary: VocabularyTest) -> Iterator[QuestionDraft]:
    """Yield a question for each time, price, location or instrument that modifies the main verb of `clause`."""
    predicate = clause.predicate
    is_negated = any(token.tag is Tag.NEGATION or token.text == "no" for token in (*clause.adverbs, *predicate[:2]))
    is_perfect = clause.verb.tag is Tag.AUXILIARY and clause.verb.text in ("has", "have")
    if is_negated or is_perfect or clause.subject[0].text in ("there", "no"):
        return
    for question_word, start, end, answer in (*_iter_measures(clause), *_iter_complements(clause)):
        remainder = _get_remainder(predicate[end:])
        if remainder is None or not _modifies_main_verb(predicate, start):
            continue
        before = predicate[:start]
        is_bare_copula = clause.verb.tag is Tag.AUXILIARY and not before and question_word != "when"
        if is_bare_copula:
            continue
        question = [*create_words(question_word), *invert_clause(clause, [*before, *remainder], is_in_vocabulary)]
        wordings = attach_adverbials(question, clause.adverbials)
        yield QuestionDraft("adjunct", wordings, get_span(answer), clause)


def _get_placeholder(token: Token) -> str:
    if match := _SPECIAL_WORD.fullmatch(token.text):
        return _PLACEHOLDER_BY_GROUP[match.lastgroup or ""]
    return _PLACEHOLDER_BY_TAG.get(token.tag) or token.text.replace(" ", "_")


def _iter_measures(clause: Clause) -> Iterator[_Adjunct]:
    """Yield the first match of each of `_PATTERNS` in the predicate."""
    predicate = clause.predicate
    text = "".join([f"{clause.verb.text} ", *(f"{_get_placeholder(token)} " for token in predicate)])
    if not _find_trigger(text):
        return
    for pattern, question_word in _PATTERNS:
        if not (match := pattern.search(text)):
            continue
        offsets = (*match.span(), *match.span("answer"))
        start, end, answer_start, answer_end = (text.count(" ", 0, offset) - 1 for offset in offsets)
        has_anchor = "anchor" in pattern.groupindex
        if has_anchor or (answer_end == end and get_token(predicate, end).text == "of"):
            end = answer_end = _find_complement_end(predicate, end if has_anchor else end + 1)
        yield _Adjunct(question_word, start, end, predicate[answer_start:answer_end])


def _find_complement_end(predicate: Tokens, start: int) -> int:
    """Return the end of the noun phrase at `start`, or of the predicate if a clause or a gerund starts there."""
    if get_token(predicate, start).tag not in PHRASE_START_TAGS or has_clause(predicate[start : start + 4]):
        return next((index for index in range(start, len(predicate)) if predicate[index].text == ","), len(predicate))
    return extend_phrase(predicate, find_base_phrase(predicate, start)[1])


def _iter_complements(clause: Clause) -> Iterator[_Adjunct]:
    """Yield the location or the instrument that follows the main verb and its object, if the verb takes one."""
    predicate = clause.predicate
    is_passive = clause.verb.text in COPULAS and predicate[0].text in _LOCATIVE_PARTICIPLES
    if not (is_passive or clause.is_imperative) or len(predicate) < _MIN_COMPLEMENT_TOKENS:
        return
    has_object = not is_passive and predicate[1].tag in PHRASE_START_TAGS
    start = find_base_phrase(predicate, 1)[1] if has_object else 1
    verb = predicate[0].text
    preposition = get_token(predicate, start).text
    first_tag = get_token(predicate, start + 1).tag
    if first_tag not in PHRASE_START_TAGS:
        return
    end = _find_complement_end(predicate, start + 1)
    is_stored = (is_passive or (has_object and verb in _STORAGE_VERBS)) and first_tag is Tag.DETERMINER
    is_submitted = verb in _SUBMISSION_VERBS and any(token.tag is Tag.NAME for token in predicate[start:end])
    if (is_stored and preposition in _STORAGE_PREPOSITIONS) or (is_submitted and preposition in _CHANNEL_PREPOSITIONS):
        yield _Adjunct("where", start, end, predicate[start:end])
    elif has_object and verb in _CARE_VERBS and preposition == "with":
        yield _Adjunct("with what", start, end, predicate[start + 1 : end])


def _modifies_main_verb(predicate: Tokens, start: int) -> bool:
    """Return whether the phrase at `start` is whole, and outside any clause or modifier in `predicate`."""
    path = predicate[:start]
    previous = get_token(path, start - 1)
    is_particle = previous.text in ("in", "on") and start == 1 and predicate[start].text == "every"
    if previous.tag in (Tag.PREPOSITION, Tag.DETERMINER) and not is_particle:
        return False
    if previous.text in ("than", "least", "most", "only", "up") or has_clause(path):
        return False
    first_noun = next((index for index, token in enumerate(path) if token.tag in NOMINAL_TAGS), start)
    has_later_verb = any(token.tag in VERB_TAGS for token in path[first_noun:])
    return not has_later_verb and all(token.tag not in (Tag.CONJUNCTION, Tag.COMMA) for token in path)


def _get_remainder(tokens: Tokens) -> Tokens | None:
    """Return the part of the `tokens` after an adjunct that stays in the question, or None if they continue it."""
    if get_token(tokens, 0).tag in PHRASE_START_TAGS | {Tag.POSSESSIVE, Tag.RELATIVE, Tag.SYMBOL, Tag.PARTICIPLE}:
        return None
    for index, (token, next_token) in enumerate(pairwise(tokens)):
        if token.tag is Tag.CONJUNCTION:
            is_next_action = token.text == "and" and next_token.tag in (Tag.VERB, Tag.BARE_VERB, Tag.ADVERB)
            return tokens[:index] if is_next_action and not has_clause(tokens[:index]) else None
    return tokens
