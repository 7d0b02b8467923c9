"""Selection of the documents that bootstrapping and the downstream experiment train on."""

import heapq
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from sentwise.errors import SentwiseError
from sentwise.io.readers import find_field
from sentwise.records import Document


def select_top_documents(documents: Iterable[Document], score_field: str | None, top_k: int | None) -> list[Document]:
    """Return the highest-scoring documents, in descending order.

    Args:
        documents: The corpus.
        score_field: The metadata field with each document's score. None keeps the input order.
        top_k: The number of documents to return. None returns all of them.
    """
    if score_field is None:
        if top_k is not None:
            raise SentwiseError(f"--top {top_k} requires --score-field, the column to rank by")
        return list(documents)
    get_score = partial(_parse_score, score_field=score_field)
    if top_k is None:
        return sorted(documents, key=get_score, reverse=True)
    return heapq.nlargest(top_k, documents, key=get_score)


def _parse_score(document: Document, score_field: str) -> float:
    value: Any = document.meta.get(find_field(document.meta, (score_field,)) or score_field)
    with suppress(TypeError, ValueError):
        score = float(value)
        if not math.isnan(score):
            return score
    raise SentwiseError(f"{document.id}: field '{score_field}' must be a number such as 0.75, got {value!r}")
