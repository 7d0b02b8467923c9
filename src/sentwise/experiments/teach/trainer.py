"""Training of one arm: the learning rate schedule and the weighted loss."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import torch
from peft import PeftModel
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerCallback, get_wsd_schedule
from trl import SFTConfig

from sentwise.errors import SentwiseError
from sentwise.experiments.teach.checkpoints import CheckpointCallback
from sentwise.experiments.teach.layers import Projection
from sentwise.experiments.teach.mixture import PackedDataset
from sentwise.experiments.teach.preconditioning import GradientPreconditioner
from sentwise.lm.training.causal import CausalTrainer, train_causal_lm
from sentwise.lm.training.packing import collate_packs, compute_packed_losses

# The hidden size of SmolLM2-135M, on which the default `relative_learning_rate` was tuned.
_REFERENCE_HIDDEN_SIZE = 576
_LORA_LEARNING_RATE_MULTIPLIER = 2


def compute_default_learning_rate(
    projections: Sequence[Projection], *, hidden_size: int, relative_learning_rate: float, use_lora: bool
) -> float:
    """Return a learning rate for a model, to two significant digits.

    Weight scales differ tenfold between model families, and wider models need smaller steps.

    Args:
        projections: The trainable matrices. The result is proportional to the mean of their RMS values.
        hidden_size: The model's hidden size. The result is inversely proportional to its square root.
        relative_learning_rate: The ratio of the result to the weight scale, at the reference hidden size.
        use_lora: Whether LoRA is used, which doubles the result.
    """
    weights = (projection.get_dequantized_weight().detach().float() for projection in projections)
    mean_rms = fmean(float(weight.square().mean().sqrt()) for weight in weights)
    learning_rate = relative_learning_rate * mean_rms * math.sqrt(_REFERENCE_HIDDEN_SIZE / hidden_size)
    if use_lora:
        learning_rate *= _LORA_LEARNING_RATE_MULTIPLIER
    return float(f"{learning_rate:.2g}")


def create_wsd_scheduler(
    optimizer: Optimizer, *, total_steps: int, completed_steps: int, warmup_steps: int, decay_fraction: float
) -> LambdaLR:
    """Return a linear warmup-stable-decay schedule in which every step has a nonzero learning rate.

    If warmup and decay would overlap, both keep their slopes and meet below the full learning rate.

    Args:
        optimizer: The optimizer, with the full learning rate.
        total_steps: The number of optimizer steps in the whole run.
        completed_steps: The number of steps before the checkpoint from which the run resumes.
        warmup_steps: The number of steps until the full learning rate.
        decay_fraction: The fraction of `total_steps` over which the learning rate decays.
    """
    schedule_length = total_steps + 1  # The schedule's step 0 has a learning rate of 0, and is skipped.
    decay_steps = decay_fraction * total_steps
    peak_scale = min(schedule_length / (warmup_steps + decay_steps), 1)
    for group in optimizer.param_groups:
        group["initial_lr"] = peak_scale * group["lr"]
    # The phase lengths may be fractional: get_wsd_schedule only compares and divides them.
    return get_wsd_schedule(
        optimizer,
        num_warmup_steps=peak_scale * warmup_steps,  # type: ignore[arg-type]
        num_decay_steps=peak_scale * decay_steps,  # type: ignore[arg-type]
        num_training_steps=schedule_length,
        decay_type="linear",
        last_epoch=completed_steps,
    )


def train_on_mixture(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    dataset: PackedDataset,
    *,
    projections: Sequence[Projection],
    principal_components: Mapping[str, Tensor],
    checkpoint_path: Path,
    warmup_steps: int,
    decay_fraction: float,
    callbacks: Sequence[TrainerCallback] = (),
    **training_options: Any,
) -> PreTrainedModel | PeftModel:
    """Train for one epoch, and return the trained model with any LoRA adapter unmerged.

    Args:
        model: The base model, which is modified.
        tokenizer: Its tokenizer.
        dataset: The batches, in order.
        projections: The matrices to train, or to adapt with LoRA.
        principal_components: The input of `GradientPreconditioner`.
        checkpoint_path: Where checkpoints are saved. If it exists, training resumes from it.
        warmup_steps: See `create_wsd_scheduler`.
        decay_fraction: See `create_wsd_scheduler`.
        callbacks: Additional callbacks of the trainer.
        training_options: Keyword arguments of `train_causal_lm`.
    """
    trainable_names = {projection.parameter_name for projection in projections}
    for name, weight in model.named_parameters():
        weight.requires_grad_(name in trainable_names and weight.is_floating_point())
    checkpoint_callback = CheckpointCallback(checkpoint_path)
    completed_batch_count = min(checkpoint_callback.completed_batch_count, dataset.batch_count - 1)
    trainer_factory = partial(
        _MixtureTrainer,
        dataset=dataset,
        completed_batch_count=completed_batch_count,
        warmup_steps=warmup_steps,
        decay_fraction=decay_fraction,
        callbacks=[checkpoint_callback, GradientPreconditioner(principal_components, projections), *callbacks],
    )
    trained_model, _ = train_causal_lm(
        model,
        tokenizer,
        [{"batch_index": index} for index in range(completed_batch_count, dataset.batch_count)],
        lora_targets=[projection.module_name for projection in projections],
        trainer_factory=trainer_factory,
        per_device_train_batch_size=1,
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        ddp_find_unused_parameters=None,  # A vision tower is frozen.
        remove_unused_columns=False,
        logging_nan_inf_filter=False,
        **training_options,
    )
    return trained_model


class _MixtureTrainer(CausalTrainer):
    """A trainer whose training rows are indices of batches in a `PackedDataset`."""

    def __init__(
        self,
        model: PreTrainedModel,
        args: SFTConfig,
        *,
        dataset: PackedDataset,
        completed_batch_count: int,
        warmup_steps: int,
        decay_fraction: float,
        **trainer_options: Any,
    ) -> None:
        def collate_batch(rows: list[dict[str, int]]) -> dict[str, Tensor]:
            return collate_packs(dataset.get_batch(rows[0]["batch_index"]))

        super().__init__(model, args, data_collator=collate_batch, **trainer_options)
        self._base_model = model
        self._loss_weights = torch.tensor(dataset.loss_weights)
        self._completed_steps = completed_batch_count // self.args.world_size
        self._warmup_steps = warmup_steps
        self._decay_fraction = decay_fraction

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> LambdaLR:
        self.lr_scheduler = create_wsd_scheduler(
            cast(Optimizer, optimizer or self.optimizer),
            total_steps=self._completed_steps + num_training_steps,
            completed_steps=self._completed_steps,
            warmup_steps=self._warmup_steps,
            decay_fraction=self._decay_fraction,
        )
        return self.lr_scheduler

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], *_: Any, **__: Any) -> Tensor:
        losses = compute_packed_losses(model, self._base_model, inputs)
        loss = (losses * inputs["token_weights"]) @ self._loss_weights.to(losses.device)[inputs["source_indices"]]
        if not loss.isfinite():
            raise SentwiseError(f"training diverged with learning_rate={self.args.learning_rate:g}: use a lower value")
        return loss
