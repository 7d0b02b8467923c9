"""Evaluate the bundled splitter's tails: python -m recipes.splitter.scores DATA"""

import sys
from collections.abc import Iterable
from pathlib import Path

from recipes.data import load_atomic_test_triples, read_jsonl
from recipes.splitter import sources
from sentwise import Splitter
from sentwise.evaluation.metrics import GoldSentence, evaluate_splitter
from sentwise.facts.examples import Example
from sentwise.learning.graphs.templates import parse_template_groups
from sentwise.learning.graphs.verbalize import verbalize_triples

_SHORT_SENTENCE_SETS = ("omcs", "everyday", "generics", "no_fact")


def _convert_to_gold(examples: Iterable[Example]) -> list[GoldSentence]:
    return [GoldSentence(example.sentence, [example.tail] if example.tail else []) for example in examples]


def load_gold_sets(data_directory: Path) -> dict[str, list[GoldSentence]]:
    """Return the development sets, the held-out model-labelled set, and ATOMIC's test triples in two template sets."""
    gold_sets = {
        name: [
            GoldSentence(row["sentence"], row["tails"]) for row in read_jsonl(data_directory / f"tails/{name}.jsonl")
        ]
        for name in (*_SHORT_SENTENCE_SETS, "prose")
    }
    held_out = sources.load_model_labelled_examples(data_directory)[: sources.HELD_OUT_COUNT]
    test_triples = load_atomic_test_triples(data_directory)
    unseen_templates = parse_template_groups(Path(__file__).with_name("unseen_templates.txt").read_text("utf-8"))
    gold_sets["held_out"] = _convert_to_gold(held_out)
    gold_sets["atomic"] = _convert_to_gold(verbalize_triples(test_triples))
    gold_sets["atomic_unseen"] = _convert_to_gold(verbalize_triples(test_triples, unseen_templates))
    return gold_sets


def compute_scores(splitter: Splitter, gold_sets: dict[str, list[GoldSentence]]) -> dict[str, float]:
    """Return the exact match of `splitter` on each of `gold_sets`, or the lenient match for the "prose" set."""
    return {
        name: evaluate_splitter(splitter, gold)["lenient" if name == "prose" else "exact"]
        for name, gold in gold_sets.items()
    }


def main(data_directory: Path) -> None:
    """Print the scores and the precision-coverage curves."""
    gold_sets = load_gold_sets(data_directory)
    print(compute_scores(Splitter(), gold_sets))
    short_sentences = [row for name in _SHORT_SENTENCE_SETS for row in gold_sets[name]]
    for name, gold in ("short", short_sentences), ("held_out", gold_sets["held_out"]), ("prose", gold_sets["prose"]):
        print(name, evaluate_splitter(Splitter(min_confidence=0), gold)["curve"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
