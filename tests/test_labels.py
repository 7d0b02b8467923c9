"""Tests of MkDocs admonitions and tabs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise import Marker
from sentwise.boundaries.labels import find_body_end, parse_label

BODY = [
    ("prose", "`dry_run` is off."),
    ("prose", "- the first item"),
    ("table", "| a | b |"),
    ("code", "```sh\nls. Then\n\ncd\n```"),
    ("heading", "## Title"),
    ("prose", "port = 80 is the default."),
]
LINES = [
    "!!! note",
    '=== "A"',
    '???+ tip "B',
    "    ",
    "\t",
    "> ",
    "- ",
    "\n",
    "\n\n",
    "It is. So",
    "```",
    "\ufeff",
    "a|b",
]


def indent_lines(text, prefix):
    return "\n".join(prefix + line for line in text.split("\n"))


@pytest.mark.parametrize(
    ("label", "kind", "title"),
    [
        ("!!! warning", "warning", ""),
        ('!!! Note "Use `sudo`. Or not"', "note", "Use sudo. Or not"),
        ("!!! info inline end", "info", ""),
        ("!!! tip Unquoted title", "tip", "Unquoted title"),
        ("??? faq", "faq", ""),
        ('???+ "Why?"', "", "Why?"),
        ('=== "Linux"', "tab", "Linux"),
        ('===! "C++"', "tab", "C++"),
    ],
)
@pytest.mark.parametrize("prefix", ["", "> ", "    "])
def test_label_body_is_markdown(segmenter, label, kind, title, prefix):
    body = indent_lines("\n\n".join(text for _, text in BODY), "    ")
    text = "1. Step\n\n" + indent_lines(f"{label}\n\n{body}\n\nOutside.", prefix)
    units = [unit for unit in segmenter.segment(text) if unit.kind != "rule"]
    assert [unit.kind for unit in units] == ["prose", "markup", *(kind for kind, _ in BODY), "prose"]
    assert parse_label(units[1].text) == (kind, title)
    assert find_body_end(text, units, 1) == len(units) - 1


def test_nested_labels_end_at_their_own_indentation(segmenter):
    text = 'Text\n!!! note\n\t=== "A"\n\n\t\tone. Two.\n\n\t=== "B"\n\n\t\t    f(x)\n\n\tlast'
    units = segmenter.segment(text)
    assert [unit.kind for unit in units] == ["prose", "markup", "markup", "prose", "prose", "markup", "code", "prose"]
    assert [find_body_end(text, units, index) for index in (1, 2, 5)] == [8, 5, 7]


@pytest.mark.parametrize("text", ["!!! what a game\nYes it was.", "??? why", "!!! STOP !!!\n    Now.", "=== Title ==="])
def test_exclamations_are_not_labels(segmenter, text):
    assert {unit.kind for unit in segmenter.segment(text)} == {"prose"}


def test_other_markup_is_not_a_label():
    assert parse_label("<!-- !!! note -->") is None


def test_marker_leaves_labels_intact():
    assert Marker().mark("!!! note\n\n    It is off.") == "!!! note\n\n    It is off.<seg>"


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from(LINES), max_size=12).map("".join))
def test_stream_matches_segment_with_labels(segmenter, text):
    assert list(segmenter.stream().iterate(text)) == segmenter.segment(text)
