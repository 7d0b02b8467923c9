"""The index and ask commands."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sentwise.cli import options
from sentwise.cli.reporting import report_counts
from sentwise.errors import SentwiseError, escape_control_characters, require_extra
from sentwise.io.documents import Fields
from sentwise.io.storage.sources import find_sources
from sentwise.io.writers import Output, open_output, resolve_output_format, write_rows
from sentwise.jobs.outputs import protect_inputs
from sentwise.jobs.runner import ReadConfig

if TYPE_CHECKING:
    from sentwise.lm.inference.types import Backend
    from sentwise.retrieval.index import FactIndex
    from sentwise.retrieval.records import Answer

_GENERATION_BATCH_SIZE = 32


@dataclass(frozen=True, kw_only=True)
class AnswerOptions:
    """The values of `_answer_options`."""

    min_confidence: float | None
    model: str | None
    endpoint: str | None
    api_key_env: str | None
    max_tokens: int
    device: str

    def open_backend(self) -> Backend | None:
        """Return the chat model that words the answers, or None if no option names one."""
        if self.model is None:
            if self.endpoint:
                raise click.UsageError("--endpoint requires --model, the name of the model at that server")
            return None
        if not self.endpoint:
            require_extra("experiments", "--model without --endpoint")
        from sentwise.lm.inference.backends import BackendConfig, open_backend

        config = BackendConfig(
            model=self.model, chat=True, device=self.device, endpoint=self.endpoint, api_key_env=self.api_key_env
        )
        return open_backend(config)

    def iter_answers(
        self, index: FactIndex, backend: Backend | None, questions: Iterable[str]
    ) -> Iterator[tuple[Answer, str | None]]:
        """Yield the answer of `index` to each of `questions`, with its wording by `backend` if there is one."""
        answers = index.answer_many(questions, min_confidence=self.min_confidence)
        if backend is None:
            yield from ((answer, None) for answer in answers)
            return
        from sentwise.retrieval.generation import generate_responses

        for batch in batched(answers, _GENERATION_BATCH_SIZE, strict=False):
            yield from zip(batch, generate_responses(backend, batch, max_new_tokens=self.max_tokens), strict=True)


_embedding_model = click.option(
    "--embedding-model",
    default="auto",
    metavar="NAME",
    callback=lambda _context, _option, name: None if name.lower() == "none" else name,
    help="Hugging Face name or directory of a static embedding model, or none for lexical retrieval with no download. "
    "auto is the model of an existing index, or else minishlab/potion-retrieval-32M.",
)
_answer_options = options.group_options(
    "answer_options",
    AnswerOptions,
    click.option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        metavar="P",
        help="Abstain if the best answer has a lower confidence. 0 always answers. Default: a tuned threshold.",
    ),
    click.option("--model", help="Chat model that words each answer: a directory, or a name on the Hub or --endpoint."),
    click.option("--endpoint", metavar="URL", help="URL of an OpenAI-compatible server."),
    click.option("--api-key-env", metavar="NAME", help="Environment variable with the API key of --endpoint."),
    click.option("--max-tokens", type=click.IntRange(1), default=256, help="Token limit of a chat model's response."),
    options.device,
)
_document_options = options.combine_options(_embedding_model, options.read_options, options.segmenter_options)


@click.command("index")
@options.inputs
@click.option("-o", "--output", type=options.LOCAL_PATH, required=True, metavar="DIR", help="Index directory.")
@_document_options
def index_command(
    inputs: Sequence[str],
    output: Path,
    embedding_model: str | None,
    field: Fields | None,
    read_config: ReadConfig,
    segmenter_config: options.SegmenterOptions,
) -> None:
    """Index the facts of documents for ask, or update an index.

    The index then holds exactly the documents in INPUT: any other is removed from it.
    """
    from sentwise.jobs.ask import index_inputs

    with report_counts(output, read_config.on_error) as (on_error, counts):
        index = index_inputs(
            inputs,
            output,
            field=field or "text",
            read_config=read_config,
            on_error=on_error,
            embedding_model=embedding_model,
            segmenter=segmenter_config.load_segmenter(),
        )
        counts.update(documents=index.document_count, statements=index.statement_count)
        counts.update(index.update_counts._asdict() if index.update_counts else {})


@click.command()
@options.inputs
@click.option("-q", "--question", metavar="TEXT", help="The question. Without a question, ask prompts for them.")
@click.option(
    "--questions",
    "question_paths",
    multiple=True,
    metavar="FILE",
    help="Questions, one per line or in a question field. With an answer field, scores are printed.",
)
@options.combine_options(options.output_file, _answer_options, _document_options)
def ask(
    inputs: Sequence[str],
    question: str | None,
    question_paths: Sequence[str],
    output: Output,
    answer_options: AnswerOptions,
    embedding_model: str | None,
    field: Fields | None,
    read_config: ReadConfig,
    segmenter_config: options.SegmenterOptions,
) -> None:
    """Answer questions from documents or an index, and cite the sources.

    With --questions or -o, write one row per question.
    """
    from sentwise.evaluation.open_book import OpenBookQuestion, OpenBookScores, read_open_book_questions
    from sentwise.jobs.ask import ANSWER_SCHEMA, build_answer_row, find_index_directory, index_inputs
    from sentwise.retrieval.index import FactIndex
    from sentwise.retrieval.query import validate_query

    writes_rows = bool(question_paths) or output is not None
    _validate_question_options(inputs, question, question_paths, output)
    output_format = resolve_output_format(output)
    scores = OpenBookScores()
    with report_counts(output, read_config.on_error) as (on_error, counts):
        questions = [] if question is None else [OpenBookQuestion(validate_query(question))]
        if question_paths:
            questions = read_open_book_questions(question_paths, encoding=read_config.encoding, on_error=on_error)
        directory = find_index_directory(inputs)
        question_sources = find_sources([path for path in question_paths if Path(path).is_file()])
        protect_inputs(output, question_sources, model_paths=inputs if directory else ())
        backend = answer_options.open_backend()
        if directory:
            index = FactIndex.load(directory, embedding_model=embedding_model)
        else:
            index = index_inputs(
                inputs,
                None,
                field=field or "text",
                read_config=read_config,
                on_error=on_error,
                embedding_model=embedding_model,
                segmenter=segmenter_config.load_segmenter(),
                output=output,
            )
        if not writes_rows:
            _print_answers(index, backend, answer_options, question)
            return

        def iter_rows() -> Iterator[dict[str, object]]:
            results = answer_options.iter_answers(index, backend, (item.question for item in questions))
            for item, (answer, response) in zip(questions, results, strict=True):
                scores.add_answer(item, answer, index)
                counts.update(["questions", "abstentions"] if answer.answer is None else ["questions"])
                yield build_answer_row(answer, response)

        with open_output(output) as stream:
            write_rows(stream, iter_rows(), output_format, ANSWER_SCHEMA)
    for line in scores.format_lines():
        click.echo(line, err=True)


def _validate_question_options(
    inputs: Sequence[str], question: str | None, question_paths: Sequence[str], output: Output
) -> None:
    if question is not None and question_paths:
        raise click.UsageError("pass either --question or --questions, not both")
    is_interactive = question is None and not question_paths
    if is_interactive and output is not None:
        raise click.UsageError("-o requires --question or --questions")
    if "-" in inputs and (is_interactive or "-" in question_paths):
        raise click.UsageError("standard input cannot have both the documents and the questions")


def _print_answers(
    index: FactIndex, backend: Backend | None, answer_options: AnswerOptions, question: str | None
) -> None:
    """Print the answer to `question`, or if it is None, to each line of standard input."""
    from sentwise.report.answers import format_answer

    def print_answer(text: str) -> None:
        [(answer, response)] = answer_options.iter_answers(index, backend, [text])
        click.echo(format_answer(answer, response))

    if question is not None:
        print_answer(question)
        return
    for line in _iter_typed_lines():
        try:
            print_answer(line)
        except SentwiseError as error:
            if not sys.stdin.isatty():
                raise
            click.echo(escape_control_characters(f"sentwise: {error}"), err=True)
        click.echo()


def _iter_typed_lines() -> Iterator[str]:
    """Yield the non-blank lines of standard input. A terminal gets a prompt, with line editing and history."""
    is_terminal = sys.stdin.isatty()
    if is_terminal:
        with suppress(ImportError):  # Windows has no readline.
            import readline  # noqa: F401

        click.echo("Type a question, or Ctrl-D to exit.", err=True)
    with suppress(EOFError):
        while True:
            if (line := input("? " if is_terminal else "")).strip():
                yield line


COMMANDS = (index_command, ask)
