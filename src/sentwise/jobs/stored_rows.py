"""Readers for the output of earlier commands."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.formats.parsing import MAX_CHARACTERS
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.storage.manifests import RUN_MANIFEST
from sentwise.io.storage.sources import find_sources

_COLUMNS = ColumnSpec(
    lambda names: {"start", "end"} <= set(names), "the columns that `sentwise split` writes", normalize_names=True
)
# A row of `sentwise sentences` contains a whole document's text, plus the offsets of every sentence.
_MAX_ROW_CHARACTERS = 4 * MAX_CHARACTERS


def open_row_readers(
    paths: Iterable[str | os.PathLike[str]], *, on_error: ErrorHandler = raise_error, include_generated: bool = False
) -> list[Reader]:
    """Return a reader for each file of rows.

    Args:
        paths: Files, directories of files, or the directories of corpus and bootstrap runs.
        on_error: Called for each invalid record.
        include_generated: Also read a bootstrap run's generated sentences.
    """
    data_paths = [data_path for path in paths for data_path in _find_data_paths(path, include_generated)]
    readers = []
    for source in find_sources(data_paths, include_converted=False):
        if source.name.endswith(".skipped.jsonl"):
            continue
        row_source = replace(source, format="jsonl") if source.format == "text" else source
        readers.append(Reader(row_source, _COLUMNS, on_error=on_error, max_record_characters=_MAX_ROW_CHARACTERS))
    return readers


def _find_data_paths(path: str | os.PathLike[str], include_generated: bool) -> list[str | Path]:
    if not Path(path, RUN_MANIFEST).is_file():
        return [os.fspath(path)]
    facts_path = Path(path, "facts.jsonl")
    if not facts_path.exists():
        return [] if _is_empty_corpus_run(Path(path)) else [Path(path, "data")]
    return [facts_path, Path(path, "generated.jsonl")] if include_generated else [facts_path]


def _is_empty_corpus_run(path: Path) -> bool:
    """Return whether the corpus run at `path` has complete tasks but no shard. A task without rows writes none."""
    return Path(path, "counts").is_dir() and not Path(path, "data").exists()
