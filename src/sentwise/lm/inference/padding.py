"""Left padding of prompts for batched generation."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedTokenizerBase


def pad_left(
    tokenizer: PreTrainedTokenizerBase, prompts: Sequence[list[int]], device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the left-padded `input_ids` and the `attention_mask` of a batch.

    Args:
        tokenizer: The tokenizer. If it has no pad token, its EOS token is used for this call only.
        prompts: The token ids of each prompt.
        device: The device of the returned tensors.
    """
    lacks_pad_token = tokenizer.pad_token is None
    if lacks_pad_token:
        tokenizer.pad_token = tokenizer.eos_token
    try:
        batch = tokenizer.pad(
            {"input_ids": list(prompts)}, padding_side="left", return_attention_mask=True, return_tensors="pt"
        )
    finally:
        if lacks_pad_token:
            tokenizer.pad_token = None
    return batch["input_ids"].to(device), batch["attention_mask"].to(device)
