"""Sharded corpus runs: planning, resuming and executors."""

import gzip
import json
import os
import resource
import secrets
import shutil
import signal
import subprocess
import sys
import time

import datasets
import fsspec
import psutil
import pytest
from commands import invoke_cli, invoke_cli_jsonl
from conftest import COMMAND, EXAMPLES, read_jsonl, run_cli, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from sentwise import Segmenter
from sentwise.corpus.executors import ExecutorConfig
from sentwise.corpus.plan import Corpus
from sentwise.corpus.run import run_corpus
from sentwise.errors import SentwiseError
from sentwise.io.documents import build_text_column_spec, read_documents
from sentwise.io.readers import WHOLE_FILE, Reader
from sentwise.io.storage.locking import lock_directory
from sentwise.jobs.sentences import SentencesJob

TEXT = (EXAMPLES / "garden.txt").read_text()


def normalize_rows(output_rows):
    """Serialize and sort rows, without the null `meta` fields that the first row of the first shard may have."""
    without_nulls = (
        row | {"meta": {key: value for key, value in row.get("meta", {}).items() if value is not None}}
        for row in output_rows
    )
    return sorted(json.dumps(row, sort_keys=True) for row in without_nulls)


def read_shards(directory):
    return normalize_rows(row for path in (directory / "data").iterdir() for row in read_jsonl(path))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A directory with a JSONL file that needs partitioning, a gzipped one, a CSV file and a Markdown file."""
    directory = tmp_path_factory.mktemp("corpus")
    lines = [json.dumps({"text": f"Café {index}. {TEXT}", "n": index}, ensure_ascii=False) for index in range(200)]
    (directory / "big.jsonl").write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    (directory / "more").mkdir()
    (directory / "more/zipped.jsonl.gz").write_bytes(gzip.compress("\n".join(lines[:50]).encode()))
    (directory / "table.csv").write_text(
        "id,text\n" + "".join(f"t{index},Owls eat {index} mice.\n" for index in range(1500))
    )
    (directory / "notes.md").write_text(TEXT)
    return directory


@pytest.fixture(scope="module")
def expected_facts(corpus):
    return normalize_rows(invoke_cli_jsonl("split", corpus))


def test_sharded_rows_match_unsharded_commands(corpus, expected_facts, tmp_path):
    run_cli("corpus", "split", corpus, "--tasks", 9, "-o", tmp_path / "split")
    assert read_shards(tmp_path / "split") == expected_facts
    invoke_cli("corpus", "mark", corpus / "big.jsonl", "--tasks", 3, "--workers", 1, "-o", tmp_path / "mark")
    assert read_shards(tmp_path / "mark") == normalize_rows(invoke_cli_jsonl("mark", corpus / "big.jsonl"))
    assert len(list((tmp_path / "mark/data").iterdir())) == 3


@given(
    st.lists(st.sampled_from(["é one", "two", "\n", "\r\n", "\r", " ", "\xa0", "\ufeff"]), max_size=60),
    st.integers(2, 9),
)
def test_partitions_cover_each_record_once(tmp_path_factory, fragments, tasks):
    path = tmp_path_factory.mktemp("parts") / "a.txt"
    path.write_bytes("".join(fragments).encode())
    corpus = Corpus(str(path))

    def read_partition(partition):
        reader = Reader(corpus.sources["."], build_text_column_spec("text"), by_line=True, partition=partition)
        return list(reader.read_records(lambda record: record[1:5]))

    partitions = [
        partition for task in corpus.build_plan(tasks, 2, by_line=True, encoding="utf-8") for _, partition in task
    ]
    assert sorted(record for partition in partitions for record in read_partition(partition)) == read_partition(
        WHOLE_FILE
    )


def test_small_corpus_runs_without_worker_processes(tmp_path, monkeypatch):
    monkeypatch.delattr("sentwise.corpus.executors.ProcessPoolExecutor")
    write_jsonl(tmp_path / "input.jsonl", [{"text": TEXT}] * 4)
    counts = run_corpus(SentencesJob(Segmenter()), str(tmp_path / "input.jsonl"), str(tmp_path / "run"), tasks=2)
    assert (counts["documents"], len(list(tmp_path.glob("run/counts/*")))) == (4, 2)


def test_resume_after_sigkill_writes_each_row_once(corpus, expected_facts, tmp_path):
    arguments = ["corpus", "split", str(corpus), "--tasks", "12", "--workers", "2", "-o", str(tmp_path)]
    for completed_count, kill_target in (0, "group"), (1, "worker"), (4, "parent"), (7, "group"):
        with subprocess.Popen([*COMMAND, *arguments], start_new_session=True, stderr=subprocess.PIPE) as process:
            old_temporary_paths = set(tmp_path.glob(".drafts/*"))
            while (
                len(list(tmp_path.glob("counts/*"))) < completed_count
                or not set(tmp_path.glob(".drafts/*")) - old_temporary_paths
            ):
                assert process.poll() is None
                time.sleep(0.002)
            if kill_target == "worker":
                next(
                    child
                    for child in psutil.Process(process.pid).children()
                    if "spawn_main" in " ".join(child.cmdline())
                ).kill()
            else:
                os.kill(-process.pid if kill_target == "group" else process.pid, signal.SIGKILL)
            message = process.communicate(timeout=60)[1]  # Blocks until all workers close stderr.
        assert process.returncode != 0
        assert kill_target != "worker" or b"a worker was killed" in message
    invoke_cli(*arguments, "--workers", 1)
    assert read_shards(tmp_path) == expected_facts


def test_failed_write_leaves_no_partial_shard(corpus, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    arguments = ["corpus", "sentences", corpus, "--tasks", 3, "-o", tmp_path]
    assert "File too large" in run_cli(*arguments, expect_failure=True, preexec_fn=limit_file_size).stderr
    assert not list(tmp_path.glob("data/*"))
    invoke_cli(*arguments, "--workers", 1)
    assert read_shards(tmp_path) == normalize_rows(invoke_cli_jsonl("sentences", corpus))


def test_resume_rebuilds_missing_shard_and_rejects_changed_config(tmp_path):
    source = write_jsonl(tmp_path / "in/a.jsonl", [{"text": "Owls eat mice."}])
    arguments = ["corpus", "split", source.parent, "-o", tmp_path / "out"]
    invoke_cli(*arguments)
    (tmp_path / "out/data/00000.jsonl").unlink()
    invoke_cli(*arguments)
    assert len(read_shards(tmp_path / "out")) == 1
    with pytest.raises(SentwiseError, match=r"spans\). Restore them"):
        invoke_cli(*arguments, "--spans")
    write_jsonl(source, [{"text": "Owls eat rats."}])
    with pytest.raises(SentwiseError, match="changed: files"):
        invoke_cli(*arguments)


def test_invalid_record_fails_run_unless_skipped(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Fine."}\n' * 20 + "{oops\n")
    arguments = ["corpus", "sentences", tmp_path / "a.jsonl", "--tasks", 2, "-o", tmp_path / "out"]
    assert "a.jsonl, line 21: invalid JSON" in run_cli(*arguments, expect_failure=True).stderr
    assert "1 skipped" in invoke_cli(*arguments, "--on-error", "skip", "--workers", 1).stderr
    assert len(read_shards(tmp_path / "out")) == 20
    assert [row["record"] for row in read_jsonl(tmp_path / "out/skipped/00001.jsonl")] == ["{oops\n"]


def test_parquet_shards_on_fsspec_filesystem(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.pipe("/in/a.jsonl", b'{"text": "One is here. Two is here.", "url": "u"}\n')
    job = SentencesJob(Segmenter())
    run_corpus(job, "memory://in", "memory://out", output_format="parquet", executor_config=ExecutorConfig(workers=1))
    (tmp_path / "a.parquet").write_bytes(memory.cat("/out/data/00000.parquet"))
    [row] = read_documents(tmp_path / "a.parquet", field="id")
    assert (row.text, len(row.meta["sentences"]), row.meta["meta"]) == ("memory://in/a.jsonl:1", 2, {"url": "u"})


@pytest.mark.parametrize("first_meta", [{}, {"day": 1}])
@pytest.mark.parametrize("format", ["jsonl", "jsonl.gz"])
def test_datasets_loads_shards_whose_meta_differs(tmp_path, first_meta, format):
    write_jsonl(tmp_path / "in/a.jsonl", [{"text": "Owls eat mice, voles, rats and young hares.", **first_meta}] * 4)
    write_jsonl(tmp_path / "in/b.jsonl", [{"text": "Bees make honey.", "url": "u"}] * 4)
    options = ["--tasks", 2, "--workers", 1, "--output-format", format]
    invoke_cli("corpus", "sentences", tmp_path / "in", *options, "-o", tmp_path / "out")
    loaded = datasets.load_dataset("json", data_files=f"{tmp_path}/out/data/*", cache_dir=tmp_path / "cache")["train"]
    assert (len(loaded), loaded[-1]["meta"]) == (8, {"url": "u"})


def test_marked_shards_preserve_number_literals(tmp_path):
    (tmp_path / "a.json").write_text('[{"text": "Hi.",\n"price": 1.10}]')
    invoke_cli("corpus", "mark", tmp_path / "a.json", "--workers", 1, "-o", tmp_path / "out")
    assert (tmp_path / "out/data/00000.jsonl").read_text() == '{"text": "Hi.<seg>","price": 1.10}\n'


def test_run_is_locked_and_records_device(tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": "Owls eat mice."}])
    arguments = ["corpus", "split", source, "-o", tmp_path / "out"]
    with lock_directory(tmp_path / "out"), pytest.raises(SentwiseError, match="another process is writing"):
        invoke_cli(*arguments)
    invoke_cli(*arguments)
    manifest = json.loads((tmp_path / "out/run.json").read_text())
    assert manifest["settings"].pop("device") == "cpu"
    assert "1 document" in invoke_cli(*arguments).stderr
    (tmp_path / "out/run.json").write_text(json.dumps(manifest))  # The first release stored no device.
    with pytest.raises(SentwiseError, match="changed: device"):
        invoke_cli(*arguments)
    invoke_cli("export", tmp_path / "out")


def test_sigint_terminates_workers_without_traceback(corpus, tmp_path):
    options = {"start_new_session": True, "stderr": subprocess.PIPE}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*COMMAND, "corpus", "split", corpus, "--workers", "2", "-o", tmp_path], **options
    ) as process:
        while not list(tmp_path.glob(".drafts/*")) or not (tmp_path / "logs").exists():
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60)[1].strip(), process.returncode) == (b"", 130)
    assert not list(tmp_path.rglob("*.part"))


RAY_CLUSTER = """
import sys
from ray.cluster_utils import Cluster

node_options = {"object_store_memory": 100_000_000, "memory": 2_000_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **node_options})
cluster.add_node(num_cpus=1, **node_options)
cluster.add_node(num_cpus=1, **node_options)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


def test_ray_executor_with_two_workers(corpus, expected_facts, tmp_path):
    # Without this file, the Ray head node queries cloud metadata endpoints to detect its provider.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    loopback = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    environment = os.environ | loopback | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    environment["RAY_worker_niceness"] = "0"  # At the default of 15, other tests' processes starve the workers.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RAY_CLUSTER], env=environment, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        options = ["--executor", "ray", "--ray-address", address, "--tasks", 2]
        run_cli("corpus", "split", corpus, *options, "-o", tmp_path / "out", env=environment, timeout=240)
    assert read_shards(tmp_path / "out") == expected_facts


def test_slurm_script_runs_all_tasks(corpus, tmp_path, monkeypatch):
    """Submit to stub Slurm commands, then run the generated script once for each array index."""
    commands = {"sbatch": f"echo >> {tmp_path}/jobs; echo Submitted batch job 7", "squeue": "echo 7_1"}
    for name, body in (commands | {"srun": 'shift 3; exec "$@"', "scontrol": "echo localhost"}).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "5")  # Simulate submission from inside another array job.
    environment = dict(os.environ)
    arguments = ["corpus", "sentences", corpus, "--executor", "slurm", "--partition", "cpu", "--tasks", 2]
    arguments += ["--sbatch", "account=lab", "--sbatch", "mem=8G", "-o", tmp_path / "out"]
    assert "submitted Slurm job 7" in run_cli(*arguments).stderr
    invoke_cli(*arguments)
    assert (tmp_path / "jobs").read_text() == "\n"
    script = tmp_path / "out/logs/launch_script.slurm"
    assert {"#SBATCH --partition=cpu", "#SBATCH --array=0-1%2", "#SBATCH --account=lab"} <= set(
        script.read_text().splitlines()
    )
    assert [line for line in script.read_text().splitlines() if "--mem" in line] == ["#SBATCH --mem=8G"]
    for index in "01":
        task = {"SLURM_ARRAY_TASK_ID": index, "SLURM_NODELIST": "localhost"}
        subprocess.run([shutil.which("bash"), script], env=environment | task, check=True, cwd=tmp_path)
    assert "1,751 documents" in invoke_cli(*arguments).stderr
    assert read_shards(tmp_path / "out") == normalize_rows(invoke_cli_jsonl("sentences", corpus))
