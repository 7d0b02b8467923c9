"""Extraction of a PDF's pages with PDFium. Every call into PDFium is made from here, under one lock."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

import pypdfium2
from pypdfium2 import raw

from sentwise.io.conversion.pdf.characters import PageCharacters
from sentwise.io.conversion.pdf.graphics import extract_graphics
from sentwise.io.conversion.pdf.records import Box, Page
from sentwise.io.conversion.pdf.structure_tree import read_tagged_tables
from sentwise.io.formats.parsing import InvalidRecordError

MAX_PAGE_COUNT = 20_000
MAX_SPAN_COUNT = 5_000_000
_MAX_SCANNED_PAGE_TEXT_LENGTH = 80
_MIN_SCANNED_AREA_FRACTION = 0.5
# PDFium has global state, so no two threads may call it at once, even for different documents.
_PDFIUM_LOCK = threading.Lock()


def extract_pages(file: IO[bytes]) -> tuple[str, list[Page]]:
    """Return the title in the metadata of the PDF `file`, and its pages."""
    with _open_document(file) as document:
        if len(document) > MAX_PAGE_COUNT:
            raise InvalidRecordError(
                f"the PDF has {len(document):,} pages, and the limit is {MAX_PAGE_COUNT:,}: split it into smaller files"
            )
        pages = []
        span_count = 0
        for page_index in range(len(document)):
            with closing(document[page_index]) as pdf_page:
                pages.append(_extract_page(pdf_page, page_index))
            span_count += len(pages[-1].spans)
            if span_count > MAX_SPAN_COUNT:
                raise InvalidRecordError(
                    f"the PDF exceeds the limit of {MAX_SPAN_COUNT:,} text runs: split it into smaller files"
                )
        return document.get_metadata_value("Title").strip(), pages


@contextmanager
def _open_document(file: IO[bytes]) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(file)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise InvalidRecordError("the PDF needs a password: save a copy without one") from None
        raise InvalidRecordError("the file is damaged, or is not a PDF") from None


def _extract_page(pdf_page: pypdfium2.PdfPage, page_index: int) -> Page:
    # The orientation comes from the text itself. /Rotate would only make PDFium reorder the lines.
    pdf_page.set_rotation(0)
    tagged_tables = read_tagged_tables(pdf_page)
    with closing(pdf_page.get_textpage()) as text_page:
        characters = PageCharacters(text_page, reads_content_ids=bool(tagged_tables))
    graphics = extract_graphics(pdf_page, characters.upright_matrix)
    spans = characters.build_spans(graphics.horizontal_rules)
    box = Box(*characters.upright_matrix.on_rect(*pdf_page.get_bbox()))
    has_little_text = sum(len(span.text) for span in spans) < _MAX_SCANNED_PAGE_TEXT_LENGTH
    is_scanned = has_little_text and _is_covered_by_images(pdf_page)
    return Page(page_index, box, spans, graphics, tagged_tables, is_scanned)


def _is_covered_by_images(pdf_page: pypdfium2.PdfPage) -> bool:
    bounds = (image.get_bounds() for image in pdf_page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return image_area > _MIN_SCANNED_AREA_FRACTION * math.prod(pdf_page.get_size())
