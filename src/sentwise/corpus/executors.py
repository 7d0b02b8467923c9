"""The local, Ray and Slurm executors of datatrove, configured for a corpus run."""

import gc
import logging
import multiprocessing
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from datatrove.executor import LocalPipelineExecutor, RayPipelineExecutor, SlurmPipelineExecutor
from datatrove.pipeline.base import PipelineStep
from datatrove.utils.logging import logger as datatrove_logger
from tqdm import tqdm

from sentwise.batching import get_cpu_count
from sentwise.corpus.directory import CorpusRunDirectory
from sentwise.errors import SentwiseError, require_extra, require_positive

logger = logging.getLogger(__name__)

_SLURM_JOB_FILE = "slurm_job.json"
# Set by `_initialize_worker` in each process of the local pool.
_worker_executor: _LocalExecutor


@dataclass(frozen=True, kw_only=True)
class ExecutorConfig:
    """Where tasks run. No field affects the rows, so all may change when a run resumes.

    Attributes:
        executor: "local", "ray" or "slurm".
        workers: The maximum number of concurrent tasks. The default is all on a cluster, and locally the CPU count,
            or one for a small corpus.
        cpus_per_task: The CPUs requested for each Ray or Slurm task.
        ray_address: The address of the Ray cluster. The default is the RAY_ADDRESS environment variable.
        partition: The Slurm partition.
        time: The Slurm time limit of one task.
        sbatch: Additional #SBATCH options, each as NAME=VALUE.
    """

    executor: str = "local"
    workers: int | None = None
    cpus_per_task: int = 1
    ray_address: str | None = None
    partition: str | None = None
    time: str = "04:00:00"
    sbatch: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_positive(workers=self.workers, cpus_per_task=self.cpus_per_task)
        if self.executor not in ("local", "ray", "slurm"):
            raise SentwiseError(f"executor must be local, ray or slurm, got '{self.executor}'")
        if self.executor == "slurm" and not (self.partition and shutil.which("sbatch")):
            raise SentwiseError("the slurm executor requires --partition, and sbatch on PATH")
        if self.executor == "ray":
            require_extra("ray", "the ray executor")

    def get_worker_count(self, task_count: int) -> int:
        """Return how many of `task_count` tasks may run concurrently."""
        default_worker_count = get_cpu_count() if self.executor == "local" else task_count
        return min(self.workers or default_worker_count, task_count)

    def get_thread_count(self, task_count: int) -> int:
        """Return the number of threads for each worker when `task_count` tasks remain."""
        if self.executor != "local":
            return self.cpus_per_task
        return max(get_cpu_count() // self.get_worker_count(task_count), 1)


def run_tasks(step: PipelineStep, task_count: int, directory: CorpusRunDirectory, config: ExecutorConfig) -> None:
    """Run `step` for each of `task_count` ranks without a completion marker in `directory`. Slurm only submits them."""
    executor_options = {
        "pipeline": [step],
        "tasks": task_count,
        "workers": config.get_worker_count(task_count),
        "logging_dir": (directory.get_path("logs"), directory.filesystem),
    }
    datatrove_logger.disable("datatrove")
    try:
        if config.executor == "slurm":
            _submit_slurm_job(executor_options, directory, config)
        elif config.executor == "ray":
            _run_on_ray(executor_options, config)
        else:
            _LocalExecutor(**executor_options).run()
    finally:
        datatrove_logger.enable("datatrove")


def _run_on_ray(executor_options: dict[str, Any], config: ExecutorConfig) -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    if not ray.is_initialized():
        address = config.ray_address or os.environ.get("RAY_ADDRESS")
        if not address:
            raise SentwiseError("pass --ray-address or set RAY_ADDRESS. For one machine, use the local executor")
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    RayPipelineExecutor(**executor_options, cpus_per_task=config.cpus_per_task, mem_per_cpu_gb=1).run()


def _submit_slurm_job(executor_options: dict[str, Any], directory: CorpusRunDirectory, config: ExecutorConfig) -> None:
    for value in (directory.get_path("logs"), config.partition or "", config.time, *config.sbatch):
        if shlex.quote(value) != value:  # datatrove interpolates these values into its script without quoting.
            raise SentwiseError(f"{value!r} is not valid in a Slurm script: remove spaces and shell metacharacters")
    sbatch_options = {}
    for option in config.sbatch:
        name, _, value = option.lstrip("-").partition("=")
        sbatch_options[name] = value
    executor = _SlurmExecutor(
        **executor_options,
        time=config.time,
        partition=config.partition,
        cpus_per_task=config.cpus_per_task,
        job_name="sentwise",
        qos=None,
        env_command=f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"',
        sbatch_args=sbatch_options,
    )
    try:
        executor.launch_job()  # Inside any array job, `run` would execute a task instead of submitting the job.
    except subprocess.CalledProcessError as error:
        raise SentwiseError(f"sbatch rejected the job (exit status {error.returncode})") from None
    directory.write_json(f"logs/{_SLURM_JOB_FILE}", str(executor.job_id))
    logger.info("submitted Slurm job %s. After it ends, run this command again to verify it", executor.job_id)


def find_active_slurm_job(directory: CorpusRunDirectory) -> str | None:
    """Return the id of the last job submitted for `directory`, if any of its tasks is pending or running."""
    if _SLURM_JOB_FILE not in directory.list_names("logs"):
        return None
    job_id = directory.read_json(f"logs/{_SLURM_JOB_FILE}")
    if shutil.which("squeue"):
        command = ["squeue", "--noheader", f"--jobs={job_id}", "--format=%i"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == 0 or "Invalid job id" in result.stderr:  # Slurm purges a job soon after it ends.
            return job_id if result.stdout.strip() else None
    raise SentwiseError(
        f"squeue cannot report the state of Slurm job {job_id}. "
        f"If the job has ended, remove {directory.display_name}/logs/{_SLURM_JOB_FILE}"
    )


class _SlurmExecutor(SlurmPipelineExecutor):
    def get_sbatch_args(self, max_array: int = 1) -> dict[str, Any]:
        """Drop the default `mem-per-cpu` if the user set another memory option, since Slurm accepts only one."""
        options = super().get_sbatch_args(max_array)
        if {"mem", "mem-per-gpu"} & set(options) and "mem-per-cpu" not in self._sbatch_args:
            del options["mem-per-cpu"]
        return options

    def launch_merge_stats(self) -> None:
        """Skip datatrove's job that merges statistics, since the run directory stores the counts."""


class _LocalExecutor(LocalPipelineExecutor):
    """Replaces datatrove's pool, which hangs when a worker is killed and reloads the pipeline for each task."""

    def run(self) -> None:
        ranks = self.get_incomplete_ranks()
        track_progress = partial(
            tqdm, total=self.tasks, initial=self.tasks - len(ranks), unit="task", disable=None, leave=False
        )
        if self.workers == 1 or len(ranks) == 1:
            for rank in track_progress(ranks):
                self._run_for_rank(rank)
            return
        existing_children = set(multiprocessing.active_children())
        worker_arguments = (self, gc.get_threshold())
        pool = ProcessPoolExecutor(
            self.workers, multiprocessing.get_context("spawn"), _initialize_worker, worker_arguments
        )
        try:
            # Ctrl-C signals the whole process group, and a worker that is still starting would print a traceback.
            with _block_signal(signal.SIGINT):
                futures = [pool.submit(_run_worker_task, rank) for rank in ranks]
            for future in track_progress(as_completed(futures)):
                future.result()
        except KeyboardInterrupt:
            for worker in set(multiprocessing.active_children()) - existing_children:
                worker.kill()
            raise
        except BrokenProcessPool:
            raise SentwiseError("a worker was killed, possibly out of memory: run the same command to resume") from None
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _block_signal(signal_number: int) -> Iterator[None]:
    """Block `signal_number` in this thread. Processes started within the block inherit the signal mask."""
    if os.name != "posix":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal_number})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _exit_after_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _initialize_worker(executor: _LocalExecutor, gc_thresholds: tuple[int, ...]) -> None:
    global _worker_executor
    gc.set_threshold(*gc_thresholds)
    datatrove_logger.disable("datatrove")
    threading.Thread(target=_exit_after_parent, daemon=True).start()
    _worker_executor = executor


def _run_worker_task(rank: int) -> None:
    _worker_executor._run_for_rank(rank)
