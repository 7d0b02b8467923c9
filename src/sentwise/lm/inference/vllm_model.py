"""lm-evaluation-harness's vLLM model, with tensor parallelism over as many GPUs as the model allows."""

from collections.abc import Iterator, Sequence
from itertools import batched

import torch
from lm_eval.models.vllm_causallms import VLLM
from transformers import AutoConfig
from vllm import SamplingParams

from sentwise.errors import SentwiseError
from sentwise.lm.inference.types import TokenizedPrompt

# The caller can cache responses only between batches.
_BATCH_SIZE = 256


class VllmModel(VLLM):
    """A vLLM model with greedy decoding.

    Args:
        name: A model directory or a Hugging Face Hub id.
        device: "auto" or "cuda".
        dtype: The dtype of the weights, or "auto".
    """

    def __init__(self, name: str, *, device: str, dtype: str) -> None:
        if device not in ("auto", "cuda"):
            raise SentwiseError(f"vLLM does not support device '{device}': select GPUs with CUDA_VISIBLE_DEVICES")
        head_count = AutoConfig.from_pretrained(name, trust_remote_code=False).get_text_config().num_attention_heads
        # vLLM requires the tensor parallel size to divide the number of attention heads.
        valid_sizes = [size for size in range(1, torch.cuda.device_count() + 1) if head_count % size == 0]
        super().__init__(
            name,
            dtype=dtype,
            trust_remote_code=False,
            load_format="safetensors",
            tensor_parallel_size=max(valid_sizes, default=1),
        )

    def generate_tokens(self, prompts: Sequence[TokenizedPrompt]) -> Iterator[tuple[int, list[int], bool]]:
        """Yield, for each of `prompts`, its index, the generated token ids and whether the model ended generation."""
        for batch in batched(enumerate(prompts), _BATCH_SIZE, strict=False):
            sampling_params = [
                SamplingParams(
                    temperature=0, min_tokens=1, max_tokens=prompt.max_new_tokens, stop=list(prompt.stop_sequences)
                )
                for _, prompt in batch
            ]
            results = self._model_generate([prompt.token_ids for _, prompt in batch], True, sampling_params)
            for (index, _), result in zip(batch, results, strict=True):
                output = result.outputs[0]
                yield index, list(output.token_ids), output.finish_reason == "stop"
