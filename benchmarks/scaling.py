"""Scaling of time and memory with input size and worker count: python -m benchmarks.scaling DATA WORK"""

import json
import shutil
import sys
from itertools import cycle
from pathlib import Path

from benchmarks.timing import measure_command
from recipes.data import load_training_texts

# For each `corpus` subcommand, pairs of the input size in megabytes and the worker count.
RUNS = {"sentences": [(20, 2), (200, 1), (200, 2)], "split": [(1, 2), (3, 1), (3, 2)]}


def write_corpus(path: Path, passages: list[str], megabytes: int) -> None:
    """Write a JSONL file of at least `megabytes` by repeating `passages`."""
    lines = cycle([json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n" for text in passages])
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            file.write(next(lines))


def main(data_directory: Path, work_directory: Path) -> None:
    """Measure each of `RUNS`."""
    input_path = work_directory / "corpus.jsonl"
    run_directory = work_directory / "corpus-run"
    for command, runs in RUNS.items():
        for megabytes, worker_count in runs:
            write_corpus(input_path, load_training_texts(data_directory)["wikipedia"], megabytes)
            shutil.rmtree(run_directory, ignore_errors=True)
            seconds, peak_megabytes = measure_command(
                "corpus", command, input_path, "--workers", worker_count, "-o", run_directory, cpu_count=worker_count
            )
            label = f"corpus {command}, {megabytes} MB, {worker_count} workers"
            print(f"{label}: {seconds:.1f} s, {peak_megabytes:.0f} MB per process", flush=True)
    shutil.rmtree(run_directory)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
