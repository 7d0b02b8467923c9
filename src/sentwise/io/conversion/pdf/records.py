"""The records of a page's layout.

Coordinates are in points, in the frame in which most of the page's text is upright: x grows to the right, and y grows
downwards. Throughout this package, a distance whose name ends in `_EM` is a multiple of the font size.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

_LAST_ROW_COUNT = 50


class Script(Enum):
    """The position of a span relative to the baseline of its line."""

    BASELINE = auto()
    SUPERSCRIPT = auto()
    SUBSCRIPT = auto()
    NOTE_MARK = auto()


@dataclass(slots=True, eq=False)
class Span:
    """A run of characters with one style, one baseline and no wide gap.

    Attributes:
        draw_index: The index of its first character in the page's content stream.
        has_leading_space: Whether a space precedes it in the content stream.
        is_detached: Whether a gap precedes it that is not a word space, as between the cells of a table.
        is_rotated: Whether it is not upright. Its coordinates then describe its bounding box.
        content_id: The marked-content identifier by which a tagged PDF's structure tree refers to it, or -1.
    """

    text: str
    left: float
    right: float
    baseline: float
    size: float
    draw_index: int
    is_monospace: bool = False
    is_bold: bool = False
    is_struck: bool = False
    has_leading_space: bool = False
    is_detached: bool = False
    is_rotated: bool = False
    content_id: int = -1
    script: Script = Script.BASELINE


class Rule(NamedTuple):
    """A horizontal or vertical line segment. `position` is its y or x, and `start` and `end` are on the other axis."""

    position: float
    start: float
    end: float


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Graphics:
    """The vector graphics that matter to a page's text. A dot is a small shape that may be a list's bullet."""

    horizontal_rules: list[Rule] = field(default_factory=list)
    vertical_rules: list[Rule] = field(default_factory=list)
    dots: list[Box] = field(default_factory=list)


class TaggedCell(NamedTuple):
    """A cell in the structure tree, with the marked-content identifiers of its text."""

    content_ids: list[int]
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False


type TaggedTable = list[list[TaggedCell]]


@dataclass(slots=True)
class Page:
    """The content of the page with the 0-based `index`."""

    index: int
    box: Box
    spans: list[Span]
    graphics: Graphics
    tagged_tables: list[TaggedTable]
    is_scanned: bool


@dataclass(slots=True, eq=False)
class Line:
    """Spans on one baseline, in reading order. `separators[i]` is the space, if any, before `spans[i]`."""

    spans: list[Span]
    separators: list[str]
    text: str
    page_index: int
    left: float
    right: float
    baseline: float
    size: float
    is_monospace: bool
    is_bold: bool

    @property
    def width(self) -> float:
        return self.right - self.left


@dataclass(slots=True, eq=False)
class LayoutCell:
    """A table cell: its lines, the grid position of its top left corner, and its extent."""

    lines: list[Line]
    row_index: int
    column_index: int
    row_span: int = 1
    column_span: int = 1


@dataclass(slots=True, eq=False)
class LayoutTable:
    """A table that starts on the page `page_index`. `cells` are ordered by row, and may omit empty positions."""

    cells: list[LayoutCell]
    column_count: int
    header_row_count: int | None
    box: Box
    page_index: int

    @property
    def last_cells(self) -> list[LayoutCell]:
        """The cells of the last rows, so that appending to a long table does not scan all of it."""
        return self.cells[-_LAST_ROW_COUNT * self.column_count :]

    @property
    def row_count(self) -> int:
        return max(cell.row_index + cell.row_span for cell in self.last_cells)

    @property
    def lines(self) -> list[Line]:
        return [line for cell in self.cells for line in cell.lines]


class GroupKind(Enum):
    """The role of a group of lines."""

    PARAGRAPH = auto()
    HEADING = auto()
    CODE = auto()
    LIST_ITEM = auto()
    FOOTNOTE = auto()
    CONTENTS = auto()


@dataclass(slots=True, eq=False)
class LineGroup:
    """Consecutive lines that form one block.

    Attributes:
        indent: The distance from the left edge of its column to its first line.
        column_right: The right edge of the text around its last line.
        label: The number or symbol of a footnote, which is not part of `lines`.
        continues_footnote: Whether it is a further block of the footnote above it.
    """

    lines: list[Line]
    kind: GroupKind
    indent: float = 0.0
    column_right: float = 0.0
    label: str = ""
    continues_footnote: bool = False

    @property
    def page_index(self) -> int:
        return self.lines[0].page_index


type Row = Line | LayoutTable
type Element = LineGroup | LayoutTable
