"""Attention over a shared prefix and a paged key-value cache, for `GreedyDecoder`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import embedding_bag, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_ATTENTION_IMPLEMENTATION = "sentwise_shared_prefix"
# Tokens per page.
_PAGE_SIZE = 32
# A full page pool grows by 1 / _POOL_GROWTH_DIVISOR of its size.
_POOL_GROWTH_DIVISOR = 4
# cuDNN's kernel is omitted: it builds an execution plan for each new sequence length.
_PREFILL_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# Receives a layer's index, keys and values. Both tensors have shape (batch, head, token, head_dim).
type StateWriter = Callable[[int, Tensor, Tensor], None]


@dataclass(eq=False)
class SharedPrefix:
    """The common prefix of several prompts.

    Attributes:
        length: The number of tokens.
        states: Their stacked keys and values in each layer, with shape (2, head, token, head_dim).
    """

    length: int
    states: dict[int, Tensor] = field(default_factory=dict)

    def store_states(self, layer_index: int, key: Tensor, value: Tensor) -> None:
        """The `StateWriter` for the prefill of this prefix, whose batch size is 1."""
        self.states[layer_index] = torch.cat([key, value])


@dataclass(eq=False)
class SequenceState:
    """A sequence that is being decoded.

    Attributes:
        prompt_index: The index of its prompt.
        prefix: The common prefix of its group.
        last_token_id: The input of the next decoding step.
        cached_length: The number of tokens after `prefix` whose keys and values are in the cache.
        page_ids: Its cache pages, in token order.
        output_ids: The token ids generated so far.
    """

    prompt_index: int
    prefix: SharedPrefix
    last_token_id: int
    cached_length: int = 0
    page_ids: list[int] = field(default_factory=list)
    output_ids: list[int] = field(default_factory=list)


class PagedKeyValueCache:
    """The keys and values of the tokens after each shared prefix. Paging makes memory proportional to their count."""

    def __init__(self) -> None:
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}
        self._free_page_ids: list[int] = []
        self._page_count = 0

    def allocate_tokens(self, sequence: SequenceState, token_count: int) -> None:
        """Extend `sequence` by `token_count` tokens, and assign it pages as necessary."""
        sequence.cached_length += token_count
        while len(sequence.page_ids) * _PAGE_SIZE < sequence.cached_length:
            if not self._free_page_ids:
                new_page_count = self._page_count + self._page_count // _POOL_GROWTH_DIVISOR + 1
                self._free_page_ids = list(range(self._page_count, new_page_count))
                self._page_count = new_page_count
            sequence.page_ids.append(self._free_page_ids.pop())

    def release_pages(self, sequence: SequenceState) -> None:
        """Return the pages of the finished `sequence` to the pool."""
        self._free_page_ids += sequence.page_ids

    def build_prefill_writer(self, sequences: list[SequenceState], device: torch.device) -> StateWriter:
        """Return a function that stores the states after each prefix of the right-padded batch `sequences`."""
        slots = [
            (batch_index, sequence.prefix.length + index, sequence.page_ids[index // _PAGE_SIZE], index % _PAGE_SIZE)
            for batch_index, sequence in enumerate(sequences)
            for index in range(sequence.cached_length)
        ]
        rows, positions, page_ids, page_offsets = torch.tensor(slots, device=device).T

        def store_states(layer_index: int, key: Tensor, value: Tensor) -> None:
            self.update_layer(layer_index, page_ids, page_offsets, key[rows, :, positions], value[rows, :, positions])

        return store_states

    def update_layer(
        self, layer_index: int, page_ids: Tensor, page_offsets: Tensor, key: Tensor, value: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Store keys and values, and return all those of the layer.

        Args:
            layer_index: The index of the layer.
            page_ids: The page of each token.
            page_offsets: The offset of each token in its page.
            key: The keys, with shape (token, head, head_dim).
            value: The values, with the same shape.

        Returns:
            Keys with shape (page, head, head_dim, offset), and values with shape (page, head, offset, head_dim).
        """
        _, head_count, head_dim = key.shape
        empty = key.new_zeros(0, head_count, head_dim, _PAGE_SIZE)
        keys, values = self._layers.get(layer_index, (empty, empty.mT))
        if missing_page_count := self._page_count - len(keys):
            torch.cuda.empty_cache()  # The allocator would retain every smaller pool, which no later pool fits in.
            keys = torch.cat([keys, keys.new_zeros(missing_page_count, *keys.shape[1:])])
            values = torch.cat([values, values.new_zeros(missing_page_count, *values.shape[1:])])
        keys[page_ids, :, :, page_offsets] = key
        values[page_ids, :, page_offsets] = value
        self._layers[layer_index] = (keys, values)
        return keys, values


class PrefillAttention:
    """Causal attention for a right-padded batch of sequences that follow `prefix`.

    Args:
        prefix: The tokens before every sequence.
        store_states: Receives the keys and values of the batch, with those of `prefix`.
    """

    def __init__(self, prefix: SharedPrefix, store_states: StateWriter) -> None:
        self._prefix = prefix
        self._store_states = store_states

    def compute_attention(self, layer_index: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Return the attention output of a layer, with shape (batch, token, query head, head_dim)."""
        mask = None
        if self._prefix.length:
            prefix_key, prefix_value = self._prefix.states[layer_index][:, None].expand(-1, len(key), -1, -1, -1)
            key = torch.cat([prefix_key, key], 2)
            value = torch.cat([prefix_value, value], 2)
            mask = query.new_ones(query.shape[2], key.shape[2], dtype=torch.bool).tril(self._prefix.length)
        self._store_states(layer_index, key, value)
        # With a mask, `enable_gqa` selects CUDA's unfused kernel, which stores every attention weight.
        if (group_size := query.shape[1] // key.shape[1]) > 1:
            key = key.repeat_interleave(group_size, 1)
            value = value.repeat_interleave(group_size, 1)
        with sdpa_kernel(_PREFILL_KERNELS):
            output = scaled_dot_product_attention(query, key, value, mask, is_causal=mask is None, scale=scale)
        return output.transpose(1, 2)


class DecodeAttention:
    """Attention for one new token of each sequence, over its shared prefix and its cache pages.

    Args:
        sequences: The batch. Each sequence must already have a cache slot for its new token.
        cache: The key-value cache.
        device: The model's device.
    """

    def __init__(self, sequences: list[SequenceState], cache: PagedKeyValueCache, device: torch.device) -> None:
        self._cache = cache
        # For each page in use: its id, the batch index of its sequence, and its index within that sequence.
        page_table = [
            (page_id, batch_index, page_index)
            for batch_index, sequence in enumerate(sequences)
            for page_index, page_id in enumerate(sequence.page_ids)
        ]
        self._page_ids, self._batch_indices, self._page_indices = torch.tensor(page_table, device=device).T
        last_slots = [(sequence.page_ids[-1], sequence.cached_length - 1) for sequence in sequences]
        self._last_page_ids, last_positions = torch.tensor(last_slots, device=device).T
        self._last_page_offsets = last_positions % _PAGE_SIZE
        padded_length = max(len(sequence.page_ids) for sequence in sequences) * _PAGE_SIZE
        self._padding_mask = torch.arange(padded_length, device=device) > last_positions[:, None]
        self._batch_indices_by_prefix = {
            prefix: torch.tensor(
                [index for index, sequence in enumerate(sequences) if sequence.prefix is prefix], device=device
            )
            for prefix in dict.fromkeys(sequence.prefix for sequence in sequences)
            if prefix.length
        }
        self._embedding_indices: dict[int, Tensor] = {}

    def compute_attention(self, layer_index: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Return the attention output of a layer, with shape (batch, 1, query head, head_dim)."""
        batch_size, head_count, _, head_dim = key.shape
        keys, values = self._cache.update_layer(
            layer_index, self._last_page_ids, self._last_page_offsets, key[:, :, 0], value[:, :, 0]
        )
        # Query heads are grouped by their key-value head.
        query = query.reshape(batch_size, head_count, -1, head_dim) * scale
        scores = query.new_zeros(*query.shape[:3], self._padding_mask.shape[1])
        page_scores = self._multiply_by_pages(query[self._batch_indices], keys)
        _view_by_page(scores)[self._batch_indices, self._page_indices] = page_scores
        scores.masked_fill_(self._padding_mask[:, None, None], -torch.inf)
        weights = scores.softmax(-1)
        output = torch.zeros_like(query, dtype=torch.float32)
        # Subscripts: b is batch, h is key-value head, g is query head in its group, t is token, d is head_dim.
        for prefix, indices in self._batch_indices_by_prefix.items():
            prefix_keys, prefix_values = prefix.states[layer_index]
            prefix_scores = torch.einsum("bhgd,htd->hbgt", query[indices], prefix_keys)
            joint_scores = torch.cat([prefix_scores, scores[indices].transpose(0, 1)], -1)
            prefix_weights, suffix_weights = joint_scores.softmax(-1).tensor_split([prefix.length], -1)
            weights[indices] = suffix_weights.transpose(0, 1)
            output[indices] = torch.einsum("hbgt,htd->bhgd", prefix_weights.contiguous(), prefix_values).float()
        page_weights = _view_by_page(weights)[self._batch_indices, self._page_indices]
        output.index_add_(0, self._batch_indices, self._multiply_by_pages(page_weights, values).float())
        return output.to(query.dtype).reshape(batch_size, 1, -1, head_dim)

    def _multiply_by_pages(self, vectors: Tensor, matrices: Tensor) -> Tensor:
        """Return `vectors @ matrices[page_ids]`. `embedding_bag` avoids copying the pages, and is fast on a CPU."""
        page_count, head_count, group_size, row_count = vectors.shape
        if row_count not in self._embedding_indices:
            row_offsets = torch.arange(head_count * row_count, device=vectors.device).view(head_count, 1, row_count)
            indices = self._page_ids.view(-1, 1, 1, 1) * head_count * row_count + row_offsets
            self._embedding_indices[row_count] = indices.expand_as(vectors).reshape(-1, row_count)
        sums = embedding_bag(
            self._embedding_indices[row_count],
            matrices.flatten(0, 2),
            mode="sum",
            per_sample_weights=vectors.reshape(-1, row_count),
        )
        return sums.view(page_count, head_count, group_size, -1)


def install_attention_function(model: PreTrainedModel) -> None:
    """Make `model` accept an `attention_function` keyword argument. Without that argument it uses SDPA."""
    AttentionInterface.register(_ATTENTION_IMPLEMENTATION, _dispatch_attention)
    AttentionMaskInterface.register(_ATTENTION_IMPLEMENTATION, sdpa_mask)
    model.set_attn_implementation(_ATTENTION_IMPLEMENTATION)


def _dispatch_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    attention_function: Callable[..., Tensor] | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if attention_function is None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    return attention_function(module.layer_idx, query, key, value, scale), None


def _view_by_page(scores: Tensor) -> Tensor:
    """View `scores` of shape (batch, head, group, token) as (batch, page, head, group, offset)."""
    return scores.unflatten(-1, (-1, _PAGE_SIZE)).permute(0, 3, 1, 2, 4)
