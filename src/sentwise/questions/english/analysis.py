"""The parse of a document's sentences: tokens, clauses, and resolved pronouns."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from sentwise.facts.channels import QUESTION_WORDS
from sentwise.facts.statements import Statement
from sentwise.questions.answers import Answer
from sentwise.questions.english.clauses import Clause, parse_clauses
from sentwise.questions.english.phrases import find_head, is_role_noun
from sentwise.questions.english.pronouns import PronounResolver
from sentwise.questions.english.scoring import Register
from sentwise.questions.english.tagging import tokenize_sentence
from sentwise.questions.english.tokens import FINITE_TAGS, HONORIFICS, YEAR, Tag, Token, Tokens
from sentwise.questions.english.verbs import is_past_tense
from sentwise.questions.protocols import AnswerSelection

_NON_INITIAL_WORD = re.compile(r"(?<=[\w,] )[^\W\d][\w-]*+(?![./]\w)")
_COMMON_NOUN_ENDING = re.compile(r"(?:[^suia]s|[ts]ion|ment|ing|ity|ness|[ae]nce|ure|age|ed|al|ive|ble|ic|ous|ship)$")
# The group names are defects.
_SCOPE_OPENING = re.compile(r"(?P<inherited_condition>(?:If|When|Otherwise)\b)|(?P<example>For (?:example|instance)\b)")
_MAX_GAP_IN_PARAGRAPH = 1
_MIN_PERSON_PROBABILITY = 0.5
_NARRATIVE_WORD = re.compile(rf"{YEAR.pattern}|I|s?he|his|her|says?")
_RULE_WORDS = frozenset("you your can must should may if".split())
_RULE_WEIGHT = 0.6
_CODE_WEIGHT = 2.5
_MIN_EVENT_FRACTION = 0.35
# The fraction is unreliable in a short passage, which may have this many events fewer.
_EVENT_COUNT_TOLERANCE = 3
_MIN_EVENT_FRACTION_WITH_HEADINGS = 0.5
_MIN_EVENT_COUNT_WITH_HEADINGS = 3
_MIN_CODE_FRACTION = 0.08


class SentenceParse(NamedTuple):
    """The tokens and the main clauses of a sentence."""

    tokens: list[Token]
    clauses: list[Clause]


def compute_question_word_probabilities(selection: AnswerSelection, answer: Answer) -> dict[str, float]:
    """Return the predicted probability of each of `QUESTION_WORDS` for `answer`."""
    logits = selection.prediction.question_word_logits[answer.rank].tolist()  # NumPy is slow on so few values.
    max_logit = max(logits)
    weights = [math.exp(logit - max_logit) for logit in logits]
    total = sum(weights)
    return {word: weight / total for word, weight in zip(QUESTION_WORDS, weights, strict=True)}


def classify_register(parses: Sequence[SentenceParse], *, has_headings: bool) -> Register:
    """Return the register of a document, from its sentences that report events, have code or state rules.

    A document with headings is usually a reference, so it needs a larger fraction of events to be narrative.
    """
    without_code = [parse.tokens for parse in parses if not any(token.tag is Tag.CODE for token in parse.tokens)]
    code_count = len(parses) - len(without_code)
    event_count = sum(1 for tokens in without_code if _reports_event(tokens))
    rule_count = sum(1 for tokens in without_code if any(token.text in _RULE_WORDS for token in tokens))
    min_event_count = (
        max(_MIN_EVENT_FRACTION_WITH_HEADINGS * len(parses), _MIN_EVENT_COUNT_WITH_HEADINGS)
        if has_headings
        else _MIN_EVENT_FRACTION * len(parses) - _EVENT_COUNT_TOLERANCE
    )
    reference_weight = _CODE_WEIGHT * code_count + _RULE_WEIGHT * rule_count
    if event_count >= min_event_count and event_count > reference_weight:
        return Register.NARRATIVE
    return Register.TECHNICAL if code_count >= _MIN_CODE_FRACTION * len(parses) else Register.EXPOSITORY


def _reports_event(tokens: list[Token]) -> bool:
    has_name = any(token.tag is Tag.NAME for token in tokens)
    return any(
        token.tag is Tag.DATE
        or token.text in HONORIFICS
        or _NARRATIVE_WORD.fullmatch(token.text)
        or (token.tag in FINITE_TAGS and is_past_tense(token.text))
        or (token.tag is Tag.AUXILIARY and token.text in ("has", "have") and has_name)
        for token in tokens
    )


class DocumentParser:
    """Parses the sentences of one document, which must be passed in order.

    Args:
        selections: All of the document's selections. Their text shows which sentence-initial words are names.
    """

    def __init__(self, selections: Sequence[AnswerSelection]) -> None:
        self._selections = selections
        self._pronoun_resolver = PronounResolver()
        self._previous_end = 0
        self._scope_defect: str | None = None

    def parse_sentence(self, selection: AnswerSelection) -> SentenceParse:
        """Return the parse of `selection.statement`."""
        statement = selection.statement
        tokens = tokenize_sentence(statement.text, statement.code_spans, selection.prediction, self._is_name)
        clauses = parse_clauses(tokens)
        for clause in clauses:
            clause.is_about_person = _is_person(clause.subject, selection)
        self._mark_inherited_scope(statement, clauses)
        return SentenceParse(tokens, self._pronoun_resolver.resolve_pronouns(statement, clauses))

    def _mark_inherited_scope(self, statement: Statement, clauses: list[Clause]) -> None:
        """Add a defect to the unconditional `clauses` that may continue an earlier sentence's condition or example."""
        if statement.start - self._previous_end > _MAX_GAP_IN_PARAGRAPH:
            self._scope_defect = None
        self._previous_end = statement.end
        for clause in clauses:
            if self._scope_defect and not clause.adverbials:
                clause.defects.append(self._scope_defect)
        if match := _SCOPE_OPENING.match(statement.text):
            self._scope_defect = match.lastgroup

    @cached_property
    def _non_initial_words(self) -> Counter[str]:
        return Counter(_NON_INITIAL_WORD.findall("\n".join(item.statement.text for item in self._selections)))

    def _is_name(self, token: Token, next_token: Token | None) -> bool:
        """Return whether the capitalized, sentence-initial `token` is capitalized elsewhere too."""
        precedes_name = next_token is not None and next_token.tag is Tag.NAME and next_token.text.istitle()
        if precedes_name and (token.tag is Tag.NOUN or token.text in self._non_initial_words):
            return True
        name_count = self._non_initial_words[token.text]
        common_count = self._non_initial_words[token.text.lower()]
        if name_count or common_count:
            return name_count > common_count
        is_modifier = token.tag is not Tag.NOUN or (next_token is not None and next_token.tag is Tag.NOUN)
        is_role = is_role_noun(Token(token.text.lower(), token.tag))
        return not is_modifier and not is_role and not _COMMON_NOUN_ENDING.search(token.text)


def _is_person(subject: Tokens, selection: AnswerSelection) -> bool:
    head = find_head(subject)
    if head.tag is not Tag.NAME or not head.text.istitle():
        return False
    if subject[0].text in HONORIFICS:
        return True
    answer = next((answer for answer in selection.answers if answer.start <= head.start < answer.end), None)
    return (
        answer is not None and compute_question_word_probabilities(selection, answer)["Who"] > _MIN_PERSON_PROBABILITY
    )
