"""The text of an answer, from the reader's prediction and the structure of the statement that it points at."""

import math
import re
from typing import NamedTuple

from sentwise.facts.reader import ReaderPrediction
from sentwise.retrieval.contexts import ReaderContext
from sentwise.retrieval.query import Query
from sentwise.retrieval.stored_records import StatementRow, StoredStatement
from sentwise.retrieval.terms import extract_terms

_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot|without|except\w*|exclude\w*|unsupported|removed)\b|n['’]t\b")
_YES_NO_VALUE = re.compile(r"(?i)(yes|no)(?:[.,;!]|$)")
_ALTERNATIVE_QUESTION = re.compile(r"(?i)\bor\b")
_HEADING_SEPARATOR = re.compile(r" > |: $")
# A run of non-space characters, without the punctuation of the sentence around it.
_WORD_WITH_PUNCTUATION = re.compile(r"[^\s(]\S*[^\s.,;:)]")
_VALUE_KINDS = ("table_cell", "key_value", "definition", "faq")
# A cell or value with at most this many words is returned whole, so that it keeps its unit.
_MAX_WHOLE_VALUE_WORDS = 4
_MAX_WHOLE_VALUE_CHARACTERS = 400
# The fraction of the query's term weight that a statement must have to decide a yes/no question by its structure.
_MIN_STRUCTURE_COVERAGE = 0.75
_STRUCTURE_PROBABILITY = 0.95
# Scales the probability of a prediction whose type does not fit the question.
_MISMATCH_FACTOR = 0.01


class Extraction(NamedTuple):
    """An answer from one context.

    Attributes:
        text: The answer.
        row: The statement that has it.
        probability: The probability that it is correct.
        answerable_probability: The probability that the context answers the question.
    """

    text: str
    row: StatementRow
    probability: float
    answerable_probability: float


def decide_by_structure(query: Query, row: StatementRow) -> Extraction | None:
    """Answer a yes/no `query` without the reader, if `row` is its Yes or No cell or a list that has its item."""
    statement = row.statement
    if not query.is_yes_no or not statement.values or _NEGATION.search(f"{query.text} {statement.subject}"):
        return None
    query_terms = set(query.terms)
    label_terms = set(extract_terms(f"{statement.subject} {statement.attribute}"))

    def is_covered(terms: set[str]) -> bool:
        known_terms = terms.union(row.heading_terms)
        weights = (weight for term, weight in zip(query.terms, query.weights, strict=True) if term in known_terms)
        return sum(weights) >= _MIN_STRUCTURE_COVERAGE

    if statement.kind in ("table_cell", "key_value", "faq") and (match := _YES_NO_VALUE.match(statement.values[0])):
        if label_terms and label_terms <= query_terms and is_covered(set(row.terms)):
            return Extraction(match[1].lower(), row, _STRUCTURE_PROBABILITY, _STRUCTURE_PROBABILITY)
    elif statement.kind == "list" and not _NEGATION.search(statement.context_prefix):
        for item in statement.values:
            item_terms = set(extract_terms(item))
            is_named = item_terms <= query_terms and item_terms - label_terms and not _NEGATION.search(item)
            if is_named and label_terms & query_terms and is_covered(label_terms | item_terms):
                return Extraction("yes", row, _STRUCTURE_PROBABILITY, _STRUCTURE_PROBABILITY)
    return None


def extract_answer(query: Query, context: ReaderContext, prediction: ReaderPrediction) -> Extraction:
    """Return the answer to `query` that `prediction` gives for `context`."""
    probability = prediction.confidence
    answerable_probability = prediction.answerable_probability
    is_yes_no_label = prediction.label != "span"
    if is_yes_no_label and not query.is_wh_question:
        return Extraction(prediction.label, context.rows[0], probability, answerable_probability)
    text, row = _clip_span(context, prediction.start, prediction.end)
    is_mismatch = is_yes_no_label
    if not query.is_yes_no and (whole_value := _select_structured_answer(query, row.statement, text)):
        text = whole_value
        # The exact extent of the reader's span matters less.
        probability = math.sqrt(probability * answerable_probability)
    elif not _ALTERNATIVE_QUESTION.search(query.text):
        is_mismatch = is_mismatch or query.is_yes_no or _repeats_question(query, text)
    return Extraction(text, row, probability * _MISMATCH_FACTOR if is_mismatch else probability, answerable_probability)


def _clip_span(context: ReaderContext, start: int, end: int) -> tuple[str, StatementRow]:
    """Return the part of the span from `start` to `end` that lies in one statement or one heading, and its row."""
    part = max(context.parts, key=lambda part: min(end, part.end) - max(start, part.start))
    if end > part.start:
        start, end = _extend_to_whole_words(context.text, start, end, part.row.statement)
        return max(context.text[max(start, part.start) : min(end, part.end)].split(" ... "), key=len).strip(), part.row
    return max(_HEADING_SEPARATOR.split(context.text[start:end]), key=len).strip(" :>"), context.rows[0]


def _extend_to_whole_words(text: str, start: int, end: int, statement: StoredStatement) -> tuple[int, int]:
    """Extend a span of `text` that cuts a word of code, such as `--force` or a path, at its punctuation."""
    code_words = {word for code in _get_code_texts(statement) for word in code.split()}
    for match in _WORD_WITH_PUNCTUATION.finditer(text):
        if match[0] in code_words and match.start() < end and start < match.end():
            start = min(start, match.start())
            end = max(end, match.end())
    return start, end


def _repeats_question(query: Query, span: str) -> bool:
    """Return whether `span` says nothing new: it is a pronoun, or all its terms are in `query`."""
    return set(extract_terms(span)) <= set(query.terms) and not (len(span) == 1 and span.isupper())


def _select_structured_answer(query: Query, statement: StoredStatement, span: str) -> str | None:
    """Return the value, command, list or procedure of `statement` that answers `query` better than `span` does."""
    if statement.kind in _VALUE_KINDS and statement.values:
        return _select_value(query, statement, span)
    if statement.kind == "list":
        return _select_items(query, statement, span)
    if not query.is_how_to:
        return None
    if statement.kind == "procedure":
        return "\n".join(f"{number}. {step}" for number, step in enumerate(statement.values, 1))
    return _select_command(query, statement, span)


def _select_value(query: Query, statement: StoredStatement, span: str) -> str | None:
    """Return the whole value of a labelled `statement`, if `span` is a fragment of it or strays into its label."""
    value = statement.values[0]
    if statement.kind == "definition" and query.is_how_to and statement.subject in _get_code_texts(statement):
        return None if statement.subject in query.text else statement.subject
    if span in value:
        return value if len(value.split()) <= _MAX_WHOLE_VALUE_WORDS else None
    if value in span and statement.kind != "faq":
        return value
    subject_terms = set(extract_terms(statement.subject))
    is_subject_asked_about = 2 * len(subject_terms.intersection(query.terms)) > len(subject_terms)
    is_label = _repeats_question(query, span) or (span in statement.subject and is_subject_asked_about)
    return value if is_label and not _repeats_question(query, value) else None


def _select_items(query: Query, statement: StoredStatement, span: str) -> str | None:
    """Return all items of a list, if `query` asks for several things or `span` says nothing new."""
    separator = "; " if any("," in item for item in statement.values) else ", "
    items = separator.join(statement.values)
    asks_for_items = _repeats_question(query, span) or (query.is_list and span not in statement.subject)
    return items if asks_for_items and len(items) <= _MAX_WHOLE_VALUE_CHARACTERS else None


def _select_command(query: Query, statement: StoredStatement, span: str) -> str | None:
    """Return the commands of `statement`, or the inline code that `span` is part of, so that no command is cut."""
    code_texts = _get_code_texts(statement)
    commands = "\n".join(statement.values)
    has_commands = 0 < len(commands) <= _MAX_WHOLE_VALUE_CHARACTERS
    is_code = has_commands and all(line.strip() in code_texts for line in commands.splitlines() if line.strip())
    if is_code and (span in commands or span not in code_texts):
        return commands
    if enclosing_code := next((code for code in code_texts if span in code), None):
        return enclosing_code
    return commands if has_commands and _repeats_question(query, span) else None


def _get_code_texts(statement: StoredStatement) -> list[str]:
    return [statement.text[start:end] for start, end in statement.code_spans]
