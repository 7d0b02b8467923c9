"""Training the tagger on gold texts from which case and punctuation have been removed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from sentwise.boundaries.tagger import (
    BOUNDARY_TOKEN,
    TOKENIZER_FILENAME,
    WINDOW_SIZE,
    WORD_PATTERN,
    load_bundled_tagger,
    normalize_word,
)
from sentwise.evaluation.metrics import GoldText
from sentwise.learning.networks.base import WordNetwork
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.networks.recurrent_onnx import export_recurrent, import_recurrent
from sentwise.lm.training.loop import train_model
from sentwise.neural.runtime import ONNX_FILE_NAME
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WordEncoder

# The labels of a word: it ends a sentence, a comma follows it, and it is capitalized. The last two are auxiliary tasks.
LABEL_COUNT = 3
_LABEL_WEIGHTS = (1.0, 0.5, 0.2)
_ADAPTATION_BATCH_SIZE = 16
_ADAPTATION_LEARNING_RATE = 5e-4
_MIN_STEPS_PER_EPOCH = 3


class Transcript(NamedTuple):
    """A word sequence without case or punctuation.

    Attributes:
        words: The normalized words.
        labels: The labels, as [word, label].
    """

    words: list[str]
    labels: NDArray[np.bool_]

    def encode_words(self, encoder: WordEncoder) -> NDArray[np.int32]:
        """Return the embedding IDs that `encoder` gives the words, as [word, column]."""
        return np.ascontiguousarray(encoder.encode([self.words])[0, :, :EMBEDDING_COLUMN_COUNT])


def build_transcript(gold_texts: Iterable[GoldText]) -> Transcript:
    """Concatenate the normalized words of `gold_texts`, with a `BOUNDARY_TOKEN` after each text."""
    words = []
    labels = []
    for text, end_offsets in gold_texts:
        for start, end in pairwise([0, *end_offsets]):
            matches = list(WORD_PATTERN.finditer(text, start, end))
            for match in matches:
                words.append(normalize_word(match))
                labels.append((match is matches[-1], text.startswith(",", match.end(2)), match[0][0].isupper()))
        words.append(BOUNDARY_TOKEN)
        labels.append((False, False, False))
    return Transcript(words, np.array(labels))


def compute_label_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Return the weighted binary cross-entropy of the logits `scores`. `labels` may be a teacher's probabilities."""
    return functional.binary_cross_entropy_with_logits(scores, labels, scores.new_tensor(_LABEL_WEIGHTS))


def _compute_boundary_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Return the loss on the sentence-end label only, as unpunctuated gold texts have no comma or case labels."""
    return functional.binary_cross_entropy_with_logits(scores[..., 0], labels[..., 0])


def fit_tagger(
    network: WordNetwork,
    words: NDArray[np.int32],
    labels: NDArray[np.bool_ | np.floating],
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    device: str = "cpu",
    window: int = WINDOW_SIZE,
    compute_loss: Callable[[Tensor, Tensor], Tensor] = compute_label_loss,
) -> None:
    """Train `network` in place on windows sampled at random positions.

    Args:
        network: The network to train.
        words: Embedding IDs, as [word, column].
        labels: Targets, as [word, label].
        steps: The number of batches.
        batch_size: The number of windows per batch.
        learning_rate: The peak learning rate.
        seed: The seed for sampling and dropout.
        device: "auto", "cpu" or "cuda".
        window: The number of words per window.
        compute_loss: Maps the scores and the labels of a batch to the loss.
    """
    rng = np.random.default_rng(seed)

    def sample_batch(_step: int) -> list[Tensor]:
        positions = (rng.integers(len(words), size=(batch_size, 1)) + np.arange(window)) % len(words)
        return [torch.from_numpy(words.take(positions, 0)), torch.from_numpy(labels.take(positions, 0))]

    def compute_batch_loss(model: nn.Module, batch: list[Tensor]) -> Tensor:
        batch_words, batch_labels = batch
        return compute_loss(model(batch_words.long()), batch_labels.float())

    train_model(
        network, range(steps), sample_batch, compute_batch_loss, learning_rate=learning_rate, seed=seed, device=device
    )


def save_tagger(network: RecurrentNetwork, tokenizer: Tokenizer, model_directory: Path) -> None:
    """Write the ONNX graph of `network` and `tokenizer` to a segmenter's `model_directory`."""
    export_recurrent(network, model_directory / ONNX_FILE_NAME)
    tokenizer.save(str(model_directory / TOKENIZER_FILENAME), pretty=False)


def adapt_tagger(gold_texts: Sequence[GoldText], model_directory: Path, *, epochs: int, seed: int) -> None:
    """Fine-tune the bundled tagger on `gold_texts` for `epochs` with `seed`, and save it to `model_directory`."""
    base = load_bundled_tagger()
    network = import_recurrent(base.model_directory / ONNX_FILE_NAME)
    network.table.requires_grad_(False)
    transcript = build_transcript(gold_texts)
    words_per_batch = _ADAPTATION_BATCH_SIZE * WINDOW_SIZE
    fit_tagger(
        network,
        transcript.encode_words(base.encoder),
        transcript.labels,
        steps=max(epochs * len(transcript.words) // words_per_batch, epochs * _MIN_STEPS_PER_EPOCH),
        batch_size=_ADAPTATION_BATCH_SIZE,
        learning_rate=_ADAPTATION_LEARNING_RATE,
        seed=seed,
        compute_loss=_compute_boundary_loss,
    )
    save_tagger(network, base.encoder.tokenizer, model_directory)
