"""Segmenter benchmarks: python -m benchmarks.boundaries DATA [accuracy|forms|speed|speech|streams|hostile]..."""

import random
import re
import sys
import textwrap
import time
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import blingfire
import numpy as np
import nupunkt
import sentencex

from benchmarks.timing import time_call
from recipes.data import load_training_texts, read_jsonl
from sentwise import Segmenter
from sentwise.evaluation.metrics import GoldText, build_gold_text, compute_boundary_scores

SEGMENTER = Segmenter()
# Each function takes a language code and a text.
SYSTEMS: dict[str, Callable[[str, str], list[str]]] = {
    "sentwise": lambda _, text: [sentence.text for sentence in SEGMENTER.segment(text)],
    "sentencex": sentencex.segment,
    "BlingFire": lambda _, text: _restore_whitespace(text, blingfire.text_to_sentences(text).split("\n")),
    "nupunkt": lambda _, text: nupunkt.sent_tokenize(text),
}
WORST_CASE_PATTERNS = (
    *("a", ".", "([", '"a ', "```a\n", "word ", "\n", "A. "),
    *("`a ", "$a ", "<a b='", "<!--", "](", "> ", "|-", "*a "),
)
MARKUP_PROBABILITY = 0.1
WRAP_WIDTH = 72
SPEED_ROUNDS = 12
# These systems are slow, so they run only in the first rounds.
SLOW_SYSTEMS = ("BlingFire", "nupunkt")
SLOW_SYSTEM_ROUNDS = 2


def _restore_whitespace(text: str, sentences: list[str]) -> list[str]:
    """Return `sentences` as substrings of `text`, for a system that normalizes whitespace."""
    character_offsets = [match.start() for match in re.finditer(r"\S", text)]
    start_index = 0
    restored = []
    for sentence in sentences:
        end_index = start_index + len("".join(sentence.split()))
        if offsets := character_offsets[start_index:end_index]:
            restored.append(text[offsets[0] : offsets[-1] + 1])
        start_index = end_index
    return restored


def _print_scores(name: str, language: str, gold: list[GoldText]) -> None:
    scores = []
    for segment_text in SYSTEMS.values():
        predictions = [_restore_whitespace(text, segment_text(language, text)) for text, _ in gold]
        scores.append(compute_boundary_scores(gold, predictions)["f1"] or 0)
    print(f"{name:18}", *(f"{score:9.1f}" for score in scores))


def _read_texts(path: Path) -> list[str]:
    return [row["text"] for row in read_jsonl(path)]


def _segment_all(segment_texts: Callable[[list[str]], Iterable[object]], texts: list[str]) -> None:
    deque(segment_texts(texts), maxlen=0)


def measure_accuracy(data_directory: Path) -> None:
    """Print the boundary F1 of each system on each test set."""
    print(f"{'F1':18}", *(f"{name:>9}" for name in SYSTEMS))
    for directory in sorted(path for path in (data_directory / "boundaries").iterdir() if path.is_dir()):
        paths = [*directory.glob("test.jsonl*"), *directory.glob("en_*_test.jsonl")]
        gold = [build_gold_text(row["text"], row["sentences"]) for path in paths for row in read_jsonl(path)]
        language = directory.name.removeprefix("ud_")[:2] if directory.name.startswith("ud_") else "en"
        _print_scores(directory.name, language, gold)


def measure_format_robustness(data_directory: Path) -> None:
    """Print the boundary F1 on GUM's test set after each formatting transformation."""
    rng = random.Random(1)

    def add_markup(word: re.Match[str]) -> str:
        templates = ("`{}`", "`{}()`", "*{}*", "**{}**", "[{}](https://example.org/page.html)")
        return rng.choice(templates).format(word[0]) if rng.random() < MARKUP_PROBABILITY else word[0]

    transforms: dict[str, Callable[[str], str]] = {
        "clean": str,
        "wrapped": str,
        "Markdown": partial(re.sub, r"(?<= )[a-z]+\b(?![-'’])", add_markup),
        "HTML": lambda sentence: rng.choice(("{}", "<em>{}</em>", '<span lang="en">{}</span>')).format(sentence),
        "lower case": str.lower,
        "speech": lambda sentence: " ".join(re.sub(r"[^\w'’-]|\B['’-]|['’-]\B", " ", sentence.lower()).split()),
    }
    print(f"{'F1':18}", *(f"{name:>9}" for name in SYSTEMS))
    for name, transform in transforms.items():
        gold = []
        for row in read_jsonl(data_directory / "boundaries/ud_en_gum/test.jsonl"):
            sentences = list(filter(None, map(transform, row["sentences"])))
            text, ends = build_gold_text(" ".join(sentences), sentences)
            if name == "wrapped":
                text = textwrap.fill(text, WRAP_WIDTH, break_long_words=False, break_on_hyphens=False)
            gold.append(GoldText(text, ends))
        _print_scores(name, "en", gold)


def measure_throughput(data_directory: Path) -> None:
    """Print each system's best throughput, in million characters per second, over interleaved runs."""
    corpora = {
        "Wikipedia": load_training_texts(data_directory)["wikipedia"] * 4,
        "abstracts": _read_texts(data_directory / "boundaries/genia/train.jsonl.gz"),
        "chats": load_training_texts(data_directory)["oasst"] * 4,
        "legal": _read_texts(data_directory / "boundaries/multilegalsbd/en_train.jsonl.gz"),
    }
    systems = {
        "segment": partial(map, SEGMENTER.segment),
        "segment_many, 1 core": partial(SEGMENTER.segment_many, threads=1),
        "segment_many, 2 cores": partial(SEGMENTER.segment_many, threads=2),
        "sentencex": partial(map, partial(sentencex.segment, "en")),
        "BlingFire": partial(map, blingfire.text_to_sentences),
        "nupunkt": partial(map, nupunkt.sent_tokenize),
    }
    best_rates = {name: dict.fromkeys(corpora, 0.0) for name in systems}
    for round_index in range(SPEED_ROUNDS):
        for name, segment_texts in systems.items():
            if name in SLOW_SYSTEMS and round_index >= SLOW_SYSTEM_ROUNDS:
                continue
            for corpus, texts in corpora.items():
                seconds = time_call(partial(_segment_all, segment_texts, texts), repeats=1)
                best_rates[name][corpus] = max(best_rates[name][corpus], sum(map(len, texts)) / 1e6 / seconds)
    print(f"{'M characters/s':22}", *(f"{corpus:>9}" for corpus in corpora))
    for name, rates in best_rates.items():
        print(f"{name:22}", *(f"{rate:9.0f}" for rate in rates.values()))


def measure_unpunctuated_throughput(data_directory: Path) -> None:
    """Print words per second on one long lowercase text without punctuation."""
    words = re.findall(r"[a-z']+", " ".join(load_training_texts(data_directory)["oasst"]).lower())[:100_000]
    print(f"{len(words) / time_call(partial(SEGMENTER.segment, ' '.join(words))):,.0f} words per second")


def measure_stream_latency(data_directory: Path) -> None:
    """Feed one character at a time. Print the latency in characters, and how many ends differ from `segment`'s."""
    corpora = {
        "GUM": _read_texts(data_directory / "boundaries/ud_en_gum/test.jsonl"),
        "Wikipedia": load_training_texts(data_directory)["wikipedia"][:200],
        "chats": load_training_texts(data_directory)["oasst"][:400],
        "Chinese": _read_texts(data_directory / "boundaries/ud_zh_gsdsimp/test.jsonl"),
    }
    for corpus, texts in corpora.items():
        for eager in (False, True):
            stream = SEGMENTER.stream(eager=eager)
            latencies = []
            mismatch_count = 0
            boundary_count = 0
            start = time.perf_counter()
            for text in texts:
                emitted = [
                    (sentence.end, fed_length)
                    for fed_length, character in enumerate(text, 1)
                    for sentence in stream.feed(character)
                ]
                emitted += [(sentence.end, len(text)) for sentence in stream.close()]
                latencies += [fed_length - end for end, fed_length in emitted[:-1]]
                expected_ends = {sentence.end for sentence in SEGMENTER.segment(text)[:-1]}
                mismatch_count += len(expected_ends ^ {end for end, _ in emitted[:-1]})
                boundary_count += len(expected_ends)
            microseconds = 1e6 * (time.perf_counter() - start) / sum(map(len, texts))
            median, p99 = np.percentile(latencies, [50, 99])
            print(
                f"{corpus:9} eager={eager!s:5} median {median:.0f}, 99th percentile {p99:.0f},"
                f" {mismatch_count} of {boundary_count} ends differ, {microseconds:.1f} µs per chunk"
            )


def measure_worst_cases(_data_directory: Path) -> None:
    """Print the time for each pattern repeated to 1 and 10 million characters, and Python's peak memory for 1."""
    for pattern in WORST_CASE_PATTERNS:
        segment_short_text = partial(SEGMENTER.segment, pattern * (10**6 // len(pattern)))
        segment_long_text = partial(SEGMENTER.segment, pattern * (10**7 // len(pattern)))
        short_seconds = time_call(segment_short_text, repeats=1)
        long_seconds = time_call(segment_long_text, repeats=1)
        tracemalloc.start()
        segment_short_text()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(f"{pattern!r:10} {short_seconds:.3f} s, {long_seconds:.3f} s, {peak_bytes / 1e6:.0f} MB")


BENCHMARKS = {
    "accuracy": measure_accuracy,
    "forms": measure_format_robustness,
    "speed": measure_throughput,
    "speech": measure_unpunctuated_throughput,
    "streams": measure_stream_latency,
    "hostile": measure_worst_cases,
}

if __name__ == "__main__":
    for benchmark_name in sys.argv[2:] or BENCHMARKS:
        BENCHMARKS[benchmark_name](Path(sys.argv[1]))
