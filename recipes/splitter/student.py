"""The student: a small LSTM over projected BERT embeddings, trained on the teacher's outputs and on hard labels."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from recipes.splitter import sources
from recipes.splitter.distil import STATE_SUMMARY_SIZE, StateDistillationModel, load_soft_targets
from recipes.splitter.templates import sample_template_examples
from sentwise.facts.examples import Example
from sentwise.facts.pointer import CHANNEL_COUNT
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.splitter.loss import compute_pointer_loss
from sentwise.learning.splitter.targets import Target, build_epoch_batches, encode_example, fit_pointer
from sentwise.lm.loading import load_pretrained
from sentwise.neural.words import FIRST_PIECE_ID, WordEncoder

EMBEDDING_MODEL = "google-bert/bert-base-uncased"
# The ONNX export adds two units to each size, and matrix multiplication is fastest on multiples of 32.
EMBEDDING_SIZE = 158
HIDDEN_SIZE = 158
LAYER_COUNT = 2
DISTILLATION_EPOCHS = 14
FINETUNING_EPOCHS = 3
TEMPLATE_EXAMPLES_PER_EPOCH = 12_000
FOREIGN_EXAMPLES_PER_EPOCH = 1200
_BATCH_WORDS = 1536
_PRINCIPAL_COMPONENT_COUNT = 320
_INITIAL_PROJECTION_SCALE = 0.25
# The number of most frequent embedding rows that get a trainable residual.
_MAX_RESIDUAL_ROWS = 6000


class ProjectedEmbeddings(nn.Module):
    """Frozen pretrained embeddings with a learned projection, so that unseen pieces stay aligned with trained ones.

    Args:
        pretrained: The pretrained embedding of each piece.
        frequent_ids: The embedding rows that define the principal components and get a trainable residual.
    """

    def __init__(self, pretrained: Tensor, frequent_ids: Tensor) -> None:
        super().__init__()
        centred = pretrained - pretrained.mean(0)
        frequent_pieces = frequent_ids[frequent_ids >= FIRST_PIECE_ID] - FIRST_PIECE_ID
        components = torch.linalg.svd(centred[frequent_pieces]).Vh[:_PRINCIPAL_COMPONENT_COUNT]
        vectors = centred @ components.T
        self.vectors = functional.pad(vectors / vectors.std(), (0, 0, FIRST_PIECE_ID, 0))
        self.projection = nn.Parameter(
            torch.eye(_PRINCIPAL_COMPONENT_COUNT, EMBEDDING_SIZE) * _INITIAL_PROJECTION_SCALE
        )
        self.residual_indices = torch.zeros(len(self.vectors), dtype=torch.long)
        self.residual_indices[frequent_ids] = torch.arange(1, len(frequent_ids) + 1)
        initial_residuals = torch.zeros(len(frequent_ids) + 1, EMBEDDING_SIZE)
        self.residuals = nn.Embedding.from_pretrained(initial_residuals, freeze=False, padding_idx=0)

    def compute_rows(self, ids: Tensor) -> Tensor:
        """Return the embedding of each of `ids`."""
        return (self.vectors[ids] @ self.projection).float() + self.residuals(self.residual_indices[ids])

    def forward(self, words: Tensor) -> Tensor:
        unique_ids, inverse_indices = words.unique(return_inverse=True)
        return functional.embedding_bag(inverse_indices, self.compute_rows(unique_ids), mode="sum")


@contextmanager
def use_projected_embeddings(
    network: RecurrentNetwork, pretrained: Tensor, frequent_ids: Tensor
) -> Iterator[ProjectedEmbeddings]:
    """Replace `network.table` with `ProjectedEmbeddings`. On exit, restore the table with the learned rows."""
    original_table = network.table
    projected = ProjectedEmbeddings(pretrained, frequent_ids)
    network.table = projected
    yield projected
    original_table.weight.data = projected.compute_rows(torch.arange(len(projected.vectors))).detach()
    network.table = original_table


def load_pretrained_embeddings() -> tuple[Tensor, WordEncoder]:
    """Return the piece embeddings that initialize a student, and the matching encoder."""
    model, tokenizer = load_pretrained(AutoModel, EMBEDDING_MODEL)
    return model.get_input_embeddings().weight.detach(), WordEncoder(tokenizer.backend_tokenizer)


def build_hard_targets(examples: Iterable[Example], encoder: WordEncoder, rng: random.Random) -> list[Target]:
    """Return augmented targets for the labelled `examples`. Their teacher states are zero, which the loss masks."""
    targets = []
    for example in examples:
        if target := encode_example(sources.augment_style(example, rng), encoder, RecurrentNetwork.window):
            targets.append(target | {"states": np.zeros((len(target["words"]), STATE_SUMMARY_SIZE), np.float16)})
    return targets


def _build_network(piece_count: int) -> RecurrentNetwork:
    return RecurrentNetwork(
        vocabulary_size=piece_count + FIRST_PIECE_ID,
        embedding_size=EMBEDDING_SIZE,
        hidden_size=HIDDEN_SIZE,
        layer_count=LAYER_COUNT,
        channel_count=CHANNEL_COUNT,
    )


def fit_student(
    targets_by_epoch: Sequence[list[Target]], embeddings: Tensor, batch_words: int = _BATCH_WORDS
) -> RecurrentNetwork:
    """Train a new student on `targets_by_epoch` over the pretrained `embeddings`, with `batch_words` per batch."""
    torch.manual_seed(0)
    id_counts = np.bincount(np.concatenate([target["words"].ravel() for target in targets_by_epoch[0]]))
    id_counts[0] = 0  # Padding.
    network = _build_network(len(embeddings))
    frequent_ids = torch.tensor((-id_counts).argsort()[: min(_MAX_RESIDUAL_ROWS, np.count_nonzero(id_counts))])
    rng = random.Random(0)
    batches = [batch for targets in targets_by_epoch for batch in build_epoch_batches(targets, batch_words, rng)]
    with use_projected_embeddings(network, embeddings, frequent_ids) as projected:
        model = StateDistillationModel(network, compute_pointer_loss)
        parameter_groups = [
            {"params": [parameter for name, parameter in model.named_parameters() if "projection" not in name]},
            {"params": [projected.projection], "lr": 6e-4},
        ]
        fit_pointer(
            model,
            batches,
            lambda module, batch: module(batch),
            learning_rate=4e-3,
            seed=0,
            device="cpu",
            parameter_groups=parameter_groups,
        )
    return network


def train_student(data_directory: Path, work_directory: Path) -> tuple[RecurrentNetwork, WordEncoder]:
    """Distil the student, then fine-tune it on combined templates with frozen embeddings.

    The distilled weights are cached in `work_directory`.
    """
    embeddings, encoder = load_pretrained_embeddings()
    soft_targets = load_soft_targets(data_directory, work_directory, encoder)
    labelled = sources.load_model_labelled_examples(data_directory)[sources.HELD_OUT_COUNT :]
    labelled += sources.load_conceptnet_examples(data_directory)
    foreign = sources.load_foreign_examples(data_directory)
    weights_path = work_directory / "student.safetensors"
    if not weights_path.exists():
        rng = random.Random(0)
        templates = [example for seed in (0, 1) for example in sources.load_template_examples(data_directory, seed)]
        targets_by_epoch = []
        for _ in range(DISTILLATION_EPOCHS):
            examples = labelled + rng.sample(templates, TEMPLATE_EXAMPLES_PER_EPOCH)
            examples += rng.sample(foreign, FOREIGN_EXAMPLES_PER_EPOCH)
            targets_by_epoch.append(soft_targets + build_hard_targets(examples, encoder, rng))
        save_file(fit_student(targets_by_epoch, embeddings).state_dict(), weights_path)

    network = _build_network(len(embeddings))
    network.load_state_dict(load_file(weights_path))
    network.table.requires_grad_(False)
    rng = random.Random(1)
    batches = []
    for epoch in range(FINETUNING_EPOCHS):
        examples = labelled + sample_template_examples(data_directory, 2 * TEMPLATE_EXAMPLES_PER_EPOCH, seed=epoch)
        examples += rng.sample(foreign, FOREIGN_EXAMPLES_PER_EPOCH)
        examples += sources.augment_with_adverbs(labelled, rng)
        targets = soft_targets[epoch::FINETUNING_EPOCHS] + build_hard_targets(examples, encoder, rng)
        batches += build_epoch_batches(targets, _BATCH_WORDS, rng)
    fit_pointer(network, batches, learning_rate=1.2e-3, seed=0, device="cpu")
    return network, encoder
