"""The reader's resumable training loop."""

import logging
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import mean

import torch
from transformers import AutoTokenizer

from recipes.reader.examples import ReaderExample
from recipes.reader.network import BASE_MODEL, BoundaryDistribution, ReaderNetwork, compute_loss, iter_example_batches

logger = logging.getLogger("sentwise.recipes")

LEARNING_RATE = 1.2e-4
CHECKPOINT_INTERVAL_STEPS = 100


def train_stage(
    network: ReaderNetwork,
    examples: Sequence[ReaderExample],
    checkpoint_path: Path,
    learning_rate_factor: Callable[[int], float],
    *,
    max_steps: int | None = None,
    predict_boundaries: Callable[[ReaderExample], BoundaryDistribution | None] = lambda _: None,
) -> None:
    """Train `network` for one pass over `examples`, resuming from `checkpoint_path` if it exists.

    Args:
        network: The network, which is updated in place.
        examples: The examples, already shuffled.
        checkpoint_path: Where the weights, the optimizer state and the step count are saved.
        learning_rate_factor: Maps a step index to the factor of `LEARNING_RATE`.
        max_steps: The number of optimizer steps after which to stop early.
        predict_boundaries: Returns the teacher's soft target for an example, or None. It runs in a second thread.
    """
    tokenizer = AutoTokenizer.from_pretrained(BASE_MODEL)
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    step = 0
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, weights_only=True)
        network.load_state_dict(checkpoint["network"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        step = checkpoint["step"]

    def save_checkpoint() -> None:
        temporary_path = checkpoint_path.with_suffix(".part")
        torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, temporary_path)
        temporary_path.replace(checkpoint_path)

    network.train()
    losses = []
    batches = list(islice(iter_example_batches(examples, tokenizer, random.Random(0)), step, max_steps))
    with ThreadPoolExecutor(1) as executor:
        targets = executor.map(lambda batch: list(map(predict_boundaries, batch)), batches)
        for batch, teacher_distributions in zip(batches, targets, strict=True):
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * learning_rate_factor(step)
            loss = compute_loss(network, tokenizer, batch, teacher_distributions)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
            step += 1
            if step % CHECKPOINT_INTERVAL_STEPS == 0:
                logger.info("step %d: loss %.3f", step, mean(losses[-CHECKPOINT_INTERVAL_STEPS:]))
                save_checkpoint()
    save_checkpoint()
    network.eval()
