"""Evaluation of the arms of a run, and saving of the quiz arm's model."""

import json
import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

from peft import PeftModel
from transformers import PreTrainedModel

from sentwise.experiments.teach.arm_trainer import ArmTrainer
from sentwise.experiments.teach.base_model import BaseModelLoader
from sentwise.experiments.teach.evaluation import EvaluationOutput, EvaluationSuite, TrainingStatistics
from sentwise.experiments.teach.export import (
    find_missing_model_files,
    merge_quantized_adapter,
    save_adapter,
    save_model,
)
from sentwise.experiments.teach.held_out import SUPERSEDED_DIRECTORY
from sentwise.io.storage.fingerprints import compute_fingerprint
from sentwise.lm.loading import release_memory
from sentwise.lm.saving import round_to_checkpoint_dtype

log = logging.getLogger(__name__)

_FINGERPRINT_PREFIX_LENGTH = 12


@dataclass
class ArmRunner:
    """Trains and evaluates arms, and stores each completed step in the run directory."""

    trainer: ArmTrainer
    suite: EvaluationSuite

    def load_or_run_arm(self, arm: str) -> EvaluationOutput:
        """Return the output of `arm`. The files of the arm "rows" are named by the fingerprint of its rows."""
        directory = self.trainer.directory
        file_stem = arm
        if arm == "rows":
            file_stem = f"rows-{compute_fingerprint(self.trainer.data.custom_rows)[:_FINGERPRINT_PREFIX_LENGTH]}"
        output_path = directory.path / "arms" / f"{file_stem}.json"
        checkpoint_path = output_path.with_suffix(".safetensors")
        is_saved = arm == "quiz" and directory.is_main_process and output_path.exists()
        if is_saved and (missing_names := find_missing_model_files(directory.path)):
            log.warning("%s lacks %s: training the quiz arm again", directory.path, ", ".join(missing_names))
            output_path.unlink()
        directory.process_group.wait_for_everyone()
        output = directory.load_or_compute_json(
            output_path.relative_to(directory.path), partial(self._run_arm, arm, checkpoint_path), on_all_processes=True
        )
        if directory.is_main_process:
            checkpoint_path.unlink(missing_ok=True)
        return output

    def _run_arm(self, arm: str, checkpoint_path: Path) -> EvaluationOutput | None:
        """Train on all processes. Only the main process evaluates, and the others return None."""
        directory = self.trainer.directory
        is_main_process = directory.is_main_process
        if arm == "base":
            return self._evaluate_model(arm, self.trainer.base_model.get_model(), {}) if is_main_process else None
        superseded_path = directory.path / SUPERSEDED_DIRECTORY / "quiz.json"
        if arm == "quiz" and superseded_path.exists() and not find_missing_model_files(directory.path):
            return self._evaluate_saved_model(superseded_path) if is_main_process else None
        output = self._train_and_evaluate(arm, checkpoint_path)
        release_memory()
        return output

    def _train_and_evaluate(self, arm: str, checkpoint_path: Path) -> EvaluationOutput | None:
        trained_model, statistics = self.trainer.train_arm(arm, checkpoint_path)
        directory = self.trainer.directory
        if not directory.is_main_process:
            return None
        source = self.trainer.config.model
        if arm == "quiz" and isinstance(trained_model, PeftModel):
            save_adapter(trained_model, directory.path)
        if isinstance(trained_model, PeftModel) and getattr(trained_model, "is_quantized", False):
            # Evaluate before merging, since the dequantized weights might not fit on the device.
            output = self._evaluate_model(arm, cast(PreTrainedModel, trained_model.get_base_model()), statistics)
            if arm != "quiz":
                return output
            model = merge_quantized_adapter(trained_model, directory.path)
        else:
            model = trained_model.merge_and_unload() if isinstance(trained_model, PeftModel) else trained_model
            round_to_checkpoint_dtype(model, source)
            output = self._evaluate_model(arm, model, statistics)
        if arm == "quiz":
            save_model(model, self.trainer.data.tokenizer, directory.path, source=source)
        return output

    def _evaluate_model(self, arm: str, model: PreTrainedModel, statistics: TrainingStatistics) -> EvaluationOutput:
        log.info("%s: evaluating on %d questions", arm, len(self.suite.questions))
        config = self.trainer.config
        plain_question_count = config.max_plain_questions if arm == "quiz" else 0
        output = self.suite.evaluate_model(
            model, self.trainer.data.tokenizer, config, plain_question_count=plain_question_count
        )
        return {**statistics, **output}

    def _evaluate_saved_model(self, superseded_path: Path) -> EvaluationOutput:
        """Evaluate the quiz arm's saved model, with the training statistics of its output at `superseded_path`."""
        directory = self.trainer.directory
        superseded_output = json.loads(superseded_path.read_bytes())
        statistics = {name: superseded_output[name] for name in TrainingStatistics.__annotations__}
        model = BaseModelLoader(replace(self.trainer.config, model=str(directory.path))).take_model()
        return self._evaluate_model("quiz", model, cast(TrainingStatistics, statistics))
