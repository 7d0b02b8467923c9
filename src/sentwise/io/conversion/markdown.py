"""The Markdown writer. It writes CommonMark with pipe tables, footnotes, definitions and TeX, and no emphasis."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sentwise.io.conversion.blocks import (
    Block,
    CodeBlock,
    Definition,
    DefinitionList,
    Footnote,
    FormulaBlock,
    Heading,
    Inline,
    ListBlock,
    ListItem,
    PageStart,
    Paragraph,
    ParsedDocument,
    Quote,
    Table,
)
from sentwise.io.conversion.flattening import flatten_blocks
from sentwise.io.conversion.grid import (
    Grid,
    count_note_rows,
    expand_grid,
    infer_header_row_count,
    is_full_width_row,
    split_at_header_rows,
)
from sentwise.io.conversion.inlines import (
    build_backtick_fence,
    collapse_whitespace,
    extract_plain_text,
    format_note_mark,
    remove_invisible_characters,
    write_inlines,
)
from sentwise.io.conversion.page_markers import encode_page_marker, extract_page_starts, has_text
from sentwise.io.conversion.report import ConversionReport
from sentwise.io.formats.parsing import MAX_CHARACTERS, build_size_error

_MAX_HEADING_LEVEL = 6
_MAX_TITLE_LENGTH = 500
_TITLE_SEARCH_BLOCK_COUNT = 3
_MIN_FENCE_LENGTH = 3
_DEFINITION_INDENT = "  "
_HEADER_SEPARATOR = " / "
_ORDERED_LIST_MARKER = re.compile(r"[0-9]{1,9}[.)]")
_LANGUAGE_NAME = re.compile(r"[\w+#.-]+")
# A list can follow a line of prose directly only if it starts with one of these markers.
_PARAGRAPH_INTERRUPTING_MARKERS = ("- ", "1. ", "1) ")


class MarkdownText(NamedTuple):
    """A converted document: its text, its title, and the offset at which each of its pages starts."""

    text: str
    title: str = ""
    page_starts: Sequence[int] = ()


def write_markdown(document: ParsedDocument, report: ConversionReport) -> MarkdownText:
    """Return the Markdown of `document`, and record its struck text in `report`."""
    text = "\n\n".join(_MarkdownWriter(report).write_blocks(document.blocks))
    page_starts: list[int] = []
    if document.page_count:
        text, page_starts = extract_page_starts(text, document.page_count)
    title = collapse_whitespace(document.title).strip() or _find_leading_heading(document.blocks)
    return MarkdownText(text, title[:_MAX_TITLE_LENGTH], page_starts)


def _find_leading_heading(blocks: Sequence[Block]) -> str:
    leading_blocks = [block for block in blocks if not isinstance(block, PageStart)][:_TITLE_SEARCH_BLOCK_COUNT]
    return next((extract_plain_text(block.inlines) for block in leading_blocks if isinstance(block, Heading)), "")


class _MarkdownWriter:
    def __init__(self, report: ConversionReport) -> None:
        self._report = report
        self._table_character_count = 0

    def write_blocks(self, blocks: Iterable[Block]) -> list[str]:
        """Return the Markdown of each block that has text. The page markers of the others move to the next one."""
        texts = []
        pending_markers = ""
        for block in blocks:
            for text in self._iter_block_texts(block):
                if has_text(text):
                    texts.append(pending_markers + text)
                    pending_markers = ""
                else:
                    pending_markers += "".join(text.split())
        if texts:
            texts[-1] += pending_markers
        return texts

    def _iter_block_texts(self, block: Block) -> Iterator[str]:
        match block:
            case Paragraph(inlines):
                yield write_inlines(inlines, self._report)
            case Heading(inlines, level):
                yield self._write_heading(inlines, level)
            case CodeBlock(text, language):
                yield _write_code_block(text, language)
            case FormulaBlock(tex):
                lines = [line.strip() for line in remove_invisible_characters(tex).splitlines() if line.strip()]
                yield "\n".join(["$$", *lines, "$$"]) if lines else ""
            case ListBlock(items):
                texts = list(filter(None, map(self._write_list_item, items)))
                yield ("\n\n" if any("\n\n" in text for text in texts) else "\n").join(texts)
            case DefinitionList(definitions):
                yield from map(self._write_definition, definitions)
            case Quote(blocks):
                lines = "\n\n".join(self.write_blocks(blocks)).splitlines()
                yield "\n".join(f"> {line}" if line else ">" for line in lines)
            case Footnote(label, blocks):
                yield from self._write_labeled_blocks(format_note_mark(label), ": ", blocks)
            case Table():
                yield from self._iter_table_texts(block)
            case PageStart(page_index):
                yield encode_page_marker(page_index)

    def _write_heading(self, inlines: Sequence[Inline], level: int) -> str:
        text = write_inlines(inlines, self._report, is_single_line=True)
        if not has_text(text):
            return text
        text = re.sub(r"(?<![^ ])(?=#+$)", r"\\", text)  # A trailing run of number signs would close the heading.
        return f"{'#' * min(max(level, 1), _MAX_HEADING_LEVEL)} {text}"

    def _write_list_item(self, item: ListItem) -> str:
        marker = item.label.strip()
        blocks = list(item.blocks)
        if not _ORDERED_LIST_MARKER.fullmatch(marker):
            if marker and blocks and isinstance(blocks[0], Paragraph):
                blocks[0] = Paragraph([f"{marker} ", *blocks[0].inlines])
            elif marker:
                blocks.insert(0, Paragraph([marker]))
            marker = "-"
        texts = self.write_blocks(blocks)
        if not texts:
            return ""
        is_tight = (
            len(texts) == len(blocks) == 2
            and isinstance(blocks[0], Paragraph)
            and texts[1].startswith(_PARAGRAPH_INTERRUPTING_MARKERS)
        )
        text = ("\n" if is_tight else "\n\n").join(texts)
        return f"{marker} " + re.sub(r"\n(?=.)", "\n" + " " * (len(marker) + 1), text)

    def _write_definition(self, definition: Definition) -> str:
        """Return the term with its indented blocks. Nested definitions stay level, because four spaces start code."""
        blocks = definition.blocks
        nested_index = next((i for i, block in enumerate(blocks) if isinstance(block, DefinitionList)), len(blocks))
        term = write_inlines(definition.term, self._report)
        texts = self._write_labeled_blocks(term, "\n: ", blocks[:nested_index])
        if term:
            texts[1:] = [textwrap.indent(text, _DEFINITION_INDENT) for text in texts[1:]]
        return "\n\n".join(texts + self.write_blocks(blocks[nested_index:]))

    def _write_labeled_blocks(self, label: str, separator: str, blocks: Sequence[Block]) -> list[str]:
        """Return `label`, joined by `separator` to a leading paragraph of `blocks`, and then the other blocks."""
        texts = self.write_blocks(blocks[:1])
        if label and texts and isinstance(blocks[0], Paragraph):
            texts[0] = label + separator + texts[0]
        elif label:
            texts.insert(0, label)
        return texts + self.write_blocks(blocks[1:])

    def _iter_table_texts(self, table: Table) -> Iterator[str]:
        """Yield the captions of `table`, a pipe table with one header row, and then its notes."""
        yield write_inlines(table.caption, self._report)
        grid = expand_grid(table.rows)
        header_row_count = table.header_row_count
        title_row_count = next((index for index, row in enumerate(grid) if not is_full_width_row(row)), 0)
        yield from self._iter_full_width_texts(grid[:title_row_count])
        grid = grid[title_row_count:]
        if not grid or not grid[0]:
            return
        note_rows = grid[len(grid) - count_note_rows(grid) :]
        grid = grid[: len(grid) - len(note_rows)]
        if header_row_count is None or 0 < header_row_count <= title_row_count:
            yield from (self._write_grid(part, infer_header_row_count(part)) for part in split_at_header_rows(grid))
        else:
            yield self._write_grid(grid, max(header_row_count - title_row_count, 0))
        yield from self._iter_full_width_texts(note_rows)

    def _iter_full_width_texts(self, rows: Grid) -> Iterator[str]:
        for cell in {id(row[0]): row[0] for row in rows}.values():
            yield from self.write_blocks(cell.blocks)

    def _write_grid(self, grid: Grid, header_row_count: int) -> str:
        rows = self._write_cells(grid)
        header = [
            _HEADER_SEPARATOR.join(dict.fromkeys(row[index] for row in rows[:header_row_count] if has_text(row[index])))
            for index in range(len(rows[0]))
        ]
        body = [row for row in rows[header_row_count:] if any(map(has_text, row))]
        if not body and not any(header):
            return ""
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))

    def _write_cells(self, grid: Grid) -> list[list[str]]:
        """Return the text at each position of `grid`. A merged cell is written once, and then repeated."""
        cells = {id(cell): cell for row in grid for cell in row}
        texts = {
            cell_id: write_inlines(flatten_blocks(cell.blocks), self._report, is_single_line=True).replace("|", "\\|")
            for cell_id, cell in cells.items()
        }
        rows = [[texts[id(cell)] for cell in row] for row in grid]
        self._table_character_count += sum(len(text) + len(" | ") for row in rows for text in row)
        if self._table_character_count > MAX_CHARACTERS:
            raise build_size_error(MAX_CHARACTERS)
        return rows


def _write_code_block(text: str, language: str) -> str:
    text = remove_invisible_characters(text).replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    fence = build_backtick_fence(text, _MIN_FENCE_LENGTH)
    return f"{fence}{language if _LANGUAGE_NAME.fullmatch(language) else ''}\n{text}\n{fence}" if text else ""
