"""The outline of a document: headings that span several blocks, and the level of each heading."""

import re
from collections import Counter
from collections.abc import Sequence

from sentwise.io.conversion.pdf.records import Element, GroupKind, LineGroup
from sentwise.io.conversion.pdf.typography import Typography

_MAX_DISTINCT_LEVEL_COUNT = 4
_NUMBER_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty twenty- thirty thirty-"
).split()
_SPELLED_NUMBER = rf"(?:{'|'.join(_NUMBER_WORDS)}){{1,2}}"
# Where each chapter has the word "Chapter" on a line of its own, that line is removed as a running header.
_CHAPTER_LABEL = re.compile(
    rf"(?:chapter|appendix|part)\b(?: (?:\d{{1,3}}|[a-z]|[ivx]{{2,5}}|{_SPELLED_NUMBER})\b)?[.:]?|{_SPELLED_NUMBER}$",
    re.IGNORECASE,
)
_SECTION_NUMBER = re.compile(r"(?:\d{1,3}|[A-Z](?=\.\d))(?:\.\d{1,3})*(?=\.? )")


def join_chapter_labels(elements: Sequence[Element]) -> list[Element]:
    """Return `elements` with each label, such as "Chapter 3", joined to the title that is set below it."""
    joined: list[Element] = []
    for element in elements:
        previous = joined[-1] if joined else None
        if isinstance(previous, LineGroup) and isinstance(element, LineGroup) and _is_label_of(previous, element):
            previous.lines += element.lines
        else:
            joined.append(element)
    return joined


def _is_label_of(label: LineGroup, title: LineGroup) -> bool:
    return (
        label.kind is title.kind is GroupKind.HEADING
        and label.page_index == title.page_index
        and _get_size(label) <= _get_size(title)
        and bool(_CHAPTER_LABEL.fullmatch(" ".join(line.text for line in label.lines)))
        and not _SECTION_NUMBER.match(title.lines[0].text)
    )


def assign_heading_levels(groups: Sequence[LineGroup], typography: Typography) -> dict[LineGroup, int]:
    """Return the level of each heading in `groups`: by its font size, and then by the depth of its number.

    Consecutive sizes that occur once, as on a title page, share a level.
    """
    ranks = _rank_headings([group for group in groups if group.kind is GroupKind.HEADING], typography)
    size_counts = Counter(map(_get_size, ranks))
    level_by_rank = {}
    level = 0
    previous_count = 0
    for size, depth in sorted(set(ranks.values()), key=lambda rank: (-rank[0], rank[1])):
        if len(size_counts) <= _MAX_DISTINCT_LEVEL_COUNT or not size_counts[size] == previous_count == 1:
            level += 1
        level_by_rank[size, depth] = level
        previous_count = size_counts[size]
    return {heading: level_by_rank[rank] for heading, rank in ranks.items()}


def _rank_headings(headings: Sequence[LineGroup], typography: Typography) -> dict[LineGroup, tuple[int, int]]:
    """Return the size and depth of each of `headings`.

    A large heading with no number is a peer of the shallowest numbered ones of its size. One that is only bold is
    below the deepest.
    """
    depths = {heading: _get_number_depth(heading.lines[0].text) for heading in headings}
    depths_by_size: dict[int, set[int]] = {}
    for heading, depth in depths.items():
        if depth:
            depths_by_size.setdefault(_get_size(heading), set()).add(depth)
    ranks = {}
    for heading, depth in depths.items():
        size = _get_size(heading)
        peer_depths = depths_by_size.get(size, {0})
        default_depth = min(peer_depths) if typography.is_large(heading.lines[-1]) else max(peer_depths) + 1
        ranks[heading] = (size, depth or default_depth)
    return ranks


def _get_number_depth(text: str) -> int:
    """Return 1 for "Chapter 2" or "2 Title", 2 for "2.1 Title" and so on, or 0 if `text` has no number."""
    if number := _SECTION_NUMBER.match(text):
        return number[0].count(".") + 1
    return 1 if _CHAPTER_LABEL.match(text) else 0


def _get_size(heading: LineGroup) -> int:
    return round(max(line.size for line in heading.lines))
