"""Conversion of reStructuredText, MDX and subtitles."""

import pytest
from conversion import convert_file

from sentwise.errors import RecordError

RST_CASES = {
    "headings": ("Owls\n~~~~\n\nFood\n----\n", "# Owls\n\n## Food"),
    "scripts": (r"10\ :sup:`6` litres of H\ :sub:`2`\ O, or :math:`x^2`.", "10^6 litres of H2O, or $x^2$."),
    "footnotes": ("It is $450 [2]_.\n\n.. [2] Net.", "It is $450[^2].\n\n[^2]: Net."),
    "struck": (".. role:: strike\n\nIt is :strike:`12` 15.", "It is 15."),
    "reference to a section": (
        "See :ref:`Diet-1` and :ref:`other`.\n\n.. _diet-1:\n\nWhat owls eat\n=============",
        "See What owls eat and `other`.\n\n# What owls eat",
    ),
    "roles": ("Call :func:`~owls.hunt`, as :ref:`the guide <guide>` says.", "Call `hunt`, as the guide says."),
    "substitutions": (".. |area| replace:: m\\ :sup:`2`\n\n5 |area| in |version|.", "5 m^2 in |version|."),
    "code": (".. code-block:: python\n   :caption: Example\n\n   eat()", "Example\n\n```python\neat()\n```"),
    "class": (".. class:: Owl(name)\n   :noindex:\n\n   An owl.", "`Owl(name)`\n: An owl."),
    "class in code": ("::\n\n   .. class:: Owl", "```\n.. class:: Owl\n```"),
    "setting": (".. confval:: retries\n   :default: 3\n\n   Attempts.", "`retries`\n: Attempts.\n\n  - Default: 3"),
    "documented role": (".. rst:role:: owl\n\n   Links to an owl.", "`owl`\n: Links to an owl."),
    "lettered list": ("(b) Perch\n(c) Wait", "- (b) Perch\n- (c) Wait"),
    "field as an argument": (".. owl:: :a: b", "`:a: b`"),
    "nested signatures": (
        ".. class:: Owl\n\n   A bird.\n\n   It flies.\n\n   .. method:: eat()\n\n      Eat.\n\n      Twice.",
        "`Owl`\n: A bird.\n\n  It flies.\n\n`eat()`\n: Eat.\n\n  Twice.",
    ),
    "version": (".. versionadded:: 2.1\n   Owls.", "New in version 2.1. Owls."),
    "admonition": (".. warning:: Owls bite.", "Warning\n\nOwls bite."),
    "tabs": (".. tabs::\n\n   .. tab:: Linux\n\n      Use apt.", "Linux\n\nUse apt."),
    "raw html": (".. raw:: html\n\n   <p>Owls &amp; foxes.</p>", "Owls & foxes."),
    "lists": (
        "3. Perch\n4. Wait\n\n:Mass: 4 kg\n\n-v  Log more.",
        "3. Perch\n4. Wait\n\n- Mass: 4 kg\n\n`-v`\n: Log more.",
    ),
    "merged cells": (
        "+------+-----+---+\n| Port | Ada | B |\n+======+=====+===+\n| Hull | 1   | 2 |\n"
        "|      +-----+---+\n|      | 3       |\n+------+---------+",
        "| Port | Ada | B |\n| --- | --- | --- |\n| Hull | 1 | 2 |\n| Hull | 3 | 3 |",
    ),
}
MDX_CASES = {
    "power": ("It holds 10<sup>6</sup> litres.[^1]\n\n[^1]: Net.", "It holds 10^6 litres.[^1]\n\n[^1]: Net."),
    "struck": ("It is ~~12~~ 15, or $x^2$, or $5 to $10.", "It is 15, or $x^2$, or $5 to $10."),
    "keywords in prose": ("export duties rose.\n\nimport taxes fell.", "export duties rose.\n\nimport taxes fell."),
    "modules": ("import A from 'a';\nexport const b = {\n  c: 1,\n\n};\n\n# Food {#food}", "# Food"),
    "entities and breaks": ("Owls &amp; mice<br/>and{' '}voles {count}.", "Owls & mice\nand voles {count}."),
    "links": (
        "[Owls](a_(b).md) **eat** <Mark color='red'>mice</Mark> and `<Voles/>`.",
        "Owls eat mice and `<Voles/>`.",
    ),
    "props": ('<Card title="Price" description="It is 9 euros." icon="tag" />', "Price\n\nIt is 9 euros."),
    "tabs": (
        '<Tabs onClick={() => go()}>\n    <Tab\n      label="a > b">\n        Run:\n\n        ```js\n'
        '        import x from "y";\n        ```\n    </Tab>\n</Tabs>',
        'a > b\n\nRun:\n\n```js\nimport x from "y";\n```',
    ),
    "table": (
        "<table>\n  <tr><th>Port</th><th>Crew</th></tr>\n"
        "  <tr>\n    <td colSpan={2}>\n      None\n    </td>\n  </tr>\n</table>",
        "| Port | Crew |\n| --- | --- |\n| None | None |",
    ),
    "data props": (
        "<Plans rows={[\n  {name: 'Pro', icon: 'a', seats: 5},\n\n  {name: 'Owl\\'s', seats: 9},\n]} />",
        "name: Pro; seats: 5\n\nname: Owl's; seats: 9",
    ),
    "admonition": (":::tip[Mind]\nOwls bite if a < b.\n:::", "Mind\n\nOwls bite if a < b."),
    "tasks": ("- [x] Paid\n- [ ] Sent", "- [x] Paid\n- [ ] Sent"),
}


@pytest.mark.parametrize(("source", "expected"), RST_CASES.values(), ids=RST_CASES)
def test_rst(tmp_path, capsys, source, expected):
    assert convert_file(tmp_path, "a.rst", source).text == expected
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "directive", [".. include:: {}", ".. raw:: html\n   :file: {}", ".. csv-table::\n   :file: {}"]
)
def test_rst_reads_no_other_file(tmp_path, directive):
    (tmp_path / "other").write_text("Foxes.")
    result = convert_file(tmp_path, "a.rst", f"Owls.\n\n.. To do\n\n{directive.format(tmp_path / 'other')}")
    assert result.text == "Owls."
    assert [reason for reason, _ in result.removals] == ["comment", "unsupported content"]
    assert "from other files" in result.warnings[0]


@pytest.mark.parametrize(("source", "expected"), MDX_CASES.values(), ids=MDX_CASES)
def test_mdx(tmp_path, source, expected):
    assert convert_file(tmp_path, "a.mdx", source).text == expected


def test_mdx_title_and_removals(tmp_path):
    source = '---\ntitle: "Owls"\n---\nimport A from "a"\n\n{/* To do. */}\n<A rows={["x"]} />\n\nThey hunt.'
    expected_removals = [
        ("script or import", 'import A from "a"'),
        ("comment", "To do."),
        ("script or import", 'rows={["x"]}'),
    ]
    assert convert_file(tmp_path, "a.mdx", source) == ("They hunt.", "Owls", expected_removals, [])


def format_srt(*cues):
    return "".join(
        f"{index + 1}\n00:00:0{index},000 --> 00:00:0{index + 1},000\n{cue}\n\n" for index, cue in enumerate(cues)
    )


def format_vtt(*cues):
    blocks = (f"NOTE x\n\n00:0{index}.033 --> 00:0{index + 1}.000\n{cue}\n\n" for index, cue in enumerate(cues))
    return f"WEBVTT - Owls\n\n{''.join(blocks)}"


def test_srt(tmp_path):
    source = format_srt(r"{\an8}The aim of <i>this</i> talk", "", "is to explain\n1984", "- No.\n- No.", "[door slams]")
    expected = "The aim of this talk is to explain 1984\n\nNo.\n\nNo.\n\n[door slams]"
    assert convert_file(tmp_path, "a.srt", source).text == expected


def test_a_line_that_is_spoken_twice_is_kept(tmp_path):
    assert convert_file(tmp_path, "a.srt", format_srt("Go.", "Go.", "Now.")).text == "Go. Go. Now."


def test_roll_up_captions_give_each_line_once(tmp_path):
    source = format_vtt(
        "owls<00:00:00.500><c> eat</c>", "owls eat\nmice", "owls eat\nmice\n&amp;", "mice\n&amp;\nvoles"
    )
    assert convert_file(tmp_path, "a.vtt", source)[:2] == ("owls eat mice & voles", "Owls")


@pytest.mark.parametrize("label", ["<v {}>", "{}: "])
def test_speakers_are_named_once_for_each_turn(tmp_path, label):
    turns = [("Host", "Owls eat"), ("Host", "mice."), ("Guest", "Yes.")]
    source = format_vtt(*(label.format(speaker) + text for speaker, text in turns))
    assert convert_file(tmp_path, "a.vtt", source).text == "Host: Owls eat mice.\n\nGuest: Yes."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", "Hello.", "not valid SRT"),
        ("a.vtt", "Hello.", "not valid VTT"),
        ("a.srt", format_srt("Owls.") + "2\n00:03 --> 00:04\nFoxes.", "line 5 is not a cue"),
    ],
)
def test_invalid_subtitles(tmp_path, name, content, message):
    with pytest.raises(RecordError, match=message):
        convert_file(tmp_path, name, content)
