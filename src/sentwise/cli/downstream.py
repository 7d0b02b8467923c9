"""The `downstream` command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentwise.cli import options
from sentwise.cli.learning import CorpusOptions, corpus_options
from sentwise.cli.reporting import report_counts
from sentwise.errors import require_extra

if TYPE_CHECKING:
    from sentwise.experiments.downstream.config import DownstreamConfig


def _build_downstream_config(**fields: Any) -> DownstreamConfig:
    require_extra("train")
    from sentwise.experiments.downstream.config import DownstreamConfig

    return DownstreamConfig(**fields)


_downstream_options = options.group_options(
    "config",
    _build_downstream_config,
    options.model,
    click.option("--base", default="google-t5/t5-base", metavar="MODEL", help="T5 model to train."),
    click.option(
        "--arms",
        default="none,random,splitter,bootstrap",
        callback=options.make_list_parser(),
        help="Pre-training conditions to compare. Also available: spans.",
    ),
    click.option(
        "--seeds", default="0,1,2", callback=options.make_list_parser(int), help="Each arm runs once per seed."
    ),
    click.option("--sentences", default=3000, help="Number of pre-training sentences."),
    click.option("--epochs", default=1, help="Number of pre-training epochs."),
    click.option("--batch-size", default=32, help="Pre-training batch size."),
    click.option("--learning-rate", default=1e-4, help="Pre-training learning rate."),
    click.option("--shots", default=30, help="Number of fine-tuning examples per task."),
    click.option("--shot-epochs", default=3, help="Number of fine-tuning epochs."),
    click.option("--questions", type=int, help="Number of CommonsenseQA questions to score. Default: all."),
    click.option(
        "--choices",
        type=click.Choice(["ranked", "listed"]),
        help="Rank CommonsenseQA's choices by likelihood, or list them in the prompt. "
        "Default: ranked, or the recorded value when resuming.",
    ),
    click.option("--queries", default=1000, help="Number of ATOMIC queries to score, stratified by relation."),
    options.device,
)


@click.command()
@corpus_options
@click.option(
    "--data", required=True, metavar="DIR", help="Directory that contains tasks/commonsenseqa and graphs/atomic2020."
)
@_downstream_options
@options.combine_options(options.encoding, options.on_error, options.output_directory)
def downstream(
    corpus_config: CorpusOptions, data: str, config: DownstreamConfig, encoding: str, on_error: str, output: Path
) -> None:
    """Measure the effect of pre-training on a corpus's facts on few-shot commonsense tasks.

    Rerun the same command to resume.
    """
    from sentwise.experiments.downstream.results import format_results
    from sentwise.experiments.downstream.run import run_downstream

    with report_counts(output, on_error) as (error_handler, _):
        corpus = corpus_config.read_documents(encoding=encoding, on_error=error_handler)
        results = run_downstream(corpus, data, output, replace(config, presplit=corpus_config.presplit))
        click.echo(format_results(results))


COMMANDS = (downstream,)
