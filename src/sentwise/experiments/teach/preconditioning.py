"""Gradient preconditioning that reduces forgetting.

On replay data, the inputs of a linear layer concentrate along a few principal components. A weight update along those
changes the output for every text, whereas the other components distinguish one fact from another. Each gradient and
each optimizer step is therefore scaled down along the principal components, according to their singular values. This
is Adam in a basis where the inputs are whitened.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle
from transformers import PreTrainedModel, TrainerCallback

from sentwise.errors import SentwiseError
from sentwise.experiments.teach.layers import Projection
from sentwise.lm.loading import autocast_bfloat16, supports_bfloat16
from sentwise.lm.training.packing import Pack, collate_packs, compute_packed_losses

_LORA_A_NAME = re.compile(r"base_model\.model\.(.*)\.lora_A\.\w+(\.weight)")


@torch.no_grad()
def compute_principal_components(
    model: PreTrainedModel, projections: Sequence[Projection], packs: Sequence[Pack], *, rank: int
) -> dict[str, Tensor]:
    """Return the principal components of each projection's inputs, as columns, by parameter name.

    Each component is scaled by the square root of the fraction of an update to remove along it.

    Args:
        model: The base model.
        projections: The projections to train. The experts of an MoE layer share their components.
        packs: The replay data to run through the model.
        rank: The maximum number of components per layer.
    """
    components_by_name: dict[str, Tensor] = {}
    previous_inputs: Tensor | None = None
    components = torch.empty(0)

    def record_components(name: str, _module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        nonlocal previous_inputs, components
        if arguments[0] is not previous_inputs:  # Consecutive layers often have the same input.
            previous_inputs = arguments[0]
            components = _compute_scaled_components(previous_inputs, rank)
        components_by_name[name] = components.clone()

    hooks = [
        projection.module.register_forward_pre_hook(partial(record_components, projection.parameter_name))
        for projection in projections
    ]
    batch = {name: value.to(model.device) for name, value in collate_packs(packs).items()}
    # Only the hooks' results are used, so compute the logits for a single position.
    batch |= {name: batch[name][:1] for name in ("prediction_positions", "target_ids", "target_weights")}
    with autocast_bfloat16(model.device):
        compute_packed_losses(model, model, batch)
    for hook in hooks:
        hook.remove()
    return components_by_name


def _compute_scaled_components(inputs: Tensor, max_rank: int) -> Tensor:
    if inputs.device.type == "mps":  # MPS lacks some of the decompositions.
        inputs = inputs.cpu()
    with torch.autocast(inputs.device.type, enabled=False):
        unit_vectors = nn.functional.normalize(inputs.flatten(0, -2).float(), dim=1)
        rank = min(max_rank, unit_vectors.shape[1] // 2, len(unit_vectors))
        _, singular_values, components = torch.svd_lowrank(unit_vectors, rank, niter=1)
    damping = (1 - singular_values[-1] / singular_values).clamp(min=0)
    return (components * damping.sqrt()).contiguous().cpu()


class _PreconditionedLayer(NamedTuple):
    weight: Tensor
    previous_weight: Tensor
    project_update: Callable[[Tensor], Tensor]


class GradientPreconditioner(TrainerCallback):
    """Damps the gradients and optimizer steps of all trainable weights, except LoRA's B matrices.

    Args:
        components_by_name: The result of `compute_principal_components`.
        projections: The trained projections.
    """

    def __init__(self, components_by_name: Mapping[str, Tensor], projections: Sequence[Projection]) -> None:
        self._components_by_name = components_by_name
        self._transposed_names = {projection.parameter_name for projection in projections if projection.is_transposed}
        self._layers: list[_PreconditionedLayer] = []
        self._hooks: list[RemovableHandle] = []

    def on_train_begin(self, *_: Any, **kwargs: Any) -> None:
        for name, weight in kwargs["model"].named_parameters():
            if not weight.requires_grad or ".lora_B." in name:
                continue
            components = self._components_by_name.get(_LORA_A_NAME.sub(r"\1\2", name))
            if components is None:
                raise SentwiseError(f"cannot precondition {name}: this architecture is not supported")
            components = components.to(
                weight.device, torch.bfloat16 if supports_bfloat16(weight.device) else weight.dtype
            )
            project_update = partial(_project_update, components, is_transposed=name in self._transposed_names)
            self._hooks.append(weight.register_hook(partial(_damp_gradient, project_update)))
            self._layers.append(_PreconditionedLayer(weight.data, weight.data.clone(), project_update))

    def on_optimizer_step(self, *_: Any, **__: Any) -> None:
        for weight, previous_weight, project_update in self._layers:
            negative_step = previous_weight.sub_(weight)
            weight.add_(project_update(negative_step))
            previous_weight.copy_(weight)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        for hook in self._hooks:
            hook.remove()
        self._layers.clear()


def _damp_gradient(project_update: Callable[[Tensor], Tensor], gradient: Tensor) -> Tensor:
    return gradient - project_update(gradient)


def _project_update(components: Tensor, update: Tensor, *, is_transposed: bool) -> Tensor:
    update = update.to(components.dtype)
    return components @ (components.T @ update) if is_transposed else update @ components @ components.T
