"""A corpus run: plan the tasks once, run the incomplete ones, and verify that all have completed."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sentwise.batching import get_cpu_count
from sentwise.corpus.directory import RUN_KIND, CorpusRunDirectory
from sentwise.corpus.executors import ExecutorConfig, find_active_slurm_job, run_tasks
from sentwise.corpus.plan import Corpus, Plan
from sentwise.corpus.shards import ShardStep, add_meta_fields_to_first_shard
from sentwise.errors import SentwiseError, require_extra, require_positive
from sentwise.io.formats import FORMATS
from sentwise.io.readers import FilePartition
from sentwise.io.storage.discovery import is_excluded
from sentwise.io.storage.filesystems import format_display_name, resolve_filesystem
from sentwise.io.storage.manifests import RUN_MANIFEST, build_manifest, require_same_config
from sentwise.jobs.chunk import ChunkJob
from sentwise.jobs.job import Job
from sentwise.jobs.mark import MarkJob, filter_markable_sources
from sentwise.jobs.sentences import SentencesJob
from sentwise.jobs.split import SplitJob

logger = logging.getLogger(__name__)

# The default input size of a task, which bounds the work that a crash loses.
_DEFAULT_TASK_BYTES = 32 << 20
_MAX_DEFAULT_TASKS = 1000
# Starting a worker takes longer than segmenting, chunking or marking this much text.
_MIN_WORKER_POOL_BYTES = 8 << 20


def run_corpus(
    job: Job,
    inputs: str,
    output: str,
    *,
    tasks: int | None = None,
    executor_config: ExecutorConfig | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    output_format: str = "jsonl",
    exclude: Sequence[str] = (),
    follow_symlinks: bool = False,
) -> Counter[str]:
    """Start or resume a corpus run, and return the summed counts of its complete tasks.

    Args:
        job: Converts records to rows.
        inputs: A file, directory or glob, as a local path or an fsspec URL.
        output: The run directory, as a local path or an fsspec URL.
        tasks: The maximum number of shards. The default is one per 32 MB, and at least one per worker.
        executor_config: Where the tasks run. The default is local processes.
        format: The format of all input files. By default it is detected for each.
        encoding: The text encoding of the input.
        skip_invalid: Whether to store invalid records in skipped/ and continue, instead of raising.
        output_format: The suffix of the shards: "parquet", or "jsonl" with an optional compression suffix.
        exclude: Glob patterns of files and subdirectories to omit.
        follow_symlinks: Whether to follow symbolic links that lead out of the input directory, instead of raising.
    """
    require_positive(tasks=tasks)
    executor_config = executor_config or ExecutorConfig()
    corpus = Corpus(inputs, format, exclude, follow_symlinks=follow_symlinks)
    directory = CorpusRunDirectory(output)
    input_filesystem, input_root = resolve_filesystem(inputs)
    if input_filesystem == directory.filesystem and _is_within_input(directory.root, input_root, exclude):
        raise SentwiseError(f"{output} is inside the input, and would be read as part of it: choose another directory")
    if output_format == "parquet":
        require_extra("parquet", "writing Parquet")
    if isinstance(job, MarkJob):
        job = replace(job, as_documents=output_format == "parquet")
        corpus.set_sources(filter_markable_sources(list(corpus.sources.values())))
    if isinstance(job, ChunkJob) and (manifest := directory.read_manifest()):
        job = replace(job, include_table_header="table_header" in manifest["settings"])
    config = job.get_config() | {
        "input": format_display_name(inputs),
        "files": corpus.file_versions,
        "format": format,
        "encoding": encoding,
        "output_format": output_format,
    }
    with directory.acquire_lock():
        plan = _load_or_create_plan(directory, corpus, config, tasks, executor_config, by_line=job.by_line)
        step = ShardStep(
            job, corpus, directory, plan, encoding=encoding, skip_invalid=skip_invalid, output_format=output_format
        )
        if executor_config.executor == "local" and not executor_config.workers and _is_quick_run(job, corpus):
            executor_config = replace(executor_config, workers=1)
        return _run_incomplete_tasks(step, executor_config)


def _is_quick_run(job: Job, corpus: Corpus) -> bool:
    """Return whether this process would complete all tasks before a pool of workers could save any time."""
    return (
        isinstance(job, SentencesJob | ChunkJob | MarkJob)
        and corpus.total_bytes < _MIN_WORKER_POOL_BYTES
        and not any(FORMATS[source.format].is_converted for source in corpus.sources.values())
    )


def _is_within_input(directory: str, input_root: str, exclude: Sequence[str]) -> bool:
    """Return whether listing `input_root`, which may be a glob, would find the files of `directory`."""
    root = input_root.partition("/**")[0]
    if directory == root:
        return True
    return directory.startswith(f"{root}/") and not is_excluded(directory.removeprefix(f"{root}/"), exclude)


def _load_or_create_plan(
    directory: CorpusRunDirectory,
    corpus: Corpus,
    config: dict[str, Any],
    max_tasks: int | None,
    executor_config: ExecutorConfig,
    *,
    by_line: bool,
) -> Plan:
    """Return the stored plan if `config` matches the manifest. For a new run, build a plan and write the manifest."""
    if manifest := directory.read_manifest():
        stored_config = manifest["settings"]
        config = config | {"tasks": max_tasks or stored_config["tasks"]}
        require_same_config(stored_config, config, directory.display_name)
        return [[(path, FilePartition(*fields)) for path, fields in task] for task in manifest["plan"]]
    if max_tasks is None:
        worker_count = executor_config.workers or get_cpu_count()
        tasks_per_worker = max(math.ceil(corpus.total_bytes / (_DEFAULT_TASK_BYTES * worker_count)), 1)
        max_tasks = min(tasks_per_worker * worker_count, max(_MAX_DEFAULT_TASKS, worker_count))
    worker_count = executor_config.get_worker_count(max_tasks)
    plan = corpus.build_plan(max_tasks, worker_count, by_line=by_line, encoding=config["encoding"])
    directory.write_json(RUN_MANIFEST, build_manifest(RUN_KIND, settings=config | {"tasks": max_tasks}, plan=plan))
    return plan


def _run_incomplete_tasks(step: ShardStep, executor_config: ExecutorConfig) -> Counter[str]:
    """Run or submit the incomplete tasks of `step`, and return the summed counts of the complete ones."""
    directory = step.directory
    task_count = len(step.plan)
    completed = directory.read_completed_counts()
    if not step.skip_invalid and any(counts["skipped"] for counts in completed.values()):
        raise SentwiseError(
            f"{directory.display_name} has skipped invalid records (see its skipped/ directory): "
            "resume it with --on-error skip"
        )
    if len(completed) < task_count and (job_id := find_active_slurm_job(directory)):
        logger.info("Slurm job %s is still active: %d of %d tasks are complete", job_id, len(completed), task_count)
        return sum(completed.values(), Counter[str]())
    if incomplete_count := task_count - len(completed):
        if completed:
            logger.info("resuming: %d of %d tasks are complete", len(completed), task_count)
        _reset_incomplete_tasks(directory, set(completed))
        if isinstance(step.job, SplitJob):
            thread_count = executor_config.get_thread_count(incomplete_count)
            step.job = replace(step.job, splitter=step.job.splitter.with_threads(thread_count))
        try:
            run_tasks(step, task_count, directory, executor_config)
        finally:
            if executor_config.executor == "local":
                directory.remove_temporary_files()
        completed = directory.read_completed_counts()
    if len(completed) == task_count:
        add_meta_fields_to_first_shard(directory)
    elif executor_config.executor != "slurm":
        if error_files := directory.list_names("errors"):
            raise SentwiseError(directory.read_json(f"errors/{error_files[0]}"))
        raise SentwiseError(f"{task_count - len(completed)} tasks did not complete: run the same command to resume")
    return sum(completed.values(), Counter[str]())


def _reset_incomplete_tasks(directory: CorpusRunDirectory, completed_ranks: set[int]) -> None:
    """Synchronize datatrove's completion markers with `completed_ranks`, and remove old errors and temporary files."""
    marked_ranks = {int(name) for name in directory.list_names("logs/completions")}
    for rank in marked_ranks - completed_ranks:
        directory.remove_file(f"logs/completions/{rank:05d}")
    for rank in completed_ranks - marked_ranks:
        directory.write_json(f"logs/completions/{rank:05d}", None)
    for name in directory.list_names("errors"):
        logger.info("a previous attempt failed: %s", directory.read_json(f"errors/{name}"))
        directory.remove_file(f"errors/{name}")
    directory.remove_temporary_files()
