import csv
import gzip
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import invoke_cli
from conftest import COMMAND, EXAMPLES, read_jsonl, run_cli, write_jsonl

import sentwise
from sentwise import errors
from sentwise.jobs import split

DOCUMENTS = [{"id": 7, "text": "Hello! Owls eat mice.", "url": "u"}, {"text": ""}]


def run_cli_without_modules(module_names, *arguments):
    script = f"import sys; sys.modules.update(dict.fromkeys({module_names!r})); from sentwise.cli import main; main()"
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, check=True)


def test_sentences_writes_one_row_per_document():
    stdin = gzip.compress(b'{"id": 7, "text": " Hi. Go.", "url": "u"}\n{"text": ""}')
    rows = read_jsonl(run_cli("sentences", "-", stdin=stdin).stdout)
    sentences = [
        {"start": 1, "end": 4, "text": "Hi.", "kind": "prose"},
        {"start": 5, "end": 8, "text": "Go.", "kind": "prose"},
    ]
    assert rows == [{"id": 7, "sentences": sentences, "meta": {"url": "u"}}, {"id": "stdin:2", "sentences": []}]


def test_split_writes_fact_rows_and_counts(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", DOCUMENTS)
    result = run_cli("split", path)
    [row] = read_jsonl(result.stdout)
    assert 0.5 < row.pop("confidence") <= 1
    fact_fields = {"sentence": "Owls eat mice.", "prefix": "Owls eat", "tail": "mice", "tail_start": 16}
    assert row == {"id": 7, "start": 7, "end": 21, **fact_fields, "meta": {"url": "u"}}
    assert result.stderr == "2 documents, 2 sentences, 1 fact\n"
    rows = read_jsonl(run_cli("split", path, "--keep-all", "--spans").stdout)
    assert [row["tail"] for row in rows] == [None, "mice"]
    assert {"Owls", "mice"} <= {span["text"] for span in rows[1]["spans"]}


def test_partitioning_long_document_preserves_output(tmp_path, monkeypatch):
    code = "```\n" + "x = 1\n\n" * 200 + "```\n\n"
    (tmp_path / "a.md").write_text((EXAMPLES / "notes.md").read_text() * 5 + code + "Owls eat mice. " * 200)
    expected = invoke_cli("split", tmp_path / "a.md", "--keep-all")
    monkeypatch.setattr(split, "PARTITION_CHARACTERS", 400)
    partitioned = invoke_cli("split", tmp_path / "a.md", "--keep-all")
    assert (partitioned.stdout, partitioned.stderr) == (expected.stdout, expected.stderr)


def test_presplit_offsets_are_relative_to_file(tmp_path):
    text = "Owls eat mice.\r\n\r\n  Bees make honey\r\n"
    (tmp_path / "a.txt").write_bytes(text.encode())
    rows = read_jsonl(run_cli("split", tmp_path / "a.txt", "--presplit").stdout)
    assert [text[row["tail_start"] : row["end"]] for row in rows] == ["mice.", "honey"]


def test_invalid_record_aborts_and_preserves_existing_output(tmp_path):
    source = tmp_path / "a.jsonl"
    output = tmp_path / "out.jsonl"
    source.write_text('{"text": "Owls eat mice."}\n{oops\n')
    output.write_text("old")
    assert "a.jsonl, line 2: invalid JSON" in run_cli("split", source, "-o", output, expect_failure=True).stderr
    assert output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
    assert "1 skipped" in run_cli("split", source, "-o", output, "--on-error", "skip").stderr
    assert len(read_jsonl(output)) == 1
    assert [row["record"] for row in read_jsonl(tmp_path / "out.jsonl.skipped.jsonl")] == ["{oops\n"]


def test_output_cannot_overwrite_input(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", DOCUMENTS)
    assert "also an input" in run_cli("split", path, "-o", path, expect_failure=True).stderr
    assert read_jsonl(path) == DOCUMENTS


def test_output_cannot_overwrite_model_file(tmp_path):
    model_directory = shutil.copytree(Path(sentwise.__file__).parent / "models/segmenter", tmp_path / "segmenter")
    arguments = [EXAMPLES / "notes.md", "--segmenter", model_directory, "-o", model_directory / "sentwise.json"]
    assert "also an input" in run_cli("sentences", *arguments, expect_failure=True).stderr


def test_csv_output_escapes_formulas(tmp_path):
    run_cli("sentences", write_jsonl(tmp_path / "a.jsonl", [{"id": "@x", "text": "=1+1"}]), "-o", tmp_path / "a.csv")
    [row] = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["id"], row["text"], row["start"]) == ("'@x", "'=1+1", "0")


def test_broken_pipe_and_sigint_exit_silently(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", DOCUMENTS * 20_000)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background jobs inherit an ignored SIGINT.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    for interrupt in (lambda process: process.stdout.close(), lambda process: process.send_signal(signal.SIGINT)):
        with subprocess.Popen([*COMMAND, "split", path], **options) as process:
            process.stdout.readline()
            interrupt(process)
            assert process.communicate()[1].strip() == b""


def test_terminal_output_is_colored_and_escapes_control_sequences():
    controller_descriptor, terminal_descriptor = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(
        [*COMMAND, "split", "-", "--presplit", "--keep-all"],
        input=b"Owls eat mice.\n\x1b[2J",
        stdout=terminal_descriptor,
        env=environment,
        check=True,
    )
    output = os.read(controller_descriptor, 4096)
    assert b"\x1b[32mmice" in output
    assert b"\x1b[2J" not in output


def test_evaluate_scores_splitter_and_segmenter(tmp_path):
    (tmp_path / "tails.csv").write_text("Sentence;Tail\nOwls eat mice.;mice\nHello!;\nBees make honey.;make honey\n")
    write_jsonl(
        tmp_path / "ends.jsonl", [{"text": "It is late. We go. Now", "sentences": ["It is late.", "We go. Now"]}]
    )
    result = run_cli("evaluate", tmp_path / "tails.csv", tmp_path / "ends.jsonl")
    splitter_metrics, segmenter_metrics = read_jsonl(result.stdout)
    assert splitter_metrics["exact"] == 66.7
    assert (segmenter_metrics["precision"], segmenter_metrics["recall"]) == (50.0, 100.0)


def test_split_runs_without_torch():
    result = run_cli_without_modules(["torch", "transformers"], "split", EXAMPLES / "notes.md")
    assert "mice and voles" in [row["tail"] for row in read_jsonl(result.stdout)]


def test_exit_reports_no_leaks_after_triton_is_imported():
    pytest.importorskip("triton")
    program = "import triton, sentwise.cli; sentwise.cli.main()"
    assert subprocess.run([sys.executable, "-c", program, "--version"], capture_output=True, check=True).stderr == b""


def test_help_imports_no_inference_library():
    assert b"teach" in run_cli_without_modules(["torch", "transformers", "onnxruntime"], "--help").stdout


def test_missing_extra_error_includes_install_command(monkeypatch):
    monkeypatch.setattr(errors, "is_package_installed", lambda name: False)
    with pytest.raises(ImportError, match=r'pip install "\.\[train\]"'):
        errors.require_extra("train")
