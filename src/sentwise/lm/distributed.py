"""The process group of `accelerate launch`. All processes train, and only the main process writes files."""

import os

import torch
from accelerate import PartialState
from accelerate.utils import parse_flag_from_env

from sentwise.errors import SentwiseError
from sentwise.lm.loading import resolve_device


def init_distributed(device: str) -> PartialState:
    """Initialize the process group if necessary, and return its state. Without a launcher it has one process.

    Args:
        device: "auto", "cpu", "mps", "cuda" or "cuda:N".
    """
    # Without `cpu=True`, `PartialState` ignores a CPU launch and reports every process as the main process.
    is_multiprocess = int(os.environ.get("WORLD_SIZE", "1")) > 1
    is_cpu_launch = parse_flag_from_env("ACCELERATE_USE_CPU") or (is_multiprocess and not torch.cuda.is_available())
    state = PartialState(cpu=device == "cpu" or is_cpu_launch)
    if device.startswith("cuda:"):
        if is_multiprocess:
            raise SentwiseError(f"device '{device}' would put all processes on one GPU: use 'cuda' with a launcher")
        state.device = resolve_device(device)  # accelerate would select cuda:0.
        torch.cuda.set_device(state.device)
    return state
