"""Hybrid retrieval: BM25 and binary codes propose candidates, and a weighted sum of features ranks them."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentwise.retrieval.database import MAX_SCORED_MATCHES, IndexDatabase
from sentwise.retrieval.embeddings import EmbeddingModel
from sentwise.retrieval.features import FEATURE_WEIGHTS, compute_features, match_query_terms
from sentwise.retrieval.query import Query
from sentwise.retrieval.stored_records import StatementRow

MIN_LEXICAL_CANDIDATES = 20
MIN_DENSE_CANDIDATES = 10
_EXPANDED_MATCH_COUNT = 3


class Candidate(NamedTuple):
    """A ranked statement.

    Attributes:
        row: The statement.
        score: Its relevance, from 0 to 1.
        margin: The log-odds of its relevance against the best candidate's. It is 0 or negative.
        features: The value of each feature that applies to the query.
        term_matches: Whether its text or headings contain each term of the query.
    """

    row: StatementRow
    score: float
    margin: float
    features: dict[str, float]
    term_matches: NDArray[np.bool_]


def rank_statements(
    query: Query, database: IndexDatabase, embedding_model: EmbeddingModel | None, count: int
) -> list[Candidate]:
    """Return the statements that are most relevant to `query`, best first: at least `count`, if as many match."""
    rows = retrieve_rows(query, database, embedding_model, count)
    if not rows:
        return []
    features = compute_features(query, rows, embedding_model)
    logits = np.sum([FEATURE_WEIGHTS[name] * values for name, values in features.items()], axis=0)
    scores = logits / sum(FEATURE_WEIGHTS[name] for name in features)
    margins = logits - logits.max()
    term_matches = match_query_terms(query, rows)
    return [
        Candidate(
            row=rows[index],
            score=float(scores[index]),
            margin=float(margins[index]),
            features={name: float(values[index]) for name, values in features.items()},
            term_matches=term_matches[index],
        )
        for index in np.argsort(-logits, kind="stable")
    ]


def retrieve_rows(
    query: Query, database: IndexDatabase, embedding_model: EmbeddingModel | None, count: int
) -> list[StatementRow]:
    """Return the union of the lexical and the dense candidates for `query`, ordered by id."""
    statement_ids = _find_lexical_candidates(query, database, max(count, MIN_LEXICAL_CANDIDATES))
    if embedding_model:
        [query_vector] = embedding_model.embed_tokens(embedding_model.tokenize_texts([query.text]))
        statement_ids += database.binary_codes.find_nearest(query_vector, max(count, MIN_DENSE_CANDIDATES))
    # The sentence after a good match often has the answer, in other words or with a pronoun.
    following_ids = [statement_id + 1 for statement_id in statement_ids[:_EXPANDED_MATCH_COUNT]]
    rows = database.get_statements(statement_ids + following_ids)
    return [row for row in rows if row.id > row.section_id or row.id in statement_ids]


def _find_lexical_candidates(query: Query, database: IndexDatabase, count: int) -> list[int]:
    """Return the best BM25 matches. Terms too frequent to score all their matches only rank those of rarer terms."""
    known_terms = sorted((frequency, term) for frequency, term in zip(query.statement_counts, query.terms, strict=True))
    known_terms = [(frequency, term) for frequency, term in known_terms if frequency]
    if not known_terms:
        return []
    terms = [term for _, term in known_terms]
    match_counts = accumulate(frequency for frequency, _ in known_terms)
    rare_count = max(sum(1 for match_count in match_counts if match_count <= MAX_SCORED_MATCHES), 1)
    statement_ids = database.match_terms([terms[:rare_count]], count)
    if frequent_terms := terms[rare_count:]:
        statement_ids += database.match_terms([terms[:rare_count], frequent_terms], count)
    return statement_ids
