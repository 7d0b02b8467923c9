"""The shared training loop. It runs on a CPU, on a GPU, or on several devices under `accelerate launch`."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from itertools import batched
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, send_to_device

from sentwise.errors import SentwiseError
from sentwise.lm.distributed import init_distributed
from sentwise.lm.loading import autocast_bfloat16

logger = logging.getLogger(__name__)

_ADAM_BETAS = (0.9, 0.98)
_WEIGHT_DECAY = 0.01
_MAX_GRADIENT_NORM = 1.0
# Warmup lasts for 1 / _WARMUP_DIVISOR of the optimizer steps.
_WARMUP_DIVISOR = 20
_LOG_INTERVAL_SECONDS = 30
# The range of the random factor that is applied to each length before sorting.
_LENGTH_JITTER_RANGE = (0.9, 1.1)


def train_model[Batch](
    model: torch.nn.Module,
    batches: Sequence[Batch],
    collate: Callable[[Batch], Any],
    compute_loss: Callable[[Any, Any], torch.Tensor],
    *,
    learning_rate: float,
    seed: int,
    device: str = "auto",
    parameter_groups: list[dict[str, Any]] | None = None,
) -> int:
    """Train with AdamW, linear warmup and linear decay, and return the number of optimizer steps.

    Args:
        model: The model. It is trained in place and left in evaluation mode.
        batches: The batches, in training order. They are distributed round-robin over the processes.
        collate: A function that converts an element of `batches` to tensors.
        compute_loss: A function of the prepared model and a collated batch that returns a scalar loss.
        learning_rate: The peak learning rate.
        seed: The torch seed. Each process adds its index.
        device: "cpu" or "cuda:N" forces that device. With any other value, accelerate selects the device.
        parameter_groups: The optimizer's parameter groups. Defaults to all trainable parameters.
    """
    init_distributed(device)
    ddp_options = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(cpu=device == "cpu", kwargs_handlers=[ddp_options])
    torch.manual_seed(seed + accelerator.process_index)
    step_count = math.ceil(len(batches) / accelerator.num_processes)
    model.to(accelerator.device)
    trainable_parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        parameter_groups or trainable_parameters,
        learning_rate,
        betas=_ADAM_BETAS,
        weight_decay=_WEIGHT_DECAY,
        fused=True,
    )
    warmup_steps = max(step_count // _WARMUP_DIVISOR, 1)
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup_steps, (step_count - step) / step_count)
    )
    prepared_model, optimizer = accelerator.prepare(model.train(), optimizer)
    recent_losses: list[float] = []
    last_log_time = time.monotonic()
    for step in range(step_count):
        batch = batches[(step * accelerator.num_processes + accelerator.process_index) % len(batches)]
        with autocast_bfloat16(accelerator.device):
            loss = compute_loss(prepared_model, send_to_device(collate(batch), accelerator.device))
        recent_losses.append(loss.item())
        if not math.isfinite(recent_losses[-1]):
            raise SentwiseError(f"training diverged at step {step + 1}: try a learning rate under {learning_rate:g}")
        accelerator.backward(loss)
        # Under fp16, this call unscales the gradients first.
        accelerator.clip_grad_norm_(trainable_parameters, _MAX_GRADIENT_NORM)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        should_log = time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS or step == step_count - 1
        if accelerator.is_main_process and should_log:
            logger.info("step %d of %d, loss %.3f", step + 1, step_count, fmean(recent_losses))
            recent_losses = []
            last_log_time = time.monotonic()
    # Remove the mixed precision wrapper, which would otherwise be exported with the model.
    accelerator.unwrap_model(prepared_model, keep_fp32_wrapper=False).eval()
    return step_count


def build_shuffled_batches(lengths: Sequence[int], batch_size: int, epochs: int, seed: int) -> list[list[int]]:
    """Return shuffled batches of example indices. Examples of similar length share a batch, to reduce padding.

    Args:
        lengths: The length of each example.
        batch_size: The maximum number of examples in a batch.
        epochs: The number of passes over the examples.
        seed: The random seed.
    """
    rng = random.Random(seed)
    batches = []
    for _ in range(epochs):
        indices = sorted(range(len(lengths)), key=lambda index: lengths[index] * rng.uniform(*_LENGTH_JITTER_RANGE))
        epoch_batches = [list(batch) for batch in batched(indices, batch_size, strict=False)]
        batches += rng.sample(epoch_batches, len(epoch_batches))
    return batches
