"""Pluralization of counts in messages."""

import re

_PLURAL_NOUN = re.compile(r"^((?:generated )?\w+)s\b")


def format_count(count: int, plural_noun: str) -> str:
    """Return `count` followed by `plural_noun`, in the singular if `count` is 1: "1,200 rows" or "1 row"."""
    noun = _PLURAL_NOUN.sub(r"\1", plural_noun) if count == 1 else plural_noun
    return f"{count:,} {noun}"
