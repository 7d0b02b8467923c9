"""Conversion accuracy and speed beside markitdown and trafilatura: python -m benchmarks.conversion ROOT [DOCUMENTS]

ROOT is the directory into which `dpkg -x` extracted Debian 12's debian-faq, debian-handbook, debian-reference-en,
debmake-doc, developers-reference and maint-guide. The gold of a chapter comes from its HTML, and is used for its other
formats too. pandoc makes the DOCX files from that HTML. In DOCUMENTS, each file NAME has its gold in NAME.expected.md.
"""

import gzip
import logging
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pypdfium2
import trafilatura
from markitdown import StreamInfo
from markitdown.converters import DocxConverter, HtmlConverter, PdfConverter, PlainTextConverter

from benchmarks.conversion_metrics import Gold, find_misses, read_html_gold, read_markdown_gold
from sentwise.io.documents import read_documents

EXPECTED_SUFFIX = ".expected.md"


class Chapter(NamedTuple):
    """A chapter of a manual. Paths are relative to usr/share, and `number` is that of its top-level PDF bookmark."""

    html_path: str
    pdf_path: str = ""
    number: int = 0
    rst_path: str = ""


REFERENCE_PDF = "debian-reference/debian-reference.en.pdf"
FAQ_PDF = "doc/debian/FAQ/debian-faq.en.pdf.gz"
MAINTAINER_GUIDE_PDF = "doc/maint-guide/maint-guide.en.pdf"
CHAPTERS = [
    *(Chapter(f"debian-reference/ch{number:02}.en.html", REFERENCE_PDF, number) for number in (3, 4, 5)),
    Chapter("doc/debian/FAQ/ftparchives.en.html", FAQ_PDF, 6),
    Chapter("doc/debian/FAQ/pkg-basics.en.html", FAQ_PDF, 7),
    Chapter("doc/maint-guide/html/dreq.en.html", MAINTAINER_GUIDE_PDF, 4),
    Chapter("doc/maint-guide/html/advanced.en.html", MAINTAINER_GUIDE_PDF, 10),
    Chapter("doc/debmake-doc/html/ch03.en.html", "doc/debmake-doc/debmake-doc.en.pdf", 3),
    Chapter(
        "developers-reference/pkgs.html",
        "developers-reference/developers-reference.pdf",
        5,
        "developers-reference/_sources/pkgs.rst.txt",
    ),
    *(
        Chapter(f"doc/debian-handbook/html/en-US/sect.{name}.html")
        for name in ("how-to-migrate", "ldap-directory", "selinux", "backup")
    ),
]
# These are called directly, which spares markitdown the time of its file type detection.
MARKITDOWN_CONVERTERS = {
    ".html": HtmlConverter(),
    ".docx": DocxConverter(),
    ".pdf": PdfConverter(),
    ".rst": PlainTextConverter(),
}


@dataclass
class Totals:
    """The sums over the files of one set and format, for one converter."""

    sentence_count: int = 0
    missed_sentence_count: int = 0
    missed_unspaced_count: int = 0
    cell_count: int = 0
    missed_cell_count: int = 0
    cpu_seconds: float = 0


def convert_with_sentwise(path: Path) -> str:
    """Return the Markdown of `path`."""
    [document] = read_documents(path)
    return document.text


def convert_with_markitdown(path: Path) -> str:
    """Return the Markdown of `path`."""
    with path.open("rb") as file:
        stream_info = StreamInfo(extension=path.suffix, charset="utf-8")
        return MARKITDOWN_CONVERTERS[path.suffix].convert(file, stream_info).markdown


def convert_with_trafilatura(path: Path) -> str:
    """Return the Markdown of the HTML file `path`, with the option that keeps the most text."""
    return trafilatura.extract(path.read_bytes(), output_format="markdown", favor_recall=True) or ""


def get_converters(suffix: str) -> dict[str, Callable[[Path], str]]:
    """Return the converters that read files with `suffix`, by name."""
    converters = {"sentwise": convert_with_sentwise, "markitdown": convert_with_markitdown}
    return converters | {"trafilatura": convert_with_trafilatura} if suffix == ".html" else converters


def extract_pdf_chapter(source: Path, chapter_number: int, target: Path) -> None:
    """Write the pages from the top-level bookmark `chapter_number` to the next one to `target`."""
    manual = pypdfium2.PdfDocument(gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source)
    starts = [bookmark.get_dest().get_index() for bookmark in manual.get_toc() if bookmark.level == 0] + [len(manual)]
    chapter = pypdfium2.PdfDocument.new()
    chapter.import_pages(manual, list(range(starts[chapter_number - 1], starts[chapter_number])))
    chapter.save(target)


def iter_chapter_files(chapter: Chapter, root: Path, work_directory: Path) -> Iterator[Path]:
    """Yield `chapter` in each of its formats."""
    html_path = root / chapter.html_path
    yield html_path
    docx_path = work_directory / f"{chapter.html_path.replace('/', '-')}.docx"
    subprocess.run(["pandoc", "--quiet", html_path, "--output", docx_path], check=True)
    yield docx_path
    if chapter.pdf_path:
        extract_pdf_chapter(root / chapter.pdf_path, chapter.number, docx_path.with_suffix(".pdf"))
        yield docx_path.with_suffix(".pdf")
    if chapter.rst_path:
        yield shutil.copyfile(root / chapter.rst_path, docx_path.with_suffix(".rst"))


def iter_cases(root: Path, documents: Path | None, work_directory: Path) -> Iterator[tuple[str, Path, Gold]]:
    """Yield the name of a set, a file in it, and the file's gold."""
    for chapter in CHAPTERS:
        gold = read_html_gold(root / chapter.html_path)
        yield from (("manuals", path, gold) for path in iter_chapter_files(chapter, root, work_directory))
    for path in sorted(documents.glob(f"*{EXPECTED_SUFFIX}")) if documents else ():
        yield "documents", path.with_name(path.name.removesuffix(EXPECTED_SUFFIX)), read_markdown_gold(path)


def format_recall(missed_count: int, count: int) -> str:
    """Return the percentage of `count` that was not missed."""
    return f"{1 - missed_count / count:.1%} of {count:,}" if count else "none"


def main(root: Path, documents: Path | None = None) -> None:
    """Print a row for each set, format and converter."""
    logging.disable(logging.WARNING)
    totals: dict[tuple[str, str, str], Totals] = defaultdict(Totals)
    with tempfile.TemporaryDirectory() as work_directory:
        for set_name, path, gold in iter_cases(root / "usr/share", documents, Path(work_directory)):
            for converter_name, convert in get_converters(path.suffix).items():
                key = (set_name, path.suffix, converter_name)
                if key not in totals and set_name == "manuals":
                    convert(path)  # The first call imports modules and loads data.
                start = time.process_time()
                markdown = convert(path)
                total = totals[key]
                total.cpu_seconds += time.process_time() - start
                misses = find_misses(gold, markdown)
                total.sentence_count += len(gold.sentences)
                total.missed_sentence_count += len(misses.sentences)
                total.missed_unspaced_count += len(misses.unspaced_sentences)
                total.cell_count += gold.cells.total()
                total.missed_cell_count += misses.cells.total()
    print(
        "| set | format | converter | sentences whole | ignoring spaces | cells under the right header | CPU seconds |"
    )
    print("|---|---|---|---|---|---|---|")
    for key, total in sorted(totals.items(), key=lambda item: item[0][:2]):
        sentence_recall = format_recall(total.missed_sentence_count, total.sentence_count)
        unspaced_recall = format_recall(total.missed_unspaced_count, total.sentence_count)
        cell_recall = format_recall(total.missed_cell_count, total.cell_count)
        print(
            f"| {' | '.join(key)} | {sentence_recall} | {unspaced_recall} | {cell_recall} | {total.cpu_seconds:.2f} |"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
