"""Atomic writes to local files, and cleanup of temporary paths."""

import errno
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sentwise.errors import SentwiseError
from sentwise.io.storage.stale_paths import build_temporary_path, lock_temporary_path, remove_path, remove_stale_paths

_DESCRIPTOR_PATH = re.compile(r"/dev/(?P<stream>stdout|stderr)|/(?:dev|proc/self)/fd/(?P<descriptor>\d+)")
_STANDARD_DESCRIPTORS = {"stdout": 1, "stderr": 2}
_DEFAULT_FILE_MODE = 0o666
_CAPACITY_ERROR_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_temporary_paths: set[Path] = set()


@contextmanager
def remove_on_exit(path: Path) -> Iterator[Path]:
    """Remove the file or directory `path` when the block exits, or earlier on `remove_temporary_paths`."""
    _temporary_paths.add(path)
    try:
        yield path
    finally:
        remove_path(path)
        _temporary_paths.discard(path)


def remove_temporary_paths() -> None:
    """Remove the paths of all active `remove_on_exit` blocks, before the process exits without unwinding."""
    for path in _temporary_paths.copy():
        remove_path(path)


@contextmanager
def name_capacity_errors(name: Path | str) -> Iterator[None]:
    """Set `name` as the file name of an error for a full disk or a quota, which `write` raises without one."""
    try:
        yield
    except OSError as error:
        if error.errno in _CAPACITY_ERROR_CODES and error.filename is None:
            error.filename = str(name)
        raise


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a device or an open descriptor, which is written directly and not replaced."""
    return bool(_DESCRIPTOR_PATH.fullmatch(str(path))) or (path.exists() and not (path.is_file() or path.is_dir()))


def _open_stream(path: Path) -> BinaryIO:
    match = _DESCRIPTOR_PATH.fullmatch(str(path))
    if not match:
        return path.open("wb")
    # Duplicate the descriptor: reopening its path would truncate a file that the shell opened for appending.
    descriptor = _STANDARD_DESCRIPTORS[match["stream"]] if match["stream"] else int(match["descriptor"])
    return os.fdopen(os.dup(descriptor), "wb")


def _find_file_mode(*paths: Path | None) -> int | None:
    """Return the permission bits of the first of `paths` that is an existing file."""
    return next((stat.S_IMODE(path.stat().st_mode) for path in paths if path and path.is_file()), None)


@contextmanager
def open_atomic(path: Path, *, permissions_from: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a binary stream whose content atomically replaces `path` if the block succeeds.

    Args:
        path: The file to write. A pipe, device or descriptor is written directly.
        permissions_from: A file whose mode the new file gets, if it exists. The default is the mode of the old `path`.
    """
    if path.is_dir():
        raise SentwiseError(f"{path} is a directory: specify an output file")
    if is_stream(path):
        with name_capacity_errors(path), _open_stream(path) as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = _find_file_mode(permissions_from, path)
    opener = partial(os.open, mode=_DEFAULT_FILE_MODE if mode is None else mode)
    remove_stale_paths(path)
    with remove_on_exit(build_temporary_path(path)) as temporary_path, ExitStack() as stack:
        with name_capacity_errors(path), open(temporary_path, "xb", opener=opener) as stream:
            stack.enter_context(lock_temporary_path(temporary_path))
            if mode is not None:
                temporary_path.chmod(mode)
            yield stream
        temporary_path.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with open_atomic(path) as stream:
        stream.write(text.encode())


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` atomically, as indented JSON."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, default=str) + "\n")
