"""Saving a fine-tuned model in the format of its base checkpoint."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import CONFIG_NAME

from sentwise.io.storage.atomic import write_json
from sentwise.lm.checkpoint_formats import (
    ModelSource,
    find_checkpoint_file,
    get_checkpoint_dtype,
    list_checkpoint_chain,
    load_checkpoint_config,
)

_SENTENCEPIECE_FILE_NAME = "tokenizer.model"
# llama.cpp and vLLM read these files, which `tokenizer.save_pretrained` does not write.
_AUXILIARY_FILE_NAMES = (
    _SENTENCEPIECE_FILE_NAME,
    "tekken.json",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
)


def round_to_checkpoint_dtype(model: PreTrainedModel, source: ModelSource) -> None:
    """Round the weights of `model` to the values that `save_pretrained` stores. Their dtype does not change."""
    dtype = get_checkpoint_dtype(load_checkpoint_config(source))
    for weight in _iter_castable_weights(model):
        weight.data.copy_(weight.data.to(dtype))


def save_pretrained(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, directory: Path, *, source: ModelSource
) -> None:
    """Save a model with the dtype, the tokenizer files and the processor files of its base checkpoint.

    Args:
        model: The model, with any adapter merged. Its weights are cast in place.
        tokenizer: Its tokenizer.
        directory: An empty directory.
        source: The directory or Hub id from which the model was loaded.
    """
    dtype = get_checkpoint_dtype(load_checkpoint_config(source))
    for weight in _iter_castable_weights(model):
        weight.data = weight.data.to(dtype)
    for name in model.config.sub_configs:
        if sub_config := getattr(model.config, name):
            sub_config.dtype = dtype
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    for checkpoint in list_checkpoint_chain(source):
        for file_name in _AUXILIARY_FILE_NAMES:
            if not (directory / file_name).exists() and (path := find_checkpoint_file(checkpoint, file_name)):
                shutil.copyfile(path, directory / file_name)
    if (directory / _SENTENCEPIECE_FILE_NAME).exists():  # The SentencePiece model lacks tokens that were added later.
        write_json(directory / "added_tokens.json", tokenizer.get_added_vocab())
    copy_mode_to_weights(directory / CONFIG_NAME)


def copy_mode_to_weights(config_path: Path) -> None:
    """Apply the mode of `config_path` to the safetensors files beside it. safetensors ignores the umask."""
    for path in config_path.parent.glob("*.safetensors"):
        shutil.copymode(config_path, path)


def _iter_castable_weights(model: PreTrainedModel) -> Iterator[torch.nn.Parameter]:
    float32_modules = model._keep_in_fp32_modules_strict or ()
    for name, weight in model.named_parameters():
        if weight.is_floating_point() and not any(module in name for module in float32_modules):
            yield weight
