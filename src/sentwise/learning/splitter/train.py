"""Training a splitter of either architecture on sentences with known tails."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from sentwise.errors import SentwiseError, require_positive
from sentwise.facts.examples import Example
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.facts.splitter import Splitter
from sentwise.io.storage.atomic import write_text
from sentwise.io.storage.directories import create_directory_atomically, require_empty_directory
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.learning.fingerprints import compute_examples_fingerprint
from sentwise.learning.splitter.pointer import PointerTrainer
from sentwise.lm.distributed import init_distributed
from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.lm.loading import resolve_device
from sentwise.lm.training.seq2seq import train_seq2seq

T5_BASE = "google-t5/t5-base"
_T5_WINDOW = 128
_T5_DEFAULT_EPOCHS = 5
_T5_DEFAULT_LEARNING_RATE = 3e-4
_SMOKE_TEST_SENTENCE_COUNT = 4


@dataclass(frozen=True, kw_only=True)
class SplitterTrainingConfig:
    """The configuration of `train_splitter`.

    Attributes:
        arch: "pointer" or "t5".
        base: The model to start from. The default is the bundled splitter for a pointer, and T5-base for T5.
        epochs: The number of epochs. The default is 2 for a pointer (see `min_steps`), and 5 for T5.
        batch_size: The number of sentences per batch. For a pointer it is an average.
        learning_rate: The peak learning rate. The default is 5e-4 for an LSTM pointer, 6e-5 for a transformer pointer,
            and 3e-4 for T5.
        seed: The seed for initialization, shuffling and dropout.
        device: "auto", "cpu" or "cuda".
        min_steps: Pointer only. If `epochs` is None, epochs are added until there are this many batches.
        replay_ratio: Pointer only. Replay sentences per training sentence in each epoch, with a minimum of 8 sentences.
            Replay applies if the base was trained on spans, as the bundled splitter was.
        min_head_learning_rate: Pointer only. The lower bound on the output layer's learning rate.
    """

    arch: str = "pointer"
    base: str | None = None
    epochs: int | None = None
    batch_size: int = 20
    learning_rate: float | None = None
    seed: int = 0
    device: str = "auto"
    min_steps: int = 150
    replay_ratio: float = 0.5
    min_head_learning_rate: float = 5e-4

    def __post_init__(self) -> None:
        if self.arch not in ARCHITECTURES:
            raise SentwiseError(f"arch must be one of {', '.join(ARCHITECTURES)}, got '{self.arch}'")
        require_positive(
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            min_steps=self.min_steps,
            replay_ratio=self.replay_ratio,
            min_head_learning_rate=self.min_head_learning_rate,
        )
        resolve_device(self.device)

    @property
    def resolved_base(self) -> str:
        """`base`, or the architecture's default."""
        return str(self.base or ARCHITECTURES[self.arch].default_base)

    @property
    def inference_device(self) -> str:
        """The device on which the trained model runs without additional packages."""
        return self.device if ARCHITECTURES[self.arch].runs_in_torch else "cpu"


class TrainingResult(NamedTuple):
    """A trained model that has not been saved yet.

    Attributes:
        step_count: The number of optimizer steps.
        save_model: Writes the model's files to a directory, and returns the entries for its manifest.
    """

    step_count: int
    save_model: Callable[[Path], dict[str, Any]]


class Architecture(NamedTuple):
    """A splitter architecture.

    Attributes:
        default_base: The model to start from if none is configured.
        default_base_name: The name of `default_base` in the manifest and the model card.
        fit_examples: Trains a model.
        runs_in_torch: Whether inference uses torch, and can therefore use the training device.
    """

    default_base: str
    default_base_name: str
    fit_examples: Callable[[Sequence[Example], SplitterTrainingConfig], TrainingResult]
    runs_in_torch: bool


def _fit_pointer(examples: Sequence[Example], config: SplitterTrainingConfig) -> TrainingResult:
    trainer = PointerTrainer(config.resolved_base)
    step_count = trainer.fit_examples(
        examples,
        epochs=config.epochs,
        batch_size=config.batch_size,
        learning_rate=config.learning_rate,
        seed=config.seed,
        device=config.device,
        min_steps=config.min_steps,
        replay_ratio=config.replay_ratio,
        min_head_learning_rate=config.min_head_learning_rate,
    )
    return TrainingResult(step_count, trainer.save_model)


def _fit_t5(examples: Sequence[Example], config: SplitterTrainingConfig) -> TrainingResult:
    model = Seq2Seq(config.resolved_base, config.device)
    step_count = train_seq2seq(
        model,
        [(example.sentence, example.tail) for example in examples],
        epochs=config.epochs or _T5_DEFAULT_EPOCHS,
        batch_size=config.batch_size,
        learning_rate=config.learning_rate or _T5_DEFAULT_LEARNING_RATE,
        seed=config.seed,
    )

    def save_model(model_directory: Path) -> dict[str, Any]:
        model.save(model_directory)
        return {"window": _T5_WINDOW, "spans": False}

    return TrainingResult(step_count, save_model)


ARCHITECTURES = {
    "pointer": Architecture(str(BUNDLED_SPLITTER_DIRECTORY), "the bundled splitter", _fit_pointer, runs_in_torch=False),
    "t5": Architecture(T5_BASE, T5_BASE, _fit_t5, runs_in_torch=True),
}


def train_splitter(
    examples: Sequence[Example], output: str | os.PathLike[str], config: SplitterTrainingConfig | None = None
) -> None:
    """Train a splitter, and atomically write a model directory that `Splitter(model=output)` loads.

    Args:
        examples: Sentences with their tails. At least one must have a tail.
        output: The model directory. It must be empty or not exist.
        config: The architecture and hyperparameters.
    """
    config = config or SplitterTrainingConfig()
    require_empty_directory(Path(output))
    if not any(example.tail_start for example in examples):
        raise SentwiseError("no training examples: the input has no triple and no sentence with a tail")
    torch.manual_seed(config.seed)
    result = ARCHITECTURES[config.arch].fit_examples(examples, config)
    process_group = init_distributed(config.device)
    if process_group.is_main_process:
        metadata = _build_training_metadata(examples, config, result.step_count)
        with create_directory_atomically(Path(output)) as model_directory:
            entries = result.save_model(model_directory)
            write_manifest(model_directory / MODEL_MANIFEST, "splitter", arch=config.arch, **entries, training=metadata)
            write_text(model_directory / "README.md", _format_model_card(config.arch, metadata))
            sentences = [example.sentence for example in examples[:_SMOKE_TEST_SENTENCE_COUNT]]
            _run_smoke_test(model_directory, sentences, config.inference_device)
    process_group.wait_for_everyone()


def _build_training_metadata(
    examples: Sequence[Example], config: SplitterTrainingConfig, step_count: int
) -> dict[str, Any]:
    """Return the manifest's `training` entry. A local base is recorded by its directory name, not its path."""
    base_name = Path(config.base).name if config.base and Path(config.base).is_dir() else config.base
    return {
        "base": base_name or ARCHITECTURES[config.arch].default_base_name,
        "epochs": config.epochs,
        "batch_size": config.batch_size,
        "learning_rate": config.learning_rate,
        "seed": config.seed,
        "device": config.device,
        **(serialize_pointer_hyperparameters(config) if config.arch == "pointer" else {}),
        "sentences": len(examples),
        "sentences_sha256": compute_examples_fingerprint(examples),
        "updates": step_count,
    }


def serialize_pointer_hyperparameters(config: SplitterTrainingConfig) -> dict[str, float]:
    """Return the pointer-only fields of `config` under their stored keys."""
    return {
        "min_steps": config.min_steps,
        "replay_ratio": config.replay_ratio,
        "min_head_learning_rate": config.min_head_learning_rate,
    }


def _run_smoke_test(model_directory: Path, sentences: list[str], device: str) -> None:
    """Load `model_directory` and split `sentences`, as the `split` command does."""
    try:
        splitter = Splitter(model_directory, spans=True, min_confidence=0, device=device)
        list(splitter.split_many(sentences, presplit=True))
    except Exception as error:  # ONNX Runtime raises direct subclasses of Exception.
        raise SentwiseError(f"training finished, but the exported model failed to run: {error}") from error


def _format_model_card(arch: str, metadata: dict[str, Any]) -> str:
    table = "".join(f"| {key} | {'default' if value is None else value} |\n" for key, value in metadata.items())
    return (
        f"# A sentwise splitter ({arch})\n\n"
        "This model splits English sentences into a prefix and a tail. Use it with `sentwise split --model DIR`.\n\n"
        f"| training | |\n|---|---|\n{table}\n"
        "The confidence is the model's uncalibrated probability: `sentwise evaluate` reports the precision at each\n"
        "threshold on your gold file. The licences of the base model and of the training data apply to this model.\n"
        "The bundled splitter is under CC BY-SA 4.0.\n"
    )
