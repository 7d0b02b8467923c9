"""`mark` and `unmark` preserve every byte except the delimiters."""

import codecs
import csv
import io
import json

import pyarrow
import pytest
from commands import invoke_cli, invoke_cli_jsonl
from conftest import write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from sentwise import mark
from sentwise.errors import SentwiseError

EDGE_CASE_JSON = (
    '{"z":1, "id":18446744073709551617,"text":"Caf\\u00e9 é\\/b is open.<seg>","big":1e400,"n":NaN,"one":1.10,"z":-0}'
)
TEXTS = st.lists(
    st.sampled_from(["It is late. ", "Go!", '"', ",", "\t", "\n", " ", "é", "🦉", "\\", "<", ";"]), max_size=8
).map("".join)


def mark_and_verify_round_trip(directory, name, content, *options):
    """Return the output of `mark` for `content`, and assert that `unmark` restores `content` from it."""
    (directory / name).write_bytes(content)
    invoke_cli("mark", directory / name, "-o", directory / f"marked-{name}", *options)
    assert invoke_cli("unmark", directory / f"marked-{name}", *options).stdout_bytes == content
    return (directory / f"marked-{name}").read_bytes()


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("a.jsonl", f"\ufeff\r\n  {EDGE_CASE_JSON} \r\n\r\n{EDGE_CASE_JSON}"),
        ("a.json", f'\n[ {EDGE_CASE_JSON} ,\n\t{{"text": "First", "text" : "It is late.<seg> We go.<seg>"}}\n]  \n'),
        ("a.json", '{\n  "text": "It is late.<seg>"\n}\n{\n  "text": ""}'),
        ("a.json", " [ ]\n"),
        (
            "a.csv",
            'Export,,\r\n\r\nid,text,zip\r\n007,"Owls eat.<seg>",  012\n'
            '8, Foxes eat.<seg>,"1"\n,,\n9, "A\n""b"" c.<seg>",\n\n',
        ),
        ("a.csv", "text\nOne, two.<seg>\n"),
        ("a.csv", "id;text\n"),
        ("a.tsv", 'id\ttext\n1\tHe is 6" tall.<seg>\n2\t"Yes," he said.<seg>'),
        ("a.md", "\ufeffIt is late.<seg>\r\nWe go.<seg>\r"),
    ],
    ids=range(9),
)
def test_bytes_outside_delimiters_are_preserved(tmp_path, name, marked):
    assert mark_and_verify_round_trip(tmp_path, name, marked.replace("<seg>", "").encode()) == marked.encode()


@pytest.mark.parametrize(
    ("encoding", "codec", "bom"),
    [
        ("cp1252", "cp1252", b""),
        ("utf-16", "utf-16-be", codecs.BOM_UTF16_BE),
        ("utf-16", "utf-16-le", codecs.BOM_UTF16_LE),
    ],
)
def test_encoding_is_preserved(tmp_path, encoding, codec, bom):
    marked = mark_and_verify_round_trip(
        tmp_path, "a.txt", bom + "The café is open.".encode(codec), "--encoding", encoding
    )
    assert marked == bom + "The café is open.<seg>".encode(codec)


def test_unencodable_delimiter_is_rejected(tmp_path):
    with pytest.raises(SentwiseError, match=r"'█' cannot be encoded in .* cp1252"):
        mark_and_verify_round_trip(tmp_path, "a.txt", b"It is late.", "--encoding", "cp1252", "--delimiter", "█")


@settings(max_examples=40)
@given(
    st.lists(TEXTS, max_size=4),
    st.booleans(),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([None, 2]),
    st.sampled_from(",;\t"),
)
def test_stdlib_json_and_csv_round_trip(tmp_path_factory, texts, ensure_ascii, quoting, indent, separator):
    directory = tmp_path_factory.mktemp("round-trip")
    expected = list(map(mark, texts))
    records = [{"id": index, "text": text, "note": [text]} for index, text in enumerate(texts)]
    serialized = json.dumps(records, ensure_ascii=ensure_ascii, indent=indent).replace(
        "<", "\\u003c" if indent else "<"
    )
    marked = json.loads(mark_and_verify_round_trip(directory, "a.json", serialized.encode()))
    assert marked == [record | {"text": text} for record, text in zip(records, expected, strict=True)]
    table = io.StringIO()
    writer = csv.writer(table, delimiter=separator, quoting=quoting)
    writer.writerows([("id", "text", "note"), *((index, text, text) for index, text in enumerate(texts))])
    marked = io.StringIO(mark_and_verify_round_trip(directory, "a.csv", table.getvalue().encode()).decode(), newline="")
    assert [row[1:] for row in csv.reader(marked, delimiter=separator)][1:] == list(
        map(list, zip(expected, texts, strict=True))
    )


def test_other_parquet_columns_are_preserved(tmp_path):
    levels = pyarrow.DictionaryArray.from_arrays(
        pyarrow.array([2, 0, 0], "int8"), ["low", "unused", "high"], ordered=True
    )
    times = pyarrow.array([1, 2, 3], pyarrow.time64("ns"))
    texts = pyarrow.array(["It is late.", None, "We go."], pyarrow.large_string())
    table = pyarrow.table({"text": texts, "level": levels, "time": times}, metadata={"source": "test"})
    parquet.write_table(table, tmp_path / "a.parquet")
    invoke_cli("mark", tmp_path / "a.parquet", "-o", tmp_path / "b.parquet", "--on-error", "skip")
    marked = parquet.read_table(tmp_path / "b.parquet")
    assert marked["text"].to_pylist() == ["It is late.<seg>", "We go.<seg>"]
    assert marked.schema.equals(table.schema, check_metadata=True)
    assert marked.drop_columns("text").equals(table.take([0, 2]).drop_columns("text"))


def test_json_output_is_valid_after_skipped_records(tmp_path):
    (tmp_path / "a.json").write_text('[{"x": 1}, {"text": "Hi."}, 5, {"text": "Go."}, null]')
    assert (
        invoke_cli("mark", tmp_path / "a.json", "--on-error", "skip").stdout
        == '[{"text": "Hi.<seg>"}, {"text": "Go.<seg>"}]'
    )


def test_concatenated_files_are_separated_by_newlines(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text('\ufeff{"text": "Hi."}')
    assert invoke_cli_jsonl("mark", tmp_path) == [{"text": "Hi.<seg>"}] * 2


def test_multiple_fields_and_system_prompt_are_marked(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"question": "Why?", "answer": {"text": "Because."}, "id": "No."}])
    marked = invoke_cli_jsonl("mark", path, "--field", "question", "--field", "answer.text")
    assert marked == [{"question": "Why?<seg>", "answer": {"text": "Because.<seg>"}, "id": "No."}]
    chat = '{"system": %s, "messages": [{"role": "human", "content": "Hi.<seg>"}, '
    chat += '{"role": "model", "content": "Yes.<seg>"}]}\n'
    for system in '"Be brief.<seg>"', '[{"type": "text", "text": "Be brief.<seg>"}]':
        assert (
            mark_and_verify_round_trip(tmp_path, "b.jsonl", (chat % system).replace("<seg>", "").encode()).decode()
            == chat % system
        )
    assert invoke_cli_jsonl("mark", tmp_path / "b.jsonl", "--roles", "user")[0]["system"][0]["text"] == "Be brief."


def test_read_only_format_is_rejected(tmp_path, caplog):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.html").write_text("<p>It is late.</p>")
    (tmp_path / "in/b.md").write_text("We go.")
    with pytest.raises(SentwiseError, match="html cannot be written back"):
        invoke_cli("mark", tmp_path / "in/a.html")
    invoke_cli("mark", tmp_path / "in", "-o", f"{tmp_path}/out/")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.md"]
    assert "skipped 1 files that cannot be written back" in caplog.text
