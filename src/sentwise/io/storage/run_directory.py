"""The resumable output directory of a training run or an experiment."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from sentwise.io.storage.atomic import write_json
from sentwise.io.storage.directories import require_empty_directory
from sentwise.io.storage.manifests import RUN_MANIFEST, read_manifest, require_same_config, write_manifest

logger = logging.getLogger(__name__)


class ProcessGroup(Protocol):
    """The processes of a distributed run. `accelerate.PartialState` implements this protocol."""

    @property
    def is_main_process(self) -> bool:
        """Whether this process has rank 0."""

    def wait_for_everyone(self) -> None:
        """Block until every process has reached this barrier."""


class _SingleProcessGroup:
    is_main_process = True

    def wait_for_everyone(self) -> None:
        """Return immediately, since there is no other process."""


@dataclass(frozen=True)
class RunDirectory:
    """A directory of artifacts, each of which is computed once and reused when the run resumes.

    In a distributed run, all processes must share the filesystem and call the methods in the same order.

    Attributes:
        path: The directory.
        is_resumed: Whether the directory already had a manifest when it was opened.
        process_group: The processes that share the directory.
    """

    path: Path
    is_resumed: bool
    process_group: ProcessGroup

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        kind: str,
        config: Mapping[str, Any],
        *,
        process_group: ProcessGroup | None = None,
    ) -> Self:
        """Create a run directory, or resume an existing one.

        Args:
            path: An absent or empty directory, or that of an earlier run.
            kind: The kind of run, a key of `migrations.MIGRATIONS`.
            config: The options and input fingerprints that determine the results. run.json stores them as `settings`.
            process_group: The processes of a distributed run. The default is this process alone.

        Raises:
            SentwiseError: If `path` holds other files, another kind of run, or a run with a different `config`.
        """
        directory = Path(path)
        manifest_path = directory / RUN_MANIFEST
        run = cls(directory, manifest_path.exists(), process_group or _SingleProcessGroup())
        # Every process validates, so that none is left waiting at a barrier after an error.
        if run.is_resumed:
            require_same_config(read_manifest(manifest_path, kind)["settings"], config, str(directory))
        else:
            require_empty_directory(directory)
        if run.is_resumed and run.is_main_process:
            logger.info("resuming %s", directory)
        run.ensure_artifact(RUN_MANIFEST, lambda path: write_manifest(path, kind, settings=dict(config)))
        return run

    @property
    def is_main_process(self) -> bool:
        """Whether this process writes the artifacts."""
        return self.process_group.is_main_process

    def ensure_artifact(
        self, relative_path: str | Path, create: Callable[[Path], object], *, on_all_processes: bool = False
    ) -> Path:
        """Return the path of an artifact, after creating the artifact if it does not exist.

        Args:
            relative_path: The file or directory, relative to `self.path`.
            create: Writes the artifact to the path that it receives, whose parent exists. It must write atomically,
                since an existing path counts as complete.
            on_all_processes: Whether every process calls `create`, as distributed training requires. By default
                only the main process does.
        """
        path = self.path / relative_path
        is_missing = not path.exists()
        # No process may create the artifact until all have tested for it.
        self.process_group.wait_for_everyone()
        if is_missing and (on_all_processes or self.is_main_process):
            path.parent.mkdir(parents=True, exist_ok=True)
            create(path)
        self.process_group.wait_for_everyone()
        return path

    def load_or_compute_json(
        self, relative_path: str | Path, compute: Callable[[], Any], *, on_all_processes: bool = False
    ) -> Any:
        """Return the content of a JSON artifact, after computing and storing it if it does not exist.

        The value is always read from the file, so it is the same in every process and after resuming.

        Args:
            relative_path: The JSON file, relative to `self.path`.
            compute: Returns the value. Only the result of the main process is stored.
            on_all_processes: Whether every process calls `compute`. By default only the main process does.
        """

        def write_result(path: Path) -> None:
            result = compute()
            if self.is_main_process:
                write_json(path, result)

        path = self.ensure_artifact(relative_path, write_result, on_all_processes=on_all_processes)
        return json.loads(path.read_bytes())
