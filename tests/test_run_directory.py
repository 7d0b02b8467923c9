"""Creation and resumption of a `RunDirectory`, in one process and in a process group."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from sentwise.errors import SentwiseError
from sentwise.io.storage.manifests import read_manifest
from sentwise.io.storage.migrations import get_format_version
from sentwise.io.storage.run_directory import RunDirectory

KIND = "comparison"
CONFIG = {"seed": 1, "arms": ("none", "sentence"), "model": Path("model")}
WORLD_SIZE = 3


def run_on_all_ranks(worker):
    """Return `worker(rank, process_group)` for each rank. Threads that share a barrier simulate the processes."""
    barrier = threading.Barrier(WORLD_SIZE, timeout=30)
    groups = [SimpleNamespace(is_main_process=rank == 0, wait_for_everyone=barrier.wait) for rank in range(WORLD_SIZE)]
    with ThreadPoolExecutor(WORLD_SIZE) as pool:
        return list(pool.map(worker, range(WORLD_SIZE), groups))


def test_open_stores_config_and_resumes(tmp_path, caplog):
    caplog.set_level(logging.INFO, "sentwise")
    run = RunDirectory.open(tmp_path / "run", KIND, CONFIG)
    assert (run.path, run.is_resumed, run.is_main_process) == (tmp_path / "run", False, True)
    assert json.loads((run.path / "run.json").read_text()) == {
        "kind": KIND,
        "format_version": get_format_version(KIND),
        "settings": {"seed": 1, "arms": ["none", "sentence"], "model": "model"},
    }
    assert RunDirectory.open(str(run.path), KIND, CONFIG).is_resumed
    assert caplog.messages == [f"resuming {run.path}"]


def test_open_rejects_changed_config_other_kind_and_unrelated_files(tmp_path):
    RunDirectory.open(tmp_path / "run", KIND, CONFIG)
    with pytest.raises(SentwiseError, match=r"\(changed: epochs, seed\)"):
        RunDirectory.open(tmp_path / "run", KIND, CONFIG | {"seed": 2, "epochs": 3})
    with pytest.raises(SentwiseError, match="holds a comparison, not a teach run"):
        RunDirectory.open(tmp_path / "run", "teach run", CONFIG)
    with pytest.raises(SentwiseError, match="is not an empty directory"):
        RunDirectory.open(tmp_path, KIND, CONFIG)


def test_old_format_resumes_without_being_rewritten(tmp_path):
    manifest_path = tmp_path / "run.json"
    content = json.dumps({"kind": "downstream run", "format_version": 1, "settings": {"seed": 1}})
    manifest_path.write_text(content)
    migrated_config = read_manifest(manifest_path, "downstream run")["settings"]
    assert {"seed": 1, "choices": "listed", "top_k": 40}.items() <= migrated_config.items()
    assert RunDirectory.open(tmp_path, "downstream run", migrated_config).is_resumed
    assert manifest_path.read_text() == content


def test_artifact_is_created_once(tmp_path):
    create = Mock(side_effect=Path.touch)
    for _ in range(2):
        path = RunDirectory.open(tmp_path, KIND, CONFIG).ensure_artifact("models/weights", create)
    create.assert_called_once_with(tmp_path / "models/weights")
    assert path == tmp_path / "models/weights"


def test_json_result_is_identical_when_computed_and_loaded(tmp_path):
    run = RunDirectory.open(tmp_path, KIND, CONFIG)
    compute = Mock(side_effect=[RuntimeError("out of memory"), {1: (0.1, "é")}])
    with pytest.raises(RuntimeError):
        run.load_or_compute_json("result.json", compute)
    assert not (tmp_path / "result.json").exists()
    assert [run.load_or_compute_json("result.json", compute) for _ in range(2)] == [{"1": [0.1, "é"]}] * 2
    assert compute.call_count == 2


@pytest.mark.parametrize(("on_all_processes", "expected_ranks"), [(False, [0]), (True, [0, 1, 2])])
def test_all_ranks_get_main_process_result(tmp_path, on_all_processes, expected_ranks):
    computing_ranks = []

    def run_worker(rank, process_group):
        def compute_result():
            computing_ranks.append(rank)
            return {"rank": rank}

        run = RunDirectory.open(tmp_path, KIND, CONFIG, process_group=process_group)
        result = run.load_or_compute_json("result.json", compute_result, on_all_processes=on_all_processes)
        return run.is_resumed, result

    for is_resumed in False, True:
        assert run_on_all_ranks(run_worker) == [(is_resumed, {"rank": 0})] * WORLD_SIZE
        assert sorted(computing_ranks) == expected_ranks


def test_changed_config_raises_on_all_ranks(tmp_path):
    RunDirectory.open(tmp_path, KIND, CONFIG)

    def run_worker(rank, process_group):
        with pytest.raises(SentwiseError, match="changed: seed"):
            RunDirectory.open(tmp_path, KIND, CONFIG | {"seed": 2}, process_group=process_group)

    run_on_all_ranks(run_worker)
