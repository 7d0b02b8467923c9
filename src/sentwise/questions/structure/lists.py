"""Questions whose answer is all the items of a list."""

import re
from collections.abc import Iterator

from sentwise.facts.statements import Statement, Value
from sentwise.facts.statements.goals import has_main_verb
from sentwise.facts.statements.sections import is_identifier
from sentwise.facts.statements.verbs import find_base_form, lowercase_initial
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.subjects import format_owner, format_term
from sentwise.questions.structure.wording import (
    convert_to_first_person,
    format_common_noun,
    is_plural,
    iter_candidates,
    join_values,
)

_SENTENCE_SCORE = 0.85
_LABEL_SCORE = 0.75
_MAX_ANSWER_LENGTH = 350
_MAX_LABEL_WORD_COUNT = 6
_MAX_ITEM_WORD_COUNT = 8
_CONNECTIVE = re.compile(
    r"\A(?:Currently|Additionally|In addition|Specifically|Also|However|At present), (?P<initial>.)"
)
_QUANTIFIER = (
    r"(?:(?:any|one|all|each|either) of )?"
    r"(?:the following|these|two|three|four|five|six|several|a few|a number of|multiple)(?: (?:two|three|four|five))?"
)
_NOUN = r"(?P<noun>(?:[\w/-]+ ){0,3}?[\w-]+s(?: of(?: [\w-]+){1,2}?)?)"
_SUBJECT = r"(?P<subject>[^,;:]{1,60}?)"
_AUXILIARY = r"(?P<auxiliary>is|are|can|must|may|should|will|cannot)"
_PREPOSITION = r"(?:of|on|to|in|for|from|by)"
_LIST_VERB = r"(?:supports|includes|requires|contains|provides|accepts|covers|offers)"
# The question template for each form of lead-in. `verb` is the base form of the group `third_person`.
_TEMPLATE_BY_LEAD_IN = {
    rf"(?:The following|These(?= .*:)) {_NOUN} (?P<rest>(?:are|can|cannot|must|have|require)\b[^,;:]*?)(?<! ways)": (
        "Which {noun} {rest}"
    ),
    r"The following (?:are|is a list of) (?:the )?(?P<plural>[^,;:]+?)": "What are the {plural}",
    rf"There are {_QUANTIFIER} {_NOUN}(?P<rest> (?:to|for|in|of) [^,;:]+?)?": "What are the {noun}{rest}",
    rf"{_SUBJECT} {_AUXILIARY} (?P<rest>[^,;:]+?) {_QUANTIFIER} {_NOUN}": "Which {noun} {auxiliary} {subject} {rest}",
    rf"{_SUBJECT} (?P<third_person>\w+s)(?P<rest>(?: [^,;:]+?)? {_PREPOSITION})? {_QUANTIFIER} {_NOUN}": (
        "Which {noun} does {subject} {verb}{rest}"
    ),
    r"(?:The )?(?P<plural>[^,;:]{1,80}?) (?:are|include)(?: the following)?": "What are the {plural}",
    rf"{_SUBJECT} (?P<third_person>{_LIST_VERB})(?: the following)?": "What does {subject} {verb}",
    rf"{_SUBJECT} (?P<auxiliary>does|do|will|must|may) not (?P<rest>[a-z]+)": "What {auxiliary} {subject} not {rest}",
    r"You (?:will )?need(?: the following)?(?P<rest> to [^,;:]+)": "What do I need{rest}",
    r"To (?P<rest>[^,;:]+), you (?:will )?need(?: the following)?": "What do I need to {rest}",
    r"To (?P<rest>[^,;:]+), (?:use|do) (?:any|one) of the following(?: \w+)?": "What are the ways to {rest}",
}
_TEMPLATES = [
    (re.compile(pattern + r"(?: as follows)?[:.]?"), template) for pattern, template in _TEMPLATE_BY_LEAD_IN.items()
]
_DEFAULT_ITEM = re.compile(r"(?P<value>\S+) \((?:the )?[Dd]efault\)")
_STRANDED_PREPOSITION = re.compile(r"Which (?P<rest>.+) (?P<preposition>in|for|under|on|at)")
_VAGUE_NOUN = re.compile(
    r"(?i)(?:\w+ )?(?:resources|values|properties|things|steps|examples|notes|items|points|details|ways|cases|"
    r"changes|fixes|links|topics|tips|"
    r"commits|contributors|features|options|parameters|arguments|returns|others|thanks|authors|updates|improvements)"
)
_DETERMINED_SUBJECT = re.compile(r"(?:The|An?|Each|Every|All|Your|You|We|Our)\b")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z-]*|[A-Z]+s?")
_COMPLEX_PREDICATE = re.compile(r"\b(?:an?|either|having|containing)\b")
_SUBORDINATOR = re.compile(
    r"(?i)\b(?:if|when|because|while|since|although|and|but|which|that|there|here|some|now|then|also|either|as|each)\b"
)


def iter_list_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the question that the lead-in of a list implies."""
    yield from _iter_default_questions(statement)
    has_comma = any("," in value.text for value in statement.values)
    answer = join_values(statement.values, "; " if has_comma else ", ")
    if len(statement.values) == 1 or len(answer.text) > _MAX_ANSWER_LENGTH or re.search(r"\[[ xX]\]", answer.text):
        return
    has_short_items = all(len(value.text.split()) <= _MAX_ITEM_WORD_COUNT for value in statement.values)
    lead_in = _CONNECTIVE.sub(lambda match: match["initial"].upper(), statement.subject)
    if wording := _convert_sentence(lead_in):
        yield from iter_candidates(statement, [convert_to_first_person(wording)], answer, "list", _SENTENCE_SCORE)
    elif has_short_items and (wording := _convert_label(statement, lead_in.rstrip(":"))):
        yield from iter_candidates(statement, [wording], answer, "list", _LABEL_SCORE)


def _iter_default_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the question for the item that is marked "(default)", in a list of the values of an option."""
    lead_in_names = (statement.text[start:end] for start, end in statement.code_spans if end <= len(statement.subject))
    owner = format_term(next(lead_in_names, statement.term))
    defaults = [(item, match["value"]) for item in statement.values if (match := _DEFAULT_ITEM.fullmatch(item.text))]
    if len(defaults) != 1 or not is_identifier(owner):
        return
    [(item, value)] = defaults
    start = statement.text.rfind(item.text)
    if span := statement.get_document_span(start, start + len(value)):
        wordings = [f"What is the default value for {owner}"]
        yield from iter_candidates(statement, wordings, Value(value, *span), "key_value", _SENTENCE_SCORE)


def _convert_sentence(lead_in: str) -> str | None:
    for pattern, template in _TEMPLATES:
        if not (match := pattern.fullmatch(lead_in)):
            continue
        fields = match.groupdict("")
        subject = fields.get("subject") or fields.get("plural", "")
        is_complex = "auxiliary" in fields and _COMPLEX_PREDICATE.search(fields["rest"])
        if is_complex or _SUBORDINATOR.search(f"{subject} {fields.get('noun', '')}") or has_main_verb(subject):
            continue
        if "third_person" in fields:
            fields["verb"] = (
                "have" if match["third_person"] == "has" else find_base_form(match["third_person"], "s") or ""
            )
            if not fields["verb"]:
                continue
        if "plural" in fields:
            if not is_plural(subject) or _VAGUE_NOUN.fullmatch(subject):
                continue
            fields["plural"] = format_common_noun(subject)
        is_common_noun = _DETERMINED_SUBJECT.match(subject) or is_plural(subject) or " in the " in subject
        if is_common_noun:
            fields["subject"] = lowercase_initial(subject)
        return _front_preposition(template.format_map(fields))
    return None


def _front_preposition(question: str) -> str:
    """Turn "Which files is it stored in" into "In which files is it stored"."""
    match = _STRANDED_PREPOSITION.fullmatch(question)
    if match is None:
        return question
    return f"{match['preposition'].capitalize()} which {match['rest']}".replace("In which ways", "How")


def _convert_label(statement: Statement, label: str) -> str | None:
    """Return the question for a lead-in or heading that is a plural noun phrase, such as "Supported formats"."""
    words = label.split()
    has_verb = has_main_verb(label) or any(find_base_form(word, "s") for word in words[:-1])
    is_noun_phrase = all(_PLAIN_WORD.fullmatch(word) for word in words) and not has_verb
    if not is_noun_phrase or len(words) > _MAX_LABEL_WORD_COUNT or not is_plural(label) or _VAGUE_NOUN.fullmatch(label):
        return None
    if find_base_form(words[0], "ing") or "and" in words or "also" in words or _DETERMINED_SUBJECT.match(label):
        return None
    owner = format_owner(
        statement._replace(heading_path=tuple(title for title in statement.heading_path if title != label))
    )
    if owner is None and len(words) == 1:
        return None
    return f"What are the {format_common_noun(label)}" + (f" for {owner}" if owner else "")
