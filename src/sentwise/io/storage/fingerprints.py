"""SHA-256 fingerprints of inputs and models, which runs store to detect changes when they resume.

A fingerprint hashes `ascii(item)`. The repr of a NamedTuple or dataclass contains Python class and field names, so
renaming one would invalidate stored runs. Such values are rejected: serialize them with `FingerprintRecord`.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from pathlib import Path

_SCALAR_TYPES = frozenset({str, bytes, int, float, bool, type(None)})
# Model cards and data files do not affect a model's predictions.
_IGNORED_MODEL_SUFFIXES = (".md", ".jsonl")


class FingerprintRecord:
    """A record with explicit stored names. Its repr is that of a NamedTuple: `type_name(field=value, ...)`.

    Args:
        type_name: The stored type name.
        **fields: The stored field names and their values. Their order affects the fingerprint.
    """

    __slots__ = ("fields", "type_name")

    def __init__(self, type_name: str, /, **fields: object) -> None:
        self.type_name = type_name
        self.fields = fields

    def __repr__(self) -> str:
        formatted_fields = ", ".join(f"{name}={value!r}" for name, value in self.fields.items())
        return f"{self.type_name}({formatted_fields})"


def _require_explicit_serialization(value: object) -> None:
    """Raise `TypeError` if `value` is or contains a NamedTuple or a dataclass."""
    if is_dataclass(value) or (isinstance(value, tuple) and hasattr(value, "_fields")):
        raise TypeError(
            f"cannot fingerprint a {type(value).__name__}, because its Python names would be hashed: "
            "convert it to a FingerprintRecord"
        )
    children: Iterable[object] = ()
    if isinstance(value, FingerprintRecord):
        children = value.fields.values()
    elif isinstance(value, list | tuple | set | frozenset):
        children = value
    elif isinstance(value, Mapping):
        children = (*value.keys(), *value.values())
    for child in children:
        if type(child) not in _SCALAR_TYPES:
            _require_explicit_serialization(child)


def compute_fingerprint(items: Iterable[object]) -> str:
    """Return the SHA-256 hex digest of `items`, which is the same in every process.

    Args:
        items: Scalars, `FingerprintRecord`s, or lists, tuples and mappings of these.

    Raises:
        TypeError: If an item is or contains a NamedTuple or a dataclass.
    """
    digest = hashlib.sha256()
    for item in items:
        if type(item) not in _SCALAR_TYPES:
            _require_explicit_serialization(item)
        digest.update(ascii(item).encode() + b"\n")
    return digest.hexdigest()


def compute_model_fingerprint(model: str | os.PathLike[str]) -> str:
    """Return a hash of the top-level files of `model` if it is a directory, and otherwise its Hub name unchanged."""
    if not Path(model).is_dir():
        return str(model)
    file_hashes = []
    for path in sorted(Path(model).iterdir()):
        if path.is_file() and path.suffix not in _IGNORED_MODEL_SUFFIXES:
            with path.open("rb") as file:
                file_hashes.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return compute_fingerprint(file_hashes)
