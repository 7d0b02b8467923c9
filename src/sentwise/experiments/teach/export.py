"""The files of the tuned model: its weights, its adapter, its decoding settings and its Modelfile."""

import copy
import json
import tempfile
from pathlib import Path

from peft import PeftModel
from transformers import GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import ADAPTER_CONFIG_NAME, CONFIG_NAME, SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

from sentwise.io.storage.stale_paths import remove_path
from sentwise.lm.chat.prompts import infer_answer_format
from sentwise.lm.inference.transformers_model import get_eos_token_ids
from sentwise.lm.loading import merge_adapter
from sentwise.lm.saving import copy_mode_to_weights, save_pretrained

ADAPTER_DIRECTORY_NAME = "adapter"
_DISABLE_THINKING = "{%- set enable_thinking = enable_thinking | default(false) %}"


def set_greedy_decoding(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """Replace the generation config of `model` with greedy decoding that stops at the end of a turn."""
    eos_token_ids = set(get_eos_token_ids(model, tokenizer))
    if stop_token := infer_answer_format(tokenizer).stop_token:
        eos_token_ids.add(tokenizer.get_added_vocab()[stop_token])
    model.generation_config = GenerationConfig(
        do_sample=False,
        bos_token_id=model.generation_config.bos_token_id,
        pad_token_id=model.generation_config.pad_token_id,
        eos_token_id=sorted(eos_token_ids),
    )


def save_adapter(model: PeftModel, output_directory: Path) -> None:
    """Save the adapter of `model` in a subdirectory of `output_directory`."""
    adapter_directory = output_directory / ADAPTER_DIRECTORY_NAME
    remove_path(adapter_directory)
    model.save_pretrained(str(adapter_directory), save_embedding_layers=False)
    copy_mode_to_weights(adapter_directory / ADAPTER_CONFIG_NAME)


def merge_quantized_adapter(model: PeftModel, output_directory: Path) -> PreTrainedModel:
    """Return the dequantized base of `model`, on the CPU, with the adapter from `save_adapter` merged."""
    base_model = model.unload().to("cpu")
    base_model.dequantize()
    return merge_adapter(base_model, output_directory / ADAPTER_DIRECTORY_NAME)


def save_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, directory: Path, *, source: str) -> None:
    """Save `model`, which was loaded from `source`. config.json is moved last, so that a partial model cannot load."""
    template = tokenizer.get_chat_template()
    if "enable_thinking" in template:  # Make the mode of training and evaluation the default.
        tokenizer = copy.deepcopy(tokenizer)
        tokenizer.chat_template = _DISABLE_THINKING + template
    with tempfile.TemporaryDirectory(suffix=".part", prefix=".", dir=directory) as temporary_directory:
        save_pretrained(model, tokenizer, Path(temporary_directory), source=source)
        (directory / CONFIG_NAME).unlink(missing_ok=True)
        for path in sorted(Path(temporary_directory).iterdir(), key=lambda path: path.name == CONFIG_NAME):
            remove_path(directory / path.name)
            path.replace(directory / path.name)


def find_missing_model_files(directory: Path) -> list[str]:
    """Return the names of the files that a saved model requires, and that `directory` lacks."""
    index_path = directory / SAFE_WEIGHTS_INDEX_NAME
    weight_names = {SAFE_WEIGHTS_NAME}
    if index_path.is_file():
        weight_names = set(json.loads(index_path.read_bytes())["weight_map"].values())
    required_names = [CONFIG_NAME, "tokenizer_config.json", *sorted(weight_names)]
    return [name for name in required_names if not (directory / name).is_file()]
