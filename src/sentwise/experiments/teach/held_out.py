"""The held-out cues of a run, which must survive a change of the quizzer: finished arms have answered them."""

import json
import logging
import math
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.evaluation.answers import GoldQuestion
from sentwise.experiments.teach.inputs import RunInputs
from sentwise.io.storage.atomic import write_json
from sentwise.io.storage.fingerprints import FingerprintRecord, compute_fingerprint
from sentwise.io.storage.manifests import RUN_MANIFEST, read_manifest
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.questions.records import Question

log = logging.getLogger(__name__)

SUPERSEDED_DIRECTORY = "arms/superseded"
_HELD_OUT_FILE = "arms/held_out_questions.json"
_REPORT_DATA = re.compile(r'<script id="data" type="application/json">([^<]*)</script>')


class EvaluationSet(NamedTuple):
    """The evaluation questions of a run.

    Attributes:
        questions: The questions.
        fingerprints: The values of `questions` and `cues` in run.json.
        is_held_out: Whether `questions` are held-out cues.
        is_replacement: Whether they replace held-out cues that are lost, so that every arm must answer again.
    """

    questions: Sequence[GoldQuestion]
    fingerprints: dict[str, str]
    is_held_out: bool
    is_replacement: bool = False


def sample_held_out_questions(inputs: RunInputs) -> list[GoldQuestion]:
    """Return a random sample of the quiz without noise, or of the first round's cues if that quiz is empty."""
    config = inputs.data.config
    quizzer = inputs.data.question_sampler.create_quizzer(noise=0, answers="asked", seed=config.seed)
    questions = [question for _, question in quizzer.quiz_many(inputs.data.documents)] or inputs.cues
    sample_size = min(config.max_held_out_questions, math.ceil(config.held_out_fraction * len(questions)))
    sample = random.Random(config.seed).sample(questions, sample_size)
    return [GoldQuestion(question.cue, [question.answer], question.topic) for question in sample]


def resolve_evaluation_set(
    output: Path,
    cues: Sequence[Question],
    custom_questions: Sequence[GoldQuestion],
    sample_questions: Callable[[], Sequence[GoldQuestion]],
) -> EvaluationSet:
    """Return the evaluation set of a new or resumed run.

    A run resumes although its cues have changed, as they do with a new release. Its finished arms are kept, and so
    are the held-out questions that they answered.

    Args:
        output: The run directory, which need not exist.
        cues: The cues of the first round, from the current quizzer.
        custom_questions: The user's questions, if any.
        sample_questions: Returns generated questions to hold out.
    """
    manifest_path = output / RUN_MANIFEST
    if not manifest_path.is_file():
        questions = custom_questions or sample_questions()
        fingerprints = {"questions": fingerprint_questions(questions), "cues": _fingerprint_cues(cues)}
        return EvaluationSet(questions, fingerprints, is_held_out=not custom_questions)
    manifest = read_manifest(manifest_path, "teach run")
    settings = manifest["settings"]
    if settings["cues"] != _fingerprint_cues(cues):
        log.warning("the cues have changed since %s was started: unfinished arms train on the new cues", output)
    fingerprints = {name: settings[name] for name in ("questions", "cues")}
    if custom_questions:
        if (output / _HELD_OUT_FILE).is_file():
            raise SentwiseError(f"{output} was started without --questions: omit them to resume")
        fingerprints["questions"] = fingerprint_questions(custom_questions)
        return EvaluationSet(custom_questions, fingerprints, is_held_out=False)
    if stored_questions := _load_held_out_questions(output, settings["questions"]):
        return EvaluationSet(stored_questions, fingerprints, is_held_out=True)
    # Format versions 2 and later store held-out questions before any arm runs, and version 1 stores them in its report.
    if (output / ("report.html" if manifest["format_version"] == 1 else "arms/base.json")).exists():
        raise SentwiseError(f"{output} was started with --questions: pass the same file to resume")
    return EvaluationSet(sample_questions(), fingerprints, is_held_out=True, is_replacement=True)


def store_evaluation_set(directory: RunDirectory, evaluation_set: EvaluationSet) -> None:
    """Save held-out questions in `directory`, unless it has them. Predictions for lost questions are moved aside."""

    def write_questions(path: Path) -> None:
        if evaluation_set.is_replacement:
            for output_path in path.parent.glob("*.json"):
                superseded_path = directory.path / SUPERSEDED_DIRECTORY / output_path.name
                log.warning("the questions of %s are lost: moving it to %s", output_path, superseded_path)
                superseded_path.parent.mkdir(exist_ok=True)
                output_path.replace(superseded_path)
        write_json(path, [question._asdict() for question in evaluation_set.questions])

    if evaluation_set.is_held_out:
        directory.ensure_artifact(_HELD_OUT_FILE, write_questions)


def _load_held_out_questions(output: Path, fingerprint: str) -> list[GoldQuestion]:
    """Return the stored held-out cues. A run in format version 1 has them only in its report."""
    if (output / _HELD_OUT_FILE).is_file():
        return [GoldQuestion(**record) for record in json.loads((output / _HELD_OUT_FILE).read_bytes())]
    report_path = output / "report.html"
    match = _REPORT_DATA.search(report_path.read_text("utf-8")) if report_path.is_file() else None
    report = json.loads(match[1]) if match else {}
    items = report.get("items", []) if "held-out cues" in report.get("asked", "") else []
    questions = [GoldQuestion(item["question"], item["answers"], item["topic"]) for item in items]
    return questions if fingerprint_questions(questions) == fingerprint else []


def fingerprint_questions(questions: Sequence[GoldQuestion]) -> str:
    """Return the hash of `questions` that run.json records."""
    return compute_fingerprint(question.to_fingerprint_record() for question in questions)


def _fingerprint_cues(cues: Sequence[Question]) -> str:
    return compute_fingerprint(
        FingerprintRecord("Question", start=cue.start, end=cue.end, topic=cue.topic, cue=cue.cue, answer=cue.answer)
        for cue in cues
    )
