"""Reduction of blocks to inlines, for a table cell or a heading, which is one line."""

from collections.abc import Iterable, Sequence

from sentwise.io.conversion.blocks import (
    Block,
    Code,
    CodeBlock,
    DefinitionList,
    Footnote,
    Formula,
    FormulaBlock,
    Heading,
    Inline,
    ListBlock,
    NoteMark,
    PageStart,
    Paragraph,
    Quote,
    Table,
)

_PUNCTUATION = tuple(".,;:!?。，；：！？")


def flatten_blocks(blocks: Sequence[Block]) -> Sequence[Inline]:
    """Return the content of `blocks`. Semicolons separate list items and table rows, to keep their values apart."""
    if len(blocks) == 1:
        return _flatten_block(blocks[0])
    return _join_inlines(map(_flatten_block, blocks), "")


def _flatten_block(block: Block) -> Sequence[Inline]:
    match block:
        case Paragraph(inlines) | Heading(inlines):
            return inlines
        case CodeBlock(text):
            return _join_inlines(([Code(line.strip())] for line in text.splitlines() if line.strip()), "")
        case FormulaBlock(tex):
            return [Formula(tex)]
        case ListBlock(items):
            return _join_inlines(([f"{item.label} ", *flatten_blocks(item.blocks)] for item in items), ";")
        case DefinitionList(definitions):
            return _join_inlines((_join_inlines([d.term, flatten_blocks(d.blocks)], ":") for d in definitions), ";")
        case Quote(blocks):
            return flatten_blocks(blocks)
        case Footnote(label, blocks):
            return [NoteMark(label), " ", *flatten_blocks(blocks)]
        case Table(rows, _, caption):
            flat_rows = (_join_inlines((flatten_blocks(cell.blocks) for cell in row), ",") for row in rows)
            return _join_inlines([caption, *flat_rows], ";")
        case PageStart():
            return [block]


def _join_inlines(parts: Iterable[Sequence[Inline]], punctuation: str) -> list[Inline]:
    """Join `parts` with `punctuation` and a space. A part that already ends in punctuation gets only the space."""
    joined: list[Inline] = []
    for part in parts:
        while joined and isinstance(joined[-1], str) and not joined[-1].strip():
            joined.pop()
        if joined and part:
            last_text = ""
            if isinstance(joined[-1], str):
                last_text = joined[-1] = joined[-1].rstrip()
            joined.append(" " if last_text.endswith(_PUNCTUATION) else f"{punctuation} ")
        joined += part
    return joined
