"""PDF conversion: ruled, unruled and tagged tables."""

from itertools import pairwise

import pytest
from conversion import convert_file
from pdf_pages import PositionedPdf, build_raw_pdf

from sentwise.io.conversion.report import RemovalReason

COLUMN_XS = [50, 170, 260]
HEADER = ["Species", "Pairs", "Habitat"]
ROWS = [
    ["Barn owl", "41", "Farm buildings and the\nedges of open fields"],
    ["Northern hawk\nowl", "7", "Boreal forest"],
    ["Little owl", "", "Orchards"],
    ["Eagle owl", "2", "Cliffs and old\nquarries"],
]


def format_table(header, *rows):
    lines = [" | ".join(cell.replace("\n", " ") for cell in row) for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(f"| {line} |" for line in lines)


def draw_rows(pdf, y, rows, row_spacing=0, has_rules=False):
    for row in rows:
        pdf.draw_row(COLUMN_XS, y, row)
        y += 13 * max(cell.count("\n") + 1 for cell in row) + row_spacing
        if has_rules:
            pdf.line(45, y - 12, 400, y - 12)


@pytest.mark.parametrize(("row_spacing", "has_rules"), [(0, False), (8, False), (4, True)])
def test_an_unruled_table_with_wrapped_cells(tmp_path, row_spacing, has_rules):
    pdf = PositionedPdf()
    sentence = "The table lists the pairs that we counted in the valley during the spring."
    pdf.draw_text(50, 180, sentence)
    draw_rows(pdf, 200, [HEADER, *ROWS], row_spacing, has_rules)
    assert pdf.convert(tmp_path).text == f"{sentence}\n\n{format_table(HEADER, *ROWS)}"


def test_an_unruled_table_with_a_group_header(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_text(170, 187, "Pairs counted in")
    for index, row in enumerate([["Species", "May", "June"], ["Barn owl", "41", "39"], ["Little owl", "7", "9"]]):
        pdf.draw_row([50, 170, 220], 200 + 13 * index, row)
    header = ["Species", "Pairs counted in / May", "Pairs counted in / June"]
    assert pdf.convert(tmp_path).text == format_table(header, ["Barn owl", "41", "39"], ["Little owl", "7", "9"])


def test_a_ruled_table_with_merged_and_wrapped_cells(tmp_path):
    pdf = PositionedPdf()
    pdf.set_font("Times", size=11)
    with pdf.table(width=330, first_row_as_headings=False, text_align="LEFT") as table:
        table.row([{"text": "Box", "rowspan": 2}, {"text": "Price", "colspan": 2}])
        table.row(["Net", "Gross"])
        table.row([{"text": "Cedar box with a hinged roof and a tray", "rowspan": 2}, "10", "12"])
        table.row(["20", "24"])
        table.row(["Kit", {"text": "Free", "colspan": 2}])
    name = "Cedar box with a hinged roof and a tray"
    assert pdf.convert(tmp_path).text == format_table(
        ["Box", "Price / Net", "Price / Gross"], [name, "10", "12"], [name, "20", "24"], ["Kit", "Free", "Free"]
    )


def test_rows_of_numbers_inside_one_ruled_row_stay_apart(tmp_path):
    pdf = PositionedPdf()
    rows = [["Year", "Pairs", "Eggs"], ["2020", "41", "160"], ["2021", "39", "151"]]
    draw_rows(pdf, 200, rows, row_spacing=3)
    for x, width in zip(COLUMN_XS, (120, 90, 90), strict=True):
        pdf.rect(x - 5, 188, width, 16)
        pdf.rect(x - 5, 204, width, 34)
    assert pdf.convert(tmp_path).text == format_table(*rows)


def test_a_frame_is_not_a_table(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_row([50, 110], 200, ["Note", "Never open a box in spring."])
    pdf.rect(45, 185, 60, 24)
    pdf.rect(105, 185, 200, 24)
    assert pdf.convert(tmp_path).text == "Note\n\nNever open a box in spring."


@pytest.mark.parametrize("repeats_header", [False, True])
def test_a_table_and_one_of_its_rows_continue_on_the_next_page(tmp_path, repeats_header):
    pdf = PositionedPdf()
    draw_rows(pdf, 720, [HEADER, ROWS[1], ["Barn owl", "41", "Farm buildings and the"]], row_spacing=6)
    pdf.add_page()
    header_rows = [HEADER] if repeats_header else []
    draw_rows(pdf, 60, [*header_rows, ["", "", "edges of open fields"], *ROWS[2:]], row_spacing=6)
    converted = pdf.convert(tmp_path)
    assert converted.text == format_table(HEADER, ROWS[1], ROWS[0], *ROWS[2:])
    assert converted.removals == [(RemovalReason.REPEATED_CAPTION, " ".join(row)) for row in header_rows]


def test_only_the_rest_of_a_row_follows_the_repeated_header(tmp_path):
    pdf = PositionedPdf()
    draw_rows(pdf, 720, [HEADER, ROWS[1], ["Barn owl", "41", "Farm buildings and the"]], row_spacing=6)
    pdf.add_page()
    draw_rows(pdf, 60, [HEADER, ["", "", "edges of open fields"]])
    assert pdf.convert(tmp_path).text == format_table(HEADER, ROWS[1], ROWS[0])


def draw_grid(pdf, y, rows):
    """Draw `rows`, of one line each, with all their borders."""
    xs = COLUMN_XS[: len(rows[0])]
    border_xs = [*(x - 5 for x in xs), 400]
    for index, row in enumerate(rows):
        pdf.draw_row(xs, y + 20 * index + 14, row)
        for left, right in pairwise(border_xs):
            pdf.rect(left, y + 20 * index, right - left, 20)


@pytest.mark.parametrize(
    ("row_after_break", "expected_rows"),
    [
        (["", "9", "Cliffs"], [["Barn owl", "41", "Farm buildings and the"], ["Barn owl", "9", "Cliffs"]]),
        (["Eagle owl", "9", ""], [["Barn owl", "41", "Farm buildings and the"], ["Eagle owl", "9", ""]]),
        (
            ["Eagle owl", "9", "fields"],
            [["Barn owl", "41", "Farm buildings and the fields"], ["Eagle owl", "9", "Farm buildings and the fields"]],
        ),
    ],
)
def test_a_merged_cell_continues_on_the_next_page(tmp_path, row_after_break, expected_rows):
    pdf = PositionedPdf()
    first_row = ["Little owl", "3", "Orchards"]
    last_row = ["Snowy owl", "1", "Tundra"]
    draw_grid(pdf, 720, [HEADER, first_row, ["Barn owl", "41", "Farm buildings and the"]])
    pdf.add_page()
    draw_grid(pdf, 60, [row_after_break, last_row])
    assert pdf.convert(tmp_path).text == format_table(HEADER, first_row, *expected_rows, last_row)


@pytest.mark.parametrize(
    ("first_row", "is_header"),
    [(["perch_height", "The height of a perch"], False), (["Key", "What it sets"], True), (["key", "meaning"], True)],
)
def test_a_ruled_table_of_terms_has_no_header(tmp_path, first_row, is_header):
    pdf = PositionedPdf()
    rows = [first_row, ["diet", "The usual prey"], ["range", "The hunting radius"]]
    draw_grid(pdf, 200, rows)
    assert pdf.convert(tmp_path).text == (format_table(*rows) if is_header else format_table(["", ""], *rows))


def test_terms_beside_descriptions_are_definitions(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_row([50, 130], 200, ["Roost", "The perch on which an owl sleeps\nthrough the day."])
    pdf.draw_row([50, 130], 232, ["Pellet", "The remains of its prey."])
    assert pdf.convert(tmp_path).text.split("\n\n") == [
        "Roost\n: The perch on which an owl sleeps through the day.",
        "Pellet\n: The remains of its prey.",
    ]


def test_a_tagged_table_with_merged_and_omitted_cells(tmp_path):
    rows = [
        [("TH", 50, 600, "Box", ""), ("TH", 120, 600, "Size", ""), ("TH", 190, 600, "Price", "")],
        [("TD", 50, 580, "Cedar", "/RowSpan 2"), ("TD", 120, 580, "small", ""), ("TD", 190, 580, "10", "")],
        [("TD", 120, 560, "large", ""), ("TD", 190, 560, "20", "")],
        [("TD", 50, 540, "Kit", ""), ("TD", 190, 540, "5", "")],
    ]
    first_row_number = 7
    first_cell_number = first_row_number + len(rows)
    row_objects = []
    cell_objects = []
    content = ""
    for row_number, row in enumerate(rows, first_row_number):
        references = " ".join(f"{first_cell_number + len(cell_objects) + index} 0 R" for index in range(len(row)))
        row_objects.append(f"<< /S /TR /P 6 0 R /K [{references}] >>")
        for tag, x, y, text, attributes in row:
            content_id = len(cell_objects)
            content += f"/{tag} << /MCID {content_id} >> BDC BT /F1 11 Tf {x} {y} Td ({text}) Tj ET EMC\n"
            cell_objects.append(
                f"<< /S /{tag} /P {row_number} 0 R /Pg 3 0 R /K {content_id} /A << /O /Table {attributes} >> >>"
            )
    cell_references = " ".join(f"{first_cell_number + index} 0 R" for index in range(len(cell_objects)))
    row_references = " ".join(f"{first_row_number + index} 0 R" for index in range(len(rows)))
    objects = [
        f"<< /Type /StructTreeRoot /K [6 0 R] /ParentTree << /Nums [0 [{cell_references}]] >> >>",
        f"<< /S /Table /P 5 0 R /K [{row_references}] >>",
        *row_objects,
        *cell_objects,
    ]
    pdf = build_raw_pdf(content, "/StructParents 0", "/MarkInfo << /Marked true >> /StructTreeRoot 5 0 R", objects)
    assert convert_file(tmp_path, "a.pdf", pdf).text == format_table(
        ["Box", "Size", "Price"], ["Cedar", "small", "10"], ["Cedar", "large", "20"], ["Kit", "", "5"]
    )


def test_wide_spaces_in_justified_lines_are_not_columns(tmp_path):
    pdf = PositionedPdf()
    lines = [
        ("Owls are counted in spring, when they call.", "Each pair is then recorded"),
        ("with the position of its nest.", "The records are sent to the museum in the"),
    ]
    for y, (start, end) in zip((200, 213), lines, strict=True):
        pdf.draw_text(50, y, start)
        pdf.draw_text(385 - pdf.get_string_width(end), y, end)
    pdf.draw_text(50, 226, "autumn.")
    assert pdf.convert(tmp_path).text == " ".join([*lines[0], *lines[1], "autumn."])


def test_text_that_starts_on_the_right_border_is_in_the_last_column(tmp_path):
    pdf = PositionedPdf()
    for y, row in (200, ["Species", "Pairs"]), (220, ["Barn owl", "41"]):
        pdf.draw_row([50, 150], y, row)
        pdf.rect(45, y - 14, 100, 20)
        pdf.rect(145, y - 14, 100, 20)
    pdf.draw_text(244, 220, "(all)")
    assert pdf.convert(tmp_path).text == format_table(["Species", "Pairs"], ["Barn owl", "41 (all)"])
