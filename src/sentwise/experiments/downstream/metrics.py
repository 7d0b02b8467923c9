"""Per-item metrics of the downstream tasks, in percent."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rouge_score.rouge_scorer import RougeScorer

from sentwise.experiments.downstream.commonsense import Item, is_none_answer

_ROUGE_SCORER = RougeScorer(["rougeL"])


class ItemScore(NamedTuple):
    """The score of one item in percent, with its ATOMIC relation. A CommonsenseQA item has an empty relation."""

    relation: str
    score: float


def compute_accuracy(items: Sequence[Item], predictions: Sequence[str]) -> list[ItemScore]:
    """Score each of `items` by whether the choice most similar to its entry in `predictions` is correct."""
    return [
        ItemScore(item.relation, 100.0 if _find_closest_choice(item.choices, prediction) in item.answers else 0.0)
        for item, prediction in zip(items, predictions, strict=True)
    ]


def _find_closest_choice(choices: Sequence[str], prediction: str) -> str:
    return max(choices, key=lambda choice: SequenceMatcher(None, prediction.lower(), choice.lower()).ratio())


def compute_rouge_l(items: Sequence[Item], predictions: Sequence[str], *, include_none: bool) -> list[ItemScore]:
    """Score each of `items` by the best ROUGE-L F1 between a reference and its entry in `predictions`.

    Unless `include_none` is set, "none" references are ignored, and an item with no other reference is omitted.
    """
    scores = []
    for item, prediction in zip(items, predictions, strict=True):
        references = [answer for answer in item.answers if include_none or not is_none_answer(answer)]
        if references:
            f1 = _ROUGE_SCORER.score_multi(references, prediction)["rougeL"].fmeasure
            scores.append(ItemScore(item.relation, 100.0 * f1))
    return scores
