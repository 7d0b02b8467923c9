"""The Markdown of inlines: the one treatment of scripts, note marks, struck text, checkboxes, formulas and code."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sentwise.io.conversion.blocks import (
    Checkbox,
    Code,
    Formula,
    Inline,
    LineBreak,
    NoteMark,
    PageStart,
    Struck,
    Subscript,
    Superscript,
)
from sentwise.io.conversion.escaping import find_syntax_offsets
from sentwise.io.conversion.page_markers import encode_page_marker
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_WHITESPACE = re.compile(r"[ \t\r\n\f\v\xa0\x85\u2028\u2029]{2,}|[\t\r\n\f\v\xa0\x85\u2028\u2029]")
# Control characters, soft hyphens, zero-width spaces, byte order marks and surrogates, which encode page markers.
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ud800-\udfff]")
_SIMPLE_SCRIPT = re.compile(r"[-−–+]?\d+(?:\.\d+)?|[^\W\d_]+|\d*[-−+]|\([^()]*\)")
# Raised by typographic convention alone, so they mean the same on the baseline.
_ORDINAL_SUFFIX = re.compile(r"st|nd|rd|th|ers?|re|ère|ème|e|o|a|º|ª")
_BASELINE_SYMBOL = re.compile(r"[®™©℠°*∗†‡§¶′″,.]+|TM|SM|\[[^\[\]]*\]")
_NOTE_LABEL_SEPARATOR = re.compile(r"[\s\[\]\\^`<>|]+")
_NOTE_NUMBERS = re.compile(r"\d{1,3}(?:[,–-] ?\d{1,3})*")
_CLAUSE_PUNCTUATION = tuple('.,;:?!”"。，')
_MERGEABLE_TYPES = (Code, Superscript, Subscript, Struck)


class _Segment(NamedTuple):
    """A part of a line. Only literal text is escaped."""

    text: str
    is_literal: bool = False
    is_page_marker: bool = False


def remove_invisible_characters(text: str) -> str:
    """Return `text` without control characters and zero-width formatting characters."""
    return _INVISIBLE.sub("", text)


def collapse_whitespace(text: str) -> str:
    """Return `text` without invisible characters, and with one space for each run of whitespace."""
    return _WHITESPACE.sub(" ", remove_invisible_characters(text))


def build_backtick_fence(text: str, min_length: int) -> str:
    """Return at least `min_length` backticks, and more than the longest run in `text`."""
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])


def format_note_mark(label: str) -> str:
    """Return the footnote reference for `label`, or "" if it is blank."""
    label = _NOTE_LABEL_SEPARATOR.sub("-", collapse_whitespace(label)).strip("-")
    return f"[^{label}]" if label else ""


def extract_plain_text(inlines: Sequence[Inline]) -> str:
    """Return the text of `inlines` on one line, without Markdown, note marks and struck text."""
    plain_inlines = [
        inline.text if isinstance(inline, Code) else " " if isinstance(inline, LineBreak) else inline
        for inline in inlines
        if not isinstance(inline, NoteMark | Struck | PageStart)
    ]
    return "".join(segment.text for segment in _build_segments(_merge_runs(plain_inlines))).strip()


def write_inlines(inlines: Sequence[Inline], report: ConversionReport, *, is_single_line: bool = False) -> str:
    """Return the Markdown of `inlines`.

    Args:
        inlines: The content.
        report: Receives the struck text.
        is_single_line: Whether the content is a heading or a cell, which has neither line breaks nor block syntax.
    """
    lines: list[list[Inline]] = [[]]
    for inline in _merge_runs(inlines):
        if isinstance(inline, Struck):
            report.add_removal(RemovalReason.STRUCK, inline.text)
            lines[-1].append(" " if inline.text != inline.text.strip() else "")
        elif not isinstance(inline, LineBreak):
            lines[-1].append(inline)
        elif is_single_line:
            lines[-1].append(" ")
        else:
            lines.append([])
    texts = (_join_segments(_build_segments(_merge_runs(line)), starts_block=not is_single_line) for line in lines)
    return "\n".join(filter(None, texts))


def _merge_runs(inlines: Sequence[Inline]) -> Sequence[Inline]:
    """Merge adjacent inlines of one type, which formats such as DOCX split arbitrarily."""
    if len(inlines) < 2:
        return inlines
    merged: list[Inline] = []
    for inline_type, group in groupby(filter(None, inlines), type):
        if inline_type is str:
            merged.append("".join(map(str, group)))
        elif inline_type in _MERGEABLE_TYPES:
            merged.append(inline_type("".join(run.text for run in group if isinstance(run, _MERGEABLE_TYPES))))
        else:
            merged.extend(group)
    return _merge_fractions(merged)


def _merge_fractions(inlines: list[Inline]) -> list[Inline]:
    """Replace a raised numerator, a slash and a lowered denominator by text, apart from a preceding whole number."""
    merged: list[Inline] = []
    for inline in inlines:
        merged.append(inline)
        match merged[-3:]:
            case [Superscript(numerator), "/" | "⁄", Subscript(denominator)] if (numerator + denominator).isdecimal():
                del merged[-3:]
                follows_digit = merged and isinstance(merged[-1], str) and merged[-1][-1].isdigit()
                merged.append(f"{' ' if follows_digit else ''}{numerator}/{denominator}")
    return merged


def _build_segments(inlines: Sequence[Inline]) -> list[_Segment]:
    """Return the segments of one line, with no leading, trailing or doubled space."""
    segments: list[_Segment] = []
    previous_text = ""
    last_text_index = 0
    for index, inline in enumerate(inlines):
        if isinstance(inline, PageStart):
            segments.append(_Segment(encode_page_marker(inline.page_index), is_page_marker=True))
            continue
        next_inline = inlines[index + 1] if index + 1 < len(inlines) else ""
        next_character = next_inline[:1] if isinstance(next_inline, str) else ""
        if (
            isinstance(inline, str)
            and isinstance(next_inline, NoteMark)
            and inline.rstrip().endswith(_CLAUSE_PUNCTUATION)
        ):
            inline = inline.rstrip()  # After a space, the mark would start the next sentence.
        for segment in _iter_inline_segments(inline, previous_text, next_character):
            if segment.text.startswith(" ") and previous_text[-1:] in ("", " "):
                segment = segment._replace(text=segment.text.lstrip(" "))
            if segment.text:
                last_text_index = len(segments)
                segments.append(segment)
                previous_text = segment.text
    if previous_text.endswith(" "):
        segments[last_text_index] = segments[last_text_index]._replace(text=previous_text.rstrip(" "))
    return segments


def _iter_inline_segments(inline: Inline, previous_text: str, next_character: str) -> Iterator[_Segment]:
    match inline:
        case str():
            yield _Segment(collapse_whitespace(inline), is_literal=True)
        case NoteMark(label):
            yield _Segment(format_note_mark(label))
        case Checkbox(is_checked):
            yield _Segment(" [x] " if is_checked else " [ ] ")
        case Formula(tex) if tex := collapse_whitespace(tex).strip():
            yield _Segment(f"${tex}$")
        case Code(text) | Superscript(text) | Subscript(text):
            padded_text = collapse_whitespace(text)
            text = padded_text.strip(" ")
            if padded_text.startswith(" "):
                yield _Segment(" ", is_literal=True)
            if padded_text.endswith(" "):
                next_character = " "
            if text:
                yield _format_run(type(inline), text, previous_text, next_character)
            if padded_text.endswith(" "):
                yield _Segment(" ", is_literal=True)


def _format_run(run_type: type[Inline], text: str, previous_text: str, next_character: str) -> _Segment:
    if run_type is Code:
        return _Segment(_format_code_span(text))
    if run_type is Subscript:
        return _Segment(_format_subscript(text, previous_text, next_character), is_literal=True)
    if _is_note_label(text, previous_text, next_character):
        return _Segment("".join(map(format_note_mark, text.split(","))))
    return _Segment(_format_superscript(text, previous_text, next_character), is_literal=True)


def _format_code_span(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    fence = build_backtick_fence(text, 1)
    return f"{fence} {text} {fence}"


def _is_note_label(text: str, previous_text: str, next_character: str) -> bool:
    """Return whether raised `text` is a number after punctuation, where it cannot be an exponent."""
    follows_punctuation = previous_text.endswith(_CLAUSE_PUNCTUATION)
    return follows_punctuation and not next_character.isalnum() and bool(_NOTE_NUMBERS.fullmatch(text))


def _format_superscript(text: str, previous_text: str, next_character: str) -> str:
    is_ordinal = previous_text[-1:].isdigit() and _ORDINAL_SUFFIX.fullmatch(text)
    if is_ordinal or _BASELINE_SYMBOL.fullmatch(text):
        return text
    return "^" + _group_script(text, next_character)


def _format_subscript(text: str, previous_text: str, next_character: str) -> str:
    """Digits after a letter stay on the baseline, as in H2O, because they cannot merge with another number there."""
    if text.isdecimal() and previous_text[-1:].isalpha() and not next_character.isdigit():
        return text
    return "_" + _group_script(text, next_character)


def _group_script(text: str, next_character: str) -> str:
    """Return `text`, in parentheses if its end would otherwise be ambiguous."""
    merges_with_next = next_character.isdigit() or (next_character.isalpha() and text[-1].isalpha())
    return text if _SIMPLE_SCRIPT.fullmatch(text) and not merges_with_next else f"({text})"


def _join_segments(segments: Sequence[_Segment], *, starts_block: bool) -> str:
    """Concatenate `segments`, and escape the literal characters that would be read as syntax in the whole line."""
    line = "".join(segment.text for segment in segments if not segment.is_page_marker)
    syntax_offsets = find_syntax_offsets(line, starts_block=starts_block)
    if not syntax_offsets:
        return "".join(segment.text for segment in segments)
    texts = []
    start = 0
    for text, is_literal, is_page_marker in segments:
        if is_literal:
            texts += [f"\\{char}" if offset in syntax_offsets else char for offset, char in enumerate(text, start)]
        else:
            texts.append(text)
        if not is_page_marker:
            start += len(text)
    return "".join(texts)
