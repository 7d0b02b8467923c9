"""SRT and WebVTT, parsed by webvtt-py: the text of the cues, joined into paragraphs."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import webvtt

from sentwise.io.conversion.blocks import Paragraph, ParsedDocument
from sentwise.io.conversion.context import ConversionContext
from sentwise.io.conversion.report import ConversionReport, RemovalReason
from sentwise.io.formats.parsing import InvalidRecordError

MAX_CHARACTERS = 32_000_000
_MIN_PAUSE_SECONDS = 2.0
# Roll-up captions repeat the previous cue's last lines, in at least this fraction of the cues.
_MIN_ROLL_UP_FRACTION = 0.25
_MAX_ROLL_UP_LINES = 8
_TAG = re.compile(r"</?(?:[a-zA-Z][^<>]*|[\d:.]+)>|\{\\[^{}]*\}")
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]([^<>]*)>")
_SPEAKER_DASH = re.compile(r"(?:[-–—](?![\d-])|>>)\s*")
_SPEAKER_LABEL = re.compile(r"([^\W\d][\w.'’ -]{0,40}): +")
_SOUND_DESCRIPTION = re.compile(r"\[[^][]*\]|\([^()]*\)|♪.*")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]{0,3}$")


class _Line(NamedTuple):
    """A line of a cue. `speaker` is empty unless the line names one."""

    text: str
    speaker: str


class _Cue(NamedTuple):
    lines: list[_Line]
    follows_pause: bool


def convert(content: io.BufferedReader, context: ConversionContext) -> ParsedDocument:
    """Return the spoken text. A new speaker starts a paragraph, and so does a pause after a sentence."""
    source = context.read_text(content, MAX_CHARACTERS).lstrip()
    cues = list(_iter_cues(source, context.request.format)) if source else []
    cues = _extract_speaker_labels(_remove_repeated_lines(cues, context.report))
    title = re.match(r"WEBVTT[ \t]+(?:- )?(.+)", source)
    return ParsedDocument([Paragraph([" ".join(texts)]) for texts in _group_lines(cues)], title[1] if title else "")


def _iter_cues(source: str, format_name: str) -> Iterator[_Cue]:
    try:
        captions = webvtt.from_buffer(io.StringIO(source), format=format_name)
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InvalidRecordError(f"the file is not valid {format_name.upper()}: {error}") from None
    for issue in captions.parse_issues:
        if not issue.message.startswith("Cue without text"):
            raise InvalidRecordError(
                f"the block at line {issue.line} is not a cue with valid timings: {' '.join(issue.lines)[:80]!r}"
            )
    previous_end = 0.0
    for caption in captions.captions:
        lines = [line for raw_line in caption.lines for line in _split_voices(raw_line)]
        yield _Cue(lines, _parse_seconds(caption.start) - previous_end > _MIN_PAUSE_SECONDS)
        previous_end = _parse_seconds(caption.end)


def _parse_seconds(timestamp: str) -> float:
    return sum(float(part) * 60**power for power, part in enumerate(reversed(timestamp.split(":"))))


def _split_voices(raw_line: str) -> Iterator[_Line]:
    """Yield the text of each voice span in `raw_line`, without tags."""
    parts = ["", *_VOICE_TAG.split(raw_line)]
    for speaker, raw_text in zip(parts[::2], parts[1::2], strict=True):
        if text := html.unescape(_TAG.sub("", raw_text)).strip():
            yield _Line(text, html.unescape(speaker).strip())


def _count_repeated_lines(previous_cue: _Cue, cue: _Cue) -> int:
    """Return the number of lines with which `previous_cue` ends and `cue` starts."""
    previous_texts = [line.text for line in previous_cue.lines[-_MAX_ROLL_UP_LINES:]]
    texts = [line.text for line in cue.lines[:_MAX_ROLL_UP_LINES]]
    return next((count for count in range(len(texts), 0, -1) if previous_texts[-count:] == texts[:count]), 0)


def _remove_repeated_lines(cues: Sequence[_Cue], report: ConversionReport) -> list[_Cue]:
    """Return `cues` with each line once if they are roll-up captions. Otherwise, a repeated line was spoken twice."""
    cues = [cue for cue in cues if cue.lines]
    repeat_counts = [_count_repeated_lines(*pair) for pair in pairwise(cues)]
    roll_up_count = sum(1 for count, cue in zip(repeat_counts, cues[1:], strict=True) if 0 < count < len(cue.lines))
    if roll_up_count < _MIN_ROLL_UP_FRACTION * len(repeat_counts):
        return cues
    deduplicated_cues = cues[:1]
    for count, cue in zip(repeat_counts, cues[1:], strict=True):
        report.add_removal(RemovalReason.REPEATED_CAPTION, " ".join(line.text for line in cue.lines[:count]))
        deduplicated_cues.append(cue._replace(lines=cue.lines[count:]))
    return deduplicated_cues


def _extract_speaker_labels(cues: list[_Cue]) -> list[_Cue]:
    """Move labels such as "Host: " to `speaker`, if they are uppercase or most cues have one, as in a meeting."""
    labeled_cue_count = sum(1 for cue in cues if cue.lines and _SPEAKER_LABEL.match(cue.lines[0].text))
    is_transcript = 2 * labeled_cue_count > len(cues)
    for cue in cues:
        for index, line in enumerate(cue.lines):
            label = None if line.speaker else _SPEAKER_LABEL.match(line.text)
            if label and (label[1].isupper() or (is_transcript and index == 0)):
                cue.lines[index] = _Line(line.text[label.end() :], label[1])
    return cues


def _group_lines(cues: Sequence[_Cue]) -> list[list[str]]:
    """Return the lines of each paragraph. A speaker's name precedes the first line of each of their turns."""
    paragraphs: list[list[str]] = []
    current_speaker = ""
    for cue in cues:
        for index, (text, speaker) in enumerate(cue.lines):
            dash = _SPEAKER_DASH.match(text)
            if dash and not (text := text[dash.end() :]):
                continue
            previous_text = paragraphs[-1][-1] if paragraphs else ""
            is_new_speaker = speaker not in ("", current_speaker)
            follows_pause = index == 0 and cue.follows_pause and _SENTENCE_END.search(previous_text)
            is_beside_sound = _SOUND_DESCRIPTION.fullmatch(text) or _SOUND_DESCRIPTION.fullmatch(previous_text)
            if not paragraphs or dash or is_new_speaker or follows_pause or is_beside_sound:
                paragraphs.append([f"{speaker}: {text}" if speaker else text])
                current_speaker = speaker
            else:
                paragraphs[-1].append(text)
    return paragraphs
