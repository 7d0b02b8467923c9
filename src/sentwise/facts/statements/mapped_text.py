"""Plain text that can be sliced and concatenated while it keeps the document offsets of its characters."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter, itemgetter
from typing import NamedTuple

from sentwise.boundaries.segmenter import Segmenter
from sentwise.facts.markup import strip_markup
from sentwise.records import Sentence

_get_start = attrgetter("start")
_get_end = attrgetter("end")
_load_segmenter = cache(Segmenter)


class Segment(NamedTuple):
    """A range of a plain text, and the range of the document that it came from.

    The two lengths differ only for a replacement, such as an entity or a line break, which maps as a whole.
    """

    start: int
    end: int
    source_start: int
    source_end: int


def clip_segments(segments: Sequence[Segment], start: int, end: int) -> list[Segment]:
    """Return the parts of the ordered `segments` from `start` to `end`, with offsets relative to `start`."""
    if start >= end:
        return []
    clipped = []
    overlapping = segments[bisect_right(segments, start, key=_get_end) : bisect_left(segments, end, key=_get_start)]
    for segment_start, segment_end, source_start, source_end in overlapping:
        clipped_start = max(segment_start, start)
        clipped_end = min(segment_end, end)
        if segment_end - segment_start == source_end - source_start:
            source_start += clipped_start - segment_start
            source_end -= segment_end - clipped_end
        clipped.append(Segment(clipped_start - start, clipped_end - start, source_start, source_end))
    return clipped


class MappedText(NamedTuple):
    """Text without markup.

    Attributes:
        text: The plain text.
        segments: The ranges of `text` that come from the document, in order. Other characters were added.
        code_spans: The (start, end) offsets of code in `text`.
    """

    text: str
    segments: tuple[Segment, ...] = ()
    code_spans: tuple[tuple[int, int], ...] = ()

    def get_source_span(self) -> tuple[int, int]:
        """Return the document offsets of the whole text, which must have a segment."""
        return self.segments[0].source_start, self.segments[-1].source_end

    def slice_text(self, start: int, end: int | None = None) -> MappedText:
        """Return the part from `start` to `end`, without surrounding whitespace."""
        part = self.text[start:end]
        start += len(part) - len(part.lstrip())
        return self.get_range(start, start + len(part.strip()))

    def replace_substring(self, old: str, new: str) -> MappedText:
        """Return the text with each `old` shortened to `new`, which must be a suffix of it."""
        if old not in self.text:
            return self
        parts = []
        start = 0
        for match in re.finditer(re.escape(old), self.text):
            parts.append(self.get_range(start, match.start()))
            start = match.end() - len(new)
        joined = concatenate_texts(*parts, self.get_range(start, len(self.text)))
        code_spans = tuple(match.span() for match in re.finditer("`+", joined.mask_code()))
        return joined._replace(code_spans=code_spans)

    def get_range(self, start: int, end: int) -> MappedText:
        """Return the part from `start` to `end`."""
        if end - start == len(self.text):
            return self
        first_index = bisect_right(self.code_spans, start, key=itemgetter(1))
        last_index = bisect_left(self.code_spans, end, key=itemgetter(0)) if start < end else 0
        code_spans = tuple(
            (max(code_start, start) - start, min(code_end, end) - start)
            for code_start, code_end in self.code_spans[first_index:last_index]
        )
        return MappedText(self.text[start:end], tuple(clip_segments(self.segments, start, end)), code_spans)

    def strip_end(self, characters: str) -> MappedText:
        """Return the text without trailing whitespace and `characters`. Code is never shortened."""
        code_end = self.code_spans[-1][1] if self.code_spans else 0
        return self.slice_text(0, max(len(self.text.rstrip(characters + " ")), code_end))

    def is_code(self) -> bool:
        """Return whether the whole text is one code span."""
        return self.code_spans == ((0, len(self.text)),)

    def mask_code(self) -> str:
        """Return `text` with a backtick for each character of code, so that a pattern cannot match inside code."""
        parts = []
        offset = 0
        for start, end in self.code_spans:
            parts += [self.text[offset:start], "`" * (end - start)]
            offset = end
        return "".join(parts) + self.text[offset:]


def read_inline(source: str, offset: int) -> MappedText:
    """Return the inline Markdown or HTML `source`, which starts at the document's `offset`, without markup."""
    plain_text = strip_markup(source)
    starts = plain_text.segment_starts
    ends = [*starts[1:], len(plain_text.text)]
    segments = tuple(
        Segment(start, end, offset + source_start, offset + source_end)
        for start, end, source_start, source_end in zip(
            starts, ends, plain_text.source_starts, plain_text.source_ends, strict=True
        )
        if start < end
    )
    return MappedText(plain_text.text, segments, tuple(plain_text.code_spans)).slice_text(0)


def read_sentences(source: str, offset: int) -> list[MappedText]:
    """Return the sentences of the inline `source`, which the document's segmentation did not split, such as a cell."""
    text = read_inline(source, offset)
    if ". " not in text.text:
        return [text] if text.text else []
    return [text.slice_text(sentence.start, sentence.end) for sentence in _load_segmenter().segment(text.text)]


def read_title(title: str, unit: Sentence, source_title: str = "") -> MappedText:
    """Return the plain `title` of a heading or label `unit`, in which it is written as `source_title`."""
    source_title = source_title or title
    if (index := unit.text.find(source_title)) >= 0:
        text = read_inline(" " + source_title, unit.start + index - 1).slice_text(0, len(title))
        if text.text == title:
            return text
    return replace_span(title, unit.start, unit.end)


def replace_span(text: str, start: int, end: int) -> MappedText:
    """Return `text` as the replacement of the document's range from `start` to `end`."""
    return MappedText(text, (Segment(0, len(text), start, end),))


def read_code(source: str, offset: int) -> MappedText:
    """Return `source`, which starts at the document's `offset`, verbatim as one code span."""
    return MappedText(source, (Segment(0, len(source), offset, offset + len(source)),), ((0, len(source)),))


def concatenate_texts(*parts: MappedText | str) -> MappedText:
    """Return `parts` as one text. A string is added text, which has no document offsets."""
    texts = []
    segments: list[Segment] = []
    code_spans: list[tuple[int, int]] = []
    length = 0
    for part in parts:
        mapped = MappedText(part) if isinstance(part, str) else part
        texts.append(mapped.text)
        segments += [Segment(start + length, end + length, *source) for start, end, *source in mapped.segments]
        code_spans += [(start + length, end + length) for start, end in mapped.code_spans]
        length += len(mapped.text)
    return MappedText("".join(texts), tuple(segments), tuple(code_spans))


def join_texts(separator: str, parts: Iterable[MappedText]) -> MappedText:
    """Return `parts` with the added `separator` between them."""
    return concatenate_texts(*[item for part in parts for item in (separator, part)][1:])


def get_enclosing_span(first: MappedText, last: MappedText) -> tuple[int, int]:
    """Return the document offsets from the start of `first` to the end of `last`."""
    return first.get_source_span()[0], last.get_source_span()[1]
