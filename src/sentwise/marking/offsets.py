"""Valid delimiter offsets: never inside code, math or a tag, nor where a delimiter would change Markdown rendering."""

import re
from collections.abc import Iterable, Sequence

from sentwise.boundaries.headings import split_heading
from sentwise.boundaries.kernel import compute_protected_mask
from sentwise.records import Sentence

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD_END = re.compile(r"\S(?=\s|\Z)|[\u3040-\u30ff\u4e00-\u9fff](?=\w)")
# The markers of a block quote, list item, task or heading. A delimiter directly after one would invalidate it.
_BLOCK_MARKERS = re.compile(r"^(?:[ \t>]|(?:[-*+]|\d{1,9}[.)]|#{1,6}|\[[ xX]\])(?=\s|\Z))+", re.MULTILINE)
_PROTECTED = b"\1"


def _find_delimiter_offset(sentence: Sentence) -> int:
    """Return the offset of the delimiter for `sentence`, or 0 if it gets no delimiter."""
    _, end, text, kind = sentence
    if kind == "table":  # A delimiter after the last pipe would add a cell.
        row = text.lstrip("> \t")
        cells = row.rstrip("| \t")
        is_markable = row.startswith("|") and row.strip("|:- \t") and not cells.endswith("\\")
        return end - len(row) + len(cells) if is_markable else 0
    if kind == "heading":
        has_closing_hashes = text.endswith("#") and not (split_heading(text).title or " ").endswith(text[-2:])
        is_underlined = text[-1] in "=-" and len(text.splitlines()) > 1
        return 0 if has_closing_hashes or is_underlined else end
    if kind == "prose" and text.endswith("\\"):
        return 0
    return end if kind in ("prose", "math") else 0


def find_sentence_ends(sentences: Sequence[Sentence]) -> list[int]:
    """Return the end offset of each sentence, heading and formula, and of the last cell of each table row."""
    return list(filter(None, map(_find_delimiter_offset, sentences)))


def find_word_ends(sentences: Sequence[Sentence]) -> list[int]:
    """Return the end offset of each word in `sentences` after which a delimiter is allowed."""
    ends = (sentence.start + match.end() for sentence in sentences for match in _WORD_END.finditer(sentence.text))
    return filter_allowed_offsets(sentences, sorted({*ends, *find_sentence_ends(sentences)}))


def filter_allowed_offsets(sentences: Sequence[Sentence], offsets: Iterable[int]) -> list[int]:
    """Return the `offsets` at which a delimiter is allowed in the text of `sentences`."""
    protected_mask = bytearray(_PROTECTED * (sentences[-1].end + 1 if sentences else 0))
    for sentence in sentences:
        if end := _find_delimiter_offset(sentence):
            start, _, text, kind = sentence
            if kind != "math":
                protected_mask[start + 1 : end] = compute_protected_mask(text)[1 : end - start]
                for match in _BLOCK_MARKERS.finditer(text):
                    protected_mask[start + match.start() + 1 : start + match.end() + 1] = _PROTECTED * len(match[0])
            protected_mask[end] = 0
    return [offset for offset in offsets if offset < len(protected_mask) and not protected_mask[offset]]
