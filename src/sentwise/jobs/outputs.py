"""Checks and buffering that depend on the kind of output: a local path, a URL or a pipe."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.io.error_handlers import get_skipped_records_path
from sentwise.io.readers import Reader
from sentwise.io.storage.atomic import is_stream
from sentwise.io.storage.filesystems import is_url
from sentwise.io.storage.sources import Source, require_output_is_not_input
from sentwise.io.writers import Output


def get_local_path(output: Output) -> Path | None:
    """Return `output` as a path if it is a local file or directory, and None for a stream or URL."""
    if output is None or str(output) == "-" or is_url(output) or is_stream(Path(output)):
        return None
    return Path(output)


def protect_inputs(
    output: Output, sources: Sequence[Source], *, model_paths: Iterable[str] = (), writes_skipped_records: bool = True
) -> None:
    """Raise `SentwiseError` if writing `output` would overwrite a file that the command reads.

    Args:
        output: The command's output.
        sources: The input files.
        model_paths: The files or directories of the command's models and tokenizers.
        writes_skipped_records: Also check the skipped-records file that accompanies `output`.
    """
    require_output_is_not_input(output, sources)
    path = get_local_path(output)
    if path is None:
        return
    if writes_skipped_records:
        require_output_is_not_input(get_skipped_records_path(path), sources)
    if path.is_file() and any(path.resolve().is_relative_to(Path(model).resolve()) for model in model_paths):
        raise SentwiseError(f"{output} is also an input: write to another file")


def stream_results[Result](
    readers: list[Reader],
    output: Output,
    process: Callable[[list[Reader]], Iterable[Result]],
    flush: Callable[[], object],
) -> Iterator[Result]:
    """Yield the results of `process` on `readers`.

    If an input and `output` are both pipes, call `flush` whenever the input has no more data available.
    """
    if get_local_path(output) or is_url(output) or all(reader.source.size is not None for reader in readers):
        yield from process(readers)
        return
    for reader in readers:
        batches = reader.iter_available_batches() if reader.source.size is None else [None]
        for _ in batches:
            yield from process([reader])
            flush()
