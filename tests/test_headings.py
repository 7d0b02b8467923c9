import pytest

from sentwise.boundaries.headings import heading


@pytest.mark.parametrize(
    ("text", "level", "title"),
    [
        ("# Owls", 1, "Owls"),
        ("### 2. Barn owls ###", 3, "2. Barn owls"),
        ("## Notes on C#", 2, "Notes on C#"),
        ("> ## Quoted", 2, "Quoted"),
        ("Results\n=======", 1, "Results"),
        ("Results\r\n---", 2, "Results"),
        ("**Next steps:**", 7, "Next steps"),
        ("**Next steps**:", 7, "Next steps"),
        ("\ufeff# Maps", 1, "Maps"),
        ("\ufeff  Maps\n----", 2, "Maps"),
        ("## [Front *desk*](https://example.org/a_(b)) hours", 2, "Front desk hours"),
        ("## **Late** _check-in_ ~~fee~~ {#late}", 2, "Late check-in"),
        ("## [Rates][r] { .wide #rates }", 2, "Rates"),
        ("# tool [![build](b.svg)](ci.html)", 1, "tool"),
        ("# ![Tool](logo.png)", 1, "Tool"),
        ("### `open(path[, *args][, **options])`[¶](#open)", 3, "open(path[, *args][, **options])"),
        (
            "### read([size][, mode]) and __init__ in my_file_name",
            3,
            "read([size][, mode]) and __init__ in my_file_name",
        ),
        (r"## Q&amp;A on \*stars\* and List<T> <a id=q></a>", 2, "Q&A on *stars* and List<T>"),
        ("## GET /users/{id}", 2, "GET /users/{id}"),
        ("<h2>a *b* &amp;lt; <i>c</i></h2>", 2, "a *b* &lt; c"),
    ],
)
def test_heading_parses_level_and_title(segmenter, text, level, title):
    [unit] = segmenter.segment(text)
    assert (unit.kind, *heading(unit.text)) == ("heading", level, title)


def test_byte_order_mark_between_concatenated_files_hides_no_heading(segmenter):
    units = segmenter.segment("The first file ends.\n\ufeff# Second\n\nText.")
    assert [unit.kind for unit in units] == ["prose", "heading", "prose"]
    assert heading(units[1].text) == (1, "Second")
