"""The teach run: evaluate the base model, train and evaluate each arm, and save the quiz arm's model."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sentwise.boundaries.segmenter import Segmenter
from sentwise.errors import SentwiseError
from sentwise.evaluation.answers import GoldQuestion
from sentwise.experiments.teach.arm_runner import ArmRunner
from sentwise.experiments.teach.arm_trainer import ArmTrainer
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.custom_rows import CustomRow
from sentwise.experiments.teach.evaluation import (
    EvaluationOutput,
    EvaluationSuite,
    load_bundled_chat_requests,
    load_bundled_other_texts,
)
from sentwise.experiments.teach.held_out import resolve_evaluation_set, sample_held_out_questions, store_evaluation_set
from sentwise.experiments.teach.inputs import prepare_inputs
from sentwise.experiments.teach.negatives import load_or_generate_negative_cues
from sentwise.experiments.teach.ollama import build_modelfile
from sentwise.experiments.teach.report import write_report
from sentwise.experiments.teach.results import RETRIEVAL_NAME, TeachResults, compute_metrics
from sentwise.experiments.teach.stored_config import RUN_KIND, build_stored_config, restore_original_defaults
from sentwise.io.storage.atomic import write_json, write_text
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.lm.distributed import init_distributed
from sentwise.questions.quizzer import Quizzer
from sentwise.records import Document

log = logging.getLogger(__name__)

_CUSTOM_QUESTIONS_NOTE = "The questions are your own, asked closed-book."
_HELD_OUT_CUES_NOTE = (
    "The questions are held-out cues, which are easier than people's. Give --questions for a true test."
)
_NEGATIVE_CUES_NOTE = "The unanswerable questions are generated. Give --unanswerable for a true test."


def teach(
    documents: Iterable[Document],
    output: str | os.PathLike[str],
    config: Teaching,
    *,
    questions: Sequence[GoldQuestion] = (),
    unanswerable: Sequence[GoldQuestion] = (),
    other: Sequence[str] = (),
    rows: Sequence[CustomRow] = (),
    added_rows: Sequence[CustomRow] = (),
    segmenter: Segmenter | None = None,
    quizzer_factory: Callable[..., Quizzer] = Quizzer,
) -> TeachResults:
    """Start or resume a run, and return the content of its results.json.

    Args:
        documents: The documents to teach.
        output: The run directory, which also receives the quiz arm's model.
        config: The configuration.
        questions: The evaluation questions. By default, some cues are held out.
        unanswerable: Evaluation questions that the documents do not answer. By default, negative cues are held out.
        other: Unrelated texts, on which loss measures forgetting. The default is `load_bundled_other_texts()`.
        rows: Custom training rows, which add the control arm "rows".
        added_rows: Custom training rows that all arms train on, and hence the saved model.
        segmenter: The quizzer's segmenter. The default is the bundled one.
        quizzer_factory: Creates the quizzer for each pass over the documents, from the keyword arguments `cues`,
            `noise`, `answers`, `seed` and `segmenter`.
    """
    process_group = init_distributed(config.device)
    config = restore_original_defaults(config, Path(output))
    segmenter = segmenter or Segmenter()
    # Validate all inputs before creating the run directory.
    inputs = prepare_inputs(
        documents, config, rows=rows, added_rows=added_rows, segmenter=segmenter, quizzer_factory=quizzer_factory
    )
    evaluation_set = resolve_evaluation_set(
        Path(output), inputs.cues, questions, partial(sample_held_out_questions, inputs)
    )
    other_texts = [text for text in other if len(text.split()) > 1][: config.max_other_texts]
    other_texts = other_texts or load_bundled_other_texts()
    stored_config = build_stored_config(inputs.data, other_texts, unanswerable) | evaluation_set.fingerprints
    directory = RunDirectory.open(Path(output), RUN_KIND, stored_config, process_group=process_group)
    store_evaluation_set(directory, evaluation_set)

    negative_cues = load_or_generate_negative_cues(directory, inputs)
    held_out_cues = frozenset() if questions else frozenset(item.question for item in evaluation_set.questions)
    data = replace(inputs.data, held_out_cues=held_out_cues, negative_cues=negative_cues.training)
    suite = EvaluationSuite(
        questions=evaluation_set.questions,
        unanswerable=unanswerable or negative_cues.held_out,
        other_texts=other_texts,
        chat_requests=load_bundled_chat_requests(),
    )
    runner = ArmRunner(ArmTrainer(config, directory, inputs.base_model, data, inputs.token_budget), suite)
    outputs = {arm: runner.load_or_run_arm(arm) for arm in ("base", *inputs.trained_arms)}
    directory.ensure_artifact("Modelfile", lambda path: write_text(path, build_modelfile(data.tokenizer)))
    if config.compare_with_ask and (retrieval_output := _run_retrieval(directory, suite, data.documents, segmenter)):
        outputs[RETRIEVAL_NAME] = retrieval_output

    notes = [_CUSTOM_QUESTIONS_NOTE if questions else _HELD_OUT_CUES_NOTE]
    if suite.unanswerable and not unanswerable:
        notes.append(_NEGATIVE_CUES_NOTE)
    results: TeachResults = {
        "model": config.model,
        "documents": len(data.documents),
        "questions": len(suite.questions),
        "unanswerable": len(suite.unanswerable),
        "chat_requests": len(suite.chat_requests),
        "asked": " ".join(notes),
        "arms": compute_metrics(outputs, suite.questions),
    }
    if RETRIEVAL_NAME in outputs:
        results["ask"] = results["arms"].pop(RETRIEVAL_NAME)
    if directory.is_main_process:
        write_json(directory.path / "results.json", results)
        write_report(directory.path / "report.html", results, suite, outputs)
    return results


def _run_retrieval(
    directory: RunDirectory, suite: EvaluationSuite, documents: Sequence[Document], segmenter: Segmenter
) -> EvaluationOutput | None:
    """Return the stored or new output of retrieval, or None if it fails, as it does offline with no cached model."""

    def write_output(path: Path) -> None:
        log.info("%s: answering %d questions by retrieval", RETRIEVAL_NAME, len(suite.questions))
        try:
            write_json(path, suite.evaluate_retrieval(documents, segmenter))
        except SentwiseError as error:
            log.warning("the report has no comparison with retrieval: %s", error)

    path = directory.ensure_artifact(f"arms/{RETRIEVAL_NAME}.json", write_output)
    return json.loads(path.read_bytes()) if path.exists() else None
