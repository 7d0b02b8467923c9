"""The content of a code block: its shell commands without prompts and output, or its lines."""

import re
from itertools import groupby
from typing import NamedTuple

from sentwise.facts.statements.mapped_text import MappedText, join_texts, read_code
from sentwise.records import Sentence

_FENCE_LINE = re.compile(r"(?P<prefix>[\s>]*)(?:`{3,}|~{3,})[ {.]*(?P<language>[\w+-]*)")
_PRE_TAG = re.compile(r"\A(?:<(?:pre|code)\b[^<>]*>)+|(?:</(?:pre|code)>)+\s*\Z")
_SHELL_LANGUAGES = frozenset(
    "sh bash zsh fish shell console shell-session shellsession sh-session terminal powershell pwsh pwsh-session ps1 "
    "cmd bat batch doscon".split()
)
_UNSPECIFIED_LANGUAGES = frozenset(("", "text", "txt", "none", "plaintext"))
_PROMPT = re.compile(
    r"(?:\([\w.-]{1,30}\) ?)?(?:(?:[\w.-]+[@:][\w.~/-]+:?\S{0,80}?)?[$%❯]|PS(?: [^>]{1,80})?>|[A-Z]:\\\S*>) +"
)
_ROOT_PROMPT = re.compile(r"(?:[\w.-]+@[\w.-]+:?\S{0,80}?)?# +")
_ANGLE_PROMPT = re.compile(r"> +")
_COMMAND = re.compile(r"(?:[A-Z_]+=\S* )*(?:\./|/)?[a-z][\w./+-]*(?: (?![=:{(]|import |is |are )[^\n]*)?(?<![;{(:,])")
_PROGRAM_KEYWORD = re.compile(r"(?:import|from|const|let|var|def|class|function|return|if|for|new|print|await)\b")
# A block that is only the name of a source file is the caption of the next block.
_FILE_NAME = re.compile(r"\w[\w/-]*\.(?!sh)[a-z]{1,4}")
_COMMENT_MARKER = " # "
_QUOTE = re.compile("['\"]")
_CONTINUATION_SUFFIXES = ("\\", " `", " ^")


class Command(NamedTuple):
    """A shell command.

    Attributes:
        text: The command on one line, without its prompt.
        comment: The comment on the line before it or at its end, if any.
    """

    text: MappedText
    comment: MappedText | None


class CodeBlock(NamedTuple):
    """A parsed code block.

    Attributes:
        lines: The non-empty lines, without the fences and the container's indentation.
        commands: The shell commands. It is empty if the block is not a shell script or session.
    """

    lines: list[MappedText]
    commands: list[Command]


def parse_code_block(unit: Sentence, indent: int) -> CodeBlock:
    """Parse a `unit` of kind "code" whose first line starts at the column `indent`."""
    source_lines = _PRE_TAG.sub(lambda match: " " * len(match[0]), unit.text).split("\n")
    fence = _FENCE_LINE.match(source_lines[0])
    prefix_pattern = re.compile(rf"[ \t>]{{0,{indent + len(fence['prefix'])}}}" if fence else rf"[ \t]{{0,{indent}}}")
    lines = []
    offset = unit.start
    for index, source_line in enumerate(source_lines):
        is_fence = fence and index in (0, len(source_lines) - 1) and _FENCE_LINE.match(source_line)
        prefix = prefix_pattern.match(source_line)
        start = prefix.end() if prefix else 0
        if not is_fence and (line := source_line[start:].rstrip()):
            lines.append(read_code(line, offset + start))
        offset += len(source_line) + 1
    return CodeBlock(lines, _find_commands(lines, fence["language"].lower() if fence else ""))


def _find_commands(lines: list[MappedText], language: str) -> list[Command]:
    if language not in _SHELL_LANGUAGES | _UNSPECIFIED_LANGUAGES:
        return []
    lines = _join_continuation_lines([line.slice_text(0) for line in lines])
    prompt = _PROMPT if any(_PROMPT.match(line.text) for line in lines) else None
    uncommented = [line.text for line in lines if not line.text.startswith("#")]
    if prompt is None and not uncommented:
        prompt = _ROOT_PROMPT
    elif prompt is None and language in _SHELL_LANGUAGES and _ANGLE_PROMPT.match(uncommented[0]):
        prompt = _ANGLE_PROMPT
    elif prompt is None and language not in _SHELL_LANGUAGES and not all(map(_is_command, uncommented)):
        return []
    commands = []
    comment = None
    for line in lines:
        prompt_match = prompt and prompt.match(line.text)
        content = line.slice_text(prompt_match.end()) if prompt_match else line
        if content.text.startswith("#"):
            comment = content.slice_text(len(content.text) - len(content.text.lstrip("# ")))
        elif content.text and (prompt_match or prompt is None):
            comment_start = content.text.rfind(_COMMENT_MARKER)
            if comment_start > 0 and not _QUOTE.search(content.text, comment_start):
                comment = content.slice_text(comment_start + len(_COMMENT_MARKER))
                content = content.slice_text(0, comment_start)
            commands.append(Command(content, comment._replace(code_spans=()) if comment and comment.text else None))
            comment = None
    return commands


def _is_command(line: str) -> bool:
    return bool(_COMMAND.fullmatch(line)) and not _PROGRAM_KEYWORD.match(line) and not _FILE_NAME.fullmatch(line)


def _join_continuation_lines(lines: list[MappedText]) -> list[MappedText]:
    """Return `lines` with each line that ends in a continuation character joined to the next."""
    numbered_parts = []
    line_number = 0
    for line in lines:
        is_continued = line.text.endswith(_CONTINUATION_SUFFIXES)
        numbered_parts.append((line_number, line.slice_text(0, len(line.text) - 1) if is_continued else line))
        if not is_continued:
            line_number += 1
    groups = groupby(numbered_parts, key=lambda item: item[0])
    joined_lines = [join_texts(" ", (part for _, part in group if part.text)) for _, group in groups]
    return [line._replace(code_spans=((0, len(line.text)),)) for line in joined_lines if line.text]
