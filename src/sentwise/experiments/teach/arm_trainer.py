"""Training of an arm: its replay data, its mixture, its optimization and the interpolation of the result."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import PreTrainedModel, TrainerCallback

from sentwise.experiments.teach.arms import CUE_ARMS, TrainingData
from sentwise.experiments.teach.base_model import BaseModelLoader
from sentwise.experiments.teach.checkpoints import save_tensors
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.evaluation import TrainingStatistics
from sentwise.experiments.teach.interpolation import interpolate_with_base_weights
from sentwise.experiments.teach.layers import Projection, select_projections
from sentwise.experiments.teach.mixture import MixtureComponent, PackedDataset
from sentwise.experiments.teach.preconditioning import compute_principal_components
from sentwise.experiments.teach.question_rows import QuestionEncoder
from sentwise.experiments.teach.replay import (
    MIN_SAMPLE_COUNT,
    deserialize_replay_rows,
    sample_opening_rows,
    sample_replay_rows,
    select_prose_rows,
    serialize_replay_rows,
)
from sentwise.experiments.teach.row_groups import cycle_shuffled_rows
from sentwise.experiments.teach.template_overhead import measure_template_overhead
from sentwise.experiments.teach.trainer import compute_default_learning_rate, train_on_mixture
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.lm.loading import autocast_bfloat16, release_memory
from sentwise.lm.training.packing import Pack, TokenRow, compute_token_losses, pack_sequences, supports_packing

log = logging.getLogger(__name__)

_PACKING_PROBE_ROW_COUNT = 3


class _ReplayData(NamedTuple):
    """The data that is derived from the base model once, and shared by all arms."""

    training_rows: list[TokenRow]
    validation_packs: list[Pack]
    principal_components: dict[str, torch.Tensor]


@dataclass
class ArmTrainer:
    """Trains the base model on the mixture of an arm. The replay data is stored in `directory`."""

    config: Teaching
    directory: RunDirectory
    base_model: BaseModelLoader
    data: TrainingData
    token_budget: int

    def train_arm(self, arm: str, checkpoint_path: Path) -> tuple[PreTrainedModel | PeftModel, TrainingStatistics]:
        """Train and interpolate, and return the model with any adapter unmerged. Resume from `checkpoint_path`."""
        config = self.config
        validation_packs = self._replay_data.validation_packs
        dataset = self.build_dataset(arm)
        model = self.base_model.take_model()
        base_loss = _compute_mean_loss(model, validation_packs)
        base_weights = {}
        if not config.lora:
            names = (projection.parameter_name for projection in self._select_projections(model))
            base_weights = {name: model.get_parameter(name).detach().to("cpu", copy=True) for name in names}
        log.info("%s: training on %s tokens", arm, f"{dataset.token_count:,}")
        trained_model = self.optimize_model(model, dataset, checkpoint_path)
        release_memory()
        if config.lora:
            weights = trained_model.named_parameters()
            base_weights = {name: torch.zeros_like(weight) for name, weight in weights if ".lora_B." in name}
        retained_fraction = interpolate_with_base_weights(
            trained_model,
            base_weights,
            lambda: _compute_mean_loss(model, validation_packs) - base_loss,
            fractions=config.interpolation_fractions,
            max_loss_increase=config.max_replay_loss_increase,
        )
        statistics = TrainingStatistics(
            tokens=dataset.token_count, updates=dataset.batch_count, change_kept=retained_fraction
        )
        return trained_model.eval(), statistics

    def optimize_model(
        self,
        model: PreTrainedModel,
        dataset: PackedDataset,
        checkpoint_path: Path,
        callbacks: Sequence[TrainerCallback] = (),
    ) -> PreTrainedModel | PeftModel:
        """Train `model` in place on `dataset`, with the trainer's additional `callbacks`."""
        config = self.config
        projections = self._select_projections(model)
        length_factor = min(config.learning_rate_batch_count / dataset.batch_count, 1) ** config.learning_rate_exponent
        learning_rate = config.learning_rate or compute_default_learning_rate(
            projections,
            hidden_size=model.config.get_text_config().hidden_size,
            relative_learning_rate=config.relative_learning_rate * length_factor,
            use_lora=bool(config.lora),
        )
        log.info("the learning rate is %g", learning_rate)
        torch.manual_seed(config.seed)
        return train_on_mixture(
            model,
            self.data.tokenizer,
            dataset,
            projections=projections,
            principal_components=self._replay_data.principal_components,
            checkpoint_path=checkpoint_path,
            warmup_steps=config.warmup_steps,
            decay_fraction=config.decay_fraction,
            callbacks=callbacks,
            learning_rate=learning_rate,
            adam_beta2=config.adam_beta2,
            lora_rank=config.lora,
            seed=config.seed,
            device=config.device,
        )

    def build_dataset(self, arm: str) -> PackedDataset:
        """Return the batches of `arm`. Added rows share its component with it, in proportion to their token count."""
        config = self.config
        data = self.data
        *streams, added_stream = data.build_row_streams(arm, self._replay_data.training_rows, config.seed)
        overhead = measure_template_overhead(data.tokenizer, self._pack_tokens)
        overheads = (overhead.question_tokens if arm in CUE_ARMS else 0, 0, 0, overhead.question_tokens)
        components = list(
            map(MixtureComponent, streams, config.token_fractions, config.loss_fractions, overheads, strict=True)
        )
        if config.opening_token_fraction:
            components.append(self._build_opening_component(overhead.question_tokens))
        if data.added_rows:
            added_fraction = data.added_token_count / (data.added_token_count + data.document_token_count)
            arm_component = components[0]
            components[0] = arm_component.scale_fractions(1 - added_fraction)
            added_component = arm_component._replace(row_groups=added_stream, overhead_tokens=0)
            components.append(added_component.scale_fractions(added_fraction))
            if components[-1].token_fraction * self.token_budget < data.added_token_count:
                log.warning("the budget of %d tokens covers only some of the added rows", self.token_budget)
        return PackedDataset(
            components,
            token_budget=self.token_budget,
            batch_tokens=config.batch_tokens,
            pack_tokens=self._pack_tokens + overhead.preamble_tokens if self._pack_tokens else 0,
        )

    def _build_opening_component(self, overhead_tokens: float) -> MixtureComponent:
        config = self.config
        path = self.directory.ensure_artifact("arms/openings.safetensors", self._save_opening_rows)
        rows = deserialize_replay_rows(load_file(path))
        row_groups = cycle_shuffled_rows(rows, random.Random(config.seed), group_size=config.topic_group_size)
        return MixtureComponent(
            row_groups, config.opening_token_fraction, config.opening_loss_fraction, overhead_tokens
        )

    def _save_opening_rows(self, path: Path) -> None:
        config = self.config
        rows = sample_opening_rows(
            self.base_model.get_model(),
            self.data.tokenizer,
            token_count=int(min(config.opening_token_fraction * self.token_budget, config.max_replay_tokens)),
            top_k=config.replay_top_k,
            seed=config.seed,
        )
        save_tensors(path, serialize_replay_rows(rows))

    def _select_projections(self, model: PreTrainedModel) -> list[Projection]:
        return select_projections(
            model, use_lora=bool(self.config.lora), frozen_layer_fraction=self.config.frozen_layer_fraction
        )

    @cached_property
    def _pack_tokens(self) -> int:
        """The maximum length of a pack, or 0 if the model does not support packing."""
        encoder = QuestionEncoder(self.data.tokenizer, self.config, random.Random(0))
        groups = islice(encoder.iter_short_answer_groups(), _PACKING_PROBE_ROW_COUNT)
        probe_rows = [row for group in groups for row in group]
        return self.config.pack_tokens if supports_packing(self.base_model.get_model(), probe_rows) else 0

    @cached_property
    def _replay_data(self) -> _ReplayData:
        tensors = load_file(self.directory.ensure_artifact("arms/general.safetensors", self._save_replay_data))
        rows = deserialize_replay_rows(tensors)
        projections = self._select_projections(self.base_model.get_model())
        # Runs in format versions 1 and 2 stored components only for `nn.Linear` layers.
        if missing_projections := [
            projection for projection in projections if projection.parameter_name not in tensors
        ]:
            torch.manual_seed(self.config.seed)
            tensors |= self._compute_components(missing_projections, rows)
        validation_count = min(self.config.max_replay_validation_rows, len(rows) // MIN_SAMPLE_COUNT)
        # The loss on chat replies rises twice as fast as that on prose, which `max_replay_loss_increase` is set for.
        validation_rows = select_prose_rows(self.data.tokenizer, rows[:validation_count]) or rows[:validation_count]
        validation_packs = pack_sequences(validation_rows, self._pack_tokens)
        return _ReplayData(rows[validation_count:], validation_packs, tensors)

    def _save_replay_data(self, path: Path) -> None:
        """Write the replay rows and the principal components to one safetensors file at `path`."""
        config = self.config
        model = self.base_model.get_model()
        _, _, replay_fraction, _ = config.token_fractions
        log.info("sampling replay data from the base model")
        rows = sample_replay_rows(
            model,
            self.data.tokenizer,
            token_count=int(min(replay_fraction * self.token_budget, config.max_replay_tokens)),
            sample_tokens=config.replay_sample_tokens,
            top_k=config.replay_top_k,
            chat_interval=config.replay_chat_interval,
            seed=config.seed,
        )
        components = self._compute_components(self._select_projections(model), rows)
        save_tensors(path, serialize_replay_rows(rows) | components)

    def _compute_components(
        self, projections: Sequence[Projection], rows: Sequence[TokenRow]
    ) -> dict[str, torch.Tensor]:
        packs = pack_sequences(rows, self._pack_tokens)[: self.config.preconditioner_packs]
        model = self.base_model.get_model()
        return compute_principal_components(model, projections, packs, rank=self.config.preconditioner_rank)


def _compute_mean_loss(model: PreTrainedModel, packs: Sequence[Pack]) -> float:
    with autocast_bfloat16(model.device):
        return float(torch.cat([compute_token_losses(model, [pack]) for pack in packs]).mean())
