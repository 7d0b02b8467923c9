"""The features by which candidate statements are ranked."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sentwise.retrieval.embeddings import EmbeddingModel, normalize_vectors
from sentwise.retrieval.query import Query
from sentwise.retrieval.stored_records import StatementRow
from sentwise.retrieval.terms import extract_terms

# A word and a token whose cosine is below this do not match at all.
_MIN_WORD_SIMILARITY = 0.2
_CROSS_REFERENCE = re.compile(r"(?i)(?:(?:for|to learn) .{0,150}, )?(?:see|refer to|read more) |for more information")
_LIST_KINDS = ("list", "procedure")
_ACTION_KINDS = ("instruction", "procedure")
_DIGIT = re.compile(r"\d")
# The weights were chosen on the development sets, on a scale where a weighted sum is a log-odds of relevance.
# Each coverage is the weighted fraction of the query's terms that occur in a scope around the statement.
FEATURE_WEIGHTS = {
    "statement_coverage": 4.0,
    "neighbour_coverage": 2.8,
    "document_coverage": 3.2,
    "name_coverage": 0.5,
    "phrase_coverage": 0.6,
    "cosine": 5.0,
    "heading_precision": 1.2,
    "subject_precision": 1.0,
    "is_informative": 1.0,
    "is_action": 0.8,
    "has_code": 1.4,
    "is_list": 0.5,
    "is_single_fact": 0.7,
    "has_number": 1.9,
}

type Scores = NDArray[np.floating]


def compute_features(
    query: Query, rows: Sequence[StatementRow], embedding_model: EmbeddingModel | None
) -> dict[str, Scores]:
    """Return each feature of `FEATURE_WEIGHTS` that applies, with a value from 0 to 1 for each of `rows`."""
    weights = np.array(query.weights)
    in_statement = match_query_terms(query, rows)
    # The candidates include the statements with the query's rare terms, so they stand in for the rest of a document.
    ids = np.array([row.id for row in rows])
    document_ids = np.array([row.document_id for row in rows])
    is_same_document = document_ids[:, None] == document_ids
    is_neighbour = is_same_document & (np.abs(ids[:, None] - ids) <= 1)
    in_document = is_same_document @ in_statement
    statements = [row.statement for row in rows]
    list_starts = {(row.document_id, row.statement.start) for row in rows if row.statement.kind in _LIST_KINDS}
    features = {
        "statement_coverage": in_statement @ weights,
        "neighbour_coverage": (is_neighbour @ in_statement) @ weights,
        "document_coverage": in_document @ weights,
        "heading_precision": _compute_precisions(query, ("".join(item.heading_path[-1:]) for item in statements)),
        "subject_precision": _compute_precisions(query, (f"{item.subject} {item.attribute}" for item in statements)),
        "phrase_coverage": np.array([_compute_phrase_coverage(query, row.terms) for row in rows]),
        "is_informative": np.array([_is_informative(query, row, list_starts) for row in rows], float),
    }
    if (name_weights := np.where([_is_name(word) for word in query.words], weights, 0)).any():
        features["name_coverage"] = in_document @ name_weights / name_weights.sum()
    if query.is_how_to:
        features["is_action"] = np.array([row.statement.kind in _ACTION_KINDS for row in rows], float)
        features["has_code"] = np.array([bool(row.statement.code_spans) for row in rows], float)
    if query.is_list:
        features["is_list"] = np.array([row.statement.kind == "list" for row in rows], float)
    elif not query.is_how_to:
        # A whole list has more of the query's terms than the one item that answers it.
        features["is_single_fact"] = np.array([row.statement.kind not in _LIST_KINDS for row in rows], float)
    if query.is_quantity:
        features["has_number"] = np.array([bool(_DIGIT.search(row.statement.text)) for row in rows], float)
    if embedding_model:
        features |= _compute_dense_features(query, rows, embedding_model, in_statement)
    return features


def match_query_terms(query: Query, rows: Sequence[StatementRow]) -> NDArray[np.bool_]:
    """Return whether the text or headings of each of `rows` have each term of `query`, with shape [row, term]."""
    term_sets = ({*row.terms, *row.heading_terms} for row in rows)
    return np.array([[term in term_set for term in query.terms] for term_set in term_sets], bool)


def _is_name(word: str) -> bool:
    """Return whether `word` is a proper noun or a number, which a document is unlikely to paraphrase."""
    return not word.islower()


def _is_informative(query: Query, row: StatementRow, list_starts: set[tuple[int, int]]) -> bool:
    """Return whether `row` can hold an answer: it is not a cross-reference or a lead-in, and says more than `query`."""
    text = row.statement.text
    has_other_term = query.is_yes_no or not set(row.terms).issubset(query.terms + row.heading_terms)
    starts_list = (row.document_id, row.statement.start) in list_starts
    is_lead_in = row.statement.kind == "prose" and (starts_list or text.endswith(":"))
    return has_other_term and not is_lead_in and not _CROSS_REFERENCE.match(text)


def _compute_precisions(query: Query, labels: Iterable[str]) -> Scores:
    """Return the fraction of the terms of each of `labels` that are in `query`."""

    @cache
    def compute_precision(label: str) -> float:
        terms = set(extract_terms(label))
        return len(terms.intersection(query.terms)) / max(len(terms), 1)

    return np.array([compute_precision(label) for label in labels])


def _compute_phrase_coverage(query: Query, terms: Sequence[str]) -> float:
    """Return the fraction of the pairs of adjacent terms of `query` that are also adjacent in `terms`."""
    return len(set(pairwise(query.terms)).intersection(pairwise(terms))) / max(len(query.terms) - 1, 1)


def _compute_dense_features(
    query: Query, rows: Sequence[StatementRow], embedding_model: EmbeddingModel, term_matches: NDArray[np.bool_]
) -> dict[str, Scores]:
    """Return the cosine with the query, and the coverage in which a word also matches its most similar token."""
    query_vectors = embedding_model.embed_tokens(embedding_model.tokenize_texts([query.text, *query.words]))
    token_ids, token_indices = np.unique(np.concatenate([row.token_ids for row in rows]), return_inverse=True)
    token_vectors = embedding_model.get_token_vectors(token_ids)
    row_indices = np.repeat(np.arange(len(rows)), [len(row.token_ids) for row in rows])
    token_counts = np.zeros((len(rows), len(token_ids)), np.float32)
    np.add.at(token_counts, (row_indices, token_indices), 1)
    cosines = normalize_vectors(token_counts @ token_vectors) @ query_vectors[0]
    token_similarities = normalize_vectors(token_vectors) @ query_vectors[1:].T
    similarities = np.array([token_similarities[counts > 0].max(0, initial=0) for counts in token_counts])
    soft_matches = (similarities - _MIN_WORD_SIMILARITY) / (1 - _MIN_WORD_SIMILARITY)
    return {
        "cosine": cosines.clip(0, 1),
        "statement_coverage": np.where(term_matches, 1, soft_matches.clip(0, 1)) @ np.array(query.weights),
    }
