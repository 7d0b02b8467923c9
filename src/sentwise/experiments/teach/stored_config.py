"""The configuration that run.json records."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from sentwise.evaluation.answers import GoldQuestion
from sentwise.experiments.teach.arms import TrainingData
from sentwise.experiments.teach.config import UNRECORDED_FIELDS, Teaching
from sentwise.experiments.teach.held_out import fingerprint_questions
from sentwise.io.storage.fingerprints import compute_fingerprint, compute_model_fingerprint
from sentwise.io.storage.manifests import RUN_MANIFEST, read_manifest
from sentwise.io.storage.migrations import get_format_version, migrate_manifest

RUN_KIND = "teach run"


def build_stored_config(
    data: TrainingData, other_texts: Sequence[str], unanswerable: Sequence[GoldQuestion]
) -> dict[str, object]:
    """Return the values that run.json records. Renaming a field of `Teaching` requires a migration."""
    fields = {name: value for name, value in asdict(data.config).items() if name not in UNRECORDED_FIELDS}
    return fields | {
        "model": compute_model_fingerprint(data.config.model),
        "other": compute_fingerprint(other_texts),
        "documents": compute_fingerprint(document.text for document in data.documents),
        "added_rows": compute_fingerprint(data.added_rows) if data.added_rows else None,
        "unanswerable": fingerprint_questions(unanswerable) if unanswerable else None,
    }


def restore_original_defaults(config: Teaching, output: Path) -> Teaching:
    """Return `config` with the defaults of the release that started the run in `output`, so that the run resumes."""
    if not (output / RUN_MANIFEST).is_file():
        return config
    manifest = read_manifest(output / RUN_MANIFEST, RUN_KIND)
    if manifest["format_version"] == get_format_version(RUN_KIND):
        return config
    # The migrations from version 1 supply the defaults of all earlier releases.
    original_defaults = migrate_manifest({"kind": RUN_KIND}, 1)["settings"]
    current_defaults = vars(Teaching(model=config.model, device=config.device))
    changes = {
        name: original_defaults[name]
        for name, value in vars(config).items()
        if name in original_defaults
        and value == current_defaults[name]
        and manifest["settings"][name] == original_defaults[name]
    }
    return replace(config, **changes)
