"""Random documents that real writers saved convert with every sentence, number and table cell unchanged.

SENTWISE_CONSERVATION_SEEDS sets the number of documents for each route.
"""

import os
import re
import shutil
from collections import Counter
from typing import NamedTuple

import pytest
from conversion import convert_file
from document_writers import save_with_libreoffice, save_with_pandoc, save_with_python_docx
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from random_documents import DocumentGenerator, Feature, Heading, ItemList, Paragraph, Table

SEEDS = range(int(os.environ.get("SENTWISE_CONSERVATION_SEEDS", "2")))
SECTION_COUNT = 4
ALL_FEATURES = ~Feature(0)
WRITERS = {"pandoc": save_with_pandoc, "python-docx": save_with_python_docx}
# Every generated number has three digits or more, unlike list numbers, note labels and exponents.
NUMBER = re.compile(r"\d[\d,]{2,}(?:\.\d+)?")


class Route(NamedTuple):
    """A way to save a document: by `writer`, and if `is_resaved`, from that DOCX by LibreOffice."""

    writer: str
    suffix: str
    features: Feature
    is_resaved: bool = False

    def __str__(self):
        return f"{self.writer}{'-libreoffice' if self.is_resaved else ''}-{self.suffix}"

    def get_missing_programs(self):
        programs = {"pandoc": self.writer == "pandoc", "soffice": self.is_resaved}
        return [name for name, is_needed in programs.items() if is_needed and not shutil.which(name)]


# A route omits what its writers or its format cannot express. LibreOffice draws formulas only with its Math component,
# and pandoc's tables have no cell borders, without which a PDF does not show what a merged cell spans.
ROUTES = [
    Route("pandoc", "html", ALL_FEATURES),
    Route("pandoc", "docx", ALL_FEATURES),
    Route("pandoc", "rst", Feature.NOTES | Feature.FORMULAS),
    Route("python-docx", "docx", Feature.MERGED_CELLS | Feature.STRUCK_TEXT),
    Route("pandoc", "docx", ~Feature.FORMULAS, is_resaved=True),
    Route("pandoc", "html", ~Feature.FORMULAS, is_resaved=True),
    Route("pandoc", "pdf", Feature.NOTES, is_resaved=True),
    Route("python-docx", "pdf", Feature.MERGED_CELLS | Feature.STRUCK_TEXT, is_resaved=True),
]


def generate_blocks(route, seed):
    return DocumentGenerator(seed, route.features).generate_blocks(SECTION_COUNT)


def save_documents(directory):
    sources_by_target = {}
    for route in ROUTES:
        for seed in () if route.get_missing_programs() else SEEDS:
            target = directory / f"{route}-{seed}.{route.suffix}"
            source = target.with_suffix(".source.docx") if route.is_resaved else target
            WRITERS[route.writer](generate_blocks(route, seed), source)
            if route.is_resaved:
                sources_by_target[target] = source
    if sources_by_target:
        save_with_libreoffice(sources_by_target, directory / "profile")


def build_sentence_pattern(sentence):
    number = re.escape(sentence.number)
    detail = re.escape(sentence.detail)
    middle = {
        "power": rf"{number}\^{detail}",
        "note": rf"{number}\({detail}\)",
        "fraction": rf"\$\\frac\{{{number}\}}\{{{detail}\}}\$",
    }.get(sentence.kind, number)
    return re.escape(sentence.prefix) + middle + re.escape(sentence.suffix)


def inline_notes(markdown):
    """Replace each note mark with its note in parentheses. In reStructuredText, a space precedes a mark."""
    notes = dict(re.findall(r"^\[\^(\w+)\]: (.*)", markdown, re.MULTILINE))
    return re.sub(r" ?\[\^(\w+)\]", lambda mark: f"({notes.get(mark[1])})", markdown)


def iter_line_patterns(blocks):
    for block in blocks:
        match block:
            case Heading(text):
                yield f"^#+ {text}$"
            case Paragraph(sentences):
                yield from map(build_sentence_pattern, sentences)
            case ItemList(items, is_ordered):
                for number, item in enumerate(items, 1):
                    yield (rf"^{number}\. " if is_ordered else "^- ") + build_sentence_pattern(item) + "$"


def count_expected_numbers(blocks):
    texts = []
    for block in blocks:
        match block:
            case Paragraph(sentences) | ItemList(sentences):
                texts += [sentence.number for sentence in sentences]
                texts += [sentence.detail for sentence in sentences if sentence.kind != "struck"]
            case Table(grid):
                texts += [cell.text for row in grid for cell in row]
    return Counter(NUMBER.findall(" ".join(texts)))


def parse_table_rows(markdown):
    """Return each body row of the tables in `markdown` as pairs of a header and a cell."""
    rows = []
    for node in SyntaxTreeNode(MarkdownIt().enable("table").parse(markdown)).walk():
        if node.type == "table":
            header, *body = ([cell.children[0].content for cell in row] for section in node for row in section)
            rows += [tuple(zip(header, row, strict=True)) for row in body]
    return rows


def iter_faults(blocks, markdown):
    text = inline_notes(markdown)
    for pattern in iter_line_patterns(blocks):
        if not re.search(pattern, text, re.MULTILINE):
            yield f"no match for {pattern}"
    actual_rows = parse_table_rows(markdown)
    for header, *body in (block.grid for block in blocks if isinstance(block, Table)):
        for row in body:
            if (
                pairs := tuple((name.text, cell.text) for name, cell in zip(header, row, strict=True))
            ) not in actual_rows:
                yield f"no row {pairs}"
    expected_numbers = count_expected_numbers(blocks)
    actual_numbers = Counter(NUMBER.findall(markdown))
    if actual_numbers != expected_numbers:
        yield f"numbers lost: {[*expected_numbers - actual_numbers]}, added: {[*actual_numbers - expected_numbers]}"


def test_content_is_conserved(tmp_path):
    """One test covers all routes, so that LibreOffice starts once however tests are distributed over processes."""
    save_documents(tmp_path)
    faults = []
    for route in ROUTES:
        for seed in () if route.get_missing_programs() else SEEDS:
            name = f"{route}-{seed}.{route.suffix}"
            markdown = convert_file(tmp_path, name).text
            faults += [f"{name}: {fault}" for fault in iter_faults(generate_blocks(route, seed), markdown)]
    assert not faults, "\n".join([f"in {tmp_path}:", *faults])
    if missing_programs := {name for route in ROUTES for name in route.get_missing_programs()}:
        pytest.skip(f"the routes that need {' and '.join(sorted(missing_programs))} were not tested: not installed")
