"""Negative cues: questions on the documents' topics that the documents do not answer.

The base model writes text on each topic, and the quizzer that generates the positive cues asks about that text. A
negative cue therefore differs from a positive one only in its content.
"""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from sentwise.evaluation.answers import GoldQuestion
from sentwise.evaluation.closed_book import ABSTENTION
from sentwise.experiments.teach.inputs import RunInputs
from sentwise.experiments.teach.replay import sample_continuations
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.questions.records import Question
from sentwise.records import Document
from sentwise.retrieval.terms import extract_terms

log = logging.getLogger(__name__)

_NEGATIVES_FILE = "arms/negative_cues.json"
# The number of tokens of text to sample, for each token of the negative cues' fraction of the budget.
_SAMPLED_TOKEN_FACTOR = 0.5
# One text in this many is held out for evaluation.
_HELD_OUT_INTERVAL = 8
_MAX_HELD_OUT_COUNT = 100
_OPENINGS = ("", "The", "The first", "After", "According to")
# A document without a topic is represented by this many initial words of one of its sentences.
_OPENING_WORD_COUNT = 4
_MIN_TERM_COUNT = 2
_MAX_SHARED_FRACTION = 0.5


class NegativeCues(NamedTuple):
    """The negative cues of a run. The two sets are about different texts."""

    training: list[Question]
    held_out: list[GoldQuestion]


def load_or_generate_negative_cues(directory: RunDirectory, inputs: RunInputs) -> NegativeCues:
    """Return the negative cues that are stored in `directory`, after generating them if necessary."""
    if not inputs.data.config.abstain:
        return NegativeCues([], [])
    records = directory.load_or_compute_json(_NEGATIVES_FILE, partial(_generate_records, inputs))
    return NegativeCues(
        [Question(0, 0, topic, cue, ABSTENTION) for topic, cue in records["training"]],
        [GoldQuestion(cue, [], topic or None) for topic, cue in records["held_out"]],
    )


def _generate_records(inputs: RunInputs) -> dict[str, list[tuple[str, str]]]:
    config = inputs.data.config
    log.info("sampling negative cues from the base model")
    token_count = min(_SAMPLED_TOKEN_FACTOR * config.negative_ratio * inputs.token_budget, config.max_replay_tokens)
    documents = _sample_related_documents(
        inputs.base_model.get_model(),
        inputs.data.tokenizer,
        inputs.cues,
        document_count=max(int(token_count / config.replay_sample_tokens), _HELD_OUT_INTERVAL),
        sample_tokens=config.replay_sample_tokens,
        seed=config.seed,
    )
    quizzer = inputs.data.question_sampler.create_quizzer(answers="asked", seed=config.seed)
    is_unanswerable = build_unanswerability_test(inputs.cues)
    records: dict[str, list[tuple[str, str]]] = {"training": [], "held_out": []}
    for document, question in quizzer.quiz_many(documents):
        if is_unanswerable(question):
            split = "training" if document.id % _HELD_OUT_INTERVAL else "held_out"
            records[split].append((question.topic, question.cue))
    held_out_count = min(len(records["held_out"]), _MAX_HELD_OUT_COUNT)
    return records | {"held_out": random.Random(config.seed).sample(records["held_out"], held_out_count)}


def _sample_related_documents(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    cues: Sequence[Question],
    *,
    document_count: int,
    sample_tokens: int,
    seed: int,
) -> list[Document]:
    """Return `document_count` texts of `sample_tokens` tokens that `model` writes on the topics of random `cues`."""
    rng = random.Random(seed)
    sampled_cues = rng.choices(cues, k=document_count)
    openings = [
        rng.choice(_OPENINGS) if cue.topic else " ".join((cue.context or cue.cue).split()[:_OPENING_WORD_COUNT])
        for cue in sampled_cues
    ]
    prompts = [
        tokenizer.encode(f"{cue.topic}\n{opening}".lstrip())
        for cue, opening in zip(sampled_cues, openings, strict=True)
    ]
    rows = sample_continuations(model, tokenizer, prompts, sample_tokens=sample_tokens, top_k=1, seed=seed)
    sampled_ids = [list(row.token_ids[row.prompt_length :]) for row in rows]
    continuations = tokenizer.batch_decode(sampled_ids, skip_special_tokens=True)
    return [
        Document(index, opening + continuation, {"title": cue.topic})
        for index, (cue, opening, continuation) in enumerate(zip(sampled_cues, openings, continuations, strict=True))
    ]


def build_unanswerability_test(cues: Sequence[Question]) -> Callable[[Question], bool]:
    """Return a predicate for whether a question shares few terms with each of the statements that `cues` ask about."""
    statements_by_term = defaultdict(list)
    for index, statement in enumerate({cue.context or cue.cue for cue in cues}):
        for term in set(extract_terms(statement)):
            statements_by_term[term].append(index)

    def is_unanswerable(question: Question) -> bool:
        terms = set(extract_terms(question.cue)).difference(extract_terms(question.topic))
        shared_counts = Counter(chain.from_iterable(statements_by_term.get(term, ()) for term in terms))
        shared_count_limit = max(_MAX_SHARED_FRACTION * len(terms), _MIN_TERM_COUNT)
        return len(terms) >= _MIN_TERM_COUNT and max(shared_counts.values(), default=0) < shared_count_limit

    return is_unanswerable
