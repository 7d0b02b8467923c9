"""Rebuild the bundled reader: python -m recipes.reader DATA WORK

WORK holds a checkpoint for each training stage, so the same command resumes.
"""

import math
import random
import sys
from pathlib import Path
from statistics import mean

import numpy as np
import torch
from transformers import AutoTokenizer

from recipes.bundling import bundle_if_better, fit_calibration
from recipes.data import configure_logging
from recipes.reader.encyclopedia import build_encyclopedia_examples
from recipes.reader.export import export_encoder
from recipes.reader.network import BASE_MODEL, BATCH_SIZE, ReaderNetwork
from recipes.reader.scores import collect_outcomes
from recipes.reader.teacher import SpanTeacher
from recipes.reader.technical import build_technical_examples
from recipes.reader.train import train_stage
from sentwise.facts.reader import BUNDLED_READER_DIRECTORY
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.neural.runtime import ONNX_FILE_NAME

FIRST_STAGE_STEPS = 800
WARMUP_STEPS = 60
# The first stage reads short contexts only: they teach as much for each example, and cost less.
MAX_FIRST_STAGE_CHARACTERS = 300
TECHNICAL_EPOCHS = 3
SECOND_STAGE_ENCYCLOPEDIA_EXAMPLES = 12_000
DISTILLATION_ENCYCLOPEDIA_EXAMPLES = 42_000
DISTILLATION_TECHNICAL_EPOCHS = 2
MAX_DISTILLATION_CHARACTERS = 400


def train_reader(data_directory: Path, work_directory: Path) -> ReaderNetwork:
    """Train on Wikipedia at a constant learning rate, and then on a mixture with the manuals while it decays."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = ReaderNetwork()
    encyclopedia = build_encyclopedia_examples(data_directory)
    short_examples = [example for example in encyclopedia if len(example.context) <= MAX_FIRST_STAGE_CHARACTERS]
    train_stage(
        network,
        short_examples,
        work_directory / "stage1.pt",
        lambda step: min(1, (step + 1) / WARMUP_STEPS),
        max_steps=FIRST_STAGE_STEPS,
    )
    mixture = []
    for epoch in range(TECHNICAL_EPOCHS):
        epoch_examples = build_technical_examples(seed=epoch)
        epoch_examples += encyclopedia[-SECOND_STAGE_ENCYCLOPEDIA_EXAMPLES:][epoch::TECHNICAL_EPOCHS]
        mixture += random.Random(epoch).sample(epoch_examples, len(epoch_examples))
    step_count = math.ceil(len(mixture) / BATCH_SIZE)
    train_stage(
        network,
        mixture,
        work_directory / "stage2.pt",
        lambda step: min((step + 1) / 10, 1, 1.3 * (1 - step / step_count)),
    )
    return network


def distil_reader(network: ReaderNetwork, data_directory: Path, work_directory: Path) -> None:
    """Train `network` on new contexts, with the teacher's soft targets for the spans in Wikipedia."""
    encyclopedia = [
        example
        for example in build_encyclopedia_examples(data_directory, seed=1)
        if len(example.context) <= MAX_DISTILLATION_CHARACTERS
    ][:DISTILLATION_ENCYCLOPEDIA_EXAMPLES]
    seeds = range(TECHNICAL_EPOCHS, TECHNICAL_EPOCHS + DISTILLATION_TECHNICAL_EPOCHS)
    mixture = encyclopedia + [example for seed in seeds for example in build_technical_examples(seed=seed)]
    random.Random(0).shuffle(mixture)
    teacher = SpanTeacher(work_directory / "teacher")
    span_examples = {example for example in encyclopedia if example.label == "span"}
    step_count = math.ceil(len(mixture) / BATCH_SIZE)
    train_stage(
        network,
        mixture,
        work_directory / "stage3.pt",
        lambda step: min((step + 1) / WARMUP_STEPS, 1, 1.3 * (1 - step / step_count)),
        predict_boundaries=lambda example: teacher.predict_boundaries(example) if example in span_examples else None,
    )


def save_reader(network: ReaderNetwork, data_directory: Path, model_directory: Path) -> None:
    """Export `network` to `model_directory`, and calibrate its confidence on the held-out examples."""
    model_directory.mkdir(exist_ok=True)
    export_encoder(network.encoder, network.span_head, network.label_head, model_directory / ONNX_FILE_NAME)
    tokenizer = AutoTokenizer.from_pretrained(BASE_MODEL)
    tokenizer.backend_tokenizer.save(str(model_directory / "tokenizer.json"), pretty=False)
    write_manifest(model_directory / MODEL_MANIFEST, "reader", calibration={})
    outcomes = [outcome for group in collect_outcomes(data_directory, model_directory).values() for outcome in group]
    calibration = {}
    for name, labels in (("span", ["span"]), ("yes_no", ["yes", "no"])):
        selected = [outcome for outcome in outcomes if outcome.prediction.label in labels]
        calibration[name] = fit_calibration(
            np.array([outcome.prediction.confidence for outcome in selected]),
            np.array([len(tokenizer(*outcome.example[:2]).input_ids) for outcome in selected]),
            np.array([outcome.is_correct for outcome in selected]),
        )
    write_manifest(model_directory / MODEL_MANIFEST, "reader", calibration=calibration)


def main(data_directory: Path, work_directory: Path) -> None:
    """Train a reader, and bundle it if its mean score on the answerable held-out examples is higher."""
    work_directory.mkdir(parents=True, exist_ok=True)
    candidate_directory = work_directory / "reader"
    network = train_reader(data_directory, work_directory)
    distil_reader(network, data_directory, work_directory)
    save_reader(network, data_directory, candidate_directory)

    def compute_score(model_directory: Path) -> float:
        groups = collect_outcomes(data_directory, model_directory).values()
        return 100 * mean(outcome.score for group in groups for outcome in group if outcome.example.label != "none")

    bundle_if_better(candidate_directory, BUNDLED_READER_DIRECTORY, compute_score)


if __name__ == "__main__":
    configure_logging()
    main(*map(Path, sys.argv[1:]))
