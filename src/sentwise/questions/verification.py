"""The round trip: the reader must give a question's answer when it reads the question's source."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from sentwise.facts.reader import ExtractiveReader, ReaderPrediction
from sentwise.questions.records import QuestionCandidate

_WORD = re.compile(r"\w+")
_ARTICLES = frozenset(("a", "an", "the"))
_MIN_ANSWER_F1 = 0.5


@cache
def _load_reader() -> ExtractiveReader:
    return ExtractiveReader()


def submit_round_trips(items: Sequence[tuple[str, QuestionCandidate]], threads: int) -> Iterator[float]:
    """Start to read each (context, candidate) of `items`, and return an iterator that waits for the agreements.

    An agreement is the reader's probability that the context answers the candidate, or 0 if it gives another answer.
    """
    if not items:
        return iter(())
    pairs = [(candidate.cue, context) for context, candidate in items]
    return map(_compute_agreement, _load_reader().submit_pairs(pairs, threads=threads), items, strict=True)


def _compute_agreement(prediction: ReaderPrediction, item: tuple[str, QuestionCandidate]) -> float:
    context, candidate = item
    return prediction.answerable_probability if _is_same_answer(prediction, context, candidate) else 0.0


def _is_same_answer(prediction: ReaderPrediction, context: str, candidate: QuestionCandidate) -> bool:
    if prediction.label != "span" or candidate.kind == "yes_no":
        return prediction.label == candidate.answer.lower()
    predicted = _count_words(context[prediction.start : prediction.end])
    expected = _count_words(candidate.answer)
    # The reader prefers minimal spans, so a part of the expected answer agrees with it.
    if predicted and predicted <= expected:
        return True
    return 2 * (predicted & expected).total() >= _MIN_ANSWER_F1 * (predicted.total() + expected.total())


def _count_words(text: str) -> Counter[str]:
    return Counter(word for word in _WORD.findall(text.lower()) if word not in _ARTICLES)
