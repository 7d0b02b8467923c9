"""The entry point of the downstream experiment: one trial for each arm and seed, in a resumable run directory."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from sentwise.errors import SentwiseError
from sentwise.experiments.downstream.commonsense import Task, load_tasks
from sentwise.experiments.downstream.config import ARMS, DownstreamConfig
from sentwise.experiments.downstream.results import DownstreamResults, format_results, summarize_trials
from sentwise.experiments.downstream.trials import TrialOutput, TrialRunner
from sentwise.facts.examples import Example
from sentwise.facts.splitter import Splitter
from sentwise.io.storage.atomic import write_json, write_text
from sentwise.io.storage.fingerprints import compute_fingerprint, compute_model_fingerprint
from sentwise.io.storage.manifests import RUN_MANIFEST, read_manifest
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.jobs.split import iter_document_facts
from sentwise.learning.fingerprints import compute_examples_fingerprint
from sentwise.lm.distributed import init_distributed
from sentwise.records import Document

logger = logging.getLogger(__name__)

_RUN_KIND = "downstream run"
# These fields may change when a run resumes. The fingerprint of the facts covers the effect of `model`.
_UNRECORDED_FIELDS = ("arms", "seeds", "device", "model")


def run_downstream(
    corpus: Sequence[Document],
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    config: DownstreamConfig | None = None,
) -> DownstreamResults:
    """Run or resume the experiment, and return the content of results.json.

    Args:
        corpus: The documents that supply the pre-training sentences.
        data: The directory that contains tasks/commonsenseqa and graphs/atomic2020.
        output: The run directory. It receives results.json, results.md and the output of each trial.
        config: The arms, seeds and hyperparameters, or None for the defaults.
    """
    output_directory = Path(output)
    config = config or DownstreamConfig()
    config = replace(config, choices=config.choices or _get_default_choice_mode(output_directory))
    tasks = load_tasks(Path(data), config.questions, config.queries, list_choices=config.choices == "listed")
    facts = _extract_facts(corpus, config)
    run_directory = RunDirectory.open(
        output_directory,
        _RUN_KIND,
        _build_recorded_config(config, facts, tasks),
        process_group=init_distributed(config.device),
    )
    seeds = list(dict.fromkeys(config.seeds))
    trials_by_arm: dict[str, list[TrialOutput]] = {arm: [] for arm in ARMS if arm in config.arms}
    for seed in seeds:
        runner = TrialRunner(run_directory, config, facts, tasks, seed)
        for arm, trials in trials_by_arm.items():
            trials.append(runner.load_or_run_trial(arm))
    results = summarize_trials(trials_by_arm, tasks, sentence_count=len(facts), seeds=seeds)
    if run_directory.is_main_process:
        write_json(output_directory / "results.json", results)
        write_text(output_directory / "results.md", format_results(results))
    return results


def _get_default_choice_mode(output_directory: Path) -> str:
    """Return the value of `choices` recorded in `output_directory`, or "ranked" for a new run."""
    manifest_path = output_directory / RUN_MANIFEST
    if not manifest_path.exists():
        return "ranked"
    return read_manifest(manifest_path, _RUN_KIND)["settings"]["choices"]


def _extract_facts(corpus: Sequence[Document], config: DownstreamConfig) -> list[Example]:
    """Return the first `config.sentences` distinct sentences of `corpus` that have a fact. All arms share them."""
    examples: dict[str, Example] = {}
    document_facts = iter_document_facts(Splitter(config.model), corpus, config.presplit)
    for fact in chain.from_iterable(facts for _, facts in document_facts):
        examples.setdefault(fact.sentence, Example.from_fact(fact))
        if len(examples) == config.sentences:
            break
    if not examples:
        raise SentwiseError("the splitter found no fact in the corpus")
    if len(examples) < config.sentences:
        logger.warning(
            "the corpus has only %d distinct sentences with a fact (sentences=%d)", len(examples), config.sentences
        )
    return list(examples.values())


def _build_recorded_config(
    config: DownstreamConfig, facts: Sequence[Example], tasks: Mapping[str, Task]
) -> dict[str, Any]:
    """Return the hyperparameters and input fingerprints that must match when a run resumes."""
    hyperparameters = {name: value for name, value in asdict(config).items() if name not in _UNRECORDED_FIELDS}
    return hyperparameters | {
        "base": compute_model_fingerprint(config.base),
        "facts": compute_examples_fingerprint(facts),
        "tasks": compute_fingerprint(task.to_fingerprint_record() for task in tasks.values()),
    }
