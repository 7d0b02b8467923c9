"""The commands that run one job in this process: sentences, split, quiz, chunk, mark, unmark and convert."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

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
from sentwise.cli.reporting import print_counts, print_removal
from sentwise.errors import escape_control_characters
from sentwise.io.conversion.report import listen_for_removals
from sentwise.io.documents import Fields
from sentwise.io.readers import Reader
from sentwise.io.writers import Output
from sentwise.jobs.job import Job
from sentwise.jobs.mark import MarkJob
from sentwise.jobs.outputs import stream_results
from sentwise.jobs.runner import OutputWriter, ReadConfig, run_job, write_output
from sentwise.jobs.text import TextJob
from sentwise.marking.messages import require_delimiter

if TYPE_CHECKING:
    from sentwise.jobs.split import SplitJob

# With Python's default interval, inference threads would spend most of their time waiting for the GIL.
_THREAD_SWITCH_INTERVAL_SECONDS = 2e-4

_io_options = options.combine_options(options.inputs, options.output_file, options.read_options)


@click.command()
@options.combine_options(_io_options, sentences_options)
def sentences(
    inputs: Sequence[str], output: Output, field: Fields | None, read_config: ReadConfig, job_options: SentencesOptions
) -> None:
    """Segment documents into sentences, and write one row per document."""
    _run_command(job_options.build_job(field), inputs, output, read_config, job_options.model_paths)


@click.command()
@options.combine_options(_io_options, split_options, options.threads)
def split(
    inputs: Sequence[str],
    output: Output,
    field: Fields | None,
    read_config: ReadConfig,
    job_options: SplitOptions,
    threads: int | None,
) -> None:
    """Split each factual sentence into a prefix and a tail, and write one row per fact."""
    writer = _print_facts if output is None and sys.stdout.isatty() else write_output
    _run_command(job_options.build_job(field, threads), inputs, output, read_config, job_options.model_paths, writer)


@click.command()
@options.combine_options(_io_options, quiz_options, options.threads)
def quiz(
    inputs: Sequence[str],
    output: Output,
    field: Fields | None,
    read_config: ReadConfig,
    job_options: QuizOptions,
    threads: int | None,
) -> None:
    """Generate questions about documents, and write one chat row per question."""
    from sentwise.jobs.quiz import write_questions

    job = job_options.build_job(field, threads)
    _run_command(job, inputs, output, read_config, job_options.model_paths, write_questions)
    for line in job.quizzer.skipped_sections.format_lines():
        click.echo(f"  {escape_control_characters(line)}", err=True)


@click.command()
@options.combine_options(options.inputs, chunk_options, options.output_file, options.read_options)
def chunk(
    inputs: Sequence[str], output: Output, field: Fields | None, read_config: ReadConfig, job_options: ChunkOptions
) -> None:
    """Divide documents into chunks for retrieval, and write one row per chunk.

    Section boundaries are preferred, then paragraph boundaries, then sentence boundaries.
    """
    _run_command(job_options.build_job(field), inputs, output, read_config, job_options.model_paths)


@click.command()
@options.combine_options(_io_options, mark_options)
def mark(
    inputs: Sequence[str], output: Output, field: Fields | None, read_config: ReadConfig, job_options: MarkOptions
) -> None:
    """Insert delimiters into texts or chat messages, preserving the input format.

    With several input files that are not all JSONL, -o must be a new directory.
    """
    _run_command(job_options.build_job(field), inputs, output, read_config, job_options.model_paths)


@click.command()
@options.combine_options(_io_options, options.delimiter)
def unmark(
    inputs: Sequence[str], output: Output, field: Fields | None, read_config: ReadConfig, delimiter: str
) -> None:
    """Remove delimiters, preserving the input format."""
    _run_command(MarkJob(None, field, require_delimiter(delimiter)), inputs, output, read_config)


@click.command()
@_io_options
@click.option("--list-removed", is_flag=True, help="Print each removed passage and the reason to standard error.")
def convert(
    inputs: Sequence[str], output: Output, field: Fields | None, read_config: ReadConfig, list_removed: bool
) -> None:
    """Extract the text of each document, to which all offsets refer.

    The output has one row per document, or is plain text if -o ends in .md or .txt.
    """
    with listen_for_removals(print_removal) if list_removed else nullcontext():
        _run_command(TextJob(field or "text"), inputs, output, read_config)


def _run_command[JobType: Job](
    job: JobType,
    inputs: Sequence[str],
    output: Output,
    read_config: ReadConfig,
    model_paths: Iterable[str] = (),
    writer: OutputWriter[JobType] = write_output,
) -> None:
    """Tune the interpreter for throughput, call `run_job` with these arguments, and print its counts."""
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_SECONDS)
    print_counts(run_job(job, inputs, output, read_config, model_paths=model_paths, writer=writer))


def _print_facts(job: SplitJob, readers: list[Reader], output: Output, counts: Counter[str]) -> None:
    """Print highlighted facts instead of rows, for a terminal."""
    from sentwise.report.terminal import format_fact_lines

    results = stream_results(readers, output, partial(job.iter_facts, counts=counts), sys.stdout.flush)
    sys.stdout.writelines(format_fact_lines(fact for _, facts in results for fact in facts))


COMMANDS = (sentences, split, quiz, chunk, mark, unmark, convert)
