"""Throughput of the `sentwise quiz` command: python -m benchmarks.quiz DATA WORK"""

import sys
from pathlib import Path

from benchmarks.quiz_coverage import read_passages
from benchmarks.timing import measure_command
from recipes.data import load_training_texts
from sentwise.io.writers import write_file

_WIKIPEDIA_PASSAGE_COUNT = 400
_OPTION_SETS = ([], ["--verify", "none"], ["--noise", 0.85])


def main(data_directory: Path, work_directory: Path) -> None:
    """Print input words and output rows per second, and peak memory, on Wikipedia passages and on a tool's manual."""
    input_path = work_directory / "input.jsonl"
    output_path = work_directory / "quiz.jsonl"
    texts_by_name = {
        "wikipedia": load_training_texts(data_directory)["wikipedia"][:_WIKIPEDIA_PASSAGE_COUNT],
        "cli_docs": [passage["text"] for passage in read_passages(data_directory, "cli_docs")],
    }
    for name, texts in texts_by_name.items():
        write_file(input_path, ({"text": text} for text in texts))
        word_count = sum(len(text.split()) for text in texts)
        for options in _OPTION_SETS:
            seconds, megabytes = measure_command("quiz", input_path, *options, "-o", output_path, repeats=1)
            row_count = output_path.read_bytes().count(b"\n")
            print(
                f"{name} {options}: {word_count / seconds:,.0f} words and {row_count / seconds:,.0f} rows per second "
                f"({row_count:,} rows, {megabytes:.0f} MB)"
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
