"""The TeX of formulas: from MathML, or from the elements that MathJax and KaTeX typeset."""

import re

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.html.nodes import get_attribute

_DELIMITED_TEX = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*)", re.DOTALL)
_DISPLAY_STYLE = re.compile(r"\{\\(?:display|text)style\s(.*)\}", re.DOTALL)
_TEX_SPECIAL_CHARACTER = re.compile(r"[%&#${}_]")
_INVISIBLE_OPERATOR = re.compile("[\u2061-\u2064]")
# The number of children of each layout element, and its TeX.
_LAYOUTS = {
    "mfrac": (2, r"\frac{{{0}}}{{{1}}}"),
    "mroot": (2, r"\sqrt[{1}]{{{0}}}"),
    "mover": (2, r"\overset{{{1}}}{{{0}}}"),
    "munder": (2, r"\underset{{{1}}}{{{0}}}"),
}
_SCRIPT_OPERATORS = {"msup": "^", "msub": "_", "msubsup": "_^", "munderover": "_^"}


def unwrap_tex(text: str) -> str | None:
    """Return the TeX in `text` without its delimiters, or None if `text` is not one delimited formula."""
    match = _DELIMITED_TEX.fullmatch(text.strip())
    return "".join(filter(None, match.groups())) if match else None


def convert_mathml(math: LexborNode) -> str:
    """Return the TeX of the element `math`: its source if the page includes that, and otherwise a translation."""
    annotation = math.css_first("annotation[encoding*=tex i]")
    tex = (annotation.text() if annotation else get_attribute(math, "alttext")).strip()
    if match := _DISPLAY_STYLE.fullmatch(tex):
        return match[1]
    return tex or _translate_element(math)


def _translate_element(node: LexborNode) -> str:
    tag = node.tag or ""
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    children = [_translate_element(child) for child in node.iter() if child.is_element_node]
    if not children:
        text = _TEX_SPECIAL_CHARACTER.sub(r"\\\g<0>", _INVISIBLE_OPERATOR.sub("", node.text()))
        return rf"\text{{{text}}}" if tag == "mtext" and text.strip() else text.strip()
    if tag in _LAYOUTS and len(children) == _LAYOUTS[tag][0]:
        return _LAYOUTS[tag][1].format(*children)
    if tag in _SCRIPT_OPERATORS and len(children) == len(_SCRIPT_OPERATORS[tag]) + 1:
        base, *scripts = children
        script_texts = map(_format_script, _SCRIPT_OPERATORS[tag], scripts, strict=True)
        return (base if base.isalnum() or len(base) == 1 else f"{{{base}}}") + "".join(script_texts)
    match tag:
        case "msqrt":
            return rf"\sqrt{{{' '.join(children)}}}"
        case "mfenced":
            return f"{node.attrs.get('open', '(') or ''}{', '.join(children)}{node.attrs.get('close', ')') or ''}"
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(children) + r" \end{matrix}"
    return (" & " if tag == "mtr" else " ").join(filter(None, children))


def _format_script(operator: str, script: str) -> str:
    return operator + (script if len(script) == 1 else f"{{{script}}}")
