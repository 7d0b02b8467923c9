# cython: annotation_typing=False, boundscheck=True, wraparound=True, legacy_implicit_noexcept=False
"""Token counts of any span of one text, from one pass of the tokenizer over the text."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

# A longer paragraph is divided into short blocks, since a span that ends inside a block counts that part again.
_MAX_PARAGRAPH_LENGTH = 1024
_MIN_BLOCK_LENGTH = 256
_UNKNOWN_COUNT = -1


class WordwiseCounter:
    """A callable that counts tokens, none of which crosses a space that follows a letter, digit or ASCII symbol.

    Args:
        count_tokens: Returns the token count of a text.
        ignores_whitespace: Whether spaces, tabs and line breaks always end a token, and are never part of one.
    """

    def __init__(self, count_tokens: Callable[[str], int], *, ignores_whitespace: bool = False) -> None:
        self.count_tokens = count_tokens
        self.ignores_whitespace = ignores_whitespace

    def __call__(self, text: str) -> int:
        return self.count_tokens(text)


class SpanTokenIndex:
    """Counts the tokens of spans as sums over blocks of whole words. Each block is counted once, on first use.

    Args:
        text: The document.
        paragraph_ends: The ascending offsets at which most spans end.
        counter: Counts the tokens of each block.
    """

    def __init__(self, text: str, paragraph_ends: Iterable[int], counter: WordwiseCounter) -> None:
        self._text = text
        self._count_tokens = counter.count_tokens
        self._ignores_whitespace = counter.ignores_whitespace
        # The offsets of the blocks' boundaries, and the token count of each block.
        self._offsets = [0]
        self._append_paragraphs(paragraph_ends)
        self._block_counts = [_UNKNOWN_COUNT] * (len(self._offsets) - 1)
        # Consecutive spans often share their start, so its first block and the token count before that are kept.
        self._start = -1
        self._first_index = 0
        self._head_count = _UNKNOWN_COUNT

    def count_span(self, start: int, end: int, max_count: int) -> int:
        """Return the token count of `text[start:end]`, or any smaller count that exceeds `max_count` too."""
        if start != self._start:
            self._locate_start(start)
        first_index = self._first_index
        if first_index == len(self._offsets) or self._offsets[first_index] >= end:
            return self._count_substring(start, end)
        if self._head_count == _UNKNOWN_COUNT:
            self._head_count = self._count_substring(start, self._offsets[first_index])
        token_count = self._head_count
        index = first_index
        while token_count <= max_count and index < len(self._block_counts) and self._offsets[index + 1] <= end:
            if self._block_counts[index] == _UNKNOWN_COUNT:
                self._block_counts[index] = self._count_substring(self._offsets[index], self._offsets[index + 1])
            token_count += self._block_counts[index]
            index += 1
        if token_count > max_count:
            return token_count
        return token_count + self._count_substring(self._offsets[index], end)

    def _locate_start(self, start: int) -> None:
        """Find the first block of the spans from `start`."""
        self._start = start
        self._head_count = _UNKNOWN_COUNT
        self._first_index = bisect_right(self._offsets, start) - 1
        if not self._is_tokenless(self._offsets[self._first_index], start):
            self._first_index += 1

    def _is_tokenless(self, start: int, end: int) -> bool:
        """Return whether `text[start:end]` is empty, or is a short run of whitespace that the tokenizer ignores."""
        if self._ignores_whitespace and end - start < _MIN_BLOCK_LENGTH:
            while start < end and self._is_boundary(start):
                start += 1
        return start >= end

    def _count_substring(self, start: int, end: int) -> int:
        return 0 if self._is_tokenless(start, end) else self._count_tokens(self._text[start:end])

    def _append_paragraphs(self, paragraph_ends: Iterable[int]) -> None:
        """Add the blocks up to the last boundary of each paragraph."""
        previous_end = 0
        for paragraph_end in paragraph_ends:
            for offset in range(min(paragraph_end, len(self._text) - 1), previous_end, -1):
                if self._is_boundary(offset):
                    self._append_paragraph(offset)
                    break
            previous_end = paragraph_end

    def _append_paragraph(self, end: int) -> None:
        start = self._offsets[-1]
        if end - start > _MAX_PARAGRAPH_LENGTH:
            for offset in range(start, end):
                if offset - start >= _MIN_BLOCK_LENGTH and self._is_boundary(offset):
                    self._offsets.append(offset)
                    start = offset
        self._offsets.append(end)

    def _is_boundary(self, offset: int) -> bool:
        """Return whether no token crosses `offset`."""
        character = self._text[offset]
        if self._ignores_whitespace:
            return character in " \t\n\r"
        previous = self._text[offset - 1]
        return character == " " and (" " < previous <= "~" or previous.isalnum())
