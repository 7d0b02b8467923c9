import random

import pytest

from sentwise.errors import SentwiseError
from sentwise.facts.examples import parse_surface_text
from sentwise.learning.graphs import read_graph
from sentwise.learning.graphs.templates import (
    find_template_error,
    load_bundled_templates,
    normalize_relation,
    read_templates,
)
from sentwise.learning.graphs.verbalize import Triple, fill_template, verbalize_triples

ATOMIC_RELATIONS = (
    "xIntent xNeed xWant oWant xEffect oEffect xReact oReact xAttr xReason isAfter isBefore isFilledBy HinderedBy "
    "HasSubEvent Causes ObjectUse AtLocation MadeUpOf HasProperty CapableOf Desires NotDesires"
).split()
EXPECTED_TRIPLES = [Triple("owl", "CapableOf", "fly"), Triple("owl", "IsA", "bird")]


def test_each_relation_has_multiple_valid_templates():
    templates = load_bundled_templates()
    relations = [*ATOMIC_RELATIONS, "UsedFor", "IsA", "PartOf"]
    assert all(len(templates[normalize_relation(relation)]) >= 3 for relation in relations)
    assert not any(find_template_error(template) for group in templates.values() for template in group)


def test_fill_template_replaces_placeholders():
    template = "When [X:clause], PersonX:he intends [to Y:verb]"
    example = fill_template(template, "PersonX lends PersonY ___", "to help", random.Random(0))
    assert example.sentence.endswith((" something, he intends to help.", " something, she intends to help."))
    assert "Person" not in example.sentence
    assert example.tail == "to help"


def test_verbalize_skips_null_tail_and_derives_missing_template(caplog):
    triples = [Triple("PersonX runs", "xWant", "none"), Triple("aspirin", "may_treat", "pain")]
    examples = list(verbalize_triples(triples))
    assert [(example.prefix, example.tail) for example in examples] == [("Aspirin may treat", "pain")]
    assert "no template for 'may_treat'" in caplog.text


def test_parse_surface_text_requires_suffix_span():
    assert parse_surface_text("*[[A saw]] is kept in a [[shed]].").tail == "a shed"
    assert parse_surface_text("[[Saws]] and [[axes]] are tools") is None


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("g.tsv", "owl\tCapableOf\tfly\n\nowl\tIsA\tbird\n"),
        ("g.csv", "My graph\nowl;CapableOf;fly\nowl;IsA;bird\n"),
        ("g.csv", "Object,Subject,Predicate\nfly,owl,CapableOf\nbird,owl,IsA\n"),
        ("g.jsonl", '{"head": "owl", "relation": "CapableOf", "tail": ["fly"]}\n["owl", "IsA", "bird"]\n'),
    ],
)
def test_read_graph_formats(tmp_path, file_name, content):
    (tmp_path / file_name).write_text(content)
    assert read_graph(tmp_path / file_name).triples == EXPECTED_TRIPLES


def test_read_graph_requires_column_names_for_wide_table(tmp_path):
    path = tmp_path / "g.csv"
    path.write_text("n,drug,how,uses\n1,aspirin,treats,\"['pain', 'fever']\"\n2,zinc,treats,colds || rashes\n")
    with pytest.raises(SentwiseError, match="--head, --relation and --tail"):
        read_graph(path)
    tails = [triple.tail for triple in read_graph(path, head="drug", relation="how", tail="uses").triples]
    assert tails == ["pain", "fever", "colds", "rashes"]


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("t.txt", "# Mine\neats: [X] feeds on [Y]\n"),
        ("t.tsv", "eats\t[X] feeds on [Y]\n"),
        ("t.csv", "Relation,Template\neats,[X] feeds on [Y]\n"),
        ("t.json", '{"eats": ["[X] feeds on [Y]"]}'),
    ],
)
def test_read_templates_formats(tmp_path, file_name, content):
    (tmp_path / file_name).write_text(content)
    assert read_templates(tmp_path / file_name) == {"eats": ["[X] feeds on [Y]"]}


def test_read_templates_rejects_non_suffix_tail(tmp_path):
    (tmp_path / "t.txt").write_text("eats: [Y] feeds [X]\n")
    with pytest.raises(SentwiseError, match=r"line 1: a tail is a suffix"):
        read_templates(tmp_path / "t.txt")
