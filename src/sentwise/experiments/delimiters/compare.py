"""The `compare` experiment: evaluate a model with and without delimiters on the same items, exemplars and decoding."""

import gc
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sentwise.errors import SentwiseError, require_positive
from sentwise.experiments.delimiters.arms import QUESTIONS_ARM, TRAINED_ARM, build_arms
from sentwise.experiments.delimiters.cache import ResponseCache
from sentwise.experiments.delimiters.harness import TaskEvaluator
from sentwise.experiments.delimiters.records import CompareResults, ModelResults, RecordsByArm, TaskSummary
from sentwise.experiments.delimiters.tasks import LoadedTask, TaskConfig, load_tasks
from sentwise.experiments.delimiters.training_marker import load_training_marker
from sentwise.experiments.delimiters.verdicts import find_score_changes, summarize_task
from sentwise.io.storage.atomic import write_json
from sentwise.io.storage.fingerprints import compute_fingerprint, compute_model_fingerprint
from sentwise.io.storage.manifests import RUN_MANIFEST, read_manifest
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.io.writers import write_file
from sentwise.lm.inference.backends import DTYPES, BackendConfig, open_backend
from sentwise.marking.marker import Marker
from sentwise.marking.messages import DELIMITER
from sentwise.report.html import write_page

logger = logging.getLogger(__name__)

_RUN_KIND = "comparison"
# A task's token limit assumes outputs as short as its exemplars. A chat model writes more, and ends with an EOS token.
_CHAT_TOKEN_LIMIT_MULTIPLIER = 4
_CACHE_SUFFIX_LENGTH = 12

type _RecordsByTask = dict[str, RecordsByArm]


@dataclass(frozen=True, kw_only=True)
class CompareConfig:
    """The configuration of `compare`.

    Attributes:
        model: One or more models. Each is a Hub name, a local directory, or a model name at `endpoint`.
        tasks: Built-in task names, harness task names, harness YAML files or question files.
        endpoint: The URL of an OpenAI-compatible server, or None for a local model.
        api_key_env: The environment variable that contains the API key of `endpoint`.
        backend: The inference engine of a local model: "transformers" or "vllm".
        chat: Whether to send prompts as chat messages. None means true for an endpoint and false for a local model.
        data: The directory with the built-in tasks' files, or None to load them from the Hub.
        limit: The maximum number of items per task.
        shots: The number of few-shot exemplars, or None for each task's default.
        max_tokens: The token limit of an answer, excluding delimiters and reasoning, or None for each task's default.
        arms: The arms to compare, from `arms.ARM_NAMES`. The plain arm always runs.
        delimiters: The first is used by every arm. Each additional delimiter adds a sentence arm.
        k: The interval of the "every" arm, in tokens, or in words if no tokenizer is available.
        tokenizer: The tokenizer of the "every" arm, or None for the model's.
        run_generated_code: Whether tasks may execute generated code. There is no sandbox.
        batch_size: The number of prompts per batch, or of concurrent requests to `endpoint`.
        timeout: The timeout of one request to `endpoint`, in seconds.
        device: The device of a local model.
        dtype: The dtype of a local model, one of `DTYPES`.
        seed: The seed of the "random" arm and of a harness task's exemplars.
    """

    model: str | Sequence[str]
    tasks: Sequence[str]
    endpoint: str | None = None
    api_key_env: str | None = None
    backend: str = "transformers"
    chat: bool | None = None
    data: Path | None = None
    limit: int | None = None
    shots: int | None = None
    max_tokens: int | None = None
    arms: Sequence[str] = ("plain", "sentence", "random")
    delimiters: Sequence[str] = (DELIMITER,)
    k: int = 16
    tokenizer: str | None = None
    run_generated_code: bool = False
    batch_size: int = 8
    timeout: int = 300
    device: str = "auto"
    dtype: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(
            limit=self.limit, max_tokens=self.max_tokens, k=self.k, batch_size=self.batch_size, timeout=self.timeout
        )
        if not self.model:
            raise SentwiseError(f"model must name at least one model, got {self.model!r}")
        if not self.tasks:
            raise SentwiseError(f"tasks must name at least one task, got {self.tasks!r}")
        if self.shots is not None and self.shots < 0:
            raise SentwiseError(f"shots must not be negative, got {self.shots}")
        if self.dtype not in DTYPES:
            raise SentwiseError(f"dtype must be one of {', '.join(DTYPES)}, got '{self.dtype}'")

    @property
    def model_names(self) -> list[str]:
        """The distinct models of `model`, in order."""
        if isinstance(self.model, str | Path):
            return [str(self.model)]
        return [str(model) for model in dict.fromkeys(self.model)]

    @property
    def use_chat(self) -> bool:
        """The value of `chat`, with its default resolved."""
        return bool(self.endpoint) if self.chat is None else self.chat

    def build_task_config(self) -> TaskConfig:
        """Return the configuration for loading the tasks."""
        return TaskConfig(
            data=self.data,
            shots=self.shots,
            max_tokens=self.max_tokens,
            chat=self.use_chat,
            run_generated_code=self.run_generated_code,
        )

    def build_backend_config(self, model_name: str, training_marker: Marker | None = None) -> BackendConfig:
        """Return the configuration of the backend that serves `model_name`, whose training used `training_marker`."""
        training_delimiters = [training_marker.delimiter] if training_marker else []
        return BackendConfig(
            model=model_name,
            chat=self.use_chat,
            preserved_tokens=[*self.delimiters, *training_delimiters],
            batch_size=self.batch_size,
            device=self.device,
            dtype=self.dtype,
            endpoint=self.endpoint,
            api_key_env=self.api_key_env,
            timeout=self.timeout,
        )


def compare(config: CompareConfig, output: str | os.PathLike[str]) -> CompareResults:
    """Run or resume a comparison.

    Args:
        config: The models, tasks and arms to compare.
        output: The run directory. It receives results.json, answers.jsonl, report.html and the response cache.

    Returns:
        The content of results.json. With several models, each model's results are under the key "models".
    """
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    output_directory = Path(output)
    tasks = list(load_tasks(config.tasks, config.build_task_config()))
    _require_unique_names(tasks)
    if QUESTIONS_ARM in config.arms:
        _require_answer_spans(tasks)
    training_markers = {name: load_training_marker(name) for name in config.model_names if TRAINED_ARM in config.arms}
    records_by_model: dict[str, _RecordsByTask] = {}
    results_by_model: dict[str, ModelResults] = {}
    for model_name in config.model_names:
        if records_by_model:
            gc.collect()  # Free the previous model's parameters.
        records = _evaluate_model(model_name, training_markers.get(model_name), tasks, config, output_directory)
        records_by_model[model_name] = records
        results_by_model[model_name] = {
            "model": model_name,
            "delimiter": config.delimiters[0],
            "chat": config.use_chat,
            "tasks": {task.name: _build_task_summary(task, records[task.name]) for task in tasks},
        }
    write_file(output_directory / "answers.jsonl", _iter_answer_rows(records_by_model))
    results: CompareResults = results_by_model[config.model_names[0]]
    if len(results_by_model) > 1:
        results = {"models": results_by_model}
    write_json(output_directory / "results.json", results)
    _write_report(output_directory / "report.html", tasks, results_by_model, records_by_model)
    return results


def _require_unique_names(tasks: Sequence[LoadedTask]) -> None:
    names = set()
    for task in tasks:
        if task.name in names:
            raise SentwiseError(f"two tasks have the same name '{task.name}': compare them in separate runs")
        names.add(task.name)


def _require_answer_spans(tasks: Sequence[LoadedTask]) -> None:
    for task in tasks:
        if task.answer_spans is None:
            raise SentwiseError(
                f"arm '{QUESTIONS_ARM}' cannot locate the exemplar answers of the harness task '{task.name}': "
                "use a built-in task or a question file"
            )


def _evaluate_model(
    model_name: str,
    training_marker: Marker | None,
    tasks: Sequence[LoadedTask],
    config: CompareConfig,
    output_directory: Path,
) -> _RecordsByTask:
    backend = open_backend(config.build_backend_config(model_name, training_marker), config.backend)
    tokenizer = config.tokenizer or backend.tokenizer
    arms = build_arms(
        config.arms,
        config.delimiters,
        k=config.k,
        tokenizer=tokenizer,
        seed=config.seed,
        training_marker=training_marker,
    )
    token_limit_multiplier = _CHAT_TOKEN_LIMIT_MULTIPLIER if config.use_chat and not config.max_tokens else 1
    records_by_task = {}
    with closing(_open_cache(output_directory, model_name, config)) as cache:
        for task in tasks:
            logger.info("evaluating %s on %s", model_name, task.name)
            evaluator = TaskEvaluator(task, arms, backend, cache, token_limit_multiplier)
            records_by_task[task.name] = evaluator.evaluate_arms(limit=config.limit, seed=config.seed)
    return records_by_task


def _open_cache(output_directory: Path, model_name: str, config: CompareConfig) -> ResponseCache:
    """Open the run directory, and the cache of `model_name` in it.

    The manifest records only the run's first model, which a resumed run must include. Other models, tasks, arms and
    items can be added.
    """
    fingerprints = {name: compute_model_fingerprint(name) for name in config.model_names}
    primary_fingerprint = fingerprints[config.model_names[0]]
    manifest_path = output_directory / RUN_MANIFEST
    if manifest_path.exists():
        stored_fingerprint = read_manifest(manifest_path, _RUN_KIND)["settings"]["model"]
        if stored_fingerprint in fingerprints.values():
            primary_fingerprint = stored_fingerprint
    recorded_config = {"model": primary_fingerprint, "endpoint": config.endpoint, "chat": config.use_chat}
    if config.dtype != "auto":
        recorded_config["dtype"] = config.dtype
    run_directory = RunDirectory.open(output_directory, _RUN_KIND, recorded_config)
    if fingerprints[model_name] == primary_fingerprint:
        return ResponseCache(run_directory.path / "cache.sqlite")
    suffix = compute_fingerprint([fingerprints[model_name]])[:_CACHE_SUFFIX_LENGTH]
    return ResponseCache(run_directory.path / f"cache-{suffix}.sqlite")


def _build_task_summary(task: LoadedTask, records_by_arm: RecordsByArm) -> TaskSummary:
    return {"metric": task.metric, **summarize_task(records_by_arm, higher_is_better=task.higher_is_better)}


def _iter_answer_rows(records_by_model: Mapping[str, _RecordsByTask]) -> Iterator[dict[str, Any]]:
    for model_name, records_by_task in records_by_model.items():
        for records_by_arm in records_by_task.values():
            for records in records_by_arm.values():
                for record in records:
                    yield {"model": model_name, **record}


def _write_report(
    path: Path,
    tasks: Sequence[LoadedTask],
    results_by_model: Mapping[str, ModelResults],
    records_by_model: Mapping[str, _RecordsByTask],
) -> None:
    page_data = []
    for model_name, results in results_by_model.items():
        records = records_by_model[model_name]
        score_changes = {
            task.name: find_score_changes(records[task.name], higher_is_better=task.higher_is_better) for task in tasks
        }
        page_data.append({**results, "flips": score_changes})
    write_page(path, "compare", "Do delimiters help?", page_data)
