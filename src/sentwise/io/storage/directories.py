"""Atomic creation of local output directories."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.io.storage.atomic import name_capacity_errors, remove_on_exit
from sentwise.io.storage.locking import lock_directory
from sentwise.io.storage.manifests import MODEL_MANIFEST
from sentwise.io.storage.stale_paths import build_temporary_path, lock_temporary_path, remove_stale_paths

_PRIVATE_DIRECTORY_MODE = 0o700


def require_empty_directory(directory: Path) -> None:
    """Raise `SentwiseError` unless `directory` is absent or empty. Hidden temporary `.part` files are ignored."""
    if not directory.exists():
        return
    if not directory.is_dir() or any(not path.match(".*.part") for path in directory.iterdir()):
        raise SentwiseError(f"{directory} exists and is not an empty directory: choose another, or remove it first")


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a staging directory that becomes `directory` if the block succeeds.

    Raises:
        SentwiseError: If `directory` is not empty, or another process is creating it.
    """
    require_empty_directory(directory)
    directory = directory.resolve()
    with (
        lock_directory(directory, "new"),
        remove_on_exit(build_temporary_path(directory)) as temporary_directory,
        name_capacity_errors(directory),
        ExitStack() as stack,
    ):
        remove_stale_paths(directory)
        temporary_directory.mkdir(_PRIVATE_DIRECTORY_MODE)
        stack.enter_context(lock_temporary_path(temporary_directory))
        staging_directory = temporary_directory / "staging"
        staging_directory.mkdir()
        yield staging_directory
        require_empty_directory(directory)
        if directory.exists():
            # It may be a mount point or the working directory, so move the files into it, the manifest last.
            for path in sorted(staging_directory.iterdir(), key=lambda path: path.name == MODEL_MANIFEST):
                shutil.move(path, directory / path.name)
        else:
            staging_directory.rename(directory)
