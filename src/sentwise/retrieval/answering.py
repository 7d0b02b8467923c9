"""Answering: the reader reads the candidates in rank order, until no further one is likely to give a better answer."""

import math
import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from sentwise.facts.reader import ExtractiveReader
from sentwise.retrieval.contexts import build_context
from sentwise.retrieval.database import IndexDatabase
from sentwise.retrieval.extraction import decide_by_structure, extract_answer
from sentwise.retrieval.query import Query
from sentwise.retrieval.ranking import Candidate
from sentwise.retrieval.stored_records import StatementRow

DEFAULT_MIN_CONFIDENCE = 0.1
MAX_READ_COUNT = 4
# Answers are compared by the mean log-odds of the reader's two probabilities, plus this multiple of the retrieval
# margin.
_MARGIN_WEIGHT = 0.45
# A candidate is read only if it would beat the best answer so far with this log-odds from the reader, or if it
# is an instruction and the question asks for one.
_OPTIMISTIC_LOGIT = 1.5
# The logistic regression that gives the best answer's confidence.
_READER_WEIGHT = 0.67
_LOG_COVERAGE_WEIGHT = 0.75
_NAME_COVERAGE_WEIGHT = 1.05
_YES_NO_WEIGHT = -0.45
_BIAS = -1.55
_COVERAGE_SMOOTHING = 0.02
_EPSILON = 1e-4
_SINGLE_WORD = re.compile(r"[A-Za-z_:-]+")


class ScoredAnswer(NamedTuple):
    """A candidate answer.

    Attributes:
        text: The answer.
        confidence: The estimated probability that it is correct.
        rows: The statements that the reader read. The first has the answer.
    """

    text: str
    confidence: float
    rows: list[StatementRow]


def find_best_answer(
    query: Query, candidates: Sequence[Candidate], database: IndexDatabase, reader: ExtractiveReader
) -> ScoredAnswer | None:
    """Return the most probable answer to `query` in the ranked `candidates` of `database`, or None if there is none."""
    best_answer = None
    best_score = -math.inf
    read_contents: set[tuple[str, str]] = set()
    for candidate in candidates[:MAX_READ_COUNT]:
        prior = _MARGIN_WEIGHT * candidate.margin
        is_instruction = query.is_how_to and candidate.row.statement.kind == "instruction"
        if prior + _OPTIMISTIC_LOGIT <= best_score and not is_instruction:
            continue
        if _get_content(candidate.row) in read_contents:
            continue
        extraction = decide_by_structure(query, candidate.row)
        rows = [candidate.row]
        if extraction is None:
            context = build_context(query, candidate, candidates, database)
            extraction = extract_answer(query, context, reader.read(query.text, context.text))
            rows = [extraction.row, *(row for row in context.rows if row is not extraction.row)]
            read_contents.update(_get_content(part.row) for part in context.parts)
        # A bare item can confirm a yes/no question that names it, but has no relation to any other question.
        if _is_bare_item(extraction.row) and not query.is_yes_no:
            continue
        reader_logit = fmean(map(_compute_logit, (extraction.probability, extraction.answerable_probability)))
        if extraction.text and prior + reader_logit > best_score:
            best_score = prior + reader_logit
            best_answer = ScoredAnswer(extraction.text, _estimate_confidence(query, candidate, reader_logit), rows)
    return best_answer


def _get_content(row: StatementRow) -> tuple[str, str]:
    """Return the headings and text of `row`, which are equal for the copies of a statement in several documents."""
    return row.statement.context_prefix, row.statement.text


def _is_bare_item(row: StatementRow) -> bool:
    """Return whether `row` is one word, such as a list item, without a lead-in or a heading directly before it."""
    follows_heading = row.id == row.section_id
    return row.statement.kind == "prose" and not follows_heading and bool(_SINGLE_WORD.fullmatch(row.statement.text))


def _compute_logit(probability: float) -> float:
    clipped = min(max(probability, _EPSILON), 1 - _EPSILON)
    return math.log(clipped / (1 - clipped))


def _estimate_confidence(query: Query, candidate: Candidate, reader_logit: float) -> float:
    """Return the probability that an answer to `query` from `candidate` with `reader_logit` is correct."""
    features = candidate.features
    coverage = max(features["statement_coverage"], features["neighbour_coverage"])
    logit = _BIAS + _READER_WEIGHT * reader_logit + _LOG_COVERAGE_WEIGHT * math.log(coverage + _COVERAGE_SMOOTHING)
    # A query without names lacks none.
    logit += _NAME_COVERAGE_WEIGHT * features.get("name_coverage", 1.0)
    if query.is_yes_no:
        logit += _YES_NO_WEIGHT
    return 1 / (1 + math.exp(-logit))
