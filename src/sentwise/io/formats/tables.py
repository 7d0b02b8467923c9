"""Header detection and column naming for all tabular formats."""

from collections.abc import Iterator, Sequence

from sentwise.io.formats.base import ColumnSpec
from sentwise.io.formats.parsing import InvalidRecordError

MAX_HEADER_SEARCH_ROWS = 50


def normalize_name(name: str) -> str:
    """Return the column or field `name` stripped and case-folded."""
    return name.strip().casefold()


def count_nonblank_cells(cells: Sequence[str]) -> int:
    """Return the number of `cells` that are not blank."""
    return sum(1 for cell in cells if cell.strip())


def strip_trailing_blank_cells(cells: list[str]) -> list[str]:
    """Return `cells` without the blank cells at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def iter_header_candidates(rows: Sequence[list[str]], columns: ColumnSpec) -> Iterator[int]:
    """Yield the indices of the `rows` that could be a header satisfying `columns`.

    Any rows above a header must be titles: they have fewer cells, or an empty row separates them from the header.
    """
    max_cell_count = 0
    for index, cells in enumerate(rows):
        cell_count = count_nonblank_cells(cells)
        follows_empty_row = index > 0 and not count_nonblank_cells(rows[index - 1])
        is_separated = follows_empty_row and not any(cell.strip().isdigit() for cell in cells)
        if (cell_count > max_cell_count or is_separated) and columns.is_header(list(map(normalize_name, cells))):
            yield index
        max_cell_count = max(max_cell_count, cell_count)


def build_missing_header_error(columns: ColumnSpec, leading_text: str) -> InvalidRecordError:
    """Return the error for a table that starts with `leading_text` and has no header satisfying `columns`."""
    first_line = leading_text.strip().splitlines()[0]
    return InvalidRecordError(f"no header with {columns.description}. The first line is {first_line[:200]!r}")


def build_column_names(header: list[str], columns: ColumnSpec) -> list[str]:
    """Return a unique name for each cell of `header`, normalized as `columns` specifies.

    A blank or duplicate name gets its column number as a suffix.
    """
    names: dict[str, None] = {}
    for column_number, cell in enumerate(strip_trailing_blank_cells(header), 1):
        name = normalize_name(cell).replace(" ", "_") if columns.normalize_names else cell.strip()
        while not name or name in names:
            name = f"{name or 'column'} {column_number}"
        names[name] = None
    return list(names)
