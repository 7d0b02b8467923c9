"""The elements that become a single inline: code, scripts, struck text, formulas and form controls."""

from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.blocks import Checkbox, Code, Formula, Inline, Struck, Subscript, Superscript
from sentwise.io.conversion.html.formulas import convert_mathml, unwrap_tex
from sentwise.io.conversion.html.nodes import get_attribute

_CODE_TAGS = frozenset(("code", "kbd", "samp", "tt"))
_STRUCK_TAGS = frozenset(("s", "strike", "del"))
_MATH_CLASSES = frozenset(("math", "arithmatex", "tex", "latex", "math-tex"))
_LABELED_INPUT_TYPES = ("button", "submit", "reset")


def convert_inline_element(node: LexborNode, tag: str, classes: Sequence[str]) -> Inline | None:
    """Return the inline for all of `node`, or None if its children must be converted one by one.

    Args:
        node: An element.
        tag: Its name, or the tag to which its style is equivalent.
        classes: Its classes.
    """
    if tag in _CODE_TAGS:
        return None if node.css_first("pre, p, div, br, sup, s, del") else Code(node.text())
    if tag in _STRUCK_TAGS:
        return Struck(node.text())
    if tag in ("sup", "sub"):
        return _convert_script(node, tag)
    if tag == "math":
        return Formula(convert_mathml(node))
    if tag == "script":
        return Formula(node.text()) if get_attribute(node, "type").startswith("math/tex") else ""
    if tag == "input":
        return _convert_input(node)
    if classes and not _MATH_CLASSES.isdisjoint(classes):
        tex = get_attribute(node, "alt") if tag == "img" else unwrap_tex(node.text())
        return Formula(unwrap_tex(tex) or tex) if tex else None
    return None


def _convert_script(node: LexborNode, tag: str) -> Inline:
    for nested_script in node.css("sup, sub"):
        if nested_script.mem_id != node.mem_id:
            nested_script.insert_before("^" if nested_script.tag == "sup" else "_")
    return Superscript(node.text()) if tag == "sup" else Subscript(node.text())


def _convert_input(node: LexborNode) -> Inline:
    input_type = get_attribute(node, "type").lower()
    if input_type in ("checkbox", "radio"):
        return Checkbox("checked" in node.attrs)
    return f" {get_attribute(node, 'value')} " if input_type in _LABELED_INPUT_TYPES else " "
