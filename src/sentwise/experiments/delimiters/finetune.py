"""Supervised fine-tuning on marked chats, with the delimiter as a new special token."""

import logging
import os
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypedDict

import torch
from peft import PeftModel
from transformers import AddedToken, AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase

from sentwise.errors import SentwiseError, require_positive
from sentwise.experiments.delimiters.training_marker import FINETUNED_MODEL_KIND, build_training_marker
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.storage.directories import create_directory_atomically, require_empty_directory
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.io.storage.sources import Inputs
from sentwise.lm.chat.messages import Chat, Message, merge_system_message, normalize_chat
from sentwise.lm.chat.reader import read_chats
from sentwise.lm.chat.templates import render_chat
from sentwise.lm.chat.tokenization import IGNORE_INDEX, tokenize_chat
from sentwise.lm.distributed import init_distributed
from sentwise.lm.loading import load_pretrained, resolve_device
from sentwise.lm.saving import round_to_checkpoint_dtype, save_pretrained
from sentwise.lm.training.causal import train_causal_lm
from sentwise.marking.messages import DELIMITER

logger = logging.getLogger(__name__)

_DEFAULT_LEARNING_RATE = 2e-5
_DEFAULT_LORA_LEARNING_RATE = 2e-4
# At most one chat in this many is held out.
_HELD_OUT_DIVISOR = 5

# The `input_ids` and `labels` of one chat.
type _TokenizedChat = dict[str, list[int]]


@dataclass(frozen=True, kw_only=True)
class FinetuneConfig:
    """The configuration of `finetune`. The output model's manifest records every field.

    Attributes:
        model: The Hub name or directory of a model with a chat template.
        placement: A value of `Marker.placement`, or "plain" to train without delimiters.
        delimiter: The text of the new special token.
        lora: The LoRA rank, or None to train all parameters.
        epochs: The number of passes over the training chats.
        batch_size: The number of chats per device and forward pass.
        accumulate: The number of gradient accumulation steps.
        learning_rate: The peak learning rate. None means 2e-5, or 2e-4 with LoRA.
        warmup_ratio: The fraction of optimizer steps used for learning rate warmup.
        max_length: The maximum token count of a chat before marking. Longer chats are dropped and counted.
        limit: The maximum number of training chats.
        held_out: The number of chats reserved for evaluation, limited to a fifth of all chats.
        seed: The seed of shuffling, marking and training.
        device: "auto", "cpu" or "cuda".
    """

    model: str
    placement: str = "sentence"
    delimiter: str = DELIMITER
    lora: int | None = None
    epochs: int = 1
    batch_size: int = 4
    accumulate: int = 4
    learning_rate: float | None = None
    warmup_ratio: float = 0.05
    max_length: int = 2048
    limit: int | None = None
    held_out: int = 100
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        require_positive(
            lora=self.lora,
            epochs=self.epochs,
            batch_size=self.batch_size,
            accumulate=self.accumulate,
            learning_rate=self.learning_rate,
            max_length=self.max_length,
            limit=self.limit,
        )
        if not 0 <= self.warmup_ratio < 1:
            raise SentwiseError(f"warmup_ratio must be at least 0 and less than 1, got {self.warmup_ratio}")


class HeldOutMetrics(TypedDict):
    """Metrics on the assistant turns of the held-out chats. A metric with a zero denominator is None.

    Attributes:
        loss: The mean cross-entropy of the non-delimiter tokens.
        delimiter_precision: The fraction of predicted delimiters that are correct.
        delimiter_recall: The fraction of expected delimiters that are predicted.
    """

    loss: float | None
    delimiter_precision: float | None
    delimiter_recall: float | None


class FinetuneReport(TypedDict):
    """The counts and metrics of a fine-tuning run.

    Attributes:
        too_long: The number of chats dropped for exceeding `max_length`.
        without_an_answer: The number of chats dropped for having no assistant turn to train on.
        trained_on: The number of training chats.
        held_out: The number of evaluation chats.
        before: The metrics before training.
        updates: The number of optimizer steps.
        after: The metrics after training.
    """

    too_long: int
    without_an_answer: int
    trained_on: int
    held_out: int
    before: HeldOutMetrics
    updates: int
    after: HeldOutMetrics


@dataclass
class _TokenizedDataset:
    rows: list[_TokenizedChat]
    too_long_count: int = 0
    unlabelled_count: int = 0


def finetune(
    chats: Sequence[Chat | list[Message]], output: str | os.PathLike[str], config: FinetuneConfig
) -> FinetuneReport:
    """Fine-tune a model on marked chats, and return the counts and held-out metrics.

    Args:
        chats: The unmarked chats.
        output: The new or empty directory that receives the model, in the transformers format.
        config: The base model and hyperparameters.
    """
    require_empty_directory(Path(output))
    model, tokenizer = _load_chat_model(config)
    normalized_chats = (chat if isinstance(chat, Chat) else normalize_chat(chat) for chat in chats)
    adapted_chats = [_adapt_to_template(tokenizer, chat) for chat in normalized_chats]
    return _train_and_save(model, tokenizer, adapted_chats, Path(output), config)


def finetune_files(
    inputs: Inputs,
    output: str | os.PathLike[str],
    config: FinetuneConfig,
    *,
    field: str = "messages",
    on_error: ErrorHandler = raise_error,
) -> FinetuneReport:
    """Run `finetune` on the chats in files.

    Args:
        inputs: JSONL, JSON or Parquet files.
        output: The new or empty directory that receives the model.
        config: The base model and hyperparameters.
        field: The record field that contains the messages.
        on_error: Receives each invalid record, including chats that the chat template cannot render correctly.
    """
    require_empty_directory(Path(output))
    model, tokenizer = _load_chat_model(config)
    adapt_chat = partial(_adapt_to_template, tokenizer)
    chats = read_chats(inputs, config.delimiter, field=field, on_error=on_error, prepare=adapt_chat)
    return _train_and_save(model, tokenizer, chats, Path(output), config)


def _load_chat_model(config: FinetuneConfig) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    torch.manual_seed(config.seed)
    model, tokenizer = load_pretrained(AutoModelForCausalLM, config.model)
    if getattr(model, "is_quantized", False):
        raise SentwiseError(f"model '{config.model}' is quantized: use the unquantized model")
    if not tokenizer.chat_template:
        raise SentwiseError(
            f"model '{config.model}' has no chat template: use an instruct model, or add a template to its tokenizer"
        )
    return model, tokenizer


def _adapt_to_template(tokenizer: PreTrainedTokenizerBase, chat: Chat) -> Chat:
    """Return `chat`, with its system message merged if the template requires it. Raise if it still cannot render."""
    try:
        render_chat(tokenizer, chat)
    except SentwiseError:
        chat = merge_system_message(chat)
        render_chat(tokenizer, chat)
    return chat


def _train_and_save(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    chats: Sequence[Chat],
    output_directory: Path,
    config: FinetuneConfig,
) -> FinetuneReport:
    delimiter_id = None if config.placement == "plain" else _add_delimiter_token(model, tokenizer, config.delimiter)
    dataset = _tokenize_chats(chats, tokenizer, config)
    held_out_count = min(max(config.held_out, 0), len(dataset.rows) // _HELD_OUT_DIVISOR)
    held_out_rows = dataset.rows[:held_out_count]
    train_rows = dataset.rows[held_out_count:][: config.limit]
    # Under a distributed launcher, the trainer moves the model to each process's device.
    if "RANK" not in os.environ:
        model.to(resolve_device(config.device))
    logger.info("%d training chats, %d held-out chats", len(train_rows), held_out_count)
    initial_metrics = compute_held_out_metrics(model, held_out_rows, delimiter_id)
    default_learning_rate = _DEFAULT_LORA_LEARNING_RATE if config.lora else _DEFAULT_LEARNING_RATE
    trained_model, step_count = train_causal_lm(
        model,
        tokenizer,
        train_rows,
        lora_rank=config.lora,
        device=config.device,
        new_token_id=delimiter_id,
        num_train_epochs=config.epochs,
        per_device_train_batch_size=config.batch_size,
        gradient_accumulation_steps=config.accumulate,
        learning_rate=config.learning_rate or default_learning_rate,
        warmup_steps=config.warmup_ratio,  # transformers interprets a value below 1 as a ratio.
        seed=config.seed,
    )
    if isinstance(trained_model, PeftModel):
        model = trained_model.merge_and_unload()
    round_to_checkpoint_dtype(model, config.model)
    report: FinetuneReport = {
        "too_long": dataset.too_long_count,
        "without_an_answer": dataset.unlabelled_count,
        "trained_on": len(train_rows),
        "held_out": held_out_count,
        "before": initial_metrics,
        "updates": step_count,
        "after": compute_held_out_metrics(model, held_out_rows, delimiter_id),
    }
    process_group = init_distributed(config.device)
    if process_group.is_main_process:
        with create_directory_atomically(output_directory) as directory:
            save_pretrained(model, tokenizer, directory, source=config.model)
            write_manifest(directory / MODEL_MANIFEST, FINETUNED_MODEL_KIND, settings=asdict(config), report=report)
    process_group.wait_for_everyone()
    return report


def _add_delimiter_token(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, delimiter: str) -> int:
    """Add `delimiter` as a special token, and return its ID.

    New embeddings are initialized to the mean of those of a period and a newline, which occur in similar contexts.
    """
    if delimiter in tokenizer.get_vocab() and delimiter not in tokenizer.get_added_vocab():
        raise SentwiseError(
            f"delimiter {delimiter!r} is a regular token in the model's vocabulary: use a delimiter such as <seg>"
        )
    added_count = tokenizer.add_tokens([AddedToken(delimiter, special=True, normalized=False)], special_tokens=True)
    delimiter_id = tokenizer.get_added_vocab()[delimiter]
    if delimiter_id >= len(model.get_input_embeddings().get_parameter("weight")):
        model.resize_token_embeddings(delimiter_id + 1, mean_resizing=False)
    if added_count:
        similar_ids = tokenizer.encode(".", add_special_tokens=False) + tokenizer.encode("\n", add_special_tokens=False)
        for embeddings in (model.get_input_embeddings(), model.get_output_embeddings()):
            weight = embeddings.get_parameter("weight").data
            weight[delimiter_id] = weight[similar_ids].mean(0)
    return delimiter_id


def _tokenize_chats(
    chats: Sequence[Chat], tokenizer: PreTrainedTokenizerBase, config: FinetuneConfig
) -> _TokenizedDataset:
    """Shuffle, mark and tokenize `chats`. Filtering uses the unmarked length, so all placements get the same chats."""
    marker = build_training_marker(config.delimiter, config.placement, config.seed)
    dataset = _TokenizedDataset(rows=[])
    for chat in random.Random(config.seed).sample(chats, len(chats)):
        if config.limit and len(dataset.rows) >= config.limit + config.held_out:
            break
        plain_row = tokenize_chat(tokenizer, chat)
        if len(plain_row["input_ids"]) > config.max_length:
            dataset.too_long_count += 1
        elif set(plain_row["labels"]) == {IGNORE_INDEX}:
            dataset.unlabelled_count += 1
        elif marker is None:
            dataset.rows.append(plain_row)
        else:
            dataset.rows.append(tokenize_chat(tokenizer, Chat(marker.mark(chat.messages), chat.tools)))
    if not dataset.rows:
        raise SentwiseError(
            f"no chats to train on: {dataset.too_long_count} exceed max_length={config.max_length}, "
            f"and {dataset.unlabelled_count} have no assistant turn"
        )
    return dataset


@torch.no_grad()
def compute_held_out_metrics(
    model: PreTrainedModel, rows: Sequence[_TokenizedChat], delimiter_id: int | None
) -> HeldOutMetrics:
    """Evaluate `model` on the labelled tokens of `rows`.

    The logit of `delimiter_id` is masked in the loss, so that plain and marked models predict the same distribution.
    Precision and recall use the most likely next token. `delimiter_id` is None for a plain model.
    """
    model.eval()
    total_loss = 0.0
    token_count = 0
    expected_count = 0
    predicted_count = 0
    correct_count = 0
    for row in rows:
        labels = torch.tensor(row["labels"][1:], device=model.device)
        is_labelled = labels != IGNORE_INDEX
        logits = model(torch.tensor([row["input_ids"]], device=model.device)).logits[0, :-1][is_labelled].float()
        labels = labels[is_labelled]
        if delimiter_id is not None:
            is_expected = labels == delimiter_id
            is_predicted = logits.argmax(-1) == delimiter_id
            expected_count += int(is_expected.count_nonzero())
            predicted_count += int(is_predicted.count_nonzero())
            correct_count += int((is_expected & is_predicted).count_nonzero())
            logits[:, delimiter_id] = -torch.inf
            logits = logits[~is_expected]
            labels = labels[~is_expected]
        total_loss += torch.nn.functional.cross_entropy(logits, labels, reduction="sum").item()
        token_count += len(labels)
    return {
        "loss": _compute_ratio(total_loss, token_count),
        "delimiter_precision": _compute_ratio(correct_count, predicted_count),
        "delimiter_recall": _compute_ratio(correct_count, expected_count),
    }


def _compute_ratio(numerator: float, denominator: int) -> float | None:
    return round(numerator / denominator, 4) if denominator else None
