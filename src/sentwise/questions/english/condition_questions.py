"""Questions whose answer is a condition, its consequence, a reason or a method."""

import re
from collections.abc import Iterator

from sentwise.questions.english.clauses import OCCASION_WORDS, Clause
from sentwise.questions.english.phrases import (
    find_adjunct_start,
    get_token,
    has_clause,
)
from sentwise.questions.english.rendering import (
    QuestionDraft,
    attach_adverbials,
    create_words,
    get_span,
    invert_clause,
    remove_connective_adverbs,
)
from sentwise.questions.english.tokens import FINITE_TAGS, NOMINAL_TAGS, VERB_TAGS, Tag, Token, Tokens
from sentwise.questions.english.verbs import VocabularyTest

_MAX_CONDITION_SUBJECT_TOKENS = 10
_CONDITION_WORDS = frozenset(("if", "when", "whenever", "once"))
_INDIRECT_QUESTION_VERB = re.compile(r"(?:check|see|know|test|tell|ask|determine|decide|indicate|detect|verify)s?")
_INTENTION_WORDS = frozenset("want need wish prefer looking concerned interested".split())
_PURPOSE_VERBS = frozenset("avoid prevent ensure reduce improve protect minimize".split())


def draft_condition_questions(clause: Clause, is_in_vocabulary: VocabularyTest) -> Iterator[QuestionDraft]:
    """Yield the questions on the subordinate clauses of `clause`."""
    if not clause.is_directive:
        yield from _ask_for_consequence(clause)
        yield from _ask_for_adjunct(clause, is_in_vocabulary)
    if draft := _ask_for_reason(clause, is_in_vocabulary):
        yield draft


def _ask_for_reason(clause: Clause, is_in_vocabulary: VocabularyTest) -> QuestionDraft | None:
    """Ask "Why" if `clause` ends with "because"."""
    if len(clause.reason) <= 2:
        return None
    follows_comma = clause.reason[0].start > clause.predicate[-1].end + 1
    if clause.is_directive and not follows_comma:  # "Do not remove it because it is old" gives no reason for the rule.
        return None
    question = [*create_words("why"), *invert_clause(clause, clause.predicate, is_in_vocabulary)]
    return QuestionDraft("reason", attach_adverbials(question, clause.adverbials), get_span(clause.reason), clause)


def _ask_for_consequence(clause: Clause) -> Iterator[QuestionDraft]:
    """Ask "What happens if ...?" for "If ..., CLAUSE", and "What should I do if ...?" for an imperative."""
    if not clause.adverbials or "second_predicate" in clause.defects or clause.is_copular:
        return
    *others, condition = clause.adverbials
    is_condition = condition[0].text in _CONDITION_WORDS and any(token.tag in FINITE_TAGS for token in condition)
    is_occasion = clause.is_imperative and condition[0].text in OCCASION_WORDS and len(condition) > 2
    if not is_condition and not is_occasion:
        return
    if clause.is_imperative:
        opening, answer = "what should I do", clause.predicate
    elif clause.subject[0].text == "you" and clause.verb.text in ("can", "should", "must", "may"):
        opening, answer = (
            f"what {clause.verb.text.replace('may', 'can')} I do",
            remove_connective_adverbs(clause.predicate),
        )
    elif clause.verb.text in ("can", "should", "must", "could") or any(
        token.text in _INTENTION_WORDS for token in condition
    ):
        return
    else:
        opening, answer = "what happens", [*clause.subject, clause.verb, *clause.predicate]
    if (
        answer[0].start >= 0
        and answer[0].tag is not Tag.NEGATION
        and answer[0].text not in ("be", "have", "see", "refer", "consult")
    ):
        wordings = attach_adverbials([*create_words(opening), *condition], others)
        yield QuestionDraft("condition", wordings, get_span(answer), clause)


def _ask_for_adjunct(clause: Clause, is_in_vocabulary: VocabularyTest) -> Iterator[QuestionDraft]:
    """Ask "When", "Why" or "How" for the first adjunct of the predicate that is a clause or a gerund."""
    predicate = clause.predicate
    adjunct = _find_adjunct(clause)
    if adjunct is None or clause.subject[0].text == "there":
        return
    index, kind, question_word = adjunct
    if clause.is_imperative and kind != "method":
        return
    has_focus = get_token(predicate, index - 1).text == "only"
    remainder = predicate[: index - 1 if has_focus else index]
    answer = predicate[len(remainder) :]
    if get_token(remainder, len(remainder) - 1).tag is Tag.CONJUNCTION:  # The adjunct is the second of two.
        return
    while remainder and remainder[-1].tag is Tag.COMMA:
        remainder = remainder[:-1]
    last = remainder[-1] if remainder else clause.verb
    is_complete = last.tag in NOMINAL_TAGS | VERB_TAGS | {Tag.ADJECTIVE, Tag.ADVERB} and last.tag is not Tag.AUXILIARY
    if not remainder and kind != "condition":
        return
    if not is_complete or last.text in ("even", "except", "as", "be", "just") or len(answer) < 3:
        return
    if kind == "condition" and (
        clause.adverbials or not any(token.tag in VERB_TAGS for token in answer[:_MAX_CONDITION_SUBJECT_TOKENS])
    ):
        return
    if (kind == "method" or answer[0].text in ("in", "to")) and any(
        token.tag is Tag.NEGATION for token in [*clause.adverbs, *remainder]
    ):
        return
    defects = ["compound_answer"] if find_adjunct_start(answer, 2) < len(answer) else []
    if any(
        token.tag is Tag.PARTICIPLE and get_token(remainder, i - 1).tag in NOMINAL_TAGS
        for i, token in enumerate(remainder)
    ):
        defects.append("ambiguous_attachment")
    if any(
        token.text == "to" and get_token(remainder, i + 1).tag is Tag.BARE_VERB for i, token in enumerate(remainder)
    ):
        defects.append("ambiguous_attachment")
    if get_token(remainder, 0).text == "only":  # Its focus is the answer.
        remainder = remainder[1:]
    question = [*create_words(question_word), *invert_clause(clause, remainder, is_in_vocabulary)]
    yield QuestionDraft(kind, attach_adverbials(question, clause.adverbials), get_span(answer), clause, defects)


def _find_adjunct(clause: Clause) -> tuple[int, str, str] | None:
    """Return the index in the predicate, the kind and the question word of the first adjunct of `clause`."""
    predicate = clause.predicate
    for index, token in enumerate(predicate):
        if token.text == "if" and takes_indirect_question([clause.verb, *predicate[:index]]):
            break
        if classification := _classify_adjunct(token, get_token(predicate, index + 1)):
            return index, *classification
        if token.text in ("either", "even") or has_clause([token]):
            break
    return None


def takes_indirect_question(tokens: Tokens) -> bool:
    """Return whether an "if" after `tokens` may mean "whether", as in "checks if"."""
    return any(_INDIRECT_QUESTION_VERB.fullmatch(token.text) for token in tokens)


def _classify_adjunct(token: Token, next_token: Token) -> tuple[str, str] | None:
    """Return the kind and the question word of the adjunct that starts with these tokens."""
    if token.text in _CONDITION_WORDS and token.tag is Tag.SUBORDINATOR:
        return "condition", "when"
    is_purpose = (token.text, next_token.text) in (("in", "order"), ("so", "that"), ("due", "to"))
    if is_purpose or (token.text == "to" and next_token.text in _PURPOSE_VERBS):
        return "reason", "why"
    if token.text == "by" and next_token.text.endswith("ing") and next_token.tag is not Tag.NAME:
        return "method", "how"
    return None
