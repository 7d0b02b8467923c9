"""The downstream tasks, CommonsenseQA and ATOMIC 2020 completion, formatted as T5 prompts with one mask."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.io.documents import build_text_column_spec
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import Reader, Record
from sentwise.io.storage.fingerprints import FingerprintRecord
from sentwise.io.storage.sources import find_sources
from sentwise.jobs.export import mask_spans
from sentwise.learning.graphs import read_graph
from sentwise.learning.graphs.verbalize import build_prompt
from sentwise.lm.inference.seq2seq import Seq2Seq

MASK_TOKEN = "<extra_id_0>"
_MIN_TAIL_CHARACTERS = 3
# The test items are the same for every seed of the experiment.
_TEST_SAMPLE_SEED = 0


class Item(NamedTuple):
    """A CommonsenseQA question or an ATOMIC query.

    Attributes:
        prompt: The input text, with `MASK_TOKEN` in the position of the answer.
        answers: The correct answers.
        choices: The answer choices of a CommonsenseQA question.
        relation: The relation of an ATOMIC query.
    """

    prompt: str
    answers: Sequence[str]
    choices: Sequence[str] = ()
    relation: str = ""

    def to_fingerprint_record(self) -> FingerprintRecord:
        """Return the serialization that run.json hashes. Changing its names prevents stored runs from resuming."""
        return FingerprintRecord(
            "Item", prompt=self.prompt, answers=self.answers, choices=self.choices, relation=self.relation
        )


class Task(NamedTuple):
    """A downstream task.

    Attributes:
        train: The items that few-shot examples are sampled from.
        test: The items to score.
    """

    train: list[Item]
    test: list[Item]

    def to_fingerprint_record(self) -> FingerprintRecord:
        """Return the serialization that run.json hashes. Changing its names prevents stored runs from resuming."""
        return FingerprintRecord(
            "Task",
            train=[item.to_fingerprint_record() for item in self.train],
            test=[item.to_fingerprint_record() for item in self.test],
        )

    def sample_training_pairs(self, count: int, seed: int) -> list[tuple[str, str]]:
        """Return `count` (input, target) pairs, sampled with `seed` and stratified by relation."""
        items = _sample_by_relation(self.train, count, seed)
        return [(item.prompt, _format_target(item.answers[0])) for item in items]

    def predict_answers(self, model: Seq2Seq, *, rank_choices: bool, max_new_tokens: int) -> list[str]:
        """Return the answer of `model` to each test item.

        With `rank_choices`, a multiple-choice task returns the choice with the lowest loss. Otherwise the answer is
        generated, up to `max_new_tokens`.
        """
        prompts = [item.prompt for item in self.test]
        if not rank_choices or not any(item.choices for item in self.test):
            return model.fill_masks(prompts, max_new_tokens=max_new_tokens)
        targets = [[_format_target(choice) for choice in item.choices] for item in self.test]
        losses_by_item = model.compute_losses(prompts, targets)
        return [item.choices[losses.index(min(losses))] for item, losses in zip(self.test, losses_by_item, strict=True)]


def load_tasks(
    data_directory: Path, question_count: int | None, query_count: int | None, *, list_choices: bool = False
) -> dict[str, Task]:
    """Load both tasks from their official files, under the keys "commonsenseqa" and "atomic".

    Args:
        data_directory: The directory that contains tasks/commonsenseqa and graphs/atomic2020.
        question_count: The number of CommonsenseQA test questions, or None for all.
        query_count: The number of ATOMIC test queries, or None for all.
        list_choices: Whether the prompt of a CommonsenseQA question includes its choices.
    """
    return {
        "commonsenseqa": _load_commonsenseqa(data_directory / "tasks/commonsenseqa", question_count, list_choices),
        "atomic": _load_atomic(data_directory / "graphs/atomic2020", query_count),
    }


def is_none_answer(answer: str) -> bool:
    """Return whether `answer` is "none", ATOMIC's label for a relation that does not apply."""
    return answer.lower().strip(" .") == "none"


def _load_commonsenseqa(directory: Path, question_count: int | None, list_choices: bool) -> Task:
    parse_question = partial(_parse_question, list_choices=list_choices)
    train_items = _read_items(_find_file(directory, "train*.jsonl*"), "jsonl", parse_question)
    test_items = _read_items(_find_file(directory, "dev*.jsonl*"), "jsonl", parse_question)
    return Task(train_items, _sample_by_relation(test_items, question_count, _TEST_SAMPLE_SEED))


def _load_atomic(directory: Path, query_count: int | None) -> Task:
    test_items = _read_items(_find_file(directory, "system_eval_test.tsv*"), "text", _parse_query)
    test_prompts = {item.prompt for item in test_items}
    train_items = []
    for head, relation, tail in read_graph(_find_file(directory, "train.tsv*", "train_sample.tsv*")).triples:
        if len(tail) < _MIN_TAIL_CHARACTERS or is_none_answer(tail):
            continue
        prompt = _format_query(head, relation)
        if prompt not in test_prompts:
            train_items.append(Item(prompt, [tail], relation=relation))
    return Task(train_items, _sample_by_relation(test_items, query_count, _TEST_SAMPLE_SEED))


def _format_query(head: str, relation: str) -> str:
    return f"{build_prompt(head, relation)} {MASK_TOKEN}."


def _format_target(answer: str) -> str:
    _, target = mask_spans(answer, [(0, len(answer))])
    return target


def _sample_by_relation(items: Sequence[Item], count: int | None, seed: int) -> list[Item]:
    """Shuffle `items`, and return the first `count` in round-robin order over their relations."""
    items_by_relation = defaultdict(list)
    for item in random.Random(seed).sample(items, len(items)):
        items_by_relation[item.relation].append(item)
    interleaved = chain.from_iterable(zip_longest(*items_by_relation.values()))
    return [item for item in interleaved if item is not None][:count]


def _find_file(directory: Path, *patterns: str) -> Path:
    for pattern in patterns:
        if paths := sorted(directory.glob(pattern)):
            return paths[0]
    raise SentwiseError(f"{directory} has no {patterns[0]}: see docs/downstream.md for the files that --data requires")


def _read_items(path: Path, file_format: str, parse_record: Callable[[Record], Item]) -> list[Item]:
    reader = Reader(find_sources(path, file_format)[0], build_text_column_spec("text"), by_line=True)
    return list(reader.read_records(parse_record))


def _parse_question(record: Record, *, list_choices: bool) -> Item:
    try:
        question = record.value["question"]
        choices = {choice["label"]: choice["text"] for choice in question["choices"]}
        choice_list = f" Choices: {', '.join(choices.values())}. Answer:" if list_choices else ""
        prompt = f"{question['stem']}{choice_list} {MASK_TOKEN}."
        return Item(prompt, [choices[record.value["answerKey"]]], list(choices.values()))
    except (KeyError, TypeError) as error:
        raise InvalidRecordError(f"the record is not a labelled CommonsenseQA question: {error!r}") from None


def _parse_query(record: Record) -> Item:
    query, _, references = record.value.strip().partition("\t")
    head, _, relation = query.partition(" @@ ")
    if not relation or not references:
        raise InvalidRecordError("expected 'head @@ relation', a tab, and references separated by '|'")
    answers = [reference.strip() for reference in references.split("|")]
    return Item(_format_query(head, relation), answers, relation=relation)
