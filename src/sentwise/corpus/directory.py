"""The output directory of a corpus run, on any fsspec filesystem."""

import json
from collections import Counter
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from sentwise.errors import SentwiseError
from sentwise.io.storage.filesystems import (
    format_display_name,
    is_local_filesystem,
    open_atomic_on_filesystem,
    resolve_filesystem,
)
from sentwise.io.storage.locking import LOCK_FILE_SUFFIX, lock_directory
from sentwise.io.storage.manifests import RUN_MANIFEST, parse_manifest
from sentwise.io.storage.migrations import Manifest

RUN_KIND = "corpus run"
_TEMPORARY_DIRECTORY = ".drafts"


class CorpusRunDirectory:
    """The files of a corpus run. A task is complete once its counts file, which it writes last, exists.

    data/ holds the shards, skipped/ the invalid records, counts/ each task's totals, fields/ the keys in each task's
    `meta`, errors/ the messages of failed tasks, and logs/ datatrove's files.

    Args:
        path_or_url: The directory.
    """

    def __init__(self, path_or_url: str) -> None:
        self.display_name = format_display_name(path_or_url)
        self.filesystem, self.root = resolve_filesystem(path_or_url)

    def get_path(self, relative_path: str) -> str:
        """Return the absolute path of `relative_path` on `self.filesystem`."""
        return f"{self.root}/{relative_path}"

    def list_names(self, subdirectory: str) -> list[str]:
        """Return the sorted entry names in `subdirectory`, which may be absent, or "" for the root."""
        self.filesystem.invalidate_cache()
        path = self.get_path(subdirectory).rstrip("/")
        if not self.filesystem.exists(path):
            return []
        return sorted(entry.rstrip("/").rpartition("/")[2] for entry in self.filesystem.ls(path, detail=False))

    def read_manifest(self) -> Manifest | None:
        """Return the stored manifest, or None for a new run. Raise if the directory holds unrelated files."""
        manifest_path = self.get_path(RUN_MANIFEST)
        if self.filesystem.isfile(manifest_path):
            return parse_manifest(self.filesystem.cat_file(manifest_path), self.display_name, RUN_KIND)
        if self.filesystem.isfile(self.root) or any(
            name != _TEMPORARY_DIRECTORY and not name.endswith(LOCK_FILE_SUFFIX) for name in self.list_names("")
        ):
            raise SentwiseError(
                f"{self.display_name} exists and is not an empty directory: choose another, or remove it first"
            )
        return None

    def acquire_lock(self) -> AbstractContextManager[None]:
        """Return a context manager that excludes other writers. Only the local filesystem supports locking."""
        return lock_directory(Path(self.root)) if is_local_filesystem(self.filesystem) else nullcontext()

    def open_atomic(self, relative_path: str) -> AbstractContextManager[IO[bytes]]:
        """Return a stream that writes `relative_path` atomically."""
        path = self.get_path(relative_path)
        return open_atomic_on_filesystem(self.filesystem, path, self.get_path(_TEMPORARY_DIRECTORY))

    def write_json(self, relative_path: str, value: object) -> None:
        """Write `value` to `relative_path` atomically, as JSON."""
        with self.open_atomic(relative_path) as stream:
            stream.write(json.dumps(value).encode())

    def read_json(self, relative_path: str) -> Any:
        """Return the parsed content of the JSON file `relative_path`."""
        return json.loads(self.filesystem.cat_file(self.get_path(relative_path)))

    def remove_file(self, relative_path: str) -> None:
        """Remove the file `relative_path` if it exists."""
        with suppress(FileNotFoundError):
            self.filesystem.rm_file(self.get_path(relative_path))

    def remove_temporary_files(self) -> None:
        """Remove the files of incomplete atomic writes."""
        for name in self.list_names(_TEMPORARY_DIRECTORY):
            self.remove_file(f"{_TEMPORARY_DIRECTORY}/{name}")

    def read_completed_counts(self) -> dict[int, Counter[str]]:
        """Return the counts of each complete task by rank. A task whose shard is missing is incomplete."""
        shard_ranks = {name.partition(".")[0] for name in self.list_names("data")}
        counts_by_rank = {}
        for name in self.list_names("counts"):
            rank = name.partition(".")[0]
            counts: Counter[str] = Counter(self.read_json(f"counts/{name}"))
            if rank in shard_ranks or not counts["rows"]:
                counts_by_rank[int(rank)] = counts
        return counts_by_rank
