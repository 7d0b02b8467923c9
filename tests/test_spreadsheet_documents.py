import openpyxl
import pytest
from commands import invoke_cli_jsonl

from sentwise.errors import RecordError
from sentwise.io.documents import read_documents

TABLE = "| Plan | Price |\n| --- | --- |\n| Team | 12,50 |\n| Solo | 4 |"


def read_table_texts(path, content=None, **options):
    if content is not None:
        path.write_text(content, newline="")
    return [document.text.strip() for document in read_documents(path, tables=True, **options)]


@pytest.mark.parametrize(
    "content",
    [
        'Plan,Price\nTeam,"12,50"\nSolo,4\n',
        "\ufeffPlan;Price\r\nTeam;12,50\r\n\r\nSolo;4\r\n;\r\n",
        "sep=;\nPlan;Price\nTeam;12,50\nSolo;4",
        "```csv\nPlan;Price\nTeam;12,50\nSolo;4\n```",
        "Plan\tPrice\nTeam\t12,50\nSolo\t4",
        ',Plan, Price,\n,Team, "12,50",\n,Solo, 4,\n',
    ],
)
def test_table_without_a_text_column_is_one_document(tmp_path, content):
    assert read_table_texts(tmp_path / "plans.csv", content) == [TABLE]


def test_titles_and_notes_are_paragraphs(tmp_path):
    content = 'Price list,\n\nPlan,Price\nTeam,"12,50"\nSolo,4\n\nTax is extra.\n'
    assert read_table_texts(tmp_path / "plans.csv", content) == [f"Price list\n\n{TABLE}\n\nTax is extra."]


def test_merged_header_rows_are_joined(tmp_path):
    content = "Plan,Price,Price\nPlan,Net,Gross\nTeam,10,12\n"
    [text] = read_table_texts(tmp_path / "plans.csv", content)
    assert text.startswith("| Plan | Price / Net | Price / Gross |")


def test_each_sheet_is_a_section(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Europe"
    for sheet in workbook.active, workbook.create_sheet("Asia"):
        for row in ("Plan", "Price"), ("Team", "12,50"), ("Solo", 4):
            sheet.append(row)
    workbook.save(tmp_path / "plans.xlsx")
    assert read_table_texts(tmp_path / "plans.xlsx") == [f"## Europe\n\n{TABLE}\n\n## Asia\n\n{TABLE}"]


def test_table_with_a_text_column_has_a_document_for_each_row(tmp_path):
    assert read_table_texts(tmp_path / "rows.csv", "Export,May\n\nid,text\n1,One.\n2,Two.\n") == ["One.", "Two."]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Plan,Price\nTeam,12\n", {"field": "body"}, "no header with a 'body' column"),
        ("body\nOne.\n", {}, "one column"),
        ('Plan,Price\nTeam,"12\nSolo,4\n', {}, "line 2 has an unmatched quote"),
    ],
)
def test_invalid_table_is_rejected(tmp_path, content, options, message):
    with pytest.raises(RecordError, match=message):
        read_table_texts(tmp_path / "plans.csv", content, **options)


def test_quiz_offsets_refer_to_the_converted_table(tmp_path):
    path = tmp_path / "plans.csv"
    path.write_text("Plan,Price\nTeam,$12\nSolo,$4\n")
    [document] = invoke_cli_jsonl("convert", path)
    rows = invoke_cli_jsonl("quiz", path, "--verify", "none")
    answers = {row["messages"][1]["content"]: document["text"][row["start"] : row["end"]] for row in rows}
    assert answers["What is the price for the Solo plan?"] == "$4"


def test_tables_are_documents_only_on_request(tmp_path):
    (tmp_path / "plans.csv").write_text("Plan,Price\nTeam,12\n")
    with pytest.raises(RecordError, match="no header with a 'text' column"):
        list(read_documents(tmp_path / "plans.csv"))
