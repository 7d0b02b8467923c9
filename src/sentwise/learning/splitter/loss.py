"""The training loss of the pointer, on the score channels that `facts.pointer` decodes."""

import torch
from torch import Tensor
from torch.nn import functional

from sentwise.facts.pointer import KEY_CHANNELS, QUERY_CHANNELS, SPAN_START_CHANNEL, TAIL_CHANNEL

_MASKED_LOGIT = -1e4
_SPAN_LOSS_WEIGHT = 0.3


def compute_pointer_loss(scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Return the tail loss plus the weighted span loss, summed over the batch.

    Args:
        scores: The network's output, as [sentence, word, channel].
        batch: Collated targets. They are probabilities, so both hard labels and a teacher's soft labels are valid.
    """
    tail_logits = scores[..., TAIL_CHANNEL].masked_fill(~batch["allowed"], _MASKED_LOGIT)
    tail_loss = functional.cross_entropy(tail_logits, batch["tail"], reduction="sum")
    start_losses = functional.binary_cross_entropy_with_logits(
        scores[..., SPAN_START_CHANNEL], batch["starts"], reduction="none"
    )
    with torch.autocast(scores.device.type, enabled=False):
        end_logits = scores[..., QUERY_CHANNELS] @ scores[..., KEY_CHANNELS].transpose(1, 2)
    positions = torch.arange(scores.shape[1], device=scores.device)
    end_positions = batch["lasts"][..., None]
    span_mask = (positions >= positions[:, None]) & (positions <= end_positions)
    end_losses = functional.binary_cross_entropy_with_logits(
        end_logits, (positions == end_positions).float(), reduction="none"
    )
    span_losses = (start_losses + (end_losses * span_mask).sum(-1) * batch["starts"]).sum(-1)
    return tail_loss + _SPAN_LOSS_WEIGHT * (span_losses * batch["has_spans"]).sum()
