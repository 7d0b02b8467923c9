"""The registry of file formats, and format detection. Each format is implemented in its own module."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    """A file format.

    Attributes:
        module_name: The module, relative to `sentwise.io`, that defines `READER_CLASS`, or `convert` if `is_converted`.
        suffixes: The file suffixes, separated by spaces.
        extra: The extra that reading the format requires, if any.
        is_converted: Whether a file is converted to one Markdown document.
        is_writable: Whether the format can be written.
    """

    module_name: str
    suffixes: str
    extra: str | None = None
    is_converted: bool = False
    is_writable: bool = False


FORMATS = {
    "text": Format("formats.text", ".txt .text .md .markdown", is_writable=True),
    "jsonl": Format("formats.json_lines", ".jsonl .ndjson .jl .jsonlines", is_writable=True),
    "json": Format("formats.json_values", ".json", is_writable=True),
    "csv": Format("formats.delimited", ".csv", is_writable=True),
    "tsv": Format("formats.delimited", ".tsv .tab", is_writable=True),
    "parquet": Format("formats.parquet", ".parquet", "parquet", is_writable=True),
    "xlsx": Format("formats.xlsx", ".xlsx .xlsm", "documents"),
    "html": Format("conversion.html", ".html .htm .xhtml", "documents", is_converted=True),
    # Paginated formats.
    "pdf": Format("conversion.pdf", ".pdf", "documents", is_converted=True),
    # Office formats.
    "docx": Format("conversion.docx", ".docx", "documents", is_converted=True),
    # Lightweight markup and subtitles.
    "rst": Format("conversion.rst", ".rst", is_converted=True),
    "mdx": Format("conversion.mdx", ".mdx", is_converted=True),
    "srt": Format("conversion.subtitles", ".srt", is_converted=True),
    "vtt": Format("conversion.subtitles", ".vtt", is_converted=True),
}
_FORMAT_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes.split()}
_JSON_KEY = rb'"(?:[^"\\\n]|\\.)*"\s*:'
_SIGNATURES = {
    "jsonl": rb"\s*\{[ \t]*" + _JSON_KEY,
    "json": rb"\s*(?:\[\s*)?\{\s*" + _JSON_KEY,
    "parquet": rb"PAR1\x15",
    "pdf": rb"%PDF-\d",
    "html": rb"(?i:\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b)",
    "vtt": rb"WEBVTT\b",
}
_BINARY_DESCRIPTIONS = {
    _SIGNATURES["pdf"]: "a PDF: pass --format pdf",
    _SIGNATURES["parquet"]: "Parquet: pass --format parquet",
    rb"PK\x03\x04": "a zip archive: extract it, or pass --format docx or xlsx if it is one of those",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|(?s:.{257})ustar[\0 ]": "an archive: extract it",
    rb"\xd0\xcf\x11\xe0": "a legacy or encrypted Office file: save it as .docx or .xlsx, with no password",
    rb"\{\\rtf\d": "RTF: save it as .docx",
    rb"\x7fELF|\xcf\xfa\xed\xfe|MZ[\x90\x78]\0": "an executable, not text",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "an image: extract its text with OCR first",
}


def get_format_by_suffix(suffix: str) -> str | None:
    """Return the name of the format with the file suffix `suffix`, if any."""
    return _FORMAT_BY_SUFFIX.get(suffix)


def detect_format_from_content(leading_bytes: bytes) -> str | None:
    """Return the name of the format whose signature matches `leading_bytes`, if any."""
    leading_bytes = leading_bytes.removeprefix(b"\xef\xbb\xbf")
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, leading_bytes)), None)


def describe_binary_content(leading_bytes: bytes) -> str | None:
    """Return the file type and a remedy if `leading_bytes` match the signature of a known non-text format."""
    return next(
        (message for pattern, message in _BINARY_DESCRIPTIONS.items() if re.match(pattern, leading_bytes)), None
    )
