"""Extraction of attention weights and hidden states from one marked text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel, PreTrainedTokenizerBase

# The keys of attention.json, indexed by the first three constants below.
TOKEN_TYPE_NAMES = ("delimiter", "full_stop", "other")
DELIMITER_TYPE = 0
PERIOD_TYPE = 1
OTHER_TYPE = 2
_EXCLUDED_TYPE = 3

_HEATMAP_TOKEN_COUNT = 64
_MIN_SENTENCE_TOKENS = 3

type FloatArray = NDArray[np.floating]


class TextActivations(NamedTuple):
    """The activations of a model on one text.

    Attributes:
        attention_totals: The normalized attention received, summed over query-key pairs, as [layer, token type].
        pair_counts: The number of query-key pairs for each token type of the key.
        sentence_states: For each sentence, the hidden states of its delimiter and of its last token, as
            [2, layer, hidden size].
        sentence_embeddings: For each sentence, the mean input embedding of its tokens.
        heatmap_tokens: The text of the first tokens.
        heatmap: The attention among `heatmap_tokens`, averaged over layers and heads.
    """

    attention_totals: FloatArray
    pair_counts: NDArray[np.integer]
    sentence_states: list[FloatArray]
    sentence_embeddings: list[FloatArray]
    heatmap_tokens: list[str]
    heatmap: FloatArray


@torch.no_grad()
def extract_activations(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, text: str, delimiter: str, max_length: int
) -> TextActivations:
    """Run `model` on the first `max_length` tokens of `text`, which is marked with `delimiter`."""
    encoding = tokenizer(text, return_offsets_mapping=True, verbose=False)
    token_ids = encoding["input_ids"][:max_length]
    offsets = encoding["offset_mapping"][:max_length]
    token_types = _classify_tokens(text, delimiter, offsets)
    output = model.base_model(
        torch.tensor([token_ids], device=model.device), output_attentions=True, output_hidden_states=True
    )
    attention = torch.stack([layer[0].mean(0) for layer in output.attentions]).float().cpu().numpy()
    hidden_states = torch.stack(output.hidden_states[1:])[:, 0].float().cpu().numpy()
    embeddings = model.get_input_embeddings().get_parameter("weight")[token_ids].float().cpu().numpy()

    # Normalize so that uniform attention over a query's visible keys is 1, and exclude the diagonal.
    visible_key_counts = np.arange(1, len(token_ids) + 1)
    attention_by_key = np.tril(attention * visible_key_counts[:, None], -1).sum(1)
    query_counts = np.arange(len(token_ids))[::-1]
    one_hot_types = token_types[:, None] == np.arange(len(TOKEN_TYPE_NAMES))

    sentence_states = []
    sentence_embeddings = []
    sentence_start = 0
    for delimiter_position in np.flatnonzero(token_types == DELIMITER_TYPE).tolist():
        positions = [
            position
            for position in range(sentence_start, delimiter_position)
            if token_types[position] in (OTHER_TYPE, PERIOD_TYPE)
        ]
        if len(positions) >= _MIN_SENTENCE_TOKENS:
            sentence_states.append(hidden_states[:, [delimiter_position, positions[-1]]].swapaxes(0, 1))
            sentence_embeddings.append(embeddings[positions].mean(0))
        sentence_start = delimiter_position + 1
    return TextActivations(
        attention_totals=attention_by_key @ one_hot_types,
        pair_counts=query_counts @ one_hot_types,
        sentence_states=sentence_states,
        sentence_embeddings=sentence_embeddings,
        heatmap_tokens=[text[start:end].strip() for start, end in offsets[:_HEATMAP_TOKEN_COUNT]],
        heatmap=attention.mean(0)[:_HEATMAP_TOKEN_COUNT, :_HEATMAP_TOKEN_COUNT],
    )


def _classify_tokens(text: str, delimiter: str, offsets: Sequence[tuple[int, int]]) -> NDArray[np.integer]:
    """Return the type of each token. The first token is excluded, because it is an attention sink."""
    return np.array([_EXCLUDED_TYPE, *(_classify_token(text, delimiter, start, end) for start, end in offsets[1:])])


def _classify_token(text: str, delimiter: str, start: int, end: int) -> int:
    """Return the type of the token `text[start:end]`. Only the last token of a multi-token delimiter represents it."""
    delimiter_start = text.find(delimiter, max(start - len(delimiter) + 1, 0), end + len(delimiter) - 1)
    if delimiter_start < 0:
        return PERIOD_TYPE if text[start:end].strip() == "." else OTHER_TYPE
    if end >= delimiter_start + len(delimiter):
        return DELIMITER_TYPE
    # A base model's tokenizer may merge a period with the start of the delimiter, as in ".<".
    return PERIOD_TYPE if text[start:delimiter_start].strip() == "." else _EXCLUDED_TYPE
