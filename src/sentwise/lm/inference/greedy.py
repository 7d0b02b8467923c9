"""Greedy decoding with prefix caching and continuous batching.

transformers' `generate` recomputes the few-shot examples for each prompt, copies their keys for each generated token,
and continues to compute finished sequences. That is nearly all the cost of a few-shot task. Here the common prefix of
a group is computed and stored once, and a finished sequence releases its batch slot and its memory to the next prompt.
Prompts with a longer common prefix, such as a passage, share its computation too.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from operator import attrgetter

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from sentwise.lm.inference.paged_attention import (
    DecodeAttention,
    PagedKeyValueCache,
    PrefillAttention,
    SequenceState,
    SharedPrefix,
    StateWriter,
    install_attention_function,
)
from sentwise.lm.inference.types import TokenizedPrompt
from sentwise.lm.prefixes import compute_common_prefix_length

# Architectures that use standard softmax attention over all earlier tokens. The tests compare each with `generate`.
SUPPORTED_MODEL_TYPES = ("gpt2", "gpt_neox", "granite", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3")
# The maximum token count of a prefill batch on an accelerator, including each sequence's prefix and padding.
_MAX_PREFILL_TOKENS = 32_768
# Shorter prompts are batched up to this token count on any device, or reading the weights would dominate their prefill.
_MIN_PREFILL_TOKENS = 256
# Prompts that have this many equal tokens after their group's prefix share the prefill of all their common tokens.
_MIN_CLUSTER_PREFIX_LENGTH = 32
# New prompts are admitted once 1 / _ADMISSION_DIVISOR of the batch slots are free, so that they share a prefill.
_ADMISSION_DIVISOR = 8


def is_model_supported(model: PreTrainedModel) -> bool:
    """Return whether `GreedyDecoder` produces the same output as `model.generate`."""
    return model.config.model_type in SUPPORTED_MODEL_TYPES and not getattr(model.config, "sliding_window", None)


class GreedyDecoder:
    """A greedy decoder for a model that `is_model_supported` accepts.

    Args:
        model: The model. Its attention implementation is replaced.
        batch_size: The maximum number of sequences that are decoded concurrently.
        max_prefill_tokens: The token limit of a prefill batch of long prompts, which always has at least one. The
            default on a CPU is 0, because one long prompt saturates it and padding would add work.
    """

    def __init__(self, model: PreTrainedModel, batch_size: int, max_prefill_tokens: int | None = None) -> None:
        install_attention_function(model)
        self._model = model
        self._batch_size = batch_size
        if max_prefill_tokens is None:
            max_prefill_tokens = 0 if model.device.type == "cpu" else _MAX_PREFILL_TOKENS
        self._max_prefill_tokens = max_prefill_tokens

    @torch.inference_mode()
    def generate_tokens(
        self,
        prompts: Sequence[TokenizedPrompt],
        eos_token_ids: Sequence[int],
        should_stop: Callable[[TokenizedPrompt, list[int]], bool],
    ) -> Iterator[tuple[int, list[int]]]:
        """Yield the index and the generated token ids of each prompt, in completion order.

        Args:
            prompts: The prompts, each with its `max_new_tokens`.
            eos_token_ids: Token ids that end a sequence. They are suppressed for the first generated token.
            should_stop: A predicate of a prompt and its output so far that ends the sequence.
        """
        prefixes = self._prefill_shared_prefixes(prompts)
        cache = PagedKeyValueCache()
        pending_clusters = deque(self._cluster_sequences(prompts, prefixes))
        active: list[SequenceState] = []
        while True:
            free_slot_count = self._batch_size - len(active)
            clusters = []
            if free_slot_count >= self._batch_size // _ADMISSION_DIVISOR:
                while pending_clusters and len(pending_clusters[0]) <= free_slot_count:
                    clusters.append(pending_clusters.popleft())
                    free_slot_count -= len(clusters[-1])
            self._prefill_clusters(clusters, prompts, cache)
            admitted = [sequence for cluster in clusters for sequence in cluster]
            active += admitted
            if not active:
                return
            logits = self._compute_next_logits(active, cache)
            if admitted:
                logits[-len(admitted) :, list(eos_token_ids)] = -torch.inf
            for sequence, token_id in zip(list(active), logits.argmax(-1).tolist(), strict=True):
                prompt = prompts[sequence.prompt_index]
                sequence.last_token_id = token_id
                sequence.output_ids.append(token_id)
                is_at_limit = len(sequence.output_ids) == prompt.max_new_tokens
                if is_at_limit or token_id in eos_token_ids or should_stop(prompt, sequence.output_ids):
                    active.remove(sequence)
                    cache.release_pages(sequence)
                    yield sequence.prompt_index, sequence.output_ids

    def _prefill_shared_prefixes(self, prompts: Sequence[TokenizedPrompt]) -> dict[str, SharedPrefix]:
        """Return the common prefix of each group. It excludes a prompt's last token, the first decoding input."""
        token_ids_by_group = defaultdict(list)
        for prompt in prompts:
            token_ids_by_group[prompt.group].append(prompt.token_ids[:-1])
        return {
            group: self._extend_prefix(SharedPrefix(0), sequences[0][: compute_common_prefix_length(sequences)])
            for group, sequences in token_ids_by_group.items()
        }

    def _cluster_sequences(
        self, prompts: Sequence[TokenizedPrompt], prefixes: dict[str, SharedPrefix]
    ) -> Iterator[tuple[SequenceState, ...]]:
        """Yield the sequences in clusters that continue their group's prefix alike, as questions on one passage do."""
        clusters = defaultdict(list)
        for index, prompt in enumerate(prompts):
            prefix = prefixes[prompt.group]
            key = tuple(prompt.token_ids[prefix.length : prefix.length + _MIN_CLUSTER_PREFIX_LENGTH])
            clusters[prefix, key].append(SequenceState(index, prefix, last_token_id=prompt.token_ids[-1]))
        for cluster in clusters.values():
            yield from batched(cluster, self._batch_size, strict=False)

    def _prefill_clusters(
        self, clusters: list[tuple[SequenceState, ...]], prompts: Sequence[TokenizedPrompt], cache: PagedKeyValueCache
    ) -> None:
        """Store in `cache` the states of the prompt tokens between the prefix and the last token of each sequence."""
        unclustered: defaultdict[SharedPrefix, dict[SequenceState, list[int]]] = defaultdict(dict)
        for cluster in clusters:
            group_prefix = cluster[0].prefix
            token_ids = {sequence: prompts[sequence.prompt_index].token_ids[:-1] for sequence in cluster}
            for sequence in cluster:
                cache.allocate_tokens(sequence, len(token_ids[sequence]) - group_prefix.length)
            # Each sequence keeps one token to prefill, because that prefill copies the cluster's states to its pages.
            length = compute_common_prefix_length([ids[:-1] for ids in token_ids.values()])
            if len(cluster) > 1 and length > group_prefix.length:
                prefix = self._extend_prefix(group_prefix, token_ids[cluster[0]][:length])
                self._prefill_suffixes(token_ids, prefix, cache)
            else:
                unclustered[group_prefix] |= token_ids
        for prefix, token_ids in unclustered.items():
            self._prefill_suffixes(token_ids, prefix, cache)

    def _extend_prefix(self, prefix: SharedPrefix, token_ids: list[int]) -> SharedPrefix:
        """Return the prefix of `token_ids`, which start with those of `prefix`."""
        extended = SharedPrefix(len(token_ids))
        if extended.length > prefix.length:
            self._prefill_tokens([token_ids[prefix.length :]], prefix, extended.store_states)
        return extended

    def _prefill_suffixes(
        self, token_ids: dict[SequenceState, list[int]], prefix: SharedPrefix, cache: PagedKeyValueCache
    ) -> None:
        """Prefill the `token_ids` after `prefix` of each sequence, in batches of similar lengths."""
        suffixes = {sequence: ids[prefix.length :] for sequence, ids in token_ids.items() if len(ids) > prefix.length}
        remaining = sorted(suffixes, key=attrgetter("cached_length"), reverse=True)
        while remaining:
            length = len(suffixes[remaining[0]])
            batch_size = max(self._max_prefill_tokens // (prefix.length + length), _MIN_PREFILL_TOKENS // length, 1)
            batch = remaining[:batch_size]
            del remaining[:batch_size]
            store_states = cache.build_prefill_writer(batch, self._model.device)
            self._prefill_tokens([suffixes[sequence] for sequence in batch], prefix, store_states)

    def _prefill_tokens(self, batch: list[list[int]], prefix: SharedPrefix, store_states: StateWriter) -> None:
        """Compute the states of the token ids in `batch`, which follow `prefix`, and pass them to `store_states`."""
        # The value of right padding is irrelevant, because attention is causal.
        input_ids = pad_sequence(list(map(torch.tensor, batch)), batch_first=True).to(self._model.device)
        positions = torch.arange(prefix.length, prefix.length + input_ids.shape[1], device=input_ids.device)
        attention = PrefillAttention(prefix, store_states)
        self._model.base_model(
            input_ids, position_ids=positions[None], use_cache=False, attention_function=attention.compute_attention
        )

    def _compute_next_logits(self, sequences: list[SequenceState], cache: PagedKeyValueCache) -> torch.Tensor:
        """Run one decoding step on the last token of each of `sequences`, and return the next-token logits."""
        token_ids = [sequence.last_token_id for sequence in sequences]
        positions = [sequence.prefix.length + sequence.cached_length for sequence in sequences]
        input_ids, position_ids = torch.tensor([token_ids, positions], device=self._model.device)[..., None]
        for sequence in sequences:
            cache.allocate_tokens(sequence, 1)
        attention = DecodeAttention(sequences, cache, input_ids.device)
        output = self._model(
            input_ids, position_ids=position_ids, use_cache=False, attention_function=attention.compute_attention
        )
        return output.logits[:, -1]
