"""The evaluate and report commands."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from sentwise.cli import options
from sentwise.io.documents import Fields, build_text_or_table_spec, iter_documents
from sentwise.io.readers import Reader
from sentwise.io.storage.sources import Source
from sentwise.jobs.outputs import protect_inputs
from sentwise.jobs.runner import ReadConfig
from sentwise.records import Document


@click.command()
@click.argument("gold", nargs=-1, required=True, metavar="GOLD...")
@options.combine_options(
    options.model, options.min_confidence, options.segmenter_options, options.encoding, options.splitter_device
)
def evaluate(
    gold: Sequence[str],
    model: str | None,
    min_confidence: float | None,
    segmenter_config: options.SegmenterOptions,
    encoding: str,
    device: str,
) -> None:
    """Evaluate on gold files, and print one line of JSON per file.

    Rows with "sentence" and "tail" or "tails" evaluate the splitter.
    Rows with "text" and "sentences" evaluate the segmenter.
    """
    from sentwise.evaluation.gold import evaluate_gold_files
    from sentwise.facts.splitter import Splitter

    def load_splitter() -> Splitter:
        return Splitter(model=model, min_confidence=min_confidence, device=device)

    for result in evaluate_gold_files(gold, segmenter_config.load_segmenter(), load_splitter, encoding=encoding):
        click.echo(json.dumps(result))


@click.command()
@click.argument("runs", nargs=-1, required=True, type=options.LOCAL_PATH, metavar="RUN...")
@click.option("-o", "--output", type=options.LOCAL_PATH, default="report.html", help="Output HTML file.")
@click.option(
    "--source",
    "source_paths",
    multiple=True,
    metavar="INPUT",
    help="The run's input, to show its full text and all sentences.",
)
@options.field
@options.group_options("read_config", ReadConfig, options.source_options, options.encoding)
@options.combine_options(options.presplit, options.segmenter_options)
def report(
    runs: Sequence[Path],
    output: Path,
    source_paths: Sequence[str],
    field: Fields | None,
    read_config: ReadConfig,
    presplit: bool,
    segmenter_config: options.SegmenterOptions,
) -> None:
    """Write an HTML report on the output of sentences, split, chunk or quiz, or on a corpus or bootstrap run."""
    from sentwise.report.run import write_report

    sources = read_config.find_sources(source_paths)
    protect_inputs(output, sources, model_paths=segmenter_config.model_paths, writes_skipped_records=False)
    documents = (
        _iter_valid_documents(sources, field or "text", read_config.encoding, presplit) if source_paths else None
    )
    write_report(runs, output, documents, segmenter=segmenter_config.load_segmenter(), presplit=presplit)
    click.echo(f"wrote {output}", err=True)


def _iter_valid_documents(sources: Sequence[Source], field: Fields, encoding: str, by_line: bool) -> Iterator[Document]:
    """Yield the documents of `sources`. Invalid records are ignored, because the run has already reported them."""
    columns = build_text_or_table_spec(field)
    for source in sources:
        reader = Reader(source, columns, encoding=encoding, by_line=by_line, on_error=lambda error: None)
        yield from iter_documents(reader, field)


COMMANDS = (evaluate, report)
