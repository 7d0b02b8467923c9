"""Names of temporary siblings of an output, and removal of those that a killed process left behind.

A process holds an advisory lock on its temporary path. The operating system releases the lock when the process dies.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

# A temporary name includes only this many characters of its target's name, to stay within filename length limits.
_MAX_PREFIX_LENGTH = 50
_TEMPORARY_NAME = re.compile(r"\..+\.[0-9a-z_]{8}\.part")


def build_temporary_path(target: Path) -> Path:
    """Return a unique hidden path in the directory of `target`."""
    return target.with_name(f"{_get_prefix(target)}{os.urandom(4).hex()}.part")


def _get_prefix(target: Path) -> str:
    return f".{target.name[:_MAX_PREFIX_LENGTH]}."


@contextmanager
def lock_temporary_path(path: Path) -> Iterator[bool]:
    """Lock the existing `path`, and yield True. Yield False if it is already locked or the system cannot lock it."""
    with ExitStack() as stack:
        is_acquired = False
        with suppress(OSError, ImportError):
            import fcntl  # Windows has no such module.

            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_acquired = True
        yield is_acquired


def remove_stale_paths(target: Path) -> None:
    """Remove the temporary files and directories of `target` that no process has locked."""
    for path in _list_temporary_paths(target.parent):
        if path.name.startswith(_get_prefix(target)):
            with lock_temporary_path(path) as is_stale, suppress(OSError):
                if is_stale:
                    remove_path(path)


@lru_cache
def _list_temporary_paths(directory: Path) -> tuple[Path, ...]:
    """The result is cached, since writing many files to one `directory` would otherwise take quadratic time."""
    with suppress(OSError):  # A directory can be writable but not readable.
        return tuple(path for path in directory.iterdir() if _TEMPORARY_NAME.fullmatch(path.name))
    return ()


def remove_path(path: Path) -> None:
    """Remove the file or directory `path` if it exists."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
