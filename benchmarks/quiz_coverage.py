"""The fraction of evaluation questions that a row of `quiz` covers: python -m benchmarks.quiz_coverage DATA"""

import gzip
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from recipes.manuals import iter_manual_pages
from sentwise import Question, Quizzer
from sentwise.io.writers import Row
from sentwise.records import Document

_SET_NAMES = ("news", "wiki_2025", "manuals", "cli_docs", "handbooks")
_ARTICLES = ("a", "an", "the")
_STOP_WORDS = frozenset(
    "a an the of in on at to for by with from and or is are was were be do does did can should i my we our you your it "
    "its this that what which who whom whose when where why how many much".split()
)
_STEM_LENGTH = 5
_MIN_ANSWER_F1 = 0.6
_MIN_STEM_FRACTION = 1 / 3


def read_passages(data_directory: Path, name: str) -> list[Row]:
    """Return the passages of the set `name`, each with its `id`, `text` and `questions`."""
    with gzip.open(data_directory / "teach" / name / "passages.jsonl.gz") as file:
        return list(map(json.loads, file))


def _read_handbook_pages() -> list[Row]:
    """Return the held-out model-written pages that have no code, in the format of `read_passages`."""
    return [
        {
            "id": index,
            "text": page.text,
            "questions": [
                {"question": item.question, "answers": [item.answer]} for item in page.questions if item.answer
            ],
        }
        for index, page in enumerate(iter_manual_pages(held_out=True))
        if "`" not in page.text
    ]


def _count_words(text: str, excluded: frozenset[str] | tuple[str, ...]) -> Counter[str]:
    return Counter(word for word in re.findall(r"\w+", text.lower()) if word not in excluded)


def _extract_stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in _count_words(text, _STOP_WORDS)}


def _is_covered(gold: Row, question: Question) -> bool:
    stems = _extract_stems(gold["question"])
    prompt = " ".join(message["content"] for message in question.messages[:-1])
    if len(stems & _extract_stems(prompt)) < _MIN_STEM_FRACTION * len(stems):
        return False
    words = _count_words(question.answer, _ARTICLES)
    return any(
        2 * (words & gold_words).total() >= _MIN_ANSWER_F1 * max(words.total() + gold_words.total(), 1)
        for gold_words in (_count_words(answer, _ARTICLES) for answer in gold["answers"])
    )


def main(data_directory: Path) -> None:
    """Print each set's coverage in percent, and its distinct answers for each 100 words."""
    for name in _SET_NAMES:
        passages = _read_handbook_pages() if name == "handbooks" else read_passages(data_directory, name)
        questions_by_id = defaultdict(list)
        for document, question in Quizzer().quiz_many(Document(row["id"], row["text"], {}) for row in passages):
            questions_by_id[document.id].append(question)
        hits = [
            any(_is_covered(gold, question) for question in questions_by_id[passage["id"]])
            for passage in passages
            for gold in passage["questions"]
            if gold.get("kind") != "yes_no"
        ]
        answer_count = sum(len({question.answer for question in rows}) for rows in questions_by_id.values())
        word_count = sum(len(passage["text"].split()) for passage in passages)
        print(
            f"{name}: {hits.count(True) / len(hits):.1%} of {len(hits)}, {100 * answer_count / word_count:.1f} answers"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
