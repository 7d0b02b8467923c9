"""The statements of a command's reference page or section, which has a name, a summary and a synopsis."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sentwise.boundaries.headings import Heading, heading
from sentwise.facts.statements.blocks import Block
from sentwise.facts.statements.code_blocks import parse_code_block
from sentwise.facts.statements.goals import find_description_goal
from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts, get_enclosing_span, read_inline
from sentwise.facts.statements.pairs import Pair
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import MAX_LABEL_LENGTH, Scope
from sentwise.facts.statements.titles import match_front_matter_field

_SYNOPSIS_TITLE = re.compile(r"(?i)(?:synopsis|usage):?")
_SUMMARY_TITLE = re.compile(r"(?i)name|description|summary")
# A title of at most four words, with an optional section number, as in "tar(1)".
_COMMAND_TITLE = re.compile(r"(?P<name>[a-z][\w.+-]*(?: [a-z][\w.+-]*){0,3})(?:\(\d\w*\))?")
_NAME_LINE = re.compile(r"(?:NAME\s+)?(?P<name>[a-z][\w.+-]*)(?:, [\w.+-]+)*\s+[-–—]{1,2}\s+")
_SYNOPSIS_PREFIX = re.compile(r"(?P<label>SYNOPSIS\s+|(?i:usage):\s+)?(?:\$ )?")
# The words after the name in a sentence such as "tar is an archiver", which is not a synopsis.
_PREDICATE = re.compile(r" [a-z]+ [a-z]")


class _Entry(NamedTuple):
    """The `name` and `summary` of a command whose synopsis has not been found yet."""

    name: str
    summary: MappedText


def find_command_references(text: str, blocks: Sequence[Block]) -> dict[int, Pair]:
    """Return each command in the top-level `blocks` of `text` with its summary, by the offset of its synopsis."""
    references = {}
    entry = _read_front_matter(text)
    title = match[1] if (match := match_front_matter_field(text, "title")) else ""
    # The title of the command whose summary the next block may be.
    command_title = "" if entry else title
    is_synopsis = False
    for block in blocks:
        if block.kind == "heading":
            title = heading(block.units[0].text).title
            is_synopsis = bool(_SYNOPSIS_TITLE.fullmatch(title))
            if not _SUMMARY_TITLE.fullmatch(title):
                command_title = "" if is_synopsis else title
            continue
        if block.kind == "paragraph" and _SYNOPSIS_TITLE.fullmatch(block.sentences[0].text):
            is_synopsis = True
        elif entry and (command := _find_command(block, entry.name, is_synopsis=is_synopsis)):
            references[block.start] = Pair(command, entry.summary)
            entry = None
        elif block.kind == "paragraph":
            entry = _read_entry(block.sentences[0], title, command_title) or entry
        command_title = ""
    return references


def iter_reference_statements(reference: Pair, scope: Scope) -> Iterator[Statement]:
    """Yield the definition of the command in `reference`, and an instruction if its summary states a goal."""
    command, summary = reference
    headings = tuple(item for item in scope.headings if not _SYNOPSIS_TITLE.fullmatch(item.title))
    scope = replace(scope, headings=headings or (Heading(1, command.text),), term="")
    span = get_enclosing_span(summary, command)
    yield scope.build_statement("definition", span, concatenate_texts(command, ": ", summary), command.text, summary)
    if goal := find_description_goal(summary.strip_end(".").text):
        yield scope.build_statement("instruction", span, concatenate_texts(f"To {goal}, run ", command), goal, command)


def _read_front_matter(text: str) -> _Entry | None:
    """Return the entry in the `title` and `description` fields of the front matter of `text`, if any."""
    title = match_front_matter_field(text, "title")
    description = match_front_matter_field(text, "description")
    if not title or not description or len(description[1]) > MAX_LABEL_LENGTH:
        return None
    return _build_entry(title[1], read_inline(description[1], description.start(1)))


def _read_entry(sentence: MappedText, title: str, command_title: str) -> _Entry | None:
    """Return the entry in `sentence`: a man page's NAME line, or the summary of `command_title`."""
    is_name_section = title.lower() == "name" or sentence.text.startswith("NAME")
    if is_name_section and (match := _NAME_LINE.match(sentence.text)):
        return _build_entry(match["name"], sentence.slice_text(match.end()))
    return _build_entry(command_title, sentence)


def _build_entry(title: str, summary: MappedText) -> _Entry | None:
    match = _COMMAND_TITLE.fullmatch(title[:MAX_LABEL_LENGTH].strip("`"))
    is_summary = " " in summary.text and len(summary.text) <= MAX_LABEL_LENGTH and not summary.text.endswith(":")
    return _Entry(match["name"], summary) if match and is_summary else None


def _find_command(block: Block, name: str, *, is_synopsis: bool) -> MappedText | None:
    """Return the command `name` as it is typed ("git add" for "git-add"), if `block` is its synopsis."""
    if block.kind == "code":
        lines = parse_code_block(block.units[0], block.indent).lines
    else:
        lines = block.sentences if block.kind == "paragraph" else []
    if not lines:
        return None
    line = lines[0].slice_text(0)
    prefix = _SYNOPSIS_PREFIX.match(line.text)
    if prefix is None or not (is_synopsis or prefix["label"]):
        return None
    line = line.slice_text(prefix.end())
    name_pattern = "[- ]".join(map(re.escape, re.split("[- ]", name)))
    match = re.match(rf"{name_pattern}(?!\S)", line.text)
    if match is None or (block.kind == "paragraph" and _PREDICATE.match(line.text, match.end())):
        return None
    return line.slice_text(0, match.end())._replace(code_spans=((0, match.end()),))
