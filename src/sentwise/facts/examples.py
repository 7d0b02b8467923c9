"""Training examples for splitters: sentences with labelled tails."""

import re
from typing import NamedTuple

from sentwise.facts.tails import strip_closing_punctuation
from sentwise.records import Fact

_BRACKETED_SPAN = re.compile(r"\[\[(.*?)\]\]")
# ConceptNet surface texts often have an article or "to" before the opening brackets. It belongs to the tail.
_TAIL_PREFIX = re.compile(r"\b(?:an?|the|(?<=want )to|(?<=wants )to|(?<=used )to|(?<=is )to) $", re.IGNORECASE)


class Example(NamedTuple):
    """A labelled sentence.

    Attributes:
        sentence: The sentence text.
        tail_start: The offset of the tail in `sentence`, or 0 if it has no tail.
        spans: The (start, end) offsets of its spans in `sentence`, or None if spans are not labelled.
    """

    sentence: str
    tail_start: int
    spans: tuple[tuple[int, int], ...] | None = None

    @classmethod
    def from_fact(cls, fact: Fact) -> Example:
        """Convert `fact`, making its offsets relative to its sentence."""
        spans = tuple(sorted((span.start - fact.start, span.end - fact.start) for span in fact.spans))
        return cls(fact.sentence, fact.tail_start - fact.start if fact.tail_start else 0, spans)

    @property
    def prefix(self) -> str:
        return self.sentence[: self.tail_start].rstrip()

    @property
    def tail(self) -> str:
        return strip_closing_punctuation(self.sentence[self.tail_start :]) if self.tail_start else ""

    @property
    def tail_end(self) -> int:
        return self.tail_start + len(self.tail)


def build_example(sentence: str, tail: str | None) -> Example | None:
    """Return the example, or None if `tail` is not a whole-word suffix of `sentence`. An empty `tail` means no fact."""
    sentence = sentence.strip()
    if not tail or not tail.strip():
        return Example(sentence, 0) if sentence else None
    tail = strip_closing_punctuation(tail.strip())
    start = sentence.rfind(tail) if tail else -1
    if start < 1 or not sentence[start - 1].isspace() or strip_closing_punctuation(sentence[start + len(tail) :]):
        return None
    return Example(sentence, start)


def parse_surface_text(surface_text: str) -> Example | None:
    """Parse a ConceptNet `surface_text` such as `[[a cat]] can [[hunt mice]]`.

    Return None if its last bracketed span is not a tail.
    """
    surface_text = surface_text.strip().removeprefix("*")
    matches = list(_BRACKETED_SPAN.finditer(surface_text))
    if not matches or matches[-1][1].strip().lower() in ("", "a", "an", "the"):
        return None
    prefix_match = _TAIL_PREFIX.search(surface_text[: matches[-1].start()])
    tail = (prefix_match[0] if prefix_match else "") + matches[-1][1]
    return build_example(_BRACKETED_SPAN.sub(r"\1", surface_text), tail)
