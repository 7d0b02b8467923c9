"""The typographic conventions of one document: its body size, line pitch, column width and heading sizes."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from sentwise.io.conversion.pdf.records import Line

_MIN_PROPORTIONAL_LINE_FRACTION = 0.05
_DEFAULT_PITCH_EM = 1.2
_MIN_PITCH_EM = 0.8
_MAX_PITCH_EM = 3.0
_MIN_WRAPPED_LINE_LENGTH = 25
_LARGE_SIZE_RATIO = 1.12
_SMALL_SIZE_RATIO = 0.93


class Typography:
    """Statistics of the lines of a document, which are given in reading order.

    Attributes:
        has_code_font: Whether a monospace font marks code. It does not if the whole document is set in one.
        body_size: The font size of most of the prose.
        line_pitch: The usual distance between the baselines of a paragraph, in em.
        column_width: The usual width of a full line.
    """

    def __init__(self, lines: Sequence[Line]) -> None:
        prose = [line for line in lines if not line.is_monospace]
        self.has_code_font = len(prose) > _MIN_PROPORTIONAL_LINE_FRACTION * len(lines)
        if not self.has_code_font:
            prose = list(lines)
        character_counts = Counter[float]()
        for line in prose:
            character_counts[line.size] += len(line.text)
        self.body_size = max(character_counts, key=character_counts.__getitem__, default=1.0)
        pitches = Counter(
            round((second.baseline - first.baseline) / first.size, 1)
            for first, second in pairwise(prose)
            if first.size == second.size and second.text[0].islower() and len(first.text) > _MIN_WRAPPED_LINE_LENGTH
        )
        plausible_pitches = (pitch for pitch, _ in pitches.most_common() if _MIN_PITCH_EM < pitch < _MAX_PITCH_EM)
        self.line_pitch = next(plausible_pitches, _DEFAULT_PITCH_EM)
        widths = sorted(line.width for line in prose if line.size == self.body_size)
        self.column_width = widths[len(widths) * 3 // 4] if widths else 0.0

    def is_large(self, line: Line) -> bool:
        """Return whether `line` has the size of a heading."""
        return line.size > _LARGE_SIZE_RATIO * self.body_size

    def is_small(self, line: Line) -> bool:
        """Return whether `line` has the size of a footnote or a caption."""
        return line.size < _SMALL_SIZE_RATIO * self.body_size

    def is_code(self, line: Line) -> bool:
        """Return whether all of `line` is in the code font."""
        return line.is_monospace and self.has_code_font
