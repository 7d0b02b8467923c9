"""Verbalization: filling a template with a triple gives a sentence whose tail offset is known."""

import logging
import random
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.facts.examples import Example
from sentwise.facts.tails import strip_closing_punctuation
from sentwise.learning.graphs.inflection import PHRASE_FORMS, is_plural, pluralize_verb, replace_placeholders
from sentwise.learning.graphs.templates import (
    SLOT_PATTERN,
    Templates,
    derive_template,
    find_template_error,
    load_bundled_templates,
    normalize_relation,
)

logger = logging.getLogger(__name__)

_VERB_AFTER_HEAD = re.compile(r"((?:^|, |What |that )\[X:noun\] (?:often |usually |never )?)(\w+s)\b")
_PRONOUN_ANNOTATION = re.compile(r"(?<=Person[XYZ]):(?:he|him)\b")
# A sentinel that tracks the start of the tail through the text substitutions.
_TAIL_MARKER = "\0"
_NULL_VALUES = frozenset({"", "none", "n/a", "nan", "null"})


class Triple(NamedTuple):
    """One edge of a knowledge graph."""

    head: str
    relation: str
    tail: str


def build_prompt(head: str, relation: str) -> str:
    """Return the text before the tail in the first template of `relation`, with `head` inserted verbatim."""
    template = load_bundled_templates().get(normalize_relation(relation), [derive_template(relation)])[0]
    tail_slot = list(SLOT_PATTERN.finditer(template))[-1]
    prefix = _PRONOUN_ANNOTATION.sub("", template[: tail_slot.start()])
    return SLOT_PATTERN.sub(lambda _: head, prefix).strip()


def fill_template(template: str, head: str, tail: str, rng: random.Random, *, use_names: bool = True) -> Example | None:
    """Return the sentence for one triple, or None if `head` is empty or `tail` is a null value such as "none".

    Args:
        template: A valid template.
        head: The phrase for the [X] slots.
        tail: The phrase for the [Y] slot.
        rng: The random generator for person names.
        use_names: Whether to replace placeholders such as PersonX and "___".
    """
    head = _normalize_phrase(head)
    tail = strip_closing_punctuation(_normalize_phrase(tail)).rstrip(",;: ")
    if not head or tail.lower() in _NULL_VALUES or not any(map(str.isalnum, tail)):
        return None

    def fill_slot(slot: re.Match[str]) -> str:
        is_tail = slot["variable"] in "Yy"
        phrase = tail if is_tail else head
        if slot["form"]:
            phrase = PHRASE_FORMS[slot["form"]](phrase.rstrip(".") or phrase)
        phrase = slot["leading_words"] + phrase.removeprefix(slot["leading_words"])
        return _TAIL_MARKER + phrase if is_tail else phrase

    if is_plural(head):
        template = _VERB_AFTER_HEAD.sub(lambda match: match[1] + pluralize_verb(match[2]), template)
    text = SLOT_PATTERN.sub(fill_slot, strip_closing_punctuation(template))
    text = replace_placeholders(text, rng) if use_names else _PRONOUN_ANNOTATION.sub("", text)
    prefix, _, suffix = text.partition(_TAIL_MARKER)
    if prefix.split()[0].islower():
        prefix = prefix[0].upper() + prefix[1:]
    if not suffix.endswith("."):
        suffix += "."
    return Example(prefix + suffix, len(prefix))


def _normalize_phrase(phrase: str) -> str:
    return " ".join(phrase.replace(_TAIL_MARKER, " ").split())


def verbalize_triples(
    triples: Iterable[Triple], templates: Templates | None = None, *, seed: int = 0
) -> Iterator[Example]:
    """Yield one sentence for each triple, from a randomly chosen template of its relation.

    Args:
        triples: The triples. Those with an empty head or a null tail are skipped and counted.
        templates: Templates by relation, which replace the bundled templates of those relations.
        seed: The seed for the choice of templates and person names.
    """
    custom_templates = templates or {}
    for template in chain.from_iterable(custom_templates.values()):
        if error := find_template_error(template):
            raise SentwiseError(error)
    templates_by_key = dict(load_bundled_templates())
    templates_by_key |= {normalize_relation(relation): group for relation, group in custom_templates.items()}
    rng = random.Random(seed)
    skipped_count = 0
    for head, relation, tail in triples:
        key = normalize_relation(relation)
        if key not in templates_by_key:
            template = derive_template(relation)
            templates_by_key[key] = [template]
            logger.warning("no template for '%s', so one is derived from the relation name: %s", relation, template)
        if example := fill_template(rng.choice(templates_by_key[key]), head, tail, rng):
            yield example
        else:
            skipped_count += 1
    if skipped_count:
        logger.info('skipped %d triples whose head or tail is empty or "none"', skipped_count)
