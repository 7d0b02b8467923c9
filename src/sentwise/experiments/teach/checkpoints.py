"""Training checkpoints. All tensors are stored as safetensors, never as pickles."""

import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import (
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from sentwise.io.storage.atomic import remove_on_exit

CHECKPOINT_INTERVAL_SECONDS = 180


class CheckpointCallback(TrainerCallback):
    """Restores the trainable parameters and the optimizer state from `path`, and saves them periodically.

    Attributes:
        completed_batch_count: The number of batches, over all processes, that the restored checkpoint covers.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tensors = load_file(path) if path.exists() else {}
        self.completed_batch_count = int(self._tensors.pop("batches", 0))
        self._next_save_time = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        for name, weight in kwargs["model"].named_parameters():
            if not weight.requires_grad or name not in self._tensors:
                continue
            weight.data.copy_(self._tensors.pop(name))
            prefix = f"{name}:"
            state_keys = [key for key in self._tensors if key.startswith(prefix)]
            kwargs["optimizer"].state[weight] = {
                key.removeprefix(prefix): self._tensors.pop(key).to(weight.device, copy=True) for key in state_keys
            }

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        is_due = time.monotonic() >= self._next_save_time and state.global_step < state.max_steps
        if not (is_due and state.is_world_process_zero):
            return
        tensors = {"batches": torch.tensor(self.completed_batch_count + state.global_step * args.world_size)}
        for name, weight in kwargs["model"].named_parameters():
            if weight.requires_grad:
                tensors[name] = weight.detach()
                tensors |= {f"{name}:{key}": value for key, value in kwargs["optimizer"].state[weight].items()}
        save_tensors(self._path, tensors)
        self._next_save_time = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """Write `tensors` to the safetensors file `path` atomically."""
    temporary_path = path.with_name(f".{path.name}.part")
    with remove_on_exit(temporary_path):
        save_file(tensors, temporary_path)
        temporary_path.replace(path)
