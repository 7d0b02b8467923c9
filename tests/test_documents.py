"""What all converted formats share: offsets, removal counts, limits and invalid files."""

import gzip

import pytest
from commands import invoke_cli, invoke_cli_jsonl
from conversion import convert_file
from hypothesis import given, settings
from hypothesis import strategies as st

from sentwise.errors import RecordError
from sentwise.io.conversion import rst
from sentwise.io.conversion.html import parsing
from sentwise.io.documents import read_documents

PAGE_WITH_REMOVALS = "<nav>Home</nav><p>A ticket costs <s>10</s> <s>12</s> 15 euros.</p>"
EXPECTED_COUNTS = "1 passage removed (navigation), 2 passages removed (struck text)"


def test_offsets_refer_to_the_output_of_convert(tmp_path):
    (tmp_path / "a.html").write_text("<p>Owls eat mice.</p><pre>x = 1</pre><p>Foxes eat <em>rabbits</em>.</p>")
    invoke_cli("convert", tmp_path / "a.html", "-o", tmp_path / "a.md")
    text = (tmp_path / "a.md").read_text()
    [row] = invoke_cli_jsonl("sentences", tmp_path / "a.html")
    prose = [text[unit["start"] : unit["end"]] for unit in row["sentences"] if unit["kind"] == "prose"]
    assert prose == ["Owls eat mice.", "Foxes eat rabbits."]


def test_each_line_is_a_document_with_by_line(tmp_path):
    (tmp_path / "a.html").write_text("<p>Owls eat mice.<p>Foxes eat rabbits.")
    documents = read_documents(tmp_path / "a.html", by_line=True)
    assert [(document.text, document.offset) for document in documents] == [
        ("Owls eat mice.", 0),
        ("Foxes eat rabbits.", 16),
    ]


def test_a_compressed_page_is_detected_by_its_content(tmp_path):
    assert convert_file(tmp_path, "page", gzip.compress(b"<!doctype html><p>Owls.")).text == "Owls."


@pytest.mark.parametrize("command", ["convert", "sentences", "chunk --size 50"])
def test_the_closing_counts_include_removals(tmp_path, command):
    (tmp_path / "a.html").write_text(PAGE_WITH_REMOVALS)
    stderr = invoke_cli(*command.split(), tmp_path / "a.html").stderr
    assert EXPECTED_COUNTS in stderr
    assert "Home" not in stderr


@pytest.mark.parametrize("name", ["a.html", "a.rst", "a.mdx", "a.srt"])
def test_an_empty_document_has_a_warning(tmp_path, name):
    assert convert_file(tmp_path, name, "") == ("", None, [], ["the converted document has no text"])


def test_convert_lists_removals(tmp_path):
    (tmp_path / "a.html").write_text(PAGE_WITH_REMOVALS)
    assert invoke_cli("convert", tmp_path / "a.html", "--list-removed").stderr.splitlines() == [
        f"{tmp_path / 'a.html'}: removed (navigation): Home",
        f"{tmp_path / 'a.html'}: removed (struck text): 10",
        f"{tmp_path / 'a.html'}: removed (struck text): 12",
        f"1 document, {EXPECTED_COUNTS}",
    ]


LIMIT_CASES = {
    "open elements": ("a.html", "<div>" * 30_000, "20,000 elements open at once"),
    "tags": ("a.html", "<p>" * 60_000, "50,000 tags"),
    "paragraph": ("a.rst", "a " * rst.MAX_PARAGRAPH_LENGTH, "200,000 characters in a paragraph"),
    "nesting": ("a.rst", "".join(f"{' ' * depth}a\n\n" for depth in range(400)), "nested too deeply"),
    "mdx nesting": ("a.mdx", f"{'> ' * 150}a", "100 levels of nesting"),
    "substitutions": ("a.rst", f"|a|\n\n.. |a| replace:: {'|a| ' * 9}{'b' * 9000}", "substituted characters"),
}


@pytest.mark.parametrize(("name", "content", "message"), LIMIT_CASES.values(), ids=LIMIT_CASES)
def test_limits(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(parsing, "MAX_TAG_COUNT", 50_000)
    with pytest.raises(RecordError, match=message):
        convert_file(tmp_path, name, content)


MARKUP_FRAGMENTS = [
    "a", " ", "\n", "\n\n", "  ", "<p>", "<ul>", "<li>", "<table>", "<td>", "<tr>", "<th rowspan=2>", "<pre>", "<code>",
    "<dl>", "<dt>", "<dd>", "<sup>", "<a href=#n>", "<div id=n>", "<math>", "<msup>", "<br>", "<main>", "<nav>", "</",
    ">", "<", "`", "```", "{", "}", ".. x::", "::", ":r:`", "* ", "===", "|", "_", "[1]_", ".. [#] ", ":f: ", "[^1]",
    "1\n", "00:00:01,000 --> 00:00:02,000\n", ":::", "+--+", "<A ", "/>", "import a from 'a'", "$",
]  # fmt: skip


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(MARKUP_FRAGMENTS), max_size=25).map("".join))
def test_any_markup_gives_a_document_or_an_invalid_record(tmp_path_factory, markup):
    directory = tmp_path_factory.mktemp("markup")
    suffixes = ("html", "rst", "mdx", "srt")
    for suffix in suffixes:
        (directory / f"a.{suffix}").write_text(markup)
    errors = []
    texts = [document.text for document in read_documents(directory, on_error=errors.append)]
    assert len(texts) + len(errors) == len(suffixes)
