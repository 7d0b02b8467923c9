"""The bootstrap report, and its statistics over fact rows."""

from typing import NotRequired, TypedDict

from sentwise.evaluation.metrics import SplitterMetrics
from sentwise.io.writers import Row

_DECIMALS = 3


class TailDiversity(TypedDict):
    """Diversity statistics of a set of tails.

    Attributes:
        mean_words: The mean number of words per tail.
        distinct: The fraction of tails that are distinct.
        distinct_words: The fraction of the tails' words that are distinct.
    """

    mean_words: float
    distinct: float
    distinct_words: float


class RoundReport(TypedDict):
    """The report of one round. Round 0 has no entries on generation or drift.

    Attributes:
        round: The round's index.
        corpus: The splitter's counts on the corpus.
        extracted_tails: The diversity of the extracted tails.
        accepted: The number of generated sentences that were accepted.
        rejected: The number of rejected sentences for each reason.
        generated_tails: The diversity of the accepted tails.
        drift: `compute_drift` against the previous round ("last") and against round 0 ("first").
        gold: The splitter's metrics on the gold sentences, if there are any.
    """

    round: int
    corpus: dict[str, int]
    extracted_tails: TailDiversity
    accepted: NotRequired[int]
    rejected: NotRequired[dict[str, int]]
    generated_tails: NotRequired[TailDiversity]
    drift: NotRequired[dict[str, float]]
    gold: NotRequired[SplitterMetrics]


class BootstrapReport(TypedDict):
    """The content of report.json.

    Attributes:
        chosen_round: The round with the highest exact match on the gold sentences. Ties go to the later round.
        rounds: The report of each round, starting with round 0.
    """

    chosen_round: int
    rounds: list[RoundReport]


def compute_tail_diversity(rows: list[Row]) -> TailDiversity:
    """Return the case-insensitive diversity statistics of the tails in `rows`."""
    tails = [row["tail"].lower() for row in rows]
    words = " ".join(tails).split()
    return {
        "mean_words": _compute_ratio(len(words), len(tails)),
        "distinct": _compute_ratio(len(set(tails)), len(tails)),
        "distinct_words": _compute_ratio(len(set(words)), len(words)),
    }


def compute_drift(old_rows: list[Row], new_rows: list[Row]) -> float:
    """Return the fraction of the sentences in `old_rows` or `new_rows` whose tail offset differs between the two."""
    old_offsets = _index_tail_offsets(old_rows)
    new_offsets = _index_tail_offsets(new_rows)
    keys = old_offsets.keys() | new_offsets.keys()
    changed_keys = [key for key in keys if old_offsets.get(key) != new_offsets.get(key)]
    return _compute_ratio(len(changed_keys), len(keys))


def _index_tail_offsets(rows: list[Row]) -> dict[tuple[str, int], int]:
    return {(str(row["id"]), row["start"]): row["tail_start"] for row in rows}


def _compute_ratio(numerator: int, denominator: int) -> float:
    return round(numerator / max(denominator, 1), _DECIMALS)
