"""Split points inside a unit that exceeds the size limit: lines for code, clauses for prose, otherwise words."""

import re
import unicodedata
from collections.abc import Callable

from sentwise.boundaries.kernel import compute_protected_mask
from sentwise.records import Sentence

# A noncharacter, which no split rule matches.
MASK_CHARACTER = "\ufdd0"
_PROTECTED_RUN = re.compile(rb"[^\0]+")

_BLANK_LINE = r"(?=\n[^\S\n]*\n)"
_LINE = r"(?=[\n\r])"
_LINE_BEFORE_CODE = r"(?=[\n\r](?![\s>]*(?:```|~~~)))"  # A closing fence must not become a chunk by itself.
_STRONG_CLAUSE = r"(?<=[;:.!?—–])(?=\s)|(?<=[；：])|(?<=\w—)(?=\w)"
_CLAUSE = rf"{_STRONG_CLAUSE}|(?<=[,،؛])(?=\s)|(?<=,[\"”’])(?=\s)|(?<=[，、])"
_CONJUNCTION = r"(?=\s(?:and|but|or|because|which|that|while|when|where|although)\s|\s\()"
_CELL = r"(?<=[^\\]\|)"
_WORD = r"(?=\s)"
_PUNCTUATION = r"(?<=[-/,;&|)\]}>])"

# The number of characters after a split point that the patterns can inspect.
_LOOKAHEAD_LENGTH = 12
_MAX_GRAPHEME_LENGTH = 16
_COMBINING_CATEGORIES = ("Mn", "Mc", "Me", "Sk")
_ZERO_WIDTH_JOINER = "\u200d"


def _compile_rules(*rules: tuple[str, float]) -> list[tuple[re.Pattern[str], float]]:
    """Compile the pattern of each rule so that a match ends at the last split point."""
    return [(re.compile(rf"(?s:.+)(?:{pattern})"), min_fill_ratio) for pattern, min_fill_ratio in rules]


# Rules in priority order: a pattern, and the fraction of the available length that the text before it must exceed.
_DEFAULT_RULES = _compile_rules(
    (_BLANK_LINE, 0.5), (_LINE_BEFORE_CODE, 0.5), (_LINE, 0), (_WORD, 0), (_PUNCTUATION, 0.5)
)
_PROSE_RULES = _compile_rules(
    (_STRONG_CLAUSE, 0.5), (_CLAUSE, 0.1), (_CONJUNCTION, 0.5), (_LINE, 0.5), (_WORD, 0), (_PUNCTUATION, 0.5)
)
_RULES_BY_KIND = {
    "prose": _PROSE_RULES,
    "heading": _PROSE_RULES,
    "table": _compile_rules((_CELL, 0.25), (_CLAUSE, 0.25), (_WORD, 0), (_PUNCTUATION, 0.5)),
}


def mask_inline_elements(unit: Sentence, is_within_limit: Callable[[int, int], bool]) -> str:
    """Return the text of `unit`, with all but the last character of its inline elements replaced by `MASK_CHARACTER`.

    Args:
        unit: The unit to split. Its inline elements are links, images, URLs, tags, code spans and formulas.
        is_within_limit: Returns whether the element between two document offsets fits in a chunk. No other is masked.
    """
    if unit.kind not in _RULES_BY_KIND:
        return unit.text
    pieces = []
    offset = 0
    for run in _PROTECTED_RUN.finditer(compute_protected_mask(unit.text)):
        element_start = run.start() - 1
        if element_start > offset and unit.text.startswith("![", element_start - 1):
            element_start -= 1
        if is_within_limit(unit.start + element_start, unit.start + run.end()):
            pieces += [unit.text[offset:element_start], MASK_CHARACTER * (run.end() - 1 - element_start)]
            offset = run.end() - 1
    return "".join([*pieces, unit.text[offset:]])


def find_split_offset(text: str, start: int, max_end: int, kind: str) -> int | None:
    """Return the best offset at which to split `text[start:max_end]` in a unit of `kind`, or `None` for one word."""
    window = text[start : max_end + _LOOKAHEAD_LENGTH]
    max_length = max_end - start
    for pattern, min_fill_ratio in _RULES_BY_KIND.get(kind, _DEFAULT_RULES):
        match = pattern.match(window)
        while match and len(window[: match.end()].rstrip()) > max_length:
            match = pattern.match(window, 0, match.end() - 1)
        if match and match.end() > min_fill_ratio * max_length:
            return start + len(window[: match.end()].rstrip())
    return None


def find_grapheme_boundary(text: str, start: int, max_end: int) -> int:
    """Return the last offset in `(start, max_end]` that splits neither an accented letter nor an emoji sequence.

    Return `max_end` if there is none within `_MAX_GRAPHEME_LENGTH` characters.
    """
    for offset in range(max_end, max(start, max_end - _MAX_GRAPHEME_LENGTH), -1):
        next_character = text[offset : offset + 1] or " "
        is_combining = unicodedata.category(next_character) in _COMBINING_CATEGORIES
        if not is_combining and _ZERO_WIDTH_JOINER not in (text[offset - 1], next_character):
            return offset
    return max_end
