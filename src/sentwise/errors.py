"""Errors that the user can correct, and the checks that raise them. The CLI prints them without a traceback."""

import re
from functools import cache

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A Requires-Dist entry whose only marker is an extra, such as `lm-eval[api]>=0.4; extra == "experiments"`.
_EXTRA_REQUIREMENT = re.compile(
    r"""(?P<package>[\w.-]+)\s*(?:\[(?P<package_extras>[^\]]*)\])?[^;]*;\s*extra\s*==\s*["'](?P<extra>[^"']+)["']"""
)


class SentwiseError(ValueError):
    """Invalid input, option or directory. The message states the cause and the remedy."""


class RecordError(SentwiseError):
    """An invalid input record.

    Attributes:
        file: The display name of the input file.
        location: The position of the record in the file, such as "line 3".
        cause: Why the record is invalid.
        raw: The unparsed content of the record, or None if it is unavailable.
    """

    def __init__(self, file: str, location: str, cause: str, raw: object = None) -> None:
        super().__init__(file, location, cause, raw)
        self.file = file
        self.location = location
        self.cause = cause
        self.raw = raw

    def __str__(self) -> str:
        return escape_control_characters(f"{self.file}, {self.location}: {self.cause}")


class MissingExtraError(ImportError):
    """The dependencies of an optional extra are not installed."""


def escape_control_characters(message: str) -> str:
    """Return `message` with control and bidirectional characters escaped, so that a terminal cannot interpret them."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], message)


def is_package_installed(package: str) -> bool:
    """Return whether the distribution named `package` is installed."""
    from importlib import metadata  # Imported lazily: it is slow to import, and most commands use no extra.

    return any(True for _ in metadata.distributions(name=package))


@cache
def list_extra_packages(extra: str, package: str = "sentwise") -> tuple[str, ...]:
    """Return the distributions that `package[extra]` adds, according to the installed metadata of `package`.

    Extras that those requirements name, such as `sentwise[train]`, are expanded. The result is empty if `package`
    has no metadata, as in a source tree that was never installed.
    """
    from importlib import metadata

    try:
        requirements = metadata.requires(package) or []
    except metadata.PackageNotFoundError:
        return ()
    packages = []
    for requirement in requirements:
        match = _EXTRA_REQUIREMENT.fullmatch(requirement)
        if not match or match["extra"] != extra:
            continue
        if match["package"] != package:
            packages.append(match["package"])
        for nested_extra in re.findall(r"[\w.-]+", match["package_extras"] or ""):
            packages += list_extra_packages(nested_extra, match["package"])
    return tuple(dict.fromkeys(packages))


def find_missing_packages(extra: str) -> list[str]:
    """Return the distributions of `extra` that are not installed."""
    return [package for package in list_extra_packages(extra) if not is_package_installed(package)]


def require_extra(extra: str, required_by: str = "this command") -> None:
    """Raise `MissingExtraError` unless `extra` is installed. The message names `required_by` and the pip command."""
    if missing_packages := find_missing_packages(extra):
        raise MissingExtraError(
            f"{required_by} requires the '{extra}' extra (missing: {', '.join(missing_packages)}). "
            f'In a clone of sentwise, run: pip install ".[{extra}]"'
        )


def require_positive(**values: float | None) -> None:
    """Raise `SentwiseError` if any of `values` is neither None nor greater than 0."""
    for name, value in values.items():
        if value is not None and not value > 0:
            raise SentwiseError(f"{name} must be greater than 0, got {value}")
