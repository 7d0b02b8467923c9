"""PDF conversion: characters, reading order, margins, paragraphs and input errors. Tables are in test_pdf_tables."""

import random
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import invoke_cli_jsonl
from conversion import convert_file
from fpdf import FPDF
from pdf_pages import LINE_PITCH, PositionedPdf, build_raw_pdf
from PIL import Image

from sentwise.errors import RecordError
from sentwise.io.conversion.pdf import extraction
from sentwise.io.conversion.report import RemovalReason
from sentwise.io.documents import read_documents
from sentwise.io.pages import get_page_numbers

PROSE = (
    "Barn owls nest in hollow trees and old farm buildings, where they raise up to six chicks in a good year. "
    "They hunt along the edges of fields at dusk and locate their prey by sound alone, even under snow or tall grass. "
    "A pair with young catches about thirty voles each night, so that growers in several countries now put up boxes "
    "for them instead of buying poison, and count the pellets under each box to estimate the effect on the harvest."
)
WIDE_LINES = textwrap.wrap(PROSE, 80)
NARROW_LINES = textwrap.wrap(PROSE, 40)


def get_removed_texts(converted, reason):
    return [text for removal_reason, text in converted.removals if removal_reason == reason]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["A colony has 10", "^6", " cells."], "A colony has 10^6 cells."),
        (["The error is 3 x 10", "^-4", " per m", "^2", "."], "The error is 3 x 10^-4 per m^2."),
        (["The box costs $450", "^2", " a year."], "The box costs $450[^2] a year."),
        (["It was built in 1820.", "^1", " It leaks."], "It was built in 1820.[^1] It leaks."),
        (["Owls need H", "_2", "O on the 1", "^st", " day."], "Owls need H2O on the 1st day."),
        (["The mask is 101", "_2", " here."], "The mask is 101_2 here."),
    ],
)
def test_scripts_stay_apart_from_numbers(tmp_path, runs, expected):
    pdf = PositionedPdf()
    pdf.draw_runs(50, 200, *runs)
    assert pdf.convert(tmp_path).text == expected


def test_a_footnote_has_one_mark_and_an_equal_exponent_stays(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_runs(50, 200, "The barn covers 40 m", "^2", " and holds 75", "^2", " bales of straw in winter.")
    pdf.draw_text(50, 780, "2 Counted in May.", size=8)
    assert pdf.convert(tmp_path).text.split("\n\n") == [
        "The barn covers 40 m^2 and holds 75[^2] bales of straw in winter.",
        "[^2]: Counted in May.",
    ]


def test_a_footnote_is_on_the_page_after_its_mark(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_runs(50, 780, "The barn holds 75.2", "^2", " bales of straw in winter.")
    pdf.add_page()
    pdf.draw_text(50, 200, "It is empty in summer.")
    pdf.draw_text(50, 780, "2 Counted in May.", size=8)
    assert pdf.convert(tmp_path).text.split("\n\n") == [
        "The barn holds 75.2[^2] bales of straw in winter.",
        "It is empty in summer.",
        "[^2]: Counted in May.",
    ]


def test_outline_follows_chapter_labels_and_section_numbers(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_text(50, 200, "Chapter 2", size=14, style="B")
    pdf.draw_text(50, 250, "Owls", size=18, style="B")
    titles = {"2.1 Diet": "## ", "2.1.1 What do chicks eat?": "### ", "Warning": "", "Winter": "#### "}
    for index, title in enumerate(titles):
        pdf.draw_text(50, 300 + 80 * index, title, style="B")
        pdf.draw_text(50, 325 + 80 * index, "They eat whatever their parents bring.")
    actual = pdf.convert(tmp_path).text.split("\n\n")
    assert [actual[0], *actual[1::2]] == ["# Chapter 2 Owls", *(prefix + title for title, prefix in titles.items())]


def test_contents_entry_without_a_leader_is_not_a_heading(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_text(50, 200, "Contents", size=18, style="B")
    pdf.draw_row([50, 500], 240, ["Diet", "3"], style="B")
    pdf.draw_row([50, 500], 300, ["Nests", "7"], style="B")
    pdf.draw_text(50, 400, "They eat whatever their parents bring.")
    assert pdf.convert(tmp_path).text.split("\n\n")[1] == "|  |  |\n| --- | --- |\n| Diet | 3 |\n| Nests | 7 |"


def test_a_stacked_fraction(tmp_path):
    pdf = PositionedPdf()
    x = pdf.draw_text(50, 200, "Add 3")
    pdf.draw_text(x + 1, 195.5, "1", size=7)
    pdf.draw_text(x + 1, 204, "2", size=7)
    pdf.line(x + 1, 197, x + 4.5, 197)
    pdf.draw_text(x + 8, 200, "cups.")
    assert pdf.convert(tmp_path).text == "Add 3 1/2 cups."


def test_struck_text_is_removed_and_underlined_text_stays(tmp_path):
    pdf = PositionedPdf()
    x = 50
    for text, style in ("A box costs ", ""), ("12", "S"), (" ", ""), ("15", "U"), (" euros.", ""):
        x = pdf.draw_text(x, 200, text, style=style)
    pdf.draw_text(50, 300, "A label on a chart.")
    pdf.line(20, 297, 400, 297)
    converted = pdf.convert(tmp_path)
    assert converted.text == "A box costs 15 euros.\n\nA label on a chart."
    assert converted.removals == [(RemovalReason.STRUCK, "12")]


def test_an_underscore_that_is_drawn_as_a_rule(tmp_path):
    pdf = PositionedPdf()
    x = pdf.draw_text(50, 200, "The type is size")
    pdf.line(x + 0.6, 199.8, x + 4, 199.8)
    pdf.draw_text(x + 4, 200, "t here.")
    assert pdf.convert(tmp_path).text == "The type is size_t here."


def test_spaces_that_are_made_with_character_spacing(tmp_path):
    content = "BT /F1 10 Tf 50 500 Td (The mouse is save) Tj 2.5 Tc (dw) Tj 0 Tc [250 (hen owls sleep.)] TJ ET"
    content += " BT /F1 10 Tf 50 400 Td 2.5 Tc (FIELD NOTES) Tj ET"
    text = convert_file(tmp_path, "a.pdf", build_raw_pdf(content)).text
    assert text == "The mouse is saved when owls sleep.\n\nFIELD NOTES"


@pytest.mark.parametrize("page_rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["1 0 0 1 50 600", "0 1 -1 0 200 50", "-1 0 0 -1 550 200", "0 -1 1 0 400 800"])
def test_rotation_does_not_change_the_reading_order(tmp_path, page_rotation, matrix):
    content = f"BT /F1 11 Tf 13 TL {matrix} Tm " + " ".join(f"({line}) '" for line in WIDE_LINES) + " ET"
    assert convert_file(tmp_path, "a.pdf", build_raw_pdf(content, f"/Rotate {page_rotation}")).text == PROSE


@pytest.mark.parametrize("draw_order", ["columns", "rows", "reversed", "shuffled"])
@pytest.mark.parametrize("column_count", [2, 3])
def test_columns_in_any_draw_order(tmp_path, draw_order, column_count):
    lines = textwrap.wrap(PROSE, 76 // column_count + 5)
    row_count = -(-len(lines) // column_count)
    placements = [
        (40 + index // row_count * 520 // column_count, 200 + index % row_count * LINE_PITCH, line)
        for index, line in enumerate(lines)
    ]
    if draw_order == "rows":
        placements.sort(key=lambda placement: placement[1])
    elif draw_order == "reversed":
        placements.reverse()
    elif draw_order == "shuffled":
        random.Random(0).shuffle(placements)
    pdf = PositionedPdf()
    pdf.draw_text(40, 170, "A heading that extends over all of the columns of the page", size=18)
    for placement in placements:
        pdf.draw_text(*placement)
    assert pdf.convert(tmp_path).text == f"# A heading that extends over all of the columns of the page\n\n{PROSE}"


@pytest.mark.parametrize("width", range(110, 250, 30))
def test_narrow_justified_columns_are_not_tables(tmp_path, width):
    pdf = PositionedPdf()
    pdf.set_font("Helvetica", size=11)
    for x in 40, 60 + width:
        pdf.set_xy(x, 200)
        pdf.multi_cell(width, LINE_PITCH, PROSE, align="J")
    assert pdf.convert(tmp_path).text.split() == 2 * PROSE.split()


def test_a_stamp_and_a_watermark_are_removed_and_an_axis_label_stays(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_lines(70, 700, WIDE_LINES[:3])
    for x, y, angle, size, text in (30, 600, 90, 20, "Preprint 17"), (150, 500, 45, 60, "DRAFT"):
        with pdf.rotation(angle, x, y):
            pdf.draw_text(x, y, text, size=size)
    pdf.add_page()
    pdf.draw_lines(70, 70, WIDE_LINES[3:])
    with pdf.rotation(90, 100, 400):
        pdf.draw_text(100, 400, "Voles per night")
    converted = pdf.convert(tmp_path)
    assert converted.text == f"{PROSE}\n\nVoles per night"
    assert get_removed_texts(converted, RemovalReason.MARGIN_TEXT) == ["Preprint 17 DRAFT"]


@pytest.mark.parametrize("x", [30, 520])
def test_line_numbers_are_removed(tmp_path, x):
    pdf = PositionedPdf()
    for index, line in enumerate(WIDE_LINES):
        pdf.draw_text(x, 200 + 24 * index, str(index + 8))
        pdf.draw_text(70, 200 + 24 * index, line)
    converted = pdf.convert(tmp_path)
    assert converted.text == PROSE
    assert get_removed_texts(converted, RemovalReason.MARGIN_TEXT) == ["8 9 10 11 12 13"]


def test_the_numbers_of_steps_are_not_line_numbers(tmp_path):
    pdf = PositionedPdf()
    steps = ["Cut the boards.", "Drill the holes.", "Fit the roof.", "Hang the box.", "Wait for spring."]
    for index, step in enumerate(steps, 1):
        pdf.draw_row([30, 70], 200 + 20 * index, [str(index), step])
    converted = pdf.convert(tmp_path)
    assert converted.text.split("\n\n") == [f"{index} {step}" for index, step in enumerate(steps, 1)]


@pytest.mark.parametrize(
    ("line_end", "line_start", "expected"),
    [
        ("ef-", "fects", "effects"),
        ("ornitho-", "logists", "ornithologists"),
        ("under-", "stand", "understand"),
        ("high-", "altitude", "high-altitude"),
        ("self-", "closing", "self-closing"),
        ("--dry-", "run", "--dry-run"),
        ("hand-", "to-mouth", "hand-to-mouth"),
        ("32-", "and 64-bit", "32- and 64-bit"),
        ("ISO-", "XYZ", "ISO-XYZ"),
        ("WAR-", "RANT", "WARRANT"),
        ("UTF-", "8", "UTF-8"),
        ("pre-", "and post-flight", "pre- and post-flight"),
        ("nest-box or nest-", "box", "nest-box or nest-box"),
        ("nestbox or nest-", "box", "nestbox or nestbox"),
        ("https://example.org/", "owls/", "https://example.org/owls/"),
    ],
)
def test_a_break_inside_a_word(tmp_path, line_end, line_start, expected):
    pdf = PositionedPdf()
    start = "The last chapter of the report that we wrote is about"
    pdf.draw_lines(50, 200, [f"{start} {line_end}", f"{line_start} in some detail."])
    assert pdf.convert(tmp_path).text == f"{start} {expected} in some detail."


def test_a_break_inside_inline_code(tmp_path):
    pdf = PositionedPdf()
    start = "The last chapter of the report that we wrote is in"
    pdf.draw_text(pdf.draw_text(50, 200, f"{start} "), 200, "owls-1.", font="Courier")
    pdf.draw_text(pdf.draw_text(50, 213, "2.txt", font="Courier"), 213, " on the disk.")
    assert pdf.convert(tmp_path).text == f"{start} `owls-1.2.txt` on the disk."


def test_unmapped_glyphs_are_ligatures_or_are_reported(tmp_path):
    content = "BT /F1 11 Tf 50 500 Td (The \\034rst owl \\021 left.) Tj ET"
    widths = " ".join(["500"] * 128)
    pdf = build_raw_pdf(content).replace(b"/Times-Roman", f"/Custom /FirstChar 0 /Widths [{widths}]".encode())
    converted = convert_file(tmp_path, "a.pdf", pdf)
    assert converted.text == "The first owl \ufffd left."
    assert converted.warnings == ["glyphs with no Unicode mapping are written as U+FFFD: 1 in all"]


class FieldNotes(FPDF):
    def header(self):
        self.set_font("Times", size=9)
        self.cell(text=f"Field notes | {self.page + 10}")
        self.ln(15)

    def footer(self):
        self.set_y(-15)
        self.set_font("Times", size=9)
        self.cell(text=f"Page {self.page}")


def test_sentences_continue_across_pages_without_running_headers(tmp_path):
    sentences = [f"The owl that we ringed as number {n} hunts {'very ' * (n % 7)}well at night." for n in range(130)]
    pdf = FieldNotes(format=(148, 210))
    pdf.add_page()
    for font, style, size, text in (
        ("Times", "B", 18, "Owls"),
        ("Times", "", 11, " ".join(sentences)),
        ("Courier", "", 10, "if owl:\n    eat()"),
    ):
        pdf.set_font(font, style, size)
        pdf.multi_cell(0, 5, text, new_x="LMARGIN")
        pdf.ln(5)
    converted = convert_file(tmp_path, "a.pdf", bytes(pdf.output()))
    assert converted.text == f"# Owls\n\n{' '.join(sentences)}\n\n```\nif owl:\n    eat()\n```"
    assert converted.title == "Owls"
    page_numbers = list(range(1, pdf.page + 1))
    assert get_removed_texts(converted, RemovalReason.PAGE_HEADER_OR_FOOTER) == [
        text for number in page_numbers for text in (f"Field notes | {number + 10}", f"Page {number}")
    ]

    [document] = read_documents(tmp_path / "a.pdf")
    assert get_page_numbers(document, 0, len(document.text)) == page_numbers
    row_pages = [row["meta"]["pages"] for row in invoke_cli_jsonl("split", tmp_path / "a.pdf", "--keep-all")]
    assert (row_pages[0], row_pages[-1]) == ([1], [pdf.page])
    assert any(len(pages) == 2 for pages in row_pages)
    [row] = invoke_cli_jsonl("sentences", tmp_path / "a.pdf")
    assert [sentence["pages"] for sentence in row["sentences"]] == row_pages


@pytest.mark.parametrize("values", [(12, 18, 25, 31, 40, 44), (1, 2, 3, 4, 5, 6)])
def test_values_at_the_same_position_on_each_page_are_not_running_headers(tmp_path, values):
    pdf = PositionedPdf()
    expected = []
    for value in values:
        lines = [f"The box weighs {value} kg.", "It is made of cedar.", f"Price: {value}"]
        for y, line in zip((50, 400, 800), lines, strict=True):
            pdf.draw_text(50, y, line)
        expected += lines
        pdf.add_page()
    converted = pdf.convert(tmp_path)
    assert (converted.text.split("\n\n"), converted.removals) == (expected, [])


def test_a_header_with_the_section_title_and_the_page_number_is_removed(tmp_path):
    pdf = PositionedPdf()
    titles = ["Nests", "Eggs", "Chicks", "Prey", "Pellets", "Boxes"]
    for number, title in enumerate(titles, 1):
        pdf.draw_row([50, 520], 40, [title, str(number)])
        pdf.draw_text(50, 200, title, size=16)
        pdf.draw_text(50, 230, "See the notes.")
        pdf.add_page()
    assert pdf.convert(tmp_path).text == "\n\n".join(f"# {title}\n\nSee the notes." for title in titles)


def test_a_footnote_and_a_figure_do_not_interrupt_a_paragraph(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_runs(50, 600, "We saw one owl.", "^1")
    pdf.draw_lines(50, 700, WIDE_LINES[:3])
    pdf.draw_text(50, 780, "1 It was asleep.", size=8)
    pdf.draw_text(70, 800, "count = 1", size=8, font="Courier")
    pdf.add_page()
    pdf.draw_text(50, 200, "Figure 1: An owl.")
    pdf.draw_lines(50, 240, WIDE_LINES[3:])
    assert pdf.convert(tmp_path).text.split("\n\n") == [
        "We saw one owl.[^1]",
        "[^1]: It was asleep.",
        "```\ncount = 1\n```",
        PROSE,
        "Figure 1: An owl.",
    ]


def test_lists_inline_code_and_a_synopsis(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_lines(50, 100, WIDE_LINES)
    pdf.draw_row([50, 65], 200, ["3.", "Cut the boards."])
    pdf.draw_row([70, 80], 213, ["•", "Use cedar."])
    pdf.circle(72, 223, 1.5, style="F")
    pdf.draw_text(80, 226, "Sand the edges.")
    pdf.draw_row([50, 65], 239, ["4.", "Hang the box."])
    x = pdf.draw_text(50, 280, "Then run ")
    pdf.draw_text(pdf.draw_text(x, 280, "owl count", font="Courier"), 280, " each week.")
    pdf.draw_text(50, 320, "hunt --prey=mice file")
    assert pdf.convert(tmp_path).text.split("\n\n")[1:] == [
        "3. Cut the boards.\n   - Use cedar.\n   - Sand the edges.\n4. Hang the box.",
        "Then run `owl count` each week.",
        "```\nhunt --prey=mice file\n```",
    ]


def test_eight_threads_read_the_same_texts(tmp_path):
    pdf = PositionedPdf()
    pdf.draw_lines(50, 200, NARROW_LINES)
    pdf.output(tmp_path / "a.pdf")
    with ThreadPoolExecutor(8) as executor:
        texts = list(executor.map(lambda path: next(iter(read_documents(path))).text, [tmp_path / "a.pdf"] * 64))
    assert texts == [PROSE] * 64


def test_scanned_pages_are_rejected_or_reported(tmp_path):
    image = Image.new("L", (50, 70))
    image.save(tmp_path / "scan.pdf")
    with pytest.raises(RecordError, match=r"is scanned.*OCR"):
        convert_file(tmp_path, "scan.pdf")
    pdf = PositionedPdf()
    pdf.draw_text(50, 200, "Owls eat mice.")
    pdf.add_page()
    pdf.image(image, 0, 0, pdf.w, pdf.h)
    converted = pdf.convert(tmp_path)
    assert converted.text == "Owls eat mice."
    assert converted.warnings[0].startswith("1 of 2 pages are images with no text, starting at page 2")


def test_unreadable_files_are_bad_records(tmp_path, monkeypatch):
    with pytest.raises(RecordError, match="damaged"):
        convert_file(tmp_path, "a.pdf", b"Hello.")
    pdf = PositionedPdf()
    pdf.set_encryption("owner", "user")
    with pytest.raises(RecordError, match="needs a password"):
        pdf.convert(tmp_path)
    monkeypatch.setattr(extraction, "MAX_PAGE_COUNT", 1)
    pdf = PositionedPdf()
    pdf.add_page()
    with pytest.raises(RecordError, match="has 2 pages, and the limit is 1"):
        pdf.convert(tmp_path)


def draw_random_page(pdf, rng, identifiers):
    """Draw unique words and rules at random positions of a coarse grid, and append the words to `identifiers`."""
    for row in range(rng.randint(1, 25)):
        for column in rng.sample(range(6), rng.randint(1, 4)):
            identifiers.append(f"{rng.choice('wW')}{len(identifiers)}x")
            prefix = rng.choice(["", "", "", "• ", "1. ", "7 ", "the long "])
            font = rng.choice(["Times", "Times", "Courier"])
            pdf.draw_text(40 + 90 * column, 200 + 16 * row, prefix + identifiers[-1], rng.choice([7, 9, 9]), font)
    for _ in range(rng.choice([0, 5, 40])):
        x = 35 + 90 * rng.randrange(6)
        y = 204 + 16 * rng.randrange(25)
        pdf.rect(x, y, 90 * rng.randint(0, 3), 16 * rng.randint(0, 6))


@pytest.mark.parametrize("seed", range(12))
def test_any_layout_keeps_every_word(tmp_path, seed):
    rng = random.Random(seed)
    pdf = PositionedPdf()
    identifiers = []
    for _ in range(3):
        draw_random_page(pdf, rng, identifiers)
        pdf.add_page()
    text = pdf.convert(tmp_path).text
    assert [identifier for identifier in identifiers if identifier not in text] == []
