"""The structure of a table element, and whether it holds data or only lays out a page."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.blocks import Block, Cell
from sentwise.io.conversion.html.nodes import (
    get_attribute,
    get_classes,
    get_integer_attribute,
    iter_children,
    measure_text,
)

# The HTML standard's limit.
_MAX_COLUMN_SPAN = 1000
_MAX_UNMARKED_CELL_LENGTH = 1000
_ARIA_CELL_SELECTOR = "[role=cell], [role=gridcell], [role=columnheader], [role=rowheader]"
_ADMONITION_CLASSES = frozenset(("note", "tip", "important", "caution", "warning", "admonitionblock"))

type Section = list[list[LexborNode]]


def get_sections(table: LexborNode) -> list[Section]:
    """Return the cells in each row of each section of `table`. The footer comes last, as a browser displays it."""
    if table.tag != "table":
        return [[row.css(_ARIA_CELL_SELECTOR) for row in table.css("[role=row]")]]
    sections = sorted(iter_children(table, ("thead", "tbody", "tfoot")), key=lambda section: section.tag == "tfoot")
    return [[list(iter_children(row, ("td", "th"))) for row in iter_children(s, ("tr",))] for s in sections]


def is_data_table(table: LexborNode, sections: list[Section]) -> bool:
    """Return whether `table` relates its cells to each other, and is not a frame around a note, code or a page."""
    rows = _get_filled_rows(sections)
    if table.tag != "table" and sum(measure_text(cell) for row in rows for cell in row) != measure_text(table):
        return False  # Some of its text is in no cell, or in a nested table.
    if get_attribute(table, "role") in ("presentation", "none") or all(len(row) == 1 for row in rows):
        return False
    filled_row_widths = [sum(1 for cell in row if measure_text(cell)) for row in rows]
    is_admonition = table.parent is not None and not _ADMONITION_CLASSES.isdisjoint(get_classes(table.parent))
    if len(rows) <= 2 and (max(filled_row_widths) <= 1 or (is_admonition and len(rows) == 1)):
        return False
    if any(_is_header_cell(cell) for row in rows for cell in row):
        return not table.css_first("td h1, td h2")
    if table.css_first("td table, h1, h2, h3") or (len(rows) == 1 and table.css_first("pre, p + p")):
        return False
    is_grid = 2 * sum(1 for row in rows if len(row) > 1) >= len(rows)
    long_cell_count = sum(1 for row in rows for cell in row if measure_text(cell) > _MAX_UNMARKED_CELL_LENGTH)
    return is_grid and 3 * long_cell_count < len(rows)


def lacks_column_headers(sections: list[Section]) -> bool:
    """Return whether a table without header cells is one row of data, or pairs a bold key with a value in each row."""
    rows = _get_filled_rows(sections)
    if any(map(_is_header_cell, rows[0])):
        return False
    return len(rows) == 1 or all(len(row) == 2 and _is_bold(row[0]) and not _is_bold(row[1]) for row in rows)


def _get_filled_rows(sections: list[Section]) -> list[list[LexborNode]]:
    return [row for section in sections for row in section if row]


def _is_bold(cell: LexborNode) -> bool:
    bold = cell.css_first("b, strong")
    return bold is not None and measure_text(bold) == measure_text(cell)


def _is_header_cell(cell: LexborNode) -> bool:
    section = cell.parent.parent if cell.parent else None
    is_marked = cell.tag == "th" or get_attribute(cell, "role").endswith("header")
    return is_marked or (section is not None and section.tag == "thead")


def _get_span(cell: LexborNode, name: str) -> int:
    return get_integer_attribute(cell, name, get_integer_attribute(cell, f"aria-{name}", 1))


def build_rows(sections: list[Section], build_blocks: Callable[[LexborNode], list[Block]]) -> list[list[Cell]]:
    """Return the rows of `sections`, with `build_blocks(cell)` as each cell's content. No cell spans two sections."""
    rows = []
    for section in sections:
        for row_index, nodes in enumerate(section):
            remaining_row_count = len(section) - row_index
            cells = []
            for node in nodes:
                row_span = min(_get_span(node, "rowspan") or remaining_row_count, remaining_row_count)
                column_span = min(_get_span(node, "colspan") or 1, _MAX_COLUMN_SPAN)
                cells.append(Cell(build_blocks(node), row_span, column_span, _is_header_cell(node)))
            rows.append(cells)
    return rows
