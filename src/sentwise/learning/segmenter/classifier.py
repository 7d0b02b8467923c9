"""Training the segmenter's boundary classifier on gold texts."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from sentwise.boundaries.classifier import (
    FEATURE_LAYOUT,
    FEATURE_OFFSETS,
    FIRST_WORD_ROW,
    LEXICON_ENTRY_DTYPE,
    OUTPUT_SCALE,
    TABLE_SCALE,
    Classifier,
    get_feature_sizes,
    load_bundled_classifier,
)
from sentwise.boundaries.kernel import CONTEXT_WORD_COUNT, HINT_AMBIGUOUS
from sentwise.errors import SentwiseError
from sentwise.evaluation.metrics import GoldText
from sentwise.lm.training.loop import train_model

# A word's group is `abbreviation_kind * CASING_COUNT + casing`.
CASING_COUNT = 5

_MAX_WORD_ROWS = 60_000
_COLUMN_COUNT = len(FEATURE_OFFSETS) + CONTEXT_WORD_COUNT
# With this bound, the sum of one table row per column does not overflow int16.
_MAX_WEIGHT = (2**15 - 1) // _COLUMN_COUNT / TABLE_SCALE
# The memory layout of the kernel's candidate struct. `values` holds the features, then the row of each context word.
_CANDIDATE_DTYPE = np.dtype(
    [("end", "n"), ("keys", "u8", CONTEXT_WORD_COUNT), ("values", "i", _COLUMN_COUNT), ("is_unambiguous", "i")],
    align=True,
)
_COLUMN_NAMES = [name for name, sizes in FEATURE_LAYOUT.items() for _ in get_feature_sizes({name: sizes})]
_COLUMN_NAMES += ["words"] * CONTEXT_WORD_COUNT
# The column of `keys` that holds the word directly before the candidate boundary.
_PRECEDING_WORD_COLUMN = 1
# The number of words around a candidate that have lexicon features.
_LEXICON_WORD_COUNT = 5

_HIDDEN_DROPOUT = 0.1
_WEIGHT_DECAY = 0.3
_WORD_DROPOUT = 0.05
_UNKNOWN_LANGUAGE_PROBABILITY = 1 / 6
_UNKNOWN_LANGUAGE_WORD_DROPOUT = 0.7
_SPELLING_DROPOUT_SCALE = 0.7
_MIN_SPELLING_DROPOUT = 0.25

_ADAPTATION_BATCH_SIZE = 256
_ADAPTATION_LEARNING_RATE = 1e-2
_ADAPTATION_MIN_WORD_COUNT = 2
_MIN_STEPS_PER_EPOCH = 15
_PARTIAL_LOOKAHEAD_WEIGHT = 0.25
_SHARED_SCALE_DIVISOR = 50_000
_MAX_SHARED_SCALE = 0.2


class LabelledCandidates(NamedTuple):
    """Candidate sentence boundaries with their gold labels.

    Attributes:
        values: Feature values, as [candidate, column].
        labels: Whether a sentence ends at each candidate.
        keys: The hashes of the context words, as [candidate, word].
        is_unambiguous: Whether the kernel accepts each candidate without running the classifier.
    """

    values: NDArray[np.uint16]
    labels: NDArray[np.bool_]
    keys: NDArray[np.uint64]
    is_unambiguous: NDArray[np.bool_]


def extract_candidates(
    gold_texts: Iterable[GoldText], classifier: Classifier, *, partial_lookahead: bool = False
) -> LabelledCandidates:
    """Extract and label the candidate boundaries of `gold_texts` with the kernel of `classifier`.

    With `partial_lookahead`, the features use only the context that is available to an eager stream.
    """
    buffers = []
    gold_offsets = []
    text_offsets = [0]
    for text, end_offsets in gold_texts:
        buffers.append(classifier.kernel.extract_candidates(text, partial_lookahead))
        gold_offsets += [text_offsets[-1] + end for end in end_offsets]
        text_offsets.append(text_offsets[-1] + len(text) + 1)
    candidates = np.frombuffer(b"".join(buffers), _CANDIDATE_DTYPE)
    if not len(candidates):
        raise SentwiseError("the gold texts contain no candidate sentence boundary: use texts with several sentences")
    candidate_counts = [len(buffer) // _CANDIDATE_DTYPE.itemsize for buffer in buffers]
    candidate_offsets = candidates["end"] + np.repeat(text_offsets[:-1], candidate_counts)
    return LabelledCandidates(
        values=candidates["values"].astype(np.uint16),
        labels=np.isin(candidate_offsets, gold_offsets),
        keys=candidates["keys"].copy(),
        is_unambiguous=candidates["is_unambiguous"] > 0,
    )


def extend_lexicon(base: Classifier, candidates: LabelledCandidates, min_count: int) -> Classifier:
    """Return `base` with zero-initialized rows for each word that occurs at least `min_count` times in `candidates`.

    A word before an unambiguous candidate with a negative label gets `HINT_AMBIGUOUS`, so that the kernel runs the
    classifier after that word.
    """
    keys, counts = np.unique(candidates.keys, return_counts=True)
    frequent_keys = keys[np.argsort(-counts, kind="stable")][: np.count_nonzero(counts >= min_count)]
    ambiguous_keys = candidates.keys[candidates.is_unambiguous & ~candidates.labels, _PRECEDING_WORD_COLUMN]
    new_keys = np.setdiff1d(np.union1d(frequent_keys, ambiguous_keys), base.lexicon["key"])
    lexicon = np.zeros(len(base.lexicon) + len(new_keys), LEXICON_ENTRY_DTYPE)
    lexicon[len(new_keys) :] = base.lexicon
    lexicon["key"][: len(new_keys)] = new_keys
    lexicon = lexicon[lexicon["key"].argsort()]
    lexicon["hint"][lexicon["key"].searchsorted(ambiguous_keys)] |= HINT_AMBIGUOUS
    word_row_count = (len(base.table) - FIRST_WORD_ROW) // CONTEXT_WORD_COUNT
    indices = lexicon["key"].searchsorted(frequent_keys[frequent_keys > 0])
    indices = indices[lexicon["row"][indices] == 0][: _MAX_WORD_ROWS - word_row_count]
    lexicon["row"][indices] = word_row_count + np.arange(len(indices))
    table = np.pad(base.table, ((0, len(indices) * CONTEXT_WORD_COUNT), (0, 0)))
    return Classifier(lexicon, table, base.output)


class _FloatClassifier(nn.Module):
    """The classifier in float32. The trained parameter is a delta to the base, so weight decay moves toward it."""

    def __init__(self, base: Classifier, shared_learning_rate_scale: float) -> None:
        super().__init__()
        self.row_scales = torch.ones(len(base.table), 1)
        self.row_scales[: FIRST_WORD_ROW + CONTEXT_WORD_COUNT] = shared_learning_rate_scale
        self.base_table = torch.from_numpy(base.table / TABLE_SCALE).float()
        self.delta = nn.Parameter(torch.zeros(len(base.table), len(base.output)))
        self.output = nn.Parameter(torch.from_numpy(base.output / OUTPUT_SCALE).float())

    def compute_table(self) -> Tensor:
        return torch.addcmul(self.base_table, self.row_scales, self.delta)

    def forward(self, row_indices: Tensor) -> Tensor:
        hidden = functional.embedding_bag(row_indices, self.compute_table(), mode="sum").relu()
        return (functional.dropout(hidden, _HIDDEN_DROPOUT) * self.output).sum(-1)


def find_columns(*feature_names: str) -> list[int]:
    """Return the columns of `LabelledCandidates.values` that hold the features `feature_names`."""
    return [column for column, name in enumerate(_COLUMN_NAMES) if name in feature_names]


def _apply_feature_dropout(values: NDArray[np.uint16], rng: np.random.Generator) -> NDArray[np.int64]:
    """Return `values` with random word features set to 0 (unknown), so that the model generalizes to unseen words."""
    features = values.astype(np.int64)
    # A high dropout rate simulates a language that the lexicon lacks. Abbreviations keep their lexicon features.
    is_unknown_language = rng.random((len(features), 1)) < _UNKNOWN_LANGUAGE_PROBABILITY
    word_dropout = np.where(is_unknown_language, _UNKNOWN_LANGUAGE_WORD_DROPOUT, _WORD_DROPOUT)
    is_abbreviation = features[:, find_columns("groups")] >= CASING_COUNT
    keep_mask = (rng.random((len(features), _LEXICON_WORD_COUNT)) > word_dropout) | is_abbreviation
    for columns in map(find_columns, ("groups", "languages", "usages", "words")):
        features[:, columns] *= keep_mask[:, -len(columns) :]
    columns = find_columns("words", "last_letter", "last_letters", "next_letter", "next_letters", "next_suffix")
    spelling_dropout = np.maximum(word_dropout * _SPELLING_DROPOUT_SCALE, _MIN_SPELLING_DROPOUT)
    features[:, columns] *= rng.random((len(features), len(columns))) > spelling_dropout
    return features


def compute_row_indices(features: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the table row of each value in `features`. A word has one row for each context position."""
    strides = np.array([1] * len(FEATURE_OFFSETS) + [CONTEXT_WORD_COUNT] * CONTEXT_WORD_COUNT)
    offsets = np.array([*FEATURE_OFFSETS, *range(FIRST_WORD_ROW, FIRST_WORD_ROW + CONTEXT_WORD_COUNT)])
    return features * strides + offsets


def fit_classifier(
    base: Classifier,
    weighted_datasets: Sequence[tuple[LabelledCandidates, float]],
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    shared_learning_rate_scale: float = 1.0,
) -> Classifier:
    """Train from the weights of `base`, and return the quantized classifier.

    Args:
        base: The initial weights and the lexicon.
        weighted_datasets: Datasets, each with the sampling weight of its candidates.
        steps: The number of optimizer steps.
        batch_size: The number of candidates per batch.
        learning_rate: The peak learning rate.
        seed: The seed for sampling and dropout.
        shared_learning_rate_scale: Multiplies `learning_rate` for the weights that are not specific to one word.
    """
    network = _FloatClassifier(base, shared_learning_rate_scale)
    rng = np.random.default_rng(seed)
    weighted_sizes = np.array([len(dataset.labels) * weight for dataset, weight in weighted_datasets])

    def sample_batch(_step: int) -> tuple[Tensor, Tensor]:
        sample_counts = rng.multinomial(batch_size, weighted_sizes / weighted_sizes.sum())
        values = []
        labels = []
        for (dataset, _), sample_count in zip(weighted_datasets, sample_counts, strict=True):
            indices = rng.integers(len(dataset.labels), size=sample_count)
            values.append(dataset.values[indices])
            labels.append(dataset.labels[indices])
        row_indices = compute_row_indices(_apply_feature_dropout(np.concatenate(values), rng))
        return torch.from_numpy(row_indices), torch.from_numpy(np.concatenate(labels)).float()

    def compute_loss(model: nn.Module, batch: tuple[Tensor, Tensor]) -> Tensor:
        row_indices, labels = batch
        return functional.binary_cross_entropy_with_logits(model(row_indices), labels)

    parameter_groups: list[dict[str, Any]] = [
        {"params": [network.delta], "weight_decay": _WEIGHT_DECAY},
        {"params": [network.output], "lr": learning_rate * shared_learning_rate_scale},
    ]
    train_model(
        network,
        range(steps),
        sample_batch,
        compute_loss,
        learning_rate=learning_rate,
        seed=seed,
        device="cpu",
        parameter_groups=parameter_groups,
    )
    table = network.compute_table().detach().clamp(-_MAX_WEIGHT, _MAX_WEIGHT).numpy() * TABLE_SCALE
    output = network.output.detach().numpy() * OUTPUT_SCALE
    return Classifier(base.lexicon, table.round().astype(np.int16), output.round().astype(np.int32))


def adapt_classifier(gold_texts: Sequence[GoldText], *, epochs: int, seed: int) -> Classifier:
    """Return the bundled classifier, fine-tuned on `gold_texts` for `epochs` with `seed`."""
    bundled = load_bundled_classifier()
    base = extend_lexicon(bundled, extract_candidates(gold_texts, bundled), _ADAPTATION_MIN_WORD_COUNT)
    candidates = extract_candidates(gold_texts, base)
    partial_candidates = extract_candidates(gold_texts, base, partial_lookahead=True)
    candidate_count = len(candidates.labels)
    return fit_classifier(
        base,
        [(candidates, 1.0), (partial_candidates, _PARTIAL_LOOKAHEAD_WEIGHT)],
        steps=max(epochs * candidate_count // _ADAPTATION_BATCH_SIZE, epochs * _MIN_STEPS_PER_EPOCH),
        batch_size=_ADAPTATION_BATCH_SIZE,
        learning_rate=_ADAPTATION_LEARNING_RATE,
        seed=seed,
        # A small dataset mostly updates word-specific weights, which limits forgetting.
        shared_learning_rate_scale=min(candidate_count / _SHARED_SCALE_DIVISOR, _MAX_SHARED_SCALE),
    )
