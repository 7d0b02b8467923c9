"""Encoding examples as target arrays, batching them, and fitting a pointer network to the batches."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sentwise.batching import bucket_by_length
from sentwise.facts.examples import Example
from sentwise.learning.splitter.loss import compute_pointer_loss
from sentwise.lm.training.loop import train_model
from sentwise.neural.words import (
    EMBEDDING_COLUMN_COUNT,
    WORD_PATTERN,
    WordEncoder,
    compute_tail_mask,
    compute_word_offsets,
)

# The named arrays of one sentence. Recipes add their own keys, and store targets in .npz files.
type Target = dict[str, Any]
type Batch = dict[str, Tensor]


def encode_example(example: Example, encoder: WordEncoder, window: int) -> Target | None:
    """Encode the last `window` words of `example` with `encoder`. Inference truncates in the same way.

    Returns:
        None if the sentence has fewer than two words, or its tail does not start at a valid word in the window.
        Otherwise the arrays `words` (embedding IDs), `allowed` (the mask of valid tail starts), `tail` (one-hot; index
        0 means no tail), `starts` (1 at each span's first word), `lasts` (the index of that span's last word) and
        `has_spans` (the weight of the span loss).
    """
    words = WORD_PATTERN.findall(example.sentence)
    if len(words) < 2:
        return None
    encoded_words = encoder.encode([words])[0]
    start_offsets, end_offsets = compute_word_offsets(encoded_words)
    start_offsets = start_offsets[-window:]
    end_offsets = end_offsets[-window:]
    encoded_words = encoded_words[-window:]
    word_count = len(encoded_words)
    tail_mask = compute_tail_mask(encoded_words)
    tail_index = int(np.searchsorted(start_offsets, example.tail_start))
    is_at_word_start = 0 < tail_index < word_count and start_offsets[tail_index] == example.tail_start
    if example.tail_start and not (is_at_word_start and tail_mask[tail_index]):
        return None
    target: Target = {
        "words": encoded_words[:, :EMBEDDING_COLUMN_COUNT].copy(),
        "allowed": tail_mask,
        "tail": np.zeros(word_count, np.float32),
        "starts": np.zeros(word_count, np.float32),
        "lasts": np.zeros(word_count, np.int16),
        "has_spans": np.float32(0 if example.spans is None else 1),
    }
    target["tail"][tail_index] = 1
    for start, end in sorted(example.spans or (), reverse=True):
        if start_offsets[0] <= start <= start_offsets[-1]:
            start_index = np.searchsorted(start_offsets, start)
            target["starts"][start_index] = 1
            target["lasts"][start_index] = np.searchsorted(end_offsets, end)
    return target


def build_epoch_batches(targets: Sequence[Target], words_per_batch: int, rng: random.Random) -> list[list[Target]]:
    """Shuffle `targets` with `rng` into one epoch of unpadded batches of about `words_per_batch` words."""
    shuffled = rng.sample(targets, len(targets))
    lengths = (len(target["words"]) for target in shuffled)
    batches = [[shuffled[index] for index in indices] for indices in bucket_by_length(lengths, words_per_batch)]
    return rng.sample(batches, len(batches))


def collate_targets(targets: list[Target]) -> Batch:
    """Stack `targets`, which must have equal lengths, into tensors."""
    return {name: torch.from_numpy(np.stack([target[name] for target in targets])) for name in targets[0]}


def _compute_batch_loss(network: nn.Module, batch: Batch) -> Tensor:
    return compute_pointer_loss(network(batch["words"]), batch)


def fit_pointer(
    network: nn.Module,
    batches: Sequence[list[Target]],
    compute_loss: Callable[[nn.Module, Batch], Tensor] = _compute_batch_loss,
    *,
    learning_rate: float,
    seed: int,
    device: str = "auto",
    parameter_groups: list[dict[str, Any]] | None = None,
) -> int:
    """Train `network` in place, and return the number of optimizer steps.

    Args:
        network: The module to train.
        batches: The batches of all epochs, in order.
        compute_loss: Returns the loss summed over a batch. It is divided by the mean batch size, so that every sentence
            has the same weight although batch sizes differ.
        learning_rate: The peak learning rate.
        seed: The seed for dropout.
        device: "auto", "cpu" or "cuda".
        parameter_groups: Optimizer parameter groups. The default is one group of all trainable parameters.
    """
    mean_batch_size = sum(map(len, batches)) / len(batches)
    return train_model(
        network,
        batches,
        collate_targets,
        lambda model, batch: compute_loss(model, batch) / mean_batch_size,
        learning_rate=learning_rate,
        seed=seed,
        device=device,
        parameter_groups=parameter_groups,
    )
