"""The commands `train`, `train-segmenter` and `bootstrap`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sentwise.cli import options
from sentwise.cli.reporting import report_counts
from sentwise.errors import SentwiseError, require_extra
from sentwise.io.documents import Fields, read_documents
from sentwise.io.error_handlers import ErrorHandler
from sentwise.records import Document

if TYPE_CHECKING:
    from sentwise.facts.examples import Example
    from sentwise.learning.splitter.train import SplitterTrainingConfig

_PREVIEW_COUNT = 3


@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    """The values of `corpus_options`. Each attribute is the option of the same name."""

    corpus: tuple[str, ...]
    field: Fields | None
    presplit: bool
    score_field: str | None
    top: int | None

    def read_documents(self, *, encoding: str, on_error: ErrorHandler) -> list[Document]:
        """Read the corpus with `encoding`, ranked by `score_field` and truncated to `top` documents."""
        from sentwise.learning.corpus import select_top_documents

        documents = read_documents(
            self.corpus, field=self.field or "text", encoding=encoding, by_line=self.presplit, on_error=on_error
        )
        return select_top_documents(documents, self.score_field, self.top)


@dataclass(frozen=True, kw_only=True)
class _VerbalizationOptions:
    """The options that select a graph's columns and templates."""

    templates: tuple[str, ...]
    head: str | None
    relation: str | None
    tail: str | None

    def read_examples(
        self, graph_paths: tuple[str, ...], *, seed: int, encoding: str, on_error: ErrorHandler
    ) -> list[Example]:
        """Read and verbalize `graph_paths`, and print a preview to standard error."""
        from sentwise.learning.graphs import read_graph
        from sentwise.learning.graphs.templates import read_templates

        templates = read_templates(self.templates, encoding=encoding) if self.templates else None
        graph = read_graph(
            graph_paths, head=self.head, relation=self.relation, tail=self.tail, encoding=encoding, on_error=on_error
        )
        examples = graph.examples(templates, seed=seed)
        if graph_paths and not examples:
            raise SentwiseError(f"--graph {', '.join(graph_paths)} contains no triple or sentence with a tail")
        stride = max(len(examples) // _PREVIEW_COUNT, 1)
        for example in examples[::stride][:_PREVIEW_COUNT]:
            click.echo(
                f"for example: {example.prefix} | {example.tail}" if example.tail else example.sentence, err=True
            )
        return examples


@dataclass(frozen=True, kw_only=True)
class _TrainingOptions:
    """The options of `SplitterTrainingConfig`, whose module imports torch and is therefore loaded on demand."""

    arch: str
    base: str | None
    epochs: int | None
    batch_size: int
    learning_rate: float | None
    seed: int
    device: str

    def build_config(self) -> SplitterTrainingConfig:
        from sentwise.learning.splitter.train import SplitterTrainingConfig

        return SplitterTrainingConfig(**vars(self))


corpus_options = options.group_options(
    "corpus_config",
    CorpusOptions,
    click.option("--corpus", multiple=True, required=True, metavar="INPUT", help="Unlabelled text. May be repeated."),
    options.field,
    options.presplit,
    click.option("--score-field", metavar="COLUMN", help="Rank the corpus by this column, highest first."),
    click.option("--top", type=click.IntRange(1), metavar="N", help="Keep only the N highest-scoring documents."),
)
_verbalization_options = options.group_options(
    "verbalization",
    _VerbalizationOptions,
    click.option(
        "--templates", multiple=True, metavar="FILE", help="Custom templates, such as 'UsedFor: [X] is used for [Y]'."
    ),
    click.option("--head", metavar="COLUMN", help="The head column of a table with more than three columns."),
    click.option("--relation", metavar="COLUMN", help="The relation column of such a table."),
    click.option("--tail", metavar="COLUMN", help="The tail column of such a table."),
)
_training_options = options.group_options(
    "training",
    _TrainingOptions,
    click.option("--arch", type=click.Choice(["pointer", "t5"]), default="pointer", help="The splitter architecture."),
    click.option(
        "--base",
        metavar="MODEL",
        help="The splitter, encoder or T5 model to fine-tune. Default: the bundled splitter, or T5-base.",
    ),
    click.option("--epochs", type=int, help="Default: 2 for a pointer (more on a small graph), and 5 for T5."),
    click.option("--batch-size", default=20, help="Sentences per batch."),
    click.option("--learning-rate", type=float, help="The peak learning rate. Default: depends on the architecture."),
    options.seed,
    options.device,
)
_io_options = options.combine_options(options.encoding, options.on_error, options.output_directory)


@click.command()
@click.option(
    "--graph", multiple=True, required=True, metavar="FILE", help="Triples, or sentences with tails. May be repeated."
)
@_verbalization_options
@_training_options
@_io_options
def train(
    graph: tuple[str, ...],
    verbalization: _VerbalizationOptions,
    training: _TrainingOptions,
    encoding: str,
    on_error: str,
    output: Path,
) -> None:
    """Train a splitter on a knowledge graph."""
    require_extra("train")
    with report_counts(output, on_error) as (error_handler, counts):
        examples = verbalization.read_examples(graph, seed=training.seed, encoding=encoding, on_error=error_handler)
        from sentwise.learning.splitter.train import train_splitter

        train_splitter(examples, output, training.build_config())
        counts[f"training sentences; saved the splitter to {output}"] = len(examples)


@click.command("train-segmenter")
@click.argument("gold", nargs=-1, required=True, metavar="GOLD...")
@click.option("--epochs", default=10, help="Training epochs over the gold texts.")
@options.combine_options(options.seed, options.encoding, options.output_directory)
def train_segmenter(gold: tuple[str, ...], epochs: int, seed: int, encoding: str, output: Path) -> None:
    """Fine-tune the segmenter on texts with gold sentence boundaries."""
    require_extra("train")
    from sentwise.evaluation.gold import read_gold
    from sentwise.learning.segmenter import train as segmenter_training

    gold_texts, gold_sentences = read_gold(gold, encoding=encoding)
    if gold_sentences:
        raise SentwiseError("GOLD requires rows with 'text' and 'sentences'. Rows with tails are for `sentwise train`")
    segmenter_training.train_segmenter(gold_texts, output, epochs=epochs, seed=seed)
    click.echo(f"saved the segmenter to {output}", err=True)


@click.command()
@click.option(
    "--graph",
    multiple=True,
    metavar="FILE",
    help="Triples, or sentences with tails. Without this option, the base model is round 0.",
)
@corpus_options
@click.option("--rounds", default=1, help="Rounds of generation and retraining after round 0.")
@click.option("--gold", multiple=True, metavar="FILE", help="Evaluate each round on this file, and keep the best.")
@click.option("--generator", default="google-t5/t5-base", metavar="MODEL", help="The T5 model that generates tails.")
@click.option("--generator-epochs", default=1, help="The generator's training epochs in each round.")
@click.option("--max-facts", default=8000, help="The maximum number of facts sampled for the generator in each round.")
@click.option(
    "--validators",
    default="length,novelty",
    callback=options.make_list_parser(),
    help="Any of length, novelty, perplexity, similarity and confidence. Set a threshold as in perplexity=1.5.",
)
@_verbalization_options
@_training_options
@_io_options
def bootstrap(
    graph: tuple[str, ...],
    corpus_config: CorpusOptions,
    rounds: int,
    gold: tuple[str, ...],
    generator: str,
    generator_epochs: int,
    max_facts: int,
    validators: tuple[str, ...],
    verbalization: _VerbalizationOptions,
    training: _TrainingOptions,
    encoding: str,
    on_error: str,
    output: Path,
) -> None:
    """Adapt a splitter to a corpus: split, generate, validate and retrain. Rerun the command to resume."""
    require_extra("train")
    from sentwise.evaluation.gold import read_gold
    from sentwise.learning.bootstrap import Bootstrapping
    from sentwise.learning.bootstrap import bootstrap as run_bootstrap
    from sentwise.learning.validators import parse_validator

    with report_counts(output, on_error) as (error_handler, _):
        examples = verbalization.read_examples(graph, seed=training.seed, encoding=encoding, on_error=error_handler)
        corpus = corpus_config.read_documents(encoding=encoding, on_error=error_handler)
        gold_texts, gold_sentences = read_gold(gold, encoding=encoding) if gold else ([], [])
        if gold_texts:
            raise SentwiseError("--gold requires rows with 'sentence' and 'tail', got rows with 'text' and 'sentences'")
        config = Bootstrapping(
            training=training.build_config(),
            rounds=rounds,
            generator=generator,
            generator_epochs=generator_epochs,
            max_facts=max_facts,
            presplit=corpus_config.presplit,
            validators=[parse_validator(specification) for specification in validators],
        )
        click.echo(json.dumps(run_bootstrap(examples, corpus, output, config, gold=gold_sentences), indent=2))


COMMANDS = (train, train_segmenter, bootstrap)
