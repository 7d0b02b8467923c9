"""Distil the prefilter from the bundled classifier: python -m recipes.segmenter.prefilter DATA

The targets are the classifier's probabilities, so no gold label is used. Run this after the classifier changes.
"""

import logging
import random
import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from recipes.data import configure_logging, load_training_texts
from recipes.segmenter.__main__ import augment_english, augment_other_languages
from recipes.segmenter.sources import GOLD_FILES, convert_to_gold_texts, label_with_rules, load_gold_group
from sentwise.boundaries.classifier import (
    BUNDLED_SEGMENTER_DIRECTORY,
    FIRST_WORD_ROW,
    OUTPUT_SCALE,
    TABLE_SCALE,
    Classifier,
    load_bundled_classifier,
)
from sentwise.boundaries.kernel import PREFILTER_HIDDEN_UNITS
from sentwise.boundaries.prefilter import Prefilter
from sentwise.evaluation.metrics import GoldText
from sentwise.learning.segmenter.classifier import compute_row_indices, extract_candidates, find_columns
from sentwise.lm.training.loop import train_model

# The columns of the features that `features.extract_core_features` sets.
FEATURE_INDICES = [
    *find_columns("ending", "spacing", "opening", "since_bracket", "line_length", "line_change"),
    *find_columns("shapes")[2:4],
    *find_columns("groups")[2:4],
    *find_columns("usages")[1:3],
    *find_columns("marks")[1:3],
    find_columns("languages")[3],
    find_columns("since_stops")[0],
]
# The prefilter decides a candidate if its logit has a larger magnitude than this.
LOGIT_THRESHOLD = 6
OPTIMIZER_STEPS = 4000
BATCH_SIZE = 1024
LEARNING_RATE = 2e-2
WEIGHT_DECAY = 0.05
# The sampling weight of a candidate in real text, relative to one in augmented text.
REAL_TEXT_WEIGHT = 4
logger = logging.getLogger("sentwise.recipes")


class FloatPrefilter(nn.Module):
    """The prefilter in float32."""

    def __init__(self) -> None:
        super().__init__()
        initial_table = np.random.default_rng(0).normal(0, 0.02, (FIRST_WORD_ROW, PREFILTER_HIDDEN_UNITS))
        self.table = nn.Parameter(torch.from_numpy(initial_table).float())
        self.output = nn.Parameter(torch.tensor([1.0, -1.0]).repeat(PREFILTER_HIDDEN_UNITS // 2))

    def forward(self, row_indices: Tensor) -> Tensor:
        """Return the logit of each candidate, from its row of `row_indices`."""
        return functional.embedding_bag(row_indices, self.table, mode="sum").relu() @ self.output


def load_weighted_texts(data_directory: Path) -> list[tuple[list[GoldText], int]]:
    """Return groups of the classifier's training texts and of raw texts, each with its sampling weight."""
    rng = random.Random(0)
    gold = {name: load_gold_group(data_directory, name) for name in GOLD_FILES}
    prose = [text for name in ("wikipedia", "dolly", "oasst") for text in label_with_rules(data_directory, name)]
    raw_texts = load_training_texts(data_directory)
    augmented = augment_english(data_directory, gold, prose, rng) + augment_other_languages(gold, prose, rng)
    return [
        (convert_to_gold_texts([text for group in gold.values() for text in group]), REAL_TEXT_WEIGHT),
        (
            [GoldText(text, []) for name in ("wikipedia", "dolly", "oasst") for text in raw_texts[name]],
            REAL_TEXT_WEIGHT,
        ),
        (convert_to_gold_texts(augmented), 1),
    ]


def compute_classifier_logits(classifier: Classifier, row_indices: NDArray[np.int64]) -> Tensor:
    """Return the logit of `classifier` for each candidate, from its row of `row_indices`."""
    table = torch.from_numpy(classifier.table / TABLE_SCALE).float()
    hidden = functional.embedding_bag(torch.from_numpy(row_indices), table, mode="sum").relu()
    return hidden @ torch.from_numpy(classifier.output / OUTPUT_SCALE).float()


def train_prefilter(classifier: Classifier, weighted_texts: list[tuple[list[GoldText], int]]) -> Prefilter:
    """Train a prefilter on the candidates of `weighted_texts` that no rule accepts."""
    row_groups = []
    weight_groups = []
    for texts, weight in weighted_texts:
        candidates = extract_candidates(texts, classifier)
        row_groups.append(compute_row_indices(candidates.values[~candidates.is_unambiguous].astype(np.int64)))
        weight_groups.append(np.full(len(row_groups[-1]), weight))
    targets = torch.cat([compute_classifier_logits(classifier, rows) for rows in row_groups]).sigmoid()
    inputs = torch.from_numpy(np.concatenate([rows[:, FEATURE_INDICES] for rows in row_groups]))
    weights = np.concatenate(weight_groups)
    batches = np.random.default_rng(0).choice(len(weights), (OPTIMIZER_STEPS, BATCH_SIZE), p=weights / weights.sum())
    network = FloatPrefilter()
    train_model(
        network,
        torch.from_numpy(batches).unbind(),
        lambda indices: (inputs[indices], targets[indices]),
        lambda model, batch: functional.binary_cross_entropy_with_logits(model(batch[0]), batch[1]),
        learning_rate=LEARNING_RATE,
        seed=0,
        device="cpu",
        parameter_groups=[{"params": list(network.parameters()), "weight_decay": WEIGHT_DECAY}],
    )
    table = (network.table.detach().numpy() * TABLE_SCALE).round().astype(np.int16)
    # A feature value that never occurred keeps its random initial row. Zero rows compress better.
    table[np.setdiff1d(np.arange(FIRST_WORD_ROW), inputs.unique())] = 0
    output = (network.output.detach().numpy() * OUTPUT_SCALE).round().astype(np.int16)
    logger.info("trained on %d candidates", len(inputs))
    return Prefilter(table, output, FEATURE_INDICES, LOGIT_THRESHOLD * TABLE_SCALE * OUTPUT_SCALE)


def main(data_directory: Path) -> None:
    """Train the prefilter, and save it in the bundled segmenter's directory."""
    classifier = load_bundled_classifier()
    prefilter = train_prefilter(classifier, load_weighted_texts(data_directory))
    prefilter.save(BUNDLED_SEGMENTER_DIRECTORY, classifier.table[:FIRST_WORD_ROW])


if __name__ == "__main__":
    configure_logging()
    main(Path(sys.argv[1]))
