"""Speed of `ask`.

Beside a retriever and reader in torch, on one thread: python -m benchmarks.ask peer DATA WORK
Build time, memory and latency by index size: python -m benchmarks.ask scaling DATA WORK [STATEMENT_COUNT...]
"""

import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import batched, cycle, islice
from pathlib import Path
from statistics import fmean, median

from benchmarks.timing import measure_command
from recipes.data import extract_prose_sentences, read_jsonl
from sentwise import Segmenter
from sentwise.evaluation.answers import score_answer
from sentwise.io.writers import write_file
from sentwise.retrieval.index import FactIndex

QUESTION_SETS = ("news", "wiki_2025", "cli_docs")
# The peer embeds about a thousand words a second, so it gets a sample of each set.
MAX_SAMPLE_WORDS = 4_000
MAX_SAMPLE_QUESTIONS = 40
DEFAULT_STATEMENT_COUNTS = (100_000, 1_000_000)
STATEMENTS_PER_DOCUMENT = 50
SCALING_QUESTION_COUNT = 100


def sample_question_set(path: Path) -> tuple[list[str], list[dict]]:
    """Return the texts of a seeded sample of the passages at `path`, and some of their questions with span answers."""
    passages = read_jsonl(path)
    random.Random(0).shuffle(passages)
    texts = []
    questions = []
    remaining_words = MAX_SAMPLE_WORDS
    for passage in passages:
        word_count = len(passage["text"].split())
        if passage["questions"] and word_count <= remaining_words:
            remaining_words -= word_count
            texts.append(passage["text"])
            questions += [question for question in passage["questions"] if question.get("kind") != "yes_no"]
    return texts, random.Random(0).sample(questions, min(len(questions), MAX_SAMPLE_QUESTIONS))


def time_answers(systems: dict[str, Callable[[str], str | None]], questions: list[dict]) -> None:
    """Print the questions per CPU second and the F1 of each of `systems`, which take turns on each question."""
    seconds = dict.fromkeys(systems, 0.0)
    f1_scores: dict[str, list[float]] = {name: [] for name in systems}
    for answer_question in systems.values():
        answer_question(questions[0]["question"])
    for question in questions:
        for name, answer_question in systems.items():
            start = time.process_time()
            answer = answer_question(question["question"])
            seconds[name] += time.process_time() - start
            f1_scores[name].append(score_answer(answer, question["answers"]).f1 if answer else 0.0)
    for name in systems:
        print(
            f"  {name:9} {len(questions) / seconds[name]:5.1f} questions per second "
            f"({seconds['peer'] / seconds[name]:.1f}x), F1 {100 * fmean(f1_scores[name]):.1f}"
        )


def time_cold_start(name: str, *arguments: object) -> None:
    """Print the wall-clock and CPU time of `python -m` with `arguments`."""
    start = time.perf_counter()
    cpu_start = get_child_cpu_seconds()
    subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True, check=True)
    print(f"  {name:9} {time.perf_counter() - start:.2f} s ({get_child_cpu_seconds() - cpu_start:.2f} s of CPU)")


def get_child_cpu_seconds() -> float:
    """Return the total CPU time of the child processes that have exited."""
    times = os.times()
    return times.children_user + times.children_system


def compare_with_peer(data_directory: Path, work_directory: Path) -> None:
    """Print the throughput of both systems on a sample of each of `QUESTION_SETS`, then their cold starts."""
    import torch

    from benchmarks.ask_peer import PeerPipeline

    torch.set_num_threads(1)
    peer = PeerPipeline()
    peer_path = work_directory / "peer.npz"
    index_directory = work_directory / "index"
    for set_name in QUESTION_SETS:
        texts, questions = sample_question_set(data_directory / "teach" / set_name / "passages.jsonl.gz")
        index = FactIndex.from_documents(texts, index_directory)
        peer.index_sentences([unit.text for units in Segmenter().segment_many(texts) for unit in units], peer_path)
        print(f"{set_name}: {index.statement_count} statements, {len(questions)} questions")
        time_answers({"sentwise": lambda text, index=index: index.answer(text).answer, "peer": peer.answer}, questions)
    print("cold start on a stored index, to the first answer")
    time_cold_start("sentwise", "sentwise", "ask", index_directory, "--question", questions[0]["question"])
    time_cold_start("peer", "benchmarks.ask_peer", peer_path, questions[0]["question"])


def measure_scaling(data_directory: Path, work_directory: Path, *statement_counts: int) -> None:
    """Index SQuAD's training sentences, repeated up to each of `statement_counts`, and ask its questions."""
    passages = read_jsonl(data_directory / "teach" / "asked" / "squad_train.jsonl.gz")
    sentences = extract_prose_sentences(passage["text"] for passage in passages)
    all_questions = [question["question"] for passage in passages for question in passage["questions"]]
    questions = random.Random(0).sample(all_questions, SCALING_QUESTION_COUNT)
    input_path = work_directory / "documents.jsonl"
    directory = work_directory / "scaling"
    for statement_count in statement_counts or DEFAULT_STATEMENT_COUNTS:
        documents = batched(islice(cycle(sentences), statement_count), STATEMENTS_PER_DOCUMENT, strict=False)
        write_file(input_path, ({"text": " ".join(document)} for document in documents))
        shutil.rmtree(directory, ignore_errors=True)
        cpu_start = get_child_cpu_seconds()
        build = measure_command("index", input_path, "-o", directory)
        cpu_seconds = get_child_cpu_seconds() - cpu_start
        cold_start = measure_command("ask", directory, "--question", questions[0])
        index = FactIndex.load(directory)
        disk_megabytes = (directory / "index.sqlite").stat().st_size / 1e6
        print(
            f"{index.statement_count:,} statements, {disk_megabytes:.0f} MB on disk\n"
            f"  build: {build.seconds:.0f} s ({cpu_seconds:.0f} s of CPU), peak {build.megabytes:.0f} MB\n"
            f"  cold start: {cold_start.seconds:.2f} s, peak {cold_start.megabytes:.0f} MB\n"
            f"  median CPU time: search {measure_median_milliseconds(index.search, questions):.0f} ms, "
            f"answer {measure_median_milliseconds(index.answer, questions):.0f} ms",
            flush=True,
        )


def measure_median_milliseconds(function: Callable[[str], object], questions: list[str]) -> float:
    """Return the median CPU time of `function` on `questions`."""
    durations = []
    for question in questions:
        start = time.process_time()
        function(question)
        durations.append(time.process_time() - start)
    return 1000 * median(durations)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["peer" | "scaling" as mode, data, work, *counts]:
            Path(work).mkdir(parents=True, exist_ok=True)
            run_benchmark = compare_with_peer if mode == "peer" else measure_scaling
            run_benchmark(Path(data), Path(work), *map(int, counts))
        case _:
            sys.exit(__doc__)
