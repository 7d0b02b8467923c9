"""The files of a run other than its rows: its manifest, its counts, its skipped records and its input."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sentwise.io.error_handlers import get_skipped_records_path
from sentwise.io.storage.manifests import RUN_MANIFEST
from sentwise.io.storage.sources import Source, find_sources

_COUNTS_GLOB = "counts/*.json"


def read_run_config(run: Path) -> dict[str, Any]:
    """Return the config in the manifest of `run`, or an empty dict if `run` is not a run directory."""
    manifest_path = run / RUN_MANIFEST
    return json.loads(manifest_path.read_bytes())["settings"] if manifest_path.is_file() else {}


def find_input_sources(run: Path) -> list[Source]:
    """Return the local input files that the corpus run `run` recorded, which a report must not overwrite."""
    config = read_run_config(run)
    paths = [Path(config["input"], name) for name in config.get("files", {})]
    return find_sources([path for path in paths if path.is_file()], config.get("format"))


def read_total_counts(runs: list[Path]) -> Counter[str] | None:
    """Return the sum of the per-shard counts of `runs`, or None if any run has no stored counts."""
    total_counts = Counter[str]()
    for run in runs:
        paths = list(run.glob(_COUNTS_GLOB))
        if not paths:
            return None
        for path in paths:
            total_counts.update(json.loads(path.read_bytes()))
    return total_counts


def iter_skipped_records(runs: list[Path]) -> Iterator[dict[str, Any]]:
    """Yield the skipped records of `runs`."""
    for path in _find_skipped_record_files(runs):
        with path.open("rb") as file:
            yield from map(json.loads, file)


def find_metadata_sources(runs: list[Path]) -> list[Source]:
    """Return the manifests, count files and skipped record files of `runs`."""
    paths = [path for run in runs for pattern in (RUN_MANIFEST, _COUNTS_GLOB) for path in run.glob(pattern)]
    return find_sources([*paths, *_find_skipped_record_files(runs)])


def _find_skipped_record_files(runs: list[Path]) -> list[Path]:
    paths = []
    for run in runs:
        if run.is_dir():
            paths += sorted([*run.glob("skipped/*.jsonl"), *run.rglob("*.skipped.jsonl")])
        else:
            paths.append(get_skipped_records_path(run))
    return [path for path in paths if path.is_file()]
