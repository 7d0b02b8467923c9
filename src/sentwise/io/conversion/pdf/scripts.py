"""Attachment of spans that are off the baseline to their lines: scripts, fractions, drop caps and drawn bullets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter

from sentwise.io.conversion.pdf.records import Box, Page, Rule, Script, Span

_MIN_SCRIPT_SIZE_RATIO = 0.45
_MAX_SCRIPT_SIZE_RATIO = 0.9
_MIN_RAISE_EM = 0.15
_MAX_RAISE_EM = 0.65
_MIN_DROP_EM = 0.07
_MAX_DROP_EM = 0.42
_MAX_SCRIPT_GAP_EM = 0.35
_MAX_LABEL_GAP_EM = 0.8
_MAX_SCRIPT_LENGTH = 30
_MAX_BULLET_GAP_EM = 1.5
_MIN_DROP_CAP_SIZE_RATIO = 2.0
_FRACTION_BAR_TOLERANCE = 2.0


class _BaselineIndex:
    """Finds spans by the baselines that they had when the index was built."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = sorted(spans, key=attrgetter("baseline"))
        self._baselines = [span.baseline for span in self._spans]

    def find_spans(self, top: float, bottom: float) -> list[Span]:
        return self._spans[bisect_left(self._baselines, top) : bisect_right(self._baselines, bottom)]


def attach_scripts(page: Page) -> None:
    """Mark the superscripts and subscripts of `page`, and give each the baseline and size of its line."""
    spans = [span for span in page.spans if not span.is_rotated]
    index = _BaselineIndex(spans)
    max_size = max((span.size for span in spans), default=0.0)
    scripts = []
    for span in sorted(spans, key=attrgetter("left")):
        if len(span.text) == 1 and span.text.isupper():
            _attach_drop_cap(span, index)
        if span.size > _MAX_SCRIPT_SIZE_RATIO * max_size or len(span.text) > _MAX_SCRIPT_LENGTH:
            continue
        if base := _find_base(span, index):
            is_logo = span.text == "A" and (
                base.text.endswith("L") or base.text == "T"
            )  # The raised letter of "LaTeX".
            if not is_logo:
                span.script = Script.SUPERSCRIPT if span.baseline < base.baseline else Script.SUBSCRIPT
                scripts.append(span)
            span.baseline = base.baseline
            span.size = base.size
    _join_fractions(scripts, page.graphics.horizontal_rules)
    page.spans = [span for span in page.spans if span.text]
    page.spans += filter(None, (_build_bullet(dot, index) for dot in page.graphics.dots))


def _find_base(script: Span, index: _BaselineIndex) -> Span | None:
    """Return the larger span that `script` follows or, as a footnote's label does, precedes."""
    max_base_size = script.size / _MIN_SCRIPT_SIZE_RATIO
    following = None
    for base in index.find_spans(script.baseline - max_base_size, script.baseline + max_base_size):
        if not _MIN_SCRIPT_SIZE_RATIO * base.size <= script.size <= _MAX_SCRIPT_SIZE_RATIO * base.size:
            continue
        height = (base.baseline - script.baseline) / base.size
        is_raised = _MIN_RAISE_EM < height < _MAX_RAISE_EM
        if not is_raised and not _MIN_DROP_EM < -height < _MAX_DROP_EM:
            continue
        if base.left <= script.left + 1 and abs(script.left - base.right) < _MAX_SCRIPT_GAP_EM * base.size:
            return base
        if -_MAX_SCRIPT_GAP_EM < (base.left - script.right) / base.size < _MAX_LABEL_GAP_EM:
            following = base if is_raised else following
        elif base.script is not Script.BASELINE and base.left <= script.left < base.right:
            following = base
    return following


def _attach_drop_cap(letter: Span, index: _BaselineIndex) -> None:
    """Move `letter` to the first of the lines beside it, if it is an initial that spans several."""
    neighbors = [
        span
        for span in index.find_spans(letter.baseline - letter.size, letter.baseline + 1)
        if span.size * _MIN_DROP_CAP_SIZE_RATIO < letter.size and abs(span.left - letter.right) < span.size
    ]
    if len(neighbors) > 1:
        first = neighbors[0]
        letter.baseline = first.baseline
        letter.size = first.size
        letter.right = first.left
        first.has_leading_space = False


def _join_fractions(scripts: Sequence[Span], horizontal_rules: Sequence[Rule]) -> None:
    """Rewrite a superscript and a subscript with a bar between them as `a/b`."""
    if not scripts:
        return
    index = _BaselineIndex(scripts)
    max_size = max(span.size for span in scripts)
    for y, start, end in horizontal_rules:
        parts = [
            span
            for span in index.find_spans(y, y + max_size / 2)
            if start - _FRACTION_BAR_TOLERANCE < span.left and span.right < end + _FRACTION_BAR_TOLERANCE
        ]
        parts.sort(key=attrgetter("left"))
        numerator = [span for span in parts if span.script is Script.SUPERSCRIPT]
        denominator = [span for span in parts if span.script is Script.SUBSCRIPT]
        if numerator and denominator and end - start < parts[-1].right - parts[0].left + max_size:
            text = "/".join(_format_operand(operand) for operand in (numerator, denominator))
            for span in parts:
                span.text = ""
            parts[0].text = text
            parts[0].right = end
            parts[0].script = Script.BASELINE
            parts[0].has_leading_space = True


def _format_operand(spans: Sequence[Span]) -> str:
    text = "".join(span.text for span in spans)
    return text if text.isdecimal() or len(text) == 1 else f"({text})"


def _build_bullet(dot: Box, index: _BaselineIndex) -> Span | None:
    """Return a bullet character for `dot` if it is drawn before the start of a line, as browsers do."""
    center = (dot.top + dot.bottom) / 2
    spans = index.find_spans(center, center + 2 * (dot.bottom - dot.top))
    for span in spans:
        if 0 < span.left - dot.right < _MAX_BULLET_GAP_EM * span.size:
            if any(other.left < dot.right and other.right > dot.left - span.size for other in spans):
                return None
            return Span("•", dot.left, dot.right, span.baseline, span.size, span.draw_index)
    return None
