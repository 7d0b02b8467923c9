"""The analysis of a query: its weighted terms and the form of the question."""

import math
import re
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.retrieval.database import IndexDatabase
from sentwise.retrieval.terms import get_word_terms, split_words

MAX_QUERY_CHARACTERS = 2_000
_CLAUSE_START = r"(?i)(?:^\W*|[,:;.]\s+)"
_WH_WORD = r"(?:what|which|who|whom|whose|when|where|why|how)\b"
_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|may|must|should|will|would|wo)(?:n?['’]t)?\b"
# "When I pay, ..." starts with a condition, and is not a question.
_WH_QUESTION = re.compile(
    rf"{_CLAUSE_START}(?:(?:in|on|at|by|for|from|to|with|under|during) )?(?!when (?!{_AUXILIARY})){_WH_WORD}"
)
_YES_NO_QUESTION = re.compile(rf"{_CLAUSE_START}{_AUXILIARY}(?! you (?:tell|show|explain|list)\b| \d)")
_HOW_TO_QUESTION = re.compile(
    r"(?i)\bhow (?:to|(?:do|can|should|would) (?:i|we|you|one))\b|\b(?:what|which)(?: is the|['’]s the)? command\b"
    r"|\bwhat (?:do|should) (?:i|we) (?:run|type)\b|\bsteps (?:to|for)\b"
)
_LIST_QUESTION = re.compile(
    r"(?i)\bwhat are\b|\b(?:what|which) (?!(?:is|was|does|has)\b)(?:\S+ ){0,2}?\w+[^\Wsu]s\b|^list\b"
)
_QUANTITY_QUESTION = re.compile(
    r"(?i)\bhow (?:many|much|long|old|large|big|often|far)\b|\b(?:number of|max|maximum|minimum|limit|year|date)\b"
    r"|\b(?:high|low|old|new|larg|bigg|small|long|short|earli|lat)est\b"
)


class Query(NamedTuple):
    """An analysed query.

    Attributes:
        text: The query.
        terms: Its distinct index terms.
        words: The word of the query that each of `terms` came from.
        statement_counts: How many statements contain each of `terms`.
        weights: The inverse document frequency of each of `terms`, scaled to a sum of 1.
        is_yes_no: Whether the query has the form of a yes/no question.
        is_wh_question: Whether a clause of it starts with a word such as "what" or "how".
        is_how_to: Whether it asks for a command or a procedure.
        is_list: Whether it asks for several things.
        is_quantity: Whether it asks for a number.
    """

    text: str
    terms: list[str]
    words: list[str]
    statement_counts: list[int]
    weights: list[float]
    is_yes_no: bool
    is_wh_question: bool
    is_how_to: bool
    is_list: bool
    is_quantity: bool


def validate_query(text: str) -> str:
    """Return `text` on one line and without lone surrogates, or raise `SentwiseError` if it is blank or too long."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise SentwiseError(f"a question may have at most {MAX_QUERY_CHARACTERS:,} characters, got {len(text):,}")
    if not text.strip():
        raise SentwiseError("the question is empty")
    return " ".join(text.encode(errors="replace").decode().split())


def analyze_query(text: str, database: IndexDatabase) -> Query:
    """Return the analysis of the query `text`, with the term statistics of `database`."""
    text = validate_query(text)
    # In a query typed in capitals, no word is an acronym.
    words = split_words(text.lower() if text.isupper() and " " in text else text)
    counts_by_term = database.count_statements_by_term({term for word in words for term in get_word_terms(word)})
    word_by_term: dict[str, str] = {}
    for word in words:
        terms = get_word_terms(word)
        # A camel-case word that the documents write as separate words is matched by its parts alone.
        is_written_apart = len(terms) > 1 and not counts_by_term[terms[0]]
        word_by_term |= dict.fromkeys(terms[1:] if is_written_apart else terms, word)
    statement_counts = [counts_by_term[term] for term in word_by_term]
    # A term that no statement has is weighted as one that a single statement has.
    weights = [math.log(1 + (database.statement_count + 1) / max(count, 1)) for count in statement_counts]
    total_weight = sum(weights)
    is_yes_no_start = bool(_YES_NO_QUESTION.match(text))
    is_wh_question = not is_yes_no_start and bool(_WH_QUESTION.search(text))
    return Query(
        text=text,
        terms=list(word_by_term),
        words=list(word_by_term.values()),
        statement_counts=statement_counts,
        weights=[weight / total_weight for weight in weights],
        is_yes_no=not is_wh_question and bool(_YES_NO_QUESTION.search(text)),
        is_wh_question=is_wh_question,
        is_how_to=bool(_HOW_TO_QUESTION.search(text)),
        is_list=bool(_LIST_QUESTION.search(text)),
        is_quantity=bool(_QUANTITY_QUESTION.search(text)),
    )
