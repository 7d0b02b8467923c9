"""Each command on a small file and on a directory of Markdown: python -m benchmarks.commands MARKDOWN_DIRECTORY WORK"""

import shutil
import sys
from pathlib import Path

from benchmarks.timing import measure_command

SMALL_INPUT = Path(__file__).parent.parent / "examples" / "notes.md"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# The arguments of each command, in an order in which each output exists before it is read.
COMMANDS = {
    "convert": "convert {input}",
    "sentences": "sentences {input}",
    "chunk, in characters": "chunk {input} --size 1000",
    "chunk, in MiniLM tokens": f"chunk {{input}} --size 254 --tokenizer {MINILM}",
    "mark": "mark {input} -o {work}/marked{suffix}",
    "unmark": "unmark {work}/marked{suffix} -o {work}/unmarked{suffix}",
    "split": "split {input} -o {work}/facts.jsonl",
    "export": "export {work}/facts.jsonl",
    "report": "report {work}/facts.jsonl -o {work}/report.html",
    "index, without embeddings": "index {input} --embedding-model none -o {work}/index",
    "corpus chunk": "corpus chunk {input} --size 1000 -o {work}/run",
}


def main(markdown_directory: Path, work_directory: Path) -> None:
    """Print a table row for each of `COMMANDS`, with its time on both inputs and its peak memory on the directory."""
    paths = list(markdown_directory.rglob("*.md"))
    print(f"{len(paths)} files, {sum(path.stat().st_size for path in paths) / 1e6:.1f} MB")
    output_directories = {SMALL_INPUT: work_directory / "small", markdown_directory: work_directory / "large"}
    for directory in output_directories.values():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
    for name, template in COMMANDS.items():
        small, large = (
            measure_command(*(part.format(input=path, work=directory, suffix=path.suffix) for part in template.split()))
            for path, directory in output_directories.items()
        )
        print(f"| {name} | {small.seconds:.2f} s | {large.seconds:.2f} s | {large.megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
