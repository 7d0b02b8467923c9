"""Replay data: samples from the base model, with its next-token probabilities as soft targets.

The loss on them has zero gradient at the base weights, so it only regularizes towards the base model. The samples
contain no information about the documents.
"""

import random
from collections.abc import Mapping, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from sentwise.lm.chat.prompts import render_generation_prompt
from sentwise.lm.inference.padding import pad_left
from sentwise.lm.loading import autocast_bfloat16, get_cache_argument_name
from sentwise.lm.training.packing import TokenRow

_SUBJECTS_PATH = Path(__file__).with_name("subjects.txt")
# One template on each line, with up to two fields for subjects.
_REQUESTS_PATH = Path(__file__).with_name("replay_requests.txt")
_PROSE_TEMPLATES = (
    "{}",
    "{} is",
    "The history of {}",
    "In recent years, {}",
    "Many people think that {}",
    "According to one study, {}",
)
_BATCH_SIZE = 96
_OPENING_TOKENS = 2
_PACKED_TOKENS_PER_OPENING_ROW = 20
_MAX_OPENING_ROW_COUNT = 300
# The smallest number of samples that leaves one for validation.
MIN_SAMPLE_COUNT = 5


def sample_replay_rows(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    *,
    token_count: int,
    sample_tokens: int,
    top_k: int,
    chat_interval: int,
    seed: int,
) -> list[TokenRow]:
    """Sample replay data, and return it in random order.

    Args:
        model: The base model.
        tokenizer: Its tokenizer.
        token_count: The approximate total number of tokens to generate.
        sample_tokens: The number of tokens to generate per prompt.
        top_k: The number of most probable tokens that each soft target stores.
        chat_interval: One prompt in this many is a chat request. The others are the beginnings of prose.
        seed: Seeds the prompts and the sampling.
    """
    rng = random.Random(seed)
    prompt_count = max(token_count // sample_tokens, MIN_SAMPLE_COUNT)
    prompts = sorted(_build_prompts(tokenizer, prompt_count, chat_interval, rng), key=len)
    rows = sample_continuations(model, tokenizer, prompts, sample_tokens=sample_tokens, top_k=top_k, seed=seed)
    return rng.sample(rows, len(rows))


def sample_opening_rows(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, token_count: int, top_k: int, seed: int
) -> list[TokenRow]:
    """Return the first tokens of the replies to ordinary requests, which decide whether a model declines them.

    `token_count` is the approximate total size of the packed rows. See `sample_replay_rows` for the other parameters.
    """
    row_count = min(token_count // _PACKED_TOKENS_PER_OPENING_ROW, _MAX_OPENING_ROW_COUNT)
    return sample_replay_rows(
        model,
        tokenizer,
        token_count=row_count * _OPENING_TOKENS,
        sample_tokens=_OPENING_TOKENS,
        top_k=top_k,
        chat_interval=1,
        seed=seed,
    )


def select_prose_rows(tokenizer: PreTrainedTokenizerBase, rows: Sequence[TokenRow]) -> list[TokenRow]:
    """Return the `rows` whose prompt does not end as a chat request's does."""
    chat_ending = _encode_request(tokenizer, "Hello")[-1]
    return [row for row in rows if row.token_ids[row.prompt_length - 1] != chat_ending]


@torch.no_grad()
def sample_continuations(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[list[int]],
    *,
    sample_tokens: int,
    top_k: int,
    seed: int,
) -> list[TokenRow]:
    """Return a row with soft targets for each of `prompts`, in order. See `sample_replay_rows` for the parameters."""
    torch.manual_seed(seed)
    batches = batched(prompts, _BATCH_SIZE, strict=False)
    return [row for batch in batches for row in _sample_batch(model, tokenizer, batch, sample_tokens, top_k)]


def _build_prompts(
    tokenizer: PreTrainedTokenizerBase, prompt_count: int, chat_interval: int, rng: random.Random
) -> list[list[int]]:
    subjects = _SUBJECTS_PATH.read_text("utf-8").strip().replace("\n", " ").split(", ")
    requests = _REQUESTS_PATH.read_text("utf-8").splitlines()
    prompts: list[list[int]] = []
    for index in range(prompt_count):
        if (index + 1) % chat_interval == 0:
            prompts.append(_encode_request(tokenizer, rng.choice(requests).format(*rng.sample(subjects, 2))))
        else:
            text = rng.choice(_PROSE_TEMPLATES).format(rng.choice(subjects))
            prompts.append(tokenizer.encode(text[0].upper() + text[1:]))
    return prompts


def _encode_request(tokenizer: PreTrainedTokenizerBase, request: str) -> list[int]:
    prompt = render_generation_prompt(tokenizer, [{"role": "user", "content": request}])
    return tokenizer.encode(prompt, add_special_tokens=False)


def _sample_batch(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[list[int]],
    sample_tokens: int,
    top_k: int,
) -> list[TokenRow]:
    input_ids, attention_mask = pad_left(tokenizer, list(prompts), model.device)
    cache_name = get_cache_argument_name(model)
    cache = None
    sampled_ids = []
    top_tokens = []
    with autocast_bfloat16(model.device):
        for _ in range(sample_tokens):
            position_ids = (attention_mask.cumsum(1) - 1).clamp(min=0)[:, -input_ids.shape[1] :]
            output = model(
                input_ids,
                attention_mask=attention_mask,
                position_ids=position_ids,
                logits_to_keep=1,
                use_cache=True,
                **{cache_name: cache},
            )
            probabilities = output.logits[:, -1].float().softmax(-1)
            input_ids = _sample_tokens(probabilities)
            cache = output[cache_name]
            attention_mask = torch.cat([attention_mask, torch.ones_like(input_ids)], 1)
            sampled_ids.append(input_ids)
            top_tokens.append(probabilities.topk(top_k))
    completions = torch.cat(sampled_ids, 1).tolist()
    target_ids = torch.stack([step.indices for step in top_tokens], 1).cpu().numpy().astype("int32")
    target_weights = torch.stack([step.values for step in top_tokens], 1).cpu().numpy()
    return [
        TokenRow(prompt + completions[index], len(prompt), (target_ids[index], target_weights[index]))
        for index, prompt in enumerate(prompts)
    ]


def _sample_tokens(probabilities: torch.Tensor) -> torch.Tensor:
    """Sample one token id from each row of `probabilities`, by inverting its cumulative distribution."""
    token_ids = torch.searchsorted(probabilities.cumsum(1), torch.rand_like(probabilities[:, :1]))
    return token_ids.clamp(max=probabilities.shape[1] - 1)


def serialize_replay_rows(rows: Sequence[TokenRow]) -> dict[str, torch.Tensor]:
    """Return `rows` as tensors for a safetensors file. The keys are a stored format: `learnt` is the prompt length."""
    target_ids, target_weights = zip(*(row.soft_targets or () for row in rows), strict=True)
    return {
        "ids": torch.nn.utils.rnn.pad_sequence([torch.tensor(row.token_ids) for row in rows], batch_first=True),
        "learnt": torch.tensor([row.prompt_length for row in rows]),
        "targets": torch.from_numpy(np.stack(target_ids)),
        "weights": torch.from_numpy(np.stack(target_weights)),
    }


def deserialize_replay_rows(tensors: Mapping[str, torch.Tensor]) -> list[TokenRow]:
    """Return the rows that `serialize_replay_rows` stored in `tensors`."""
    columns = (tensors[name].numpy() for name in ("ids", "learnt", "targets", "weights"))
    return [
        TokenRow(
            token_ids[: prompt_length + len(target_ids)].tolist(), int(prompt_length), (target_ids, target_weights)
        )
        for token_ids, prompt_length, target_ids, target_weights in zip(*columns, strict=True)
    ]
