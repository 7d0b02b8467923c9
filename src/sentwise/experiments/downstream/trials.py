"""One trial of the experiment: pre-train under one arm and seed, then fine-tune and predict on each task."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

from sentwise.experiments.downstream.commonsense import Task
from sentwise.experiments.downstream.config import DownstreamConfig
from sentwise.facts.examples import Example
from sentwise.facts.splitter import Splitter
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.jobs.export import Offsets, mask_spans, rank_spans, select_masked_spans, split_at_random_boundary
from sentwise.learning.bootstrap.generator import build_denoising_pairs, generate_candidates
from sentwise.learning.validators import DEFAULTS
from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.lm.loading import autocast_bfloat16
from sentwise.lm.training.seq2seq import train_seq2seq

logger = logging.getLogger(__name__)


class TrialOutput(TypedDict):
    """The content of cells/ARM-SEED.json.

    Attributes:
        examples: The number of pre-training examples.
        updates: The number of pre-training optimizer steps.
        commonsenseqa: The prediction for each CommonsenseQA question.
        atomic: The prediction for each ATOMIC query.
    """

    examples: int
    updates: int
    commonsenseqa: list[str]
    atomic: list[str]


@dataclass(frozen=True)
class TrialRunner:
    """Runs the trials of one seed.

    Attributes:
        run_directory: Stores the output of each trial and the generated sentences.
        config: The hyperparameters, with `choices` resolved.
        facts: The corpus sentences, with the splitter's tails.
        tasks: The tasks "commonsenseqa" and "atomic".
        seed: The seed of sampling and training.
    """

    run_directory: RunDirectory
    config: DownstreamConfig
    facts: Sequence[Example]
    tasks: Mapping[str, Task]
    seed: int

    def load_or_run_trial(self, arm: str) -> TrialOutput:
        """Return the stored output of `arm`, running the trial first if there is none."""
        return self.run_directory.load_or_compute_json(
            f"cells/{arm}-{self.seed}.json", partial(self._run_trial, arm), on_all_processes=True
        )

    def _run_trial(self, arm: str) -> TrialOutput:
        logger.info("arm %s, seed %d", arm, self.seed)
        pairs = self._build_pairs(arm)
        model, step_count = self._pretrain_model(pairs)
        if arm == "splitter" and "bootstrap" in self.config.arms:
            # This model is the bootstrap arm's generator. Using it now avoids training it a second time.
            self._load_or_generate_examples(model)
        pretrained_state = {name: tensor.clone() for name, tensor in model.model.state_dict().items()}
        predictions = {}
        for task_name, task in self.tasks.items():
            model.model.load_state_dict(pretrained_state)
            predictions[task_name] = self._finetune_and_predict(model, task)
        return {
            "examples": len(pairs),
            "updates": step_count,
            "commonsenseqa": predictions["commonsenseqa"],
            "atomic": predictions["atomic"],
        }

    def _build_pairs(self, arm: str) -> list[tuple[str, str]]:
        """Return the (input, target) pairs that `arm` pre-trains on."""
        match arm:
            case "none":
                return []
            case "random":
                return build_denoising_pairs([split_at_random_boundary(example, self.seed) for example in self.facts])
            case "bootstrap":
                return build_denoising_pairs([*self.facts, *self._load_or_generate_examples()])
            case "spans":
                # The fingerprint in run.json does not cover spans. Storing them gives later seeds the same ones.
                spans_by_fact = self.run_directory.load_or_compute_json("cells/masked-spans.json", self._predict_spans)
                return [mask_spans(fact.sentence, spans) for fact, spans in zip(self.facts, spans_by_fact, strict=True)]
            case _:
                return build_denoising_pairs(self.facts)

    def _predict_spans(self) -> list[list[Offsets]]:
        """Return the spans to mask in each of `facts`. A sentence without a predicted span gets its tail."""
        sentences = [example.sentence for example in self.facts]
        predictions = Splitter(self.config.model, spans=True).split_many(sentences, presplit=True, keep_all=True)
        spans_by_fact = []
        for example, [fact] in zip(self.facts, predictions, strict=True):
            spans = [(span.start, span.end) for span in rank_spans(fact)] or [(example.tail_start, example.tail_end)]
            spans_by_fact.append(select_masked_spans(example.sentence, spans))
        return spans_by_fact

    def _pretrain_model(self, pairs: Sequence[tuple[str, str]]) -> tuple[Seq2Seq, int]:
        """Return the base model trained on the (input, target) `pairs`, and the number of optimizer steps."""
        model = Seq2Seq(self.config.base, self.config.device)
        if not pairs:
            return model, 0
        step_count = train_seq2seq(
            model,
            pairs,
            epochs=self.config.epochs,
            batch_size=self.config.batch_size,
            learning_rate=self.config.learning_rate,
            seed=self.seed,
        )
        return model, step_count

    def _finetune_and_predict(self, model: Seq2Seq, task: Task) -> list[str]:
        train_seq2seq(
            model,
            task.sample_training_pairs(self.config.shots, self.seed),
            epochs=self.config.shot_epochs,
            batch_size=self.config.shot_batch_size,
            learning_rate=self.config.shot_learning_rate,
            seed=self.seed,
        )
        with autocast_bfloat16(model.model.device):
            return task.predict_answers(
                model, rank_choices=self.config.choices == "ranked", max_new_tokens=self.config.max_answer_tokens
            )

    def _load_or_generate_examples(self, generator: Seq2Seq | None = None) -> list[Example]:
        """Return the accepted sentences of one bootstrap round.

        `generator` is the splitter arm's pre-trained model. If it is None and the round is not stored, it is trained.
        """
        rows = self.run_directory.load_or_compute_json(
            f"cells/generated-{self.seed}.json", partial(self._generate_rows, generator), on_all_processes=True
        )
        return [Example(row["sentence"], row["tail_start"]) for row in rows if not row["rejected"]]

    def _generate_rows(self, generator: Seq2Seq | None) -> list[dict[str, Any]]:
        if generator is None:
            generator, _ = self._pretrain_model(build_denoising_pairs(self.facts))
        candidates = generate_candidates(
            generator,
            self.facts,
            DEFAULTS,
            seed=self.seed,
            max_tail_tokens=self.config.max_tail_tokens,
            top_k=self.config.top_k,
            temperature=self.config.temperature,
        )
        return [
            {
                "sentence": example.sentence,
                "tail_start": example.tail_start,
                "origin": "generated",
                "round": 1,
                "rejected": rejection_reason,
            }
            for example, rejection_reason in candidates
        ]
