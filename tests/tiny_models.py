"""Tiny random models of real architectures, with a byte-level tokenizer and a real chat template from TRL."""

import os
import re
from importlib.resources import files

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, PreTrainedTokenizerFast

# Set this variable to test every architecture below, and every chat template that TRL ships.
IS_SWEEP = bool(os.environ.get("SENTWISE_TEST_SWEEP"))
TEMPLATE_DIRECTORY = files("trl") / "chat_templates"
_CONTROL_TAG = re.compile(r"""<[^<>\s'"{}]+>|\[/?[A-Z_]{4,}\]""")
# Some tokenizer classes add default special tokens when they load.
_SPARE_TOKEN_COUNT = 4
_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_QWEN_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
_WINDOW = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
_LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
_MAMBA = {"layer_types": ["mamba", "attention"], "mamba_n_heads": 4, "mamba_d_state": 4, "mamba_chunk_size": 16}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
# The template name and the config values of each model type.
FAMILIES = {
    "llama": ("llama3_2", {}),
    "gpt2": ("qwen2_5", {"n_positions": 2048}),
    "gpt_oss": ("gptoss", _EXPERTS | _WINDOW),
    "gemma3": ("gemma3", _WINDOW),
    "gemma2": ("gemma", _WINDOW),
    "glm4_moe": ("glm4moe", {"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}),
    "granitemoehybrid": ("qwen2_5", _EXPERTS | _MAMBA | {"shared_intermediate_size": 32}),
    "mistral": ("mistral_7b_v0_3", {"sliding_window": 8}),
    "mistral3": ("mistral_nemo", {}),
    "mixtral": ("mistral", _EXPERTS),
    "olmo3": ("olmo3_think", _WINDOW),
    "phi3": ("phi3", {}),
    "qwen2": ("deepseek_r1_distill", {}),
    "qwen2_moe": ("qwen2", _QWEN_EXPERTS | {"shared_expert_intermediate_size": 32}),
    "qwen3_moe": ("qwen3", _QWEN_EXPERTS),
    "qwen3_5_text": ("qwen3_5_think", _LINEAR_ATTENTION),
    "smollm3": ("smollm3", {}),
}


def build_tokenizer(template_name):
    """Return a tokenizer with one token per byte, in which the control tags of the template are special tokens."""
    template = (TEMPLATE_DIRECTORY / f"{template_name}.jinja").read_text("utf-8")
    vocabulary = {character: index for index, character in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    backend = Tokenizer(models.BPE(vocabulary, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(sorted(set(_CONTROL_TAG.findall(template))))
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>", chat_template=template)


def build_model(model_type):
    """Return a random model of `model_type` and its tokenizer. gemma3 and mistral3 have a vision tower."""
    template_name, values = FAMILIES[model_type]
    tokenizer = build_tokenizer(template_name)
    token_ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id, "pad_token_id": None}
    values = _SIZES | token_ids | {"vocab_size": len(tokenizer) + _SPARE_TOKEN_COUNT} | values
    torch.manual_seed(0)
    if model_type not in ("gemma3", "mistral3"):
        return AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **values)), tokenizer
    config = AutoConfig.for_model(model_type, text_config=values, vision_config=_VISION | {"image_size": 32})
    return AutoModelForImageTextToText.from_config(config), tokenizer


def save_model(model_type, directory, dtype=torch.float32):
    """Save the result of `build_model` in `directory`, and return that path as a string."""
    model, tokenizer = build_model(model_type)
    model.to(dtype).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)
