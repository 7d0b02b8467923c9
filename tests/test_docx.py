"""Word documents convert to what Word displays."""

import re
import zipfile

import docx
import pytest
from conversion import convert_file
from word_files import (
    NAMESPACES,
    build_cell,
    build_content_control,
    build_docx,
    build_field,
    build_item,
    build_list_definition,
    build_list_instance,
    build_paragraph,
    build_properties,
    build_row,
    build_run,
    build_style,
    build_table,
)

from sentwise.errors import RecordError
from sentwise.io.conversion.number_formats import format_counter


@pytest.fixture
def convert_body(tmp_path):
    return lambda *blocks, **parts: convert_file(tmp_path, "a.docx", build_docx("".join(blocks), **parts))


def test_built_in_styles(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    for name in "Source Code", "toc 1":
        document.styles.add_style(name, 1)
    document.add_heading("Owls", 0)
    document.add_paragraph("Food\t2", "toc 1")
    document.add_heading("Food", 2)
    paragraph = document.add_paragraph("Owls call ")
    paragraph.add_run("hunt").font.name = "Consolas"
    document.add_comment(paragraph.runs, "Check this.")
    document.add_paragraph("Voles", "List Bullet")
    document.add_paragraph("Young ones", "List Bullet 2")
    for line in "if owl:", "", "    eat()":
        document.add_paragraph(line, "Source Code")
    document.add_paragraph("Hoot.", "Quote")
    document.save(tmp_path / "a.docx")
    assert convert_file(tmp_path, "a.docx") == (
        "# Owls\n\n## Food\n\nOwls call `hunt`\n\n- Voles\n  - Young ones\n\n```\nif owl:\n\n    eat()\n```\n\n> Hoot.",
        "Owls",
        [("navigation", "Food 2"), ("page header or footer", "Draft"), ("comment", "Check this.")],
        [],
    )


def test_monospace_body_font_is_not_code(convert_body):
    styles = build_style("Script", content='<w:rPr><w:rFonts w:ascii="Courier New"/></w:rPr>')
    assert convert_body(build_paragraph("The door opens.", pStyle="Script"), styles=styles).text == "The door opens."


def test_clause_in_a_heading_style_is_prose(convert_body):
    clause = "The tenant pays the rent on the first day of each month, and keeps the garden in good order."
    blocks = [build_paragraph(text, pStyle="Heading2") for text in ("Rent", clause)]
    assert convert_body(*blocks).text == f"## Rent\n\n{clause}"


def test_definitions(convert_body):
    blocks = [build_paragraph("Owl", pStyle="DefinitionTerm"), build_paragraph("A bird.", pStyle="Definition")]
    assert convert_body(*blocks).text == "Owl\n: A bird."


def test_scripts_and_symbols(convert_body):
    symbol_font_run = '<w:r><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>m</w:t></w:r>'
    paragraph = build_paragraph(
        *(
            "10",
            build_run("-", vertAlign="superscript"),
            build_run("6", rStyle="Up"),
            " or 2",
            build_run("8", position=8),
        ),
        *(" of H", build_run("2", vertAlign="subscript"), "O ", build_run('<w:sym w:font="Symbol" w:char="F0B1"/>')),
        *("5 ", symbol_font_run, "m, 3", build_run("<w:noBreakHyphen/>"), "4", build_run("<w:tab/>"), "7"),
    )
    styles = build_style("Up", content=f"<w:rPr>{build_properties(vertAlign='superscript')}</w:rPr>")
    assert convert_body(paragraph, styles=styles).text == "10^-6 or 2^8 of H2O ±5 μm, 3-4 7"


@pytest.mark.parametrize(("name", "reason"), [("vanish", "hidden text"), ("strike", "struck text")])
def test_hidden_and_struck_text_through_the_style_hierarchy(convert_body, name, reason):
    styles = build_style("Base", content=f"<w:rPr><w:{name}/></w:rPr>") + build_style("Derived", basedOn="Base")
    converted = convert_body(
        build_paragraph("It costs ", build_run("2", **{name: True}), build_run("0", rStyle="Derived"), " 15."),
        build_paragraph("Old rule.", pStyle="Derived"),
        build_paragraph(build_run("Overridden", **{name: 0}), build_run(" and toggled.", rStyle="Base"), pStyle="Base"),
        styles=styles,
    )
    assert converted.text == "It costs 15.\n\nOverridden and toggled."
    assert converted.removals == [(reason, "20"), (reason, "Old rule.")]


def test_tracked_changes_are_accepted(convert_body):
    deleted_mark = "<w:rPr><w:del/></w:rPr>"
    deletion = f"<w:del>{build_run('<w:delText>30</w:delText>')}</w:del>"
    formerly_hidden = "<w:r><w:rPr><w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange></w:rPr><w:t>.</w:t></w:r>"
    converted = convert_body(
        build_paragraph("Wait ", deletion, f"<w:ins>{build_run('14')}</w:ins>", properties=deleted_mark),
        build_paragraph(" days", formerly_hidden, f"<w:moveFrom>{build_run('Moved.')}</w:moveFrom>"),
        build_item(deletion, 1, properties=deleted_mark),
        build_item(f"<w:moveTo>{build_run('Moved.')}</w:moveTo>", 1),
        numbering=build_list_definition(1, ("decimal", "%1.")),
    )
    assert (converted.text, converted.removals) == ("Wait 14 days.\n\n1. Moved.", [("struck text", "30")] * 2)


def test_fields_display_their_results(convert_body):
    condition = build_field("MERGEFIELD plan", build_run("Gold"))
    dropdown = "<w:ddList><w:result w:val='1'/><w:listEntry w:val='no'/><w:listEntry w:val='yes'/></w:ddList>"
    converted = convert_body(
        build_paragraph(
            "See ", f'<w:fldSimple w:instr="REF a">{build_run("Table 3")}</w:fldSimple>', build_field("XE a")
        ),
        build_paragraph("Pay ", build_field(condition, build_run("40")), build_field('SYMBOL 176 \\f "Symbol"')),
        build_paragraph("Member: ", build_field("FORMDROPDOWN", form_data=dropdown), build_field("DOCPROPERTY Client")),
    )
    assert converted.text == "See Table 3\n\nPay 40°\n\nMember: yes"
    assert converted.warnings == ["a DOCPROPERTY field has no stored result, so its text is missing"]


def test_unterminated_field_is_reported(convert_body):
    paragraph = build_paragraph("Before.", build_run('<w:fldChar w:fldCharType="begin"/>'), "After.")
    assert "not terminated" in convert_body(paragraph).warnings[0]


def test_content_controls_and_checkboxes(convert_body):
    checkbox = '<w14:checkbox><w14:checked w14:val="{}"/></w14:checkbox>'
    legacy_checkbox = "<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>"
    converted = convert_body(
        build_content_control(build_paragraph("Owner: ", build_content_control(build_run("Stores")))),
        build_paragraph("Date:", build_content_control(build_run("Click here"), "<w:showingPlcHdr/>")),
        build_paragraph(build_content_control(build_run("☒"), checkbox.format(1)), "Tea"),
        build_paragraph(build_content_control(build_run("☐"), checkbox.format(0)), "Milk"),
        build_paragraph(build_field("FORMCHECKBOX", form_data=legacy_checkbox), "Bread"),
    )
    assert converted.text == "Owner: Stores\n\nDate:\n\n- [x] Tea\n- [ ] Milk\n- [x] Bread"
    assert converted.removals == [("form control", "Click here")]


def test_notes_are_numbered_by_their_visible_references(convert_body):
    notes = [
        ("5", "Secret."),
        ("3", "Before tax."),
        ("4", build_run("a", vertAlign="superscript") + build_run(" Own.")),
    ]
    paragraph = build_paragraph(
        build_run('<w:footnoteReference w:id="5"/>', vanish=True),
        *("It costs $450", build_run('<w:footnoteReference w:id="3"/>'), " or $500"),
        build_field("NOTEREF a", build_run("1", vertAlign="superscript", rStyle="FootnoteReference")),
        build_run('<w:footnoteReference w:id="4" w:customMarkFollows="1"/><w:t>a</w:t>'),
        build_run('<w:endnoteReference w:id="3"/>'),
    )
    converted = convert_body(
        paragraph,
        footnotes="".join(f'<w:footnote w:id="{key}">{build_paragraph(text)}</w:footnote>' for key, text in notes),
        endnotes=f'<w:endnote w:id="3">{build_paragraph("Last.")}</w:endnote>',
    )
    assert converted.text == "It costs $450[^1] or $500[^1][^a][^i]\n\n[^1]: Before tax.\n\n[^a]: Own.\n\n[^i]: Last."


def test_drawings_follow_their_paragraph_once(convert_body):
    box = f"<w:txbxContent>{build_paragraph('Mind the step.')}</w:txbxContent>"
    alternatives = f"""<mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>{box}</w:drawing></mc:Choice>
        <mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent>"""
    diagram = '<w:drawing><dgm:relIds r:dm="diagramData"/></w:drawing>'
    embedded_object = '<w:object><o:OLEObject ProgID="Equation.3"/></w:object>'
    converted = convert_body(
        build_paragraph("The stairs ", build_run(alternatives + diagram + embedded_object), "are steep."),
        diagramData="<a:p><a:t>Climb</a:t></a:p><a:p/><a:p><a:t>Rest</a:t></a:p>",
    )
    assert converted.text == "The stairs are steep.\n\nMind the step.\n\n- Climb\n- Rest"
    assert converted.warnings == ["an embedded Equation.3 object was not converted"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("'2'<f><num>'1'</num><den>'3'</den></f>", r"2\frac{1}{3}"),
        ("'5'<sSup><e>'10'</e><sup>'-6'</sup></sSup>", "5 10^{-6}"),
        ("<sSubSup><e>'a+b'</e><sub>'i'</sub><sup>'2'</sup></sSubSup>", "{a+b}_{i}^{2}"),
        ("<rad><deg>'3'</deg><e>'x'</e></rad><rad><deg/><e>'y'</e></rad>", r"\sqrt[3]{x}\sqrt{y}"),
        ("<nary><naryPr><chr m:val=\"∑\"/></naryPr><sub>'k'</sub><sup/><e>'k'</e></nary>", r"\sum_{k} k"),
        ("<func><fName>'sin'</fName><e><d><e>'x'</e></d></e></func>'+5%'", r"\sin (x)+5\%"),
        ("<limLow><e>'lim'</e><lim>'n→∞'</lim></limLow><acc><e>'p'</e></acc>", r"\lim_{n→∞}\hat{p}"),
        ("<m><mr><e>'1'</e><e>'2'</e></mr><mr><e>'3'</e></mr></m>", r"\begin{matrix} 1 & 2 \\ 3 \end{matrix}"),
        ("'x='<w:del>'1'</w:del><w:ins>'2'</w:ins>", "x=2"),
    ],
)
def test_equations(convert_body, markup, expected):
    """In `markup`, the math namespace is the default, and quoted text is a run."""
    content = re.sub(r"(</?)(?=\w+[ />])", r"\1m:", re.sub("'([^']*)'", r"<r><t>\1</t></r>", markup))
    equation = f"<m:oMath>{content}</m:oMath>"
    paragraph = build_paragraph("If ", equation, " then", f"<m:oMathPara>{equation}</m:oMathPara>", "holds.")
    assert convert_body(paragraph).text == f"If ${expected}$ then\n\n$$\n{expected}\n$$\n\nholds."


def test_list_numbers_continue_until_an_override_restarts_them(convert_body):
    restart = f'<w:lvlOverride w:ilvl="0">{build_properties(startOverride=7)}</w:lvlOverride>'
    numbering = build_list_definition(1, ("decimal", "%1."), ("lowerLetter", "(%2)"))
    converted = convert_body(
        *(build_item("A", 1), build_item("B", 1, 1), build_paragraph("Prose."), build_item("C", 2)),
        *(build_item("D", 1, 1), build_paragraph("Prose."), build_item("E", 3), build_item("F", 3), build_item("G", 0)),
        numbering=numbering + build_list_instance(2, 1) + build_list_instance(3, 1, restart),
    )
    assert converted.text == "1. A\n   - (a) B\n\nProse.\n\n2. C\n   - (a) D\n\nProse.\n\n7. E\n8. F\n\nG"


def test_indented_paragraph_continues_its_item(convert_body):
    blocks = [build_item("A", 1), build_paragraph("More.", properties='<w:ind w:left="720"/>'), build_paragraph("End.")]
    assert convert_body(*blocks, numbering=build_list_definition(1, ("bullet", "•"))).text == "- A\n\n  More.\n\nEnd."


def test_heading_numbers_from_styles(convert_body):
    numbering = build_list_definition(
        1,
        ("upperRoman", "Article %1", build_properties(pStyle="Heading1")),
        ("decimalZero", "%1.%2", build_properties(pStyle="Heading2", isLgl=True)),
        ("upperLetter", "%3)", build_properties(pStyle="Heading3", lvlRestart=0)),
    )
    properties = f"<w:pPr><w:numPr>{build_properties(numId=1)}</w:numPr></w:pPr>"
    styles = "".join(build_style(f"Heading{level}", f"heading {level}", properties) for level in (1, 2, 3))
    headings = [build_paragraph("T", pStyle=f"Heading{level}") for level in (2, 3, 1, 2, 2, 3)]
    text = convert_body(*headings, numbering=numbering, styles=styles).text
    assert text.split("\n\n") == ["## 1.01 T", "### A) T", "# Article II T", "## 2.01 T", "## 2.02 T", "### B) T"]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (28, "lowerLetter", "bb"),
        (1994, "upperRoman", "MCMXCIV"),
        (112, "ordinal", "112th"),
        (3, "ordinalText", "Third"),
        (21, "chineseCounting", "二十一"),
        (999_999_999, "lowerRoman", "999999999"),
    ],
)
def test_counter_formats(value, number_format, expected):
    assert format_counter(value, number_format) == expected


def test_merged_cells_stay_under_their_headers(convert_body):
    table = build_table(
        build_row(build_cell("Barn", vMerge="restart"), build_cell("Count", gridSpan=2)),
        build_row(build_cell("", vMerge=True), "Goats", "Hens"),
        build_row(
            build_cell("North", vMerge="restart"), build_cell("none", hMerge="restart"), build_cell("", hMerge=True)
        ),
        build_content_control(
            build_row(build_cell("", vMerge="continue"), build_content_control(build_cell("4")), "5")
        ),
        build_row("East", "0", "0", **{"del": True}),
        build_row("West", "1", "1", hidden=True),
        build_row("6", "7", gridBefore=1),
        build_row("South", build_content_control(build_cell("Enter a count"), "<w:showingPlcHdr/>"), "8"),
    )
    converted = convert_body(table)
    assert converted.text.splitlines() == [
        "| Barn | Count / Goats | Count / Hens |",
        "| --- | --- | --- |",
        "| North | none | none |",
        "| North | 4 | 5 |",
        "|  | 6 | 7 |",
        "| South |  | 8 |",
    ]
    assert converted.removals == [
        ("struck text", "East 0 0"),
        ("hidden text", "West 1 1"),
        ("form control", "Enter a count"),
    ]


@pytest.mark.parametrize(
    ("widths", "layouts"),
    [
        ((1000,) * 7, [(0, 2, 2, 2), (1, 2, 2, 2), (1, 2, 4)]),
        ((1900, 100, 2000, 2000), [(0, 1, 2, 1), (0, 2, 1, 1), (0, 2, 2)]),
    ],
    ids=["shifted", "resized"],
)
def test_misaligned_rows_stay_under_their_headers(convert_body, widths, layouts):
    """A layout is the number of grid columns before a row, and then the span of each cell."""
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    rows = [
        build_row(
            *(build_cell(text, gridSpan=span) for text, span in zip(texts, spans, strict=True)), gridBefore=offset
        )
        for texts, (offset, *spans) in zip(["xyz", "A12", "B3"], layouts, strict=True)
    ]
    text = convert_body(build_table(f"<w:tblGrid>{grid}</w:tblGrid>", *rows)).text
    assert text.splitlines() == ["| x | y | z |", "| --- | --- | --- |", "| A | 1 | 2 |", "| B | 3 | 3 |"]


def test_row_of_continuation_cells_is_not_repeated(convert_body):
    rows = [
        build_row(*(build_cell(text, vMerge=merge) for text in texts))
        for texts, merge in [("12", "restart"), (["", ""], True)]
    ]
    assert convert_body(build_table(build_row("a", "b"), *rows)).text == "| a | b |\n| --- | --- |\n| 1 | 2 |"


def test_directly_formatted_headings(convert_body):
    prose = "Staff get twenty days of leave in each calendar year."
    blocks = [
        build_paragraph(build_run("Handbook", sz=32)),
        build_paragraph(build_run("Leave", b=True)),
        build_paragraph(prose),
        build_paragraph(build_run("Book it early.", b=True)),
    ]
    assert convert_body(*blocks).text == f"# Handbook\n\n## Leave\n\n{prose}\n\nBook it early."
    styled_headings = [build_paragraph("Part", pStyle="Heading1")] * 2
    assert "\n\nLeave\n\n" in convert_body(*styled_headings, *blocks).text


def test_key_value_and_layout_tables(convert_body):
    rows = [build_row(build_cell(build_paragraph(build_run(key, b=True))), "9") for key in ("Width", "Depth")]
    framed = build_table(build_row(build_cell(build_paragraph("Take care.") + build_table(*rows))))
    assert convert_body(framed).text == "Take care.\n\n|  |  |\n| --- | --- |\n| Width | 9 |\n| Depth | 9 |"


def test_strict_open_xml(convert_body):
    namespaces = NAMESPACES.replace(
        "schemas.openxmlformats.org/wordprocessingml/2006", "purl.oclc.org/ooxml/wordprocessingml"
    )
    assert convert_body(build_paragraph("Owls hunt."), namespaces=namespaces).text == "Owls hunt."


def test_cyclic_styles_and_notes_terminate(convert_body):
    paragraph = build_paragraph("Loop", build_run('<w:footnoteReference w:id="1"/>'), pStyle="A")
    footnotes = f'<w:footnote w:id="1">{paragraph}</w:footnote>'
    converted = convert_body(paragraph, styles=build_style("A", basedOn="A"), footnotes=footnotes)
    assert converted.text == "Loop[^1]\n\n[^1]: Loop[^1]"


def test_invalid_files_and_limits(tmp_path, convert_body):
    for body, message in (
        ("<w:p>", "XML is invalid"),
        ("<a/>" * 1_500_001, "1,500,000 tags"),
        (" " * 61_000_000, "60 MB"),
        ("<w:sdt>" * 300 + "</w:sdt>" * 300, "nested too deeply"),
    ):
        with pytest.raises(RecordError, match=message):
            convert_body(body)
    with pytest.raises(RecordError, match="corrupt, encrypted or in a legacy format"):
        convert_file(tmp_path, "a.docx", "Hello.")
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("word/document.xml", "<a/>")
    with pytest.raises(RecordError, match="corrupt"):
        convert_file(tmp_path, "a.docx")
    zipfile.ZipFile(tmp_path / "a.docx", "w").close()
    with pytest.raises(RecordError, match="not a Word document"):
        convert_file(tmp_path, "a.docx")
