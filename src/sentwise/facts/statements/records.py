"""The statement record."""

from itertools import pairwise
from typing import Literal, NamedTuple

from sentwise.facts.statements.mapped_text import Segment, clip_segments

StatementKind = Literal[
    "prose", "table_cell", "key_value", "definition", "list", "list_item", "instruction", "procedure", "faq", "code"
]


class Value(NamedTuple):
    """A cell, value, command, list item or answer.

    Attributes:
        text: The value without markup.
        start: The inclusive start offset in the document.
        end: The exclusive end offset in the document.
    """

    text: str
    start: int
    end: int


class Statement(NamedTuple):
    """A unit of a document's content, worded to stand alone.

    Attributes:
        kind: The structure that the statement came from.
        start: The inclusive start offset of its source in the document.
        end: The exclusive end offset of its source in the document.
        text: The wording, without markup.
        code_spans: The (start, end) offsets of code in `text`.
        segments: The ranges of `text` that come from the document.
        title: The document's title, or else its first top-level heading, or else its file name.
        heading_path: The titles of the enclosing headings, outermost first.
        topic: The document's title, or else the heading path, or else the file name.
        section: The nearest heading unless `topic` includes it, or the enclosing term. `conditions` follow it.
        context_prefix: The title, nearest heading, enclosing term and conditions, then a colon and a space. May be "".
        term: The term, key or label whose description contains the statement, or "".
        conditions: The labels that restrict the statement, such as the tab "Linux".
        subject: The row header, key, term, goal, lead-in or FAQ question. It is "" for prose.
        attribute: The column header of a table cell.
        values: The cell, value, description, commands, items or answer. It is empty for prose.
        subject_type: What `subject` is an instance of: the header of a table's key column, such as "Plan".
        description: The first sentence of the row's description column, for a table cell.
    """

    kind: StatementKind
    start: int
    end: int
    text: str
    code_spans: tuple[tuple[int, int], ...] = ()
    segments: tuple[Segment, ...] = ()
    title: str = ""
    heading_path: tuple[str, ...] = ()
    topic: str = ""
    section: str = ""
    context_prefix: str = ""
    term: str = ""
    conditions: tuple[str, ...] = ()
    subject: str = ""
    attribute: str = ""
    values: tuple[Value, ...] = ()
    subject_type: str = ""
    description: str = ""

    @property
    def context(self) -> str:
        """The reader's input: `context_prefix`, then `text`."""
        return self.context_prefix + self.text

    @property
    def context_offset(self) -> int:
        """The offset of `text` in `context`."""
        return len(self.context_prefix)

    def get_document_span(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the document offsets of `text[start:end]`, ignoring added characters at its ends.

        Return None if the extractor added all of it, or joined it from separate parts such as a header and a cell.
        """
        segments = clip_segments(self.segments, start, end)
        if not segments or any(left.source_end > right.source_start for left, right in pairwise(segments)):
            return None
        source_start = segments[0].source_start
        source_end = segments[-1].source_end
        return None if source_start < self.start < source_end else (source_start, source_end)
