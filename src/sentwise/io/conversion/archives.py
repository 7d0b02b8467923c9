"""The zip archives that contain Office documents: size limits, relationships and XML parts."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from sentwise.io.conversion.context import build_limit_error
from sentwise.io.formats.parsing import InvalidRecordError

type Element = etree._Element

_ATTACHMENT_PATH = re.compile("/(?:media|embeddings|fonts)/")
# Strict Open XML differs from the transitional variant in its namespaces.
_STRICT_NAMESPACE = re.compile(rb'="http://purl\.oclc\.org/ooxml/(\w+)/(\w+)(?=")')
_TRANSITIONAL_NAMESPACE = rb'="http://schemas.openxmlformats.org/\1/2006/\2'
_PARSER_OPTIONS = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}


class Relationship(NamedTuple):
    """A reference to another part. `kind` is the last segment of the relationship's type, such as "styles"."""

    kind: str
    part_name: str


class OfficeArchive:
    """An Open Packaging Conventions archive. Part names are case-insensitive, and have no leading slash."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Attachments are exempt from the size limits, so they must not be readable.
        self._entries = {
            entry.filename.replace("\\", "/").lower(): entry
            for entry in archive.infolist()
            if not _ATTACHMENT_PATH.search(entry.filename)
        }

    def __contains__(self, part_name: str) -> bool:
        return part_name.lower() in self._entries

    def validate_size(self, max_bytes: int, max_tag_count: int | None) -> None:
        """Raise `InvalidRecordError` if the parts together exceed `max_bytes` or `max_tag_count`."""
        entries = self._entries.values()
        if any(entry.header_offset < 0 for entry in entries):
            raise zipfile.BadZipFile
        # The standard allows no other method, and zipfile does not bound the output of the others.
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise zipfile.BadZipFile
        if sum(entry.file_size for entry in entries) > max_bytes:
            raise build_limit_error(f"{max_bytes // 10**6:,} MB of uncompressed XML")
        if max_tag_count and sum(self.read_part(name).count(b"<") for name in self._entries) > max_tag_count:
            raise build_limit_error(f"{max_tag_count:,} tags")

    def open_part(self, part_name: str) -> IO[bytes]:
        """Return a stream of the part `part_name`."""
        if part_name not in self:
            raise InvalidRecordError(f"the file is corrupt: its part {part_name} is missing")
        return self._archive.open(self._entries[part_name.lower()])

    def read_part(self, part_name: str) -> bytes:
        """Return the part `part_name`. No more than its declared size is decompressed."""
        with self.open_part(part_name) as stream:
            return stream.read(self._entries[part_name.lower()].file_size)

    def parse_part(self, part_name: str) -> Element:
        """Return the root element of the part `part_name`. Entities are not expanded, and nothing is fetched."""
        content = _STRICT_NAMESPACE.sub(_TRANSITIONAL_NAMESPACE, self.read_part(part_name))
        root = etree.fromstring(content, etree.XMLParser(**_PARSER_OPTIONS))
        _reject_doctype(root, part_name)
        return root

    def iter_elements(self, part_name: str, *local_names: str) -> Iterator[Element]:
        """Stream the elements of the part `part_name` that have one of `local_names`. Each is freed after use."""
        with self.open_part(part_name) as stream:
            events = etree.iterparse(stream, tag=[f"{{*}}{name}" for name in local_names], **_PARSER_OPTIONS)
            for index, (_, element) in enumerate(events):
                if index == 0:
                    _reject_doctype(element, part_name)
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]

    def read_relationships(self, part_name: str = "") -> dict[str, Relationship]:
        """Return the internal relationships of the part `part_name`, or of the archive if it is empty, by ID."""
        directory, file_name = posixpath.split(part_name)
        relationships_name = posixpath.join(directory, "_rels", f"{file_name}.rels")
        if relationships_name not in self:
            return {}
        relationships = {}
        for element in self.parse_part(relationships_name):
            target = posixpath.normpath(posixpath.join(directory, unquote(element.get("Target", "")))).lstrip("/")
            if element.get("TargetMode") != "External":
                relationships[element.get("Id", "")] = Relationship(element.get("Type", "").rpartition("/")[2], target)
        return relationships


def _reject_doctype(element: Element, part_name: str) -> None:
    """The packaging standard forbids document type declarations, which could define entities."""
    if element.getroottree().docinfo.doctype:
        raise InvalidRecordError(f"the file is corrupt: its part {part_name} has a document type declaration")


@contextmanager
def open_archive(file: IO[bytes], max_bytes: int, max_tag_count: int | None = None) -> Iterator[OfficeArchive]:
    """Yield the archive in `file`. Raise `InvalidRecordError` if it is corrupt or its XML exceeds a limit."""
    try:
        with zipfile.ZipFile(file) as zip_file:
            archive = OfficeArchive(zip_file)
            archive.validate_size(max_bytes, max_tag_count)
            yield archive
    except RecursionError:
        raise
    except zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UnicodeDecodeError:
        raise InvalidRecordError(
            "the file is corrupt, encrypted or in a legacy format: save it again, with no password"
        ) from None
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise InvalidRecordError("the file's XML is nested too deeply: the limit is 256 levels") from None
        raise InvalidRecordError(f"the file is corrupt: its XML is invalid ({error.msg})") from None
