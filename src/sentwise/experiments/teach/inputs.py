"""The validated inputs that a run and a dry run share."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from sentwise.boundaries.segmenter import Segmenter
from sentwise.errors import SentwiseError
from sentwise.experiments.teach.arms import QuestionSampler, TrainingData, split_custom_rows
from sentwise.experiments.teach.base_model import BaseModelLoader
from sentwise.experiments.teach.config import Teaching
from sentwise.experiments.teach.custom_rows import CustomRow
from sentwise.questions.quizzer import Quizzer
from sentwise.questions.records import Question
from sentwise.records import Document

MAX_TOKENS = 200_000_000


class RunInputs(NamedTuple):
    """The inputs of a run.

    Attributes:
        cues: The cues of the first round.
        base_model: The loader of the base model.
        data: The training data, with no cues held out.
        token_budget: The token budget of each arm.
        trained_arms: The names of the arms to train, in order.
    """

    cues: list[Question]
    base_model: BaseModelLoader
    data: TrainingData
    token_budget: int
    trained_arms: list[str]


def prepare_inputs(
    documents: Iterable[Document],
    config: Teaching,
    *,
    rows: Sequence[CustomRow],
    added_rows: Sequence[CustomRow],
    segmenter: Segmenter | None,
    quizzer_factory: Callable[..., Quizzer],
) -> RunInputs:
    """Validate the documents, then load the model and validate the rows. The parameters are those of `teach`."""
    if "rows" in config.controls and not rows:
        raise SentwiseError("controls contains 'rows', but rows is empty: pass --rows")
    documents = list(documents)
    create_quizzer = partial(
        quizzer_factory, cues=config.cues_per_round, noise=config.cue_noise, segmenter=segmenter or Segmenter()
    )
    question_sampler = QuestionSampler(documents=documents, create_quizzer=create_quizzer, seed=config.seed)
    cues = question_sampler.generate_round("asked", 0)
    base_model = BaseModelLoader(config)
    data = TrainingData(
        config=config,
        documents=documents,
        tokenizer=base_model.tokenizer,
        question_sampler=question_sampler,
        held_out_cues=frozenset(),
        custom_rows=rows,
        added_rows=added_rows,
    )
    arms = ["quiz", *config.controls]
    if rows:
        split_custom_rows(base_model.tokenizer, rows)
        arms.append("rows")
    return RunInputs(cues, base_model, data, _compute_token_budget(data, config), list(dict.fromkeys(arms)))


def _compute_token_budget(data: TrainingData, config: Teaching) -> int:
    source_tokens = data.document_token_count + data.added_token_count
    token_budget = config.tokens or max(config.tokens_per_document_token * source_tokens, config.min_tokens)
    if token_budget > MAX_TOKENS:
        raise SentwiseError(
            f"the budget of {token_budget:,} tokens exceeds the limit of {MAX_TOKENS:,}: lower --tokens"
        )
    return token_budget
