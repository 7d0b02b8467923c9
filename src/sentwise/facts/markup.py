"""Removal of inline markup and hard line breaks from a sentence, with an offset map back to the source."""

import html
import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

_LINK_TARGET = r"(?:\((?:[^()]|\([^()]{0,300}\)){0,1000}\)|\[[^\[\]]{0,200}\])"
_MARKUP = re.compile(
    rf"""
    # The lookahead rejects most offsets without trying each alternative.
    (?:\A|(?=[\\<:`!\[\]*~_&]|[^\S\ ]|\ [\s\[])) (?:
      (?P<whitespace>(?:\\|<br\ ?/?>)?\s*\n[\s>]*|<br\ ?/?>\s*|\s\s+|[^\S\ ])
    | \A(?:>\s*|(?:[-*+•◦▪]|\(?\d{{1,3}}[.)])\s+(?:\[[\ xX]\]\s+)?)+
    | (?::[\w:]{{1,20}}:)?(?P<ticks>`{{1,3}})(?!`)\ ?(?P<code>[^`]{{1,300}}?)\ ?(?P=ticks)(?!`)
    | <(?P<tag>code|kbd|tt)>(?P<tagged>[^<>&]{{1,300}})</(?P=tag)>
    | \[!\[[^\[\]]{{0,300}}\]{_LINK_TARGET}\]{_LINK_TARGET}
    | !\[(?:[^\[\]]|\[[^\[\]]{{0,300}}\]){{0,300}}\]{_LINK_TARGET}
    | \ ?\[\^[\w-]{{1,30}}\] | (?<=[.,;:a-z)”"])\[(?:\d{{1,3}}|citation\ needed)\]
    | \[(?=(?:[^\[\]]|\[\]){{1,300}}\]{_LINK_TARGET}) | \]{_LINK_TARGET}
    | </?(?:a|b|i|u|s|p|em|strong|span|small|sub|sup|mark|abbr|cite|code|kbd|var|div|li|td)(?:\s[^<>]{{0,500}})?>
    | </?(?:[ou]l|d[ltd]|t[rht]|details|summary|blockquote|center|ins|samp|font)(?:\s[^<>]{{0,500}})?>
    | <img\s[^<>]{{0,500}}>
    | (?<!\\)\\\Z
    | <!--[^<>]{{0,500}}-->
    | (?<![\w*])(?:\*{{1,3}}|~~)(?=[^\s*]) | (?<=[^\s*])(?:\*{{1,3}}|~~)(?![\w*])
    | (?<!\w)_(?=[^\W_][^_]{{0,200}}_(?!\w)) | (?<=[^\W_])_(?!\w)
    | (?<!\S)_(?=\([^_]{{1,200}}\)_(?!\w)) | (?<=\w\))_(?!\w)
    | \\(?P<escaped>[!-/:-@\[-`{{-~])
    | <(?P<autolink>https?://[^\s<>]{{1,500}}|[\w.+-]{{1,64}}@[\w.-]{{1,200}})>
    | (?P<entity>&(?:[a-z]{{2,8}}|\#\d{{2,6}}|\#x[\da-f]{{2,5}});)
    )
    """,
    re.VERBOSE,
)
_find_markup_character = re.compile(r"[`*_<&\[\\~]").search
_match_block_marker = re.compile(r"[-+>•◦▪]|\(?\d{1,3}[.)]").match


class PlainText(NamedTuple):
    """A sentence without markup, as a concatenation of segments of its source.

    Attributes:
        text: The plain text.
        segment_starts: The offset of each segment in `text`.
        source_starts: The offset of each segment in the source.
        source_ends: The end offset of each segment in the source. An entity is longer there than in `text`.
        code_spans: The (start, end) offsets of inline code in `text`.
    """

    text: str
    segment_starts: list[int]
    source_starts: list[int]
    source_ends: list[int]
    code_spans: list[tuple[int, int]]

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the source offsets of `text[start:end]`."""
        first_segment = bisect_right(self.segment_starts, start) - 1
        last_segment = bisect_left(self.segment_starts, end) - 1
        source_start = self.source_starts[first_segment] + start - self.segment_starts[first_segment]
        source_end = self.source_starts[last_segment] + end - self.segment_starts[last_segment]
        return source_start, source_end

    def get_span_with_markup(self, source: str, start: int, end: int) -> tuple[int, int]:
        """Return the offsets of `text[start:end]` in `source`, including the markup directly before and after it."""
        source_start, source_end = self.get_source_span(start, end)
        previous_end = self.get_source_span(start - 1, start)[1] if start else 0
        next_start = self.get_source_span(end, end + 1)[0] if end < len(self.text) else None
        opening_markup = re.split(r"\s", source[previous_end:source_start])[-1]
        closing_markup = source[source_end:next_start].rstrip().removesuffix("\\")
        return source_start - len(opening_markup), source_end + len(closing_markup)

    def get_plain_offset(self, source_offset: int) -> int:
        """Return the offset in `text` of `source_offset`. An offset inside markup maps to the text that follows it."""
        segment = max(bisect_right(self.source_starts, source_offset) - 1, 0)
        segment_end = self.segment_starts[segment + 1] if segment + 1 < len(self.segment_starts) else len(self.text)
        return min(self.segment_starts[segment] + source_offset - self.source_starts[segment], segment_end)


def may_have_markup(sentence: str) -> bool:
    """Return False if `sentence` certainly has no markup. This is a fast pre-check, false for most sentences."""
    return bool(_find_markup_character(sentence) or _match_block_marker(sentence))


def strip_markup(sentence: str) -> PlainText:
    """Remove list markers, emphasis, link targets, tags and footnote references from `sentence`, and unwrap lines."""
    if not may_have_markup(sentence) and sentence.isprintable() and "  " not in sentence:
        return PlainText(sentence, [0], [0], [len(sentence)], [])
    segments = []
    segment_starts = []
    source_starts = []
    source_ends = []
    code_spans = []
    plain_length = 0

    def append_segment(text: str, source_start: int, source_end: int) -> None:
        nonlocal plain_length
        segments.append(text)
        segment_starts.append(plain_length)
        source_starts.append(source_start)
        source_ends.append(source_end)
        plain_length += len(text)

    source_offset = 0
    for match in _MARKUP.finditer(sentence):
        append_segment(sentence[source_offset : match.start()], source_offset, match.start())
        if group_name := next((name for name in ("code", "tagged", "escaped", "autolink") if match[name]), None):
            if group_name in ("code", "tagged"):
                code_spans.append((plain_length, plain_length + len(match[group_name])))
            append_segment(re.sub(r"\s", " ", match[group_name]), *match.span(group_name))
        elif match["whitespace"]:
            append_segment(" ", *match.span())
        elif match["entity"]:
            append_segment(html.unescape(match["entity"]).replace("\xa0", " "), *match.span())
        source_offset = match.end()
    append_segment(sentence[source_offset:], source_offset, len(sentence))
    return PlainText("".join(segments), segment_starts, source_starts, source_ends, code_spans)
