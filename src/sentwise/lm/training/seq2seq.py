"""Training of an encoder-decoder model on text pairs."""

from collections.abc import Sequence

import torch

from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.lm.training.loop import build_shuffled_batches, train_model

# The label that torch's cross-entropy ignores.
_IGNORE_INDEX = -100
# The weight of a target token relative to an input token when examples are sorted by length.
_TARGET_LENGTH_WEIGHT = 2


def train_seq2seq(
    model: Seq2Seq, pairs: Sequence[tuple[str, str]], *, epochs: int, batch_size: int, learning_rate: float, seed: int
) -> int:
    """Train a model in place, and return the number of optimizer steps.

    Args:
        model: The model and its tokenizer.
        pairs: The input text and the target text of each example.
        epochs: The number of passes over `pairs`.
        batch_size: The number of examples in a batch, per process.
        learning_rate: The peak learning rate.
        seed: The seed for shuffling and dropout.
    """
    input_texts, target_texts = zip(*pairs, strict=True)
    input_ids = model.encode(input_texts)
    target_ids = model.encode(target_texts)

    def collate_batch(indices: list[int]) -> dict[str, torch.Tensor]:
        inputs = model.tokenizer.pad({"input_ids": [input_ids[index] for index in indices]}, return_tensors="pt")
        targets = model.tokenizer.pad({"input_ids": [target_ids[index] for index in indices]}, return_tensors="pt")
        return {**inputs, "labels": targets["input_ids"].masked_fill(targets["attention_mask"] == 0, _IGNORE_INDEX)}

    def compute_loss(network: torch.nn.Module, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return network(**batch, use_cache=False).loss

    lengths = [
        len(source) + _TARGET_LENGTH_WEIGHT * len(target) for source, target in zip(input_ids, target_ids, strict=True)
    ]
    batches = build_shuffled_batches(lengths, batch_size, epochs, seed)
    return train_model(
        model.model, batches, collate_batch, compute_loss, learning_rate=learning_rate, seed=seed, device=model.device
    )
