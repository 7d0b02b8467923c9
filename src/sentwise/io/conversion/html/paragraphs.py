"""Groups a stream of inlines and blocks into paragraphs."""

from sentwise.io.conversion.blocks import Block, Code, CodeBlock, Inline, LineBreak, Paragraph
from sentwise.io.conversion.report import ConversionReport, RemovalReason


class ParagraphCollector:
    """Accumulates the content of one container.

    Args:
        report: Receives the descriptions of images that are not part of a sentence.
    """

    def __init__(self, report: ConversionReport) -> None:
        self._report = report
        self._blocks: list[Block] = []
        self._inlines: list[Inline] = []

    def add_inline(self, inline: Inline) -> None:
        """Append `inline` to the open paragraph. Two consecutive line breaks end the paragraph."""
        is_blank = isinstance(inline, str) and (not inline or inline.isspace())
        is_line_start = not self._inlines or isinstance(self._inlines[-1], LineBreak)
        if is_line_start and isinstance(inline, LineBreak):
            self.end_paragraph()
        elif not (is_blank and is_line_start):
            self._inlines.append(inline)

    def add_image(self, description: str, *, is_link: bool) -> None:
        """Append the `description` of an icon in a sentence: an image that follows text, unless it `is_link`."""
        if not is_link and self._inlines and not isinstance(self._inlines[-1], LineBreak):
            self._inlines.append(f" {description}")
        else:
            self._report.add_removal(RemovalReason.IMAGE, description)

    def add_blocks(self, *blocks: Block) -> None:
        """End the open paragraph, and append `blocks`."""
        self.end_paragraph()
        self._blocks += blocks

    def end_paragraph(self) -> None:
        """End the open paragraph, if there is one."""
        if self._inlines:
            self._blocks.append(Paragraph(self._inlines))
            self._inlines = []

    def finish(self) -> list[Block]:
        """End the open paragraph, and return the blocks."""
        self.end_paragraph()
        return self._blocks


def promote_code_paragraph(block: Block) -> Block:
    """Return a code block if `block` is a paragraph with nothing but lines of code, and otherwise `block`."""
    if not isinstance(block, Paragraph) or not isinstance(block.inlines[0], Code):
        return block
    texts = []
    for inline in block.inlines:
        match inline:
            case Code(text):
                texts.append(" ".join(text.split()))
            case LineBreak():
                texts.append("\n")
            case str() if not inline.strip():
                texts.append(" ")
            case _:
                return block
    return CodeBlock("".join(texts))
