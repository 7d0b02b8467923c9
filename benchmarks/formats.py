"""Read speed of each format, at two sizes that differ tenfold: python -m benchmarks.formats DATA WORK [FORMAT...]"""

import html
import sys
import textwrap
from collections.abc import Callable
from itertools import batched, cycle, islice
from pathlib import Path

from benchmarks.timing import measure_command
from recipes.data import load_training_texts
from sentwise.io.writers import write_file

type Writer = Callable[[Path, list[str]], object]

SUBTITLE_WIDTH = 80
PDF_LINE_WIDTH = 100
PDF_LINES_PER_PAGE = 60
PDF_MARGIN_POINTS = 50
PDF_LINE_HEIGHT_POINTS = 12


def write_records(path: Path, passages: list[str]) -> None:
    """Write one record per passage, in the sentwise output format that the suffix of `path` selects."""
    rows = ({"id": str(index), "text": text} for index, text in enumerate(passages))
    write_file(path, rows, {"id": "string", "text": "string"})


def build_template_writer(template: str, escape: Callable[[str], str] = str) -> Writer:
    """Return a writer that formats each passage with `template`, after applying `escape`."""
    return lambda path, passages: path.write_text("".join(template.format(escape(text)) for text in passages), "utf-8")


def write_srt(path: Path, passages: list[str]) -> None:
    """Write `passages` as subtitle cues of up to `SUBTITLE_WIDTH` characters."""
    lines = (line for text in passages for line in textwrap.wrap(text, SUBTITLE_WIDTH))
    cues = (f"{cue_number}\n00:00:01,000 --> 00:00:02,000\n{line}\n\n" for cue_number, line in enumerate(lines, 1))
    path.write_text("".join(cues), "utf-8")


def write_xlsx(path: Path, passages: list[str]) -> None:
    """Write one worksheet with one row per passage."""
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active.append(("id", "text"))
    for index, text in enumerate(passages):
        workbook.active.append((index, f"{index}. {text}"))
    workbook.save(path)


def write_docx(path: Path, passages: list[str]) -> None:
    """Write one paragraph per passage."""
    from docx import Document

    document = Document()
    for text in passages:
        document.add_paragraph(text)
    document.save(path)


def write_pdf(path: Path, passages: list[str]) -> None:
    """Write `passages` on pages of `PDF_LINES_PER_PAGE` lines."""
    from fpdf import FPDF

    document = FPDF(unit="pt")
    document.set_font("Times", size=10)
    lines = (line for text in passages for line in [*textwrap.wrap(text, PDF_LINE_WIDTH), ""])
    for page_lines in batched(lines, PDF_LINES_PER_PAGE, strict=False):
        document.add_page()
        for line_index, line in enumerate(page_lines):
            y = PDF_MARGIN_POINTS + line_index * PDF_LINE_HEIGHT_POINTS
            document.text(PDF_MARGIN_POINTS, y, line.encode("latin-1", "replace").decode("latin-1"))
    document.output(path)


# Each format's writer, and its smaller input size in millions of characters.
FORMATS: dict[str, tuple[Writer, float]] = {
    **dict.fromkeys(("jsonl", "jsonl.zst", "json", "csv", "parquet"), (write_records, 5)),
    "md": (build_template_writer("# Heading\n\n{}\n\n"), 5),
    "html": (build_template_writer("<h2>Heading</h2><p>{}</p>", html.escape), 1),
    "mdx": (build_template_writer("# Heading\n\n<Note>\n{}\n</Note>\n\n"), 1),
    "xlsx": (write_xlsx, 1),
    "srt": (write_srt, 0.3),
    "docx": (write_docx, 0.3),
    "rst": (build_template_writer("Heading\n=======\n\n{}\n\n"), 0.3),
    "pdf": (write_pdf, 0.3),
}


def main(data_directory: Path, work_directory: Path, *format_names: str) -> None:
    """Print the time and peak memory of `sentwise convert` for `format_names`, or for all formats."""
    passages = load_training_texts(data_directory)["wikipedia"]
    for name in format_names or FORMATS:
        write_passages, base_size = FORMATS[name]
        cells = []
        for size in base_size, 10 * base_size:
            path = work_directory / f"{size}.{name}"
            if not path.exists():
                passage_count = int(size * 1e6 * len(passages) / sum(map(len, passages)))
                write_passages(path, list(islice(cycle(passages), passage_count)))
            seconds, megabytes = measure_command("convert", path)
            cells.append(f"{size:g} | {seconds:.2f} s | {megabytes:.0f} MB")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
