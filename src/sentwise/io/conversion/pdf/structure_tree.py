"""Extraction of the tables that a tagged PDF declares in its structure tree."""

import ctypes
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from sentwise.io.conversion.pdf.records import TaggedCell, TaggedTable

_MAX_DEPTH = 100
_MAX_CELL_SPAN = 1_000
_TYPE_BUFFER_SIZE = 64
_ROW_GROUP_TYPES = ("THead", "TBody", "TFoot")

type _Element = ctypes.c_void_p


def read_tagged_tables(pdf_page: pypdfium2.PdfPage) -> list[TaggedTable]:
    """Return the rows that each tagged table has on `pdf_page`. A cell with no content on it is omitted."""
    tree = raw.FPDF_StructTree_GetForPage(pdf_page.raw)
    if not tree:
        return []
    try:
        roots = [raw.FPDF_StructTree_GetChildAtIndex(tree, i) for i in range(raw.FPDF_StructTree_CountChildren(tree))]
        elements = [element for root in roots if root for element in _iter_descendants(root)]
        return [_read_table(element) for element in elements if _get_type(element) == "Table"]
    finally:
        raw.FPDF_StructTree_Close(tree)


def _get_children(element: _Element) -> list[_Element]:
    """Return the children of `element`. One that is not an element with content on the page is a null pointer."""
    count = raw.FPDF_StructElement_CountChildren(element)
    return [raw.FPDF_StructElement_GetChildAtIndex(element, index) for index in range(count)]


def _iter_descendants(root: _Element) -> Iterator[_Element]:
    """Yield `root` and its descendants, each once even if the tree has a cycle."""
    visited = set()
    pending = [(root, 0)]
    while pending:
        element, depth = pending.pop()
        address = ctypes.cast(element, ctypes.c_void_p).value
        if address not in visited and depth < _MAX_DEPTH:
            visited.add(address)
            yield element
            pending += [(child, depth + 1) for child in _get_children(element) if child]


def _get_type(element: _Element) -> str:
    buffer = ctypes.create_string_buffer(_TYPE_BUFFER_SIZE)
    raw.FPDF_StructElement_GetType(element, buffer, len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _read_table(table: _Element) -> TaggedTable:
    rows: list[_Element] = []
    for child in filter(None, _get_children(table)):
        rows += filter(None, _get_children(child)) if _get_type(child) in _ROW_GROUP_TYPES else [child]
    return [list(map(_read_cell, filter(None, _get_children(row)))) for row in rows if _get_type(row) == "TR"]


def _read_cell(cell: _Element) -> TaggedCell:
    content_ids = [
        raw.FPDF_StructElement_GetChildMarkedContentID(element, index)
        for element in _iter_descendants(cell)
        for index in range(raw.FPDF_StructElement_CountChildren(element))
    ]
    return TaggedCell(
        [content_id for content_id in content_ids if content_id >= 0],
        row_span=_get_span(cell, b"RowSpan"),
        column_span=_get_span(cell, b"ColSpan"),
        is_header=_get_type(cell) == "TH",
    )


def _get_span(cell: _Element, attribute_name: bytes) -> int:
    number = ctypes.c_float()
    for index in range(raw.FPDF_StructElement_GetAttributeCount(cell)):
        attributes = raw.FPDF_StructElement_GetAttributeAtIndex(cell, index)
        value = raw.FPDF_StructElement_Attr_GetValue(attributes, attribute_name)
        if raw.FPDF_StructElement_Attr_GetNumberValue(value, number) and 1 <= number.value <= _MAX_CELL_SPAN:
            return int(number.value)
    return 1
