"""The account of the sections that gave no question."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sentwise.boundaries.headings import heading
from sentwise.facts.statements.titles import normalize_title
from sentwise.plurals import format_count
from sentwise.questions.eligibility import SkipReason
from sentwise.records import Document, Sentence

_MAX_NAMES_PER_REASON = 5


class SkippedSections:
    """Counts the sections without a question by reason, and retains the names of the first few.

    Attributes:
        counts: The number of sections for each reason.
        names: The first names for each reason.
    """

    def __init__(self) -> None:
        self.counts: Counter[SkipReason] = Counter()
        self.names: defaultdict[SkipReason, list[str]] = defaultdict(list)

    def add_document(
        self, document: Document, sentences: Sequence[Sentence], outcomes: Iterable[tuple[int, SkipReason | None]]
    ) -> int:
        """Record the sections of `document` that have content and no question, and return their number.

        Args:
            document: The document.
            sentences: Its segmentation.
            outcomes: The start offset of each statement, with the reason why it was skipped or None for a question.
        """
        headings = [sentence for sentence in sentences if sentence.kind == "heading"]
        heading_starts = [sentence.start for sentence in headings]
        reasons = {
            bisect_right(heading_starts, sentence.start): SkipReason.NO_STATEMENT
            for sentence in sentences
            if sentence.kind != "heading" and not (sentence.start == 0 and sentence.text.startswith(("---", "+++")))
        }
        for start, reason in outcomes:
            section_index = bisect_right(heading_starts, start)
            if reason is None:
                reasons.pop(section_index, None)
            elif section_index in reasons:
                reasons[section_index] = max(reasons[section_index], reason)
        for section_index, reason in reasons.items():
            self.counts[reason] += 1
            if len(self.names[reason]) < _MAX_NAMES_PER_REASON:
                title = normalize_title(heading(headings[section_index - 1].text).title) if section_index else ""
                self.names[reason].append(f'"{title}" in {document.id}' if title else str(document.id))
        return len(reasons)

    def format_lines(self) -> Iterator[str]:
        """Yield one line for each reason, with its count and its first sections."""
        for reason, count in self.counts.most_common():
            names = self.names[reason]
            remainder = f", and {count - len(names):,} more" if count > len(names) else ""
            yield f"{format_count(count, 'sections')} ({reason.description}): {', '.join(names)}{remainder}"
