"""The `compare`, `finetune` and `attention` commands."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentwise.cli import options
from sentwise.cli.reporting import report_counts
from sentwise.errors import require_extra
from sentwise.io.documents import Fields, read_documents
from sentwise.lm.inference.backends import DTYPES, LOCAL_BACKENDS
from sentwise.marking.messages import DELIMITER, PLACEMENTS

if TYPE_CHECKING:
    from sentwise.experiments.delimiters.attention.study import ModelAttention
    from sentwise.experiments.delimiters.compare import CompareConfig
    from sentwise.experiments.delimiters.finetune import FinetuneConfig


def _build_compare_config(**fields: Any) -> CompareConfig:
    require_extra("experiments")
    # tqdm reads this variable on import.
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_DISABLE", "1")
    from sentwise.experiments.delimiters.compare import CompareConfig

    return CompareConfig(**fields)


_compare_options = options.group_options(
    "config",
    _build_compare_config,
    click.option(
        "--model", multiple=True, required=True, help="Hub name, directory, or model name at the endpoint. Repeatable."
    ),
    click.option(
        "--tasks",
        required=True,
        callback=options.make_list_parser(),
        help="Comma-separated: gsm8k, drop, mmlu, math500, humaneval, lm-evaluation-harness tasks, or question files.",
    ),
    click.option("--limit", type=int, help="Maximum number of items per task. Default: all."),
    click.option(
        "--data",
        type=options.LOCAL_PATH,
        metavar="DIR",
        help="Load the five built-in tasks from this directory instead of the Hub.",
    ),
    click.option("--endpoint", metavar="URL", help="URL of an OpenAI-compatible server."),
    click.option(
        "--api-key-env",
        metavar="NAME",
        help="Environment variable with the API key. "
        "Default: OPENAI_API_KEY, sent only to OPENAI_BASE_URL, or to OpenAI if that is not set.",
    ),
    click.option(
        "--backend",
        type=click.Choice(list(LOCAL_BACKENDS)),
        default="transformers",
        help="Inference engine of a local model.",
    ),
    click.option(
        "--dtype",
        type=click.Choice(DTYPES),
        default="auto",
        help="auto selects the checkpoint's dtype, or float32 where that is faster.",
    ),
    click.option(
        "--chat/--no-chat", default=None, help="Send each prompt as a user message. Default: only to an endpoint."
    ),
    click.option(
        "--arms",
        default="plain,sentence,random",
        callback=options.make_list_parser(),
        help="Delimiter placements to compare. Also available: questions (not in exemplar answers), every, pause, "
        "trained (as finetune marked the model's chats).",
    ),
    click.option(
        "--delimiter",
        "delimiters",
        multiple=True,
        default=[DELIMITER],
        help="Delimiter string. Each repetition adds a sentence arm.",
    ),
    click.option("-k", "--k", default=16, help="Interval of the 'every' arm, in tokens, or words without a tokenizer."),
    click.option("--tokenizer", help="Tokenizer of the 'every' arm, for a model at an endpoint."),
    click.option("--shots", type=int, help="Number of few-shot exemplars. Default: set by the task."),
    click.option(
        "--max-tokens",
        type=int,
        help="Token limit of an answer, excluding delimiters and reasoning tokens. Default: set by the task.",
    ),
    click.option("--run-generated-code", is_flag=True, help="Let HumanEval execute generated code, with no sandbox."),
    click.option("--batch-size", default=8, help="Prompts per batch, or concurrent requests to an endpoint."),
    click.option("--timeout", default=300, help="Request timeout in seconds."),
    options.seed,
    options.device,
)


@click.command()
@_compare_options
@options.output_directory
def compare(config: CompareConfig, output: Path) -> None:
    """Evaluate a model with and without delimiters in its prompts.

    Writes results.json and report.html. Rerun the same command to resume.
    """
    from sentwise.experiments.delimiters.compare import compare as run_comparison
    from sentwise.experiments.delimiters.formatting import format_results

    click.echo(format_results(run_comparison(config, output)))
    click.echo(f"see {output / 'report.html'}", err=True)


def _build_finetune_config(**fields: Any) -> FinetuneConfig:
    require_extra("experiments")
    from sentwise.experiments.delimiters.finetune import FinetuneConfig

    return FinetuneConfig(**fields)


_finetune_options = options.group_options(
    "config",
    _build_finetune_config,
    click.option("--model", required=True, help="Hub name or directory of a model with a chat template."),
    click.option(
        "--placement",
        type=click.Choice(["plain", *PLACEMENTS]),
        default="sentence",
        help="Where to insert delimiters. plain and pause are the baselines.",
    ),
    options.delimiter,
    click.option(
        "--lora",
        type=int,
        metavar="RANK",
        help="Train LoRA adapters and the new token's embeddings, then merge them. Default: train all parameters.",
    ),
    click.option("--epochs", default=1, help="Number of training epochs."),
    click.option("--batch-size", default=4, help="Chats per device and forward pass."),
    click.option("--accumulate", default=4, help="Gradient accumulation steps."),
    click.option("--learning-rate", type=float, help="Peak learning rate. Default: 2e-5, or 2e-4 with LoRA."),
    click.option("--max-length", default=2048, help="Drop and count chats with more tokens than this before marking."),
    click.option("--limit", type=int, help="Maximum number of training chats."),
    click.option("--held-out", default=100, help="Number of evaluation chats, limited to a fifth of all chats."),
    options.seed,
    options.device,
)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="CHATS...")
@_finetune_options
@click.option("--field", default="messages", help="Field that contains the messages.")
@options.on_error
@options.output_directory
def finetune(inputs: tuple[str, ...], config: FinetuneConfig, field: str, on_error: str, output: Path) -> None:
    """Fine-tune a chat model with the delimiter as a new special token."""
    from sentwise.experiments.delimiters.finetune import finetune_files

    with report_counts(output, on_error) as (error_handler, _):
        report = finetune_files(inputs, output, config, field=field, on_error=error_handler)
        click.echo(json.dumps(report, indent=2))


@click.command()
@options.inputs
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    help="Hub name or directory. Repeat to compare a fine-tuned model with its base model.",
)
@click.option("--limit", default=100, help="Maximum number of texts.")
@click.option("--max-length", default=256, help="Truncate each text to this many tokens.")
@options.combine_options(options.delimiter, options.field, options.encoding, options.device, options.output_directory)
def attention(
    inputs: tuple[str, ...],
    models: tuple[str, ...],
    limit: int,
    max_length: int,
    delimiter: str,
    field: Fields | None,
    encoding: str,
    device: str,
    output: Path,
) -> None:
    """Measure attention to delimiters by layer, plot heat maps, and probe the delimiters' hidden states."""
    require_extra("experiments")
    from sentwise.experiments.delimiters.attention.study import analyze_attention

    texts = (document.text for document in read_documents(inputs, field=field or "text", encoding=encoding))
    report = analyze_attention(
        models, texts, output, delimiter=delimiter, limit=limit, max_length=max_length, device=device
    )
    for model_name, result in report["models"].items():
        click.echo(f"{model_name}: {_format_attention(result)}")


def _format_attention(result: ModelAttention) -> str:
    probe_summary = "too few sentences"
    if probe := result["probe"]:
        probe_summary = f"{max(probe['accuracy_by_layer']['delimiter']):.0%} at its best layer"
    return (
        f"attention to delimiters is {result['delimiter_to_other']} times other tokens, "
        f"{result['delimiter_to_full_stop']} times full stops; probe: {probe_summary}"
    )


COMMANDS = (compare, finetune, attention)
