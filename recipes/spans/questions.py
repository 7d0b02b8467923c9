"""Human-written questions, aligned as labels with the sentences that contain their answers."""

import re
import zlib
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.data import read_jsonl
from sentwise import Segmenter, Sentence
from sentwise.facts.channels import MAX_SPAN_WORDS, QUESTION_WORDS
from sentwise.neural.words import WORD_PATTERN

DATASET_NAMES = ("new_wiki", "squad_dev", "squad_train", "natural_questions")
# The teacher costs about 30 times as much for each word as the student, so it trains on the smaller sets only.
TEACHER_DATASET_NAMES = DATASET_NAMES[:2]
MIN_SENTENCE_WORDS = 3
MAX_SENTENCE_WORDS = 120
_HELD_OUT_MODULUS = 16
_STEM_LENGTH = 5
_QUESTION_WORD_ALIASES = {
    r"(?:what|which) years?": "What year",
    r"(?:what|which) (?:types?|kinds?|sorts?) of": "What type of",
    r"(?:what|which) percent(?:age)?": "What percentage",
    "whom": "Who",
}
_QUESTION_WORD_BY_PATTERN = _QUESTION_WORD_ALIASES | {
    question_word: question_word for question_word in sorted(QUESTION_WORDS, key=len, reverse=True)
}
_QUESTION_WORD_PATTERN = re.compile(
    "|".join(rf"\b({pattern})\b" for pattern in _QUESTION_WORD_BY_PATTERN), re.IGNORECASE
)


class QuestionLabel(NamedTuple):
    """A `question`, and the positions of its answer's `first_word` and `last_word` in a sentence."""

    question: str
    first_word: int
    last_word: int

    def compute_repeat_mask(self, words: list[str]) -> list[bool]:
        """Return, for each of the sentence's `words`, whether its stem occurs in the question."""
        stems = extract_stems(self.question)
        return [word.strip().lower()[:_STEM_LENGTH] in stems for word in words]


def find_question_word_index(question: str) -> int:
    """Return the index in `QUESTION_WORDS` of the first question word in `question`. The default is "What"."""
    match = _QUESTION_WORD_PATTERN.search(question)
    question_word = list(_QUESTION_WORD_BY_PATTERN.values())[match.lastindex - 1] if match else "What"
    return QUESTION_WORDS.index(question_word)


def extract_stems(text: str) -> set[str]:
    """Return the lower-cased words of `text`, truncated so that inflected forms match."""
    return {word[:_STEM_LENGTH] for word in re.findall(r"\w+", text.lower())}


def load_passages(
    data_directory: Path, dataset_names: tuple[str, ...] = TEACHER_DATASET_NAMES, *, held_out: bool
) -> list[dict]:
    """Return the training passages, or with `held_out` those of the 1 in 16 articles for calibration and evaluation."""
    paths = [data_directory / f"teach/asked/{name}.jsonl.gz" for name in dataset_names]
    passages = [passage for path in paths for passage in read_jsonl(path)]
    return [passage for passage in passages if _is_held_out(passage["title"]) == held_out]


def _is_held_out(title: str) -> bool:
    return zlib.crc32(title.encode()) % _HELD_OUT_MODULUS == 0


@cache
def load_question_labels(
    data_directory: Path, dataset_names: tuple[str, ...] = TEACHER_DATASET_NAMES, *, held_out: bool
) -> dict[str, list[QuestionLabel]]:
    """Return the labels of each sentence that contains an answer, for the split that `held_out` selects."""
    labels_by_sentence = defaultdict(list)
    passages = load_passages(data_directory, dataset_names, held_out=held_out)
    segmentations = Segmenter().segment_many(passage["text"] for passage in passages)
    for passage, sentences in zip(passages, segmentations, strict=True):
        for question in passage["questions"]:
            if location := locate_answer(question, sentences):
                index, start, end = location
                if label := build_question_label(question["question"], sentences[index].text, start, end):
                    labels_by_sentence[sentences[index].text].append(label)
    return labels_by_sentence


def locate_answer(question: dict, sentences: list[Sentence]) -> tuple[int, int, int] | None:
    """Return the index of the sentence that contains the answer of `question`, and the answer's offsets in it.

    The occurrence nearest to `question["start"]` is used. Without that offset, stem overlap selects the sentence.
    """
    answer = question["answer"].strip(" .,;:\n")
    occurrences = [
        (index, *match.span())
        for index, sentence in enumerate(sentences)
        for match in re.finditer(rf"(?<!\w){re.escape(answer)}(?!\w)", sentence.text)
    ]
    if not answer or not occurrences:
        return None
    if "start" in question:
        return min(occurrences, key=lambda match: abs(sentences[match[0]].start + match[1] - question["start"]))
    question_stems = extract_stems(question["question"])
    return max(occurrences, key=lambda match: len(question_stems & extract_stems(sentences[match[0]].text)))


def build_question_label(question: str, sentence: str, start: int, end: int) -> QuestionLabel | None:
    """Return the label for the answer `sentence[start:end]`, or None if it or `sentence` has an unusable length."""
    word_ends = np.cumsum([len(word) for word in WORD_PATTERN.findall(sentence)])
    first_word, last_word = np.searchsorted(word_ends, [start + 1, end]).tolist()
    if last_word - first_word < MAX_SPAN_WORDS and MIN_SENTENCE_WORDS <= len(word_ends) <= MAX_SENTENCE_WORDS:
        return QuestionLabel(question, first_word, last_word)
    return None
