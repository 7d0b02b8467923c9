"""Excel workbooks are read as Excel displays them."""

import datetime
import zipfile
from typing import NamedTuple

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from sentwise.errors import RecordError
from sentwise.io.conversion.report import listen_for_removals
from sentwise.io.documents import build_text_column_spec
from sentwise.io.formats import xlsx
from sentwise.io.formats.xlsx import sheets
from sentwise.io.formats.xlsx.dates import EPOCH_1900
from sentwise.io.formats.xlsx.number_formats import format_number
from sentwise.io.readers import Reader
from sentwise.io.storage.sources import find_sources

SHEET_PART = "xl/worksheets/sheet1.xml"
ACCOUNTING_FORMAT = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


class Report(NamedTuple):
    removals: list[tuple[str, str]]
    warnings: list[str]


def build_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def read_file(path):
    """Return the rows of the workbook at `path`, and its report."""
    [source] = find_sources(path)
    removals = []
    with listen_for_removals(lambda removal: removals.append((removal.reason, removal.text))):
        reader = Reader(source, build_text_column_spec("text"))
    rows = list(reader.read_records(lambda record: record.value))
    return rows, Report(removals, reader.format_reader.report.warnings)


def read_workbook(directory, workbook, *sheet_replacements):
    """Save and read `workbook`, after applying each pair of `sheet_replacements` to the XML of its first sheet."""
    workbook.save(directory / "saved.xlsx")
    with zipfile.ZipFile(directory / "saved.xlsx") as saved, zipfile.ZipFile(directory / "a.xlsx", "w") as edited:
        for name in saved.namelist():
            content = saved.read(name).decode()
            for old, new in sheet_replacements if name == SHEET_PART else ():
                assert old in content
                content = content.replace(old, new)
            edited.writestr(name, content)
    return read_file(directory / "a.xlsx")


def test_every_sheet_with_the_header_is_read(tmp_path):
    workbook = build_workbook(["Read me first"])
    for name in "AB":
        sheet = workbook.create_sheet(name)
        for row in ["Export"], [], ["ID", "Text", "ok"], [7, f"Owl_x000D_\n{name}.", True], [], [8, 1.5]:
            sheet.append(row)
    rows, report = read_workbook(tmp_path, workbook)
    assert [list(row.values()) for row in rows] == [
        cells for name in "AB" for cells in (["7", f"Owl\r\n{name}.", "TRUE"], ["8", "1.5", ""])
    ]
    assert report.warnings == ["skipped sheets that lack the header: Sheet"]


def test_shared_strings_as_excel_writes_them(tmp_path):
    strings = "<si><t>text</t></si><si><r><t>東</t></r><r><rPr><b/></rPr><t>京</t></r><rPh><t>トウキョウ</t></rPh></si>"
    rows = "".join(f'<row><c t="s"><v>{index}</v></c></row>' for index in (0, 1))
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", f'<workbook {namespace}><sheets><sheet name="A"/></sheets></workbook>')
        archive.writestr("xl/sheet.xml", f"<worksheet {namespace}><sheetData>{rows}</sheetData></worksheet>")
        archive.writestr("xl/strings.xml", f"<sst {namespace}>{strings}</sst>")
        archive.writestr(
            "xl/_rels/workbook.xml.rels",
            '<Relationships><Relationship Id="" Type="a/worksheet" Target="/xl/sheet.xml"/>'
            '<Relationship Id="1" Type="a/sharedStrings" Target="strings.xml"/></Relationships>',
        )
    assert read_file(tmp_path / "a.xlsx")[0] == [{"text": "東京"}]


def test_hidden_rows_columns_and_sheets_are_reported_and_not_read(tmp_path):
    workbook = build_workbook(["cost", "margin", "text"], [4, 5, "Shown."], [6, 7, "Filtered."])
    workbook.active.column_dimensions.group("A", "B", hidden=True)
    workbook.active.row_dimensions[3].hidden = True
    for state in "hidden", "veryHidden":
        sheet = workbook.create_sheet(state)
        sheet.sheet_state = state
        sheet.append(["text"])
        sheet.append(["Secret."])
    rows, report = read_workbook(tmp_path, workbook)
    assert rows == [{"text": "Shown."}]
    removed_texts = ["cost | margin", "4 | 5", "6 | 7 | Filtered.", "text", "Secret.", "text", "Secret."]
    assert report.removals == [("hidden text", text) for text in removed_texts]
    assert report.warnings[:2] == [
        "sheet Sheet: skipped 7 cells, because their rows or columns are hidden or filtered",
        "sheet hidden: skipped 2 cells, because the sheet is hidden",
    ]


def test_formula_without_a_value_is_reported(tmp_path):
    workbook = build_workbook(["id", "text"], [1, "=1+1"], [2, "=2+2"], [3, '=""'])
    stored_number = ("<f>2+2</f><v></v>", "<f>2+2</f><v>4</v>")
    stored_empty_string = ('<c r="B4">', '<c r="B4" t="str">')
    rows, report = read_workbook(tmp_path, workbook, stored_number, stored_empty_string)
    assert [row["text"] for row in rows] == ["", "4", ""]
    assert report.removals == [("unsupported content", "=1+1")]
    assert "1 formula with no stored value as empty, starting at B2" in report.warnings[0]


def test_merged_cells_fill_their_range_and_join_a_two_row_header(tmp_path):
    workbook = build_workbook(
        ["Price list"], ["text", "Price"], [None, "Net", "Gross"], ["Oak", 10, 12], [None, 20, 24], ["Ash", "free"]
    )
    for reference in "A1:C1", "A2:A3", "B2:C2", "A4:A5", "B6:F6":
        workbook.active.merge_cells(reference)
    workbook.active.row_dimensions[4].hidden = True
    assert read_workbook(tmp_path, workbook)[0] == [
        {"text": "Oak", "Price / Net": "20", "Price / Gross": "24"},
        {"text": "Ash", "Price / Net": "free", "Price / Gross": "free"},
    ]


def test_tall_merged_cell_does_not_extend_the_header(tmp_path):
    workbook = build_workbook(["text", "Side note"], *([f"Row {index}."] for index in range(5)))
    workbook.active.merge_cells("B1:B6")
    assert [row["text"] for row in read_workbook(tmp_path, workbook)[0]] == [f"Row {index}." for index in range(5)]


def test_struck_and_raised_text(tmp_path):
    price = CellRichText("Costs ", TextBlock(InlineFont(strike=True), "20"), " 15.\nHolds 10")
    price += [TextBlock(InlineFont(vertAlign="superscript"), "6"), " l."]
    workbook = build_workbook(["text", "old"], [price, 30])
    workbook.active["B2"].font = Font(strike=True)
    rows, report = read_workbook(tmp_path, workbook)
    assert rows == [{"text": "Costs 15.\nHolds 10^6 l.", "old": ""}]
    assert report.removals == [("struck text", "20"), ("struck text", "30")]


@pytest.mark.parametrize("is_1904", [False, True])
@pytest.mark.parametrize("has_iso_dates", [False, True])
def test_cells_are_read_in_their_formats(tmp_path, is_1904, has_iso_dates):
    date = datetime.date(2024, 3, 4)
    cases = [
        (501, "00000", "00501"),
        (0.45, "0%", "45%"),
        (date, "d mmm yyyy", "4 Mar 2024"),
        (date, "mm-dd-yy", "2024-03-04"),  # The built-in short date, whose order depends on the locale.
        ("7", '"No. "@', "No. 7"),
        ("Concealed", ";;;", ""),
    ]
    workbook = build_workbook(["text", "id"], *([value, "x"] for value, _, _ in cases))
    workbook.iso_dates = has_iso_dates
    if is_1904:
        workbook.epoch = MAC_EPOCH
    for row_number, (_, format_code, _) in enumerate(cases, 2):
        workbook.active.cell(row_number, 1).number_format = format_code
    assert [row["text"] for row in read_workbook(tmp_path, workbook)[0]] == [expected for _, _, expected in cases]


@pytest.mark.parametrize(
    ("value", "format_code", "expected"),
    [
        ("0.30000000000000004", "General", "0.3"),
        ("1.23456789012E+11", "General", "123456789012"),
        ("1E-5", "General", "0.00001"),
        ("-2.5", 'General" kg"', "-2.5 kg"),
        ("2.6749999999999998", "0.00", "2.68"),
        ("-0.004", "0.00", "0.00"),
        ("0.5", "#.0#", ".5"),
        ("-1234567.891", "#,##0.00", "-1,234,567.89"),
        ("-3", "0;[Red]0", "-3"),
        ("-1234.5", ACCOUNTING_FORMAT, "$(1,234.50)"),
        ("0", ACCOUNTING_FORMAT, "$-"),
        ("12.5", "#,##0.00\\ [$€-40C]", "12.50 €"),
        ("1250000", '0.0,,"M"', "1.3M"),
        ("5551234567", "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        ("0", '"Yes";"Yes";"No"', "No"),
        ("99999", "0.00E+00", "1.00E+05"),
        ("0.0123", "##0.0E+0", "12.3E-3"),
        ("1.5", "# ?/?", "1 1/2"),
        ("0.26", "# ?/8", "2/8"),
        ("45355.75", "dd.mm.yyyy h:mm AM/PM", "04.03.2024 6:00 PM"),
        ("45355", "dddd, mmmm d", "Monday, March 4"),
        ("1", "yyyy-mm-dd", "1900-01-01"),
        ("1.5", "[h]:mm", "36:00"),
        ("0.000711805555", "mm:ss.0", "01:01.5"),
        ("0", "yyyy-mm-dd", "0"),
        ("-1", "yyyy", "-1"),
        ("1E+300", "yyyy", "1E+300"),
    ],
)
def test_number_format(value, format_code, expected):
    assert format_number(value, format_code, EPOCH_1900) == expected


@settings(max_examples=200, derandomize=True)
@given(st.floats(), st.text('0#?.,%/E+-;@"\\[]<=1 ymdhs', max_size=12))
def test_any_format_code_gives_text(value, format_code):
    assert isinstance(format_number(repr(value), format_code, EPOCH_1900), str)


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (('r="A2"', 'r="?2"'), "invalid number or reference"),
        (("</sheetData>", ""), "XML is invalid"),
        (("<worksheet", '<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet'), "document type declaration"),
    ],
)
def test_corrupt_sheet_is_an_invalid_record(tmp_path, replacement, message):
    with pytest.raises(RecordError, match=message):
        read_workbook(tmp_path, build_workbook(["text"], ["Owl."]), replacement)


def test_other_file_is_an_invalid_record(tmp_path):
    zipfile.ZipFile(tmp_path / "a.xlsx", "w").close()
    with pytest.raises(RecordError, match="not an Excel workbook"):
        read_file(tmp_path / "a.xlsx")


@pytest.mark.parametrize(("module", "limit_name"), [(xlsx, "MAX_BYTES"), (sheets, "MAX_CELL_COUNT")])
def test_size_limits(tmp_path, monkeypatch, module, limit_name):
    monkeypatch.setattr(module, limit_name, 10_000)
    build_workbook(["text"], {"A": "Owl.", "XFD": "Far."}).save(tmp_path / "a.xlsx")
    with pytest.raises(RecordError, match="exceeds the limit"):
        read_file(tmp_path / "a.xlsx")
