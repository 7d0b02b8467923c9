"""CSV and TSV output is text in a spreadsheet, and is read back unchanged."""

import csv
import json
import re

import pytest
from commands import invoke_cli
from conftest import write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise.io.documents import read_documents
from sentwise.io.formats.formula_escapes import escape_formulas, unescape_formulas

TEXTS = ["- Owls eat mice.", "a;=1+1;b", 'a;"=1+1"', "a\n=1+1", "a\t@b", "a,=1+1", "'=1", "a\n- b(1)", "['+','-']"]


@settings(max_examples=300, derandomize=True)
@given(st.text("=+-@'\";\t\r\n (a", max_size=10))
def test_escaping_is_reversible(text):
    assert unescape_formulas(escape_formulas(text)) == text


@pytest.mark.parametrize(("suffix", "separators"), [("csv", ",;\t"), ("tsv", "\t;")])
def test_output_has_no_formula_and_round_trips(tmp_path, suffix, separators):
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": "-1", "text": text, "note": text} for text in TEXTS])
    invoke_cli("convert", source, "-o", output := tmp_path / f"a.{suffix}")
    for separator in separators:
        with output.open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert [cell for cell in cells if re.match("[=+@-]", cell)] == []
    documents = list(read_documents(output))
    assert [(document.id, document.text) for document in documents] == [("-1", text) for text in TEXTS]
    assert [json.loads(document.meta["meta"])["note"] for document in documents] == TEXTS


def test_tsv_quotes_formula_after_comma(tmp_path):
    invoke_cli("convert", write_jsonl(tmp_path / "a.jsonl", [{"text": "a,=1+1"}]), "-o", tmp_path / "a.tsv")
    assert '\t"a,=1+1"\t' in (tmp_path / "a.tsv").read_text()


def test_markdown_list_is_not_escaped():
    assert escape_formulas("Bring:\n- tea\n- milk\n---") == "Bring:\n- tea\n- milk\n---"


def test_other_tables_keep_their_apostrophes(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,'-' is a hyphen.\n")
    assert [document.text for document in read_documents(tmp_path / "a.csv")] == ["'-' is a hyphen."]
