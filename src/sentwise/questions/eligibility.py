"""The statements that the quizzer skips, and the reasons why a section may have no question."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntEnum

from sentwise.facts.filters import is_self_contained
from sentwise.facts.statements import Statement

_BACK_MATTER_HEADING = re.compile(
    r"(?i)(?:[\d.]+ )?(?:references|bibliography|works cited|literature cited|acknowledge?ments?|further reading"
    r"|see also|external links|related (?:links|pages|articles|topics)|(?:table of )?contents|next steps|footnotes"
    r"|(?:(?:primary|original|main|past) )?(?:contributors|authors)|collaborators|sponsors|credits|thanks)"
)
_CITATION = re.compile(r"\[\d{1,3}\] [A-Z]|[A-Z][\w'’-]+, (?:[A-Z]\. ?){1,3}.{0,200}?\((?:19|20)\d\d[a-z]?\)")
# A shorter sentence, such as "The default is 30.", states a different fact in each section.
_MIN_BOILERPLATE_WORDS = 8
_MAX_OCCURRENCES = 2
_MAX_TRACKED_SENTENCES = 200_000


class SkipReason(IntEnum):
    """The stage at which a statement's questions were dropped. A section reports the latest of its statements."""

    NO_STATEMENT = 0
    BACK_MATTER = 1
    REPEATED = 2
    CONTEXT_DEPENDENT = 3
    NO_QUESTION = 4
    LOW_SCORE = 5
    CONFLICT = 6
    ROUND_TRIP = 7

    @property
    def description(self) -> str:
        """The reason, as the closing counts print it."""
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    SkipReason.NO_STATEMENT: "no sentence, table, list or instruction",
    SkipReason.BACK_MATTER: "references, links or acknowledgements",
    SkipReason.REPEATED: "repeated text",
    SkipReason.CONTEXT_DEPENDENT: "text that refers to its page or introduces code",
    SkipReason.NO_QUESTION: "no statement fits a question form",
    SkipReason.LOW_SCORE: "scores below the minimum",
    SkipReason.CONFLICT: "questions with several answers",
    SkipReason.ROUND_TRIP: "the reader gave other answers",
}


class StatementFilter:
    """Decides which statements to skip. It counts sentences across documents, in bounded memory."""

    def __init__(self) -> None:
        self._occurrence_counts: Counter[int] = Counter()

    def iter_skip_reasons(self, statements: Iterable[Statement]) -> Iterator[SkipReason | None]:
        """Yield the reason to skip each of one document's `statements`, or None to ask about it."""
        if len(self._occurrence_counts) > _MAX_TRACKED_SENTENCES:
            self._occurrence_counts.clear()
        seen_keys = set()
        for statement in statements:
            key = (statement.topic, statement.section, statement.text)
            if _is_back_matter(statement):
                yield SkipReason.BACK_MATTER
            elif key in seen_keys or self._is_boilerplate(statement):
                yield SkipReason.REPEATED
            elif statement.kind == "prose" and not is_self_contained(statement.text):
                yield SkipReason.CONTEXT_DEPENDENT
            else:
                yield None
            seen_keys.add(key)

    def _is_boilerplate(self, statement: Statement) -> bool:
        """Count an occurrence of `statement`, and return whether its text has occurred too often."""
        if statement.kind != "prose" or statement.text.count(" ") < _MIN_BOILERPLATE_WORDS - 1:
            return False
        key = hash(statement.text)
        self._occurrence_counts[key] += 1
        return self._occurrence_counts[key] > _MAX_OCCURRENCES


def _is_back_matter(statement: Statement) -> bool:
    is_under_back_matter_heading = statement.heading_path and _BACK_MATTER_HEADING.fullmatch(statement.heading_path[-1])
    return bool(is_under_back_matter_heading or _CITATION.match(statement.text))
