"""The defects that all questions on a clause share."""

import re
from collections.abc import Iterator

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.phrases import get_token
from sentwise.questions.english.tokens import CLAUSE_OPENER_TAGS, FINITE_TAGS, VERB_TAGS, Tag, Tokens, join_tokens
from sentwise.questions.english.verbs import is_past_tense

_HEDGES = frozenset("might could would probably perhaps sometimes want wish like".split())
_EXAMPLE_OPENING = re.compile(r"for (?:example|instance)|e\.g\.|now\b|our\b")
_DOCUMENT_NOUNS = frozenset(
    "documentation docs guide tutorial chapter diagram example examples screenshot snippet paragraph topics".split()
)
_QUANTIFIERS = frozenset("some most many any none other".split())


def iter_clause_defects(clause: Clause) -> Iterator[str]:
    """Yield the names of the defects of `clause` that its parse did not record."""
    subject = clause.subject
    adverbials = clause.adverbials
    if _has_extra_verb(clause.predicate) or _has_extra_verb(subject):
        yield "extra_verb"
    ends_early = any(adverbial[-1].tag is Tag.PREPOSITION for adverbial in adverbials)
    if ends_early or any(map(_has_incomplete_clause, (subject, clause.predicate, *adverbials))):
        yield "incomplete_clause"
    is_modal_perfect = clause.verb.text == "should" and join_tokens(clause.predicate[:2]) == "have been"
    if is_past_tense(clause.verb.text) or is_modal_perfect:
        yield "past_tense"
    openings = [adverbial[0] for adverbial in adverbials]
    if any(token.text in _HEDGES for token in (*openings, clause.verb, *clause.adverbs, *clause.predicate[:2])):
        yield "hedged"
    if any(_EXAMPLE_OPENING.match(join_tokens(part[:2])) for part in (*adverbials, subject)):
        yield "example"
    if any(token.text in _DOCUMENT_NOUNS for part in (subject, clause.predicate, *adverbials) for token in part):
        yield "self_reference"
    if clause.verb.text == "will" and not adverbials:
        yield "prediction"
    if subject[0].text in _QUANTIFIERS:
        yield "quantified_subject"


def _has_incomplete_clause(tokens: Tokens) -> bool:
    """Return whether `tokens` end with a subordinate clause that has a subject and no verb."""
    for index in reversed(range(len(tokens))):
        if tokens[index].tag in VERB_TAGS:
            return False
        if tokens[index].tag in CLAUSE_OPENER_TAGS:
            return get_token(tokens, index + 1).tag in (Tag.DETERMINER, Tag.PRONOUN, Tag.NOUN, Tag.NAME)
    return False


def _has_extra_verb(phrase: Tokens) -> bool:
    """Return whether `phrase` has a finite verb that no conjunction or relative clause accounts for."""
    for token in phrase:
        if token.tag in CLAUSE_OPENER_TAGS or token.tag is Tag.PRONOUN:
            return False
        if token.tag in FINITE_TAGS:
            return True
    return False
