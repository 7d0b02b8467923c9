"""Loaders for the public datasets. `data_directory` contains corpora/, graphs/, tails/ and so on: see docs/data.md."""

import gzip
import json
import logging
import random
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sentwise import Segmenter
from sentwise.learning.graphs.verbalize import Triple

_MIN_TAIL_CHARACTERS = 3
_CONLLU_TEXT_PREFIX = "# text = "


def configure_logging() -> None:
    """Log sentwise's progress messages with timestamps."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("sentwise").setLevel(logging.INFO)


def read_lines(path: Path) -> list[str]:
    """Return the lines of `path`, which is decompressed if its name ends in .gz."""
    open_file = gzip.open if path.suffix == ".gz" else open
    with open_file(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


def read_jsonl(path: Path) -> list[dict]:
    """Return the rows of the JSONL file at `path`."""
    return [json.loads(line) for line in read_lines(path)]


def load_atomic_triples(data_directory: Path, file_name: str) -> list[Triple]:
    """Return the distinct triples with a non-null tail in the ATOMIC 2020 file `file_name`, in a seeded order."""
    triples = (Triple(*line.split("\t")) for line in read_lines(data_directory / "graphs/atomic2020" / file_name))
    valid_triples = list(dict.fromkeys(filter(_has_valid_tail, triples)))
    return random.Random(0).sample(valid_triples, len(valid_triples))


def _has_valid_tail(triple: Triple) -> bool:
    return len(triple.tail) >= _MIN_TAIL_CHARACTERS and triple.tail.lower().strip(" .") != "none"


def load_atomic_test_triples(data_directory: Path, count: int = 1000) -> list[Triple]:
    """Return `count` ATOMIC 2020 test triples that are not in the training sample."""
    training_triples = set(load_atomic_triples(data_directory, "train_sample.tsv.gz"))
    test_triples = load_atomic_triples(data_directory, "test.tsv.gz")
    return [triple for triple in test_triples if triple not in training_triples][:count]


def extract_prose_sentences(texts: Iterable[str]) -> list[str]:
    """Return the sentences of `texts` whose kind is "prose", which excludes headings, code and tables."""
    segmented_texts = Segmenter().segment_many(texts)
    return [sentence.text for sentences in segmented_texts for sentence in sentences if sentence.kind == "prose"]


def normalize_sentence(sentence: str) -> str:
    """Return a deduplication key for `sentence` that ignores case, whitespace and punctuation."""
    return re.sub(r"\W", "", sentence.lower())


@cache
def load_development_keys(data_directory: Path) -> frozenset[str]:
    """Return the keys of all sentences that splitters are evaluated on. Recipes exclude them from training."""
    passages = read_jsonl(data_directory / "teach/squad_200/passages.jsonl.gz")
    sentences = extract_prose_sentences(row["text"] for row in passages)
    for path in [*data_directory.glob("tails/*.jsonl"), data_directory / "spans/carb/dev.jsonl"]:
        sentences += [row["sentence"] for row in read_jsonl(path)]
    return frozenset(map(normalize_sentence, sentences))


@cache
def load_training_texts(data_directory: Path) -> dict[str, list[str]]:
    """Return the English texts that bundled weights may be trained on, by source."""
    corpora = data_directory / "corpora"
    treebank_lines = read_lines(corpora / "ewt_trees/train.conllu.gz")
    legal_rows = read_jsonl(data_directory / "boundaries/multilegalsbd/en_train.jsonl.gz")
    return {
        "genericskb": [line.split("\t")[1] for line in read_lines(corpora / "genericskb/sentences.tsv.gz")[1:]],
        "openbookqa": read_lines(corpora / "openbookqa/facts.txt") + read_lines(corpora / "openbookqa/openbook.txt"),
        "wikipedia": [row["text"] for row in read_jsonl(corpora / "wikipedia/passages.jsonl.gz")],
        "ewt": [
            line.removeprefix(_CONLLU_TEXT_PREFIX) for line in treebank_lines if line.startswith(_CONLLU_TEXT_PREFIX)
        ],
        "dolly": _read_distinct_messages(data_directory / "chats/dolly/chats.jsonl.gz"),
        "oasst": _read_distinct_messages(data_directory / "chats/oasst1_en/chats.jsonl.gz"),
        "legal": [sentence for row in legal_rows for sentence in row["sentences"]],
        "gsm8k": [row["question"] for row in read_jsonl(data_directory / "tasks/gsm8k/train.jsonl.gz")],
    }


def _read_distinct_messages(path: Path) -> list[str]:
    return list(dict.fromkeys(message["content"] for chat in read_jsonl(path) for message in chat["messages"]))
