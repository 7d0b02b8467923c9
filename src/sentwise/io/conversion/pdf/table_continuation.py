"""Joining of a table that continues in the next column or on the next page."""

from collections.abc import Sequence
from itertools import takewhile

from sentwise.io.conversion.pdf.lines import estimate_first_word_width, split_fragments
from sentwise.io.conversion.pdf.patterns import NUMBER, ends_sentence
from sentwise.io.conversion.pdf.records import Element, GroupKind, LayoutCell, LayoutTable, Line, LineGroup
from sentwise.io.conversion.pdf.table_rows import PlacedFragment, TableLine, build_row_cells, group_rows
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_WIDTH_TOLERANCE = 0.35
_ALIGNMENT_TOLERANCE = 1.5
_MAX_REMAINDER_GROUP_COUNT = 8


def continue_table(table: LayoutTable, column: list[Element], report: ConversionReport) -> bool:
    """Move the continuation of `table`, if any, from the start of `column` into it. Return whether there was one."""
    is_continued = False
    last_cells = list(
        {cell.column_index: cell for cell in table.last_cells if cell.lines and cell.column_span == 1}.values()
    )
    if isinstance(column[0], LayoutTable) and column[0].column_count < table.column_count:
        _align_columns(column[0], last_cells, table.column_count)
    if table_lines := _take_remainder(column, last_cells):
        rows = _group_remainder_rows(table_lines, _get_row_texts(table.cells, 0))
        _append_cells(table, [cell for index, row in enumerate(rows) for cell in build_row_cells(row, index)], report)
        is_continued = True
    if column and isinstance(column[0], LayoutTable) and _has_same_columns(table, column[0]):
        _append_cells(table, column[0].cells, report)
        del column[0]
        is_continued = True
    return is_continued


def _align_columns(candidate: LayoutTable, last_cells: Sequence[LayoutCell], column_count: int) -> None:
    """Give `candidate`, in which some columns are empty, the columns of `last_cells` if its cells align with them."""
    cells = [cell for cell in candidate.cells if cell.lines]
    placed = [_place_line(cell.lines[0], last_cells) for cell in cells]
    if not all(len(table_line) == 1 for table_line in placed):
        return
    positions = [(cell.row_index, line[0].column_index) for cell, line in zip(cells, placed, strict=True)]
    if len(set(positions)) == len(cells) and all(cell.column_span == 1 for cell in cells):
        for cell, (_, column_index) in zip(cells, positions, strict=True):
            cell.column_index = column_index
        candidate.cells = cells
        candidate.column_count = column_count


def _take_remainder(column: list[Element], last_cells: Sequence[LayoutCell]) -> list[TableLine]:
    """Remove the leading lines of `column` that align with `last_cells`, but are too few to be a table."""
    table_lines: list[TableLine] = []
    for _ in range(_MAX_REMAINDER_GROUP_COUNT):
        if not column or not isinstance(column[0], LineGroup) or column[0].kind is GroupKind.FOOTNOTE:
            break
        placed = [_place_line(line, last_cells) for line in column[0].lines]
        if not all(placed) or not any(table_line[-1].column_index > 0 for table_line in placed):
            break
        table_lines += placed
        del column[0]
    return table_lines


def _group_remainder_rows(table_lines: list[TableLine], header_texts: Sequence[str]) -> list[list[TableLine]]:
    """Return the rows of `table_lines`. Leading lines that repeat `header_texts` are a row of their own."""
    header = list(takewhile(lambda line: all(part.line.text in header_texts for part in line), table_lines))
    body = table_lines[len(header) :]
    return [header, *group_rows(body)] if header and body else group_rows(table_lines)


def _place_line(line: Line, cells: Sequence[LayoutCell]) -> TableLine:
    """Return the fragments of `line` in the columns of `cells`, or nothing unless each is aligned with one."""
    table_line = []
    for fragment in split_fragments(line):
        cell = next((cell for cell in cells if _is_aligned(fragment, cell.lines[0])), None)
        if cell is None or any(
            other.column_index > cell.column_index and other.lines[0].left < fragment.right for other in cells
        ):
            return []
        table_line.append(PlacedFragment(fragment, cell.column_index))
    return table_line


def _is_aligned(fragment: Line, cell_line: Line) -> bool:
    offset = abs(fragment.left - cell_line.left)
    if NUMBER.fullmatch(fragment.text):
        offset = min(offset, abs(fragment.right - cell_line.right))
    return offset <= _ALIGNMENT_TOLERANCE and fragment.size == cell_line.size


def _get_row_texts(cells: Sequence[LayoutCell], row_index: int) -> list[str]:
    leading_cells = takewhile(lambda cell: cell.row_index <= row_index, cells)
    return [line.text for cell in leading_cells if cell.row_index == row_index for line in cell.lines]


def _has_same_columns(table: LayoutTable, candidate: LayoutTable) -> bool:
    """A table with a different header in bold is another table."""
    if table.column_count != candidate.column_count:
        return False
    if _get_row_texts(table.cells, 0) == _get_row_texts(candidate.cells, 0):
        return True
    width = table.box.right - table.box.left
    has_bold_header = all(line.is_bold for cell in candidate.cells if cell.row_index == 0 for line in cell.lines)
    return not has_bold_header and abs(candidate.box.right - candidate.box.left - width) <= _WIDTH_TOLERANCE * width


def _append_cells(table: LayoutTable, cells: Sequence[LayoutCell], report: ConversionReport) -> None:
    """Append `cells` to `table`, without a repeated header, and joining a row that the break divides."""
    first_row_index = 0
    while (texts := _get_row_texts(cells, first_row_index)) and texts == _get_row_texts(table.cells, first_row_index):
        report.add_removal(RemovalReason.REPEATED_CAPTION, " ".join(texts))
        first_row_index += 1
    row_count = table.row_count
    last_row = {cell.column_index: cell for cell in table.last_cells if cell.row_index + cell.row_span == row_count}
    first_row = [cell for cell in cells if cell.row_index == first_row_index]
    is_row_divided = row_count > 1 and _is_rest_of_row([cell for cell in first_row if cell.lines], last_row)
    row_offset = row_count - first_row_index - (1 if is_row_divided else 0)
    continued_cells = [
        cell
        for cell in first_row
        if is_row_divided or (row_count > 1 and _is_rest_of_merged_cell(cell, last_row, table.last_cells))
    ]
    for cell in continued_cells:
        if above := last_row.get(cell.column_index):
            above.lines += cell.lines
            above.row_span = cell.row_index + row_offset + cell.row_span - above.row_index
    for cell in cells:
        if cell.row_index >= first_row_index and cell not in continued_cells:
            cell.row_index += row_offset
            table.cells.append(cell)


def _is_rest_of_row(cells: Sequence[LayoutCell], last_row: dict[int, LayoutCell]) -> bool:
    """The rest of a row leaves some cells empty, and starts no new key or number in the others."""
    above = {index: cell.lines for index, cell in last_row.items() if cell.lines}
    if not 0 < len(cells) < len(above):
        return False
    for cell in cells:
        lines_above = above.get(cell.column_index)
        if not lines_above or NUMBER.fullmatch(lines_above[0].text):
            return False
        if cell.column_index == 0 and not _starts_in_lowercase_after(cell, lines_above):
            return False
        if cell.row_span > 1 and ends_sentence(lines_above[-1].text):
            return False
    return True


def _starts_in_lowercase_after(cell: LayoutCell, lines_above: Sequence[Line]) -> bool:
    return cell.lines[0].text[0].islower() and lines_above[0].text[0].isupper()


def _is_rest_of_merged_cell(cell: LayoutCell, last_row: dict[int, LayoutCell], cells: Sequence[LayoutCell]) -> bool:
    """Return whether `cell`, which starts a row after a break, continues the cell above it in `last_row`.

    A table is closed with a rule on both sides of a break, so the evidence is in the column's earlier `cells`.
    """
    above = last_row.get(cell.column_index)
    if not above or not above.lines or above.column_span != cell.column_span:
        return False
    column = [other for other in cells if other.column_index == cell.column_index and other.row_index > 0]
    if not all(other.lines for other in column):
        return False
    if not cell.lines:
        return cell.column_index == 0 or any(other.row_span > 1 for other in column)
    # The text above was cut off: it ends in mid-sentence, on the last line of its row, with no room for the next word.
    last = above.lines[-1]
    first = cell.lines[0]
    max_width = max(line.width for other in column for line in other.lines)
    return (
        not first.text[0].isupper()
        and all(other.lines[0].text[0].isupper() for other in column)
        and " " in last.text
        and not ends_sentence(last.text)
        and last.baseline >= max(other.lines[-1].baseline for other in last_row.values() if other.lines)
        and last.width + estimate_first_word_width(first) > max_width
    )
