"""Result lists that render as HTML tables in a Jupyter notebook."""

from html import escape

from sentwise.highlighting import HighlightSegment, compute_highlight_segments
from sentwise.records import Fact, Sentence

_MAX_DISPLAYED_ROWS = 200
_TAIL_STYLE = "background:#22c55e44;"
_SPAN_STYLE = "text-decoration:underline;"


class SentenceList(list[Sentence]):
    """A list that renders one table row per sentence."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        rows = [
            (f"{sentence.start}–{sentence.end} {sentence.kind}", escape(sentence.text))
            for sentence in self[:_MAX_DISPLAYED_ROWS]
        ]
        return _render_table(rows, len(self))


class FactList(list[Fact]):
    """A list that renders one table row per fact, with the tail highlighted and the spans underlined."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        rows = []
        for fact in self[:_MAX_DISPLAYED_ROWS]:
            label = "" if fact.confidence is None else f"{fact.confidence:.2f}"
            rows.append((label, "".join(map(_render_segment, compute_highlight_segments(fact)))))
        return _render_table(rows, len(self))


def _render_segment(segment: HighlightSegment) -> str:
    tail_style = _TAIL_STYLE if segment.in_tail else ""
    span_style = _SPAN_STYLE if segment.in_span else ""
    return f'<span style="{tail_style}{span_style}">{escape(segment.text)}</span>'


def _render_table(rows: list[tuple[str, str]], total_row_count: int) -> str:
    if total_row_count > len(rows):
        rows.append(("", f"and {total_row_count - len(rows):,} more"))
    body = "".join(
        f'<tr><td>{label}</td><td style="text-align:left;white-space:pre-wrap">{text}</td></tr>' for label, text in rows
    )
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
