"""Tests of block structure and marking, with markdown-it-py as the oracle."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sentwise import Marker

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PREFIXES = st.lists(st.sampled_from(["", "", "> ", ">", "- ", "* ", "1. ", "2) ", " ", "  ", "    ", "\t"]), max_size=3)
# No leaf is classified as prose when indented, because the segmenter deviates from CommonMark in that case.
LEAVES = st.sampled_from(
    [
        *["", "", "", "x = 1. Then y = 2.", "run(it)", "set_up *now*. Go **on.** See [it](a.html).", "a_b `c. D` e"],
        *["```", "```py", "````", "~~~", "# Title", "## Title ##", "---", "===", "***", "x_1 is here\\"],
    ]
)
LINES = st.lists(st.tuples(PREFIXES.map("".join), LEAVES).map("".join), max_size=8).map("\n".join)
# After a quote or a numbered item, markdown-it lets a line indented by four start a block, which CommonMark does not.
LINES = LINES.filter(lambda text: not re.search(r"(?s)[>12].*\n( {4}| *\t)\s*[-*#`~>12]", text))
# The period of a list number makes an indented line look like prose too.
LINES = LINES.filter(
    lambda text: not any(t.type == "code_block" and re.search(r"\d\.", t.content) for t in MARKDOWN.parse(text))
)
BLOCKS = st.lists(
    st.sampled_from(
        [
            "It rained. We left.",
            "> It rained.\n> We left *early.* Then\nit stopped.",
            "- One. Two.\n- [x] Three\n\n  Four is `a. B` here.\n-\n- ## Five",
            "1. Do it:\n\n   ```sh\n   ls. Then\n\n   cd\n   ```\n2. Stop.",
            "> ```\n> Open. Fence.",
            "    x = 1. Y = 2\n\n    f(x)",
            "| a | b |\n|---|:-:|\n| One. Two. | `c` |\n| d |",
            "Prices:\nname | cost\n--- | ---\ntea | 2.50",
            '[d]: https://example.org/a.B "A title. Of it"\n[e]:\n  /url',
            "See [the notes][d]. See [e]. See ![a map](m.png 'A map. Old').",
            "<div>\n<p>It opens. It <b>shuts.</b></p>\n</div>",
            "<pre>\nOne. Two.\n\nThree.\n</pre>",
            "<script>\nlet a = 1. B\n\n</script>",
            "<!-- One.\n\nTwo. -->",
            '<img src="a.png"\n  alt="A map. Old">',
            "Title\n=====",
            "## Title ##",
            "One line.\\\nAnother.  \nA third.",
            "**A title**",
            "~~Gone.~~ Here &amp; now. <https://example.org/a.B>",
        ]
    ),
    max_size=5,
).map("\n\n".join)


def segment_units(segmenter, text):
    return [(unit.kind, unit.text) for unit in segmenter.segment(text)]


@settings(max_examples=400, derandomize=True)
@given(LINES | BLOCKS)
def test_line_kinds_match_commonmark(segmenter, text):
    lines = text.split("\n")
    kinds = {"fence": "code", "code_block": "code", "table_open": "table", "heading_open": "heading", "hr": "rule"}
    expected_kinds = {}
    for token in MARKDOWN.parse(text + "\n"):
        # Setext headings are skipped: if one has several lines or sentences, only the last is a heading unit.
        if token.type in kinds and not (token.type == "heading_open" and token.markup in "-="):
            expected_kinds |= dict.fromkeys(range(*token.map), kinds[token.type])
        elif token.type == "paragraph_open":
            expected_kinds |= {index: "prose" for index in range(*token.map) if re.search("[a-z][ (_]", lines[index])}
    actual_kinds = {}
    for start, end, _, kind in segmenter.segment(text):
        actual_kinds |= dict.fromkeys(range(text.count("\n", 0, start), text.count("\n", 0, end) + 1), kind)
    line_indices = [
        index
        for index in expected_kinds
        if lines[index].strip("> \t") and not lines[index].startswith(("**A", "<img", "  alt"))
    ]
    assert {index: actual_kinds[index] for index in line_indices} == {
        index: expected_kinds[index] for index in line_indices
    }


@settings(max_examples=300, derandomize=True)
@given(LINES | BLOCKS)
def test_marking_preserves_rendered_html_except_delimiters(text):
    rendered = MARKDOWN.render(Marker().mark(text))
    assert rendered.replace("<seg>", "") == MARKDOWN.render(text)


@pytest.mark.parametrize(
    "expected",
    [
        [("markup", "---\ntitle: Notes. Old\ntags: [a]\n---"), ("prose", "Beans grow.")],
        [("markup", '+++\ntitle = "Notes"\n+++'), ("prose", "Beans grow.")],
        [("rule", "---"), ("prose", "Beans grow.")],
        [("prose", r"1\. Open the lid."), ("prose", r"2\) Close it.")],
        [("prose", "Run this:"), ("code", "    import os\n    print(x)"), ("prose", "Then stop.")],
        [("code", "    git commit --all"), ("prose", "Done."), ("code", "\tmake install")],
        [("prose", "    The rain had stopped by noon."), ("prose", "\tNobody went out, as the road was under water.")],
        [("prose", "    (a) any copy of the work"), ("prose", "     * a list in a plain file")],
        [("markup", "[d]: https://example.org"), ("prose", "[1]: Byrne, the second edition.")],
        [("code", "<pre>One. Two.</pre>"), ("markup", "<style>\np { a: b }\n</style>"), ("markup", "<hr>")],
        [("markup", "<notes>"), ("prose", "<!-- new --> It works."), ("markup", "</notes>")],
        [("heading", "<h2>Step 1. Begin</h2>"), ("prose", "<p>It is <i>late.</i></p>")],
        [("code", "> ```\n> Never closed."), ("prose", "This is prose.")],
        [("code", "```\n    ```\nStill code. Yes.\n```"), ("prose", "This is prose.")],
        [("heading", "Is it safe?\n---"), ("heading", "Two words\n=")],
    ],
)
def test_block_kinds(segmenter, expected):
    text = "\n\n".join(text for _, text in expected)
    assert segment_units(segmenter, text) == [(kind, text.strip()) for kind, text in expected]


def test_underline_after_multiple_sentences_is_a_rule(segmenter):
    assert [kind for kind, _ in segment_units(segmenter, "It rained. We left.\n---")] == ["prose", "prose", "rule"]


def test_escaped_punctuation_preserves_boundaries(segmenter):
    sentences = [r"The limit per tunnel: 1\.25 Gbps\.", r"Ask Dr\. Lee about long\-term use\!", r"Then stop\."]
    assert [unit.text for unit in segmenter.segment(" ".join(sentences))] == sentences


def test_definition_starts_a_unit(segmenter):
    lines = ["cache directory", ": where files go", ": or a URL"]
    assert segment_units(segmenter, "\n".join(lines)) == [("prose", line) for line in lines]


def test_fence_opens_at_end_of_prose_line(segmenter):
    assert segment_units(segmenter, "Try it: ```py\nx. Y\n```") == [("prose", "Try it:"), ("code", "```py\nx. Y\n```")]


@pytest.mark.parametrize(
    "template", ["**{}**", "*{}*", "_{}_", "~~{}~~", "<b>{}</b>", '<a href="a.B" title="A. B">{}</a>']
)
@pytest.mark.parametrize("wrap_sentence", [False, True])
def test_inline_markup_preserves_boundaries(segmenter, template, wrap_sentence):
    sentences = ["We met Dr. Lee at noon.", "She said no.", "It cost $4.50, e.g. for tea!", "Then we left."]
    if wrap_sentence:
        formatted = [template.format(sentence) for sentence in sentences]
    else:
        formatted = [
            re.sub(r"[A-Za-z]{2,}", lambda match: template.format(match[0]), sentence) for sentence in sentences
        ]
    assert [s.text for s in segmenter.segment(" ".join(formatted))] == formatted


@pytest.mark.parametrize(
    "marked",
    [
        "| a | b<seg> |\n|---|---|\n| c | d<seg> |",
        "a | b\n--|--\nc | d",
        "## Title ##\n# Notes on C#<seg>\n#",
        "It ends here.\\\nIt goes on.<seg>",
        "---\ntitle: A\n---\n[d]: /url\n\nText.<seg>",
    ],
)
def test_delimiter_positions(marked):
    assert Marker().mark(marked.replace("<seg>", "")) == marked
