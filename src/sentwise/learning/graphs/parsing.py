"""Parsing the records of a graph file into triples and labelled sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from sentwise.facts.examples import Example, build_example, parse_surface_text
from sentwise.io.documents import require_field, require_text_field
from sentwise.io.formats.parsing import InvalidRecordError, parse_string_list
from sentwise.io.formats.tables import normalize_name, strip_trailing_blank_cells
from sentwise.io.readers import Record, find_field
from sentwise.learning.graphs.fields import COLUMN_ALIASES, parse_phrase
from sentwise.learning.graphs.verbalize import Triple

# ConceptNet's dump has the extension .csv, but is tab-separated with no header and no quoting. Each line starts with
# the URI of an assertion.
ASSERTION_PREFIX = "/a/[/r/"
COLUMN_OPTIONS = "--head, --relation and --tail"

_ASSERTION_COLUMN_COUNT = 5
_TRIPLE_COLUMN_COUNT = 3
_SURFACE_ALIASES = ("surface", "surfacetext", "surface_text")
_KNOWN_COLUMN_NAMES = {"id", "weight", "score", "dataset", "uri", *_SURFACE_ALIASES, *chain(*COLUMN_ALIASES.values())}


@dataclass(frozen=True)
class GraphRecordParser:
    """Recognizes the header and parses the records of a graph file.

    Attributes:
        column_aliases: The accepted names of the head, relation and tail columns, in that order.
        has_custom_names: Whether the user named any column. If so, table rows are always parsed as triples.
    """

    column_aliases: list[tuple[str, ...]]
    has_custom_names: bool

    def is_header(self, cells: list[str]) -> bool:
        """Return whether the normalized `cells` name the columns of triples or of labelled sentences."""
        names = set(cells)
        if all(not names.isdisjoint(map(normalize_name, aliases)) for aliases in self.column_aliases):
            return True
        if self.has_custom_names:
            return False
        if {"sentence", "tail"} <= names:
            return True
        if names.isdisjoint(_SURFACE_ALIASES):
            return False
        # "surface" may also be the head or the tail of a triple in a file without a header.
        return len(strip_trailing_blank_cells(cells)) != _TRIPLE_COLUMN_COUNT or cells[1] in _KNOWN_COLUMN_NAMES

    def parse_record(self, record: Record) -> Sequence[Triple | Example | None]:
        """Return the triples or the sentence in `record`. None stands for a surface text without a valid tail."""
        value = record.value
        if isinstance(value, str):
            is_assertion = value.startswith(ASSERTION_PREFIX)
            if "[[" in value and not is_assertion:
                return [parse_surface_text(value)]
            value = value.rstrip("\r\n").split("\t")
            if is_assertion and len(value) == _ASSERTION_COLUMN_COUNT:
                return _parse_english_assertion(value)
        if isinstance(value, list):
            if len(value) != _TRIPLE_COLUMN_COUNT:
                raise InvalidRecordError(f"expected a head, a relation and a tail, got {len(value)} values")
            value = {aliases[0]: cell for aliases, cell in zip(self.column_aliases, value, strict=True)}
        if isinstance(value, dict) and not self.has_custom_names:
            if (key := find_field(value, _SURFACE_ALIASES)) and value[key]:
                return [parse_surface_text(require_text_field(value, _SURFACE_ALIASES))]
            if find_field(value, ("sentence",)) and (key := find_field(value, ("tail", "tails"))):
                return [_parse_labelled_sentence(require_text_field(value, ("sentence",)), value[key])]
        head, relation, tails = (
            value[require_field(value, aliases, COLUMN_OPTIONS)] for aliases in self.column_aliases
        )
        if not parse_phrase(relation):
            raise InvalidRecordError(f"relation must be a non-empty string, got {relation!r}")
        return [Triple(parse_phrase(head), parse_phrase(relation), tail) for tail in _parse_tails(tails)]


def _parse_english_assertion(cells: list[str]) -> list[Triple]:
    """Return the triple in the `cells` of a ConceptNet assertion, or no triple if a concept is not English."""
    _, relation, head, tail, _ = cells
    is_english = head.startswith("/c/en/") and tail.startswith("/c/en/")
    return [Triple(parse_phrase(head), relation, parse_phrase(tail))] if is_english else []


def _parse_labelled_sentence(sentence: str, tail_cell: object) -> Example:
    """Return `sentence` labelled with `tail_cell`, or with its first item if it is a list."""
    if isinstance(tail_cell, list):
        tail_cell = tail_cell[0] if tail_cell else None
    tail = parse_phrase(tail_cell)
    example = build_example(sentence, tail)
    if example is None:
        raise InvalidRecordError(f"tail {tail!r} is not a whole-word suffix of the sentence")
    return example


def _parse_tails(cell: object) -> list[str]:
    """Return the tails in `cell`: a list, a list literal, or a string separated by `|` or `||`."""
    if isinstance(cell, str) and (items := parse_string_list(cell)) is not None:
        cell = items
    tails = cell if isinstance(cell, list) else re.split(r"\|+", parse_phrase(cell))
    return [parse_phrase(tail) for tail in tails]
