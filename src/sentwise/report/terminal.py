"""Formatting of facts for a terminal."""

import os
import re
from collections.abc import Iterable, Iterator

import click

from sentwise.highlighting import compute_highlight_segments
from sentwise.records import Fact

# Control characters in the input text are replaced, so that the terminal does not interpret them.
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def format_fact_lines(facts: Iterable[Fact]) -> Iterator[str]:
    """Yield a line for each of `facts`: its confidence, its prefix, "|" and its tail. Spans are underlined."""
    for fact in facts:
        line = click.style("  - " if fact.tail is None else f"{fact.confidence:.2f}", dim=True) + "  "
        has_separator = False
        for text, in_tail, in_span in compute_highlight_segments(fact):
            if in_tail and not has_separator:
                line += click.style("| ", dim=True)
                has_separator = True
            text = _CONTROL_CHARACTER_PATTERN.sub(" ", text)
            if in_tail or in_span:
                text = click.style(text, fg="green" if in_tail else None, underline=in_span or None)
            line += text
        yield (click.unstyle(line) if os.environ.get("NO_COLOR") else line) + "\n"
