"""Resolution of input files, directories, globs, URLs and standard input into sources with known formats."""

import io
import logging
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from sentwise.errors import SentwiseError, require_extra
from sentwise.io.formats import FORMATS, detect_format_from_content, get_format_by_suffix
from sentwise.io.storage.compression import (
    CorruptDataError,
    decompress_stream,
    make_peekable,
    strip_compression_suffix,
)
from sentwise.io.storage.discovery import FileInfo, build_symlink_error, find_files
from sentwise.io.storage.filesystems import format_display_name, is_local_filesystem, is_url, resolve_filesystem

logger = logging.getLogger(__name__)

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_PEEK_SIZE = 1024
_STDIN_BUFFER_SIZE = 1 << 16


@dataclass(frozen=True)
class Source:
    """An input file or pipe.

    Attributes:
        name: The display name, for ids and messages.
        relative_path: The path relative to the input directory, or the base name of a file that was named directly.
        format: A key of `FORMATS`, or "" until the format is detected.
        size: The stored size in bytes, or None for a pipe.
        opener: Opens the stored bytes.
        identity: A value that is equal for all paths to the same file, such as its device and inode.
        version: An ETag, hash or modification time.
        is_discovered: Whether the file was found in a directory or by a glob, and not named directly.
        forbidden_target: The real path if a symbolic link leads out of the input directory and must not be followed.
    """

    name: str
    relative_path: str
    format: str
    size: int | None
    opener: Callable[[], AbstractContextManager[Any]] = field(repr=False)
    identity: object = field(default=None, repr=False)
    version: str = ""
    is_discovered: bool = False
    forbidden_target: str = ""

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], io.BufferedReader]]:
        """Yield the stream of stored bytes and the stream of decompressed content."""
        with self.opener() as raw_stream:
            yield raw_stream, decompress_stream(raw_stream)

    def peek_bytes(self) -> bytes:
        """Return the first decompressed bytes without consuming them, or b"" if the data is corrupt."""
        with suppress(CorruptDataError), self.open() as (_, content):
            return content.peek(_PEEK_SIZE)
        return b""


def get_format_suffix(name: str) -> str:
    """Return the lowercase suffix of the file `name`, ignoring any compression suffix."""
    return PurePosixPath(strip_compression_suffix(format_display_name(name))).suffix.lower()


def infer_format_from_name(name: str) -> str | None:
    """Return the format that the suffix of the file `name` specifies, if any."""
    return get_format_by_suffix(get_format_suffix(name))


def find_sources(
    inputs: Inputs,
    format: str | None = None,
    *,
    exclude: Sequence[str] = (),
    include_converted: bool = True,
    follow_symlinks: bool = False,
) -> list[Source]:
    """Return a source for each input file.

    Args:
        inputs: Files, directories, globs, URLs, or "-" for standard input. Directories and globs contribute only
            their files of known formats.
        format: The format of all files. By default it is detected for each.
        exclude: Glob patterns of files and subdirectories to omit.
        include_converted: Whether directories and globs contribute converted formats such as HTML and PDF.
        follow_symlinks: Whether to follow symbolic links that lead out of an input directory, instead of raising.
    """
    sources = []
    for input_path in _iter_input_paths(inputs):
        display_name = format_display_name(os.fspath(input_path))
        candidates = _expand_input(input_path, exclude, follow_symlinks)
        sources += assign_formats(candidates, display_name, format, include_converted=include_converted)
    return sources


def _expand_input(input_path: str | os.PathLike[str], exclude: Sequence[str], follow_symlinks: bool) -> list[Source]:
    if input_path == "-":
        return [_build_pipe_source("stdin", "stdin", _open_stdin())]
    path = Path(input_path)
    if is_url(os.fspath(input_path)) or path.is_dir() or not path.exists():
        return list(map(build_file_source, find_files(os.fspath(input_path), exclude, follow_symlinks=follow_symlinks)))
    display_name = format_display_name(str(path))
    if path.is_file():
        status = path.stat()
        return [Source(display_name, path.name, "", status.st_size, partial(path.open, "rb"), _get_identity(status))]
    return [_build_pipe_source(display_name, path.name, path.open("rb"))]


def build_file_source(file: FileInfo) -> Source:
    """Return the source for `file`, without a format."""
    if is_local_filesystem(file.filesystem):
        identity = _get_identity(Path(file.path).stat())
    else:
        identity = file.filesystem.unstrip_protocol(file.path)
    is_discovered = file.relative_path != "."
    relative_path = file.relative_path if is_discovered else file.display_name.rpartition("/")[2]
    return Source(
        file.display_name,
        relative_path,
        "",
        file.size,
        file.open,
        identity,
        file.version,
        is_discovered,
        file.forbidden_target,
    )


def assign_formats(
    sources: list[Source], input_name: str, format: str | None, *, include_converted: bool = True
) -> list[Source]:
    """Return the readable `sources` with their formats set, and log a warning for the others.

    `input_name` is the display name of the input that they came from. See `find_sources` for the other parameters.
    """
    readable: list[Source] = []
    unknown_paths: list[str] = []
    for source in sources:
        source_format = format or _detect_format(source)
        if not source_format or (
            source.is_discovered and not include_converted and FORMATS[source_format].is_converted
        ):
            unknown_paths.append(source.relative_path)
            continue
        if source.forbidden_target:
            raise build_symlink_error(source.name, source.forbidden_target)
        readable.append(replace(source, format=source_format))
    first_name_by_extra = {FORMATS[source.format].extra: source.name for source in reversed(readable)}
    for extra, name in first_name_by_extra.items():
        if extra:
            require_extra(extra, name)
    if not readable:
        raise SentwiseError(f"{input_name} contains no file of a known format ({', '.join(FORMATS)}): see --format")
    if unknown_paths:
        message = "%s: skipped %d files of unknown formats, such as %s"
        logger.warning(message, input_name, len(unknown_paths), format_display_name(unknown_paths[0]))
    return readable


def _detect_format(source: Source) -> str | None:
    """Detect the format by suffix, then by content. A discovered file is sniffed only if it has no real suffix."""
    if format := infer_format_from_name(source.name):
        return format
    if not source.is_discovered:
        return detect_format_from_content(source.peek_bytes()) or "text"
    suffix = get_format_suffix(source.name)
    return None if suffix and not suffix[1:].isdigit() else detect_format_from_content(source.peek_bytes())


def require_output_is_not_input(output: Path | str | None, sources: Iterable[Source]) -> None:
    """Raise `SentwiseError` if `output` is the same file as one of `sources`. None and "-" mean standard output."""
    identity = _find_output_identity(output)
    if identity and any(source.identity == identity for source in sources):
        output_name = format_display_name(str(output or "the output"))
        raise SentwiseError(f"{output_name} is also an input: write to another file")


def _find_output_identity(output: Path | str | None) -> object:
    if is_url(output):
        filesystem, output = resolve_filesystem(str(output))
        if not is_local_filesystem(filesystem):
            return filesystem.unstrip_protocol(output)
    with suppress(OSError):
        if output is None or str(output) == "-":
            return _get_identity(os.fstat(sys.stdout.fileno()))
        return _get_identity(Path(output).stat())
    return None


def _get_identity(status: os.stat_result) -> object:
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _open_stdin() -> IO[bytes]:
    """Open a separate stream on stdin, because the interpreter cannot exit while a thread blocks on `sys.stdin`."""
    try:
        return open(sys.stdin.fileno(), "rb", _STDIN_BUFFER_SIZE, closefd=False)
    except OSError:
        return sys.stdin.buffer


def _build_pipe_source(name: str, relative_path: str, stream: IO[bytes]) -> Source:
    """Return a source that keeps `stream` open, because a pipe can be read only once."""
    identity = None
    with suppress(OSError):
        identity = _get_identity(os.fstat(stream.fileno()))
    content = decompress_stream(make_peekable(stream))
    return Source(name, relative_path, "", None, lambda: nullcontext(content), identity)


def format_input_names(inputs: Inputs) -> str:
    """Return the names of `inputs` for a message, without the credentials of a URL."""
    return ", ".join(format_display_name(os.fspath(path)) for path in _iter_input_paths(inputs))


def _iter_input_paths(inputs: Inputs) -> Iterable[str | os.PathLike[str]]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else inputs
