"""Conversion of HTML and XHTML."""

import pytest
from conversion import convert_file

from sentwise.errors import RecordError

LINKS = "<a href=a>One</a> <a href=b>Two</a> <a href=c>Three</a>"
SECTION_LINKS = LINKS.replace("<a href=", "<li><a href=#")


def parametrize_pages(cases):
    return pytest.mark.parametrize(("page", "expected"), cases.values(), ids=cases)


@parametrize_pages(
    {
        "power": ("<p>10<sup>6</sup>&nbsp;m, 2<sup>2<sup>n</sup></sup>", "10^6 m, 2^(2^n)"),
        "admonition title": (
            "<h2>Care</h2><div class=caution><h3>Caution</h3><p>Owls bite.</div><div class=note><h3>Diet</h3></div>",
            "## Care\n\nCaution\n\nOwls bite.\n\n### Diet",
        ),
        "styled power": ('<p>10<span style="vertical-align: super">6</span>', "10^6"),
        "class styles": (
            "<style>.c1{vertical-align:super}.c2{text-decoration:line-through}</style>"
            "<p>10<span class=c1>6</span> at <span class=c2>9</span> 8",
            "10^6 at 8",
        ),
        "unlinked note mark": ("<p>Built in 1820.<sup>1</sup> It stands.", "Built in 1820.[^1] It stands."),
        "struck": ("<p>It costs <del>12</del> <ins>15</ins> euros<s>, net</s>.", "It costs 15 euros."),
        "button": ("<p>Press <button>Save</button>, then <img alt=Gear src=g>.", "Press Save, then Gear."),
        "adjacent buttons": ("<p><button>10</button><button>20</button>", "10 20"),
        "adjacent labels": ("<div><span>12</span><span>9</span><span>.5</span></div>", "12 9.5"),
        "number in two runs": ("<p><span>12</span><span>9</span>", "129"),
        "checkboxes": (
            "<ul><li><input type=checkbox checked>Paid<li><input type=checkbox>Sent",
            "- [x] Paid\n- [ ] Sent",
        ),
        "line breaks": ("<p>One<br>Two<br><br>Three", "One\nTwo\n\nThree"),
        "literal syntax": ("<p># Use &lt;name&gt; or *a*", r"\# Use \<name> or \*a\*"),
        "tex annotation": (
            r"<p>Is <math><semantics><mi>p</mi><annotation encoding=application/x-tex>\pi</annotation></math>.",
            r"Is $\pi$.",
        ),
        "mathml": (
            "<p><math><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>+</mo><msup><mn>10</mn><mn>12</mn></msup></math>",
            r"$\frac{1}{2} + 10^{12}$",
        ),
        "mathjax": (r'<p>Is <span class="math">\(x\)</span>.<div class="math">\[y\]</div>', "Is $x$.\n\n$$\ny\n$$"),
        "katex": ("<p><math alttext=x^2></math><span class=katex-html aria-hidden=true>x2</span>", "$x^2$"),
        "unclosed tags": ("<font><div>" * 1000 + "10<sup>6</sup>", "10^6"),
    }
)
def test_inline_content(tmp_path, page, expected):
    assert convert_file(tmp_path, "a.html", page).text == expected


@parametrize_pages(
    {
        "list numbers": ("<ol start=3><li>A<ul><li>B</ul><li value=9>C</ol>", "3. A\n   - B\n9. C"),
        "roman numerals": ("<ol type=i start=4><li>A</ol>", "- iv. A"),
        "reversed list": ("<ol reversed><li>A<li>B</ol>", "2. A\n1. B"),
        "list in a list": ("<ul><li>A</li><ul><li>B</ul></ul>", "- A\n  - B"),
        "definitions": (
            "<dl><dt>Owl<dd>A bird.<div><dt>Fox<dd>A mammal.</div></dl>",
            "Owl\n: A bird.\n\nFox\n: A mammal.",
        ),
        "code": (
            '<pre><code class="language-c">#include &lt;io.h&gt;<br>f();</code></pre>',
            "```c\n#include <io.h>\nf();\n```",
        ),
        "code lines": ("<pre><div>a = 1</div><div>2</div></pre>", "```\na = 1\n2\n```"),
        "highlighted code": ("<pre><div><span>10</span><span>px</span></div></pre>", "```\n10px\n```"),
        "code paragraph": ("<p><code>owl hunt</code>", "```\nowl hunt\n```"),
        "quotation": ("<blockquote><p>Who?<p>Me.</blockquote>", "> Who?\n>\n> Me."),
        "merged cells": (
            "<table><thead><tr><th rowspan=2>Port<th colspan=2>Crew<tr><th>Day<th>Night<tfoot><tr><td colspan=3>None"
            "<tbody><tr><td rowspan=0>Hull<td>1<td>2<tr><td colspan=2>3</table>",
            "| Port | Crew / Day | Crew / Night |\n| --- | --- | --- |\n| Hull | 1 | 2 |\n| Hull | 3 | 3 |\n"
            "| None | None | None |",
        ),
        "labeled rows": (
            "<table><tr><td>Mass:<td>4 kg<tr><td>Span:<td>1 m</table>",
            "|  |  |\n| --- | --- |\n| Mass: | 4 kg |\n| Span: | 1 m |",
        ),
        "struck cell": (
            "<table><tr><th>Old<th>New<tr><td style=text-decoration:line-through>12<td>15</table>",
            "| Old | New |\n| --- | --- |\n|  | 15 |",
        ),
        "icon fonts": (
            '<table><tr><th>A<th>B<th>C<tr><td><i class="fa fa-check"></i><td><svg><title>No</title></svg>'
            "<td><span aria-label=Soon></span></table>",
            "| A | B | C |\n| --- | --- | --- |\n| ✓ | No | Soon |",
        ),
        "aria table": (
            "<div role=table><div role=row><b role=columnheader>Plan</b><b role=columnheader>Seats</b></div>"
            "<div role=row><span role=cell>Pro</span><span role=cell>5</span></div></div>",
            "| Plan | Seats |\n| --- | --- |\n| Pro | 5 |",
        ),
        "bold keys": (
            "<table><tr><td><b>Mass</b><td>4 kg<tr><td><b>Span</b><td>1 m</table>",
            "|  |  |\n| --- | --- |\n| Mass | 4 kg |\n| Span | 1 m |",
        ),
        "second header row": (
            "<table><tr><th>A<th>B<tr><td>1<td>2<tr><th>C<th>D<tr><td>3<td>4<tr><th>Sum<th>6<tr><td>5<td>0</table>",
            "| A | B |\n| --- | --- |\n| 1 | 2 |\n\n| C | D |\n| --- | --- |\n| 3 | 4 |\n| Sum | 6 |\n| 5 | 0 |",
        ),
        "icon cell": (
            "<table><tr><th>Plan<th>Logs<tr><td>Pro<td><img alt=Yes src=y></table>",
            "| Plan | Logs |\n| --- | --- |\n| Pro | Yes |",
        ),
        "layout table": (
            "<table><tr><td><h1>Owls</h1><td>They hunt.<tr><td>A<td>B</table>",
            "# Owls\n\nThey hunt.\n\nA\n\nB",
        ),
        "docbook note": (
            "<div class=note><table><tr><td rowspan=2><img src=n><th>Note<tr><td><p>Owls bite.</table></div>",
            "Note\n\nOwls bite.",
        ),
        "pandoc footnote": (
            '<p>It is $450<a href="#fn1" role=doc-noteref><sup>1</sup></a>.'
            '<ol><li id=fn1><p>Net.<a href="#r" role=doc-backlink>↩</a></ol>',
            "It is $450[^1].\n\n[^1]: Net.",
        ),
        "docbook footnote": (
            '<p>Owls<a href="#f" id=r><sup>[4]</sup></a>.<div id=f><p><a href="#r"><sup>[4]</sup></a> Birds.</div>',
            "Owls[^4].\n\n[^4]: Birds.",
        ),
        "sphinx signature": (
            '<dl><dt class=sig><span>hunt</span>(<em>*prey</em>)<a class=headerlink href="#h">¶</a><dd><p>Eat.</dl>',
            "`hunt(*prey)`\n: Eat.",
        ),
        "nested permalink": ('<h3>Owls<span><a href="#owls">#</a></span></h3><p>Birds.', "### Owls\n\nBirds."),
        "heading that links to the contents": (
            '<h2><a class=toc-backref href="#id1" role=doc-backlink>Owls</a></h2><p>Birds.',
            "## Owls\n\nBirds.",
        ),
        "line numbers": ("<table><tr><td class=linenos><pre>1</pre><td><pre>x</pre></table>", "```\nx\n```"),
        "docusaurus tabs": (
            "<div><ul role=tablist><li role=tab>Linux<li role=tab>macOS</ul>"
            "<div><div role=tabpanel>Use apt.</div><div role=tabpanel hidden>Use brew.</div></div></div>",
            "Linux\n\nUse apt.\n\nmacOS\n\nUse brew.",
        ),
        "mkdocs tabs": (
            "<div class=tabbed-set><input type=radio checked><div class=tabbed-labels><label>A</label><label>B</label>"
            "</div><div><div class=tabbed-block>One.</div><div class=tabbed-block>Two.</div></div></div>",
            "A\n\nOne.\n\nB\n\nTwo.",
        ),
    }
)
def test_block_content(tmp_path, page, expected):
    assert convert_file(tmp_path, "a.html", page).text == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<h2><button>When?</button></h2><div hidden>{}</div>",
        '<h2>When do owls hunt?</h2><div style="display: none">{}</div>',
        "<div hidden=until-found>{}</div>",
        '<a href="#more">More</a><p>Text.</p><div id=more hidden>{}</div>',
        "<details><summary>When?</summary>{}</details>",
        "<div aria-hidden=true>{}</div><div role=dialog>Sign in</div>",
        "<dialog>{}</dialog>",
        "<div id=cookie-dough>{}</div>",
        "<div id=menu>{}</div>",
        "<div class=footer>{}</div>",
        "<section id=comments>{}</section>",
        "<ul><li><a href=a>{}</a><li><a href=b>B</a><li><a href=c>C</a></ul>",
        "<p>{}</p><article>A related article that is longer than the rest of this page.</article>",
        "<article><footer>{}</footer></article>",
        "<header><h1>Owls</h1>{}</header>",
        "<aside>{}</aside>",
        "<div hidden><h2>Hunting</h2><p>{}</div>",
    ],
)
def test_content_is_kept_by_default(tmp_path, markup):
    result = convert_file(tmp_path, "a.html", "<p>Foxes eat rabbits in winter.</p>" + markup.format("At night."))
    assert "At night." in result.text
    assert result.removals == []


@pytest.mark.parametrize(
    ("markup", "reason", "text"),
    [
        ("<nav>Home</nav>", "navigation", "Home"),
        (f"<div class=sidebar>{LINKS}</div>", "navigation", "One Two Three"),
        (f"<p>{LINKS.replace('> <', '> | <')}</p>", "navigation", "One | Two | Three"),
        ("<p>Next: <a accesskey=n rel=next href=n>Foxes</a></p>", "navigation", "Next: Foxes"),
        ("<div class='mw-portlet'><ul><li>Deutsch<li>Español</ul></div>", "navigation", "Deutsch Español"),
        ("<header><a href=/><h1>Site</h1></a></header>", "page header or footer", "Site"),
        (f"<ul>{SECTION_LINKS}</ul>", "navigation", "One Two Three"),
        ("<footer>Contact us</footer>", "page header or footer", "Contact us"),
        ("<div id=footer>© Owl Society</div>", "page header or footer", "© Owl Society"),
        (f"<aside>{LINKS}</aside>", "sidebar", "One Two Three"),
        ("<p hidden>Draft price</p>", "hidden text", "Draft price"),
        ("<div role=dialog>We use cookies.</div>", "cookie notice", "We use cookies."),
        ("<select><option>1<option>2</select>", "form control", "1 2"),
        ("<img alt='An owl' src=o>", "image description", "An owl"),
    ],
)
def test_removals_are_recorded(tmp_path, markup, reason, text):
    result = convert_file(tmp_path, "a.html", f"<title>Owls &amp; us</title>{markup}<p>Owls eat mice at night.")
    assert result == ("Owls eat mice at night.", "Owls & us", [(reason, text)], [])


def test_only_the_main_element_and_the_title_are_kept(tmp_path):
    result = convert_file(tmp_path, "a.html", "<div>Offers</div><h1>Owls</h1><main><p>Owls eat mice.</main>")
    assert result == ("# Owls\n\nOwls eat mice.", "Owls", [("outside the main element", "Offers")], [])


def test_a_section_of_prose_outside_the_main_element_is_kept(tmp_path):
    assert convert_file(tmp_path, "a.html", "<main>Owls.</main><section>Foxes.</section>").text == "Owls.\n\nFoxes."


def test_an_unclosed_landmark_keeps_the_page(tmp_path):
    text = " ".join(["Owls eat mice."] * 20)
    assert convert_file(tmp_path, "a.html", f"<header><p>{text}").text == text


def test_a_page_that_needs_scripts_has_a_warning(tmp_path):
    result = convert_file(tmp_path, "a.html", "<body><noscript>Enable JavaScript.</noscript><script src=a.js></script>")
    assert result.text == ""
    assert "until its scripts run" in result.warnings[0]


def test_xhtml_self_closing_tags_and_cdata(tmp_path):
    page = '<html><head><title/><script src="a.js"/></head><body><p>A<br/><![CDATA[b < c]]></p></body></html>'
    assert convert_file(tmp_path, "a.xhtml", page).text == "A\nb < c"


@pytest.mark.parametrize(
    ("declaration", "codec", "text"),
    [
        ("<meta charset=iso-8859-1>", "cp1252", "It’s €5."),
        ("<meta charset=gb2312>", "gbk", "镕"),
        ("<meta charset=shift_jis>", "cp932", "①です"),
        (f"<!--{' ' * 3000}--><meta charset=windows-1251>", "cp1251", "Сова"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", "Café"),
        ("<meta charset=iso-8859-1>", "utf-8", "Café"),
    ],
    ids=["latin1", "gb2312", "shift_jis", "late", "xml", "stale"],
)
def test_declared_encodings(tmp_path, declaration, codec, text):
    assert convert_file(tmp_path, "a.html", f"{declaration}<p>{text}".encode(codec)).text == text


def test_the_encoding_option_overrides_the_page(tmp_path):
    page = "<meta charset=iso-8859-1><p>Сова".encode("cp1251")
    assert convert_file(tmp_path, "a.html", page, encoding="cp1251").text == "Сова"


@pytest.mark.parametrize("declaration", ["", "<meta charset=utf-8>"])
def test_an_undeclared_encoding_is_an_error(tmp_path, declaration):
    with pytest.raises(RecordError, match="--encoding"):
        convert_file(tmp_path, "a.html", f"{declaration}<p>Café".encode("cp1252"))
