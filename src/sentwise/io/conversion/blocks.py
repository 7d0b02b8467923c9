"""The typed blocks and inlines that every converter returns. A `str` is literal text, never Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

# The labels of admonitions. Such a label is a paragraph, even where the source formats it as a heading.
ADMONITION_NAMES = frozenset("attention caution danger hint important note tip warning".split())


@dataclass(frozen=True, slots=True)
class Superscript:
    """Raised text, such as an exponent. A reference to a note is a `NoteMark`."""

    text: str


@dataclass(frozen=True, slots=True)
class Subscript:
    """Lowered text."""

    text: str


@dataclass(frozen=True, slots=True)
class NoteMark:
    """A reference to the footnote, endnote or citation with `label`."""

    label: str


@dataclass(frozen=True, slots=True)
class Struck:
    """Struck-through text, which the writer removes and records."""

    text: str


@dataclass(frozen=True, slots=True)
class Formula:
    """An inline formula in TeX, without delimiters."""

    tex: str


@dataclass(frozen=True, slots=True)
class Code:
    """Inline code."""

    text: str


@dataclass(frozen=True, slots=True)
class Checkbox:
    """A checkbox or radio button."""

    is_checked: bool


@dataclass(frozen=True, slots=True)
class LineBreak:
    """A hard line break."""


@dataclass(frozen=True, slots=True)
class PageStart:
    """A zero-width marker before the first text of the page with the 0-based `page_index`. It is also a block."""

    page_index: int


type Inline = str | Superscript | Subscript | NoteMark | Struck | Formula | Code | Checkbox | LineBreak | PageStart


@dataclass(frozen=True, slots=True)
class Paragraph:
    """Prose."""

    inlines: Sequence[Inline]


@dataclass(frozen=True, slots=True)
class Heading:
    """A section heading. The top `level` is 1."""

    inlines: Sequence[Inline]
    level: int


@dataclass(frozen=True, slots=True)
class CodeBlock:
    """Preformatted text."""

    text: str
    language: str = ""


@dataclass(frozen=True, slots=True)
class FormulaBlock:
    """A display formula in TeX, without delimiters."""

    tex: str


@dataclass(frozen=True, slots=True)
class ListItem:
    """An item of a list. `label` is its displayed number, such as "3." or "a)", and is empty for a bullet."""

    blocks: Sequence[Block]
    label: str = ""


@dataclass(frozen=True, slots=True)
class ListBlock:
    """A bulleted or numbered list."""

    items: Sequence[ListItem]


@dataclass(frozen=True, slots=True)
class Definition:
    """A term and the blocks that define it."""

    term: Sequence[Inline]
    blocks: Sequence[Block]


@dataclass(frozen=True, slots=True)
class DefinitionList:
    """A list of terms and their definitions."""

    definitions: Sequence[Definition]


@dataclass(frozen=True, slots=True)
class Quote:
    """A block quotation."""

    blocks: Sequence[Block]


@dataclass(frozen=True, slots=True)
class Footnote:
    """The note to which a `NoteMark` with the same `label` refers."""

    label: str
    blocks: Sequence[Block]


@dataclass(frozen=True, slots=True)
class Cell:
    """A table cell. A merged cell is listed once, in the first row that it spans."""

    blocks: Sequence[Block]
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """A table.

    Attributes:
        rows: The cells that start in each row, as in HTML.
        header_row_count: The number of leading rows that are column headers, or None to infer it.
        caption: The table's title.
    """

    rows: Sequence[Sequence[Cell]]
    header_row_count: int | None = None
    caption: Sequence[Inline] = ()


type Block = (
    Paragraph | Heading | CodeBlock | FormulaBlock | ListBlock | DefinitionList | Quote | Table | Footnote | PageStart
)


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    """The result of a converter.

    Attributes:
        blocks: The content, in reading order.
        title: The title in the file's metadata. If it is empty, a leading heading is the title.
        page_count: The number of pages, or 0 for a format without pages.
    """

    blocks: Sequence[Block]
    title: str = ""
    page_count: int = 0
