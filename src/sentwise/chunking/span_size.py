# cython: annotation_typing=False, boundscheck=True, wraparound=True, legacy_implicit_noexcept=False
"""The sizes of spans of one text, computed with as little tokenization as possible."""

from collections.abc import Callable

# The index's class is cimported in span_size.pxd, and a Python import must not rebind its name.
from sentwise.chunking import span_index
from sentwise.chunking.outline import Outline

# Tokens can merge where two texts are joined, so the sum of their sizes can exceed their joint size by this much.
BOUNDARY_TOKEN_TOLERANCE = 3

_DEFAULT_CHARACTERS_PER_TOKEN = 4.0
# Only a span larger than this updates `characters_per_token`.
_MIN_SAMPLE_SIZE = 16
# The safety factor and the additive paddings for decisions that are based on a prefix of a span.
_ESTIMATE_MARGIN = 1.25
_PREFIX_PADDING = 32
_PROBE_PADDING = 16
_INDEXED_PREFIX_FACTOR = 2
# The first step of the exponential search is the estimated length divided by this.
_INITIAL_STEP_DIVISOR = 8


class SpanSizeEstimator:
    """Measures spans of the text of `outline` with `counter`, which returns `empty_text_size` for an empty string.

    `characters_per_token` is the most recently observed ratio. It only selects where a search starts.
    """

    def __init__(self, outline: Outline, counter: Callable[[str], int], empty_text_size: int) -> None:
        self._text = outline.text
        self._empty_text_size = empty_text_size
        self._counter = counter
        self._index: span_index.SpanTokenIndex | None = None
        if isinstance(counter, span_index.WordwiseCounter):
            self._index = span_index.SpanTokenIndex(self._text, outline.list_paragraph_ends(), counter)
        self.characters_per_token = 1.0 if counter is len else _DEFAULT_CHARACTERS_PER_TOKEN

    def compute_size(self, start: int, end: int, max_size: int) -> int:
        """Return the size of `text[start:end]`.

        If that exceeds `max_size`, the result is any number above `max_size`: only a prefix of a long span is counted.
        """
        prefix_length = int(2 * max_size * self.characters_per_token) + _PREFIX_PADDING
        if self._index is not None:  # The index stops early by itself, except within one block.
            prefix_length *= _INDEXED_PREFIX_FACTOR
        max_prefix_size = int(_ESTIMATE_MARGIN * max_size) + _PREFIX_PADDING
        while start + prefix_length < end:
            size = self._count_span(start, start + prefix_length, max_prefix_size)
            if size > max_prefix_size:
                return size
            prefix_length *= 2
        size = self._count_span(start, end, max_prefix_size)
        if size > _MIN_SAMPLE_SIZE and (size <= max_prefix_size or self._index is None):
            self.characters_per_token = (end - start) / size
        return size

    def exceeds_budget(self, start: int, end: int, remaining_budget: int) -> bool:
        """Return whether a prefix of `text[start:end]` already shows that it exceeds `remaining_budget`."""
        if self._index is not None:  # The whole span is cheaper to count than a prefix.
            return False
        max_size = remaining_budget + BOUNDARY_TOKEN_TOLERANCE
        probe_end = min(start + int(_ESTIMATE_MARGIN * max_size * self.characters_per_token) + _PROBE_PADDING, end)
        if probe_end < end:
            # A truncated word can have more tokens than the complete word.
            probe_end = self._text.rfind(" ", start, probe_end)
        return probe_end > start and self._counter(self._text[start:probe_end]) - self._empty_text_size > max_size

    def find_max_end(self, start: int, end: int, max_size: int) -> int:
        """Return an offset before `end` where the span from `start` fits `max_size` and one more character does not."""
        low = start
        high = min(start + int(max_size * self.characters_per_token) + 1, end)
        step = (high - start) // _INITIAL_STEP_DIVISOR + 1
        while high < end and self._count_span(start, high, max_size) <= max_size:
            low = high
            high = min(high + step, end)
            step *= 2
        while high - low > 1:
            middle = max(high - step, (low + high) // 2)
            if self._count_span(start, middle, max_size) <= max_size:
                low = middle
            else:
                high = middle
                step *= 2
        return low

    def _count_span(self, start: int, end: int, max_size: int) -> int:
        """Return the size of `text[start:end]`. The index may stop counting once it exceeds `max_size`."""
        if self._index is not None:
            return self._index.count_span(start, end, max_size)
        return self._counter(self._text[start:end])
