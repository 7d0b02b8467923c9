"""Reading of text, JSON, CSV, TSV and Parquet input."""

import csv
import datetime
import gzip
import io
import json

import pyarrow
import pytest
from commands import invoke_cli_jsonl
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from sentwise.errors import RecordError, SentwiseError
from sentwise.evaluation.gold import read_gold
from sentwise.io.documents import build_text_column_spec, read_documents
from sentwise.io.readers import Reader
from sentwise.io.storage.manifests import read_manifest
from sentwise.io.storage.sources import find_sources
from sentwise.jobs.rows import parse_fact_row
from sentwise.jobs.stored_rows import open_row_readers
from sentwise.learning.graphs import read_graph

EXPECTED = [("a", 'She said "no", twice.', {"url": "u"}), ("b", "Café; open.", {"url": "v"})]
RECORDS = [{"id": id, "text": text, **meta} for id, text, meta in EXPECTED]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
CSV = 'id,text,url\na,"She said ""no"", twice.",u\nb,Café; open.,v\n'


def write_and_read(tmp_path, name, content, **options):
    """Write `content` to the file `name`, and return the id, text and meta of each document in it."""
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [document[:3] for document in read_documents(tmp_path / name, **options)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSONL),
        ("a.JSONL", "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n").replace('"text"', '"Text"')),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", JSONL),
        ("a.csv", CSV),
        ("a.csv", f"```csv\n{CSV}```\n"),
        ("a.csv", "\ufeffExport of May,,\n\n" + CSV.replace("id,text", "ID, Text ").replace("\nb", "\n,,\nb")),
        ("a.csv", 'sep=;\nid;text;url;\na;"She said ""no"", twice.";u;\nb;"Café; open.";v;\n'),
        ("a.tsv", 'id\ttext\turl\na\tShe said "no", twice.\tu\nb\tCafé; open.\tv\n'),
    ],
)
def test_common_file_variants_parse_identically(tmp_path, name, content):
    assert write_and_read(tmp_path, name, content) == EXPECTED


def test_parquet_rows_become_documents(tmp_path):
    parquet.write_table(pyarrow.Table.from_pylist(RECORDS), stream := io.BytesIO())
    assert write_and_read(tmp_path, "a.parquet", stream.getvalue()) == EXPECTED


def test_unmatched_tsv_quote_is_literal(tmp_path):
    documents = write_and_read(tmp_path, "a.tsv", 'id\ttext\n1\t"Open\n2\tclosed"\n3\t"Yes," he said.\n')
    assert [text for _, text, _ in documents] == ['"Open', 'closed"', '"Yes," he said.']


@pytest.mark.parametrize(
    ("content", "expected_texts"),
    [
        ('id\ttext\n1\t"a\nb\tc"\n2\t"He said ""no""."\n', ["a\nb\tc", 'He said "no".']),
        ('id\ttext\n1\t"a\nb"\n2\t"c\nd\te"\n', ["a\nb", "c\nd\te"]),
        ('"id"\t"text"\n"1"\t"a\nb\tc"\n', ["a\nb\tc"]),
        ('id\ttext\tmeta\n1\t"a\tb\nc\td"\t{}\n', ["a\tb\nc\td"]),
        ('id\ttext\n1\tA 6" nail.\n2\t"a\n3\tb"\n', ['A 6" nail.', '"a', 'b"']),
        ('text\tnote\na\t"b\nc"\td\n', ["a", 'c"']),
    ],
)
def test_tsv_quoting_is_inferred_for_cell_whose_lines_resemble_rows(tmp_path, content, expected_texts):
    assert [text for _, text, _ in write_and_read(tmp_path, "a.tsv", content)] == expected_texts


def test_default_id_is_file_and_record_number(tmp_path):
    documents = write_and_read(tmp_path, "a.jsonl", '{"text": "x", "id": 0}\n\n{"text": "y"}\n')
    assert [id for id, _, _ in documents] == [0, f"{tmp_path / 'a.jsonl'}:2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "x"}\n{"text": \n', "line 2: invalid JSON"),
        ("a.tsv", 'id\ttext\n1\t"a\n2\tb"\n', "line 2: .* one row with a quoted cell, or several rows"),
        ("a.jsonl", '{"body": "x"}', "no 'text' field, only: body. Select the field with --field"),
        ("a.jsonl", '{"text": null}', "'text' is null"),
        ("a.jsonl", '{"text": "\\ud83d"}', "surrogate"),
        ("a.jsonl", '{"text": "x", "m": ' + "[" * 300 + "]" * 300 + "}", "200 levels"),
        ("a.json", "[" * 100_000, "200 levels"),
        ("a.json", '[{"text": "x"},\n{"text": "y"}', "truncated"),
        ("a.txt", "Fine.\nCafé".encode("cp1252"), "line 2: .*--encoding"),
        ("a.csv", CSV.encode("utf-16"), "--encoding"),
        ("a.csv", "id,body\n1,x\n", "no header with a 'text' column"),
        ("a.csv", "id,text\n1,one, two\n", "line 2: the row has 3 cells, expected 2"),
        ("a.csv", 'id,text\n1,"one\n2,two\n', "line 2: the row has an unmatched quote"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)[:-12], "The rest of the file cannot be read"),
        ("a.jsonl", json.dumps(RECORDS, indent=2), "the suffix .json"),
        ("a.json", f"```json\n{JSONL}```", "a Markdown fence"),
        ("a.parquet", "not parquet", "invalid Parquet"),
        ("a.json", '[{"text": "x", "n": ' + "9" * 5000 + "}]", "over 4,300 digits"),
        ("a.jsonl", '{"\\u001b[2J": 1}', r"only: \\x1b\[2J"),
        ("a.txt", b"%PDF-1.7\n\xe2\xe3", "the file is a PDF"),
        ("a.bin", b"PK\x03\x04\x14\0", "the file is a zip archive"),
        ("a", b"\x7fELF\2\1", "the file is an executable"),
        ("a.dat", b"\xfe\1\0\0\0\0", "the file is binary"),
    ],
    ids=range(23),
)
def test_invalid_input_error_states_cause(tmp_path, name, content, message):
    with pytest.raises(RecordError, match=message):
        write_and_read(tmp_path, name, content)


def test_utf16_input_is_decoded(tmp_path):
    assert write_and_read(tmp_path, "a.csv", CSV.encode("utf-16"), encoding="utf-16") == EXPECTED


def test_invalid_jsonl_line_does_not_affect_other_lines(tmp_path):
    errors = []
    assert (
        write_and_read(tmp_path, "a.jsonl", b'{"text": "\xe9"}\n' + JSONL.encode(), on_error=errors.append) == EXPECTED
    )
    assert [error.location for error in errors] == ["line 1"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSONL),
        ("a.json", json.dumps(RECORDS * 9999)[:-1] + ',"' + "x" * 99_999),
        ("a.csv", CSV + 'c,"' + "x\n" * 99),
        ("a.txt", JSONL),
    ],
    ids=range(4),
)
def test_record_size_limit_is_enforced(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    reader = Reader(find_sources(tmp_path / name)[0], build_text_column_spec("text"), max_record_characters=50)
    with pytest.raises(RecordError, match="exceeds the limit of 50 characters"):
        list(reader.read_records(lambda record: record))


TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")) | st.lists(
    st.sampled_from(["text", ",", ";", "|", "\t", "\n", "\r\n", '"', " ", ", ", "id", "é"]), max_size=8
).map("".join)


@given(st.lists(TEXTS, max_size=5))
def test_json_text_round_trip(tmp_path_factory, texts):
    directory = tmp_path_factory.mktemp("any")
    long_texts = [text * 3000 for text in texts]
    content = json.dumps([{"text": text} for text in long_texts])
    assert [text for _, text, _ in write_and_read(directory, "a.json", content)] == long_texts
    for name in "a.jsonl", "a.json":
        lines = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
        assert [text for _, text, _ in write_and_read(directory, name, lines)] == texts


@given(
    st.lists(st.tuples(TEXTS, TEXTS), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from(["a.csv", "a.tsv"]),
)
def test_table_round_trip(tmp_path_factory, cells, separator, quoting, name):
    table = io.StringIO()
    expected = [(str(index), *row) for index, row in enumerate(cells)]
    csv.writer(table, delimiter=separator, quoting=quoting).writerows([("id", "text", "note"), *expected])
    documents = write_and_read(tmp_path_factory.mktemp("any"), name, table.getvalue())
    assert [(id, text, meta["note"]) for id, text, meta in documents] == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,body,type\n1,Owls,html\n2,Foxes,text\n3,Bees,text\n"),
        ("a.tsv", "id\tbody\n1\tWe store images, text, and video.\n2\tOne, two, three.\n"),
        ("a.csv", 'id,body\n1,"Formats:\n| name | text | size |\n| a | b | c |"\n'),
        ("a.csv", "body\nWe store images, text, and video.\nOwls eat mice.\n"),
        ("a.csv", "body\nOwls\ntext\nFoxes\n"),
    ],
    ids=range(5),
)
def test_data_row_is_not_detected_as_header(tmp_path, name, content):
    with pytest.raises(RecordError, match=r"no header with a 'text' column \(select another with --field"):
        write_and_read(tmp_path, name, content)


def test_cell_padding_is_inferred_from_header(tmp_path):
    assert write_and_read(tmp_path, "a.csv", 'id, text\n1, Owls\n2, "Bees, ants"\n') == [
        ("1", "Owls", {}),
        ("2", "Bees, ants", {}),
    ]
    assert write_and_read(tmp_path, "a.csv", 'id,text\n1, Owls\n2, "Bees, ants"\n') == [
        ("1", " Owls", {}),
        ("2", "Bees, ants", {}),
    ]


@pytest.mark.parametrize("invalid_index", [0, 1, 5])
def test_jsonl_with_json_suffix_skips_only_invalid_line(tmp_path, invalid_index):
    lines = ['{"text": "x"}\n'] * 9
    errors = []
    lines[invalid_index] = '{"text": "x\n'
    assert (
        len(write_and_read(tmp_path, "a.json.gz", gzip.compress("".join(lines).encode()), on_error=errors.append)) == 8
    )
    assert [error.location for error in errors] == [f"line {invalid_index + 1}"]


def test_multiple_and_nested_text_fields(tmp_path):
    record = json.dumps(
        {"id": 1, "a.b": "dotted", "Page": {"body": "nested", "url": "u"}, "turns": [{"text": "first"}]}
    )
    assert write_and_read(tmp_path, "a.jsonl", record, field="a.b")[0][1] == "dotted"
    documents = write_and_read(tmp_path, "a.jsonl", record, field=("page.body", "turns[0].text"))
    meta = {"a.b": "dotted", "Page": {"url": "u"}, "turns": [{}]}
    assert documents == [
        (1, "nested", meta | {"text_field": "page.body"}),
        (1, "first", meta | {"text_field": "turns[0].text"}),
    ]
    with pytest.raises(RecordError, match="no 'title' field, only: body, url"):
        write_and_read(tmp_path, "a.jsonl", record, field="page.title")


def serialize_parquet(table, **options):
    parquet.write_table(pyarrow.table(table), stream := io.BytesIO(), **options)
    return stream.getvalue()


def test_unrepresentable_timestamps_become_strings(tmp_path):
    nanoseconds = pyarrow.array([1], pyarrow.timestamp("ns"))
    distant_date = pyarrow.array([3_000_000], pyarrow.date32())
    nested = pyarrow.array([[{"at": 1}]], pyarrow.list_(pyarrow.struct({"at": pyarrow.time64("ns")})))
    table = {
        "text": ["x"],
        "exact": nanoseconds,
        "far": distant_date,
        "nested": nested,
        "round": pyarrow.array([1000], nanoseconds.type),
    }
    assert write_and_read(tmp_path, "a.parquet", serialize_parquet(table))[0][2] == {
        "exact": "1970-01-01 00:00:00.000000001",
        "far": "10183-09-21",
        "nested": [{"at": "00:00:00.000000001"}],
        "round": datetime.datetime(1970, 1, 1, microsecond=1),
    }


def test_parquet_decoding_memory_is_bounded(tmp_path):
    repeated = pyarrow.DictionaryArray.from_arrays([0] * 200, ["x" * 5_000_000])
    (tmp_path / "a.parquet").write_bytes(serialize_parquet({"text": repeated}, store_schema=False))
    [source] = find_sources(tmp_path / "a.parquet")
    initial_bytes = pyarrow.total_allocated_bytes()
    records = Reader(source, build_text_column_spec("text")).read_records(lambda record: record.value["text"])
    assert len(next(records)) == 5_000_000
    assert pyarrow.total_allocated_bytes() - initial_bytes < 100e6
    records.close()
    with pytest.raises(RecordError, match="exceeds the limit of 1,000 characters"):
        list(Reader(source, build_text_column_spec("text"), max_record_characters=1000).read_records(str))
    repeated = pyarrow.DictionaryArray.from_arrays([0] * 2000, repeated.dictionary)
    with pytest.raises(RecordError, match="would decode to 10 GB"):
        write_and_read(
            tmp_path, "b.parquet", serialize_parquet({"text": repeated}, store_schema=False, compression="zstd")
        )


@pytest.mark.parametrize(
    ("name", "prefix", "unit", "count", "message"),
    [
        ("a.txt", "", "a\n", 3_000_001, "3,000,000 lines and sentences"),
        ("a.jsonl", "[", "[],", 7_000_000, "20,000,000 values"),
        ("a.csv", "id,text\n", ",", 5_000_001, "5,000,000 separators"),
    ],
)
def test_element_count_limits_are_enforced(tmp_path, name, prefix, unit, count, message):
    with pytest.raises(RecordError, match=message):
        write_and_read(tmp_path, name, prefix + unit * count)


def test_gold_lists_parse_from_pandas_and_numpy_reprs(tmp_path):
    cells = ["['a dry shed']", "['ripe cherries' 'cherries']", """["it's", 'x']""", '["a"]', "[]", "[sic] hello"]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("sentence", "tails"), *(("Hello.", cell) for cell in cells)])
    expected = [["a dry shed"], ["ripe cherries", "cherries"], ["it's", "x"], ["a"], [], ["[sic] hello"]]
    assert [list(row[1]) for row in read_gold(tmp_path / "a.csv")[1]] == expected


def test_headerless_tsv_and_conceptnet_dump_parse(tmp_path):
    (tmp_path / "a.tsv").write_text("table\tHasA\tsurface\nsand\tHasProperty\tdry, small, and gritty\n")
    assert [triple.tail for triple in read_graph(tmp_path / "a.tsv").triples] == ["surface", "dry, small, and gritty"]
    lines = [("/r/IsA", "/c/en/barn_owl/n", "/c/en/bird"), ("/r/Synonym", "/c/en/owl", "/c/sv/uggla")]
    dump = "".join(
        f"/a/[{a}/,{b}/,{c}/]\t{a}\t{b}\t{c}\t" + '{"surfaceText": "[[a]] [[b]]", "weight": 1}\n' for a, b, c in lines
    )
    (tmp_path / "assertions.csv.gz").write_bytes(gzip.compress(dump.encode()))
    assert read_graph(tmp_path / "assertions.csv.gz").triples == [("barn owl", "/r/IsA", "bird")]


def test_facts_parse_from_spreadsheet_csv(tmp_path):
    header = "ID,Start,End,Sentence,Prefix,Tail,Tail Start,Confidence,Spans\n"
    row = """7,2.0,16.0,Owls eat mice.,Owls eat,mice,11.0,"0,9","[{'start': 2, 'end': 6}]"\n"""
    (tmp_path / "a.csv").write_text(header + row)
    [fact] = open_row_readers([tmp_path / "a.csv"])[0].read_records(lambda record: parse_fact_row(record.value))
    assert (fact.start, fact.prefix, fact.tail, fact.spans[0].text) == (2, "Owls eat", "mice", "Owls")
    assert [row["id"] for row in invoke_cli_jsonl("export", tmp_path / "a.csv")] == ["7"]


def test_newer_format_version_is_rejected(tmp_path):
    (tmp_path / "sentwise.json").write_text('{"kind": "splitter", "format_version": 99}')
    with pytest.raises(SentwiseError, match="upgrade sentwise"):
        read_manifest(tmp_path / "sentwise.json", "splitter")
