"""An index's directory: a manifest that never changes, and a database that each update replaces atomically."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.io.storage.atomic import open_atomic
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest, write_manifest
from sentwise.retrieval.database import DATABASE_FILE_NAME, connect_database
from sentwise.retrieval.embeddings import EmbeddingModel

INDEX_FILE_NAMES = (MODEL_MANIFEST, DATABASE_FILE_NAME)
_MANIFEST_KIND = "index"


class RecordedModel(NamedTuple):
    """The embedding model of a stored index. The field names are the keys in the manifest.

    Attributes:
        name: The Hugging Face name, or the directory as the user gave it.
        revision: The commit of a named model.
        fingerprint: The result of `EmbeddingModel.compute_fingerprint`.
    """

    name: str
    revision: str | None
    fingerprint: str


def has_manifest(directory: str | Path) -> bool:
    """Return whether `directory` has a manifest, and so is not a directory of documents."""
    return Path(directory, MODEL_MANIFEST).is_file()


def write_index_manifest(directory: Path, embedding_model: EmbeddingModel | None) -> None:
    """Write the manifest of an index that uses `embedding_model` to `directory`."""
    recorded_model = None
    if embedding_model:
        fingerprint = embedding_model.compute_fingerprint()
        recorded_model = RecordedModel(embedding_model.name, embedding_model.revision, fingerprint)._asdict()
    write_manifest(directory / MODEL_MANIFEST, _MANIFEST_KIND, embedding_model=recorded_model)


def read_recorded_model(directory: Path) -> RecordedModel | None:
    """Validate that `directory` is an index, and return its embedding model, or None if it has no embeddings."""
    manifest = read_manifest(directory / MODEL_MANIFEST, _MANIFEST_KIND)
    if not (directory / DATABASE_FILE_NAME).is_file():
        raise SentwiseError(f"the index {directory} has no {DATABASE_FILE_NAME}: remove it and index again")
    try:
        return RecordedModel(**manifest["embedding_model"]) if manifest["embedding_model"] else None
    except (KeyError, TypeError) as error:
        raise SentwiseError(f"the manifest of {directory} is corrupt: {error!r}") from None


def remove_interrupted_updates(directory: Path) -> None:
    """Remove the temporary databases of killed updates, which hold documents' text. `directory` must be locked."""
    for path in directory.glob(f".{DATABASE_FILE_NAME}.*.part"):
        path.unlink()


@contextmanager
def replace_database(directory: Path) -> Iterator[sqlite3.Connection]:
    """Yield an empty database that replaces the one in `directory` if the block succeeds."""
    try:
        with (
            open_atomic(directory / DATABASE_FILE_NAME) as stream,
            closing(connect_database(Path(stream.name), "nolock=1")) as connection,
        ):
            # The file is private and is discarded after a failure, so it needs no lock and no journal.
            connection.execute("PRAGMA journal_mode = OFF")
            yield connection
    except sqlite3.Error as error:
        raise SentwiseError(f"cannot write the index {directory}: {error}") from error
