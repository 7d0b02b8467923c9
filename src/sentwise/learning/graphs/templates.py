"""Verbalization templates: their syntax, the bundled set, template files, and a fallback from the relation's name."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.facts.tails import strip_closing_punctuation
from sentwise.io.formats.parsing import InvalidRecordError
from sentwise.io.readers import ColumnSpec, Reader, Record, find_field
from sentwise.io.storage.sources import Inputs, find_sources
from sentwise.learning.graphs.fields import COLUMN_ALIASES, parse_phrase
from sentwise.learning.graphs.inflection import PHRASE_FORMS

# Matches [X], [Y], a slot with a form such as [Y:verb], and a slot with leading tail words such as [to Y:verb].
SLOT_PATTERN = re.compile(r"\[(?P<leading_words>(?:[a-z]+ )*)(?P<variable>[XYxy])(?::(?P<form>\w+))?\]")
_FINITE_VERB = re.compile(r"are|were|had|have|may|can|must|will|should|could|might|\w*[^su]s")
_AUXILIARY_VERBS = frozenset({"is", "has", "may", "can"})
_PREPOSITIONS = frozenset({"of", "in", "on", "at", "by", "for", "from", "with", "to", "as"})

type Templates = Mapping[str, Sequence[str]]


@cache
def normalize_relation(relation: str) -> str:
    """Return the lookup key of `relation`, which is the same for `UsedFor`, `used_for` and `/r/UsedFor`."""
    return re.sub(r"[\W_]+", "", _get_local_name(relation)).lower()


def _get_local_name(relation: str) -> str:
    """Return the last segment of `relation` if it is a URI, and `relation` itself otherwise."""
    return re.split(r"[/#]", relation.rstrip("/"))[-1] if re.match(r"/r/|https?://", relation) else relation


def find_template_error(template: str) -> str | None:
    """Return an error message if `template` is invalid, and None otherwise."""
    slots = list(SLOT_PATTERN.finditer(template))
    variables = [slot["variable"].upper() for slot in slots]
    if "X" not in variables or variables.count("Y") != 1:
        return f"a template requires [X] and exactly one [Y], as in '[X] is used for [Y]', got {template!r}"
    has_trailing_text = bool(strip_closing_punctuation(template[slots[-1].end() :]))
    if variables[-1] != "Y" or has_trailing_text or template[slots[-1].start() - 1] != " ":
        return f"a tail is a suffix, so [Y] must end the template and follow a space, got {template!r}"
    for slot in slots:
        if slot["form"] and slot["form"] not in PHRASE_FORMS:
            return f"unknown form '{slot['form']}' in {template!r}: choose from {', '.join(PHRASE_FORMS)}"
    return None


def derive_template(relation: str) -> str:
    """Derive a template from the name `relation`.

    `may_treat` gives "[X] may treat [Y]", `capitalOf` "[X] is capital of [Y]", and `color` "The color of [X] is [Y]".
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", _get_local_name(relation)).lower().split()
    if not words:
        raise SentwiseError(f"relation {relation!r} has no words to derive a template from: provide a template for it")
    if not _FINITE_VERB.fullmatch(words[0]):
        if words[-1] in _PREPOSITIONS:
            words.insert(0, "is")
        elif not words[0].endswith("ed") and _AUXILIARY_VERBS.isdisjoint(words):
            return f"The {' '.join(words)} of [X] is [Y]"
    return f"[X] {' '.join(words)} [Y]"


def parse_template_groups(text: str) -> dict[str, list[str]]:
    """Parse `text` in the bundled file's format: a line of relation names, followed by their indented templates."""
    templates = defaultdict(list)
    relations: list[str] = []
    for line in text.splitlines():
        if line.startswith(" "):
            for relation in relations:
                templates[normalize_relation(relation)].append(line.strip())
        elif not line.startswith("#"):
            relations = line.split()
    return dict(templates)


@cache
def load_bundled_templates() -> Templates:
    """Return the templates for ATOMIC 2020 and ConceptNet, keyed by normalized relation."""
    return parse_template_groups(Path(__file__).with_name("templates.txt").read_text("utf-8"))


def read_templates(inputs: Inputs, *, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Return templates by relation.

    Args:
        inputs: Tables, JSON objects, or text files with lines such as `UsedFor: [X] is used for [Y]`.
        encoding: The text encoding of the files.
    """
    columns = ColumnSpec(_is_template_header, "'relation' and 'template' columns", ["relation", "template"])
    templates = defaultdict(list)
    for source in find_sources(inputs, include_converted=False):
        for pairs in Reader(source, columns, encoding=encoding, by_line=True).read_records(_parse_template_record):
            for relation, template in pairs:
                templates[relation].append(template)
    if not templates:
        raise SentwiseError(f"no templates in {inputs}")
    return dict(templates)


def _is_template_header(cells: list[str]) -> bool:
    has_relation_column = not set(cells).isdisjoint(COLUMN_ALIASES["relation"])
    return has_relation_column and len(cells) > 1 and "[x" not in "".join(cells)


def _parse_template_record(record: Record) -> list[tuple[str, str]]:
    """Return the (relation, template) pairs in `record`. A table row may have invalid templates if one is valid."""
    value = record.value
    if isinstance(value, str):
        if value.lstrip().startswith("#"):
            return []
        relation, *remainder = re.split(r"\s*[\t:=,]\s*", value.strip(), maxsplit=1)
        value = {relation: "".join(remainder)}
    if not isinstance(value, dict):
        raise InvalidRecordError(f"expected an object that maps relations to templates, got {type(value).__name__}")
    relation_field = find_field(value, COLUMN_ALIASES["relation"])
    if relation_field:  # Every cell with a slot is a template of the row's relation.
        cells = [cell for name, cell in value.items() if name != relation_field and "[x" in str(cell).lower()]
        relation_cells = [(value[relation_field], cell) for cell in cells or [""]]
    else:
        relation_cells = list(value.items())
    pairs = [
        (parse_phrase(relation), " ".join(str(template).split()))
        for relation, cell in relation_cells
        for template in (cell if isinstance(cell, list) else [cell])
    ]
    errors = [error for _, template in pairs if (error := find_template_error(template))]
    valid_pairs = [(relation, template) for relation, template in pairs if not find_template_error(template)]
    if errors and not (relation_field and valid_pairs):
        raise InvalidRecordError(errors[0])
    return valid_pairs
