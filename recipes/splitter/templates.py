"""Thousands of templates combined from parts, so that the student does not overfit to the bundled templates."""

import random
from itertools import product
from pathlib import Path

from recipes.data import load_atomic_triples
from recipes.splitter.sources import prepare_examples
from sentwise.facts.examples import Example
from sentwise.learning.graphs.templates import load_bundled_templates, normalize_relation, parse_template_groups
from sentwise.learning.graphs.verbalize import fill_template

# ATOMIC's social relations, by the subject group and the predicate group of frames.txt that express them.
_SOCIAL_RELATIONS = {
    ("self", "action"): "xIntent xNeed xWant xEffect",
    ("others", "action"): "oWant oEffect",
    ("self", "state"): "xReact xAttr",
    ("others", "state"): "oReact",
}
_COMBINED_TEMPLATE_PROBABILITY = 0.75
# The probability that "PersonX" is not replaced by a name, as is common in custom verbalizers.
_KEEP_PLACEHOLDER_PROBABILITY = 0.2


def build_combined_templates() -> dict[str, list[str]]:
    """Return the templates that frames.txt defines, by relation."""
    groups = parse_template_groups(Path(__file__).with_name("frames.txt").read_text("utf-8"))
    templates = {name: "|".join(lines).split("|") for name, lines in groups.items()}
    for (subject, predicate), relations in _SOCIAL_RELATIONS.items():
        combinations = list(map(" ".join, product(templates["event"], templates[subject], templates[predicate])))
        templates |= dict.fromkeys(map(normalize_relation, relations.split()), combinations)
    return templates


def sample_template_examples(data_directory: Path, triple_count: int, seed: int) -> list[Example]:
    """Verbalize `triple_count` random training triples, each with a combined or a bundled template."""
    rng = random.Random(seed)
    combined_templates = build_combined_templates()
    bundled_templates = load_bundled_templates()
    examples = []
    for head, relation, tail in rng.sample(load_atomic_triples(data_directory, "train_sample.tsv.gz"), triple_count):
        templates = combined_templates if rng.random() < _COMBINED_TEMPLATE_PROBABILITY else bundled_templates
        template = rng.choice(templates[normalize_relation(relation)])
        use_names = rng.random() > _KEEP_PLACEHOLDER_PROBABILITY
        if example := fill_template(template, head, tail, rng, use_names=use_names):
            examples.append(example)
    return prepare_examples(data_directory, examples)
