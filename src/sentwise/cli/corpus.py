"""The `corpus` commands, which run a job in shards."""

from dataclasses import dataclass

import click

from sentwise.cli import options
from sentwise.cli.job_options import (
    ChunkOptions,
    MarkOptions,
    QuizOptions,
    SentencesOptions,
    SplitOptions,
    chunk_options,
    mark_options,
    quiz_options,
    sentences_options,
    split_options,
)
from sentwise.cli.reporting import print_counts
from sentwise.io.documents import Fields
from sentwise.jobs.job import Job
from sentwise.jobs.runner import ReadConfig


@dataclass(frozen=True, kw_only=True)
class _CorpusOptions:
    """The input, output and executor of a corpus run."""

    inputs: str
    output: str
    output_format: str
    tasks: int | None
    executor: str
    workers: int | None
    cpus_per_task: int
    ray_address: str | None
    partition: str | None
    time: str
    sbatch: tuple[str, ...]


_corpus_options = options.group_options(
    "corpus_options",
    _CorpusOptions,
    click.argument("inputs", metavar="DIRECTORY"),
    click.option(
        "-o",
        "--output",
        required=True,
        metavar="DIR",
        help="Rows are written to DIR/data/. The input and the output may be fsspec URLs.",
    ),
    click.option(
        "--output-format",
        type=click.Choice(["jsonl", "jsonl.gz", "jsonl.zst", "jsonl.bz2", "jsonl.xz", "parquet"]),
        default="jsonl",
    ),
    click.option("--tasks", type=int, help="Number of shards. Default: one per 32 MB, and at least one per worker."),
    click.option("--executor", type=click.Choice(["local", "ray", "slurm"]), default="local"),
    click.option("--workers", type=int, help="Concurrent tasks. Default: up to one per CPU core, or all on a cluster."),
    click.option("--cpus-per-task", default=1, help="CPUs to request for each Ray or Slurm task."),
    click.option("--ray-address", help="Address of the Ray cluster. Default: RAY_ADDRESS."),
    click.option("--partition", help="Slurm partition."),
    click.option("--time", default="04:00:00", help="Slurm time limit per task."),
    click.option("--sbatch", multiple=True, metavar="NAME=VALUE", help="Additional #SBATCH option. Repeatable."),
)


@click.group()
def corpus() -> None:
    """Process a whole corpus in shards. Rerun the same command to resume."""


@corpus.command()
@options.combine_options(_corpus_options, options.read_options, sentences_options)
def sentences(
    corpus_options: _CorpusOptions, field: Fields | None, read_config: ReadConfig, job_options: SentencesOptions
) -> None:
    """Segment documents into sentences, and write one row per document."""
    _run_sharded_job(job_options.build_job(field), corpus_options, read_config)


@corpus.command()
@options.combine_options(_corpus_options, options.read_options, split_options)
def split(
    corpus_options: _CorpusOptions, field: Fields | None, read_config: ReadConfig, job_options: SplitOptions
) -> None:
    """Split each factual sentence into a prefix and a tail, and write one row per fact."""
    _run_sharded_job(job_options.build_job(field), corpus_options, read_config)


@corpus.command()
@options.combine_options(_corpus_options, options.read_options, quiz_options)
def quiz(
    corpus_options: _CorpusOptions, field: Fields | None, read_config: ReadConfig, job_options: QuizOptions
) -> None:
    """Generate questions about documents, and write one chat row per question."""
    _run_sharded_job(job_options.build_job(field, threads=1), corpus_options, read_config)


@corpus.command()
@options.combine_options(_corpus_options, options.read_options, chunk_options)
def chunk(
    corpus_options: _CorpusOptions, field: Fields | None, read_config: ReadConfig, job_options: ChunkOptions
) -> None:
    """Divide documents into chunks, and write one row per chunk."""
    _run_sharded_job(job_options.build_job(field), corpus_options, read_config)


@corpus.command()
@options.combine_options(_corpus_options, options.read_options, mark_options)
def mark(
    corpus_options: _CorpusOptions, field: Fields | None, read_config: ReadConfig, job_options: MarkOptions
) -> None:
    """Insert delimiters into each record."""
    _run_sharded_job(job_options.build_job(field), corpus_options, read_config)


def _run_sharded_job(job: Job, corpus_options: _CorpusOptions, read_config: ReadConfig) -> None:
    from sentwise.corpus.executors import ExecutorConfig
    from sentwise.corpus.run import run_corpus

    executor_config = ExecutorConfig(
        executor=corpus_options.executor,
        workers=corpus_options.workers,
        cpus_per_task=corpus_options.cpus_per_task,
        ray_address=corpus_options.ray_address,
        partition=corpus_options.partition,
        time=corpus_options.time,
        sbatch=corpus_options.sbatch,
    )
    counts = run_corpus(
        job,
        corpus_options.inputs,
        corpus_options.output,
        tasks=corpus_options.tasks,
        executor_config=executor_config,
        format=read_config.format,
        encoding=read_config.encoding,
        skip_invalid=read_config.on_error == "skip",
        output_format=corpus_options.output_format,
        exclude=read_config.exclude,
        follow_symlinks=read_config.follow_symlinks,
    )
    print_counts(counts)


COMMANDS = (corpus,)
