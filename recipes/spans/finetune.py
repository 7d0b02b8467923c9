"""Supervised fine-tuning of the distilled student on all human questions, the manuals and the word classes."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from recipes.data import load_development_keys, normalize_sentence
from recipes.manuals import iter_manual_pages
from recipes.spans.questions import (
    DATASET_NAMES,
    TEACHER_DATASET_NAMES,
    QuestionLabel,
    build_question_label,
    load_question_labels,
)
from recipes.spans.teacher import build_question_targets, compute_question_loss
from recipes.spans.word_classes import load_tagged_sentences
from sentwise.facts.channels import SPAN_LENGTH_CHANNEL, WORD_CLASS_CHANNELS
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.splitter.targets import Target, build_epoch_batches, fit_pointer
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WordEncoder

_BATCH_WORDS = 2048
_DROPOUT = 0.15
_WORD_CLASS_LOSS_WEIGHT = 0.3
# Added to the coefficient of log(span length), in favour of shorter answers. It was chosen on the development set.
_LENGTH_BIAS = -0.4
_SENTENCE_KINDS = ("prose", "instruction", "definition", "faq")


def load_manual_labels(*, held_out: bool) -> dict[str, list[QuestionLabel]]:
    """Return the labels of each sentence of the model-written manuals that contains an answer."""
    labels_by_sentence = defaultdict(list)
    for page in iter_manual_pages(held_out=held_out):
        for statement in page.statements:
            for question in page.questions:
                span = (
                    question.label == "span" and statement.kind in _SENTENCE_KINDS and question.find_answer(statement)
                )
                if span and (label := build_question_label(question.question, statement.text, *span)):
                    labels_by_sentence[statement.text].append(label)
    return labels_by_sentence


def _load_human_targets(data_directory: Path, dataset_names: tuple[str, ...], encoder: WordEncoder) -> list[Target]:
    development_keys = load_development_keys(data_directory)
    labels_by_sentence = {
        sentence: labels
        for sentence, labels in load_question_labels(data_directory, dataset_names, held_out=False).items()
        if normalize_sentence(sentence) not in development_keys
    }
    return build_question_targets(labels_by_sentence, encoder)


def _compute_multitask_loss(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
    scores = network(batch["words"])
    if "classes" not in batch:
        return compute_question_loss(scores, batch)
    logits = scores[..., WORD_CLASS_CHANNELS].flatten(0, 1)
    return _WORD_CLASS_LOSS_WEIGHT * functional.cross_entropy(logits, batch["classes"].flatten(), reduction="sum")


def _train_stage(
    network: RecurrentNetwork, tasks: Sequence[list[Target]], weights_path: Path, *, epochs: int, learning_rate: float
) -> None:
    """Train on `tasks`, whose batches are interleaved, or load the result from `weights_path`."""
    if weights_path.exists():
        load_model(network, weights_path)
        return
    rng = random.Random(0)
    batches = []
    for _ in range(epochs):
        epoch_batches = [batch for targets in tasks for batch in build_epoch_batches(targets, _BATCH_WORDS, rng)]
        rng.shuffle(epoch_batches)
        batches += epoch_batches
    fit_pointer(network, batches, _compute_multitask_loss, learning_rate=learning_rate, seed=0, device="cpu")
    save_model(network, str(weights_path))


def finetune_student(network: RecurrentNetwork, data_directory: Path, work_directory: Path) -> None:
    """Fine-tune `network` on all human questions, and then on a mixture with the manuals. It needs word classes."""
    network.dropout.p = _DROPOUT
    network.lstm.dropout = _DROPOUT
    encoder = WordEncoder(Tokenizer.from_file(str(BUNDLED_SPLITTER_DIRECTORY / "tokenizer.json")))
    word_class_targets = [
        {"words": encoder.encode([words])[0, :, :EMBEDDING_COLUMN_COUNT].copy(), "classes": np.array(word_classes)}
        for words, word_classes in load_tagged_sentences(data_directory)[0]
    ]
    human_targets = _load_human_targets(data_directory, DATASET_NAMES, encoder)
    tasks = [human_targets, word_class_targets]
    _train_stage(network, tasks, work_directory / "finetuned.safetensors", epochs=2, learning_rate=2e-3)
    mixture = _load_human_targets(data_directory, TEACHER_DATASET_NAMES, encoder) + human_targets[::8]
    mixture += build_question_targets(load_manual_labels(held_out=False), encoder) * 3
    tasks = [mixture, word_class_targets[::2]]
    _train_stage(network, tasks, work_directory / "adapted.safetensors", epochs=1, learning_rate=1e-3)
    network.head.bias.data[SPAN_LENGTH_CHANNEL] += _LENGTH_BIAS
    network.eval()
