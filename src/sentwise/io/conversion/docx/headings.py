"""Inference of the headings of a document whose author formatted them directly, without heading styles."""

from collections import Counter
from collections.abc import Sequence

from sentwise.io.conversion.blocks import Block, Heading, Inline, LineBreak, Paragraph
from sentwise.io.conversion.docx.elements import parse_integer
from sentwise.io.conversion.docx.styles import RunFormat
from sentwise.io.conversion.inlines import extract_plain_text

_MAX_HEADING_LENGTH = 70
_MIN_HEADING_COUNT = 2
# Font sizes are in half points.
_DEFAULT_FONT_SIZE = 20
_MIN_SIZE_INCREASE = 4
_SENTENCE_ENDINGS = tuple(".,;:!。，；：！")


class HeadingInference:
    """Collects the formats of a story's unnumbered paragraphs outside tables."""

    def __init__(self) -> None:
        self._length_by_prominence: Counter[tuple[int, bool]] = Counter()
        self._short_paragraphs: list[tuple[Paragraph, tuple[int, bool]]] = []

    def add_paragraph(self, paragraph: Paragraph, formats: set[RunFormat]) -> None:
        """Record `paragraph`, whose text has `formats`."""
        font_size = min((parse_integer(run.font_size) or _DEFAULT_FONT_SIZE for run in formats), default=0)
        prominence = (font_size, all(run.is_bold for run in formats))
        length = sum(len(inline) for inline in paragraph.inlines if isinstance(inline, str))
        self._length_by_prominence[prominence] += length
        if formats and length <= _MAX_HEADING_LENGTH:
            self._short_paragraphs.append((paragraph, prominence))

    def promote_headings(self, blocks: list[Block]) -> list[Block]:
        """Return `blocks` with each short paragraph that is bolder or larger than the body text as a heading.

        Nothing changes if the author used heading styles, beyond one for the title.
        """
        styled_count = sum(isinstance(block, Heading) for block in blocks)
        if styled_count > 1 or not self._short_paragraphs:
            return blocks
        [((body_size, is_body_bold), _)] = self._length_by_prominence.most_common(1)
        prominence_by_id = {
            id(paragraph): (font_size, is_bold)
            for paragraph, (font_size, is_bold) in self._short_paragraphs
            if font_size >= body_size + _MIN_SIZE_INCREASE or (is_bold and not is_body_bold and font_size >= body_size)
            if _is_label(paragraph.inlines)
        }
        if len(prominence_by_id) < _MIN_HEADING_COUNT:
            return blocks
        prominences = sorted(set(prominence_by_id.values()), reverse=True)
        levels = {prominence: level for level, prominence in enumerate(prominences, styled_count + 1)}
        return [
            Heading(block.inlines, levels[prominence_by_id[id(block)]])
            if isinstance(block, Paragraph) and id(block) in prominence_by_id
            else block
            for block in blocks
        ]


def _is_label(inlines: Sequence[Inline]) -> bool:
    """Return whether `inlines` are one line that is neither a sentence, a lead-in nor a key with its value."""
    text = extract_plain_text(inlines)
    is_one_line = LineBreak() not in inlines[1:-1]
    has_words = sum(map(str.isalpha, text)) > 1
    return is_one_line and has_words and not text.endswith(_SENTENCE_ENDINGS) and ": " not in text and "：" not in text
