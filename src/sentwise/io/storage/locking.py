"""Advisory locks that restrict a local directory to one writer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.io.storage.atomic import remove_on_exit

LOCK_FILE_SUFFIX = "-lock.part"
_MAX_LOCK_PREFIX_LENGTH = 200


@contextmanager
def lock_directory(directory: Path, purpose: str = "run") -> Iterator[None]:
    """Hold an exclusive lock on `directory`, or raise `SentwiseError` if it is already locked for the same `purpose`.

    The operating system releases the lock of a killed process. On non-POSIX systems no lock is taken.
    """
    directory = directory.resolve()
    directory.parent.mkdir(parents=True, exist_ok=True)
    if os.name != "posix":
        yield
        return
    import fcntl

    lock_parent = directory.parent if os.access(directory.parent, os.W_OK) else directory
    lock_path = lock_parent / f".{directory.name[:_MAX_LOCK_PREFIX_LENGTH]}.{purpose}{LOCK_FILE_SUFFIX}"
    with lock_path.open("ab") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_acquired = os.path.samestat(os.fstat(lock_file.fileno()), lock_path.stat())
        except BlockingIOError, FileNotFoundError:
            is_acquired = False
        except OSError:  # Some cluster filesystems do not support flock.
            is_acquired = True
        if not is_acquired:
            raise SentwiseError(
                f"another process is writing to {directory}: wait for it to finish, or choose another directory"
            )
        with remove_on_exit(lock_path):
            yield
