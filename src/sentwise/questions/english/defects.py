"""The defects of a drafted question: in its form, its dependence on the surrounding text, and its answer."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sentwise.facts.statements import Statement
from sentwise.questions.english.anaphora import iter_reference_defects
from sentwise.questions.english.clause_defects import iter_clause_defects
from sentwise.questions.english.clauses import Clause, Referent
from sentwise.questions.english.handbook_exemptions import apply_handbook_exemptions
from sentwise.questions.english.phrases import find_head, get_token, is_role_noun
from sentwise.questions.english.reference_text_defects import iter_reference_text_defects
from sentwise.questions.english.rendering import QuestionDraft, Span
from sentwise.questions.english.scoring import Register, compute_score
from sentwise.questions.english.sentence_defects import list_sentence_defects
from sentwise.questions.english.tokens import MODALS, NOMINAL_TAGS, Tag, Tokens

_IDENTIFIER = re.compile(r"^-|\w[_.]\w|[a-z][A-Z]")
_UNSPECIFIC_WORDS = frozenset(
    "be been being have has had do use uses used using get gets make makes made need needs provide provides include "
    "includes offer offers show shows support supports allow allows take takes way thing things default "
    "case time".split()
)
_CONTENT_TAGS = NOMINAL_TAGS | {Tag.ADJECTIVE, Tag.VERB, Tag.BARE_VERB, Tag.PARTICIPLE}
_SPECIFIC_TAGS = NOMINAL_TAGS - {Tag.NOUN}
_MAX_TOKENS_BY_DEFECT = {"long": 20, "very_long": 30, "excessive_length": 45}
_MAX_ANSWER_TOKENS_BY_DEFECT = {"long_answer": 14, "very_long_answer": 24}
_CONDITION_WORDS = frozenset("if when unless once default".split())
# A rule about the reader, as in "You get a laptop on your first day", is worth asking in common words.
_POLICY_DEFECTS = {
    "common_answer": "",
    "common_subject": "",
    "brief": "",
    "prediction": "",
    "vague": "brief",
    "generic_answer": "common_answer",
}
# In a handbook, "we" is the organization.
_AUTHOR_DEFECTS = ("first_person", "narration", "example", "common_answer")
_POSITIVE_KINDS = ("object", "preposition", "quantity")
_TERM_QUESTION_KINDS = ("definition", "purpose")
_NOUN_PHRASE_KINDS = ("subject", "object", "preposition", "echo")


class DraftScorer:
    """Scores the questions on one sentence. It finds the defects of the sentence and of each clause only once.

    Args:
        statement: The sentence.
        tokens: Its tokens.
        register: The register of its document.
    """

    def __init__(self, statement: Statement, tokens: Tokens, register: Register) -> None:
        self._statement = statement
        self._tokens = tokens
        self._register = register
        self._sentence_defects = list_sentence_defects(statement, tokens)
        self._defects_by_clause: dict[Clause, list[str]] = {}

    def score_draft(self, draft: QuestionDraft) -> float:
        """Return the score of `draft`, from 0 to 1."""
        return compute_score(draft, self._list_defects(draft), self._register)

    def _list_defects(self, draft: QuestionDraft) -> list[str]:
        clause = draft.clause
        if clause not in self._defects_by_clause:
            self._defects_by_clause[clause] = [*clause.defects, *iter_clause_defects(clause)]
        question = draft.wordings[0]
        answer = self._get_answer_tokens(draft)
        defects = [
            *self._sentence_defects,
            *self._defects_by_clause[clause],
            *draft.defects,
            *_iter_form_defects(draft, question),
            *iter_reference_defects(draft.wordings[-1]),
            *_iter_vagueness_defects(draft, question, self._statement),
            *(_iter_answer_defects(draft, answer) if answer else ()),
        ]
        if self._register is not Register.NARRATIVE:
            defects += iter_reference_text_defects(draft, question, answer, self._register)
        if self._register is Register.EXPOSITORY:
            defects = apply_handbook_exemptions(draft, question, answer, defects)
        subject = clause.subject
        is_about_reader = subject[0].text == "you" or is_role_noun(find_head(subject))
        if is_about_reader and self._register is not Register.TECHNICAL and not clause.is_imperative:
            defects = [_POLICY_DEFECTS.get(defect, defect) for defect in defects]
        elif subject[0].text in ("we", "our") and self._register is Register.EXPOSITORY:
            defects = [defect for defect in defects if defect not in _AUTHOR_DEFECTS]
        elif defect := _find_triviality_defect(draft, question):
            defects.append(defect)
        return [defect for defect in dict.fromkeys(defects) if defect]

    def _get_answer_tokens(self, draft: QuestionDraft) -> Tokens:
        if isinstance(draft.answer, Span):
            start, end = draft.answer
            return [token for token in self._tokens if start <= token.start < end]
        return draft.answer.tokens if isinstance(draft.answer, Referent) else []


def _find_triviality_defect(draft: QuestionDraft, question: Tokens) -> str | None:
    """Return a defect if the question has none of the signs of a practical one: a condition, a default or a goal."""
    words = [token.text for token in question]
    has_goal = draft.clause.subject[0].text == "you" and any(
        token.text == "to" and next_token.tag is Tag.BARE_VERB for token, next_token in pairwise(question)
    )
    if has_goal or not _CONDITION_WORDS.isdisjoint(words):
        return None
    if draft.answer == "Yes":
        return None if draft.clause.verb.text in ("can", "must") else "plain_assertion"
    is_bare = "what" in words[:-1] and question[words.index("what") + 1].tag not in (Tag.NOUN, Tag.ADJECTIVE)
    return "open_question" if is_bare and draft.kind in _NOUN_PHRASE_KINDS else None


def _iter_form_defects(draft: QuestionDraft, question: Tokens) -> Iterator[str]:
    yield from (defect for defect, max_length in _MAX_TOKENS_BY_DEFECT.items() if len(question) > max_length)
    if any(token.tag is Tag.SYMBOL and token.text not in "&/-" for token in question):
        yield "symbol"
    if question[-1].tag in (Tag.CONJUNCTION, Tag.DETERMINER, Tag.SUBORDINATOR, Tag.RELATIVE, Tag.SYMBOL):
        yield "dangling_word"
    clause = draft.clause
    if draft.kind == "subject" and clause.predicate[0].tag is Tag.RELATIVE:
        yield "dangling_word"
    if draft.kind == "subject" and any(pair == (",", "or") for pair in pairwise(token.text for token in question)):
        yield "ambiguous_attachment"
    if clause.verb.text in MODALS and clause.verb in question and not any(t.tag is Tag.BARE_VERB for t in question):
        yield "incomplete_clause"
    if draft.kind in _POSITIVE_KINDS and any(t.tag is Tag.NEGATION for t in (*clause.adverbs, *clause.predicate[:2])):
        yield "negated"
    if draft.salience is not None and any(token.text == "only" for token in (*clause.adverbs, *clause.predicate[:3])):
        yield "focus_adverb"


def _iter_vagueness_defects(draft: QuestionDraft, question: Tokens, statement: Statement) -> Iterator[str]:
    # A term such as `max_size` before the question names what "the default" belongs to.
    names_term = statement.term or (statement.heading_path and _IDENTIFIER.search(statement.heading_path[-1]))
    is_term_default = names_term and any(token.text == "default" for token in draft.clause.subject)
    # What the product does is not said by a sentence in one of its sections.
    if draft.kind == "purpose" and statement.section and draft.clause.subject[0].text in statement.title.split():
        yield "vague"
    if draft.kind in _TERM_QUESTION_KINDS or is_term_default:
        return
    if draft.kind == "specification" and draft.clause.subject[0].text != "the":
        return
    content = [token for token in question if token.tag in _CONTENT_TAGS and token.text not in _UNSPECIFIC_WORDS]
    if len(content) < 2:
        yield "vague"
    elif len(content) == 2:
        yield "brief"
    # "The file" and "the string" refer to an earlier mention, unless something else in the question is specific.
    subject = draft.get_asked_subject()
    is_common_noun_phrase = all(token.tag in (Tag.NOUN, Tag.ADJECTIVE) for token in subject[1:])
    has_generic_subject = subject[0].text == "the" and len(subject) in (2, 3) and is_common_noun_phrase
    is_anchored = draft.kind != "yes_no" and any(token.tag in _SPECIFIC_TAGS for token in question)
    if has_generic_subject and subject[1] in question and not is_anchored:
        is_named_in_topic = subject[-1].text in f"{statement.topic} {statement.section}".lower()
        is_generic = (
            len(subject) == 2
            and draft.kind not in ("quantity", "adjunct")
            and (draft.answer == "No" or not is_named_in_topic)
        )
        yield "generic_subject" if is_generic else "definite_subject"


def _iter_answer_defects(draft: QuestionDraft, answer: Tokens) -> Iterator[str]:
    yield from (defect for defect, max_length in _MAX_ANSWER_TOKENS_BY_DEFECT.items() if len(answer) > max_length)
    first_word = get_token(answer, 1 if answer[0].text == "the" else 0).text
    has_such = any(token.text == "such" and next_token.text != "as" for token, next_token in pairwise(answer))
    has_pronoun_object = draft.kind == "purpose" and get_token(answer, 1).text in ("it", "them")
    if (
        has_such
        or has_pronoun_object
        or first_word in ("same", "both", "that")
        or "anaphor" in iter_reference_defects(answer)
    ):
        yield "anaphoric_answer"
    if answer[-1].tag in (Tag.DETERMINER, Tag.CONJUNCTION, Tag.SYMBOL) and answer[-1].text not in ")]}>*%+/":
        yield "dangling_word"
    if draft.kind == "definition" and answer[-1].tag is Tag.PARTICIPLE and answer[-1].text.endswith("ing"):
        yield "dangling_word"
    if draft.kind not in _NOUN_PHRASE_KINDS or any(token.tag in _SPECIFIC_TAGS for token in answer):
        return
    yield "common_answer"
    if sum(1 for token in answer if token.tag in _CONTENT_TAGS) < 2:
        yield "generic_answer"
    if draft.kind == "subject" and find_head(answer).tag is Tag.NOUN:
        yield "common_subject"
