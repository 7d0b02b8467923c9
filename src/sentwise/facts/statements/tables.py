"""The statements of a table: each cell with the key of its row and the header of its column."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts, join_texts, replace_span
from sentwise.facts.statements.pairs import Pair, build_pair_statement
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import MAX_LABEL_LENGTH, Scope
from sentwise.facts.statements.table_parsing import EMPTY_CELL, Cell, Row, Table

_MAX_KEY_COLUMN_COUNT = 3
_MAX_DESCRIPTION_LENGTH = 160
_MAX_CELL_LENGTH = 300
_DESCRIPTION_HEADER = re.compile(
    r"(?i)(?:short )?(?:description|meaning|purpose|definition|explanation|summary|effect|function|action|"
    r"what it \w+)s?"
)
_COMMENT_HEADER = re.compile(r"(?i)(?:comment|note|remark|detail)s?")
_GENERIC_VALUE_HEADER = re.compile(r"(?i)(?:values?|details?|specifications?|information|)")
_INDEX_HEADER = re.compile(r"(?i)#|no\.?|nr\.?|id|index|row|")
_NUMBER = re.compile(r"[$€£]?\d[\d.,]*(?: ?\S{1,6})?")
_NAME_HEADER = re.compile(r"(?i)(?:\w+[ _])?(?:name|title|product|item|model|plan|feature|option|part)")
_DATA_VALUE = re.compile(r"(?i)[$€£]?\d[\d.,:/-]*|yes|no|true|false")
_CHECK_MARK = re.compile(r"(?:[✓✔✅☑√🗸]\ufe0f?|:(?:white_check_mark|heavy_check_mark|check):)")
_CROSS_MARK = re.compile(r"(?:[✗✘✕✖❌❎×🚫⛔]\ufe0f?|:(?:x|heavy_multiplication_x|no_entry(?:_sign)?):)")
_PLACEHOLDER = re.compile(r"[-–—.\s]*")


class _Column(NamedTuple):
    """A column. In a "check" column, every cell is a check mark or empty, so an empty cell means no."""

    cell_index: int
    header: MappedText
    role: Literal["key", "value", "check", "description", "comment"]


def iter_table_statements(table: Table, scope: Scope) -> Iterator[Statement]:
    """Yield the statements of the rows of `table`."""
    table = _demote_data_header(table)
    columns = _classify_columns(table)
    row_scope = scope
    previous_key = EMPTY_CELL
    for row in table.rows:
        texts = list({id(cell): cell.text for cell in row.cells if cell.text.text}.values())
        has_check_column = any(column.role == "check" for column in columns[: len(row.cells)])
        if len(texts) == 1 and row.cells[0].text.text and not has_check_column:
            yield scope.build_statement("prose", (row.start, row.end), texts[0])
            if len(row.cells) > 1 and row.cells[0] is row.cells[1]:
                row_scope = scope.add_condition(texts[0].text)
        elif texts:
            if not row.cells[0].text.text and len(columns) > 1 and columns[1].role == "key":
                row = row._replace(cells=[previous_key, *row.cells[1:]])
            previous_key = row.cells[0]
            yield from _iter_row_statements(row, columns[: len(row.cells)], row_scope)


def _demote_data_header(table: Table) -> Table:
    """Treat the header of a two-column table as data if it has a quantity or code, as converters may write it."""
    if len(table.header_rows) == 1 and len(cells := table.header_rows[0].cells) == len(("key", "value")):
        value = cells[1].text.text
        is_quantity = _NUMBER.fullmatch(value) and not value.isdecimal()
        if is_quantity or cells[0].text.text.endswith(":") or (cells[0].text.is_code() and " " in value):
            return Table([], table.header_rows + table.rows)
    return table


def _classify_columns(table: Table) -> list[_Column]:
    column_count = max((len(row.cells) for row in table.rows), default=0)
    cells_by_column: list[list[str]] = [[] for _ in range(column_count)]
    headers: list[dict[str, MappedText]] = [{} for _ in range(column_count)]
    for row in table.rows:
        for cells, cell in zip(cells_by_column, row.cells, strict=False):
            cells.append(cell.text.text)
    for row in table.header_rows:
        for header, cell in zip(headers, row.cells, strict=False):
            if cell.text.text:
                header[cell.text.text] = cell.text.slice_text(0, MAX_LABEL_LENGTH).strip_end("*†‡:")
    columns = []
    for index, cells in enumerate(cells_by_column):
        column = _Column(index, join_texts(" ", headers[index].values()).slice_text(0, MAX_LABEL_LENGTH), "value")
        if _DESCRIPTION_HEADER.fullmatch(column.header.text):
            column = column._replace(role="description")
        elif _COMMENT_HEADER.fullmatch(column.header.text) and column_count > len(("key", "value")):
            column = column._replace(role="comment")
        elif any(cells) and all(not cell or _CHECK_MARK.match(cell) for cell in cells):
            column = column._replace(role="check")
        columns.append(column)
    for index in _find_key_indices(columns, cells_by_column):
        columns[index] = columns[index]._replace(role="key")
    return columns


def _find_key_indices(columns: list[_Column], cells_by_column: list[list[str]]) -> range:
    """Return the fewest leading columns that identify a row, without a column of row numbers."""
    if not columns:
        return range(0)
    if (name_index := _find_name_column(columns, cells_by_column)) is not None:
        return range(name_index, name_index + 1)
    has_row_numbers = _INDEX_HEADER.fullmatch(columns[0].header.text) and all(map(str.isdecimal, cells_by_column[0]))
    has_names = len(columns) > len(("number", "name")) and not any(map(_NUMBER.fullmatch, cells_by_column[1]))
    first_index = 1 if has_row_numbers and has_names and _are_unique(cells_by_column[1:2]) else 0
    for end in range(first_index + 1, min(first_index + _MAX_KEY_COLUMN_COUNT + 1, len(columns))):
        if end > first_index + 1 and columns[end - 1].role != "value":
            break
        if _are_unique(cells_by_column[first_index:end]):
            return range(first_index, end)
    return range(first_index, first_index + 1)


def _find_name_column(columns: list[_Column], cells_by_column: list[list[str]]) -> int | None:
    """Return the index of a column of unique names, if the first column has only numbers or yes and no."""
    if not all(map(_DATA_VALUE.fullmatch, cells_by_column[0])):
        return None
    for column, cells in zip(columns, cells_by_column, strict=True):
        has_names = all(cells) and not any(map(_DATA_VALUE.fullmatch, cells))
        if has_names and _NAME_HEADER.fullmatch(column.header.text) and _are_unique([cells]):
            return column.cell_index
    return None


def _are_unique(cells_by_column: list[list[str]]) -> bool:
    """Return whether the rows of these columns differ. An empty first cell repeats the one above it."""
    keys = set()
    first_cell = ""
    for cell, *other_cells in zip(*cells_by_column, strict=False):
        first_cell = cell or first_cell
        if (key := (first_cell, *other_cells)) in keys:
            return False
        keys.add(key)
    return True


def _iter_row_statements(row: Row, columns: list[_Column], scope: Scope) -> Iterator[Statement]:
    span = (row.start, row.end)
    keys = [
        (column.header, row.cells[column.cell_index].text.slice_text(0, MAX_LABEL_LENGTH).strip_end(":"))
        for column in columns
        if column.role == "key" and row.cells[column.cell_index].text.text
    ]
    key_header, key = keys[0] if keys else (MappedText(""), MappedText(""))
    labels = [_add_label(header, value) for header, value in keys]
    conditions = (*scope.conditions, *(label.text for label in labels[1:]))
    description = _find_description(row, columns)
    described_key = join_texts("; ", labels)
    if description.text and keys:
        described_key = concatenate_texts(described_key, " (", description, ")")
    for column in columns:
        if column.role == "key" or not (sentences := _get_cell_sentences(row, column)):
            continue
        value = sentences[0]
        if not keys:
            statement = scope.build_statement("table_cell", span, _add_label(column.header, value), "", value)
        elif column.role == "description":
            statement = scope.build_statement("definition", span, _add_label(_join_keys(keys), value), key.text, value)
        elif len(columns) == len(("key", "value")) and _GENERIC_VALUE_HEADER.fullmatch(column.header.text):
            statement = build_pair_statement(Pair(key, value), scope, span)
        else:
            row_label = join_texts("; ", labels) if column.role == "comment" else described_key
            text = concatenate_texts(row_label, "; ", _add_label(column.header, value))
            statement = scope.build_statement("table_cell", span, text, key.text, value)
        yield statement._replace(
            attribute=column.header.text,
            subject_type=key_header.text,
            conditions=conditions,
            description=description.text if column.role in ("value", "check") else "",
        )
        for sentence in sentences[1:]:
            yield scope.enter_term(_join_keys(keys).text).build_statement("prose", sentence.get_source_span(), sentence)


def _join_keys(keys: list[tuple[MappedText, MappedText]]) -> MappedText:
    return join_texts(", ", (key for _, key in keys))


def _add_label(label: MappedText, value: MappedText) -> MappedText:
    return concatenate_texts(label, ": ", value) if label.text else value


def _find_description(row: Row, columns: list[_Column]) -> MappedText:
    for column in columns:
        if column.role in ("description", "comment") and (sentences := row.cells[column.cell_index].sentences):
            description = _merge_qualifier(sentences)[0].strip_end(".")
            return description if len(description.text) <= _MAX_DESCRIPTION_LENGTH else EMPTY_CELL.text
    return EMPTY_CELL.text


def _get_cell_sentences(row: Row, column: _Column) -> list[MappedText]:
    """Return the value of a cell, and then any further sentences. Check marks and crosses become "Yes" and "No"."""
    cell: Cell = row.cells[column.cell_index]
    if column.role == "check" and not cell.text.text:
        return [replace_span("No", row.start, row.end)]
    if _PLACEHOLDER.fullmatch(cell.text.text) and not cell.text.code_spans:
        return []
    for pattern, word in (_CHECK_MARK, "Yes"), (_CROSS_MARK, "No"):
        if mark := pattern.match(cell.text.text):
            replacement = replace_span(word, *cell.text.slice_text(0, mark.end()).get_source_span())
            remainder = cell.text.slice_text(mark.end())
            is_redundant = remainder.text.lower() in ("", word.lower())
            return [replacement if is_redundant else concatenate_texts(replacement, " ", remainder)]
    is_prose = column.role in ("description", "comment") and cell.sentences[0].text.endswith(".")
    return _merge_qualifier(cell.sentences) if is_prose or len(cell.text.text) > _MAX_CELL_LENGTH else [cell.text]


def _merge_qualifier(sentences: list[MappedText]) -> list[MappedText]:
    """Join a first sentence of one word, such as "Optional.", to the sentence that it qualifies."""
    return sentences if " " in sentences[0].text else [join_texts(" ", sentences[:2]), *sentences[2:]]
