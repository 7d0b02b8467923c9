"""Fine-tuning of causal language models with TRL's `SFTTrainer`, on all parameters or with LoRA."""

import logging
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any
from unittest.mock import patch

import datasets
from peft import PeftConfig, PeftModel
from transformers import (
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    ProgressCallback,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)
from trl import ModelConfig, SFTConfig, SFTTrainer, get_peft_config

from sentwise.lm.distributed import init_distributed
from sentwise.lm.loading import resolve_device, supports_bfloat16

logger = logging.getLogger(__name__)
_LOG_INTERVAL_SECONDS = 15
_LORA_ALPHA_PER_RANK = 2


class CausalTrainer(SFTTrainer):
    """TRL's trainer, with a faster loss on a CPU and without telemetry."""

    def compute_loss(self, *args: Any, **kwargs: Any) -> Any:
        """Return TRL's loss, with logits computed only at the labelled positions.

        TRL does that only where Triton runs. Elsewhere it scores every position, to keep shapes static for compilers.
        """
        with patch("trl.trainer.utils._use_triton", return_value=True, create=True):
            return super().compute_loss(*args, **kwargs)

    def _send_telemetry(self) -> None:
        """Send nothing. TRL would report the model's architecture and the hardware to the Hub."""


def train_causal_lm(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    rows: Sequence[dict[str, Any]],
    *,
    lora_rank: int | None,
    device: str,
    lora_targets: Sequence[str] = ("all-linear",),
    new_token_id: int | None = None,
    trainer_factory: Callable[..., CausalTrainer] = CausalTrainer,
    **sft_options: Any,
) -> tuple[PreTrainedModel | PeftModel, int]:
    """Fine-tune a model, and return it, with any LoRA adapter unmerged, and the number of optimizer steps.

    Args:
        model: The model.
        tokenizer: Its tokenizer.
        rows: The tokenized training examples.
        lora_rank: The rank of a LoRA adapter, or None to train the model's own parameters.
        device: "auto", "cpu", "mps", "cuda" or "cuda:N".
        lora_targets: The names of the modules that LoRA adapts.
        new_token_id: A token whose input and output embeddings are trained together with the LoRA adapter.
        trainer_factory: A callable with the signature of `SFTTrainer`.
        **sft_options: Keyword arguments for `SFTConfig`.
    """
    output_bias = model.get_output_embeddings().bias
    use_cache = getattr(model.config, "use_cache", True)
    torch_device = resolve_device(device)
    default_options: dict[str, Any] = {
        "max_length": None,
        "dataset_kwargs": {"skip_prepare_dataset": True},
        "use_cpu": torch_device.type == "cpu",
        "bf16": supports_bfloat16(torch_device),
        "activation_checkpointing": torch_device.type == "cuda",
        # Text gives no gradient to the vision tower of a multimodal model.
        "ddp_find_unused_parameters": True if model.config.sub_configs else None,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
    }
    with tempfile.TemporaryDirectory() as output_directory:
        config = SFTConfig(output_directory, **default_options | sft_options)
        if config.n_gpu > 1:  # Without a launcher, the trainer would multiply the batch size by the GPU count.
            config._n_gpu = 1
            logger.info("training on one GPU: use `accelerate launch` to train on all GPUs")
        if torch_device.index is not None:  # `SFTConfig` has no device option, and has selected cuda:0.
            config._setup_devices = init_distributed(device).device
        trainer = trainer_factory(
            model,
            config,
            train_dataset=datasets.Dataset.from_list(list(rows)),
            processing_class=tokenizer,
            peft_config=_build_lora_config(model, lora_rank, lora_targets, new_token_id) if lora_rank else None,
        )
        trained_model: Any = trainer.model
        for weight in trained_model.parameters():
            if weight.requires_grad:  # TRL casts a QLoRA adapter to bfloat16, which rounds small steps to zero.
                weight.data = weight.data.float()
        head = trained_model.get_output_embeddings()
        if not hasattr(head, "bias"):  # TRL reads `bias`, which PEFT's trainable tokens wrapper does not expose.
            head.bias = output_bias
        for callback_class in (PrinterCallback, ProgressCallback):  # Both write to standard output.
            trainer.remove_callback(callback_class)
        trainer.add_callback(_LossLoggingCallback())
        step_count = trainer.train().global_step
    # Remove the mixed precision wrapper, and restore the value that the trainer has overwritten.
    trained_model = trainer.accelerator.unwrap_model(trained_model, keep_fp32_wrapper=False)
    model.config.use_cache = use_cache
    return trained_model, step_count


def _build_lora_config(
    model: PreTrainedModel, rank: int, targets: Sequence[str], new_token_id: int | None
) -> PeftConfig:
    model_config = ModelConfig(
        use_peft=True,
        lora_r=rank,
        lora_alpha=_LORA_ALPHA_PER_RANK * rank,
        lora_dropout=0.0,
        lora_target_modules=list(targets),
    )
    lora_config: Any = get_peft_config(model_config)
    if new_token_id is not None:
        embeddings = [model.get_input_embeddings()]
        if not model.config.tie_word_embeddings:
            embeddings.append(model.get_output_embeddings())
        lora_config.trainable_token_indices = {
            name: [new_token_id] for name, module in model.named_modules() if module in embeddings
        }
    return lora_config


def format_duration(seconds: float) -> str:
    """Return a duration as "40 s", "12 min" or "3 h 5 min"."""
    if seconds < 60:
        return f"{math.ceil(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


class _LossLoggingCallback(TrainerCallback):
    """Log the mean loss and the remaining time at the first and last steps, and every `_LOG_INTERVAL_SECONDS`."""

    def __init__(self) -> None:
        self._losses: list[float] = []
        self._next_log_time = 0.0
        self._first_step_end_time = 0.0

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        logs = kwargs["logs"]
        if not state.is_world_process_zero or "loss" not in logs:
            return
        self._losses.append(float(logs["loss"]))
        if state.global_step == 1:
            self._first_step_end_time = time.monotonic()
        if time.monotonic() >= self._next_log_time or state.global_step == state.max_steps:
            message = f"step {state.global_step} of {state.max_steps}, loss {fmean(self._losses):.3f}"
            if 1 < state.global_step < state.max_steps:  # The first step is slower, so it is not timed.
                step_seconds = (time.monotonic() - self._first_step_end_time) / (state.global_step - 1)
                message += f", {format_duration(step_seconds * (state.max_steps - state.global_step))} left"
            logger.info(message)
            self._losses = []
            self._next_log_time = time.monotonic() + _LOG_INTERVAL_SECONDS
