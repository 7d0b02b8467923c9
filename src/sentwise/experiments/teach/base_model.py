"""Loading of the base model, in the precision and on the device that a run uses."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase
from trl import ModelConfig, get_quantization_config

from sentwise.errors import SentwiseError
from sentwise.experiments.teach.config import Teaching
from sentwise.lm.chat.prompts import infer_answer_format
from sentwise.lm.checkpoint_formats import (
    find_adapter_base,
    get_quantization_method,
    is_loaded_quantized,
    load_checkpoint_config,
    require_package,
)
from sentwise.lm.loading import load_pretrained, report_load_errors, resolve_device, supports_bfloat16


class BaseModelLoader:
    """Loads the base model on construction, and again after an arm has modified it.

    Attributes:
        tokenizer: The model's tokenizer.
        device: The model's device.
    """

    def __init__(self, config: Teaching) -> None:
        # A saved adapter records this name, which must not depend on the working directory.
        self._name = str(Path(config.model).resolve()) if Path(config.model).is_dir() else config.model
        self.device = resolve_device(config.device)
        with report_load_errors(config.model):
            self._options = _build_load_options(config, self.device)
        self._model: PreTrainedModel | None
        self._model, self.tokenizer = self._load_model()
        if not self.tokenizer.chat_template:
            raise SentwiseError(f"{config.model} has no chat template: use an instruction-tuned model")
        infer_answer_format(self.tokenizer)

    def get_model(self) -> PreTrainedModel:
        """Return the base model, which the caller must not modify."""
        if self._model is None:
            self._model, _ = self._load_model()
        return self._model

    def take_model(self) -> PreTrainedModel:
        """Return the base model and drop the cached reference, so that the caller may modify it."""
        model = self.get_model()
        self._model = None
        return model

    def _load_model(self) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
        model, tokenizer = load_pretrained(AutoModelForCausalLM, self._name, **self._options)
        for module in model.modules():
            # bitsandbytes would repack the weights for inference, after which they cannot be trained or merged.
            if hasattr(module, "support_avx512bf16_for_cpu"):
                module.support_avx512bf16_for_cpu = False  # type: ignore[assignment]
        return model.eval(), tokenizer


def _build_load_options(config: Teaching, device: torch.device) -> dict[str, Any]:
    dtype = config.dtype
    if dtype == "auto":
        dtype = "bfloat16" if config.lora and device.type == "cuda" and supports_bfloat16(device) else "float32"
    if device == torch.device("cuda"):
        device = torch.device("cuda", torch.cuda.current_device())
    # With `device_map`, the weights go to a GPU without a complete copy in host memory.
    options: dict[str, Any] = {"dtype": getattr(torch, dtype), "device_map": {"": device}}
    if device.type == "cpu":  # Eager attention is faster for short sequences.
        options["attn_implementation"] = "eager"
    checkpoint_config = load_checkpoint_config(config.model)
    method = get_quantization_method(checkpoint_config)
    is_4bit_checkpoint = method == "bitsandbytes" and checkpoint_config.quantization_config.get("load_in_4bit")
    if is_loaded_quantized(checkpoint_config) and not is_4bit_checkpoint:
        raise SentwiseError(
            f"'{config.model}' is quantized with {method}, and only 4-bit bitsandbytes weights can be trained: "
            "use the unquantized model with --lora RANK --load-in-4bit"
        )
    if is_4bit_checkpoint and not config.lora:
        raise SentwiseError(f"'{config.model}' has 4-bit weights, which only QLoRA can train: pass --lora RANK")
    if (is_4bit_checkpoint or config.load_in_4bit) and find_adapter_base(config.model):
        raise SentwiseError(f"the adapter '{config.model}' would be lost in 4-bit weights: merge it first")
    if config.load_in_4bit and not is_4bit_checkpoint:
        if method:
            raise SentwiseError(f"load_in_4bit cannot requantize '{config.model}', which is quantized with {method}")
        require_package("bitsandbytes", "load_in_4bit")
        model_config = ModelConfig(dtype=dtype, load_in_4bit=True, use_bnb_nested_quant=True)
        options["quantization_config"] = get_quantization_config(model_config)
    return options
