"""Gold sentences and table cells, and their recall in a converter's Markdown. Nothing here uses sentwise's code."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import lxml.html
from lxml.html import HtmlElement

MIN_SENTENCE_WORDS = 6
# Replaces content that each format renders differently. A sentence that contains it is not scored.
PLACEHOLDER = "\ufffc"
PARAGRAPH_XPATH = "(//p | //div[@class='para'])[not(ancestor::table[.//thead])]"
# Cross-references, note marks and images.
VARIABLE_CONTENT_XPATH = "//a[@href and not(contains(@href, ':'))] | //sup | //img"
BLOCK_XPATH = "//pre | //div | //p | //li | //table | //br"
SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?])\s+(?=[A-Z\ufffc])|\u2029")
MARKDOWN_LINK_TARGET = re.compile(r"(?<=\])\((?:[^()\n]|\([^()\n]*\))*\)")
LINE_BREAK_TAG = re.compile(r"<br ?/?>")
# Emphasis and code can start inside a word.
INLINE_DELIMITER = re.compile(r"[*`]")
WORD = re.compile(r"[^\W_]+")
TABLE = re.compile(r"(?:^ *\|.*\n?)+", re.MULTILINE)
DELIMITER_ROW = re.compile(r"[ |:]*-[ |:-]*")

# The column header, the first cell of the row, and the cell.
type CellKey = tuple[str, str, str]


@dataclass
class Gold:
    """The normalized sentences and table cells of a document."""

    sentences: list[str] = field(default_factory=list)
    cells: Counter[CellKey] = field(default_factory=Counter)


class Misses(NamedTuple):
    """The gold that a conversion lacks. `unspaced_sentences` are missing even if spaces and hyphens are ignored."""

    sentences: list[str]
    unspaced_sentences: list[str]
    cells: Counter[CellKey]


def normalize_text(text: str) -> str:
    """Return the lowercase words and numbers of `text`, so that markup and typography do not count."""
    return " ".join(WORD.findall(INLINE_DELIMITER.sub("", unicodedata.normalize("NFKC", text).casefold())))


def strip_markup(markdown: str) -> str:
    """Return `markdown` without the markup that contains letters: link targets, line break tags and entities."""
    return html.unescape(LINE_BREAK_TAG.sub(" ", MARKDOWN_LINK_TARGET.sub("", markdown)))


def iter_sentences(paragraph: str) -> Iterator[str]:
    """Yield the normalized complete sentences of `paragraph`."""
    for sentence in map(str.strip, SENTENCE_BOUNDARY.split(paragraph)):
        is_complete = sentence[:1].isupper() and sentence.endswith((".", "!", "?"))
        if is_complete and PLACEHOLDER not in sentence and len(sentence.split()) >= MIN_SENTENCE_WORDS:
            yield normalize_text(sentence)


def iter_cell_keys(rows: Iterable[list[str]]) -> Iterator[CellKey]:
    """Yield a key for each non-empty body cell. The first non-empty row is the header, and spaces are ignored."""
    normalized_rows = ([normalize_text(cell).replace(" ", "") for cell in row] for row in rows)
    header, *body = [row for row in normalized_rows if any(row)] or [[]]
    for row in body:
        yield from ((name, row[0], cell) for name, cell in zip(header, row, strict=False) if cell)


def count_markdown_cells(markdown: str) -> Counter[CellKey]:
    """Count the cells of the pipe tables in `markdown`."""
    cells: Counter[CellKey] = Counter()
    for table in TABLE.findall(markdown):
        lines = (line.strip() for line in table.splitlines() if not DELIMITER_ROW.fullmatch(line))
        cells.update(iter_cell_keys(re.split(r"(?<!\\)\|", line)[1:] for line in lines))
    return cells


def read_html_gold(path: Path) -> Gold:
    """Return the sentences of the paragraphs in the HTML file `path`, and the cells of its tables without spans."""
    root: HtmlElement = lxml.html.document_fromstring(path.read_bytes(), lxml.html.HTMLParser(encoding="utf-8"))
    gold = Gold()
    for table in root.xpath("//table[thead and not(.//@colspan or .//@rowspan or .//table)]"):
        gold.cells.update(iter_cell_keys([cell.text_content() for cell in row] for row in table.iter("tr")))
    for element in root.xpath(VARIABLE_CONTENT_XPATH):
        element.tail = PLACEHOLDER + (element.tail or "")
    for element in root.xpath(BLOCK_XPATH):
        element.text = "\u2029" + (element.text or "")
        element.tail = "\u2029" + (element.tail or "")
    for element in root.xpath("//pre | //*[contains(@class, 'sphinxsidebar') or @class='footer' or @id='banner']"):
        element.drop_tree()
    sentences = (
        sentence for element in root.xpath(PARAGRAPH_XPATH) for sentence in iter_sentences(element.text_content())
    )
    gold.sentences = list(dict.fromkeys(sentences))
    return gold


def read_markdown_gold(path: Path) -> Gold:
    """Return the sentences and table cells of the Markdown file `path`. Sentences with formulas are not scored."""
    markdown = strip_markup(path.read_text("utf-8"))
    prose = re.sub(r"(?s:```.*?```)|\$[^$\n]+\$|\[+\d+\]+", PLACEHOLDER, TABLE.sub("", markdown))
    sentences = (sentence for line in prose.splitlines() for sentence in iter_sentences(line.lstrip("-* ")))
    return Gold(list(dict.fromkeys(sentences)), count_markdown_cells(markdown))


def find_misses(gold: Gold, markdown: str) -> Misses:
    """Return the sentences that no paragraph of `markdown` contains, and the cells that its tables lack."""
    markdown = strip_markup(markdown)
    text = "\n".join(f" {normalize_text(paragraph)} " for paragraph in re.split(r"\n\s*\n", markdown))
    missed_sentences = [sentence for sentence in gold.sentences if f" {sentence} " not in text]
    unspaced_text = text.replace(" ", "")
    unspaced_misses = [sentence for sentence in missed_sentences if sentence.replace(" ", "") not in unspaced_text]
    return Misses(missed_sentences, unspaced_misses, gold.cells - count_markdown_cells(markdown))
