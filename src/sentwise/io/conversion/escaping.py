"""Finds the characters of literal text that a Markdown parser would read as syntax."""

import re
from collections.abc import Iterator

_SPECIAL_CHARACTER = re.compile(r"[\\`*_~\[<&$]")
_INLINE_SYNTAX = re.compile(
    r"""\\(?=[!-/:-@\[-`{-~]|$)
    | \[(?=\^[^\[\]\s]+\]|[^\[\]]*\]\() | \](?=\()
    | <(?=!--|[A-Za-z/!?][^<>]*>)
    | &(?=\#?\w{1,32};)
    | \$(?=[^\s$](?:[^$]*[^\s$])?\$(?!\d)|\$[^$]+\$\$)""",
    re.VERBOSE,
)
# The last character of a match is the one to escape.
_BLOCK_SYNTAX = re.compile(
    r"""\#(?=\#{0,5}(?:\ |$)) | [>|] | [-+*](?=\ |$) | \d{1,9}[.)](?=\ |$)
    | `(?=``) | ~(?=~~) | \$(?=\$) | [-=](?=[-=\ |:]*$) | [*_](?=[*_\ ]{2,}$)
    | <(?=[!?]|(?i:pre|script|style|textarea)\b) | \[(?=[^\[\]]+\]:|[\ xX]\]\ )
    | :(?=\ |::) | !(?=!!\ ) | \?(?=\?\?\+?\ ) | =(?===\ ")""",
    re.VERBOSE,
)
_DELIMITER_RUNS = {"*": re.compile(r"\*+"), "_": re.compile("_+"), "~~": re.compile("~~+")}


def find_syntax_offsets(line: str, *, starts_block: bool) -> set[int]:
    """Return the offsets of the characters in `line` that need a backslash.

    Args:
        line: A line of text.
        starts_block: Whether block syntax, such as a list marker, is recognized at the start of `line`.
    """
    offsets = set()
    if starts_block and (match := _BLOCK_SYNTAX.match(line)):
        offsets.add(match.end() - 1)
    if not _SPECIAL_CHARACTER.search(line):
        return offsets
    offsets.update(match.start() for match in _INLINE_SYNTAX.finditer(line))
    if line.count("`") > 1:
        offsets.update(match.start() for match in re.finditer("`", line))
    for delimiter in _DELIMITER_RUNS:
        if delimiter in line:
            offsets.update(_iter_paired_delimiter_offsets(line, delimiter))
    return offsets


def _iter_paired_delimiter_offsets(line: str, delimiter: str) -> Iterator[int]:
    """Yield the offsets in the runs of `delimiter` that could delimit emphasis, if an opener precedes a closer."""
    runs = []
    has_opener = False
    has_pair = False
    for run in _DELIMITER_RUNS[delimiter].finditer(line):
        previous_character = line[run.start() - 1] if run.start() else " "
        next_character = line[run.end()] if run.end() < len(line) else " "
        can_open = not next_character.isspace() and not (delimiter == "_" and previous_character.isalnum())
        can_close = not previous_character.isspace() and not (delimiter == "_" and next_character.isalnum())
        has_pair = has_pair or (has_opener and can_close)
        has_opener = has_opener or can_open
        if can_open or can_close:
            runs.append(run)
    if has_pair:
        for run in runs:
            yield from range(*run.span())
