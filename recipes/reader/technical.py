"""Reader examples from the model-written manuals, on the statements that `ask` and `quiz` give to the reader."""

import random
from collections.abc import Iterator

from recipes.manuals import ManualPage, ManualQuestion, iter_manual_pages
from recipes.reader.encyclopedia import MAX_CONTEXT_CHARACTERS, extract_content_stems
from recipes.reader.examples import ReaderExample
from sentwise.facts.statements import Statement

PREVIOUS_STATEMENT_PROBABILITY = 0.2
DISTRACTOR_PROBABILITY = 0.2
NEGATIVE_PROBABILITY = 0.4
DISTRACTOR_COUNT = 3


def _contains_evidence(statement: Statement, question: ManualQuestion) -> bool:
    if question.label == "span":
        return question.find_answer(statement) is not None
    return statement.start < question.end and statement.end > question.start


def _build_positive_example(
    page: ManualPage, question: ManualQuestion, statement: Statement, distractors: list[Statement], rng: random.Random
) -> ReaderExample:
    index = page.statements.index(statement)
    previous = page.statements[index - 1]
    prefix = statement.context_prefix
    suffix = ""
    if index and previous.kind == "prose" and rng.random() < PREVIOUS_STATEMENT_PROBABILITY:
        prefix += previous.text + " "
    elif distractors and rng.random() < DISTRACTOR_PROBABILITY:
        prefix = f"{rng.choice(distractors).context} {prefix}"
    if distractors and rng.random() < DISTRACTOR_PROBABILITY:
        suffix = " " + rng.choice(distractors).context
    start, end = question.find_answer(statement) if question.label == "span" else (0, 0)
    context = prefix + statement.text + suffix
    return ReaderExample(question.question, context, question.label, len(prefix) + start, len(prefix) + end)


def _iter_question_examples(page: ManualPage, question: ManualQuestion, rng: random.Random) -> Iterator[ReaderExample]:
    stems = extract_content_stems(question.question)
    ranked = sorted(page.statements, key=lambda statement: -len(stems & extract_content_stems(statement.text)))
    positives = [statement for statement in ranked if _contains_evidence(statement, question)]
    distractors = [
        statement
        for statement in ranked
        if statement not in positives and not (question.answer and question.answer in statement.text)
    ][:DISTRACTOR_COUNT]
    if positives:
        yield _build_positive_example(page, question, positives[0], distractors, rng)
    if distractors and (question.label == "none" or (positives and rng.random() < NEGATIVE_PROBABILITY)):
        yield ReaderExample(question.question, rng.choice(distractors).context, "none")


def build_technical_examples(*, held_out: bool = False, seed: int = 0) -> list[ReaderExample]:
    """Return shuffled examples from the training pages, or from the held-out ones. `seed` samples the contexts."""
    rng = random.Random(seed)
    examples = [
        example
        for page in iter_manual_pages(held_out=held_out)
        for question in page.questions
        for example in _iter_question_examples(page, question, rng)
        if len(example.context) <= MAX_CONTEXT_CHARACTERS
    ]
    rng.shuffle(examples)
    return examples
