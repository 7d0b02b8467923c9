"""Manifests: the JSON files that record the kind and format version of a model or run directory."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sentwise.errors import SentwiseError
from sentwise.io.storage.atomic import write_json
from sentwise.io.storage.migrations import Manifest, get_format_version, migrate_manifest

MODEL_MANIFEST = "sentwise.json"
RUN_MANIFEST = "run.json"


def build_manifest(kind: str, **content: Any) -> Manifest:
    """Return a manifest of `kind` in the current format version, with the additional keys in `content`."""
    return {"kind": kind, "format_version": get_format_version(kind), **content}


def write_manifest(path: Path, kind: str, **content: Any) -> None:
    """Write the result of `build_manifest(kind, **content)` to `path` atomically."""
    write_json(path, build_manifest(kind, **content))


def read_manifest(path: Path, kind: str) -> Manifest:
    """Read the manifest at `path`, validate that it is of `kind`, and migrate it to the current format version."""
    try:
        return parse_manifest(path.read_bytes(), str(path.parent), kind)
    except FileNotFoundError, NotADirectoryError:
        raise SentwiseError(f"{path.parent} is not a {kind} directory: it has no {path.name}") from None


def parse_manifest(content: bytes, directory_name: str, kind: str) -> Manifest:
    """Parse a manifest and migrate it to the current format version.

    Args:
        content: The bytes of the manifest file.
        directory_name: The name of its directory, for error messages.
        kind: The expected kind.

    Raises:
        SentwiseError: If the manifest is corrupt, is of another kind, or has a later format version.
    """
    try:
        manifest = json.loads(content)
        stored_kind = manifest["kind"]
        stored_version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise SentwiseError(f"the manifest of {directory_name} is corrupt: {error!r}") from None
    if stored_kind != kind:
        raise SentwiseError(f"{directory_name} holds a {stored_kind}, not a {kind}")
    if stored_version > (current_version := get_format_version(kind)):
        raise SentwiseError(
            f"{directory_name} has format version {stored_version}, and this release reads up to {current_version}: "
            "upgrade sentwise"
        )
    return migrate_manifest(manifest, stored_version)


def require_same_config(stored_config: Mapping[str, Any], config: Mapping[str, Any], directory_name: str) -> None:
    """Raise `SentwiseError`, naming `directory_name`, if `config` serialized as JSON differs from `stored_config`."""
    serialized_config = json.loads(json.dumps(dict(config), default=str))
    keys = {*stored_config, *serialized_config}
    if changed_keys := sorted(key for key in keys if stored_config.get(key) != serialized_config.get(key)):
        raise SentwiseError(
            f"{directory_name} was started with different inputs or settings (changed: {', '.join(changed_keys)}). "
            "Restore them to resume, or choose a new directory"
        )
