"""Common prefixes of strings and token sequences."""

from collections.abc import Sequence


def compute_common_prefix_length(sequences: Sequence[str] | Sequence[list[int]]) -> int:
    """Return the length of the longest prefix common to all `sequences`, which must not be empty."""
    # The lexicographic minimum and maximum diverge no later than any other pair.
    first = min(sequences)
    last = max(sequences)
    for index, (left, right) in enumerate(zip(first, last, strict=False)):
        if left != right:
            return index
    return len(first)
