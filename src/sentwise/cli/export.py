"""The export command."""

from collections.abc import Sequence

import click

from sentwise.cli import options
from sentwise.cli.reporting import print_counts
from sentwise.io.writers import Output
from sentwise.jobs.export import STYLES, Exporter, export_files


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="FACTS...")
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    callback=options.parse_output,
    help="Output file, or a new directory with --validation. Default: standard output.",
)
@options.group_options(
    "exporter",
    Exporter,
    click.option(
        "--style", type=click.Choice(STYLES), default="completion", help="blank and t5-spans require split --spans."
    ),
    click.option(
        "--cut",
        type=click.Choice(["fact", "random"]),
        default="fact",
        help="Where to split each sentence. random is the paper's control.",
    ),
    click.option("--validation", default=0.0, metavar="FRACTION", help="Fraction of the documents to hold out."),
    click.option(
        "--include-generated", is_flag=True, help="Include the sentences that bootstrap generated, which may be false."
    ),
    options.seed,
)
@options.on_error
def export(inputs: Sequence[str], output: Output, exporter: Exporter, on_error: str) -> None:
    """Convert the output of split, or of a corpus or bootstrap run, to training data."""
    print_counts(export_files(exporter, inputs, output, on_error))


COMMANDS = (export,)
