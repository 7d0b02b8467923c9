"""Rebuild the bundled span network: python -m recipes.spans DATA WORK

WORK caches the teacher, its outputs and the student. A step whose output exists is skipped.
"""

import shutil
import sys
from pathlib import Path

from recipes.bundling import bundle_if_better, fit_calibration
from recipes.data import configure_logging
from recipes.spans.finetune import finetune_student
from recipes.spans.scores import collect_span_outcomes, compute_answer_recall
from recipes.spans.student import train_student
from recipes.spans.word_classes import add_word_class_head
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.facts.spans import SPANS_SUBDIRECTORY
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.learning.networks.recurrent_onnx import export_recurrent
from sentwise.neural.runtime import ONNX_FILE_NAME

MIN_CONFIDENCE = 0.05
_SELECTION_TOP_K = 4


def main(data_directory: Path, work_directory: Path) -> None:
    """Train a span network, calibrate it on the held-out articles, and bundle it if its answer recall is higher."""
    candidate_directory = shutil.copytree(BUNDLED_SPLITTER_DIRECTORY, work_directory / "splitter", dirs_exist_ok=True)
    spans_directory = candidate_directory / SPANS_SUBDIRECTORY
    spans_directory.mkdir(exist_ok=True)
    network = train_student(data_directory, work_directory)
    print(f"word class accuracy before fine-tuning: {add_word_class_head(network, data_directory):.1f}%")
    finetune_student(network, data_directory, work_directory)
    export_recurrent(network, spans_directory / ONNX_FILE_NAME)
    manifest_path = spans_directory / MODEL_MANIFEST
    write_manifest(manifest_path, "span network", min_confidence=MIN_CONFIDENCE)
    calibration = fit_calibration(*collect_span_outcomes(data_directory, candidate_directory))
    write_manifest(manifest_path, "span network", min_confidence=MIN_CONFIDENCE, calibration=calibration)

    def compute_score(model_directory: Path) -> float:
        return compute_answer_recall(data_directory, model_directory)[_SELECTION_TOP_K]

    bundle_if_better(candidate_directory, BUNDLED_SPLITTER_DIRECTORY, compute_score)


if __name__ == "__main__":
    configure_logging()
    main(*map(Path, sys.argv[1:]))
