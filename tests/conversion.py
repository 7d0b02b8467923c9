"""Conversion of a file in a test."""

from typing import NamedTuple

from sentwise.io.conversion.report import listen_for_removals
from sentwise.io.documents import build_text_column_spec, iter_documents
from sentwise.io.readers import Reader
from sentwise.io.storage.sources import find_sources


class ConvertedFile(NamedTuple):
    text: str
    title: str | None
    removals: list[tuple[str, str]]
    warnings: list[str]


def convert_file(directory, name, content=None, **reader_options):
    """Convert the file `name` in `directory`, after writing `content` to it if that is not None."""
    if content is not None:
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    [source] = find_sources(directory / name)
    removals = []
    with listen_for_removals(lambda removal: removals.append((removal.reason, removal.text))):
        reader = Reader(source, build_text_column_spec("text"), **reader_options)
    [document] = iter_documents(reader, "text")
    return ConvertedFile(document.text, document.meta.get("title"), removals, reader.format_reader.report.warnings)
