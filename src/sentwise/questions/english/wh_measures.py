"""The question words for dates, counts, amounts and durations."""

import re
from collections.abc import Mapping

from sentwise.questions.english.phrases import PHRASE_START_TAGS, find_base_phrase, get_token, is_plural
from sentwise.questions.english.rendering import create_words, get_span
from sentwise.questions.english.tokens import (
    NOMINAL_TAGS,
    YEAR,
    Tag,
)
from sentwise.questions.english.wh_records import MIN_QUESTION_WORD_PROBABILITY, NounPhrase, WhPhrase

_DURATION_UNIT = re.compile(r"(?:(?:milli|micro|nano)?second|minute|hour|day|week|month|year|decade)s?|ms")
_MEASURE_UNIT = re.compile(
    r"[KMGTPk]i?[Bb](?:ps|/s)?|[kmc]?[gm]|percent|(?:euro|dollar|pound|tonne|ton|kilogram|gram)s?"
)
# After these verbs and particles, days are an allowance ("how many days"), not a duration ("how long").
_COUNTING_WORD = re.compile(r"(?:accrue|earn|receive|get|use|buy|sell|transfer)s?|over|forward")
_RELATIVE_TIME_WORDS = frozenset("old ago later earlier before after prior".split())
_DIMENSIONS = frozenset("long wide high deep tall thick".split())
_YEAR_MODIFIERS = frozenset("early late spring summer autumn fall winter".split())
_CALENDAR_WORD = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|January|February|March|April|May|June|July|August|September|October"
    r"|November|December|century|\d{4}s"
)


def ask_for_time(phrase: NounPhrase) -> list[WhPhrase]:
    """Return "when" and "in what year" if `phrase` is a date, and otherwise nothing."""
    head = phrase.tokens[phrase.base_end - 1]
    is_year = bool(YEAR.fullmatch(head.text)) and phrase.base_end - phrase.start == 1
    is_season = YEAR.fullmatch(head.text) and phrase.tokens[phrase.start].text in _YEAR_MODIFIERS
    if head.tag is not Tag.DATE and not is_year and not is_season and not _CALENDAR_WORD.fullmatch(head.text):
        return []
    if get_token(phrase.tokens, phrase.base_end).text in ("to", "through"):
        range_end = find_base_phrase(phrase.tokens, min(phrase.base_end + 1, len(phrase.tokens) - 1))[1]
        return [phrase._replace(end=range_end, answer_end=range_end).replace_with("when", is_adverbial=True)]
    if get_token(phrase.tokens, phrase.base_end).tag is Tag.RELATIVE:
        phrase = phrase._replace(end=phrase.base_end)
    noun = "what year" if is_year else "what date"
    has_noun = is_year or head.tag is Tag.DATE
    if phrase.preposition in ("in", "on", "at", "during") or not phrase.preposition:
        wh_phrases = [phrase.replace_with("when", is_adverbial=True)]
        if has_noun and phrase.preposition:
            wh_phrases.append(phrase.replace_with(f"{phrase.preposition} {noun}", is_adverbial=True))
        return wh_phrases
    if phrase.preposition in ("since", "until", "by", "from"):
        return [phrase.replace_with(f"{phrase.preposition} when", is_adverbial=True)]
    return [phrase.replace_with(noun)] if has_noun else []


def ask_for_quantity(phrase: NounPhrase, first: int, probabilities: Mapping[str, float]) -> list[WhPhrase]:
    """Return "how many", "how much" or "how long" if the predicted span starts at a number, at the index `first`."""
    tokens, start, base_end, end, *_ = phrase
    number_indices = [index for index in range(start, base_end) if tokens[index].tag is Tag.NUMBER]
    if not number_indices or any(token.tag in NOMINAL_TAGS for token in tokens[start : number_indices[0]]):
        return []
    number = tokens[number_indices[0]]
    number_end = number_indices[0] + 1
    while get_token(tokens, number_end).tag is Tag.NUMBER:
        number_end += 1
    if tokens[start].tag is Tag.DETERMINER or first >= number_end or YEAR.fullmatch(number.text):
        return []
    nouns = tokens[number_end:base_end]
    unit = nouns[-1].text if nouns else ""
    quantity = get_span(tokens[start:number_end])
    if "percent" in [noun.text for noun in nouns[:-1]] or (number.text.endswith("%") and nouns):
        percent_end = number_end if number.text.endswith("%") else number_end + 1
        words = [*create_words("how much"), *tokens[percent_end:base_end]]
        return [WhPhrase(start, base_end, words, get_span(tokens[start:percent_end]))]
    if number.text.endswith("%") or unit == "percent":
        words = [*create_words("what percentage"), *tokens[base_end:end]]
        return [WhPhrase(start, end, words, get_span(tokens[start:base_end]))]
    if get_token(tokens, base_end).text in ("to", "through", "or", "and") and end > base_end:
        return []
    # Neither "three times the rate" nor "20 mm straps" is a count.
    is_factor = unit == "times" and get_token(tokens, base_end).tag is Tag.DETERMINER
    if is_factor or any(_MEASURE_UNIT.fullmatch(noun.text) for noun in nouns[:-1]):
        return []
    is_kind_of_day = any(noun.tag is Tag.ADJECTIVE for noun in nouns[:-1]) and not phrase.preposition
    if (
        _DURATION_UNIT.fullmatch(unit)
        and not is_kind_of_day
        and (wh_phrases := _ask_for_duration(phrase, probabilities))
    ):
        return wh_phrases
    if get_token(tokens, end).text in _RELATIVE_TIME_WORDS and get_token(tokens, end + 1).tag not in PHRASE_START_TAGS:
        return []
    if number.text[0] in "$£€" or _MEASURE_UNIT.fullmatch(unit):
        return [_ask_for_amount(phrase)]
    if nouns and nouns[-1].tag is not Tag.CODE and (is_plural(nouns) or nouns[-1].text.endswith("s")):
        return [WhPhrase(start, base_end, [*create_words("how many"), *nouns], quantity)]
    return []


def _ask_for_amount(phrase: NounPhrase) -> WhPhrase:
    """Return "how much", or "how much water" for "2 kg of water", or "how long" for "2 m long"."""
    tokens, start, base_end, end, *_ = phrase
    answer = get_span(tokens[start:base_end])
    next_word = get_token(tokens, base_end).text
    if next_word in _DIMENSIONS:
        return WhPhrase(start, base_end + 1, create_words(f"how {next_word}"), answer)
    if next_word == "of":
        return WhPhrase(start, end, [*create_words("how much"), *tokens[base_end + 1 : end]], answer)
    if phrase.preposition == "at" and tokens[start].text[0] in "$£€":  # "Mileage is paid at $1" gives no "at how much".
        return WhPhrase(start - 1, base_end, create_words("how much"), answer, is_adverbial=True)
    return WhPhrase(start, base_end, create_words("how much"), answer)


def _ask_for_duration(phrase: NounPhrase, probabilities: Mapping[str, float]) -> list[WhPhrase]:
    following = get_token(phrase.tokens, phrase.end)
    if following.text == "ago":
        return [phrase._replace(end=phrase.end + 1, answer_end=phrase.end + 1).replace_with("when", is_adverbial=True)]
    if following.text in _RELATIVE_TIME_WORDS:
        return []
    if phrase.preposition == "for":
        return [phrase.replace_with("how long", is_adverbial=True)]
    if phrase.preposition in ("after", "within"):
        question_word = "how soon" if phrase.preposition == "within" else "after how long"
        return [phrase.replace_with(question_word, is_adverbial=True)]
    if get_token(phrase.tokens, phrase.base_end).text == "of":
        unit = phrase.tokens[phrase.base_end - 1]
        words = [*create_words("how many"), *phrase.tokens[phrase.base_end - 1 : phrase.end]]
        answer = get_span(phrase.tokens[phrase.start : phrase.base_end])
        return [WhPhrase(phrase.start, phrase.end, words, answer)] if unit.text.endswith("s") else []
    is_counted = _COUNTING_WORD.fullmatch(phrase.tokens[phrase.start - 1].text if phrase.start else phrase.verb)
    if phrase.preposition or is_counted or probabilities["What"] > MIN_QUESTION_WORD_PROBABILITY:
        return []
    return [phrase._replace(end=phrase.base_end).replace_with("how long")]
