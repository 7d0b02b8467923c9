"""The parts of a Word document, and the state that its body, notes and text boxes share."""

import re
from itertools import islice

from sentwise.io.conversion.archives import Element, OfficeArchive
from sentwise.io.conversion.docx.elements import W, find_child, get_value
from sentwise.io.conversion.docx.numbering import Numbering
from sentwise.io.conversion.docx.styles import RunFormat, StyleSheet
from sentwise.io.conversion.number_formats import format_counter
from sentwise.io.conversion.report import ConversionReport
from sentwise.io.formats.parsing import InvalidRecordError

_TITLE_TAG = "{http://purl.org/dc/elements/1.1/}title"
# Word's default formats, which keep the labels of the two kinds distinct.
_NOTE_NUMBER_FORMATS = {"footnote": "decimal", "endnote": "lowerRoman"}
_MONOSPACE_FONT = re.compile(r"courier|consolas|menlo|monaco|lucida console|cascadia|\b(?:mono|code)\b")
_FONT_SAMPLE_PARAGRAPH_COUNT = 300
# Above this fraction of the text, a monospace font is the body font and does not indicate code.
_MAX_MONOSPACE_FRACTION = 0.8


class WordDocument:
    """A Word document that is being converted.

    Attributes:
        report: Receives removals and warnings.
        body: The `body` element.
        styles: The style sheet.
        numbering: The list counters.
        referenced_notes: The label and element of each note, in the order of its first visible reference.
    """

    def __init__(self, archive: OfficeArchive, report: ConversionReport) -> None:
        self.report = report
        self._archive = archive
        self._package_parts = dict(archive.read_relationships().values())
        main_part_name = self._package_parts.get("officeDocument", "word/document.xml")
        body = find_child(archive.parse_part(main_part_name), "body") if main_part_name in archive else None
        if body is None:
            raise InvalidRecordError("the file is a zip archive, but not a Word document")
        self.body = body
        self._relationships = archive.read_relationships(main_part_name)
        self._parsed_part_names: set[str] = set()
        self.styles = StyleSheet(next(iter(self.parse_parts("styles")), None))
        self.numbering = Numbering(next(iter(self.parse_parts("numbering")), None))
        self.referenced_notes: list[tuple[str, Element]] = []
        self._notes = {
            (kind, note.get(f"{W}id")): note
            for kind in _NOTE_NUMBER_FORMATS
            for root in self.parse_parts(f"{kind}s")
            for note in root
        }
        self._note_labels: dict[Element, str] = {}
        self._note_counts = dict.fromkeys(_NOTE_NUMBER_FORMATS, 0)
        self._has_monospace_body = self._measure_monospace_fraction() > _MAX_MONOSPACE_FRACTION

    def parse_parts(self, kind: str) -> list[Element]:
        """Return the root elements of the parts that the main part references with the relationship `kind`."""
        ids = [key for key, relationship in self._relationships.items() if relationship.kind == kind]
        return [root for root in map(self.parse_related_part, ids) if root is not None]

    def parse_related_part(self, relationship_id: str) -> Element | None:
        """Return the root element of the target of `relationship_id`, unless it is missing or was returned before."""
        relationship = self._relationships.get(relationship_id)
        part_name = relationship.part_name.lower() if relationship else ""
        if part_name not in self._archive or part_name in self._parsed_part_names:
            return None
        self._parsed_part_names.add(part_name)
        return self._archive.parse_part(part_name)

    def read_title(self) -> str:
        """Return the title in the document's properties."""
        part_name = self._package_parts.get("core-properties", "")
        return self._archive.parse_part(part_name).findtext(_TITLE_TAG, "") if part_name in self._archive else ""

    def reference_note(self, kind: str, note_id: str | None, custom_label: str) -> str:
        """Record a reference to the "footnote" or "endnote" `note_id`, and return its label, or "" if it is missing."""
        note = self._notes.get((kind, note_id))
        if note is None:
            return ""
        if note not in self._note_labels:
            if not custom_label:
                self._note_counts[kind] += 1
            label = custom_label or format_counter(self._note_counts[kind], _NOTE_NUMBER_FORMATS[kind])
            self._note_labels[note] = label
            self.referenced_notes.append((label, note))
        return self._note_labels[note]

    def is_code(self, run_format: RunFormat) -> bool:
        """Return whether text with `run_format` is code, by its character style or its font."""
        return run_format.is_code or (not self._has_monospace_body and bool(_MONOSPACE_FONT.search(run_format.font)))

    def _measure_monospace_fraction(self) -> float:
        total_length = 0
        monospace_length = 0
        for paragraph in islice(self.body.iter(f"{W}p"), _FONT_SAMPLE_PARAGRAPH_COUNT):
            style = self.styles.get_paragraph_style(get_value(paragraph, "pPr", "pStyle"))
            for run in paragraph.iterchildren(f"{W}r"):
                length = len(run.findtext(f"{W}t", ""))
                total_length += length
                if _MONOSPACE_FONT.search(self.styles.get_run_format(find_child(run, "rPr"), style).font):
                    monospace_length += length
        return monospace_length / max(total_length, 1)
