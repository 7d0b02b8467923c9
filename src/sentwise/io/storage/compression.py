"""gzip, zstd, bzip2 and xz streams. Input is detected by its magic bytes, and output is chosen by its suffix."""

import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import IO, Any, NamedTuple

from sentwise.errors import SentwiseError


class CorruptDataError(SentwiseError):
    """The stored bytes are corrupt, truncated or unreadable."""


class _Codec(NamedTuple):
    """A compression format. `open_reader` and `open_writer` take the lazily imported module and a file."""

    suffixes: tuple[str, ...]
    magic_pattern: bytes
    module_name: str
    open_reader: Callable[[Any, IO[bytes]], Any]
    open_writer: Callable[[Any, IO[bytes]], Any]


_CODECS = (
    _Codec(
        (".gz", ".gzip"),
        rb"\x1f\x8b",
        "gzip",
        lambda gzip, file: gzip.GzipFile(fileobj=file),
        lambda gzip, file: gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0),
    ),
    _Codec(
        (".zst", ".zstd"),
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        "compression.zstd",
        # Public dumps are compressed with the maximum window size, which the default options reject.
        lambda zstd, file: zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: 31}),
        lambda zstd, file: zstd.ZstdFile(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1}),
    ),
    _Codec(
        (".bz2",),
        rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
        "bz2",
        lambda bz2, file: bz2.BZ2File(file),
        lambda bz2, file: bz2.BZ2File(file, "wb"),
    ),
    _Codec(
        (".xz",),
        rb"\xfd7zXZ\x00",
        "lzma",
        lambda lzma, file: lzma.LZMAFile(file),
        lambda lzma, file: lzma.LZMAFile(file, "wb", preset=1),
    ),
)
_BUFFER_SIZE = 1 << 16
_MAGIC_SIZE = 16


class _RawStreamAdapter(io.RawIOBase):
    """Returns a stream's bytes as soon as they are available, and converts read errors to `CorruptDataError`."""

    def __init__(self, stream: Any, error_prefix: str, *, is_seekable: bool = False) -> None:
        self._stream = stream
        self._error_prefix = error_prefix
        self._is_seekable = is_seekable
        self._read_available = getattr(stream, "read1", stream.read)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._is_seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence) if self._is_seekable else super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read_available(len(buffer))
        except Exception as error:  # Each codec and each remote filesystem has its own exception types.
            raise CorruptDataError(f"{self._error_prefix}: {str(error) or repr(error)}") from None
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        super().close()
        self._stream.close()


def make_peekable(stream: Any, *, is_seekable: bool = False) -> io.BufferedReader:
    """Return `stream` as a buffered reader, which supports `peek`. A new wrapper can seek only if `is_seekable`."""
    if isinstance(stream, io.BufferedReader):
        return stream
    return io.BufferedReader(_RawStreamAdapter(stream, "read failed", is_seekable=is_seekable), _BUFFER_SIZE)


def decompress_stream(stream: io.BufferedReader) -> io.BufferedReader:
    """Return a reader of the decompressed content of `stream`, or `stream` itself if it is not compressed."""
    magic_bytes = stream.peek(_MAGIC_SIZE)
    for codec in _CODECS:
        if re.match(codec.magic_pattern, magic_bytes):
            reader = codec.open_reader(import_module(codec.module_name), stream)
            return io.BufferedReader(_RawStreamAdapter(reader, "the compressed data is corrupt"), _BUFFER_SIZE)
    return stream


def compress_stream(file: IO[bytes], file_name: str) -> AbstractContextManager[Any]:
    """Return a stream that writes to `file`, with the compression that the suffix of `file_name` specifies, if any."""
    for codec in _CODECS:
        if file_name.lower().endswith(codec.suffixes):
            return io.BufferedWriter(codec.open_writer(import_module(codec.module_name), file), _BUFFER_SIZE)
    return nullcontext(file)


def strip_compression_suffix(file_name: str) -> str:
    """Return `file_name` without its compression suffix, if it has one."""
    is_compressed = any(file_name.lower().endswith(codec.suffixes) for codec in _CODECS)
    return file_name.rpartition(".")[0] if is_compressed else file_name
