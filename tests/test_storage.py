"""Input discovery, compression, atomic output, pipes and signals."""

import bz2
import csv
import gzip
import http.server
import io
import json
import lzma
import os
import resource
import signal
import stat
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

import aiohttp
import click
import fsspec
import pyarrow
import pytest
from commands import invoke_cli, invoke_cli_jsonl
from conftest import COMMAND, read_jsonl, write_jsonl

from sentwise import errors
from sentwise.cli import cli
from sentwise.errors import SentwiseError
from sentwise.io.documents import read_documents
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.io.writers import write_file

LINE = b'{"text": "Owls eat mice."}\n'
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
CODECS = {
    "gz": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "xz": (lzma.compress, lzma.decompress),
    "zst": (
        partial(pyarrow.compress, codec="zstd", asbytes=True),
        lambda data: pyarrow.CompressedInputStream(io.BytesIO(data), "zstd").read(),
    ),
}


def read_source_names(*inputs, **options):
    return [document.id.removesuffix(":1") for document in read_documents(inputs, **options)]


@pytest.fixture
def input_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "in/a.md", "in/.hidden/b.md", "in/sub/c.txt", "in/sub/d.md", "in/e.py", "out/f.md":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("Hi.")
    Path("in/linked").symlink_to(tmp_path / "out")
    Path("in/again").symlink_to(tmp_path / "in/sub")
    Path("in/sub/loop").symlink_to(tmp_path / "in")


@pytest.mark.parametrize("suffix", CODECS)
def test_compression_round_trip(tmp_path, suffix):
    compress, decompress = CODECS[suffix]
    (tmp_path / f"part-0.{suffix}").write_bytes(compressed_bytes := compress(LINE) + compress(LINE))
    invoke_cli("mark", tmp_path, "-o", output := tmp_path / f"out.jsonl.{suffix}")
    assert decompress(output.read_bytes()) == LINE.replace(b".", b".<seg>") * 2
    assert len(invoke_cli_jsonl("convert", "-", stdin=compressed_bytes)) == 2
    output.write_bytes(compressed_bytes[:-6])
    with pytest.raises(SentwiseError, match="compressed data is corrupt"):
        read_source_names(output)


def test_discovery_handles_symlinks_globs_and_excludes(input_tree):
    assert read_source_names("in", follow_symlinks=True) == ["in/a.md", "in/linked/f.md", "in/sub/c.txt", "in/sub/d.md"]
    assert read_source_names("in/**/*.md", follow_symlinks=True) == ["in/a.md", "in/linked/f.md", "in/sub/d.md"]
    assert read_source_names("*/?.md") == ["in/a.md", "out/f.md"]
    assert read_source_names("in", exclude=["linked", "*.txt"]) == ["in/a.md", "in/sub/d.md"]
    with pytest.raises(SentwiseError, match="no file has this name or matches"):
        read_source_names("in/*.pdf")


@pytest.mark.parametrize("input_path", ["in", "in/**/*.md", "in/*"])
def test_symlink_out_of_input_directory_requires_option(input_tree, input_path):
    with pytest.raises(SentwiseError, match=r"/linked leads out of the input directory.*--follow-symlinks"):
        invoke_cli("convert", input_path)
    assert "in/linked/f.md:1" in [row["id"] for row in invoke_cli_jsonl("convert", input_path, "--follow-symlinks")]


def test_file_symlink_is_rejected_only_if_it_would_be_read(input_tree):
    Path("out/logo.png").symlink_to("../in/a.md")
    Path("out/g.md").symlink_to("f.md")
    assert read_source_names("in/linked") == ["in/linked/f.md", "in/linked/g.md"]
    Path("out/h.md").symlink_to("../in/a.md")
    assert read_source_names("out/h.md") == ["out/h.md"]
    with pytest.raises(SentwiseError, match=r"out/h.md leads out of the input directory"):
        invoke_cli("corpus", "sentences", "out", "-o", "run")


def test_non_utf8_file_name_is_escaped(tmp_path):
    Path(os.fsdecode(os.fsencode(tmp_path) + b"/caf\xe9.txt")).write_text("Hi.")
    assert invoke_cli_jsonl("sentences", tmp_path)[0]["id"] == f"{tmp_path}/caf\\xe9.txt:1"


def test_pipe_format_is_detected_from_content():
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, LINE * 2)
    os.close(write_descriptor)
    assert invoke_cli_jsonl("mark", f"/dev/fd/{read_descriptor}") == [{"text": "Owls eat mice.<seg>"}] * 2
    os.close(read_descriptor)


def test_fsspec_url_input_and_output():
    memory = fsspec.filesystem("memory")
    memory.pipe("/urls/a.jsonl", LINE)
    invoke_cli("convert", "memory://urls/*.jsonl", "-o", "memory://urls-out/b.jsonl.gz")
    assert read_jsonl(gzip.decompress(memory.cat("/urls-out/b.jsonl.gz")))[0]["id"] == "memory://urls/a.jsonl:1"
    assert memory.find("/urls-out") == ["/urls-out/b.jsonl.gz"]
    with pytest.raises(SentwiseError, match="also an input"):
        invoke_cli("convert", "memory://urls", "-o", "memory://urls/a.jsonl")


def test_url_signature_is_sent_but_not_stored(tmp_path):
    class SignedUrlHandler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            return super().send_head() if self.path.endswith("?sig=SE%2FCRET") else self.send_error(403)

    (tmp_path / "a.jsonl").write_bytes(LINE * 50)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(SignedUrlHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.jsonl"
        invoke_cli("corpus", "sentences", f"{url}?sig=SE%2FCRET", "--tasks", 3, "--workers", 1, "-o", tmp_path / "out")
        with pytest.raises(SentwiseError, match="403") as error_info:
            read_source_names(f"{url}?sig=CRET")
        server.shutdown()
    assert [row["id"] for row in read_jsonl(tmp_path / "out/data/00000.jsonl")] == [
        f"{url}:{index + 1}" for index in range(50)
    ]
    assert "CRET" not in str(error_info.value) + "".join(
        path.read_text() for path in tmp_path.glob("out/**/*") if path.is_file()
    )


@pytest.mark.parametrize("name", ["x.xlsx", "x.txt", "x.pdf", "x.jsonl.zip", "new/"])
def test_unsupported_output_suffix_is_rejected(tmp_path, name):
    with pytest.raises(SentwiseError, match=r"cannot write|is a directory"):
        invoke_cli("sentences", "-", "-o", f"{tmp_path}/{name}", stdin=LINE)
    assert not list(tmp_path.iterdir())


def test_output_that_aliases_input_is_rejected(tmp_path):
    (path := tmp_path / "out.jsonl.skipped.jsonl").write_bytes(LINE)
    (tmp_path / "link.jsonl").hardlink_to(path)
    for output in "link.jsonl", "out.jsonl":
        with pytest.raises(SentwiseError, match="also an input"):
            invoke_cli("unmark", path, "-o", tmp_path / output)
    for script in '"$@" - -o "$0" < "$0"', '"$@" "$0" >> "$0"':
        assert (
            b"also an input"
            in subprocess.run(["sh", "-c", script, path, *COMMAND, "unmark"], capture_output=True).stderr
        )
    assert path.read_bytes() == LINE


def test_descriptor_output_preserves_append_mode(tmp_path):
    (tmp_path / "log").write_bytes(b"old\n")
    with (tmp_path / "log").open("ab") as log:
        invoke_cli("unmark", "-", "-o", f"/dev/fd/{log.fileno()}", stdin=LINE)
    assert (tmp_path / "log").read_bytes() == b"old\n" + LINE


def test_second_directory_writer_is_rejected(input_tree):
    with create_directory_atomically(Path("marked")), pytest.raises(SentwiseError, match="another process is writing"):
        invoke_cli("mark", "out", "-o", "marked")
    assert sorted(map(str, Path().iterdir())) == ["in", "marked", "out"]


def test_skipped_records_inherit_output_permissions(tmp_path):
    (output := tmp_path / "out.jsonl").touch(0o600)
    invoke_cli("unmark", "-", "-o", output, "--on-error", "skip", stdin=LINE + b"{secret\n")
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600, 0o600]


def test_large_meta_field_is_written_once_per_document(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "Owls eat mice. " * 3, "url": "u", "html": "x" * 5000}] * 2)
    expected = [{"url", "html"}, {"url"}, {"url"}] * 2
    assert [set(row["meta"]) for row in invoke_cli_jsonl("split", path)] == expected
    invoke_cli("sentences", path, "-o", tmp_path / "a.csv")
    assert [set(json.loads(row["meta"])) for row in csv.DictReader((tmp_path / "a.csv").open())] == expected


def test_missing_extra_raises(input_tree, monkeypatch):
    monkeypatch.setattr(errors, "is_package_installed", lambda package: False)
    Path("out/page.html").write_text("<p>Hi.")
    assert read_source_names("out", exclude=["*.html"]) == ["out/f.md"]
    with pytest.raises(ImportError, match=r"page.html requires the 'documents' extra"):
        read_source_names("out")
    Path("out/page.html").unlink()
    Path("out/a.parquet").touch()
    with pytest.raises(ImportError, match=r"a.parquet requires the 'parquet' extra"):
        read_source_names("out")


def test_extra_packages_include_nested_extras():
    assert set(errors.list_extra_packages("ray")) == {"ray", "datatrove", "pyarrow"}
    assert {"torch", "trl", "lm-eval", "tenacity"} <= set(errors.list_extra_packages("experiments"))
    assert errors.list_extra_packages("api", "uninstalled-package") == ()
    assert errors.find_missing_packages("experiments") == []
    assert not errors.is_package_installed("uninstalled-package")


@pytest.mark.parametrize(
    ("arguments", "header", "record"),
    [(["split"], b"", LINE), (["mark", "--format", "csv"], b"id,text\n", b"1,Owls eat mice.\n")],
    ids=["split", "mark"],
)
def test_piped_records_are_streamed(arguments, header, record):
    with subprocess.Popen([*COMMAND, *arguments, "-"], bufsize=0, **PIPES) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        process.stdin.write(header + record)
        assert not header or process.stdout.readline() == header
        for _ in range(2):
            assert b"Owls eat mice." in process.stdout.readline()
            process.stdin.write(record)
        watchdog.cancel()
        assert process.communicate()[1].startswith(b"3 documents")


BLOCKING_SCRIPT = """
import hashlib, click
from sentwise.cli import cli, main
from sentwise.io.writers import open_output

@cli.command()
@click.argument("path")
def block(path):
    with open_output(path):
        print(flush=True)
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # Blocks Python signal handlers for minutes.

main()
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_interrupts_blocking_call_and_removes_temporary_files(tmp_path, signal_number):
    # A shell sets SIGINT to SIG_IGN for background jobs, which the child would inherit.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [COMMAND[0], "-c", BLOCKING_SCRIPT, "block", tmp_path / "a"], preexec_fn=restore_sigint, **PIPES
    ) as process:
        process.stdout.readline()
        time.sleep(0.1)
        assert len(list(tmp_path.iterdir())) == 1
        process.send_signal(signal_number)
        assert (process.communicate(timeout=20)[1].strip(), process.returncode) == (b"", 128 + signal_number)
    assert not list(tmp_path.iterdir())


def test_rerun_removes_temporary_file_of_killed_process_only(tmp_path):
    with subprocess.Popen([COMMAND[0], "-c", BLOCKING_SCRIPT, "block", tmp_path / "a.jsonl"], **PIPES) as process:
        try:
            process.stdout.readline()
            invoke_cli("convert", "-", "-o", tmp_path / "a.jsonl", stdin=LINE)
            assert len(list(tmp_path.glob(".*.part"))) == 1
        finally:
            process.kill()
    invoke_cli("convert", "-", "-o", tmp_path / "a.jsonl", stdin=LINE)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


def test_rerun_removes_stale_staging_directory(tmp_path):
    (tmp_path / ".model.0123abcd.part/staging").mkdir(parents=True)
    with create_directory_atomically(tmp_path / "model"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv.gz", "a.parquet"])
def test_capacity_error_names_output(tmp_path, name):
    # Python ignores SIGXFSZ, so a write beyond the limit fails like one to a full disk.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError, match=f"too large: '{tmp_path / name}'"):
            write_file(tmp_path / name, [{"text": "Owls eat mice."}], {"text": "string"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_slow_consumer_outlasts_http_timeouts(tmp_path, monkeypatch):
    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.2))
    (tmp_path / "a.jsonl").write_bytes(b'{"text": "%s"}\n' % (b"x" * 100_000) * 100)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        fsspec.get_filesystem_class("http").clear_instance_cache()
        documents = read_documents(f"http://127.0.0.1:{server.server_port}/a.jsonl")
        next(documents)
        time.sleep(0.4)
        assert sum(1 for _ in documents) == 99
        server.shutdown()


def test_export_accepts_corpus_run_without_rows(tmp_path):
    (tmp_path / "a.md").write_text("# Only a heading")
    invoke_cli("corpus", "split", tmp_path / "a.md", "--workers", 1, "-o", tmp_path / "run")
    assert invoke_cli_jsonl("export", tmp_path / "run") == []


def test_help_summaries_are_not_truncated():
    summaries = " ".join(invoke_cli("--help").stdout.partition("Commands:")[2].split())
    split_summary = cli.get_command(click.Context(cli), "split").help.split("\n\n")[0]
    assert " ".join(split_summary.split()) in summaries
    assert "..." not in summaries
