"""The selection of a document's questions: by score, by conflicts, by the round trip, and by yes/no balance."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sentwise.facts.filters import normalize_answer_text
from sentwise.facts.statements import Statement
from sentwise.facts.statements.sections import is_identifier
from sentwise.questions.eligibility import SkipReason
from sentwise.questions.protocols import QuizConfig
from sentwise.questions.records import SAMPLED_KIND, QuestionCandidate
from sentwise.questions.structure.subjects import format_term
from sentwise.questions.verification import submit_round_trips

VERIFY_CHOICES = ("uncertain", "all", "none")
_MIN_CERTAIN_SCORE = 0.7
_MIN_CERTAIN_WH_SCORE = 0.6
_WH_KINDS = frozenset("subject object preposition quantity definition".split())
# For these kinds, the reader's disagreement does not predict that a question is unacceptable.
_UNVERIFIED_KINDS = frozenset(
    "echo yes_no adjunct condition reason method purpose attribute specification "
    "how_to list key_value table faq".split()
)
# The reader's agreement multiplies a score by a factor from this value to 1. Disagreement drops the question.
_MIN_AGREEMENT_FACTOR = 0.8
_MIN_AGREEMENT = 0.2
_TITLE_ANSWER_FACTOR = 0.3
# A name is the document's own if it is the subject of this many statements.
_MIN_PRODUCT_NAME_COUNT = 3
_WORD = re.compile(r"\w+")
_PARAMETER_LIST = re.compile(r"(?<=\w)\((?:.{12,}\)$|.*\) (?:->|→) .*)")
# A section or a condition, which prefixes the cue, that refers to the text around it.
_DEPENDENT_SECTION = re.compile(r"(?i)\b(?:the following|above|below|this (?:example|case))\b")
_DEPENDENT_SECTION_FACTOR = 0.4
# The limit on the distinct answers of a statement is proportional to its length, unless it is short.
_MAX_ANSWERS_PER_WORD = 0.25
_MIN_ANSWER_LIMIT = 4
_CLOSED_ANSWERS = ("Yes", "No")


@dataclass(slots=True)
class QuestionGroup:
    """The wordings of one question. They share an answer, a score and one round trip.

    Attributes:
        statement: The statement that it asks about.
        candidates: The wordings.
        score: The score.
        skip_reason: Why it was dropped, or None.
    """

    statement: Statement
    candidates: list[QuestionCandidate]
    score: float
    skip_reason: SkipReason | None = None

    @property
    def answer(self) -> str:
        return self.candidates[0].answer

    @property
    def context(self) -> str:
        """The text that answers the question: the statement's headings, any antecedent, and the statement."""
        antecedent = self.candidates[0].antecedent
        return (
            f"{self.statement.context_prefix}{antecedent} {self.statement.text}"
            if antecedent
            else self.statement.context
        )

    def format_cue_prefix(self) -> str:
        """Return the section and a colon, unless the section gives the answer away or the question names it."""
        section = self.statement.section
        if self.statement.kind != "prose":  # A structure question states its conditions.
            section = section.removesuffix(", ".join(self.statement.conditions)).removesuffix(", ")
        if section == self.statement.term or is_identifier(section):
            section = format_term(section)
        section = _PARAMETER_LIST.sub("()", section)
        reveals_answer = self.answer not in _CLOSED_ANSWERS and normalize_answer_text(self.answer) in section.lower()
        is_redundant = all(section.lower() in candidate.cue.lower() for candidate in self.candidates)
        return "" if reveals_answer or is_redundant else f"{section}: "


def group_candidates(statement: Statement, candidates: Iterable[QuestionCandidate]) -> list[QuestionGroup]:
    """Group the `candidates` that differ only in their cue. Drop those whose cue contains the answer."""
    candidates_by_key = defaultdict(list)
    for candidate in candidates:
        if not _reveals_answer(candidate):
            candidates_by_key[candidate._replace(cue="")].append(candidate)
    return [QuestionGroup(statement, wordings, wordings[0].score) for wordings in candidates_by_key.values()]


def _reveals_answer(candidate: QuestionCandidate) -> bool:
    return candidate.answer not in _CLOSED_ANSWERS and normalize_answer_text(candidate.answer) in candidate.cue.lower()


def start_selection(
    groups: Sequence[QuestionGroup], config: QuizConfig, *, min_score: float, verify: str
) -> Callable[[], None]:
    """Start the round trips of one document's `groups`, and return a function that waits for them.

    After that function returns, the score and the skip reason of each group are final.

    Args:
        groups: The questions, in document order.
        config: The quizzer's options.
        min_score: The minimum score.
        verify: One of `VERIFY_CHOICES`.
    """
    # Sampled cues are weighted by their generator, and may coincide after word dropout.
    well_formed = [group for group in groups if group.candidates[0].kind != SAMPLED_KIND]
    _penalize_trivial_answers(well_formed)
    for group in well_formed:
        if _DEPENDENT_SECTION.search(group.statement.section):
            group.score *= _DEPENDENT_SECTION_FACTOR
    _drop_conflicts(well_formed)
    _drop_low_scores(groups, min_score)
    _balance_yes_no(groups)  # Most "Yes" questions are surplus, and need no round trip.
    uncertain = [group for group in _get_kept(groups) if _needs_round_trip(group, verify)]
    agreements = submit_round_trips([(group.context, group.candidates[0]) for group in uncertain], config.threads)

    def finish_selection() -> None:
        for group, agreement in zip(uncertain, agreements, strict=True):
            group.score *= _MIN_AGREEMENT_FACTOR + (1 - _MIN_AGREEMENT_FACTOR) * agreement
            if agreement < _MIN_AGREEMENT:
                group.skip_reason = SkipReason.ROUND_TRIP
        _drop_low_scores(groups, min_score)
        _balance_yes_no(groups)
        _enforce_budget(well_formed, config)

    return finish_selection


def _needs_round_trip(group: QuestionGroup, verify: str) -> bool:
    if verify != "uncertain":
        return verify == "all"
    kind = group.candidates[0].kind
    if kind in _UNVERIFIED_KINDS:
        return False
    return group.score < (_MIN_CERTAIN_WH_SCORE if kind in _WH_KINDS else _MIN_CERTAIN_SCORE)


def _get_kept(groups: Iterable[QuestionGroup]) -> list[QuestionGroup]:
    return [group for group in groups if group.skip_reason is None]


def _drop_low_scores(groups: Sequence[QuestionGroup], min_score: float) -> None:
    for group in _get_kept(groups):
        if group.score < min_score:
            group.skip_reason = SkipReason.LOW_SCORE


def _penalize_trivial_answers(groups: Sequence[QuestionGroup]) -> None:
    """Penalize an answer that the topic gives away, or that is the product which the whole document describes."""
    subject_statements = defaultdict(set)
    for group in groups:
        if group.candidates[0].kind == "subject" and group.statement.topic:
            subject_statements[normalize_answer_text(group.answer)].add(group.statement.start)
    for group in groups:
        statement = group.statement
        if statement.kind != "prose" or group.answer in _CLOSED_ANSWERS:
            continue
        answer = normalize_answer_text(group.answer)
        is_product = len(subject_statements.get(answer, ())) >= _MIN_PRODUCT_NAME_COUNT
        if is_product or f" {_join_words(answer)} " in f" {_join_words(f'{statement.topic} {statement.section}')} ":
            group.score *= _TITLE_ANSWER_FACTOR


def _join_words(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))


def _drop_conflicts(groups: Sequence[QuestionGroup]) -> None:
    """Of the questions with the same prompt, keep the best if their answers agree, and none if they differ."""
    groups_by_prompt = defaultdict(list)
    for group in groups:
        for cue in {candidate.cue.lower() for candidate in group.candidates}:
            groups_by_prompt[group.statement.topic, group.statement.section, cue].append(group)
    for rivals in groups_by_prompt.values():
        if len(rivals) == 1:
            continue
        best = max(rivals, key=lambda group: group.score)
        has_conflict = not all(_is_consistent(best, group) for group in rivals)
        for group in rivals:
            if has_conflict or group is not best:
                group.skip_reason = SkipReason.CONFLICT if has_conflict else SkipReason.REPEATED


def _is_consistent(group: QuestionGroup, other: QuestionGroup) -> bool:
    """Return whether the answers are equal, or are nested spans of the document."""
    first = group.candidates[0]
    second = other.candidates[0]
    if normalize_answer_text(first.answer) == normalize_answer_text(second.answer):
        return True
    return first.answer not in _CLOSED_ANSWERS and first.start < second.end and second.start < first.end


def _balance_yes_no(groups: Sequence[QuestionGroup]) -> None:
    """Keep as many "Yes" questions on prose, the best first, as the document needs to match its "No" questions."""
    kept = _get_kept(groups)
    affirmed = [group for group in kept if group.answer == "Yes"]
    on_prose = [group for group in affirmed if group.statement.kind == "prose"]
    no_count = sum(1 for group in kept if group.answer == "No")
    quota = max(no_count - (len(affirmed) - len(on_prose)), 0)
    for group in sorted(on_prose, key=lambda group: -group.score)[quota:]:
        group.skip_reason = SkipReason.LOW_SCORE


def _enforce_budget(groups: Sequence[QuestionGroup], config: QuizConfig) -> None:
    """Limit the answers and the rows of each statement. Each question gets one wording before any gets a second."""
    groups_by_statement = defaultdict(list)
    for group in _get_kept(groups):
        groups_by_statement[id(group.statement)].append(group)
    for statement_groups in groups_by_statement.values():
        word_count = len(statement_groups[0].statement.text.split())
        budget = math.ceil(config.compute_cue_budget(word_count))
        statement_groups.sort(key=lambda group: -group.score)
        answers = list(dict.fromkeys(group.answer for group in statement_groups))
        surplus_answers = answers[max(int(word_count * _MAX_ANSWERS_PER_WORD), _MIN_ANSWER_LIMIT) :]
        selected = [group for group in statement_groups if group.answer not in surplus_answers][:budget]
        spare_count = budget - len(selected)
        for group in statement_groups:
            group.skip_reason = SkipReason.LOW_SCORE
        for group in selected:
            group.skip_reason = None
            del group.candidates[1 + spare_count :]
            spare_count -= len(group.candidates) - 1
