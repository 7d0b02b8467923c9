"""Joining of consecutive lines: whether a line break is a space, and whether a hyphen before it is part of the word."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from importlib.resources import files
from itertools import pairwise

from sentwise.io.conversion.pdf.patterns import UNSPACED_CHARACTER
from sentwise.io.conversion.pdf.records import Line
from sentwise.io.tokenizer import load_tokenizer

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_CONTEXT_LENGTH = 80
_MIN_COMPOUND_PART_LENGTH = 3
_MIN_HYPHEN_SAMPLE_SIZE = 8
_MIN_BROKEN_WORD_FRACTION = 0.15
_CONJUNCTIONS = frozenset({"and", "or", "to", "und", "oder"})
_COMPOUND_PREFIXES = frozenset({"non", "self", "well"})
# Words that are more often a syllable of a longer word than a part of a hyphenated compound.
_PREFIXES = frozenset("con com dis for inter mis out over pre pro per sub super trans under".split())
_SUFFIXES = frozenset("able ably age ally ant ate ful ing ion ions ism ist less ment ness ship ted ter ting".split())
_INFLECTION = re.compile(r"(?:s|es|ed|d|ing|ly|er|ers)$")
# Line breaks that replace no space: after a dash or a slash, before punctuation, and inside an address.
_UNSPACED_BREAK = re.compile(
    r"\w[–—_]\n|[^\s*][/|]\n|\+\n\+|\bC\n\+\+|\n[.,;)]+$|\n—|https?:/*\n|://\S*[-./=_]\n[^\s:]*[/=)]|@\S*\.\n[a-z]"
)
_BREAK_IN_DOTTED_NAME = re.compile(r"\w\.\n[a-z]\w*[./]\w\w")
_BREAK_IN_CODE = re.compile(r"\w\.\n[a-z\d{]|^/\n")
_CAMEL_CASE = re.compile(r"[a-z][A-Z]")


class LineJoin(Enum):
    """How a line is joined to the next."""

    SPACE = auto()
    DIRECT = auto()
    DROP_HYPHEN = auto()


@cache
def _load_english_words() -> frozenset[str]:
    """Return about 20,000 common English words: the whole words in the vocabulary of the bundled splitter."""
    tokenizer = load_tokenizer(str(files("sentwise") / "models" / "splitter"))
    return frozenset(token for token in tokenizer.get_vocab() if token.isalpha())


def _get_tokens_at_break(line: Line, next_line: Line) -> tuple[str, str]:
    return line.text[-_CONTEXT_LENGTH:].split()[-1], next_line.text[:_CONTEXT_LENGTH].split()[0]


def _get_word_parts(last_token: str, next_token: str) -> tuple[str, str]:
    """Return the letters on each side of the hyphen that ends `last_token`, in lowercase."""
    return re.split(r"[\W\d_]", last_token[:-1].lower())[-1], re.split(r"[\W\d_]", next_token.lower())[0]


class LineJoiner:
    """Decides on each line break from the document's own spelling, and then from a list of English words."""

    def __init__(self, paragraphs: Sequence[Sequence[Line]]) -> None:
        self._word_counts = Counter[str]()
        broken_words = []
        for lines in paragraphs:
            text = "\n".join(line.text for line in lines).lower()
            self._word_counts.update(_WORD.findall(text))
            for pair in pairwise(lines):
                if pair[0].text.endswith("-"):
                    broken_words.append(_get_word_parts(*_get_tokens_at_break(*pair)))
        self._word_counts.subtract(part for parts in broken_words for part in parts)
        for word, count in list(self._word_counts.items()):
            if word.count("-") > 1:
                self._word_counts.update(dict.fromkeys(map("-".join, pairwise(word.split("-"))), count))
        # A document that is set without hyphenation has a hyphen at the end of a line only in a compound.
        broken_words = [parts for parts in broken_words if all(parts)]
        attested_count = sum(1 for parts in broken_words if self._is_word("".join(parts)))
        is_hyphenated = attested_count > _MIN_BROKEN_WORD_FRACTION * len(broken_words)
        self._is_unhyphenated = not is_hyphenated and len(broken_words) >= _MIN_HYPHEN_SAMPLE_SIZE

    def get_join(self, line: Line, next_line: Line) -> LineJoin:
        """Return how `line` is joined to `next_line`."""
        last_token, next_token = _get_tokens_at_break(line, next_line)
        if not last_token.endswith("-"):
            is_unspaced = UNSPACED_CHARACTER.match(last_token[-1]) and UNSPACED_CHARACTER.match(next_token)
            text = f"{last_token}\n{next_token}"
            is_same_font = line.spans[-1].is_monospace == next_line.spans[0].is_monospace
            is_in_name = is_same_font and _BREAK_IN_DOTTED_NAME.search(text)
            is_in_name = is_in_name or (_is_break_in_inline_code(line, next_line) and _BREAK_IN_CODE.search(text))
            return LineJoin.DIRECT if is_unspaced or is_in_name or _UNSPACED_BREAK.search(text) else LineJoin.SPACE
        is_code = line.spans[-1].is_monospace and not (line.is_monospace and next_line.is_monospace)
        if not last_token.strip("-"):  # A dash, or the start of an option.
            starts_option = is_code or (last_token == "--" and "-" in next_token.rstrip("-"))
            return LineJoin.DIRECT if starts_option else LineJoin.SPACE
        head, tail = _get_word_parts(last_token, next_token)
        if next_token in _CONJUNCTIONS and not is_code and not (head and self._is_word(head + tail)):
            return LineJoin.SPACE  # As in "pre- and post-processing".
        if not head or not tail:
            return LineJoin.DIRECT
        # Typesetters avoid hyphenating code, paths, and words that already have a hyphen, as options do.
        is_identifier = is_code or "/" in last_token or "-" in last_token[:-1] + next_token.rstrip("-")
        is_compound = self._is_compound(
            head, tail, is_identifier=is_identifier, is_joinable=not _starts_name(last_token, next_token)
        )
        if last_token.isupper() and next_token.isupper():  # Two acronyms, unless they form a word.
            is_compound = not self._is_word(head + tail)
        return LineJoin.DIRECT if is_compound else LineJoin.DROP_HYPHEN

    def _is_word(self, word: str) -> bool:
        return self._word_counts[word] > 0 or word in _load_english_words()

    def _is_compound(self, head: str, tail: str, *, is_identifier: bool, is_joinable: bool) -> bool:
        hyphenated_count = self._word_counts[f"{head}-{tail}"]
        joined_count = self._word_counts[head + tail]
        if hyphenated_count > 0 or joined_count > 0:
            return hyphenated_count >= joined_count or self._is_unhyphenated
        if is_identifier or not is_joinable or self._is_unhyphenated or min(len(head), len(tail)) == 1:
            return True
        stem = _INFLECTION.sub("", head + tail)
        if any(map(self._is_word, (head + tail, stem, stem + "e"))) and len(stem) > len(head):
            return False
        if head in _COMPOUND_PREFIXES:
            return True
        if head in _PREFIXES or tail in _SUFFIXES or min(len(head), len(tail)) < _MIN_COMPOUND_PART_LENGTH:
            return False
        return self._is_word(head) and self._is_word(tail)


def _is_break_in_inline_code(line: Line, next_line: Line) -> bool:
    return line.spans[-1].is_monospace and next_line.spans[0].is_monospace and not line.is_monospace


def _starts_name(last_token: str, next_token: str) -> bool:
    """Return whether the case changes at the break, as in "UTF-encoded", other than inside a camel-case name."""
    if last_token[0].isupper() and last_token[-2].islower() and _CAMEL_CASE.search(last_token + next_token):
        return False
    return last_token[-2].isupper() != next_token[0].isupper()
