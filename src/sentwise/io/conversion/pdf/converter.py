"""The pipeline that converts a PDF to typed blocks."""

import io
import re
from collections.abc import Sequence

from sentwise.io.conversion.blocks import Block, ParsedDocument
from sentwise.io.conversion.context import ConversionContext
from sentwise.io.conversion.pdf.block_builder import BlockBuilder
from sentwise.io.conversion.pdf.contents import add_missing_leaders
from sentwise.io.conversion.pdf.continuation import join_columns
from sentwise.io.conversion.pdf.extraction import extract_pages
from sentwise.io.conversion.pdf.footnotes import mark_footnotes
from sentwise.io.conversion.pdf.headings import join_chapter_labels
from sentwise.io.conversion.pdf.lines import build_line, group_lines
from sentwise.io.conversion.pdf.margins import remove_line_numbers, remove_stamps
from sentwise.io.conversion.pdf.normalization import REPLACEMENT_CHARACTER
from sentwise.io.conversion.pdf.paragraphs import group_paragraphs
from sentwise.io.conversion.pdf.reading_order import get_top, split_columns
from sentwise.io.conversion.pdf.records import Element, GroupKind, Line, LineGroup, Page, Row
from sentwise.io.conversion.pdf.ruled_tables import extract_ruled_tables
from sentwise.io.conversion.pdf.running_headers import remove_running_headers
from sentwise.io.conversion.pdf.scripts import attach_scripts
from sentwise.io.conversion.pdf.tagged_tables import extract_tagged_tables
from sentwise.io.conversion.pdf.typography import Typography
from sentwise.io.conversion.pdf.unruled_tables import detect_unruled_tables
from sentwise.io.conversion.report import ConversionReport
from sentwise.io.formats.base import open_seekable
from sentwise.io.formats.parsing import InvalidRecordError

MAX_BYTES = 2_000_000_000
_PLACEHOLDER_TITLE = re.compile(
    r"untitled.*|microsoft word - .*|.*\.(?:docx?|pdf|dvi|tex|indd|odt|html?)", re.IGNORECASE
)


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the blocks of a PDF. A PDF with no text layer is rejected, and scanned pages among others are reported."""
    with open_seekable(content, MAX_BYTES) as file:
        title, pages = extract_pages(file)
    if all(page.is_scanned or not page.spans for page in pages):
        raise InvalidRecordError("the PDF is scanned, or has no text: add a text layer with OCR first")
    if scanned_pages := [page for page in pages if page.is_scanned]:
        context.report.add_warning(
            f"{len(scanned_pages)} of {len(pages)} pages are images with no text, "
            f"starting at page {scanned_pages[0].index + 1}: add a text layer with OCR to read them"
        )
    if unmapped_count := sum(span.text.count(REPLACEMENT_CHARACTER) for page in pages for span in page.spans):
        context.report.add_warning(f"glyphs with no Unicode mapping are written as U+FFFD: {unmapped_count:,} in all")
    blocks = _build_blocks(pages, context.report)
    return ParsedDocument(blocks, "" if _PLACEHOLDER_TITLE.fullmatch(title) else title, len(pages))


def _build_blocks(pages: Sequence[Page], report: ConversionReport) -> list[Block]:
    page_regions = _find_regions(pages, report)
    rows = (row for regions in page_regions for region in regions for row in region)
    typography = Typography([row for row in rows if isinstance(row, Line)])
    columns_by_page = [[group_paragraphs(region, typography) for region in regions] for regions in page_regions]
    mark_footnotes(columns_by_page, typography)
    columns: list[list[Element]] = []
    for page, page_columns in zip(pages, columns_by_page, strict=True):
        columns += page_columns
        # Rotated text outside tables, such as the label of an axis, follows the rest of its page.
        rotated_spans = (span for span in page.spans if span.is_rotated)
        columns.append([LineGroup([build_line([span], page.index)], GroupKind.PARAGRAPH) for span in rotated_spans])
    elements = join_chapter_labels(join_columns(columns, typography, report))
    return BlockBuilder(elements, typography).build_blocks()


def _find_regions(pages: Sequence[Page], report: ConversionReport) -> list[list[list[Row]]]:
    """Return the single-column regions of each page in reading order, as lines and tables."""
    page_tables = []
    page_lines = []
    for page in pages:
        attach_scripts(page)
        remove_stamps(page, report)
        page_tables.append([*extract_ruled_tables(page), *extract_tagged_tables(page)])
        remove_line_numbers(page, report)
        page_lines.append(group_lines((span for span in page.spans if not span.is_rotated), page.index))
    page_lines = add_missing_leaders(remove_running_headers(pages, page_lines, report))
    page_regions = []
    for page, lines, tables in zip(pages, page_lines, page_tables, strict=True):
        regions = split_columns(sorted([*lines, *tables], key=get_top))
        page_regions.append([list(detect_unruled_tables(rows, page.graphics.horizontal_rules)) for rows in regions])
    return page_regions
