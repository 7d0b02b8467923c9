"""Backward compatibility with the files in stored/split, which the first release wrote in format version 1."""

from pathlib import Path

import pytest
from conftest import EXAMPLES, read_jsonl, run_cli

from sentwise import SentwiseError
from sentwise.io.storage.manifests import build_manifest, read_manifest, write_manifest
from sentwise.io.storage.migrations import MIGRATIONS

STORED = Path(__file__).parent / "stored/split"


def assert_same_rows(actual, expected, tolerance=0.01):
    """Compare two JSONL sources, with a tolerance on `confidence`, which varies between processors."""

    def add_tolerance(row):
        if "confidence" in row:
            row["confidence"] = pytest.approx(row["confidence"], abs=tolerance)
        if "spans" in row:
            row["spans"] = list(map(add_tolerance, row["spans"]))
        return row

    assert read_jsonl(actual) == list(map(add_tolerance, read_jsonl(expected))) != []


def test_stored_splitter_reproduces_tails_and_spans():
    result = run_cli("split", "input/garden.txt", "--spans", "--model", "splitter", cwd=STORED)
    assert_same_rows(result.stdout, STORED / "facts.jsonl")


@pytest.mark.parametrize("run_name", ["facts.jsonl", "facts.csv", "facts.parquet", "corpus"])
def test_stored_rows_and_runs_are_exported_and_reported(tmp_path, run_name):
    if run_name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    pairs = [(row["prompt"], row["completion"].replace("\n", " ")) for row in read_jsonl(STORED / "exported.jsonl")]
    assert [
        (row["prompt"], row["completion"]) for row in read_jsonl(run_cli("export", STORED / run_name).stdout)
    ] == pairs
    run_cli("report", STORED / run_name, "-o", tmp_path / "report.html")
    assert pairs[0][0].split()[-1] in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("command", "example", "expected_name"),
    [
        ("sentences", "notes.md", "notes.sentences"),
        ("split", "notes.md", "notes.facts"),
        ("split", "garden.txt", "garden.facts"),
    ],
)
def test_example_output_matches_stored_rows(command, example, expected_name):
    """The rows were stored before the bundled splitter had a draft network, whose confidences differ a little."""
    output = run_cli(command, example, cwd=EXAMPLES).stdout
    assert_same_rows(output, STORED / f"{expected_name}.jsonl", tolerance=0.06)


@pytest.mark.parametrize("kind", MIGRATIONS)
def test_next_format_version_is_rejected(tmp_path, kind):
    write_manifest(tmp_path / "manifest", kind, format_version=build_manifest(kind)["format_version"] + 1)
    with pytest.raises(SentwiseError, match="upgrade sentwise"):
        read_manifest(tmp_path / "manifest", kind)
