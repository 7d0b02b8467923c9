"""Linear layers with weights prepacked in oneDNN's memory layout, for decoding on a CPU."""

import torch

_BATCH_SIZE_HINT = 64


class _PrepackedLinear(torch.nn.Module):
    """A linear layer that reorders its weight once. `nn.Linear` reorders it in every decoding step."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _BATCH_SIZE_HINT)
        self._bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")


def prepack_linear_layers(model: torch.nn.Module) -> None:
    """Replace each `nn.Linear` of `model` with an inference-only prepacked layer, on an x86 CPU with oneDNN."""
    if not torch.backends.mkldnn.is_available() or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return
    # Only the names are retained, so that each original weight is freed as soon as it is replaced.
    names = [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]
    for name in names:
        model.set_submodule(name, _PrepackedLinear(model.get_submodule(name)))  # type: ignore[arg-type]
