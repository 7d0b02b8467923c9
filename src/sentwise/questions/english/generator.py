"""The rule-based generator of well-formed English questions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from sentwise.facts.statements import Statement
from sentwise.questions.english.adjunct_questions import draft_adjunct_questions
from sentwise.questions.english.analysis import (
    DocumentParser,
    SentenceParse,
    classify_register,
    compute_question_word_probabilities,
)
from sentwise.questions.english.clause_questions import (
    draft_abbreviation_questions,
    draft_clause_questions,
    draft_heading_question,
)
from sentwise.questions.english.clauses import Referent
from sentwise.questions.english.condition_questions import draft_condition_questions
from sentwise.questions.english.defects import DraftScorer
from sentwise.questions.english.echo_questions import draft_echo_question, split_sentence
from sentwise.questions.english.rendering import QuestionDraft, Span, get_span, render_question
from sentwise.questions.english.scoring import Register
from sentwise.questions.english.specifications import draft_specification_question
from sentwise.questions.english.tokens import Tag, Tokens
from sentwise.questions.english.verbs import VocabularyTest, load_vocabulary_test
from sentwise.questions.english.wh_questions import draft_referent_question, draft_wh_question
from sentwise.questions.english.yes_no import draft_yes_no_questions
from sentwise.questions.protocols import AnswerSelection, QuizConfig
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.wording import is_balanced

# An echo question accompanies another question on its answer only if it has this many more tokens.
_MIN_EXTRA_ECHO_TOKENS = 4
_MIN_PREFERRED_SCORE = 0.5
_MIN_DUPLICATE_OVERLAP = 0.6
_LITERAL_SALIENCE = 0.05
# An answer that is at most this many times as long as a name in it stands for that name.
_MAX_NAME_GROWTH = 1.5


class _ScoredDraft(NamedTuple):
    draft: QuestionDraft
    score: float


class EnglishQuestionGenerator:
    """A `QuestionGenerator` that transforms the clauses of a sentence. It has no state, so quizzers can share it."""

    name = "english"

    def generate_questions(
        self, selections: Sequence[AnswerSelection], config: QuizConfig
    ) -> Iterator[list[QuestionCandidate]]:
        is_in_vocabulary = load_vocabulary_test(config.threads)
        parser = DocumentParser(selections)
        parses = [parser.parse_sentence(selection) for selection in selections]
        register = classify_register(parses, has_headings=any(item.statement.heading_path for item in selections))
        for selection, parse in zip(selections, parses, strict=True):
            statement = selection.statement
            drafts = [
                *_draft_rule_questions(statement, parse, is_in_vocabulary, config),
                *_draft_span_questions(selection, parse, is_in_vocabulary, register),
            ]
            scorer = DraftScorer(statement, parse.tokens, register)
            scored_drafts = [_ScoredDraft(draft, scorer.score_draft(draft)) for draft in drafts]
            yield [
                candidate
                for draft, score in _remove_redundant_drafts(scored_drafts)
                for candidate in _build_candidates(draft, score, statement)
            ]


def _draft_rule_questions(
    statement: Statement, parse: SentenceParse, is_in_vocabulary: VocabularyTest, config: QuizConfig
) -> Iterator[QuestionDraft]:
    yield from draft_abbreviation_questions(parse.tokens)
    rng = config.create_rng(statement)
    for clause in parse.clauses:
        yield from draft_yes_no_questions(clause, is_in_vocabulary, rng)
        yield from draft_adjunct_questions(clause, is_in_vocabulary)
        yield from draft_condition_questions(clause, is_in_vocabulary)
        if clause.is_directive:
            continue
        yield from draft_clause_questions(clause, is_in_vocabulary)
        yield from filter(
            None, [draft_referent_question(clause), draft_specification_question(clause, is_in_vocabulary)]
        )
    if (
        parse.clauses
        and statement.heading_path
        and (draft := draft_heading_question(parse.clauses[0], statement.heading_path[-1], parse.tokens))
    ):
        yield draft


def _draft_span_questions(
    selection: AnswerSelection, parse: SentenceParse, is_in_vocabulary: VocabularyTest, register: Register
) -> Iterator[QuestionDraft]:
    is_narrative = register is Register.NARRATIVE
    echo_parts = split_sentence(parse.tokens) if is_narrative else []
    answers = list(_iter_answers(selection, parse, register))
    clauses = [clause for clause in parse.clauses if not clause.is_directive]
    if is_narrative:
        answers += _iter_names(parse.tokens, selection)
    for span, salience, probabilities in answers:
        drafts = [draft_wh_question(clause, span, probabilities, is_in_vocabulary) for clause in clauses]
        if echo_parts:
            drafts.append(draft_echo_question(echo_parts, parse.clauses, span, probabilities))
        for draft in filter(None, drafts):
            draft.salience = salience
            yield draft


def _iter_answers(
    selection: AnswerSelection, parse: SentenceParse, register: Register
) -> Iterator[tuple[Span, float, Mapping[str, float]]]:
    """Yield each predicted answer with its probability and those of the question words, then other code and numbers."""
    for answer in selection.answers:
        yield Span(answer.start, answer.end), answer.probability, compute_question_word_probabilities(selection, answer)
    for token in parse.tokens:
        is_covered = any(answer.start < token.end and token.start < answer.end for answer in selection.answers)
        is_policy_value = token.tag is Tag.NUMBER and register is Register.EXPOSITORY
        if token.tag in (Tag.CODE, Tag.NUMBER, Tag.DATE) and (is_policy_value or not is_covered):
            yield Span(token.start, token.end), _LITERAL_SALIENCE, defaultdict(float)


def _iter_names(tokens: Tokens, selection: AnswerSelection) -> Iterator[tuple[Span, float, Mapping[str, float]]]:
    """Yield each name that is only part of a predicted answer, as in "the coach Ada Byron" and "Ada's bakery"."""
    for is_name, name in groupby(tokens, lambda token: token.tag is Tag.NAME):
        span = get_span(list(name))
        enclosing = [answer for answer in selection.answers if answer.start <= span.start and span.end <= answer.end]
        if is_name and enclosing and all(len(answer.text) > _MAX_NAME_GROWTH * span.length for answer in enclosing):
            yield span, enclosing[0].probability / 2, compute_question_word_probabilities(selection, enclosing[0])


def _remove_redundant_drafts(scored_drafts: list[_ScoredDraft]) -> list[_ScoredDraft]:
    """Of the questions on one clause with overlapping noun phrases as answers, keep the best."""
    kept: list[_ScoredDraft] = []
    for scored in sorted(scored_drafts, key=lambda scored: (scored.draft.kind == "echo", -scored.score)):
        if not any(_is_redundant(scored.draft, other) for other in kept):
            kept.append(scored)
    return kept


def _is_redundant(draft: QuestionDraft, better: _ScoredDraft) -> bool:
    answer = draft.answer
    other = better.draft
    if not isinstance(answer, Span) or not isinstance(other.answer, Span):
        return False
    if draft.kind == "echo":
        if other.kind == "echo":
            overlap = min(answer.end, other.answer.end) - max(answer.start, other.answer.start)
            return overlap >= _MIN_DUPLICATE_OVERLAP * max(answer.length, other.answer.length)
        adds_context = len(draft.wordings[0]) >= len(other.wordings[0]) + _MIN_EXTRA_ECHO_TOKENS
        return answer == other.answer and better.score >= _MIN_PREFERRED_SCORE and not adds_context
    overlaps = answer.start < other.answer.end and other.answer.start < answer.end
    are_noun_phrases = all(
        item.salience is not None or item.kind in ("attribute", "purpose", "adjunct") for item in (draft, other)
    )
    if {draft.kind, other.kind} == {"purpose", "subject"}:
        return False
    return draft.clause.verb is other.clause.verb and (answer == other.answer or (overlaps and are_noun_phrases))


def _build_candidates(draft: QuestionDraft, score: float, statement: Statement) -> Iterator[QuestionCandidate]:
    answer, document_span = _locate_answer(draft.answer, statement)
    if document_span is None:
        return
    label = draft.clause.label
    prefix = f"{label[0].upper()}{label[1:]}: " if label else ""
    referent = draft.clause.referent
    antecedent = referent.statement.text if referent and referent.statement is not statement else ""
    for cue in filter(is_balanced, map(render_question, draft.wordings)):
        yield QuestionCandidate(prefix + cue, answer, *document_span, draft.kind, score, antecedent)


def _locate_answer(answer: Span | Referent | str, statement: Statement) -> tuple[str, tuple[int, int] | None]:
    """Return the text of `answer` without enclosing quotation marks, and its offsets in the document."""
    if isinstance(answer, str):
        return answer, (statement.start, statement.end)
    if isinstance(answer, Referent):
        return answer.text, answer.document_span
    start, end = answer
    if not 0 <= start < end:
        return "", None
    text = statement.text[start:end]
    if text[0] in '"“' and text[-1] in '"”' and not any(mark in text[1:-1] for mark in '"“'):
        start += 1
        text = text[1:-1].rstrip(".,")
    return text, statement.get_document_span(start, start + len(text))
