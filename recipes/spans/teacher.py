"""The teacher: a question-answering DistilBERT, fine-tuned to predict a sentence's answers and questions."""

import random
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from recipes.spans.questions import QuestionLabel, find_question_word_index, load_question_labels
from sentwise.facts.channels import (
    SPAN_CHANNEL_COUNT,
    compute_question_word_logits,
    compute_repeat_logits,
    compute_span_logits,
)
from sentwise.learning.networks.transformer import TransformerNetwork
from sentwise.learning.splitter.targets import Target, build_epoch_batches, fit_pointer
from sentwise.lm.loading import load_pretrained
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WORD_PATTERN, WordEncoder

BASE_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
EPOCHS = 2
_BATCH_WORDS = 800
_MAX_QUESTIONS_PER_SENTENCE = 6
_QUESTION_WORD_LOSS_WEIGHT = 0.4
_REPEAT_LOSS_WEIGHT = 0.05


def build_question_targets(labels_by_sentence: dict[str, list[QuestionLabel]], encoder: WordEncoder) -> list[Target]:
    """Return a target for each sentence, padded to `_MAX_QUESTIONS_PER_SENTENCE`. Padding has weight 0."""
    targets = []
    for sentence, all_labels in labels_by_sentence.items():
        words = WORD_PATTERN.findall(sentence)
        labels = all_labels[:_MAX_QUESTIONS_PER_SENTENCE]
        padded_labels = labels + labels[:1] * (_MAX_QUESTIONS_PER_SENTENCE - len(labels))
        targets.append(
            {
                "first_words": np.array([label.first_word for label in padded_labels]),
                "last_words": np.array([label.last_word for label in padded_labels]),
                "question_words": np.array([find_question_word_index(label.question) for label in padded_labels]),
                "repeats": np.array([label.compute_repeat_mask(words) for label in padded_labels], np.float32),
                "weights": (np.arange(_MAX_QUESTIONS_PER_SENTENCE) < len(labels)).astype(np.float32),
                "words": encoder.encode([words])[0, :, :EMBEDDING_COLUMN_COUNT].copy(),
            }
        )
    return targets


def compute_cue_loss(
    scores: Tensor, span_indices: tuple[Tensor, Tensor, Tensor], question_word_targets: Tensor, repeat_targets: Tensor
) -> Tensor:
    """Return each span's loss on its question word and on the repetition of the words outside it.

    Args:
        scores: The network's output, with shape [sentence, word, channel].
        span_indices: The sentence index, first word and last word of each span.
        question_word_targets: Each span's question word, as a class index or as class probabilities.
        repeat_targets: For each span and word, the probability that the question repeats the word.
    """
    _, first_words, last_words = span_indices
    positions = torch.arange(scores.shape[1])
    outside_mask = (positions < first_words[:, None]) | (positions > last_words[:, None])
    repeat_logits = compute_repeat_logits(scores, *span_indices, torch.as_tensor)
    repeat_losses = functional.binary_cross_entropy_with_logits(repeat_logits, repeat_targets, reduction="none")
    repeat_loss = (repeat_losses * outside_mask).sum(1)
    question_word_logits = compute_question_word_logits(scores, *span_indices)
    question_word_loss = functional.cross_entropy(question_word_logits, question_word_targets, reduction="none")
    return _QUESTION_WORD_LOSS_WEIGHT * question_word_loss + _REPEAT_LOSS_WEIGHT * repeat_loss


@torch.autocast("cpu", enabled=False)
def compute_question_loss(scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Return the span loss plus the cue loss of `scores`, summed over the human questions in `batch`."""
    mask = batch["weights"] > 0
    sentence_indices = mask.nonzero()[:, 0]
    first_words = batch["first_words"][mask]
    last_words = batch["last_words"][mask]
    log_probs = compute_span_logits(scores, torch.as_tensor).flatten(1).log_softmax(1)
    span_loss = -log_probs[sentence_indices, first_words * scores.shape[1] + last_words]
    span_indices = (sentence_indices, first_words, last_words)
    cue_loss = compute_cue_loss(scores, span_indices, batch["question_words"][mask], batch["repeats"][mask])
    return (span_loss + cue_loss).sum()


def train_teacher(data_directory: Path, work_directory: Path) -> tuple[TransformerNetwork, WordEncoder]:
    """Train the teacher, or load its cached weights from `work_directory`."""
    torch.manual_seed(0)
    base_model, tokenizer = load_pretrained(AutoModel, BASE_MODEL, attention_dropout=0.0)
    network = TransformerNetwork(
        base_model,
        cls_token_id=tokenizer.cls_token_id,
        sep_token_id=tokenizer.sep_token_id,
        channel_count=SPAN_CHANNEL_COUNT,
    )
    encoder = WordEncoder(tokenizer.backend_tokenizer)
    weights_path = work_directory / "teacher.safetensors"
    if weights_path.exists():
        load_model(network, weights_path)
        return network.eval(), encoder

    targets = build_question_targets(load_question_labels(data_directory, held_out=False), encoder)
    rng = random.Random(0)
    batches = [batch for _ in range(EPOCHS) for batch in build_epoch_batches(targets, _BATCH_WORDS, rng)]
    parameter_groups = [
        {"params": [parameter for parameter in base_model.parameters() if parameter.requires_grad]},
        {"params": network.head.parameters(), "lr": 1e-3},
        {"params": network.shapes.parameters()},
    ]
    fit_pointer(
        network,
        batches,
        lambda module, batch: compute_question_loss(module(batch["words"]), batch),
        learning_rate=9e-5,
        seed=0,
        device="cpu",
        parameter_groups=parameter_groups,
    )
    save_model(network, str(weights_path))
    return network, encoder
