"""Selection of the weight matrices that training changes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from peft.utils.integrations import dequantize_module_weight
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from sentwise.errors import SentwiseError

_FEED_FORWARD_NAME = re.compile(r"\b(?:mlp|shared_mlp|feed_forward|ffn|block_sparse_moe|experts|fc[12])\b")
_ROUTER_NAME = re.compile(r"\b(?:gate|router|shared_expert_gate)\b")
_LAYER_INDEX = re.compile(r"\.(\d+)\.")
# The stacked input projections of the experts in a mixture-of-experts (MoE) layer.
_EXPERT_INPUT_WEIGHT_NAMES = ("gate_up_proj", "up_proj")


class Projection(NamedTuple):
    """A weight matrix, or a stack of matrices, that multiplies the first argument of a module.

    Attributes:
        module_name: The module's name in the model.
        module: The module.
        weight_name: The name of the parameter in `module`.
        is_transposed: Whether the weight's last two dimensions are (input, output), unlike those of `nn.Linear`.
    """

    module_name: str
    module: nn.Module
    weight_name: str
    is_transposed: bool

    @property
    def parameter_name(self) -> str:
        return f"{self.module_name}.{self.weight_name}"

    def get_dequantized_weight(self) -> Tensor:
        """Return the weight as floating-point values."""
        if self.weight_name == "weight":
            return dequantize_module_weight(self.module)
        return self.module.get_parameter(self.weight_name)


def select_projections(model: PreTrainedModel, *, use_lora: bool, frozen_layer_fraction: float) -> list[Projection]:
    """Return the projections of the text decoder to train.

    MoE routers are excluded, since training has no load-balancing loss. So are the experts' output projections, whose
    inputs no hook can record for the preconditioner.

    Args:
        model: The base model.
        use_lora: Select all linear layers. Otherwise select the feed-forward projections, or all if none is recognized.
        frozen_layer_fraction: The fraction of the layers, from the input side, whose feed-forward matrices are frozen.
    """
    projections = list(_iter_projections(model))
    if use_lora:
        selected = [projection for projection in projections if projection.weight_name == "weight"]
    else:
        frozen_layer_count = int(frozen_layer_fraction * model.config.get_text_config().num_hidden_layers)
        selected = [
            projection
            for projection in projections
            if _parse_layer_index(projection.parameter_name) >= frozen_layer_count
            and _FEED_FORWARD_NAME.search(projection.module_name)
        ] or projections
    if not selected:
        raise SentwiseError(f"the architecture {type(model).__name__} has no linear layer to train")
    return selected


def _iter_projections(model: PreTrainedModel) -> Iterator[Projection]:
    decoder_modules = set(model.get_decoder().modules()) - {model.get_output_embeddings()}
    for name, module in model.named_modules():
        if module not in decoder_modules or _ROUTER_NAME.search(name):
            continue
        if isinstance(module, nn.Linear | Conv1D):
            yield Projection(name, module, "weight", is_transposed=isinstance(module, Conv1D))
            continue
        for weight_name, _ in module.named_parameters(recurse=False):
            if weight_name in _EXPERT_INPUT_WEIGHT_NAMES and hasattr(module, "is_transposed"):
                yield Projection(name, module, weight_name, bool(module.is_transposed))


def _parse_layer_index(parameter_name: str) -> int:
    match = _LAYER_INDEX.search(parameter_name)
    return int(match[1]) if match else 0
