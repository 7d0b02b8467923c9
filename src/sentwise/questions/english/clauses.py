"""Sentence simplification: a tagged sentence becomes independent clauses, each with its conditions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from sentwise.facts.statements import Statement
from sentwise.questions.english.appositions import iter_appositions
from sentwise.questions.english.phrases import (
    PHRASE_START_TAGS,
    find_base_phrase,
    find_list_end,
    get_token,
)
from sentwise.questions.english.predicates import find_main_verb, split_predicate, split_reason, trim_predicate
from sentwise.questions.english.recommendations import rewrite_recommendation
from sentwise.questions.english.segments import Segment, remove_asides, split_segments, strip_discourse_markers
from sentwise.questions.english.tokens import (
    COPULAS,
    FINITE_TAGS,
    MODALS,
    Tag,
    Token,
    Tokens,
    join_tokens,
)

_ADVERBIAL_START_TAGS = frozenset((Tag.PREPOSITION, Tag.SUBORDINATOR, Tag.PARTICIPLE, Tag.ADVERB, Tag.DATE))
_ADVERBIAL_START_WORDS = frozenset(("last", "next", "due", "prior", "should"))
# A concession or a cause can be omitted without making the main clause false.
_OMISSIBLE_ADVERBIAL = re.compile(
    r"(?:although|though|even though|despite|unlike|like|as with|because|in addition to"
    r"|instead of|rather than|apart from|aside from|since (?:the|it|you|this|an?)|similar to|besides|whereas"
    r"|as (?:\w+ly )?\w+(?:ed|wn|en)|as you)\b"
)
# An imperative after one of these says what to do on that occasion.
OCCASION_WORDS = frozenset(("before", "after", "during"))
_REPORTING_VERBS = frozenset("said says noted explained stated argued".split())
_MAX_SPEAKER_TOKENS = 6


class Referent(NamedTuple):
    """An earlier subject, to which a pronoun or a description refers.

    Attributes:
        tokens: Its tokens, without offsets.
        text: Its text.
        document_span: Its (start, end) offsets in the document.
        statement: The statement that contains it.
    """

    tokens: Tokens
    text: str
    document_span: tuple[int, int]
    statement: Statement


@dataclass(slots=True, eq=False)
class Clause:
    """A main clause with one finite verb.

    Attributes:
        adverbials: The introductory phrases and clauses, without their commas.
        subject: The subject, without apposition. For an imperative, it is an added "you".
        adverbs: The adverbs between the subject and the verb.
        verb: The finite verb. For an imperative, it is an added "should".
        predicate: What follows the verb, without non-restrictive modifiers.
        label: The phrase before a colon that restricts the clause, as in "Windows: the path is ...".
        reason: The final phrase that starts with "because". It is not part of `predicate`.
        is_directive: Whether it is an imperative with no purpose or condition.
        is_about_person: Whether the subject is a person's name.
        source_subject: The subject in the source, if it was replaced.
        referent: What `source_subject` refers to.
        defects: The names of the uncertain steps in the parse. See `scoring.DEFECT_FACTORS`.
    """

    adverbials: list[Tokens]
    subject: Tokens
    adverbs: Tokens
    verb: Token
    predicate: Tokens
    label: str = ""
    reason: Tokens = ()
    is_directive: bool = False
    is_about_person: bool = False
    source_subject: Tokens = ()
    referent: Referent | None = None
    defects: list[str] = field(default_factory=list)

    @property
    def is_copular(self) -> bool:
        """Whether the main verb is a form of "be" that a noun phrase or an adjective follows."""
        words = [token for token in (self.verb, *self.predicate[:4]) if token.tag not in (Tag.ADVERB, Tag.NEGATION)]
        is_infinitive = self.verb.text in MODALS and get_token(words, 1).text == "be"
        complement = get_token(words, 2 if is_infinitive else 1)
        return (is_infinitive or self.verb.text in COPULAS) and complement.tag in PHRASE_START_TAGS

    @property
    def is_imperative(self) -> bool:
        """Whether the source is an imperative."""
        return self.verb.text == "should" and self.verb.start < 0


def parse_clauses(tokens: Tokens) -> list[Clause]:
    """Return the main clauses of a sentence in order, followed by those of its appositions."""
    clauses: list[Clause] = []
    for segment in split_segments(tokens):
        inherited = clauses[-1].adverbials if clauses and segment.is_coordinated else []
        segment_clauses = list(_parse_segment(segment, inherited))
        if segment.is_coordinated:
            for clause in segment_clauses:
                clause.defects.append("second_clause")
        if segment.is_lead_in and segment_clauses:
            segment_clauses[-1].defects.append("lead_in")
        clauses += segment_clauses
    for subject, verb, predicate in iter_appositions(remove_asides(tokens)):
        clauses += _simplify_predicate(Clause([], subject, [], verb, predicate, defects=["apposition"]))
    return clauses


def _parse_segment(segment: Segment, inherited_adverbials: list[Tokens]) -> Iterator[Clause]:
    adverbials, tokens = _split_adverbials(segment.tokens)
    adverbials = adverbials or inherited_adverbials
    tokens = rewrite_recommendation(tokens)
    if not tokens:
        return
    if _is_imperative(tokens):
        predicate = tokens[1:] if tokens[0].text in ("do", "always") else tokens
        clause = Clause(adverbials, [Token("you", Tag.PRONOUN)], [], Token("should", Tag.AUXILIARY), predicate)
        clause.defects.append("imperative")
        clause.is_directive = not _has_purpose_or_condition(adverbials, tokens)
        yield from _simplify_predicate(replace(clause, label=segment.label))
        return
    is_permission = any(token.text in ("can", "may") for token in tokens)
    if tokens[0].text == "only" and is_permission and tokens[1].tag is not Tag.NUMBER:
        tokens = tokens[1:]  # "Only the owner can close it" says who can.
    verb_index = find_main_verb(tokens)
    if not verb_index or tokens[0].tag not in PHRASE_START_TAGS | {Tag.PARTICIPLE}:
        return
    subject_end = verb_index
    while subject_end > 1 and tokens[subject_end - 1].tag in (Tag.ADVERB, Tag.NEGATION):
        subject_end -= 1
    verb = tokens[verb_index]
    subject = _remove_apposition(tokens[:subject_end])
    if not subject or (len(subject) > 1 and subject[-1].tag in (Tag.PREPOSITION, Tag.CONJUNCTION, Tag.DETERMINER)):
        return
    if len(subject) == 1 and subject[0].text.lower() == "default":
        subject = [Token("the", Tag.DETERMINER), replace(subject[0], text="default", tag=Tag.NOUN)]
    clause = Clause(adverbials, subject, tokens[subject_end:verb_index], verb, tokens[verb_index + 1 :], segment.label)
    if any(token.is_main_verb for token in tokens) and not verb.is_main_verb:
        clause.defects.append("uncertain_verb")
    if _is_uncertain_subject(subject, tokens[:subject_end], has_adverbials=bool(adverbials)):
        clause.defects.append("uncertain_subject")
    yield from _parse_reported_speech(clause) if verb.text in _REPORTING_VERBS else _simplify_predicate(clause)


def _is_uncertain_subject(subject: Tokens, source: Tokens, *, has_adverbials: bool) -> bool:
    """Return whether the tokens `source`, which `subject` simplifies, may contain more than a subject."""
    if source[-1].tag is Tag.COMMA and not any(token.tag is Tag.COMMA for token in source[:-1]):
        return True
    return any(
        token.tag is Tag.COMMA and (has_adverbials or not find_list_end(subject, index))
        for index, token in enumerate(subject)
    )


def _is_imperative(tokens: Tokens) -> bool:
    if tokens[0].text == "do" and get_token(tokens, 1).text == "not":
        return True
    if tokens[0].text in ("never", "always"):
        return get_token(tokens, 1).tag in (Tag.BARE_VERB, Tag.VERB)
    # "Say" introduces an example, as in "If the file is large, say 2 GB, ...".
    return (
        tokens[0].tag in (Tag.BARE_VERB, Tag.VERB)
        and tokens[0].text != "say"
        and not tokens[0].text.endswith(("ed", "s"))
    )


def _has_purpose_or_condition(adverbials: list[Tokens], imperative: Tokens) -> bool:
    """Return whether `imperative` makes sense outside its procedure."""
    tokens = [*(token for adverbial in adverbials for token in adverbial), *imperative]
    return tokens[0].text in OCCASION_WORDS or any(
        token.text in ("if", "when", "unless") or (token.text == "to" and next_token.tag is Tag.BARE_VERB)
        for token, next_token in pairwise(tokens)
    )


def _split_adverbials(tokens: Tokens) -> tuple[list[Tokens], Tokens]:
    """Return the introductory phrases that the clause needs, and the remaining tokens."""
    adverbials = []
    tokens = strip_discourse_markers(tokens)
    while tokens and (tokens[0].tag in _ADVERBIAL_START_TAGS or tokens[0].text in _ADVERBIAL_START_WORDS):
        end = _find_adverbial_end(tokens)
        if end is None:
            break
        is_cause = tokens[0].tag is Tag.SUBORDINATOR and tokens[0].text == "as" and get_token(tokens, 2).text != "as"
        if not is_cause and not _OMISSIBLE_ADVERBIAL.match(join_tokens(tokens[:3])):
            adverbials.append(tokens[:end])
        tokens = strip_discourse_markers(tokens[end + 1 :] if tokens[end].tag is Tag.COMMA else tokens[end:])
    return adverbials, tokens


def _find_adverbial_end(tokens: Tokens) -> int | None:
    """Return the index of the comma or the subject that ends the introductory phrase of `tokens`."""
    is_subordinate = tokens[0].text == "should" or any(token.tag is Tag.SUBORDINATOR for token in tokens[:2])
    for index, token in enumerate(tokens[1:], 1):
        if token.tag in FINITE_TAGS and token.is_main_verb and not is_subordinate:
            break
        is_continued = get_token(tokens, index + 1).tag is Tag.CONJUNCTION
        if token.tag is not Tag.COMMA or is_continued or tokens[index - 1].tag is Tag.SUBORDINATOR:
            continue
        remainder = strip_discourse_markers(tokens[index + 1 :])
        list_end = find_list_end(tokens, index)
        if not remainder or (list_end and get_token(tokens, list_end).tag is Tag.COMMA):
            continue
        starts_phrase = remainder[0].tag in PHRASE_START_TAGS | _ADVERBIAL_START_TAGS
        if remainder[0].text not in ("such", "e.g.", "i.e.", "like", "including") and (
            _is_imperative(remainder) or (starts_phrase and find_main_verb(remainder))
        ):
            return index
    if tokens[0].tag is Tag.PREPOSITION and len(tokens) > 2 and tokens[1].tag in PHRASE_START_TAGS:
        end = 2 if tokens[1].tag in (Tag.NUMBER, Tag.DATE) else find_base_phrase(tokens, 1)[1]
        if get_token(tokens, end).tag in PHRASE_START_TAGS:
            return end
    return None


def _remove_apposition(subject: Tokens) -> Tokens:
    """Return the name in "Ada Byron, a mathematician,"."""
    if subject[-1].tag is not Tag.COMMA:
        return subject
    comma_index = next(index for index, token in enumerate(subject) if token.tag is Tag.COMMA)
    core = subject[:comma_index]
    apposition = subject[comma_index + 1 : -1]
    is_place = len(apposition) > 0 and all(token.tag is Tag.NAME for token in [*core[-1:], *apposition])
    if is_place or get_token(apposition, 0).text in ("if", "when", "unless", "except", "only", "not"):
        return subject
    return core


def _parse_reported_speech(clause: Clause) -> list[Clause]:
    """Return the clauses of "X said that ...", each introduced by "according to X"."""
    if len(clause.subject) > _MAX_SPEAKER_TOKENS:
        return []
    content = clause.predicate[1:] if get_token(clause.predicate, 0).text == "that" else clause.predicate
    attribution = [Token("according", Tag.PREPOSITION), Token("to", Tag.PREPOSITION), *clause.subject]
    if get_token(content, 0).tag not in PHRASE_START_TAGS or clause.subject[0].tag is Tag.PRONOUN:
        return []
    return [
        replace(reported, adverbials=[attribution, *reported.adverbials], defects=[*reported.defects, "reported"])
        for reported in parse_clauses(content)
    ]


def _simplify_predicate(clause: Clause) -> Iterator[Clause]:
    """Yield one clause for each coordinated predicate of `clause`, without non-restrictive modifiers."""
    for index, (adverbs, verb, predicate) in enumerate(split_predicate(clause.adverbs, clause.verb, clause.predicate)):
        trimmed, defects = trim_predicate(predicate)
        trimmed, reason = split_reason(trimmed)
        if index > 0:
            defects.append("second_predicate")
        if trimmed:
            yield replace(
                clause, adverbs=adverbs, verb=verb, predicate=trimmed, reason=reason, defects=clause.defects + defects
            )
