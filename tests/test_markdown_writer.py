"""The Markdown writer and the table grid, which all converted formats share."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sentwise.io.conversion.blocks import (
    Cell,
    Checkbox,
    Code,
    CodeBlock,
    Definition,
    DefinitionList,
    Footnote,
    Formula,
    Heading,
    LineBreak,
    ListBlock,
    ListItem,
    NoteMark,
    PageStart,
    Paragraph,
    ParsedDocument,
    Struck,
    Subscript,
    Superscript,
    Table,
)
from sentwise.io.conversion.markdown import write_markdown
from sentwise.io.conversion.report import ConversionReport, listen_for_removals
from sentwise.io.formats.parsing import InvalidRecordError

COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def write_text(*blocks):
    return write_markdown(ParsedDocument(blocks), ConversionReport()).text


def build_cell(text, **options):
    return Cell([Paragraph([text])] if text else [], **options)


def build_item(text, *blocks, label=""):
    return ListItem([Paragraph([text]), *blocks], label)


@pytest.mark.parametrize(
    ("inlines", "expected"),
    [
        (["10", Superscript("6"), " cycles"], "10^6 cycles"),
        (["10", Superscript("-"), Superscript("3 "), "m"], "10^-3 m"),
        (["2", Superscript("n+1")], "2^(n+1)"),
        (["2", Superscript("3"), "4"], "2^(3)4"),
        (["the 1", Superscript("st"), " Owl", Superscript("®")], "the 1st Owl®"),
        (["1", Superscript("1"), "/", Subscript("2"), " cups"], "1 1/2 cups"),
        (["It ends. ", NoteMark("1"), " Next."], "It ends.[^1] Next."),
        (["H", Subscript("2"), "O"], "H2O"),
        (["101", Subscript("2"), " and log", Subscript("2"), "8"], "101_2 and log_(2)8"),
        (["$450", NoteMark("2"), "."], "$450[^2]."),
        (["costs ", Struck("12"), " 15 euros"], "costs 15 euros"),
        ([Checkbox(True), "Done", LineBreak(), Checkbox(False), " Open"], "[x] Done\n[ ] Open"),
        (["is ", Formula(r"\frac{1}{2}"), " or", Code(" a"), Code("`b "), "."], r"is $\frac{1}{2}$ or `` a`b `` ."),
    ],
)
def test_inlines(inlines, expected):
    assert write_text(Paragraph(inlines)) == expected


def test_struck_text_is_recorded():
    removals = []
    with listen_for_removals(removals.append):
        write_text(Paragraph(["costs ", Struck("1"), Struck("2"), " 15"]))
    assert removals == [("", "struck text", "12")]


@pytest.mark.parametrize(
    "text",
    ["snake_case_name", "2 * 3 * 4", "a < b > c", "R&D", r"C:\Users\owl", "$5 or $10", "-5 degrees", "#1 [sic]", "a|b"],
)
def test_text_that_is_not_syntax_is_not_escaped(text):
    assert write_text(Paragraph([text])) == text


SYNTAX_FRAGMENTS = [*"a1 *_`~[]()<>&;#-+.|\\!=:", "amp", "```", "<b>", "http://a", "**", "~~"]


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(SYNTAX_FRAGMENTS), min_size=1, max_size=10).map("".join).filter(str.strip))
def test_literal_text_survives_a_commonmark_parser(text):
    table = Table([[build_cell(text, is_header=True)]])
    for block, tag in (Paragraph([text]), "p"), (Heading([text], 2), "h2"), (table, "table"):
        tokens = COMMONMARK.parse(write_text(block))
        [inline] = [token for token in tokens if token.type == "inline"]
        assert tokens[0].tag == tag
        assert [(child.type, child.content) for child in inline.children] == [("text", " ".join(text.split()))]


def test_lists_definitions_and_footnotes():
    nested_list = ListBlock([build_item("High"), build_item("Low", label="b)")])
    assert write_text(
        ListBlock([build_item("Perch", nested_list, label="9."), build_item("Wait", label="10.")]),
        DefinitionList([Definition(["Owl"], [Paragraph(["A bird."]), CodeBlock("```", "md")])]),
        Footnote("2", [Paragraph(["Net."])]),
    ).split("\n\n") == [
        "9. Perch\n   - High\n   - b) Low\n10. Wait",
        "Owl\n: A bird.",
        "  ````md\n  ```\n  ````",
        "[^2]: Net.",
    ]


def test_merged_cells_are_expanded_under_their_headers():
    rows = [
        [build_cell("Prices", column_span=3)],
        [build_cell("Plan", row_span=2), build_cell("Price", column_span=2)],
        [build_cell("Net"), build_cell("Gross")],
        [build_cell("Basic", row_span=2), build_cell("10"), build_cell("12")],
        [build_cell("free", column_span=9)],
        [build_cell("Note: per month.", column_span=3)],
    ]
    assert write_text(Table(rows)).splitlines() == [
        "Prices",
        "",
        "| Plan | Price / Net | Price / Gross |",
        "| --- | --- | --- |",
        "| Basic | 10 | 12 |",
        "| Basic | free | free |",
        "",
        "Note: per month.",
    ]


def test_a_table_with_only_row_headers_has_an_empty_header_row():
    sizes = Cell([ListBlock([build_item("12"), build_item("15")])])
    rows = [[build_cell("Mass", is_header=True), build_cell("4 kg")], [build_cell("Sizes", is_header=True), sizes]]
    assert write_text(Table(rows)) == "|  |  |\n| --- | --- |\n| Mass | 4 kg |\n| Sizes | 12; 15 |"


def test_grid_size_limit():
    with pytest.raises(InvalidRecordError, match="5,000,000 cells"):
        write_text(Table([[build_cell("a", column_span=10**6, row_span=10**6)]] * 10))


def test_page_starts():
    blocks = [
        Heading([PageStart(0), "Owls"], 1),
        Paragraph(["They hunt ", PageStart(1), " at night."]),
        ListBlock([ListItem([Paragraph([PageStart(3), "# Mice"])])]),
        PageStart(4),
        CodeBlock("eat()"),
    ]
    text, title, page_starts = write_markdown(ParsedDocument(blocks, page_count=6), ConversionReport())
    pages = [text[start:end] for start, end in zip(page_starts, [*page_starts[1:], None], strict=True)]
    assert pages == ["# Owls\n\nThey hunt ", "at night.\n\n", "", "- \\# Mice\n\n", "```\neat()\n```", ""]
    assert title == "Owls"
