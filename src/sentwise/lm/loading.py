"""Device selection and model loading. Weights are read from safetensors only, and remote code is never executed."""

import gc
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from inspect import signature
from typing import Any

import torch
import transformers
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import ADAPTER_SAFE_WEIGHTS_NAME

from sentwise.errors import SentwiseError
from sentwise.lm.checkpoint_formats import (
    ModelSource,
    build_quantization_options,
    find_checkpoint_file,
    list_checkpoint_chain,
    load_checkpoint_config,
    require_package,
)

_MAX_ERROR_CHARACTERS = 400
_DEVICE_NAME = re.compile(r"cpu|mps|cuda(?::(?:0|[1-9][0-9]?))?")


def resolve_device(device: str) -> torch.device:
    """Return the torch device for `device`, which is "auto", "cpu", "mps", "cuda" or "cuda:N"."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not _DEVICE_NAME.fullmatch(device):
        raise SentwiseError(f"device must be auto, cpu, mps, cuda or cuda:N, got '{device}'")
    torch_device = torch.device(device)
    if torch_device.type == "mps" and not torch.backends.mps.is_available():
        raise SentwiseError("device 'mps' was requested, but torch finds no Apple GPU")
    if torch_device.type == "cuda" and not torch.cuda.is_available():
        raise SentwiseError(f"device '{device}' was requested, but torch finds no CUDA GPU")
    if torch_device.index is not None and torch_device.index >= torch.cuda.device_count():
        raise SentwiseError(f"device '{device}' was requested, but the CUDA GPU count is {torch.cuda.device_count()}")
    return torch_device


def release_memory() -> None:
    """Free the models that only reference cycles keep alive, such as those of a finished trainer."""
    gc.collect()
    torch.cuda.empty_cache()


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has native bfloat16 matrix multiplication. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocast_bfloat16(device: torch.device) -> AbstractContextManager[Any]:
    """Return a bfloat16 autocast context, which is disabled unless `device` supports bfloat16 natively."""
    return torch.autocast(device.type, torch.bfloat16, enabled=supports_bfloat16(device))


@contextmanager
def report_load_errors(source: ModelSource) -> Iterator[None]:
    """Convert the errors that transformers raises for an unusable checkpoint `source` to `SentwiseError`."""
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        raise SentwiseError(f"cannot load '{source}': {str(error)[:_MAX_ERROR_CHARACTERS]}") from error


def load_pretrained(
    auto_class: Any, source: ModelSource, **options: Any
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load a model and its tokenizer.

    Args:
        auto_class: A transformers class with a `from_pretrained` method, such as `AutoModelForCausalLM`.
        source: The directory or Hugging Face Hub id of a model, or of a PEFT adapter, which is merged into its base.
        **options: Keyword arguments for `from_pretrained`. `dtype` defaults to float32.
    """
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # By default, transformers downloads compiled kernels from the Hub and executes them.
    options = {"dtype": torch.float32, "use_kernels": False} | options
    with report_load_errors(source):
        *adapter_sources, model_source = list_checkpoint_chain(source)
        config = load_checkpoint_config(model_source)
        options |= build_quantization_options(model_source, config)
        model = _select_auto_class(auto_class, config).from_pretrained(
            model_source, use_safetensors=True, trust_remote_code=False, **options
        )
        tokenizer_source = next(
            (adapter for adapter in adapter_sources if find_checkpoint_file(adapter, "tokenizer_config.json")),
            model_source,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_source, trust_remote_code=False)
        if tokenizer_source != model_source and len(tokenizer) > model.get_input_embeddings().num_embeddings:
            model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        for adapter_source in reversed(adapter_sources):
            model = merge_adapter(model, adapter_source)
    return model, tokenizer


def merge_adapter(model: PreTrainedModel, adapter_source: ModelSource) -> PreTrainedModel:
    """Return `model` with the PEFT adapter in `adapter_source` merged into its weights, all of which are trainable."""
    require_package("peft", f"the adapter '{adapter_source}'")
    from peft import PeftConfig, PeftModel

    if not find_checkpoint_file(adapter_source, ADAPTER_SAFE_WEIGHTS_NAME):  # PEFT would load a pickle instead.
        raise SentwiseError(f"the adapter '{adapter_source}' has no {ADAPTER_SAFE_WEIGHTS_NAME}")
    if PeftConfig.from_pretrained(str(adapter_source)).is_prompt_learning:
        raise SentwiseError(f"the adapter '{adapter_source}' is a learned prompt, which cannot be merged")
    adapted_model = PeftModel.from_pretrained(model, adapter_source, torch_device=str(model.device))
    merged_model: PreTrainedModel = adapted_model.merge_and_unload()
    merged_model.name_or_path = str(adapter_source)  # PEFT records this as the base of a further adapter.
    for weight in merged_model.parameters():
        weight.requires_grad_(weight.is_floating_point())
    return merged_model


def _select_auto_class(auto_class: Any, config: PreTrainedConfig) -> Any:
    """Return `auto_class`, unless `config` is a multimodal chat model that has no causal LM class, as mistral3 is."""
    is_multimodal_only = (
        type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    )
    if auto_class is transformers.AutoModelForCausalLM and is_multimodal_only:
        return transformers.AutoModelForImageTextToText
    return auto_class


def get_cache_argument_name(model: torch.nn.Module) -> str:
    """Return the name of the key-value cache parameter of `model.forward`, which varies by architecture."""
    return "cache" if "cache" in signature(model.forward).parameters else "past_key_values"
