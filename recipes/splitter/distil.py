"""Distillation targets: the teacher's probabilities on unlabelled text, and a projection of its hidden states."""

import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from recipes.data import extract_prose_sentences, load_development_keys, load_training_texts, normalize_sentence
from recipes.splitter import sources
from recipes.splitter.teacher import train_teacher
from sentwise.batching import bucket_by_length
from sentwise.facts.examples import Example
from sentwise.facts.pointer import compute_span_probabilities, compute_tail_probabilities
from sentwise.learning.networks.base import WordNetwork
from sentwise.learning.splitter.targets import Target
from sentwise.lm.loading import supports_bfloat16
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WORD_PATTERN, EncodedWords, WordEncoder, compute_tail_mask

# The number of words that the teacher labels from each corpus.
WORD_BUDGETS = {
    "genericskb": 330_000, "openbookqa": 60_000, "wikipedia": 200_000, "dolly": 400_000,
    "oasst": 50_000, "ewt": 150_000, "legal": 40_000, "gsm8k": 20_000,
}  # fmt: skip
# The dimension to which the teacher's hidden states are projected.
STATE_SUMMARY_SIZE = 64
_MIN_SENTENCE_WORDS = 3
_MAX_SENTENCE_WORDS = 70
_INFERENCE_BATCH_WORDS = 1536
_PROJECTION_SAMPLE_BATCHES = 12
# A projected component's standard deviation is its relative singular value to this power. 0 is full whitening.
_WHITENING_EXPONENT = 0.3
_STATE_LOSS_WEIGHT = 0.4
_LOG_INTERVAL_BATCHES = 100

# Maps the teacher's scores and the encoded words of a batch to the per-word arrays to store.
OutputExtractor = Callable[[np.ndarray, EncodedWords], Target]
logger = logging.getLogger("sentwise.recipes")


def sample_unlabelled_sentences(
    data_directory: Path, word_budgets: dict[str, int], excluded_sentences: Iterable[str]
) -> list[str]:
    """Sample distinct sentences up to each corpus's `word_budgets`, without development or `excluded_sentences`."""
    rng = random.Random(0)
    sample = []
    seen_keys = {*load_development_keys(data_directory), *map(normalize_sentence, excluded_sentences)}
    for source, remaining_budget in word_budgets.items():
        sentences = extract_prose_sentences(load_training_texts(data_directory)[source])
        for sentence in rng.sample(sentences, len(sentences)):
            if remaining_budget <= 0:
                break
            word_count = len(WORD_PATTERN.findall(sentence))
            key = normalize_sentence(sentence)
            if _MIN_SENTENCE_WORDS <= word_count <= _MAX_SENTENCE_WORDS and key not in seen_keys:
                seen_keys.add(key)
                sample.append(sources.augment_style(Example(sentence, 0), rng).sentence)
                remaining_budget -= word_count
    return sample


def fit_state_projection(states: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean of `states`, and a PCA matrix that projects centred states to an almost whitened summary."""
    _, singular_values, components = torch.pca_lowrank(states, STATE_SUMMARY_SIZE, niter=4)
    target_stds = (singular_values / singular_values.mean()) ** _WHITENING_EXPONENT
    return states.mean(0), components * target_stds / singular_values * len(states) ** 0.5


@torch.inference_mode()
def _compute_teacher_outputs(
    network: WordNetwork, encoder: WordEncoder, sentences: Sequence[str], extract_outputs: OutputExtractor
) -> Target:
    """Return arrays with one row for each word of `sentences`: those of `extract_outputs`, and "states"."""
    network.to(torch.bfloat16 if supports_bfloat16(torch.device("cpu")) else torch.float32)
    words = list(map(WORD_PATTERN.findall, sentences))
    batches = list(bucket_by_length(map(len, words), _INFERENCE_BATCH_WORDS))
    random.Random(0).shuffle(batches)
    row_offsets = np.cumsum([0, *map(len, words)])

    def encode_batch(batch: list[int]) -> tuple[EncodedWords, Tensor]:
        encoded_words = encoder.encode([words[index] for index in batch])
        return encoded_words, network.encode(torch.tensor(encoded_words[..., :EMBEDDING_COLUMN_COUNT]))

    sample_states = [encode_batch(batch)[1].flatten(0, 1).float() for batch in batches[:_PROJECTION_SAMPLE_BATCHES]]
    state_mean, projection = fit_state_projection(torch.cat(sample_states))
    outputs = {}
    for batch_index, batch in enumerate(batches):
        encoded_words, states = encode_batch(batch)
        batch_outputs = extract_outputs(network.head(states).float().numpy(), encoded_words)
        batch_outputs["states"] = ((states.float() - state_mean) @ projection).half().numpy()
        row_indices = row_offsets[batch][:, None] + np.arange(encoded_words.shape[1])
        for name, values in batch_outputs.items():
            if name not in outputs:
                outputs[name] = np.zeros((row_offsets[-1], *values.shape[2:]), values.dtype)
            outputs[name][row_indices] = values
        if batch_index % _LOG_INTERVAL_BATCHES == 0:
            logger.info("teacher inference: %d of %d batches", batch_index, len(batches))
    return outputs


def save_teacher_outputs(
    path: Path, network: WordNetwork, encoder: WordEncoder, sentences: Sequence[str], extract_outputs: OutputExtractor
) -> None:
    """Save to `path` the `sentences`, the projected states of the teacher `network`, and `extract_outputs`' arrays."""
    text = np.frombuffer("\0".join(sentences).encode(), np.uint8)
    np.savez(path, text=text, **_compute_teacher_outputs(network, encoder, sentences, extract_outputs))


def iter_teacher_outputs(path: Path, encoder: WordEncoder) -> Iterator[tuple[EncodedWords, Target]]:
    """Yield each sentence saved at `path`, encoded by the student's `encoder`, with the teacher's outputs for it."""
    outputs = dict(np.load(path))
    row_offset = 0
    for sentence in outputs.pop("text").tobytes().decode().split("\0"):
        [encoded_words] = encoder.encode([WORD_PATTERN.findall(sentence)])
        rows = slice(row_offset, row_offset + len(encoded_words))
        sentence_outputs = {name: values[rows] for name, values in outputs.items()}
        yield encoded_words, {"words": encoded_words[:, :EMBEDDING_COLUMN_COUNT].copy(), **sentence_outputs}
        row_offset = rows.stop


def _extract_pointer_outputs(scores: np.ndarray, encoded_words: EncodedWords) -> Target:
    start_probabilities, last_words, _ = compute_span_probabilities(scores)
    tail_probabilities = compute_tail_probabilities(scores, compute_tail_mask(encoded_words))
    return {"tail": tail_probabilities, "starts": start_probabilities, "lasts": last_words.astype(np.int16)}


def load_soft_targets(data_directory: Path, work_directory: Path, encoder: WordEncoder) -> list[Target]:
    """Return distillation targets for a student that uses `encoder`. `work_directory` caches the teacher's outputs."""
    path = work_directory / "answers.npz"
    if not path.exists():
        labelled_sentences = (example.sentence for example in sources.load_model_labelled_examples(data_directory))
        sentences = sample_unlabelled_sentences(data_directory, WORD_BUDGETS, labelled_sentences)
        teacher, teacher_encoder = train_teacher(data_directory, work_directory)
        save_teacher_outputs(path, teacher, teacher_encoder, sentences, _extract_pointer_outputs)
    return [
        target | {"allowed": compute_tail_mask(encoded_words), "has_spans": np.float32(1)}
        for encoded_words, target in iter_teacher_outputs(path, encoder)
    ]


def compute_state_errors(predicted: Tensor, target: Tensor) -> Tensor:
    """Return the squared errors of `predicted`, masked where `target` is 0, which marks words with no teacher state."""
    return (predicted - target).square() * (target != 0)


class StateDistillationModel(nn.Module):
    """Wraps a student so that `forward` returns its task loss plus a regression loss on the teacher's states.

    Args:
        network: The student.
        compute_task_loss: Maps the student's scores and the batch to a scalar loss.
    """

    def __init__(self, network: WordNetwork, compute_task_loss: Callable[[Tensor, dict[str, Tensor]], Tensor]) -> None:
        super().__init__()
        self.network = network
        self.compute_task_loss = compute_task_loss
        self.state_head = nn.Linear(network.head.in_features, STATE_SUMMARY_SIZE)

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        states = self.network.encode(batch["words"])
        state_loss = compute_state_errors(self.state_head(states).float(), batch["states"].float()).mean(-1).sum()
        return self.compute_task_loss(self.network.head(states).float(), batch) + _STATE_LOSS_WEIGHT * state_loss
