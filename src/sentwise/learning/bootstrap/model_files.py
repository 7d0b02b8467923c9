"""Copying a splitter's files between model directories."""

import shutil
from pathlib import Path

from sentwise.facts.spans import SPANS_SUBDIRECTORY
from sentwise.io.storage.atomic import open_atomic
from sentwise.io.storage.manifests import MODEL_MANIFEST, RUN_MANIFEST

REPORT_FILE_NAME = "report.json"


def copy_file_atomically(source: Path, destination: Path) -> None:
    """Copy the file `source` to `destination`, which is replaced atomically."""
    with source.open("rb") as source_file, open_atomic(destination) as destination_file:
        shutil.copyfileobj(source_file, destination_file)


def copy_splitter(source_directory: Path, destination_directory: Path) -> None:
    """Copy the model files of `source_directory`, but not those of a bootstrap run, to `destination_directory`.

    The manifest is copied last, so an interrupted copy does not load as a model.
    """
    paths = filter(Path.is_file, [*source_directory.glob(f"{SPANS_SUBDIRECTORY}/*"), *source_directory.iterdir()])
    for path in sorted(paths, key=lambda path: path == source_directory / MODEL_MANIFEST):
        if path.suffix != ".jsonl" and path.name not in (RUN_MANIFEST, REPORT_FILE_NAME):
            copy_file_atomically(path, destination_directory / path.relative_to(source_directory))
