"""The syntax of JSX tags and expressions, and their translation to HTML."""

import html
import re
from collections.abc import Iterator

from sentwise.io.conversion.report import ConversionReport, RemovalReason

_MAX_BRACE_DEPTH = 10
_MAX_ATTRIBUTE_COUNT = 200


def _build_braces_pattern(depth: int) -> str:
    nested_braces = f"|{_build_braces_pattern(depth - 1)}" if depth > 1 else ""
    return rf"\{{(?:[^{{}}]++{nested_braces})*+\}}"


_BRACES = _build_braces_pattern(_MAX_BRACE_DEPTH)
_ATTRIBUTE = rf"""(?P<key>[\w:.@-]++)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|{_BRACES}|[\w.%#-]++))?+|{_BRACES}"""
_ATTRIBUTE_PATTERN = re.compile(_ATTRIBUTE)
# A tag, a comment or an expression.
JSX_TOKEN = re.compile(
    rf"<(?P<closing>/)?(?P<name>[A-Za-z][\w.-]*+)?"
    rf"(?P<attributes>(?:\s++(?:{_ATTRIBUTE})){{0,{_MAX_ATTRIBUTE_COUNT}}}+)\s*+(?P<empty>/)?>"
    rf"|<!--(?P<html_comment>(?:[^<-]++|-(?!->)|<(?!!--))*+)-->|\{{\s*+/\*(?P<comment>(?:[^*{{]++|\*(?!/)|\{{(?!/\*))*+)\*/\s*+\}}"
    rf"|(?P<expression>{_BRACES})"
)
_STRING_EXPRESSION = re.compile(r"""\{\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|(-?[\d.]+))\s*\}""")
_CODE_SPAN = re.compile(r"`([^`<]+)`")
_HEADING_ID = re.compile(r"\{#[\w-]+\}")
# Components are blocks or inlines by position, except these, which stand for an HTML element.
_TAG_BY_COMPONENT = {"CodeBlock": "pre", "Pre": "pre", "Kbd": "kbd", "Image": "img", "Table": "table", "Tr": "tr"}
_TAG_BY_COMPONENT |= {"Thead": "thead", "Tbody": "tbody", "Th": "th", "Td": "td"}
_CODE_COMPONENTS = ("Code", "Command", "Snippet", "Terminal")
_TEXT_PROPS = frozenset(
    "title label heading header summary question answer subtitle description caption text content message term "
    "code command definition name path query body".split()
)
_DATA_PROPS = frozenset("content data items rows properties options type".split())
_UNDISPLAYED_FIELDS = frozenset("className color href icon id image key src url".split())
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`)"""
_OBJECT_TOKEN = re.compile(
    rf"""["']?\b(?P<key>\w++)["']?\s*+:\s*+(?:(?P<string>{_STRING})|(?P<scalar>-?[\d.]++|true|false)(?=\s*+[,}}]))"""
    rf"|{_STRING}|(?P<brace>[{{}}])"
)
_LABELED_PROPS = frozenset(("type", "default", "price"))
_VOID_TAGS = frozenset(("br", "col", "hr", "img", "input", "source", "wbr"))


def translate_token(token: re.Match[str], report: ConversionReport, *, is_block: bool) -> str:
    """Return the HTML for a match of `JSX_TOKEN`.

    Args:
        token: A tag, a comment or an expression.
        report: Receives comments.
        is_block: Whether the token's line has no Markdown text.
    """
    if (comment := token["comment"] or token["html_comment"]) is not None:
        report.add_removal(RemovalReason.COMMENT, comment)
        return ""
    if expression := token["expression"]:
        return "" if _HEADING_ID.fullmatch(expression) else html.escape(_evaluate_literal(expression))
    name = token["name"] or ""
    props = {match["key"]: match["value"] or "" for match in _ATTRIBUTE_PATTERN.finditer(token["attributes"])}
    if tag := _TAG_BY_COMPONENT.get(name, name if name.islower() and "." not in name else ""):
        return _translate_element(tag, props, is_closing=bool(token["closing"]), is_empty=bool(token["empty"]))
    texts = [html.escape(text) for text in _get_prop_texts(props, report)]
    if is_block:
        if name in _CODE_COMPONENTS:
            return "".join(f"<pre>{text}</pre>" for text in texts)
        return "<hr>" + _CODE_SPAN.sub(r"<code>\1</code>", "".join(f"<p>{text}</p>" for text in texts))
    return f" {' '.join(texts)} " if texts and token["empty"] else _join_inline_props(texts)


def _join_inline_props(texts: list[str]) -> str:
    return f" {': '.join(texts)}: " if texts else ""


def _evaluate_literal(expression: str) -> str:
    """Return the value of `expression` if it is a string or a number, and otherwise its source."""
    literal = _STRING_EXPRESSION.fullmatch(expression)
    return "".join(filter(None, literal.groups())) if literal else expression


def _parse_prop(value: str) -> str:
    return html.unescape(value[1:-1]) if value.startswith(("'", '"')) else _evaluate_literal(value)


def _get_prop_texts(props: dict[str, str], report: ConversionReport) -> list[str]:
    """Return the props that a component displays. Those that are code are recorded as removed."""
    texts = []
    for key, value in props.items():
        text = _parse_prop(value)
        if text.startswith("{") and text == value:
            records = list(_iter_records(text)) if key in _DATA_PROPS else []
            texts += records
            if not records and key != "style" and re.search(r"""["'>]""", text):
                report.add_removal(RemovalReason.SOURCE_CODE, f"{key}={text}")
        elif key in _TEXT_PROPS:
            texts.append(text)
        elif key in _LABELED_PROPS and texts:
            texts.append(f"{key.capitalize()}: {text}")
    return texts


def _iter_records(expression: str) -> Iterator[str]:
    """Yield the literal fields of each object in `expression`, such as a row of a table, as "key: value; ..."."""
    fields: list[str] = []
    for token in _OBJECT_TOKEN.finditer(expression):
        if token["key"] and token["key"] not in _UNDISPLAYED_FIELDS:
            value = token["scalar"] or re.sub(r"\\(.)", r"\1", token["string"][1:-1].replace("\\n", " "))
            fields.append(f"{token['key']}: {value}")
        elif token["brace"] and fields:
            yield "; ".join(fields)
            fields = []


def _translate_element(tag: str, props: dict[str, str], *, is_closing: bool, is_empty: bool) -> str:
    if is_closing:
        return "" if tag in _VOID_TAGS else f"</{tag}>"
    values = {key.replace("className", "class"): _parse_prop(value) for key, value in props.items() if key}
    attributes = "".join(f' {key}="{html.escape(value)}"' for key, value in values.items())
    return f"<{tag}{attributes}>" + (f"</{tag}>" if is_empty and tag not in _VOID_TAGS else "")
