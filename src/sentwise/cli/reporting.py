"""The summary line that a command prints to standard error when it finishes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import click

from sentwise.errors import escape_control_characters
from sentwise.io.conversion.report import REMOVAL_COUNT_PREFIX, Removal
from sentwise.io.error_handlers import ErrorHandler
from sentwise.io.writers import Output
from sentwise.jobs.runner import track_records
from sentwise.plurals import format_count

_LABELS = {
    "windowed": "sentences longer than the model's window and processed in parts",
    "discarded": "answers discarded",
}
_PRINTED_WHEN_ZERO = ("documents", "facts", "rows")


def print_counts(counts: Mapping[str, int]) -> None:
    """Print `counts` on one line of standard error, with the counts of removed passages last."""
    phrases = [
        format_count(count, _LABELS.get(name, name))
        for name, count in sorted(counts.items(), key=lambda item: item[0].startswith(REMOVAL_COUNT_PREFIX))
        if count or name in _PRINTED_WHEN_ZERO
    ]
    if phrases:
        click.echo(escape_control_characters(", ".join(phrases)), err=True)


def print_removal(removal: Removal) -> None:
    """Print `removal` on one line of standard error."""
    click.echo(escape_control_characters(f"{removal.file_name}: removed ({removal.reason}): {removal.text}"), err=True)


@contextmanager
def report_counts(output: Output, on_error: str) -> Iterator[tuple[ErrorHandler, Counter[str]]]:
    """Yield the error handler and counter of `track_records(output, on_error)`, and print the counts on success."""
    with track_records(output, on_error) as (error_handler, counts):
        yield error_handler, counts
    print_counts(counts)
