"""Metrics on gold data: boundary F1 for a segmenter, and tail accuracy for a splitter."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from sentwise.errors import SentwiseError
from sentwise.facts.tails import CLOSING_PUNCTUATION
from sentwise.io.storage.fingerprints import FingerprintRecord

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter
    from sentwise.facts.splitter import Splitter

_LIST_MARKER = re.compile(r"\(?(?:\d{1,3}|[A-Za-z]|[ivxIVX]{2,4})[.)]")
_LEADING_WORDS = re.compile(r"^(?:(?:an?|the|to|in|on|at|by|for|from|with|of|as|into) )+")
_VERB_AFTER_MODAL = re.compile(r"(?<=\s)(?:can|may|will|would) (\w+ (?:(?:in|on|at|by|for|from|with|of|to|into) )?)$")
THRESHOLDS = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


class GoldText(NamedTuple):
    """A `text` and `ends`, the end offsets of its sentences."""

    text: str
    ends: Sequence[int]


class GoldSentence(NamedTuple):
    """A `sentence` and its accepted `tails`, which are empty if it states no fact."""

    sentence: str
    tails: Sequence[str]

    def to_fingerprint_record(self) -> FingerprintRecord:
        """Return the serialization that stored fingerprints hash. Its names must not change."""
        return FingerprintRecord("GoldSentence", sentence=self.sentence, tails=self.tails)


class BoundaryMetrics(TypedDict):
    """The numbers of gold texts and boundaries, and metrics in percent, which are None if undefined."""

    texts: int
    boundaries: int
    precision: float | None
    recall: float | None
    f1: float | None


class ThresholdMetrics(TypedDict):
    """The coverage and lenient precision, in percent, of the tails with a confidence of at least `min_confidence`."""

    min_confidence: float
    coverage: float | None
    precision: float | None


class SplitterMetrics(TypedDict):
    """The number of gold sentences, the exact and lenient accuracy in percent, and the precision-coverage curve."""

    sentences: int
    exact: float | None
    lenient: float | None
    curve: list[ThresholdMetrics]


def build_gold_text(text: str, sentences: Sequence[str]) -> GoldText:
    """Locate `sentences` in `text`. A standalone list marker joins the next sentence, since corpora disagree on it."""
    ends = []
    offset = 0
    for sentence in filter(None, map(str.strip, sentences)):
        start = text.find(sentence, offset)
        if start < 0:
            raise SentwiseError(f"the sentence {sentence[:60]!r} is not in the text, or is out of order")
        offset = start + len(sentence)
        if not _LIST_MARKER.fullmatch(sentence):
            ends.append(offset)
    return GoldText(text, ends)


def compute_boundary_scores(gold: Sequence[GoldText], predictions: Sequence[Sequence[str]]) -> BoundaryMetrics:
    """Score `predictions`, the predicted sentences of each `gold` text. The end of a text is not a scored boundary."""
    correct_count = 0
    expected_count = 0
    predicted_count = 0
    for (text, ends), sentences in zip(gold, predictions, strict=True):
        text_end = len(text.rstrip())
        expected = set(ends) - {text_end}
        predicted = set(build_gold_text(text, sentences).ends) - {text_end}
        correct_count += len(expected & predicted)
        expected_count += len(expected)
        predicted_count += len(predicted)
    return {
        "texts": len(gold),
        "boundaries": expected_count,
        "precision": _compute_percentage(correct_count, predicted_count),
        "recall": _compute_percentage(correct_count, expected_count),
        "f1": _compute_percentage(2 * correct_count, expected_count + predicted_count),
    }


def evaluate_segmenter(segmenter: Segmenter, gold: Sequence[GoldText]) -> BoundaryMetrics:
    """Return the boundary metrics of `segmenter` on `gold`."""
    predictions = segmenter.segment_many(row.text for row in gold)
    return compute_boundary_scores(gold, [[sentence.text for sentence in sentences] for sentences in predictions])


def is_correct_tail(gold: GoldSentence, tail: str | None, *, lenient: bool = False) -> bool:
    """Return whether a predicted tail matches a gold tail, ignoring case and closing punctuation.

    After a modal verb, the tail may start before or after the main verb.

    Args:
        gold: The sentence and its accepted tails.
        tail: The predicted tail, or None for no fact.
        lenient: Also ignore leading articles and prepositions.
    """
    if not tail or not gold.tails:
        return not tail and not gold.tails
    for expected in gold.tails:
        shorter, longer = sorted((_normalize_text(tail), _normalize_text(expected)), key=len)
        verb = _VERB_AFTER_MODAL.search(" " + _normalize_text(gold.sentence).removesuffix(shorter))
        if shorter == longer or (verb and verb[1] + shorter == longer):
            return True
        if lenient and _LEADING_WORDS.sub("", shorter) == _LEADING_WORDS.sub("", longer):
            return True
    return False


def evaluate_splitter(splitter: Splitter, gold: Sequence[GoldSentence]) -> SplitterMetrics:
    """Return the accuracy of `splitter` on `gold` at its threshold, and its precision and coverage at higher ones."""
    predictions = splitter.split_many((row.sentence for row in gold), presplit=True, keep_all=True)
    facts = [sentence_facts[0] for sentence_facts in predictions]
    exact_matches = [is_correct_tail(row, fact.tail) for row, fact in zip(gold, facts, strict=True)]
    lenient_matches = [is_correct_tail(row, fact.tail, lenient=True) for row, fact in zip(gold, facts, strict=True)]
    curve: list[ThresholdMetrics] = []
    for threshold in sorted({max(threshold, splitter.min_confidence) for threshold in THRESHOLDS}):
        retained = [
            is_correct
            for is_correct, fact in zip(lenient_matches, facts, strict=True)
            if fact.tail and (fact.confidence or 0) >= threshold
        ]
        coverage = _compute_percentage(len(retained), len(gold))
        precision = _compute_percentage(retained.count(True), len(retained))
        curve.append({"min_confidence": threshold, "coverage": coverage, "precision": precision})
    return {
        "sentences": len(gold),
        "exact": _compute_percentage(exact_matches.count(True), len(gold)),
        "lenient": _compute_percentage(lenient_matches.count(True), len(gold)),
        "curve": curve,
    }


def _normalize_text(text: str) -> str:
    return " ".join(text.lower().split()).rstrip(CLOSING_PUNCTUATION)


def _compute_percentage(count: int, total: int) -> float | None:
    return round(100 * count / total, 1) if total else None
