"""The student: the bundled pointer's LSTM with a new head, distilled from the teacher's scores on unlabelled text."""

import random
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch import Tensor, nn

from recipes.data import extract_prose_sentences, load_development_keys, normalize_sentence
from recipes.spans.questions import MAX_SENTENCE_WORDS, MIN_SENTENCE_WORDS, load_passages
from recipes.spans.teacher import compute_cue_loss, train_teacher
from recipes.splitter.distil import (
    StateDistillationModel,
    iter_teacher_outputs,
    sample_unlabelled_sentences,
    save_teacher_outputs,
)
from sentwise.facts.channels import (
    SPAN_CHANNEL_COUNT,
    compute_question_word_logits,
    compute_repeat_logits,
    compute_span_logits,
)
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.networks.recurrent_onnx import import_recurrent
from sentwise.learning.splitter.targets import Target, build_epoch_batches, fit_pointer
from sentwise.neural.runtime import ONNX_FILE_NAME
from sentwise.neural.words import WORD_PATTERN, EncodedWords, WordEncoder

# The number of words that the teacher labels from each corpus, in addition to the question passages.
WORD_BUDGETS = {
    "wikipedia": 200_000, "dolly": 520_000, "genericskb": 70_000, "oasst": 60_000, "ewt": 50_000, "legal": 20_000,
}  # fmt: skip
EPOCHS = 8
_BATCH_WORDS = 1536
_SAMPLED_SPANS_PER_SENTENCE = 2
_SPAN_LOSS_WEIGHT = 3
_CUE_LOSS_WEIGHT = 1.5


def _load_distillation_sentences(data_directory: Path) -> list[str]:
    """Return the sentences of the training passages, and a sample of the corpora that excludes held-out passages."""
    train_sentences = extract_prose_sentences(row["text"] for row in load_passages(data_directory, held_out=False))
    held_out_sentences = extract_prose_sentences(row["text"] for row in load_passages(data_directory, held_out=True))
    development_keys = load_development_keys(data_directory)
    sentences = [
        sentence
        for sentence in dict.fromkeys(train_sentences)
        if MIN_SENTENCE_WORDS <= len(WORD_PATTERN.findall(sentence)) <= MAX_SENTENCE_WORDS
        and normalize_sentence(sentence) not in development_keys
    ]
    return sentences + sample_unlabelled_sentences(data_directory, WORD_BUDGETS, sentences + held_out_sentences)


def _extract_scores(scores: np.ndarray, encoded_words: EncodedWords) -> Target:
    return {"scores": scores.astype(np.float16)}


@torch.autocast("cpu", enabled=False)
def _compute_distillation_loss(scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Return the cross-entropy with the teacher's span distribution, plus the cue loss on spans sampled from it."""
    teacher_scores = batch["scores"].float()
    sentence_count, word_count = scores.shape[:2]
    teacher_probabilities = compute_span_logits(teacher_scores, torch.as_tensor).flatten(1).softmax(1)
    log_probs = compute_span_logits(scores, torch.as_tensor).flatten(1).log_softmax(1)
    span_loss = -(teacher_probabilities * log_probs).sum()
    sampled_spans = teacher_probabilities.multinomial(_SAMPLED_SPANS_PER_SENTENCE, replacement=True).flatten()
    sentence_indices = torch.arange(sentence_count).repeat_interleave(_SAMPLED_SPANS_PER_SENTENCE)
    span_indices = (sentence_indices, sampled_spans // word_count, sampled_spans % word_count)
    question_word_targets = compute_question_word_logits(teacher_scores, *span_indices).softmax(1)
    repeat_targets = compute_repeat_logits(teacher_scores, *span_indices, torch.as_tensor).sigmoid()
    cue_loss = compute_cue_loss(scores, span_indices, question_word_targets, repeat_targets).sum()
    return _SPAN_LOSS_WEIGHT * span_loss + _CUE_LOSS_WEIGHT * cue_loss


def train_student(data_directory: Path, work_directory: Path) -> RecurrentNetwork:
    """Train the student, or load its cached weights from `work_directory`."""
    torch.manual_seed(0)
    network = import_recurrent(BUNDLED_SPLITTER_DIRECTORY / ONNX_FILE_NAME)
    network.head = nn.Linear(network.head.in_features, SPAN_CHANNEL_COUNT)
    weights_path = work_directory / "student.safetensors"
    if weights_path.exists():
        load_model(network, weights_path)
        return network.eval()

    outputs_path = work_directory / "answers.npz"
    if not outputs_path.exists():
        teacher, teacher_encoder = train_teacher(data_directory, work_directory)
        sentences = _load_distillation_sentences(data_directory)
        save_teacher_outputs(outputs_path, teacher, teacher_encoder, sentences, _extract_scores)
        del teacher  # Free its memory before training.
    encoder = WordEncoder(Tokenizer.from_file(str(BUNDLED_SPLITTER_DIRECTORY / "tokenizer.json")))
    targets = [target for _, target in iter_teacher_outputs(outputs_path, encoder)]
    rng = random.Random(0)
    batches = [batch for _ in range(EPOCHS) for batch in build_epoch_batches(targets, _BATCH_WORDS, rng)]
    model = StateDistillationModel(network, _compute_distillation_loss)
    parameter_groups = [
        {"params": [parameter for name, parameter in model.named_parameters() if "table" not in name]},
        {"params": network.table.parameters(), "lr": 2e-3},
    ]
    fit_pointer(
        model,
        batches,
        lambda module, batch: module(batch),
        learning_rate=3e-3,
        seed=0,
        device="cpu",
        parameter_groups=parameter_groups,
    )
    save_model(network, str(weights_path))
    return network
