"""lm-evaluation-harness's transformers model, with bfloat16 where it is native and with prefix caching."""

import copy
import logging
from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from typing import Any, Self

import torch
from lm_eval.models.huggingface import HFLM
from transformers import AutoModelForCausalLM, GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from sentwise.lm.inference.greedy import GreedyDecoder, is_model_supported
from sentwise.lm.inference.onednn import prepack_linear_layers
from sentwise.lm.inference.padding import pad_left
from sentwise.lm.inference.types import TokenizedPrompt
from sentwise.lm.loading import load_pretrained, resolve_device, supports_bfloat16


class TransformersModel(HFLM):
    """A transformers model with greedy decoding. Construct it with `from_pretrained` or `from_model`.

    Args:
        model: A causal language model on its target device.
        tokenizer: Its tokenizer.
        batch_size: The number of sequences that are decoded concurrently.
        min_new_tokens: The number of tokens to generate before an EOS token is allowed.
        **harness_options: Keyword arguments for `HFLM`.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        batch_size: int,
        min_new_tokens: int,
        **harness_options: Any,
    ) -> None:
        # `HFLM` logs two irrelevant warnings whenever it receives a model instance instead of a name.
        harness_logger = logging.getLogger(HFLM.__module__)
        previous_level = harness_logger.level
        harness_logger.setLevel(logging.ERROR)
        try:
            super().__init__(
                model, tokenizer=tokenizer, batch_size=batch_size, softmax_dtype="float32", **harness_options
            )
        finally:
            harness_logger.setLevel(previous_level)
        self.eos_token_ids = get_eos_token_ids(model, tokenizer)
        self._min_new_tokens = min_new_tokens
        self._decoder: GreedyDecoder | None = None

    @classmethod
    def from_pretrained(cls, name: str, *, device: str, batch_size: int, dtype: str) -> Self:
        """Load a model and optimize it for inference. It always generates at least one token before EOS.

        Args:
            name: A model directory or a Hugging Face Hub id.
            device: "auto", "cpu", "cuda" or "cuda:N".
            batch_size: The number of sequences that are decoded concurrently.
            dtype: "auto" selects the checkpoint's dtype, or float32 on a CPU that does not support that dtype natively.
        """
        torch_device = resolve_device(device)
        model, tokenizer = load_pretrained(AutoModelForCausalLM, name, dtype=dtype)
        is_cpu = torch_device.type == "cpu"
        uses_cpu_bfloat16 = is_cpu and model.dtype == torch.bfloat16 and supports_bfloat16(torch_device)
        if dtype == "auto" and is_cpu and not uses_cpu_bfloat16:
            model.float()
        # The checkpoint's generation config may set a repetition penalty, which would penalize every delimiter.
        model.generation_config = GenerationConfig(eos_token_id=get_eos_token_ids(model, tokenizer))
        instance = cls(model.to(torch_device), tokenizer, batch_size=batch_size, min_new_tokens=1)
        if is_model_supported(model):
            instance._decoder = GreedyDecoder(model, batch_size)
            if uses_cpu_bfloat16 or (is_cpu and model.dtype == torch.float32):
                prepack_linear_layers(model)
        return instance

    @classmethod
    def from_model(
        cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, batch_size: int, chat: bool
    ) -> Self:
        """Wrap a model without changing its layers or its config. See `backends.wrap_model` for the parameters."""
        if tokenizer.pad_token is None:
            tokenizer = copy.deepcopy(tokenizer)  # `HFLM` sets a pad token.
        return cls(
            model,
            tokenizer,
            batch_size=batch_size,
            min_new_tokens=0,
            add_bos_token=False if chat else None,  # The chat template supplies any BOS token, as in training.
            enable_thinking=False,
            mixed_precision_dtype="bfloat16" if supports_bfloat16(model.device) else None,
        )

    def generate_tokens(self, prompts: Sequence[TokenizedPrompt]) -> Iterator[tuple[int, list[int], bool]]:
        """Yield, for each of `prompts`, its index, the token ids before EOS and whether EOS was generated."""
        if self._decoder:
            outputs = self._decoder.generate_tokens(prompts, self.eos_token_ids, self._has_stop_sequence)
        else:
            outputs = self._generate_static_batches(prompts)
        for index, token_ids in outputs:
            eos_positions = (position for position, token_id in enumerate(token_ids) if token_id in self.eos_token_ids)
            eos_position = next(eos_positions, None)
            yield index, token_ids[:eos_position], eos_position is not None

    def _has_stop_sequence(self, prompt: TokenizedPrompt, output_ids: list[int]) -> bool:
        # A token encodes at least one byte, so this many trailing tokens cover the longest stop sequence.
        window_size = max((len(stop.encode()) for stop in prompt.stop_sequences), default=0) + 1
        text = self.tokenizer.decode(output_ids[-window_size:])
        return any(stop in text for stop in prompt.stop_sequences)

    def _generate_static_batches(self, prompts: Sequence[TokenizedPrompt]) -> Iterator[tuple[int, list[int]]]:
        """Decode with transformers' `generate`, in batches of prompts that have the same stopping criteria."""

        def get_stopping_criteria(index: int) -> tuple[int, tuple[str, ...]]:
            return prompts[index].max_new_tokens, prompts[index].stop_sequences

        indices = sorted(
            range(len(prompts)), key=lambda index: (get_stopping_criteria(index), -len(prompts[index].token_ids))
        )
        for (max_new_tokens, stop_sequences), group in groupby(indices, get_stopping_criteria):
            for batch in batched(group, self.batch_size, strict=False):
                prompt_ids = [prompts[index].token_ids for index in batch]
                input_ids, attention_mask = pad_left(self.tokenizer, prompt_ids, self.device)
                padded_length = input_ids.shape[1]
                sequences = self._model_generate(
                    input_ids,
                    padded_length + max_new_tokens,
                    stop_sequences,
                    attention_mask=attention_mask,
                    min_new_tokens=self._min_new_tokens,
                    # These override the generation config of a model from `from_model`.
                    max_new_tokens=max_new_tokens,
                    num_beams=1,
                    repetition_penalty=1.0,
                )
                yield from zip(batch, sequences[:, padded_length:].tolist(), strict=True)


def get_eos_token_ids(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """Return the union of the EOS token ids of the generation config and of the tokenizer."""
    configured = model.generation_config.eos_token_id
    token_ids = {*(configured if isinstance(configured, list) else [configured]), tokenizer.eos_token_id}
    return sorted(token_id for token_id in token_ids if token_id is not None)
