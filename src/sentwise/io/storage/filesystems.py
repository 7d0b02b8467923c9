"""Access to local paths and URLs through fsspec."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from sentwise.errors import SentwiseError
from sentwise.io.storage.atomic import name_capacity_errors

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_URL_SCHEME = re.compile(r"[a-zA-Z][\w+.:-]+://")
_HTTP_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_HTTP_CONNECT_TIMEOUT_SECONDS = 30
_HTTP_READ_TIMEOUT_SECONDS = 300


def is_url(path: object) -> bool:
    """Return whether `path` is a string that starts with a URL scheme."""
    return isinstance(path, str) and bool(_URL_SCHEME.match(path))


def is_http_url(path: str) -> bool:
    """Return whether `path` is an HTTP or HTTPS URL."""
    return bool(_HTTP_SCHEME.match(path))


def is_local_filesystem(filesystem: AbstractFileSystem) -> bool:
    """Return whether `filesystem` is the local one."""
    return "file" in filesystem.protocol


def format_display_name(path: str) -> str:
    """Return `path` for use in ids and messages: valid Unicode, without a password or an HTTP query string."""
    if not is_url(path):
        return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
    url = re.sub(r"(?<=://)[^/@:]*:[^/]*@", "", path)
    return re.sub(r"[?#].*|(?<=://)[^/?]*@", "", url) if _HTTP_SCHEME.search(url) else url


@contextmanager
def translate_filesystem_errors(display_name: str) -> Iterator[None]:
    """Convert exceptions to a `SentwiseError` about `display_name`, removing URLs, which may contain credentials."""
    try:
        yield
    except SentwiseError:
        raise
    except Exception as error:  # Each remote filesystem has its own exception types.
        cause = error.__cause__ or error
        is_missing = type(cause) is FileNotFoundError
        message = "no such file or directory" if is_missing else re.sub(r"\S*://\S*", "", str(cause) or repr(cause))
        raise SentwiseError(f"cannot open {display_name}: {message.strip(' ,')}") from None


def resolve_filesystem(path_or_url: str) -> tuple[AbstractFileSystem, str]:
    """Return the filesystem of `path_or_url` and the absolute path on that filesystem."""
    import fsspec  # Imported lazily: the import takes as long as reading a small file, which does not need it.

    with translate_filesystem_errors(format_display_name(path_or_url)):
        if is_url(path_or_url):
            options = _build_http_options(path_or_url) if is_http_url(path_or_url) else {}
            filesystem, path = fsspec.url_to_fs(path_or_url, **options)
        else:
            filesystem = fsspec.filesystem("file")
            path = Path(path_or_url).absolute().as_posix()
    return filesystem, path if is_http_url(path) else path.rstrip("/")


def _build_http_options(url: str) -> dict[str, object]:
    """Return the options of the HTTP filesystem for `url`.

    aiohttp's default limits the total time of a request, which includes the time spent processing a streamed file.
    """
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(
        total=None, sock_connect=_HTTP_CONNECT_TIMEOUT_SECONDS, sock_read=_HTTP_READ_TIMEOUT_SECONDS
    )
    return {"encoded": "%" in url, "client_kwargs": {"timeout": timeout}}


@contextmanager
def open_atomic_on_filesystem(
    filesystem: AbstractFileSystem, path: str, temporary_directory: str
) -> Iterator[IO[bytes]]:
    """Yield a stream to a file in `temporary_directory`, and move it to `path` on `filesystem` on success."""
    temporary_path = f"{temporary_directory}/.{os.urandom(8).hex()}.part"
    for directory in (temporary_directory, path.rpartition("/")[0]):
        filesystem.makedirs(directory, exist_ok=True)
    try:
        with name_capacity_errors(path), filesystem.open(temporary_path, "wb") as stream:
            yield stream
            if is_local_filesystem(filesystem):
                stream.flush()
                os.fsync(stream.fileno())
        filesystem.mv(temporary_path, path)
    except BaseException:
        with suppress(FileNotFoundError):
            filesystem.rm_file(temporary_path)
        raise
