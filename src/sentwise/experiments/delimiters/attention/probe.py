"""A linear probe that tests whether a delimiter's hidden state identifies its sentence."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from sentwise.experiments.delimiters.attention.activations import FloatArray, TextActivations

_MIN_SENTENCES_PER_SPLIT = 20
_CANDIDATE_COUNT = 10
_MIN_NORM = 1e-9
# The names of the two hidden states in `TextActivations.sentence_states`. The second is the control.
_STATE_NAMES = ("delimiter", "token_before")


class ProbeResult(TypedDict):
    """The accuracy of the probe.

    Attributes:
        sentences: The number of test sentences.
        chance: The accuracy of a random choice.
        accuracy_by_layer: The accuracy at each layer, for the delimiter and for the token before it.
    """

    sentences: int
    chance: float
    accuracy_by_layer: dict[str, list[float]]


def run_probe(activations: Sequence[TextActivations]) -> ProbeResult | None:
    """Fit and evaluate a ridge regression from a hidden state to the mean input embedding of its sentence.

    Alternate texts of `activations` form the train and test splits. Accuracy is how often the prediction retrieves the
    correct sentence among ten consecutive test sentences. Return None if either split has too few sentences.
    """
    train_split = activations[0::2]
    test_split = activations[1::2]
    for split in (train_split, test_split):
        if sum(len(text.sentence_states) for text in split) < _MIN_SENTENCES_PER_SPLIT:
            return None
    train_states, train_embeddings = _stack_sentences(train_split)
    test_states, test_embeddings = _stack_sentences(test_split)
    mean_embedding = train_embeddings.mean(0)
    train_targets = _normalize_rows(train_embeddings - mean_embedding)
    test_count = len(test_states) // _CANDIDATE_COUNT * _CANDIDATE_COUNT
    test_targets = _normalize_rows(test_embeddings - mean_embedding)[:test_count]
    candidate_groups = test_targets.reshape(-1, _CANDIDATE_COUNT, len(mean_embedding))

    def compute_accuracy(state_index: int, layer: int) -> float:
        mean_state = train_states[:, state_index, layer].mean(0)
        train_inputs = _normalize_rows(train_states[:, state_index, layer] - mean_state)
        test_inputs = _normalize_rows(test_states[:, state_index, layer] - mean_state)
        dual_coefficients = np.linalg.solve(train_inputs @ train_inputs.T + np.eye(len(train_inputs)), train_targets)
        predictions = test_inputs @ train_inputs.T @ dual_coefficients
        similarities = predictions[:test_count].reshape(candidate_groups.shape) @ candidate_groups.swapaxes(1, 2)
        is_correct = similarities.argmax(-1) == np.arange(_CANDIDATE_COUNT)
        return round(float(is_correct.mean()), 3)

    layer_count = train_states.shape[2]
    accuracy_by_layer = {
        name: [compute_accuracy(state_index, layer) for layer in range(layer_count)]
        for state_index, name in enumerate(_STATE_NAMES)
    }
    return {"sentences": test_count, "chance": 1 / _CANDIDATE_COUNT, "accuracy_by_layer": accuracy_by_layer}


def _stack_sentences(activations: Sequence[TextActivations]) -> tuple[FloatArray, FloatArray]:
    states = np.stack([state for text in activations for state in text.sentence_states])
    embeddings = np.stack([embedding for text in activations for embedding in text.sentence_embeddings])
    return states, embeddings


def _normalize_rows(vectors: FloatArray) -> FloatArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _MIN_NORM)
