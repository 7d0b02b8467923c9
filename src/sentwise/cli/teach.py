"""The teach command."""

from collections.abc import Sequence
from pathlib import Path

import click

from sentwise.cli import options
from sentwise.cli.reporting import report_counts
from sentwise.errors import require_extra
from sentwise.io.documents import Fields, read_documents
from sentwise.jobs.runner import ReadConfig


@click.command()
@options.inputs
@click.option("--model", required=True, help="Hugging Face name or directory of a model with a chat template.")
@click.option(
    "--tokens",
    type=int,
    metavar="N",
    help="Token budget of each arm (training condition). Default: 25 times the token count of the documents.",
)
@click.option(
    "--questions",
    "question_paths",
    multiple=True,
    metavar="FILE",
    help="Evaluation questions, with the fields question, answer and optionally topic.",
)
@click.option(
    "--unanswerable",
    "unanswerable_paths",
    multiple=True,
    metavar="FILE",
    help="Questions that the documents do not answer, on which abstention is evaluated.",
)
@click.option(
    "--abstain/--no-abstain",
    default=True,
    help="Train the model to say when it does not know. With --no-abstain it recalls more, and always guesses.",
)
@click.option("--full-sentences", is_flag=True, help="Train it to add a full sentence, unless it is asked to be brief.")
@click.option("--ask/--no-ask", "compare_with_ask", default=True, help="Also score retrieval on the questions.")
@click.option(
    "--controls",
    metavar="ARMS",
    callback=options.make_list_parser(),
    help="Control arms: any of raw, random and tails.",
)
@click.option(
    "--rows", "row_paths", multiple=True, metavar="FILE", help="Custom training rows for another control arm."
)
@click.option(
    "--add-rows", "added_row_paths", multiple=True, metavar="FILE", help="Custom rows to train into the saved model."
)
@click.option(
    "--other",
    "other_paths",
    multiple=True,
    metavar="INPUT",
    help="Unrelated text, on which loss measures forgetting. Default: bundled paragraphs.",
)
@click.option("--lora", type=int, metavar="RANK", help="Train, save and merge a LoRA adapter. Default: full matrices.")
@click.option(
    "--dtype",
    type=click.Choice(["auto", "float32", "bfloat16"]),
    default="auto",
    help="Dtype of the base weights in memory. auto is bfloat16 for LoRA on a CUDA GPU, and otherwise float32.",
)
@click.option("--load-in-4bit", is_flag=True, help="With --lora, quantize the base weights to 4 bits (QLoRA).")
@click.option("--learning-rate", type=float, help="Default: derived from the model's hidden size and weight scale.")
@click.option("--batch-tokens", default=768, help="Tokens per optimizer step on each device.")
@click.option("--dry-run", is_flag=True, help="Time a few steps, and print the facts, tokens, memory and time.")
@options.combine_options(options.read_options, options.segmenter_options, options.seed)
@click.option("--device", default="auto", help="auto, cpu, mps, cuda or cuda:N. auto selects CUDA if it is available.")
@options.make_output_directory_option(help="Output directory. It is required, except with --dry-run.")
def teach(
    inputs: Sequence[str],
    model: str,
    tokens: int | None,
    question_paths: Sequence[str],
    unanswerable_paths: Sequence[str],
    abstain: bool,
    full_sentences: bool,
    compare_with_ask: bool,
    controls: Sequence[str],
    row_paths: Sequence[str],
    added_row_paths: Sequence[str],
    other_paths: Sequence[str],
    lora: int | None,
    dtype: str,
    load_in_4bit: bool,
    learning_rate: float | None,
    batch_tokens: int,
    dry_run: bool,
    field: Fields | None,
    read_config: ReadConfig,
    segmenter_config: options.SegmenterOptions,
    seed: int,
    device: str,
    output: Path | None,
) -> None:
    """Fine-tune a chat model on documents, and evaluate it closed-book. Rerun the same command to resume."""
    if output is None and not dry_run:
        raise click.UsageError("Missing option '-o' / '--output'.")
    require_extra("experiments")
    from sentwise.evaluation.answers import read_questions
    from sentwise.experiments.teach.custom_rows import read_custom_rows
    from sentwise.experiments.teach.unanswerable import read_unanswerable_questions

    encoding = read_config.encoding
    with report_counts(None if dry_run else output, read_config.on_error) as (on_error, _):
        documents = list(
            read_documents(
                inputs,
                field=field or "text",
                tables=True,
                follow_symlinks=read_config.follow_symlinks,
                format=read_config.format,
                exclude=read_config.exclude,
                encoding=encoding,
                on_error=on_error,
            )
        )
        questions = read_questions(question_paths, encoding=encoding, on_error=on_error) if question_paths else []
        unanswerable = []
        if unanswerable_paths:
            unanswerable = read_unanswerable_questions(unanswerable_paths, encoding=encoding, on_error=on_error)
        rows = read_custom_rows(row_paths, encoding=encoding, on_error=on_error) if row_paths else []
        added_rows = read_custom_rows(added_row_paths, encoding=encoding, on_error=on_error) if added_row_paths else []
        other_documents = read_documents(other_paths, encoding=encoding, on_error=on_error) if other_paths else ()
        other_texts = [document.text for document in other_documents]
        segmenter = segmenter_config.load_segmenter()

        # Importing torch takes seconds, so invalid inputs are reported first.
        from sentwise.experiments.teach import run
        from sentwise.experiments.teach.config import Teaching
        from sentwise.experiments.teach.report import format_results

        config = Teaching(
            model=model,
            tokens=tokens,
            controls=controls,
            abstain=abstain,
            full_sentences=full_sentences,
            compare_with_ask=compare_with_ask,
            lora=lora,
            dtype=dtype,
            load_in_4bit=load_in_4bit,
            learning_rate=learning_rate,
            batch_tokens=batch_tokens,
            seed=seed,
            device=device,
        )
        if dry_run or output is None:
            from sentwise.experiments.teach.dry_run import estimate_run, format_estimate

            estimate = estimate_run(documents, config, rows=rows, added_rows=added_rows, segmenter=segmenter)
            click.echo(format_estimate(estimate))
            return
        results = run.teach(
            documents,
            output,
            config,
            questions=questions,
            unanswerable=unanswerable,
            other=other_texts,
            rows=rows,
            added_rows=added_rows,
            segmenter=segmenter,
        )
        click.echo(format_results(results))
    click.echo(f"saved the fine-tuned model to {output}: see {output / 'report.html'}", err=True)


COMMANDS = (teach,)
