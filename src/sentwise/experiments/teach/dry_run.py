"""An estimate of the size, memory and duration of a run, from a few timed optimizer steps."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from sentwise.boundaries.segmenter import Segmenter
from sentwise.errors import SentwiseError
from sentwise.experiments.teach.arm_trainer import ArmTrainer
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.custom_rows import CustomRow
from sentwise.experiments.teach.inputs import prepare_inputs
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.lm.distributed import init_distributed
from sentwise.lm.training.causal import format_duration
from sentwise.questions.quizzer import Quizzer
from sentwise.records import Document

_TIMED_STEP_COUNT = 3
_REPLAY_TOKENS = 512
_BYTES_PER_GIGABYTE = 1e9


class RunEstimate(NamedTuple):
    """The result of `estimate_run`. Counts of training data are those of the quiz arm.

    Attributes:
        document_count: The number of documents.
        document_tokens: Their total token count.
        fact_count: The number of distinct answer spans in one pass over the documents.
        question_count: The number of training questions, including repetitions.
        token_count: The number of training tokens.
        step_count: The number of optimizer steps.
        arm_count: The number of arms to train.
        device: The device that was timed.
        step_seconds: The mean duration of the timed steps.
        peak_memory_bytes: The peak memory of the GPU, or of the process on a CPU.
    """

    document_count: int
    document_tokens: int
    fact_count: int
    question_count: int
    token_count: int
    step_count: int
    arm_count: int
    device: str
    step_seconds: float
    peak_memory_bytes: int


def estimate_run(
    documents: Iterable[Document],
    config: Teaching,
    *,
    rows: Sequence[CustomRow] = (),
    added_rows: Sequence[CustomRow] = (),
    segmenter: Segmenter | None = None,
    quizzer_factory: Callable[..., Quizzer] = Quizzer,
) -> RunEstimate:
    """Time the first steps of the quiz arm, and keep no files. The parameters are those of `teach`."""
    if init_distributed(config.device).num_processes > 1:
        raise SentwiseError("a dry run times one device: run it without a launcher")
    inputs = prepare_inputs(
        documents, config, rows=rows, added_rows=added_rows, segmenter=segmenter, quizzer_factory=quizzer_factory
    )
    timer = _StepTimer()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = RunDirectory.open(temporary_directory, "teach run", {})
        short_config = replace(config, max_replay_tokens=min(config.max_replay_tokens, _REPLAY_TOKENS))
        trainer = ArmTrainer(short_config, directory, inputs.base_model, inputs.data, inputs.token_budget)
        dataset = trainer.build_dataset("quiz")
        trainer.optimize_model(inputs.base_model.take_model(), dataset, directory.path / "checkpoint", [timer])
    return RunEstimate(
        document_count=len(inputs.data.documents),
        document_tokens=inputs.data.document_token_count,
        fact_count=len({(cue.topic, cue.start, cue.end, cue.context) for cue in inputs.cues}),
        question_count=dataset.row_counts[0],
        token_count=dataset.token_count,
        step_count=dataset.batch_count,
        arm_count=len(inputs.trained_arms),
        device=str(inputs.base_model.device),
        step_seconds=timer.compute_step_seconds(),
        peak_memory_bytes=_get_peak_memory(inputs.base_model.device),
    )


def format_estimate(estimate: RunEstimate) -> str:
    """Return `estimate` as lines of text."""
    training_seconds = estimate.step_seconds * estimate.step_count * estimate.arm_count
    return (
        f"documents: {estimate.document_count:,}, with {estimate.document_tokens:,} tokens\n"
        f"facts: {estimate.fact_count:,}\n"
        f"arms to train: {estimate.arm_count}\n"
        f"training per arm: {estimate.token_count:,} tokens, {estimate.question_count:,} questions, "
        f"{estimate.step_count:,} steps\n"
        f"memory: {estimate.peak_memory_bytes / _BYTES_PER_GIGABYTE:.1f} GB on {estimate.device}\n"
        f"time: about {format_duration(training_seconds)} at {estimate.step_seconds:.2f} s per step, "
        "plus sampling from the base model and evaluation"
    )


class _StepTimer(TrainerCallback):
    """Stops training after one warmup step and `_TIMED_STEP_COUNT` timed steps."""

    def __init__(self) -> None:
        self._times: list[float] = []

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._times.append(time.monotonic())

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if args.device.type != "cpu":
            torch.accelerator.synchronize()
        self._times.append(time.monotonic())
        if state.global_step > _TIMED_STEP_COUNT:
            control.should_training_stop = True

    def compute_step_seconds(self) -> float:
        durations = [end - start for start, end in pairwise(self._times)]
        return fmean(durations[1:] or durations)


def _get_peak_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if device.type == "mps":
        return torch.mps.driver_allocated_memory()
    max_resident_size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return max_resident_size if sys.platform == "darwin" else 1024 * max_resident_size  # Linux reports kibibytes.
