"""Loading of built-in tasks, custom question files and lm-evaluation-harness tasks, all as harness tasks."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import datasets
from lm_eval.api.task import ConfigurableTask, Task
from lm_eval.models.utils import normalize_gen_kwargs
from lm_eval.tasks import TaskManager

from sentwise.errors import SentwiseError
from sentwise.evaluation.answers import read_questions
from sentwise.experiments.delimiters.task_specs import BUILTIN_TASK_SPECS, QUESTION_FILE_SPEC, Problem, TaskSpec
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Record, read_records
from sentwise.io.storage.sources import infer_format_from_name

_ANY_COLUMNS = ColumnSpec(lambda names: True, "a header")
# Greedy decoding supports the first four options, and is unaffected by the others.
_ALLOWED_GENERATION_OPTIONS = {"until", "max_gen_toks", "do_sample", "temperature", "top_p", "top_k", "min_p", "seed"}
# These options are allowed only at the value that disables them.
_DISABLED_OPTION_VALUES = {"num_beams": 1, "repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}
_MAX_ERROR_LENGTH = 300


class LoadedTask(NamedTuple):
    """A task that is ready to evaluate.

    Attributes:
        harness_task: The harness's task object.
        is_code: Whether prompts are source code, and outputs are executed.
        is_answer_complete: Returns whether a truncated output is sufficient for scoring. None means that it never is.
        answer_spans: The character offsets of each exemplar's answer, which are the same in every prompt. None if
            the harness selects the exemplars.
    """

    harness_task: Task
    is_code: bool = False
    is_answer_complete: Callable[[str], bool] | None = None
    answer_spans: tuple[range, ...] | None = ()

    @property
    def name(self) -> str:
        return self.harness_task.task_name

    @property
    def metric(self) -> str:
        """The name of the primary metric."""
        return next(iter(self.harness_task.aggregation()))

    @property
    def higher_is_better(self) -> bool:
        """Whether a higher value of `metric` is an improvement."""
        return self.harness_task.higher_is_better().get(self.metric, True)


@dataclass(frozen=True, kw_only=True)
class TaskConfig:
    """The configuration of `load_tasks`.

    Attributes:
        data: The directory with the built-in tasks' files, or None to load them from the Hub.
        shots: The number of few-shot exemplars, or None for each task's default.
        max_tokens: The token limit of an answer, or None for each task's default.
        chat: Whether prompts are sent as chat messages.
        run_generated_code: Whether tasks may execute generated code.
    """

    data: Path | None = None
    shots: int | None = None
    max_tokens: int | None = None
    chat: bool = False
    run_generated_code: bool = False


def load_tasks(names: Sequence[str], config: TaskConfig) -> Iterator[LoadedTask]:
    """Yield the tasks in `names`, with the overrides in `config`. A harness task group yields each of its members."""
    for name in dict.fromkeys(names):
        normalized_name = re.sub(r"[-_]", "", name.lower())
        if spec := BUILTIN_TASK_SPECS.get(normalized_name):
            if spec.is_code:
                _require_code_execution(normalized_name, config)
            problems = _load_split(normalized_name, spec, spec.test_split, config.data)
            yield _build_task(normalized_name, spec, problems, config)
        elif infer_format_from_name(name):
            problems = [QUESTION_FILE_SPEC.parse_row(question) for question in read_questions(name)]
            yield _build_task(name, QUESTION_FILE_SPEC, _shuffle_problems(problems), config)
        else:
            yield from _load_harness_tasks(name, config)


def _require_code_execution(task_name: str, config: TaskConfig) -> None:
    if not config.run_generated_code:
        raise SentwiseError(
            f"task '{task_name}' executes generated code on this machine: allow it with --run-generated-code"
        )


def _shuffle_problems(problems: list[Problem]) -> list[Problem]:
    """Return `problems` in a fixed random order, so that `limit` is unbiased for a file that is sorted by subject."""
    return random.Random(0).sample(problems, len(problems))


def _load_split(task_name: str, spec: TaskSpec, split: str, data_directory: Path | None) -> list[Problem]:
    """Return the shuffled problems of `split`, from `data_directory`, or from the Hub if that is None."""

    def parse_record(record: Record) -> Problem:
        try:
            return spec.parse_row(record.value)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise InvalidRecordError(f"the record is not a valid {task_name} item: {error!r}") from None

    if data_directory is None:
        try:
            rows = datasets.load_dataset(*spec.hub_dataset, split=split)
            return _shuffle_problems([spec.parse_row(row) for row in rows])
        except OSError as error:
            raise SentwiseError(
                f"cannot load dataset '{spec.hub_dataset[0]}' from the Hub ({error}): pass --data DIR"
            ) from None
    stem = "dev" if split == "validation" else split
    task_directory = data_directory / task_name
    paths = sorted(task_directory.glob(f"{stem}.jsonl*"))
    if not paths:
        raise SentwiseError(f"{task_directory} has no {stem}.jsonl or {stem}.jsonl.gz")
    return _shuffle_problems(read_records(paths[0], _ANY_COLUMNS, parse_record))


def _build_task(name: str, spec: TaskSpec, problems: list[Problem], config: TaskConfig) -> LoadedTask:
    shot_count = spec.shots if config.shots is None else config.shots
    if spec.is_code:
        shot_count = 0
    if spec.train_split and shot_count:
        exemplars = _load_split(name, spec, spec.train_split, config.data)[:shot_count]
    else:
        exemplars = problems[:shot_count]
        problems = problems[shot_count:]
    if not problems:
        raise SentwiseError(f"task '{name}' has no items to evaluate with shots={shot_count}")
    few_shot_prefix, answer_spans = _format_exemplars(exemplars)
    # A chat model writes the whole function, which a stop sequence such as "\ndef" would truncate.
    stop_sequences = [] if config.chat and spec.is_code else list(spec.stop_sequences)
    rows = [problem._asdict() for problem in problems]
    harness_config = {
        "task": name,
        "custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(rows)},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": lambda row: few_shot_prefix + row["prompt"],
        "doc_to_target": lambda row: row["target"],
        "process_results": lambda row, outputs: spec.score_output(outputs[0], row["references"]),
        "metric_list": [{"metric": metric, "aggregation": "mean", "higher_is_better": True} for metric in spec.metrics],
        "generation_kwargs": {
            "until": stop_sequences,
            "do_sample": False,
            "max_gen_toks": config.max_tokens or spec.max_tokens,
        },
        "num_fewshot": 0,
    }
    return LoadedTask(ConfigurableTask(config=harness_config), spec.is_code, spec.is_answer_complete, answer_spans)


def _format_exemplars(exemplars: Sequence[Problem]) -> tuple[str, tuple[range, ...]]:
    """Return the text that precedes every item, and the character offsets of each answer in it."""
    text = ""
    answer_spans = []
    for exemplar in exemplars:
        text += f"{exemplar.prompt} "
        answer_spans.append(range(len(text), len(text) + len(exemplar.target)))
        text += f"{exemplar.target}\n\n"
    return text, tuple(answer_spans)


def _load_harness_tasks(name: str, config: TaskConfig) -> Iterator[LoadedTask]:
    try:
        manager = TaskManager(include_defaults=not name.endswith(".yaml"))
        tasks = manager.load([name.removeprefix("harness:")])["tasks"]
    except (KeyError, OSError) as error:
        raise SentwiseError(f"cannot load the task '{name}': {str(error)[:_MAX_ERROR_LENGTH]}") from None
    for task in tasks.values():
        is_code = bool(getattr(task, "UNSAFE_CODE", False))
        if is_code:
            _require_code_execution(name, config)
        if task.OUTPUT_TYPE == "loglikelihood_rolling":
            raise SentwiseError(f"task '{name}' has output_type 'loglikelihood_rolling', so it has no prompt to mark")
        default_shot_count = task.get_config("num_fewshot") or 0
        task.set_config("num_fewshot", default_shot_count if config.shots is None else config.shots)
        if task.OUTPUT_TYPE == "generate_until":
            _require_greedy_decoding(task)
            if config.max_tokens:
                task.set_config("generation_kwargs", {"max_gen_toks": config.max_tokens}, update=True)
        yield LoadedTask(task, is_code, answer_spans=None if task.get_config("num_fewshot") else ())


def _require_greedy_decoding(task: Task) -> None:
    """Raise unless `task` uses one greedy output per item, which the paired test requires."""
    options: dict[str, Any] = dict(normalize_gen_kwargs(task.get_config("generation_kwargs") or {}))
    unsupported_options = {
        name: value
        for name, value in options.items()
        if name not in _ALLOWED_GENERATION_OPTIONS and _DISABLED_OPTION_VALUES.get(name) != value
    }
    if options["do_sample"]:
        unsupported_options |= {name: options[name] for name in ("do_sample", "temperature") if name in options}
    if (task.get_config("repeats") or 1) > 1:
        unsupported_options["repeats"] = task.get_config("repeats")
    if unsupported_options:
        description = ", ".join(f"{name}: {value}" for name, value in unsupported_options.items())
        raise SentwiseError(
            f"task '{task.task_name}' sets {description}, but compare uses one greedy output per item and arm. "
            "Pass a copy of the task's YAML file without these options"
        )
