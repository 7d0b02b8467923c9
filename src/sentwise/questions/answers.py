"""Conversion of predicted spans to answers: whole words of the statement."""

import re
from typing import NamedTuple

from sentwise.facts.filters import is_informative_answer
from sentwise.facts.statements import Statement
from sentwise.questions.predictions import SentencePrediction

_TRAILING_PUNCTUATION = " ,;:.-–—/"
# A leading hyphen is retained, as in "-5" and "--force".
_LEADING_PUNCTUATION = _TRAILING_PUNCTUATION.replace("-", "")
# Matches at an offset inside a compound token, such as "3.5", "std::map" or "don't".
_INSIDE_COMPOUND_TOKEN = re.compile(
    r"(?<=\w)(?:[.,:_/’'](?=\w)(?!s\b)|::)|(?<=\w[.,:_/’'])(?=\w)|(?<=::)|(?<=\w)(?=\(\))|(?<=-)(?<!\w-)(?=[\w-])"
)
_MAX_WORDS_AROUND_CODE = 2
# Two spans are near-duplicates from this intersection over union. The threshold is lower if their starts are within
# `_START_TOLERANCE` characters: such answers would get the same cues, and train a model to stop mid-answer.
_MIN_DUPLICATE_IOU = 0.65
_MIN_DUPLICATE_IOU_SAME_START = 0.4
_START_TOLERANCE = 4


class Answer(NamedTuple):
    """An answer in a statement.

    Attributes:
        text: The answer text.
        start: Its start offset in the statement's text.
        end: Its end offset in the statement's text.
        document_span: Its (start, end) offsets in the document.
        probability: The total probability of its span and of that span's near-duplicates.
        rank: The rank of its span in the `SentencePrediction`.
    """

    text: str
    start: int
    end: int
    document_span: tuple[int, int]
    probability: float
    rank: int


def extract_answers(statement: Statement, prediction: SentencePrediction, min_probability: float) -> list[Answer]:
    """Return the informative spans of `prediction` that reach `min_probability`, in rank order.

    A near-duplicate is merged into the answer of higher rank. The offsets refer to `statement`.
    """
    starts = prediction.word_starts[prediction.first_words].tolist()
    ends = prediction.word_ends[prediction.last_words].tolist()
    answers: dict[str, Answer] = {}
    for rank, probability in enumerate(prediction.span_probabilities.tolist()):
        if probability < min_probability:
            break
        span = _align_span(statement, starts[rank], ends[rank])
        if span is None:
            continue
        start, end = span
        text = statement.text[start:end]
        duplicates = (
            other for other in answers.values() if _is_near_duplicate(start, end, other) or other.text == text
        )
        if duplicate := next(duplicates, None):
            answers[duplicate.text] = duplicate._replace(probability=duplicate.probability + probability)
        elif is_informative_answer(text) and (document_span := statement.get_document_span(start, end)):
            answers[text] = Answer(text, start, end, document_span, probability, rank)
    return list(answers.values())


def _align_span(statement: Statement, start: int, end: int) -> tuple[int, int] | None:
    """Snap the span to overlapping inline code, or else strip its punctuation. Return None if it is unusable."""
    text = statement.text
    code_spans = [span for span in statement.code_spans if span[0] < end and span[1] > start]
    if code_spans:
        code_start, code_end = code_spans[0]
        surrounding_words = (text[start:code_start] + text[code_end:end]).split()
        return None if len(code_spans) > 1 or len(surrounding_words) > _MAX_WORDS_AROUND_CODE else code_spans[0]
    start = end - len(text[start:end].lstrip(_LEADING_PUNCTUATION))
    end = start + len(text[start:end].rstrip(_TRAILING_PUNCTUATION))
    if text[end - 2 : end + 1 : 2] == "..":  # Retain the final period of "U.S."
        end += 1
    if _INSIDE_COMPOUND_TOKEN.match(text, start) or _INSIDE_COMPOUND_TOKEN.match(text, end):
        return None
    return start, end


def _is_near_duplicate(start: int, end: int, other: Answer) -> bool:
    intersection = min(end, other.end) - max(start, other.start)
    union = max(end, other.end) - min(start, other.start)
    min_iou = _MIN_DUPLICATE_IOU_SAME_START if abs(start - other.start) <= _START_TOLERANCE else _MIN_DUPLICATE_IOU
    return intersection >= min_iou * union
