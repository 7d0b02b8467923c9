"""Questions whose answer is a noun phrase: the subject, an object, or the object of a preposition."""

import re
from collections.abc import Mapping
from dataclasses import replace

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.fronting import ISLAND_TAGS, can_front, iter_gap_defects, should_pied_pipe
from sentwise.questions.english.phrases import get_token, is_plural
from sentwise.questions.english.rendering import (
    QuestionDraft,
    Span,
    attach_adverbials,
    create_words,
    invert_clause,
    remove_connective_adverbs,
)
from sentwise.questions.english.tokens import (
    MODALS,
    NOMINAL_TAGS,
    Tag,
    Token,
    Tokens,
    join_tokens,
)
from sentwise.questions.english.verbs import VocabularyTest, inflect_singular
from sentwise.questions.english.wh_phrases import build_wh_phrases
from sentwise.questions.english.wh_records import WhPhrase

_INSTRUMENT_PREPOSITIONS = frozenset(("via", "through", "using"))
_QUANTITY_QUESTION = re.compile(r"how (?:many|much|long|soon|wide|high|deep|tall|thick)|what percentage")
_MIN_DESCRIPTION_TOKENS = 6


def draft_wh_question(
    clause: Clause, answer: Span, probabilities: Mapping[str, float], is_in_vocabulary: VocabularyTest
) -> QuestionDraft | None:
    """Return the question on `clause` for the noun phrase at `answer`, or None if it has no such phrase.

    Args:
        clause: The clause.
        answer: A predicted span.
        probabilities: The predicted probability of each question word.
        is_in_vocabulary: Validates the base form of a verb.
    """
    if clause.subject[0].text == "there":
        return None
    if wh_phrases := build_wh_phrases(clause.subject, answer, probabilities):
        return _ask_about_subject(clause, wh_phrases)
    if wh_phrases := build_wh_phrases(clause.predicate, answer, probabilities, clause.verb.text):
        return _ask_about_predicate(clause, wh_phrases, is_in_vocabulary)
    for adverbial in clause.adverbials:
        if wh_phrases := build_wh_phrases(adverbial, answer, probabilities):
            return _ask_about_adverbial(clause, adverbial, wh_phrases, is_in_vocabulary)
    return None


def draft_referent_question(clause: Clause) -> QuestionDraft | None:
    """Ask "Which race was held in May?" for "The race was held in May", if "the race" refers to a name."""
    referent = clause.referent
    if (
        referent is None
        or clause.subject is not referent.tokens
        or not any(token.tag is Tag.NAME for token in referent.tokens)
    ):
        return None
    nouns = clause.source_subject[1:]
    question_word = "who" if clause.is_about_person else "which" if nouns else "what"
    verb_phrase = remove_connective_adverbs([*clause.adverbs, clause.verb, *clause.predicate])
    question = [*create_words(question_word), *nouns, *verb_phrase]
    return QuestionDraft("subject", attach_adverbials(question, clause.adverbials), referent, clause)


def _substitute(tokens: Tokens, wh_phrase: WhPhrase) -> list[Token]:
    return [*tokens[: wh_phrase.start], *wh_phrase.words, *tokens[wh_phrase.end :]]


def _create_draft(
    kind: str, clause: Clause, wh_phrase: WhPhrase, questions: list[Tokens], *defects: str
) -> QuestionDraft:
    wordings = [wording for question in questions for wording in attach_adverbials(question, clause.adverbials)]
    if _QUANTITY_QUESTION.search(join_tokens(wh_phrase.words)):
        kind = "quantity"
    return QuestionDraft(kind, wordings, wh_phrase.answer, clause, [*wh_phrase.defects, *defects])


def _ask_about_subject(clause: Clause, wh_phrases: list[WhPhrase]) -> QuestionDraft | None:
    best = wh_phrases[0]
    verb = clause.verb
    predicate = clause.predicate
    if best.start > 0:
        verb_phrase = remove_connective_adverbs([*clause.adverbs, verb, *predicate])
        question = [*_substitute(clause.subject, best), *verb_phrase]
        return _create_draft("subject", clause, best, [question], "in_situ", "embedded")
    if best.is_adverbial:
        return None
    defects = []
    if len(best.words) == 1:
        best = best._replace(end=len(clause.subject), answer=Span(best.answer.start, clause.subject[-1].end))
        wh_phrases = [best]
        if best.words[0].text == "what" and not any(token.tag is Tag.CODE for token in clause.subject):
            defects.append("open_subject")
        if clause.is_copular and len(predicate) < _MIN_DESCRIPTION_TOKENS and predicate[0].text != "the":
            defects.append("vague")
        if is_plural(clause.subject) and not clause.is_copular and verb.text not in MODALS:
            verb = replace(verb, text=inflect_singular(verb.text))
            if any(token.text in ("their", "they", "them", "themselves", "each", "both", "all") for token in predicate):
                defects.append("agreement")
    verb_phrase = remove_connective_adverbs([*clause.adverbs, verb, *predicate])
    questions: list[Tokens] = [[*_substitute(clause.subject, wh_phrase), *verb_phrase] for wh_phrase in wh_phrases]
    return _create_draft("subject", clause, best, questions, *defects)


def _ask_about_predicate(clause: Clause, wh_phrases: list[WhPhrase], is_in_vocabulary: VocabularyTest) -> QuestionDraft:
    predicate = clause.predicate
    best = wh_phrases[0]
    previous = get_token(predicate, best.start - 1)
    follows_complement = get_token(predicate, best.start - 2).tag in NOMINAL_TAGS | {Tag.PARTICIPLE}
    if (
        previous.text in _INSTRUMENT_PREPOSITIONS
        and follows_complement
        and not clause.is_copular
        and best.words[-1].text == "what"
    ):
        answer = Span(previous.start, best.answer.end)
        best = best._replace(start=best.start - 1, words=create_words("how"), answer=answer, is_adverbial=True)
        wh_phrases = [best]
    kind = "preposition" if best.is_adverbial or previous.tag is Tag.PREPOSITION else "object"
    if not can_front(clause, best):
        question = [
            *clause.subject,
            *remove_connective_adverbs([*clause.adverbs, clause.verb, *_substitute(predicate, best)]),
        ]
        defects = ["in_situ"]
        if any(token.tag in ISLAND_TAGS for token in predicate[: best.start]):
            defects.append("embedded")
        if previous.tag in NOMINAL_TAGS | {Tag.COMMA, Tag.ADJECTIVE} and not best.is_adverbial:
            defects.append("unattached")
        return _create_draft(kind, clause, best, [question], *defects)
    questions: list[Tokens] = []
    for wh_phrase in wh_phrases:
        remainder = [*predicate[: wh_phrase.start], *predicate[wh_phrase.end :]]
        words = wh_phrase.words
        if previous.tag is Tag.PREPOSITION and not wh_phrase.is_adverbial and should_pied_pipe(predicate, wh_phrase):
            remainder.remove(previous)
            words = [previous, *words]
        questions.append([*words, *invert_clause(clause, remainder, is_in_vocabulary)])
    return _create_draft(kind, clause, best, questions, *iter_gap_defects(clause, best))


def _ask_about_adverbial(
    clause: Clause, adverbial: Tokens, wh_phrases: list[WhPhrase], is_in_vocabulary: VocabularyTest
) -> QuestionDraft | None:
    best = wh_phrases[0]
    others = [other for other in clause.adverbials if other is not adverbial]
    is_whole = best.end == len(adverbial) and best.start == (0 if best.is_adverbial else 1)
    if not is_whole or (len(best.words) == 1 and not best.is_adverbial):
        return None
    inverted = invert_clause(clause, clause.predicate, is_in_vocabulary)
    questions: list[Tokens] = [[*_substitute(adverbial, wh_phrase), *inverted] for wh_phrase in wh_phrases]
    return _create_draft("preposition", replace(clause, adverbials=others), best, questions)
