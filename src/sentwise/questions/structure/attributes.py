"""Questions on table cells and key-value items, which ask for an attribute of a subject."""

import re
from collections.abc import Iterator
from random import Random

from sentwise.facts.statements import Statement, Value
from sentwise.facts.statements.goals import has_main_verb, is_imperative
from sentwise.facts.statements.pairs import PROPERTY_KEY
from sentwise.facts.statements.sections import is_identifier
from sentwise.facts.statements.verbs import lowercase_initial
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.subjects import (
    format_owner,
    format_subject,
    has_attribute_noun,
    is_code,
    is_noun_phrase,
    is_transposed,
    is_usable_label,
)
from sentwise.questions.structure.wording import (
    PLATFORM,
    convert_to_first_person,
    format_common_noun,
    get_heading_title,
    is_plural,
    iter_candidates,
    select_copula,
)
from sentwise.questions.structure.yes_no import iter_boolean_questions, iter_verification_questions, parse_boolean

_KNOWN_ATTRIBUTE_SCORE = 0.9
_COUNT_SCORE = 0.8
_UNKNOWN_ATTRIBUTE_SCORE = 0.65
_LOW_SCORE = 0.4
_MAX_VALUE_LENGTH = 160
_MAX_HEADER_WORD_COUNT = 7
_EMPTY_VALUE = re.compile(
    r"(?i)(?:n/?a|tbd|tba|todo|\?+|.*\bsee .*|same as .*|link|here|#\d+|sha\d+-.*|.*\[\[.*|.*:|\W*|\(none\))\.?"
)
_IGNORED_ATTRIBUTE = re.compile(
    r"(?i)(?:comments?|notes?|remarks?|details?|examples?|links?|references?|see also|more.*|docs?|documentation|#|"
    r"no\.?|available languages|related .*s|"
    r"issue|discussion|source|output|result|before|after|other|.* (?:to|with|by|in|on|for|of|from|as|if))"
)
_LIMIT_ATTRIBUTE = re.compile(r"(?i)(?:default )?(?:limit|quota|max(?:imum)?|value|)s?|default")
_LIMIT_WORD = re.compile(r"(?i)\b(?:limits?|quotas?)\b")
_QUANTITY_LABEL = re.compile(r"(?i)(?:max(?:imum)?|min(?:imum)?|total|number)\b")
_QUANTITY_DESCRIPTION = re.compile(r"The (?:maximum|minimum|total|number)\b")
_HOW_TO_HEADER = re.compile(r"how to (?P<verb>\w+)(?: it)?")
_BRACKETED_TYPE = re.compile(r"[{<](?P<type>(?<=\{)[^{}]+|[^<>]+(?=>(?! \|)))[}>]")
_UNINFORMATIVE_TYPE = re.compile(r"(?i)void|undefined|none|any|object|function|promise(?:<void>)?")
_NOUN_SUFFIXES = ("ion", "ment", "ity", "ance", "ence", "ture")
_MEASURE = re.compile(r"(?:\w+ )?(?:size|weight|width|height|time|duration|speed)")
_BARE_NUMBER = re.compile(r"[\d.,]+")
# A value in a notation that the document explains elsewhere, such as "V:0, I:6".
_CODED_VALUE = re.compile(r"\b[A-Z]:\d|\A\W+\Z|\A[A-Za-z]\Z")
_COUNT = re.compile(r"\d[\d,]*(?: per .*)?")
_NOUN_BY_LABEL = {
    "default": "default value",
    "defaults": "default value",
    "max": "maximum",
    "min": "minimum",
    "since": "first version",
    "allowed": "allowed value",
}


def iter_table_questions(statement: Statement, rng: Random) -> Iterator[QuestionCandidate]:
    """Yield the questions for a table cell."""
    attribute = statement.attribute.rstrip("?")
    if not _has_usable_value(statement) or not is_usable_label(attribute) or _IGNORED_ATTRIBUTE.fullmatch(attribute):
        return
    # Such a header is the first row of a table that has none.
    is_description = len(attribute.split()) > _MAX_HEADER_WORD_COUNT
    if not statement.subject or is_description or any(": -" in condition for condition in statement.conditions):
        return
    if parse_boolean(statement) is not None:
        yield from iter_boolean_questions(statement)
        return
    if _LIMIT_ATTRIBUTE.fullmatch(attribute) and (phrases := _format_quantity_phrases(statement)):
        yield from _iter_value_questions(statement, phrases, "table", _KNOWN_ATTRIBUTE_SCORE, rng)
    elif is_transposed(statement):
        yield from _iter_attribute_questions(statement, statement.subject, attribute, rng)
    elif subject := format_subject(statement):
        yield from _iter_attribute_questions(statement, attribute, subject, rng)


def iter_key_value_questions(statement: Statement, rng: Random) -> Iterator[QuestionCandidate]:
    """Yield the questions for a key-value item."""
    key = statement.subject
    if not _has_usable_value(statement) or not is_usable_label(key) or _IGNORED_ATTRIBUTE.fullmatch(key):
        return
    if is_code(statement, key) or (
        key.islower() and _BRACKETED_TYPE.match(statement.values[0].text)
    ):  # A name such as `size` is a parameter, and not an attribute.
        return
    if parse_boolean(statement) is not None:
        yield from iter_boolean_questions(statement)
        return
    heading_title = get_heading_title(statement)
    owner = format_owner(statement)
    if key in ("Returns", "Type") and owner:
        yield from _iter_type_questions(statement, owner)
        return
    phrases = _format_quantity_phrases(statement)
    if not phrases and has_attribute_noun(key) and (owner or " " in key):
        phrases = [f"the {_format_attribute(key)}"]
    if phrases:
        phrases = [f"{phrase} for {owner}" if owner else phrase for phrase in phrases]
    elif PROPERTY_KEY.match(f"{key}: "):
        return
    elif has_attribute_noun(heading_title) and is_usable_label(heading_title) and not is_plural(heading_title):
        preposition = "on" if PLATFORM.search(key) else "for"
        phrases = [f"the {format_common_noun(heading_title)} {preposition} {key}"]
    yield from _iter_value_questions(statement, phrases, "key_value", _KNOWN_ATTRIBUTE_SCORE, rng)


def _iter_attribute_questions(statement: Statement, label: str, owner: str, rng: Random) -> Iterator[QuestionCandidate]:
    """Yield the questions for the attribute `label` of the noun phrase `owner`."""
    answer = statement.values[0]
    noun = convert_to_first_person(_format_attribute(label)).removeprefix("my ")
    is_count = is_plural(noun) and bool(_COUNT.fullmatch(answer.text) or answer.text.lower() == "unlimited")
    if how_to := _HOW_TO_HEADER.fullmatch(noun):
        yield from iter_candidates(statement, [f"How do I {how_to['verb']} {owner}"], answer, "table", _COUNT_SCORE)
    elif has_attribute_noun(label) and not is_count:
        phrase = f"the {noun} {'on' if PLATFORM.fullmatch(owner) else 'for'} {owner}"
        lacks_unit = _MEASURE.fullmatch(noun) and _BARE_NUMBER.fullmatch(answer.text)
        score = _LOW_SCORE if lacks_unit else _KNOWN_ATTRIBUTE_SCORE
        yield from _iter_value_questions(statement, [phrase], "table", score, rng)
    elif not is_noun_phrase(noun) or is_identifier(noun) or _CODED_VALUE.search(answer.text):
        return
    elif is_count and " per " not in noun and not is_plural(owner):
        yield from iter_candidates(statement, [f"How many {noun} does {owner} have"], answer, "table", _COUNT_SCORE)
    else:
        phrase = f"the number of {noun} for {owner}" if is_count else f"the {noun} for {owner}"
        # An unknown word is often a name, as in a benchmark, and the cell then needs the table's caption.
        may_be_name = noun.isalpha() and not is_count and not noun.endswith(_NOUN_SUFFIXES)
        score = _LOW_SCORE if may_be_name else _UNKNOWN_ATTRIBUTE_SCORE
        yield from _iter_value_questions(statement, [phrase], "table", score, rng)


def _iter_type_questions(statement: Statement, owner: str) -> Iterator[QuestionCandidate]:
    """Yield the question for the type or the return value of `owner`. The brackets around a type are dropped."""
    answer = statement.values[0]
    if match := _BRACKETED_TYPE.match(answer.text):
        offset = statement.text.rfind(answer.text)
        span = statement.get_document_span(offset + match.start("type"), offset + match.end("type"))
        answer = Value(match["type"], *span) if span else answer
    if _UNINFORMATIVE_TYPE.fullmatch(answer.text):
        return
    wording = f"What does {owner} return" if statement.subject == "Returns" else f"What is the type of {owner}"
    yield from iter_candidates(statement, [wording], answer, "key_value", _UNKNOWN_ATTRIBUTE_SCORE)


def _has_usable_value(statement: Statement) -> bool:
    value = statement.values[0].text
    return len(value) <= _MAX_VALUE_LENGTH and not _EMPTY_VALUE.fullmatch(value)


def _format_attribute(label: str) -> str:
    return _NOUN_BY_LABEL.get(label.lower(), format_common_noun(label).removeprefix("the "))


def _format_quantity_phrases(statement: Statement) -> list[str]:
    """Return the noun phrases for a limit that the subject or the description names, such as "Tags per queue"."""
    label = format_common_noun(statement.subject)
    value = statement.values[0].text
    if not any(map(str.isdigit, value)) or is_code(statement, statement.subject):
        return []
    default = "default " if "default" in statement.attribute.lower() else ""
    if _QUANTITY_DESCRIPTION.match(statement.description) and not statement.attribute.lower().startswith("max"):
        return [
            f"the {default}{convert_to_first_person(lowercase_initial(statement.description.removeprefix('The ')))}"
        ]
    if _QUANTITY_LABEL.match(label) and " " in label:
        return [f"the {default}{label}"]
    is_limit = _LIMIT_WORD.search(" ".join((statement.title, *statement.heading_path, statement.attribute)))
    if not is_limit or not is_usable_label(label) or has_main_verb(label):
        return []
    if is_plural(label) and _COUNT.fullmatch(value):
        return [f"the {default}maximum number of {label}", f"the {default}limit on {label}"]
    is_unnamed_limit = not _LIMIT_WORD.search(label) and " per " in label and not is_imperative(label)
    return [f"the {default}limit on {label}"] if is_unnamed_limit else []


def _iter_value_questions(
    statement: Statement, phrases: list[str], kind: str, score: float, rng: Random
) -> Iterator[QuestionCandidate]:
    """Yield "What is ...?" for each of the noun `phrases`, and sometimes a yes/no question on the first."""
    answer: Value = statement.values[0]
    wordings = [f"What {select_copula(phrase)} {phrase}" for phrase in phrases]
    yield from iter_candidates(statement, wordings, answer, kind, score)
    if phrases and score == _KNOWN_ATTRIBUTE_SCORE:
        yield from iter_verification_questions(statement, phrases[0], rng)
