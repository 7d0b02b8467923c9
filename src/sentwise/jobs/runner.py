"""Runs a job in this process: finds the inputs, handles invalid records and writes the output."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from sentwise.io.conversion.report import count_removals
from sentwise.io.error_handlers import ErrorHandler, SkippedRecordWriter, get_skipped_records_path, raise_error
from sentwise.io.readers import Reader
from sentwise.io.storage.atomic import open_atomic
from sentwise.io.storage.sources import Inputs, Source, find_sources
from sentwise.io.writers import Output, get_requested_format, open_output, resolve_output_format, write_rows
from sentwise.jobs.job import Job
from sentwise.jobs.mark import MarkJob, filter_markable_sources
from sentwise.jobs.outputs import get_local_path, protect_inputs, stream_results
from sentwise.jobs.progress import show_progress
from sentwise.jobs.rewriting import rewrite_files
from sentwise.jobs.text import TextJob

type OutputWriter[JobType] = Callable[[JobType, list[Reader], Output, Counter[str]], None]


@dataclass(frozen=True, kw_only=True)
class ReadConfig:
    """How input files are found and read.

    Attributes:
        format: The input format. The default is inferred from each file.
        encoding: The text encoding of the input files.
        exclude: Glob patterns of files and subdirectories to ignore.
        follow_symlinks: Whether to follow symbolic links that lead out of an input directory, instead of raising.
        on_error: "stop" raises at the first invalid record, and "skip" saves it and continues.
    """

    format: str | None = None
    encoding: str = "utf-8"
    exclude: Sequence[str] = ()
    follow_symlinks: bool = False
    on_error: str = "stop"

    def find_sources(self, inputs: Inputs) -> list[Source]:
        """Return a source for each file of `inputs`, which are files, directories, glob patterns or URLs."""
        return find_sources(inputs, self.format, exclude=self.exclude, follow_symlinks=self.follow_symlinks)


def create_reader(job: Job, source: Source, *, encoding: str, on_error: ErrorHandler, **reader_options: Any) -> Reader:
    """Return a reader of `source` for the records that `job` expects. The keywords are those of `Reader`."""
    return Reader(source, job.columns, encoding=encoding, on_error=on_error, by_line=job.by_line, **reader_options)


@contextmanager
def track_records(output: Output, on_error: str) -> Iterator[tuple[ErrorHandler, Counter[str]]]:
    """Yield the handler for invalid records, and a counter that receives the number of skipped records on exit.

    The counter also receives the number of passages that conversion removes.
    If `on_error` is "skip", invalid records go to a file next to a local `output`, or else to standard error.
    """
    counts: Counter[str] = Counter()
    output_path = get_local_path(output)
    skipped_path = get_skipped_records_path(output_path) if output_path else None
    with count_removals(counts), ExitStack() as stack:

        def open_skipped_stream() -> BinaryIO:
            if skipped_path is None:
                return sys.stderr.buffer
            return stack.enter_context(open_atomic(skipped_path, permissions_from=output_path))

        skipped_writer = SkippedRecordWriter(open_skipped_stream)
        yield skipped_writer if on_error == "skip" else raise_error, counts
    if skipped_path and not skipped_writer.record_count:
        skipped_path.unlink(missing_ok=True)  # An existing file describes the output that was just replaced.
    counts[f"skipped (kept in {skipped_path})" if skipped_path else "skipped"] = skipped_writer.record_count


def write_output(job: Job, readers: list[Reader], output: Output, counts: Counter[str]) -> None:
    """Write the results of `job` on `readers` to `output`, and add the job's statistics to `counts`."""
    if isinstance(job, MarkJob):
        rewrite_files(job, readers, output, counts)
        return
    is_plain_text = isinstance(job, TextJob) and get_requested_format(output) == "text"
    output_format = "text" if is_plain_text else resolve_output_format(output)
    with open_output(output) as stream:
        rows = stream_results(readers, output, lambda batch: job.iter_rows(batch, counts), stream.flush)
        if output_format != "text":
            write_rows(stream, rows, output_format, job.schema)
            return
        separator = ""
        for row in rows:
            stream.write((separator + row["text"]).encode())
            separator = "\n\n"


def run_job[JobType: Job](
    job: JobType,
    inputs: Sequence[str],
    output: Output,
    config: ReadConfig,
    *,
    model_paths: Iterable[str] = (),
    writer: OutputWriter[JobType] = write_output,
) -> Counter[str]:
    """Run a job, and return its statistics.

    Args:
        job: Converts records to rows.
        inputs: Files, directories, glob patterns or URLs. "-" is standard input.
        output: A path or URL, or None for standard output.
        config: How the inputs are found and read.
        model_paths: The files or directories of the job's models, which `output` must not overwrite.
        writer: Consumes the readers and writes the output.
    """
    is_mark_job = isinstance(job, MarkJob)
    sources = config.find_sources(inputs)
    if is_mark_job:
        sources = filter_markable_sources(sources)
    protect_inputs(output, sources, model_paths=model_paths)
    with track_records(output, config.on_error) as (error_handler, counts):
        counts["documents"] = 0
        readers = [
            create_reader(
                job, source, encoding=config.encoding, on_error=error_handler, preserve_formatting=is_mark_job
            )
            for source in sources
        ]
        with show_progress(readers, output):
            writer(job, readers, output, counts)
    return counts
