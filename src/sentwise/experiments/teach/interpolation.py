"""Weight interpolation between the fine-tuned model and the base model, which bounds forgetting."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor


@torch.no_grad()
def interpolate_with_base_weights(
    model: torch.nn.Module,
    base_weights: Mapping[str, Tensor],
    compute_loss_increase: Callable[[], float],
    *,
    fractions: Sequence[float],
    max_loss_increase: float,
) -> float:
    """Scale down the weight update of `model` in place, and return the retained fraction.

    The learned facts are robust to a small reduction, while the loss increase is quadratic in the retained fraction.

    Args:
        model: The fine-tuned model.
        base_weights: The base model's values of the trained parameters. For LoRA, these are zero B matrices.
        compute_loss_increase: Returns the current loss of `model` minus the base model's loss.
        fractions: The candidate fractions, in descending order. The last is used if none is within the limit.
        max_loss_increase: The search stops at the first fraction whose loss increase is at most this.
    """
    weights = dict(model.named_parameters())
    retained_fraction = 1.0
    for fraction in fractions:
        for name, base_weight in base_weights.items():
            weights[name].lerp_(base_weight.to(weights[name].device), 1 - fraction / retained_fraction)
        retained_fraction = fraction
        if compute_loss_increase() <= max_loss_increase:
            break
    return retained_fraction
