"""Expansion of directories, globs and URLs into lists of files."""

import io
import logging
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sentwise.errors import SentwiseError
from sentwise.io.storage.compression import make_peekable
from sentwise.io.storage.filesystems import (
    format_display_name,
    is_http_url,
    is_local_filesystem,
    is_url,
    resolve_filesystem,
    translate_filesystem_errors,
)

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

logger = logging.getLogger(__name__)

_WILDCARD = re.compile(r"[*?[]")
# The metadata keys under which the various filesystems report a value that changes when a file is modified.
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "blob_id", "mtime", "LastModified", "updated", "last_modified", "created")

# The result of fsspec's `info`.
_Metadata = dict[str, Any]


class FileInfo(NamedTuple):
    """A file in a filesystem listing.

    Attributes:
        filesystem: The filesystem that stores the file.
        path: The absolute path on `filesystem`.
        display_name: The name for ids and messages.
        relative_path: The path relative to the listed directory, or "." for a file that was named directly.
        size: The stored size in bytes, if known.
        version: An ETag, hash or modification time, or "" if the filesystem reports none.
        forbidden_target: The real path if a symbolic link leads out of the listed directory and must not be followed.
    """

    filesystem: AbstractFileSystem
    path: str
    display_name: str
    relative_path: str
    size: int | None
    version: str
    forbidden_target: str = ""

    def open(self) -> io.BufferedReader:
        """Open the file for reading. HTTP is streamed in one request, since many servers reject range requests."""
        if is_local_filesystem(self.filesystem):
            return Path(self.path).open("rb")
        with translate_filesystem_errors(self.display_name):
            is_http = is_http_url(self.path)
            options = {"block_size": 0} if is_http else {}
            return make_peekable(self.filesystem.open(self.path, "rb", **options), is_seekable=not is_http)


class _WalkOptions(NamedTuple):
    exclude: Sequence[str]
    follow_symlinks: bool


def find_files(input_path: str, exclude: Sequence[str] = (), *, follow_symlinks: bool = False) -> list[FileInfo]:
    """Return the files of the file, directory, glob or URL `input_path`, sorted by name.

    Hidden files, and files that match a pattern in `exclude`, are omitted. Unless `follow_symlinks`, a link to a
    directory outside the listed one raises `SentwiseError`, and a link to such a file has a `forbidden_target`.
    """
    options = _WalkOptions(exclude, follow_symlinks)
    filesystem, root = resolve_filesystem(input_path)
    with translate_filesystem_errors(format_display_name(input_path)):
        if is_http_url(root) or filesystem.isfile(root):
            return [_build_file_info(filesystem, root, _join_display_name(input_path, ""), ".", filesystem.info(root))]
        if filesystem.isdir(root):
            files = dict(_walk_directory(filesystem, root, options))
        else:
            input_path, root, files = _expand_glob(filesystem, input_path, root, options)
    infos = [
        _build_file_info(filesystem, f"{root}/{name}", _join_display_name(input_path, name), name, files[name])
        for name in sorted(files)
    ]
    if follow_symlinks or not is_local_filesystem(filesystem):
        return infos
    real_root = os.path.realpath(f"{root}/")
    return [info._replace(forbidden_target=_find_outside_target(info.path, real_root)) for info in infos]


def _find_outside_target(path: str, real_root: str) -> str:
    """Return the real path of `path` if it is outside the directory `real_root`, and otherwise an empty string."""
    real_path = os.path.realpath(path)
    return "" if Path(real_path).is_relative_to(real_root) else real_path


def build_symlink_error(path: str, target: str) -> SentwiseError:
    """Return the error for a `path` in an input directory that resolves to `target`, which is outside it."""
    return SentwiseError(
        f"{format_display_name(path)} leads out of the input directory, by a symbolic link to "
        f"{format_display_name(target)}: pass --follow-symlinks to read it, or --exclude to omit it"
    )


def _join_display_name(input_path: str, relative_path: str) -> str:
    if is_url(input_path):
        return format_display_name(f"{input_path.rstrip('/')}/{relative_path}".rstrip("/"))
    return format_display_name(str(Path(input_path, relative_path)))


def _build_file_info(
    filesystem: AbstractFileSystem, path: str, display_name: str, relative_path: str, metadata: _Metadata
) -> FileInfo:
    if metadata.get("islink"):
        metadata = filesystem.info(os.path.realpath(path))
    version = next((str(metadata[key]) for key in _VERSION_KEYS if key in metadata), "")
    return FileInfo(filesystem, path, display_name, relative_path, metadata.get("size"), version)


def is_excluded(relative_path: str, exclude: Sequence[str]) -> bool:
    """Return whether a pattern in `exclude` matches any sequence of consecutive components of `relative_path`."""
    parts = relative_path.split("/")
    subpaths = ["/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)]
    patterns = (pattern.removeprefix("./").removeprefix("**/").rstrip("/") for pattern in exclude)
    return any(fnmatchcase(subpath, pattern) for pattern in patterns for subpath in subpaths)


def _is_hidden(relative_path: str) -> bool:
    return any(part.startswith((".", "~$")) for part in relative_path.split("/"))


def _resolve_entry_type(path: str, metadata: _Metadata) -> str:
    """Return the fsspec type of a directory entry, following a symbolic link. A broken link is logged."""
    if not metadata.get("islink"):
        return metadata["type"]
    if Path(path).is_dir():
        return "directory"
    if Path(path).is_file():
        return "file"
    if not Path(path).exists():
        logger.warning("%s: skipped a broken symbolic link", format_display_name(path))
    return "other"


def _walk_directory(
    filesystem: AbstractFileSystem, root: str, options: _WalkOptions, prefix: str = ""
) -> Iterator[tuple[str, _Metadata]]:
    """Yield the path relative to `root` and the metadata of each file under `root`/`prefix`.

    Symbolic links are followed last, so a directory with several paths is listed once, under its real name.
    """
    is_confined = is_local_filesystem(filesystem) and not options.follow_symlinks
    real_root = os.path.realpath(f"{root}/")
    pending_directories = [prefix]
    pending_links: list[str] = []
    visited_paths: set[str] = set()
    while pending_directories or pending_links:
        directory = (pending_directories or pending_links).pop()
        directory_path = f"{root}/{directory}"
        real_path = os.path.realpath(directory_path) if is_local_filesystem(filesystem) else directory_path
        if real_path in visited_paths:
            continue
        if is_confined and _find_outside_target(real_path, real_root):
            raise build_symlink_error(directory_path.rstrip("/"), real_path)
        visited_paths.add(real_path)
        for metadata in filesystem.ls(directory_path, detail=True):
            entry_path = metadata["name"].rstrip("/")
            relative_path = directory + entry_path.rpartition("/")[2]
            if entry_path == directory_path.rstrip("/") or _is_hidden(relative_path[len(prefix) :]):
                continue
            if options.exclude and is_excluded(relative_path, options.exclude):
                continue
            entry_type = _resolve_entry_type(entry_path, metadata)
            if entry_type == "directory":
                stack = pending_links if metadata.get("islink") else pending_directories
                stack.append(f"{relative_path}/")
            elif entry_type == "file":
                yield relative_path, metadata


def _expand_glob(
    filesystem: AbstractFileSystem, input_path: str, absolute_pattern: str, options: _WalkOptions
) -> tuple[str, str, dict[str, _Metadata]]:
    """Return the directory before the first wildcard, as in `input_path` and as an absolute path, and the matches."""
    from fsspec.utils import glob_translate

    parts = input_path.rstrip("/").split("/")
    wildcard_index = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), None)
    if wildcard_index is None:
        raise SentwiseError(f"{format_display_name(input_path)}: no such file or directory")
    relative_pattern = "/".join(parts[wildcard_index:])
    root = absolute_pattern.removesuffix(relative_pattern).rstrip("/")
    file_regex = re.compile(glob_translate(relative_pattern))
    matches: dict[str, _Metadata] = {}
    if "**" in relative_pattern:  # fsspec's glob does not follow symbolic links.
        descendant_regex = re.compile(glob_translate(f"{relative_pattern.removesuffix('/**')}/**"))
        files = _walk_directory(filesystem, root, options) if filesystem.isdir(root) else ()
        matches = {name: metadata for name, metadata in files if file_regex.match(name) or descendant_regex.match(name)}
    else:
        for path in filesystem.glob(absolute_pattern):
            relative_path = path.removeprefix(root).strip("/")
            is_hidden = _is_hidden(relative_path) and not _is_hidden(relative_pattern)
            if is_hidden or is_excluded(relative_path, options.exclude):
                continue
            if filesystem.isdir(path):
                matches.update(_walk_directory(filesystem, root, options, f"{relative_path}/"))
            else:
                matches[relative_path] = filesystem.info(path)
    if not matches:
        raise SentwiseError(f"{format_display_name(input_path)}: no file has this name or matches this pattern")
    input_directory = "/".join(parts[:wildcard_index]) or ("/" if input_path.startswith("/") else ".")
    return input_directory, root, matches
