"""The paper's bootstrapping loop: split a corpus, train a generator on its facts, validate new tails, and retrain.

Each step atomically writes one file or directory, and is skipped if that artifact exists.
"""

import json
import logging
import os
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sentwise.errors import SentwiseError, require_positive
from sentwise.evaluation.metrics import GoldSentence, evaluate_splitter
from sentwise.facts.examples import Example
from sentwise.facts.splitter import Splitter
from sentwise.io.storage.atomic import write_json
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.io.storage.fingerprints import compute_fingerprint, compute_model_fingerprint
from sentwise.io.storage.manifests import MODEL_MANIFEST
from sentwise.io.storage.run_directory import RunDirectory
from sentwise.io.writers import Row, write_file
from sentwise.jobs.rows import build_fact_row, parse_fact_row
from sentwise.jobs.split import iter_document_facts
from sentwise.learning.bootstrap.generator import (
    DEFAULT_MAX_TAIL_TOKENS,
    DEFAULT_TEMPERATURE,
    DEFAULT_TOP_K,
    fit_generator,
    generate_candidates,
)
from sentwise.learning.bootstrap.metrics import BootstrapReport, RoundReport, compute_drift, compute_tail_diversity
from sentwise.learning.bootstrap.model_files import REPORT_FILE_NAME, copy_file_atomically, copy_splitter
from sentwise.learning.fingerprints import compute_corpus_fingerprint, compute_examples_fingerprint
from sentwise.learning.splitter.train import (
    T5_BASE,
    SplitterTrainingConfig,
    serialize_pointer_hyperparameters,
    train_splitter,
)
from sentwise.learning.validators import DEFAULTS, Candidate, RejectionReasons, Validator, describe_validator
from sentwise.lm.distributed import init_distributed
from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.records import Document, Fact

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Bootstrapping:
    """The configuration of `bootstrap`. run.json records all of it except `rounds` and the device.

    Attributes:
        training: How to train the splitter in each round. Its batch size, seed and device apply to the generator too.
        rounds: The number of rounds after round 0.
        generator: The name or directory of the T5 model that generates tails.
        generator_epochs: The generator's training epochs in each round.
        generator_learning_rate: The generator's peak learning rate.
        generator_top_k: The number of most probable tokens that the generator samples from.
        generator_temperature: The generator's sampling temperature.
        max_tail_tokens: The maximum number of tokens in a generated tail.
        max_facts: The maximum number of extracted facts that each round samples for the generator.
        presplit: Whether each document of the corpus is a single sentence.
        validators: The validators of generated sentences, in the order in which they run.
    """

    training: SplitterTrainingConfig = field(default_factory=SplitterTrainingConfig)
    rounds: int = 1
    generator: str = T5_BASE
    generator_epochs: int = 1
    generator_learning_rate: float = 2e-4
    generator_top_k: int = DEFAULT_TOP_K
    generator_temperature: float = DEFAULT_TEMPERATURE
    max_tail_tokens: int = DEFAULT_MAX_TAIL_TOKENS
    max_facts: int = 8000
    presplit: bool = False
    validators: Sequence[Validator] = DEFAULTS

    def __post_init__(self) -> None:
        require_positive(
            rounds=self.rounds,
            generator_epochs=self.generator_epochs,
            generator_learning_rate=self.generator_learning_rate,
            generator_top_k=self.generator_top_k,
            generator_temperature=self.generator_temperature,
            max_tail_tokens=self.max_tail_tokens,
            max_facts=self.max_facts,
        )


def bootstrap(
    examples: Sequence[Example],
    corpus: Sequence[Document],
    output: str | os.PathLike[str],
    config: Bootstrapping | None = None,
    *,
    gold: Sequence[GoldSentence] = (),
) -> BootstrapReport:
    """Run or resume the loop, and return its report.

    Args:
        examples: The verbalized knowledge graph. If it is empty, the base model is the splitter of round 0.
        corpus: The documents to adapt to.
        output: The run directory, which also becomes the model directory of the chosen splitter.
        config: The hyperparameters.
        gold: Sentences on which to score each round and choose the best. Without them, the last round is chosen.
    """
    config = config or Bootstrapping()
    base = config.training.resolved_base
    if not examples and not Path(base, MODEL_MANIFEST).exists():
        raise SentwiseError(f"base '{base}' is not a splitter: pass --graph, or a splitter's directory as --base")
    if not any(document.text.strip() for document in corpus):
        raise SentwiseError("the corpus contains no text")
    process_group = init_distributed(config.training.device)
    recorded_config = _serialize_config(config) | {
        "graph": compute_examples_fingerprint(examples),
        "corpus": compute_corpus_fingerprint(corpus),
        "gold": compute_fingerprint(sentence.to_fingerprint_record() for sentence in gold),
    }
    run_directory = RunDirectory.open(Path(output), "bootstrap run", recorded_config, process_group=process_group)
    run = _BootstrapRun(run_directory, config, examples, corpus, gold)
    round_reports = [run.run_round(round_index) for round_index in range(config.rounds + 1)]
    best_round = round_reports[-1]
    if gold:
        best_round = max(reversed(round_reports), key=lambda round_report: round_report["gold"]["exact"] or 0.0)
    report: BootstrapReport = {"chosen_round": best_round["round"], "rounds": round_reports}
    if run_directory.is_main_process:
        run.publish_round(best_round["round"])
        write_json(run_directory.path / REPORT_FILE_NAME, report)
    return report


def _serialize_config(config: Bootstrapping) -> dict[str, Any]:
    """Return `config` under its stored keys, without `rounds` and `device`, which may change when a run resumes."""
    training = config.training
    return {
        "generator_epochs": config.generator_epochs,
        "generator_learning_rate": config.generator_learning_rate,
        "generator_top_k": config.generator_top_k,
        "generator_temperature": config.generator_temperature,
        "max_tail_tokens": config.max_tail_tokens,
        "max_facts": config.max_facts,
        "presplit": config.presplit,
        "arch": training.arch,
        "base": compute_model_fingerprint(training.resolved_base),
        "epochs": training.epochs,
        "batch_size": training.batch_size,
        "learning_rate": training.learning_rate,
        "seed": training.seed,
        **serialize_pointer_hyperparameters(training),
        "generator": compute_model_fingerprint(config.generator),
        "validators": [describe_validator(validator) for validator in config.validators],
    }


def _get_relative_path(round_index: int, name: str) -> Path:
    return Path("rounds", str(round_index), name)


def _parse_examples(rows: list[Row]) -> list[Example]:
    return [Example.from_fact(parse_fact_row(row)) for row in rows]


@dataclass
class _BootstrapRun:
    """The steps of the loop. A method with a `path` parameter creates the artifact at that path."""

    directory: RunDirectory
    config: Bootstrapping
    examples: Sequence[Example]
    corpus: Sequence[Document]
    gold: Sequence[GoldSentence]

    def run_round(self, round_index: int) -> RoundReport:
        """Create the missing artifacts of round `round_index`, and return its report. Round 0 has no generator."""
        if round_index > 0:
            self._run_step(round_index, "generator", self._train_generator, on_all_processes=True)
            self._run_step(round_index, "candidates.jsonl", self._write_candidates)
        self._run_step(round_index, "splitter", self._train_splitter, on_all_processes=True)
        self._run_step(round_index, "facts.jsonl", self._split_corpus)
        return self.directory.load_or_compute_json(
            _get_relative_path(round_index, REPORT_FILE_NAME), partial(self._build_round_report, round_index)
        )

    def publish_round(self, round_index: int) -> None:
        """Copy the splitter and the facts of round `round_index` to the top of the run directory.

        The model manifest is removed first and written last, so an interrupted copy does not load as a model.
        """
        root = self.directory.path
        (root / MODEL_MANIFEST).unlink(missing_ok=True)
        write_file(root / "generated.jsonl", self._read_accepted_rows(self.config.rounds))
        copy_file_atomically(self._get_path(round_index, "facts.jsonl"), root / "facts.jsonl")
        copy_splitter(self._get_path(round_index, "splitter"), root)

    def _run_step(
        self, round_index: int, name: str, step: Callable[[int, Path], None], *, on_all_processes: bool = False
    ) -> None:
        """Call `step` to create the artifact `name` of round `round_index`, unless the artifact exists."""

        def create_artifact(path: Path) -> None:
            logger.info("creating %s", path)
            step(round_index, path)

        relative_path = _get_relative_path(round_index, name)
        self.directory.ensure_artifact(relative_path, create_artifact, on_all_processes=on_all_processes)

    def _get_path(self, round_index: int, name: str) -> Path:
        return self.directory.path / _get_relative_path(round_index, name)

    def _read_rows(self, round_index: int, name: str) -> list[Row]:
        with self._get_path(round_index, name).open("rb") as file:
            return [json.loads(line) for line in file]

    def _read_accepted_rows(self, last_round_index: int) -> list[Row]:
        """Return the accepted candidates of rounds 1 to `last_round_index`, without their `rejected` field."""
        accepted_rows = []
        for round_index in range(1, last_round_index + 1):
            for row in self._read_rows(round_index, "candidates.jsonl"):
                if row.pop("rejected") is None:
                    accepted_rows.append(row)
        return accepted_rows

    def _load_splitter(self, round_index: int) -> Splitter:
        return Splitter(self._get_path(round_index, "splitter"), device=self.config.training.inference_device)

    def _sample_fact_rows(self, round_index: int) -> list[Row]:
        """Return a seeded sample of the previous round's facts, deduplicated by sentence."""
        rows_by_sentence = {row["sentence"]: row for row in self._read_rows(round_index - 1, "facts.jsonl")}
        if not rows_by_sentence:
            raise SentwiseError(f"the splitter of round {round_index - 1} found no fact in the corpus")
        rng = random.Random(self.config.training.seed + round_index)
        return rng.sample(list(rows_by_sentence.values()), min(len(rows_by_sentence), self.config.max_facts))

    def _train_splitter(self, round_index: int, path: Path) -> None:
        """Train from the base model in every round, so that errors accumulate only in the data, not in the weights."""
        examples = [*self.examples, *_parse_examples(self._read_accepted_rows(round_index))]
        if examples:
            train_splitter(examples, path, self.config.training)
        elif self.directory.is_main_process:
            with create_directory_atomically(path) as model_directory:
                copy_splitter(Path(self.config.training.resolved_base), model_directory)

    def _split_corpus(self, round_index: int, path: Path) -> None:
        splitter = self._load_splitter(round_index)
        rows = []
        for document, facts in iter_document_facts(splitter, self.corpus, self.config.presplit):
            provenance: Row = {"origin": "extracted", "round": round_index}
            if document.meta:
                provenance["meta"] = dict(document.meta)
            rows += [build_fact_row(fact, document.id, False, document.offset) | provenance for fact in facts]
        write_json(self._get_path(round_index, "counts.json"), splitter.counts)
        write_file(path, rows)

    def _train_generator(self, round_index: int, path: Path) -> None:
        config = self.config
        generator = Seq2Seq(config.generator, config.training.device)
        fit_generator(
            generator,
            _parse_examples(self._sample_fact_rows(round_index)),
            epochs=config.generator_epochs,
            batch_size=config.training.batch_size,
            learning_rate=config.generator_learning_rate,
            seed=config.training.seed + round_index,
        )
        if self.directory.is_main_process:
            with create_directory_atomically(path) as model_directory:
                generator.save(model_directory)

    def _write_candidates(self, round_index: int, path: Path) -> None:
        config = self.config
        source_rows = self._sample_fact_rows(round_index)
        previous_sentences = {row["sentence"] for row in self._read_accepted_rows(round_index - 1)}

        def reject_previous_sentences(candidates: Sequence[Candidate]) -> RejectionReasons:
            return ["duplicate" if candidate.new.sentence in previous_sentences else None for candidate in candidates]

        results = generate_candidates(
            Seq2Seq(self._get_path(round_index, "generator"), config.training.device),
            _parse_examples(source_rows),
            [reject_previous_sentences, *config.validators],
            seed=config.training.seed + round_index,
            max_tail_tokens=config.max_tail_tokens,
            top_k=config.generator_top_k,
            temperature=config.generator_temperature,
        )
        rows = []
        for source_row, (example, reason) in zip(source_rows, results, strict=True):
            sentence = example.sentence
            fact = Fact(0, len(sentence), sentence, example.prefix, example.tail, example.tail_start, None)
            provenance = {"origin": "generated", "round": round_index, "source_tail": source_row["tail"]}
            rows.append(build_fact_row(fact, source_row["id"], False) | provenance | {"rejected": reason})
        write_file(path, rows)

    def _build_round_report(self, round_index: int) -> RoundReport:
        fact_rows = self._read_rows(round_index, "facts.jsonl")
        report: RoundReport = {
            "round": round_index,
            "corpus": json.loads(self._get_path(round_index, "counts.json").read_bytes()),
            "extracted_tails": compute_tail_diversity(fact_rows),
        }
        if round_index > 0:
            candidate_rows = self._read_rows(round_index, "candidates.jsonl")
            accepted_rows = [row for row in candidate_rows if not row["rejected"]]
            report["accepted"] = len(accepted_rows)
            report["rejected"] = Counter(row["rejected"] for row in candidate_rows if row["rejected"])
            report["generated_tails"] = compute_tail_diversity(accepted_rows)
            report["drift"] = {
                "last": compute_drift(self._read_rows(round_index - 1, "facts.jsonl"), fact_rows),
                "first": compute_drift(self._read_rows(0, "facts.jsonl"), fact_rows),
            }
        if self.gold:
            report["gold"] = evaluate_splitter(self._load_splitter(round_index), self.gold)
        return report
