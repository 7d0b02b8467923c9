"""The output of a `MarkJob`, which keeps the format and formatting of its input files."""

from collections import Counter
from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.io.readers import Reader
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.io.writers import Output, get_requested_format, open_output
from sentwise.jobs.mark import MarkJob
from sentwise.jobs.outputs import get_local_path, stream_results


def rewrite_files(job: MarkJob, readers: list[Reader], output: Output, counts: Counter[str]) -> None:
    """Write the files of `readers` to `output` with the edits of `job`, and add its statistics to `counts`.

    `output` is a directory if it ends in a slash, or if there are several inputs and its name implies no format.
    Otherwise it is one file, into which only JSONL inputs can be concatenated.
    """
    input_formats = {reader.source.format for reader in readers}
    requested_format = get_requested_format(output)
    has_multiple_inputs = len(readers) > 1 or readers[0].source.is_discovered
    local_path = get_local_path(output)
    if local_path and (str(output).endswith("/") or (has_multiple_inputs and not requested_format)):
        _rewrite_to_directory(job, readers, local_path, counts)
    elif len(readers) > 1 and input_formats != {"jsonl"}:
        raise SentwiseError(
            f"only jsonl files can be concatenated, got {', '.join(sorted(input_formats))}: pass a new directory as -o"
        )
    elif requested_format and requested_format not in input_formats:
        raise SentwiseError(f"the output keeps the input's format, {input_formats.pop()}, so -o cannot be {output}")
    else:
        _rewrite_to_file(job, readers, output, counts)


def _rewrite_to_directory(job: MarkJob, readers: list[Reader], output_directory: Path, counts: Counter[str]) -> None:
    for relative_path, count in Counter(reader.source.relative_path for reader in readers).items():
        if count > 1:
            raise SentwiseError(f"{count} inputs are named {relative_path}: pass their common parent directory instead")
    with create_directory_atomically(output_directory) as directory:
        for reader in readers:
            _rewrite_to_file(job, [reader], directory / reader.source.relative_path, counts)


def _rewrite_to_file(job: MarkJob, readers: list[Reader], output: Output, counts: Counter[str]) -> None:
    with open_output(output) as stream:
        for reader in readers:
            edits = stream_results([reader], output, lambda batch: job.iter_edits(batch[0], counts), stream.flush)
            changes = ((record.raw, record.value, new_value) for record, new_value, _ in edits)
            reader.format_reader.rewrite_file(stream, changes, job.delimiter, is_concatenated=len(readers) > 1)
