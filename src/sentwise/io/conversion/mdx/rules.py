"""The markdown-it rules for what MDX adds to Markdown: modules, JSX and the fences of admonitions."""

import html
import re
from collections.abc import Sequence
from functools import partial

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from sentwise.io.conversion.context import build_limit_error
from sentwise.io.conversion.mdx.jsx import JSX_TOKEN, translate_token
from sentwise.io.conversion.report import ConversionReport, RemovalReason

MAX_BLOCK_DEPTH = 100
# A list and its item are one level each.
_MAX_LEVELS_PER_BLOCK = 2
# A statement has JavaScript's syntax, unlike a paragraph that starts with the word "import" or "export".
_MODULE_STATEMENT = re.compile(
    r"""import\s++(?:["'{*]|(?:type\s++)?[\w$]++\s*+(?:,\s*+[{*]|from\s*+["'])|type\s++\{)"""
    r"|export\s++(?:[{*]|(?:const|let|var)\s++(?:[\w$]++\s*+[=:]|[{\[])|(?:async\s++)?function\b|class\s++[A-Z]"
    r"|default\s++(?:[({\[]|function\b|async\b|class\b|[\w$.]++\s*+(?:[(;]|$)))",
    re.MULTILINE,
)
# A statement ends at a blank line, unless the next line is indented or closes a bracket.
_STATEMENT_END = re.compile(r"\n[ \t]*\n(?![\s})\]])|\Z")
_ADMONITION_FENCE = re.compile(r":::+\s*(?P<kind>[\w-]*)(?:\[(?P<bracketed>.*)\]|\{.*\}| (?P<title>.*))?")
_SPACES = re.compile(r"[ \t]*")
_INTERRUPTED_RULES = ["paragraph", "reference", "blockquote", "list"]
# On a line of their own, these are still part of the sentence around them.
_INLINE_TAGS = frozenset("a b br code del em i img kbd s span strong sub sup".split())


def add_mdx_rules(parser: MarkdownIt, report: ConversionReport) -> None:
    """Add the rules to `parser`, and render notes and formulas as the HTML converter expects them."""
    parser.options["maxNesting"] = MAX_BLOCK_DEPTH + _MAX_LEVELS_PER_BLOCK + 1
    rules = parser.block.ruler
    rules.before("table", "depth_limit", _validate_depth)
    rules.before("table", "module", partial(_parse_module, report))
    rules.before("table", "jsx_block", partial(_parse_jsx_block, report), {"alt": _INTERRUPTED_RULES})
    rules.before("table", "admonition_fence", _parse_admonition_fence, {"alt": _INTERRUPTED_RULES})
    parser.inline.ruler.after("autolink", "jsx_inline", partial(_parse_jsx_inline, report))
    templates = {
        "footnote_ref": '<a role="doc-noteref" href="#note-{label}">{label}</a>',
        "footnote_reference_open": '<div id="note-{label}">',
        "footnote_reference_close": "</div>",
        "math_inline": '<script type="math/tex">{content}</script>',
        "math_inline_double": '<script type="math/tex">{content}</script>',
        "math_block": '<script type="math/tex" class="display">{content}</script>',
    }
    for token_type, template in templates.items():
        parser.renderer.rules[token_type] = partial(_render_template, template)  # type: ignore[attr-defined]


def _render_template(template: str, tokens: Sequence[Token], index: int, *_: object) -> str:
    token = tokens[index]
    return template.format(label=html.escape(token.meta.get("label", "")), content=token.content.replace("</", "< /"))


def _get_line_start(state: StateBlock, line_index: int) -> int:
    return state.bMarks[line_index] + state.tShift[line_index]


def _push_html(state: StateBlock, markup: str, start_line: int, end_offset: int) -> None:
    """Add `markup` as a block, and advance `state` past the line that contains `end_offset`."""
    state.push("html_block", "", 0).content = markup
    state.line = start_line + 1 + state.src.count("\n", state.bMarks[start_line], end_offset)


def _validate_depth(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Raise before the parser reaches `maxNesting`, where it would discard the rest of a block without an error."""
    if state.level > MAX_BLOCK_DEPTH:
        raise build_limit_error(f"{MAX_BLOCK_DEPTH} levels of nesting")
    return False


def _parse_module(report: ConversionReport, state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    start = _get_line_start(state, start_line)
    if state.level or not _MODULE_STATEMENT.match(state.src, start):
        return False
    if not silent and (end := _STATEMENT_END.search(state.src, start)):
        report.add_removal(RemovalReason.SOURCE_CODE, state.src[start : end.start()])
        _push_html(state, "", start_line, end.start())
    return True


def _parse_jsx_block(report: ConversionReport, state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a line that has only JSX tokens. A token may continue over several lines."""
    offset = _get_line_start(state, start_line)
    tokens = []
    while token := JSX_TOKEN.match(state.src, offset):
        tokens.append(token)
        offset = spaces.end() if (spaces := _SPACES.match(state.src, token.end())) else token.end()
    if not tokens or state.src[offset : offset + 1] not in ("", "\n"):
        return False
    if silent:
        return not all(token["name"] in _INLINE_TAGS or token["expression"] for token in tokens)
    _push_html(state, "".join(translate_token(token, report, is_block=True) for token in tokens), start_line, offset)
    return True


def _parse_admonition_fence(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a line such as ":::tip[Title]", which becomes the title, or ":::", which becomes nothing."""
    line = state.src[_get_line_start(state, start_line) : state.eMarks[start_line]]
    fence = _ADMONITION_FENCE.fullmatch(line.rstrip())
    if fence and not silent:
        title = fence["bracketed"] or fence["title"] or fence["kind"].capitalize()
        _push_html(state, f"<p>{state.md.renderInline(title)}</p>", start_line, state.eMarks[start_line])
    return bool(fence)


def _parse_jsx_inline(report: ConversionReport, state: StateInline, silent: bool) -> bool:
    token = JSX_TOKEN.match(state.src, state.pos, state.posMax)
    if not token:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = translate_token(token, report, is_block=False)
    state.pos = token.end()
    return True
