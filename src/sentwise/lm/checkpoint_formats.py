"""Inspection of a checkpoint before it is loaded: its PEFT adapter, its dtype and its quantization."""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, PreTrainedConfig
from transformers.utils import ADAPTER_CONFIG_NAME, CONFIG_NAME, cached_file
from transformers.utils.quantization_config import FineGrainedFP8Config, Mxfp4Config

from sentwise.errors import MissingExtraError, SentwiseError

ModelSource = str | os.PathLike[str]

# transformers runs these formats with kernels that it downloads from the Hub, unless it dequantizes them.
_DEQUANTIZED_CONFIG_CLASSES = {"mxfp4": Mxfp4Config, "fp8": FineGrainedFP8Config}
_PACKAGE_BY_QUANTIZATION_METHOD = {
    "bitsandbytes": "bitsandbytes",
    "gptq": "gptqmodel",
    "awq": "gptqmodel",
    "compressed-tensors": "compressed_tensors",
}


def find_checkpoint_file(source: ModelSource, file_name: str) -> Path | None:
    """Return the local path of `file_name` in the directory or Hub repository `source`, or None if it is absent."""
    path = cached_file(
        source, file_name, _raise_exceptions_for_missing_entries=False, _raise_exceptions_for_connection_errors=False
    )
    return Path(path) if path else None


def find_adapter_base(source: ModelSource) -> str | None:
    """Return the name of the base model if `source` is a PEFT adapter with no model of its own, and otherwise None."""
    adapter_config_path = find_checkpoint_file(source, ADAPTER_CONFIG_NAME)
    if adapter_config_path is None:
        return None
    if find_checkpoint_file(source, CONFIG_NAME):
        raise SentwiseError(f"'{source}' contains both a model and an adapter: move the adapter to its own directory")
    base_name = json.loads(adapter_config_path.read_bytes()).get("base_model_name_or_path")
    if not base_name or Path(base_name).resolve() == Path(source).resolve():
        raise SentwiseError(f"base_model_name_or_path in {adapter_config_path} must name a model, got {base_name!r}")
    return str(base_name)


def list_checkpoint_chain(source: ModelSource) -> list[ModelSource]:
    """Return `source`, followed by the base of each adapter. The last element is a complete model."""
    chain = [source]
    while base_name := find_adapter_base(chain[-1]):
        if base_name in chain:
            raise SentwiseError(f"the adapter '{base_name}' is its own base model")
        chain.append(base_name)
    return chain


def load_checkpoint_config(source: ModelSource) -> PreTrainedConfig:
    """Return the stored config of the model `source`, or of its base model if it is an adapter."""
    return AutoConfig.from_pretrained(list_checkpoint_chain(source)[-1], trust_remote_code=False)


def get_checkpoint_dtype(config: PreTrainedConfig) -> torch.dtype:
    """Return the dtype of the unquantized weights of a checkpoint, from the result of `load_checkpoint_config`."""
    dtype = config.dtype or config.get_text_config().dtype
    if isinstance(dtype, torch.dtype):
        return dtype
    return torch.bfloat16 if get_quantization_method(config) else torch.float32


def get_quantization_method(config: PreTrainedConfig) -> str | None:
    """Return the `quant_method` of a stored config, or None if the checkpoint is not quantized."""
    quantization = getattr(config, "quantization_config", None)
    # Early bitsandbytes checkpoints have no `quant_method`.
    return quantization.get("quant_method", "bitsandbytes") if quantization else None


def is_loaded_quantized(config: PreTrainedConfig) -> bool:
    """Return whether the weights of a checkpoint remain quantized after `load_pretrained`."""
    return get_quantization_method(config) not in (None, *_DEQUANTIZED_CONFIG_CLASSES)


def build_quantization_options(source: ModelSource, config: PreTrainedConfig) -> dict[str, Any]:
    """Return the `from_pretrained` options that load the checkpoint `source` without a kernel from the Hub."""
    method = get_quantization_method(config)
    if method is None:
        return {}
    if method in _DEQUANTIZED_CONFIG_CLASSES:
        return {"quantization_config": _DEQUANTIZED_CONFIG_CLASSES[method](dequantize=True)}
    if method not in _PACKAGE_BY_QUANTIZATION_METHOD:
        raise SentwiseError(f"'{source}' has the unsupported quant_method '{method}': use the unquantized model")
    require_package(_PACKAGE_BY_QUANTIZATION_METHOD[method], f"'{source}', which is quantized with {method},")
    return {}


def require_package(package: str, required_by: str) -> None:
    """Raise `MissingExtraError` unless `package` is installed. The message starts with `required_by`."""
    if find_spec(package) is None:
        raise MissingExtraError(f"{required_by} requires {package}: pip install {package}")
