"""The parts that the sheets of a workbook share: the sheet list, the cell styles and the strings."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from sentwise.io.conversion.archives import Element, OfficeArchive
from sentwise.io.conversion.blocks import Inline, Subscript, Superscript
from sentwise.io.conversion.inlines import extract_plain_text
from sentwise.io.conversion.report import ConversionReport, RemovalReason
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.formats.xlsx.dates import EPOCH_1900, EPOCH_1904
from sentwise.io.formats.xlsx.format_codes import BUILTIN_FORMAT_CODES
from sentwise.io.formats.xlsx.number_formats import format_number, format_text

TRUE_VALUES = ("1", "true")
_RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# Excel stores control characters, such as a carriage return, as _x000D_. It does not escape surrogates.
_ESCAPED_CHARACTER = re.compile("_x(?![dD][89a-fA-F])([0-9a-fA-F]{4})_")


class Sheet(NamedTuple):
    """A worksheet's entry in the workbook."""

    title: str
    part_name: str
    is_hidden: bool


class _Font(NamedTuple):
    is_struck: bool = False
    vertical_alignment: str = ""


class _CellStyle(NamedTuple):
    format_code: str = "General"
    font: _Font = _Font()


_DEFAULT_STYLE = _CellStyle()
# A string, or the runs of a rich string. A run whose font is None has that of its cell.
type _CellString = str | list[tuple[str, _Font | None]]


class Workbook:
    """An open workbook.

    Attributes:
        archive: The workbook's file.
        report: Receives removals and warnings.
        sheets: The worksheets, in tab order.
    """

    def __init__(self, archive: OfficeArchive, report: ConversionReport) -> None:
        self.archive = archive
        self.report = report
        main_part_name = dict(archive.read_relationships().values()).get("officeDocument", "xl/workbook.xml")
        root = archive.parse_part(main_part_name) if main_part_name in archive else None
        if root is None or root.find("{*}sheets") is None:
            raise InvalidRecordError("the file is a zip archive, but not an Excel workbook")
        relationships = archive.read_relationships(main_part_name)
        sheets_by_part_name = {}
        for element in root.iterfind("{*}sheets/{*}sheet"):
            kind, part_name = relationships[element.get(_RELATIONSHIP_ID, "")]
            if kind == "worksheet":
                is_hidden = element.get("state", "visible") != "visible"
                sheets_by_part_name[part_name.lower()] = Sheet(element.get("name", ""), part_name, is_hidden)
        self.sheets = list(sheets_by_part_name.values())
        is_1904 = any(element.get("date1904") in TRUE_VALUES for element in root.iterfind("{*}workbookPr"))
        self._epoch = EPOCH_1904 if is_1904 else EPOCH_1900
        part_names = {kind: part_name for kind, part_name in relationships.values() if part_name in archive}
        self._styles = _read_styles(archive.parse_part(part_names["styles"])) if "styles" in part_names else {}
        items = archive.iter_elements(part_names["sharedStrings"], "si") if "sharedStrings" in part_names else ()
        self._shared_strings = list(map(_read_string, items))

    def format_cell(self, cell: Element) -> str | None:
        """Return the text that the `c` element `cell` displays, or None if it is a formula with no stored value."""
        children = {child.tag.rpartition("}")[2]: child for child in cell}
        cell_type = cell.get("t", "n")
        style = self._styles.get(cell.get("s", "0"), _DEFAULT_STYLE)
        if "is" in children:
            return self._format_string(_read_string(children["is"]), style)
        value = children["v"].text if "v" in children else None
        if not value:
            is_empty_string = cell_type == "str" and "v" in children
            return None if "f" in children and not is_empty_string else ""
        match cell_type:
            case "s":
                return self._format_string(self._shared_strings[int(value)], style)
            case "b":
                text = "TRUE" if value in TRUE_VALUES else "FALSE"
            case "n":
                text = format_number(value, style.format_code, self._epoch)
            case "d":
                text = self._format_iso_date(value, style.format_code)
            case _:
                return self._format_string(_unescape_text(value), style)
        if not text:
            self.report.add_removal(RemovalReason.HIDDEN, value)
        return self._remove_struck_text(text, style.font)

    def _format_iso_date(self, value: str, format_code: str) -> str:
        if format_code == "General" or value[4:5] != "-":
            return value
        serial = (datetime.fromisoformat(value).replace(tzinfo=None) - self._epoch) / timedelta(days=1)
        return format_number(str(serial), format_code, self._epoch)

    def _format_string(self, string: _CellString, style: _CellStyle) -> str:
        if isinstance(string, str):
            text = self._remove_struck_text(string, style.font)
        else:
            text = self._join_runs([(run_text, font or style.font) for run_text, font in string])
        if not text or style.format_code == "General":
            return text
        if not (formatted_text := format_text(text, style.format_code)):
            self.report.add_removal(RemovalReason.HIDDEN, text)
        return formatted_text

    def _remove_struck_text(self, text: str, font: _Font) -> str:
        if not font.is_struck:
            return text
        self.report.add_removal(RemovalReason.STRUCK, text)
        return ""

    def _join_runs(self, runs: list[tuple[str, _Font]]) -> str:
        if all(font == _Font() for _, font in runs):
            return "".join(text for text, _ in runs)
        lines: list[list[Inline]] = [[]]
        for text, font in runs:
            if font.is_struck:
                text = self._remove_struck_text(text, font) + (" " if text != text.strip() else "")
            first_line, *other_lines = (_build_inline(line, font) for line in text.split("\n"))
            lines[-1].append(first_line)
            lines += [[inline] for inline in other_lines]
        return "\n".join(map(extract_plain_text, lines))


def _build_inline(text: str, font: _Font) -> Inline:
    if font.vertical_alignment == "superscript":
        return Superscript(text)
    return Subscript(text) if font.vertical_alignment == "subscript" else text


def _unescape_text(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)


def _read_font(element: Element) -> _Font:
    strike = element.find("{*}strike")
    alignment = element.find("{*}vertAlign")
    return _Font(
        is_struck=strike is not None and strike.get("val", "1") in TRUE_VALUES,
        vertical_alignment="" if alignment is None else alignment.get("val", "").removeprefix("baseline"),
    )


def _read_string(element: Element) -> _CellString:
    """Return the text of a string item, without its phonetic annotations."""
    runs: list[tuple[str, _Font | None]] = []
    for child in element:
        if child.tag.endswith("}t"):
            runs.append((_unescape_text(child.text or ""), None))
        elif child.tag.endswith("}r"):
            properties = child.find("{*}rPr")
            font = None if properties is None else _read_font(properties)
            runs.append((_unescape_text(child.findtext("{*}t", "")), font))
    return runs[0][0] if len(runs) == 1 and runs[0][1] is None else runs


def _read_styles(root: Element) -> dict[str, _CellStyle]:
    """Return the cell styles by the value of a cell's `s` attribute."""
    custom_codes = root.iterfind("{*}numFmts/{*}numFmt")
    codes = BUILTIN_FORMAT_CODES | {int(code.get("numFmtId", 0)): code.get("formatCode") for code in custom_codes}
    fonts = dict(enumerate(map(_read_font, root.iterfind("{*}fonts/{*}font"))))
    return {
        str(index): _CellStyle(
            codes.get(int(element.get("numFmtId", 0))) or "General", fonts.get(int(element.get("fontId", 0)), _Font())
        )
        for index, element in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    }
