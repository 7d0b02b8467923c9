"""The end of a tail: removal of the sentence's closing punctuation."""

import re

_TERMINATORS = ".!?…"
_OPENING_BY_CLOSING = {")": "(", "]": "[", "”": "“", "’": "‘"}
CLOSING_PUNCTUATION = _TERMINATORS + " \"'”’)]"
_DOTTED_ACRONYM = re.compile(r"(?<![^\W\d_])(?:[^\W\d_]\.){2}$")
_OPENING_QUOTE_PATTERNS = {quote: re.compile(rf"(?:^|[\s(\[]){quote}|`") for quote in "\"'"}
# If "‘" occurs within this many characters of the end of the text, any "’" in the text counts as an apostrophe.
_SINGLE_QUOTE_LOOKBACK = 60
# A final backslash is Markdown's hard line break or escape, unless it stands alone or ends a Windows path.
_LITERAL_BACKSLASH = re.compile(r"(?:^|(?<=\w)\s|\b[A-Za-z]:|\\\w[^\s\\]*|\\)\\\Z")
_BACKSLASH_LOOKBACK = 100
# An escaped ellipsis before a hard line break has this many backslashes.
_MAX_TRAILING_BACKSLASHES = 4


def strip_closing_punctuation(suffix: str) -> str:
    """Remove trailing sentence terminators from `suffix`, and the quotes and brackets that it did not open.

    Markdown's backslashes are removed too: one that escapes a terminator, and one that marks a hard line break.
    """
    tail = _strip_punctuation(suffix)
    for _ in range(_MAX_TRAILING_BACKSLASHES):
        if not tail.endswith("\\") or _LITERAL_BACKSLASH.search(tail[-_BACKSLASH_LOOKBACK:]):
            break
        tail = _strip_punctuation(tail[:-1])
    return tail


def _strip_punctuation(suffix: str) -> str:
    stripped = suffix.rstrip(CLOSING_PUNCTUATION)
    end = len(stripped)
    punctuation = suffix[end:]
    if punctuation[:1] == "." and stripped[-2:-1] == "." and _DOTTED_ACRONYM.search(suffix[max(end - 4, 0) : end + 1]):
        end += 1  # The final period of "U.S." is also part of the word.
    if punctuation in ("", "."):
        return suffix[:end].rstrip()
    for closing in set(punctuation).difference(_TERMINATORS, " "):
        offset = len(stripped) - 1
        for _ in range(min(_count_unclosed(stripped, closing), punctuation.count(closing))):
            offset = suffix.index(closing, offset + 1)
            end = max(end, offset + 1)
    return suffix[:end].rstrip()


def _count_unclosed(text: str, closing: str) -> int:
    """Return how many `closing` characters are needed to balance `text`."""
    if closing in _OPENING_BY_CLOSING:
        opening_count = text.count(_OPENING_BY_CLOSING[closing])
        if closing == "’" and "‘" in text[-_SINGLE_QUOTE_LOOKBACK:]:
            return opening_count
        return opening_count - text.count(closing)
    if closing == '"':
        return text.count('"') % 2 if _OPENING_QUOTE_PATTERNS['"'].search(text) else 0
    opening_count = len(_OPENING_QUOTE_PATTERNS["'"].findall(text))
    return opening_count - len(re.findall(r"'(?!\w)", text))
