"""Sequence packing with prefix sharing. The attention mask prevents attention across rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedConfig, PreTrainedModel

# The additive attention bias of a masked position. It is finite in float16.
_MASKED_ATTENTION_BIAS = np.float32(-3e4)
_MIN_RESIDUAL_PROBABILITY = 1e-6
# The tolerances between packed and unpacked losses, in nats.
_FLOAT32_PACKING_TOLERANCE = 1e-3
_HALF_PRECISION_PACKING_TOLERANCE = 0.5
_PACKABLE_LAYER_TYPES = frozenset({"full_attention", "sliding_attention"})
_MODEL_INPUT_NAMES = ("input_ids", "position_ids", "attention_mask")


class TokenRow(NamedTuple):
    """A tokenized training example.

    Attributes:
        token_ids: The token ids.
        prompt_length: The number of leading tokens that are excluded from the loss, at least 1.
        soft_targets: Token ids and their probabilities, with one array row for each token after the prompt. If it is
            None, the targets are the tokens themselves.
        source_index: The index of the dataset that the example comes from.
        first_token_weight: The factor on the loss of the first predicted token, which selects the kind of reply.
    """

    token_ids: Sequence[int]
    prompt_length: int = 1
    soft_targets: tuple[NDArray[np.int32], NDArray[np.float32]] | None = None
    source_index: int = 0
    first_token_weight: float = 1


class Pack:
    """Rows packed into one sequence. The tokens form a prefix tree, and each attends only to itself and its ancestors.

    Attributes:
        rows: Each row, with the number of leading tokens that it shares with the previous row.
        token_count: The length of the packed sequence.
    """

    def __init__(self) -> None:
        self.rows: list[tuple[TokenRow, int]] = []
        self.token_count = 0

    def count_new_tokens(self, row: TokenRow) -> int:
        """Return the number of tokens that `row` would add. Its last token is only a target, not an input.

        Leading tokens whose outputs are excluded from the loss can be shared with the previous row.
        """
        previous_ids = self.rows[-1][0].token_ids if self.rows else ()
        max_shared_length = min(row.prompt_length - 1, len(previous_ids) - 1)
        shared_length = 0
        while shared_length < max_shared_length and row.token_ids[shared_length] == previous_ids[shared_length]:
            shared_length += 1
        return len(row.token_ids) - 1 - shared_length

    def add_row(self, row: TokenRow) -> int:
        """Append `row`, and return the number of tokens that it added."""
        new_token_count = self.count_new_tokens(row)
        self.rows.append((row, len(row.token_ids) - 1 - new_token_count))
        self.token_count += new_token_count
        return new_token_count

    def iter_row_positions(self) -> Iterator[tuple[TokenRow, list[int]]]:
        """Yield each row with the positions of its input tokens in the packed sequence."""
        positions: list[int] = []
        next_position = 0
        for row, shared_length in self.rows:
            new_token_count = len(row.token_ids) - 1 - shared_length
            positions = positions[:shared_length] + list(range(next_position, next_position + new_token_count))
            next_position += new_token_count
            yield row, positions


def pack_sequences(rows: Iterable[TokenRow], max_tokens: int) -> list[Pack]:
    """Pack `rows` in order into packs of at most `max_tokens` tokens. A longer row gets a separate pack."""
    packs: list[Pack] = []
    for row in rows:
        if not packs or packs[-1].token_count + packs[-1].count_new_tokens(row) > max_tokens:
            packs.append(Pack())
        packs[-1].add_row(row)
    return packs


def collate_packs(packs: Sequence[Pack]) -> dict[str, torch.Tensor]:
    """Collate `packs` into a batch.

    Returns:
        `input_ids`, with `position_ids` and a 4D `attention_mask` if any pack has several rows. For each predicted
        token: `prediction_positions` in the flattened batch, `target_ids`, `target_weights`, `source_indices`
        and `token_weights`.
    """
    length = max(pack.token_count for pack in packs)
    input_ids = np.zeros((len(packs), length), np.int64)
    position_ids = np.zeros_like(input_ids)
    can_attend = np.tile(np.eye(length, dtype=bool), (len(packs), 1, 1, 1))
    prediction_positions = []
    source_indices = []
    token_weights = []
    targets = []
    for pack_index, pack in enumerate(packs):
        for row, positions in pack.iter_row_positions():
            input_ids[pack_index, positions] = row.token_ids[:-1]
            position_ids[pack_index, positions] = range(len(positions))
            can_attend[pack_index, 0][np.ix_(positions, positions)] = np.tri(len(positions), dtype=bool)
            prediction_positions += [pack_index * length + position for position in positions[row.prompt_length - 1 :]]
            labels = np.array(row.token_ids[row.prompt_length :])[:, None]
            source_indices += [row.source_index] * len(labels)
            token_weights += [1 if index else row.first_token_weight for index in range(len(labels))]
            targets.append(row.soft_targets or (labels, np.ones(labels.shape, np.float32)))
    target_ids, target_weights = zip(*targets, strict=True)
    arrays: dict[str, NDArray[Any]] = {
        "input_ids": input_ids,
        "prediction_positions": np.array(prediction_positions),
        "target_ids": _concatenate_padded(target_ids).astype(np.int64),
        "target_weights": _concatenate_padded(target_weights),
        "source_indices": np.array(source_indices),
        "token_weights": np.array(token_weights, np.float32),
    }
    if any(len(pack.rows) > 1 for pack in packs):
        arrays["position_ids"] = position_ids
        arrays["attention_mask"] = np.where(can_attend, np.float32(0), _MASKED_ATTENTION_BIAS)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _concatenate_padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate the rows of 2D `arrays`, after padding each with zero columns to the maximum width."""
    width = max(array.shape[1] for array in arrays)
    return np.concatenate([np.pad(array, ((0, 0), (0, width - array.shape[1]))) for array in arrays])


def _apply_sliding_window(
    config: PreTrainedConfig, mask: torch.Tensor, position_ids: torch.Tensor
) -> torch.Tensor | dict[str, torch.Tensor]:
    """Return the mask for a model, by layer type if necessary. transformers applies no window to a 4D mask."""
    window = getattr(config, "sliding_window", None)
    if not window or position_ids.max() < window:
        return mask
    distances = position_ids[:, None, :, None] - position_ids[:, None, None, :]
    sliding_mask = mask.masked_fill(distances >= window, float(_MASKED_ATTENTION_BIAS))
    if getattr(config, "layer_types", None):
        return {"full_attention": mask, "sliding_attention": sliding_mask}
    return sliding_mask


def _compute_target_log_probs(
    model: torch.nn.Module, unwrapped_model: PreTrainedModel, batch: dict[str, torch.Tensor]
) -> torch.Tensor:
    """Return the log-probability of each target. Logits are computed only at the prediction positions."""

    def select_prediction_states(_: torch.nn.Module, head_inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        return head_inputs[0].flatten(0, 1)[None, batch["prediction_positions"]]

    head = unwrapped_model.get_output_embeddings()
    inputs: dict[str, Any] = {name: value for name, value in batch.items() if name in _MODEL_INPUT_NAMES}
    if "attention_mask" in batch:
        inputs["attention_mask"] = _apply_sliding_window(
            unwrapped_model.config.get_text_config(),
            batch["attention_mask"].to(unwrapped_model.dtype),
            batch["position_ids"],
        )
    with head.register_forward_pre_hook(select_prediction_states):
        logits = model(**inputs, use_cache=False).logits[0].float()
    return logits.log_softmax(1).gather(1, batch["target_ids"])


def compute_packed_losses(
    model: torch.nn.Module, unwrapped_model: PreTrainedModel, batch: dict[str, torch.Tensor]
) -> torch.Tensor:
    """Return the cross-entropy of each prediction. Tokens outside a soft target form one residual class.

    Args:
        model: A causal language model, which may be wrapped for distributed training.
        unwrapped_model: The same model without that wrapper.
        batch: The result of `collate_packs`, on the model's device.
    """
    log_probs = _compute_target_log_probs(model, unwrapped_model, batch)
    weights = batch["target_weights"]
    target_probability = (log_probs.exp() * (weights > 0)).sum(1)
    residual_log_prob = (1 - target_probability).clamp(min=_MIN_RESIDUAL_PROBABILITY).log()
    residual_weight = (1 - weights.sum(1)).clamp(min=0)
    return -(log_probs * weights).sum(1) - residual_weight * residual_log_prob


@torch.no_grad()
def compute_token_losses(model: PreTrainedModel, packs: Sequence[Pack]) -> torch.Tensor:
    """Return the loss of each predicted token of `packs`, in order and on the CPU, with `model` in evaluation mode."""
    batch = {name: value.to(model.device) for name, value in collate_packs(packs).items()}
    return compute_packed_losses(model.eval(), model, batch).cpu()


def supports_packing(model: PreTrainedModel, rows: Sequence[TokenRow]) -> bool:
    """Return whether packing preserves the losses of `model` on `rows`. Recurrent layers leak state across rows."""
    layer_types = getattr(model.config.get_text_config(), "layer_types", None) or ()
    has_convolution = any(isinstance(module, torch.nn.Conv1d) for module in model.get_decoder().modules())
    if has_convolution or not _PACKABLE_LAYER_TYPES.issuperset(layer_types):
        return False
    total_length = sum(len(row.token_ids) for row in rows)
    try:
        packed_losses = compute_token_losses(model, pack_sequences(rows, total_length))
    except RuntimeError, ValueError, TypeError:  # The model does not accept a 4D attention mask.
        return False
    unpacked_losses = compute_token_losses(model, pack_sequences(rows, 0))
    tolerance = _FLOAT32_PACKING_TOLERANCE if model.dtype == torch.float32 else _HALF_PRECISION_PACKING_TOLERANCE
    return torch.allclose(packed_losses, unpacked_losses, atol=tolerance, rtol=0)
