"""The reader's input for a candidate: its statement, with the sentences that it depends on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sentwise.retrieval.antecedents import MAX_DISTANCE, resolve_reference
from sentwise.retrieval.database import IndexDatabase
from sentwise.retrieval.query import Query
from sentwise.retrieval.ranking import Candidate
from sentwise.retrieval.stored_records import StatementRow
from sentwise.retrieval.terms import extract_terms

# Another sentence of the section is added if it has this fraction of the query's term weight that the candidate lacks.
_MIN_COVERAGE_GAIN = 0.25
# A longer statement is cut to its opening and an excerpt, and no sentence is added beyond this length.
_MAX_CONTEXT_CHARACTERS = 600
_OPENING_CHARACTERS = 150
_EXCERPT_CHARACTERS = 300


class ContextPart(NamedTuple):
    """A statement in the reader's input, from the offset `start` to `end`."""

    row: StatementRow
    start: int
    end: int


class ReaderContext(NamedTuple):
    """The reader's input.

    Attributes:
        text: The headings, then the statements.
        parts: The statements, in document order.
        rows: The candidate's statement, then the others that `text` draws on.
    """

    text: str
    parts: list[ContextPart]
    rows: list[StatementRow]


def build_context(
    query: Query, candidate: Candidate, candidates: Sequence[Candidate], database: IndexDatabase
) -> ReaderContext:
    """Return the context of `candidate`, which is one of the `candidates` for `query` in `database`."""
    row = candidate.row
    texts = {row.id: row.statement.text}
    rows = {row.id: row}
    if row.statement.kind == "prose":
        texts[row.id], antecedent, is_substituted = resolve_reference(query, row, database)
        other_row = antecedent
        if antecedent is None or is_substituted:
            other_row = _find_complement(query, candidate, texts[row.id], candidates)
        if antecedent and is_substituted:
            rows[antecedent.id] = antecedent
        if other_row and len(texts[row.id]) + len(other_row.statement.text) <= _MAX_CONTEXT_CHARACTERS:
            rows[other_row.id] = other_row
            texts[other_row.id] = other_row.statement.text
    text = row.statement.context_prefix
    parts = []
    for row_id in sorted(texts):
        excerpt = _select_excerpt(query, texts[row_id])
        parts.append(ContextPart(rows[row_id], len(text), len(text) + len(excerpt)))
        text += excerpt + " "
    return ReaderContext(text.removesuffix(" "), parts, list(rows.values()))


def _find_complement(
    query: Query, candidate: Candidate, resolved_text: str, candidates: Sequence[Candidate]
) -> StatementRow | None:
    """Return the nearby sentence with most of the query's terms that `candidate` and its `resolved_text` lack."""
    resolved_terms = set(extract_terms(resolved_text))
    is_matched = candidate.term_matches | np.array([term in resolved_terms for term in query.terms], bool)
    missing_weights = np.where(is_matched, 0, query.weights)
    gains = [
        (other.term_matches @ missing_weights, other.row)
        for other in candidates
        if other.row.section_id == candidate.row.section_id and other.row.statement.kind == "prose"
        if abs(other.row.id - candidate.row.id) <= MAX_DISTANCE
    ]
    best_gain, best_row = max(gains, key=lambda pair: pair[0])
    return best_row if best_gain >= _MIN_COVERAGE_GAIN else None


def _select_excerpt(query: Query, text: str) -> str:
    """Return `text`, or if it is long, its opening and the window that has most of the query's other terms."""
    if len(text) <= _MAX_CONTEXT_CHARACTERS:
        return text
    opening_end = text.find(" ", _OPENING_CHARACTERS, _EXCERPT_CHARACTERS)
    opening = text[: max(opening_end, _OPENING_CHARACTERS)]
    opening_terms = set(extract_terms(opening))
    weights = {
        term: weight for term, weight in zip(query.terms, query.weights, strict=True) if term not in opening_terms
    }

    def score_window(start: int) -> float:
        return sum(weights.get(term, 0) for term in set(extract_terms(text[start : start + _EXCERPT_CHARACTERS])))

    start = max(range(len(opening), len(text), _EXCERPT_CHARACTERS // 3), key=score_window)
    # The window is extended, since a value follows its name, and then trimmed to whole words.
    window = text[start : start + _MAX_CONTEXT_CHARACTERS - _OPENING_CHARACTERS]
    if start + len(window) < len(text):
        window = window.rpartition(" ")[0]
    return opening + window if start == len(opening) else f"{opening} ... {window.partition(' ')[2]}"
