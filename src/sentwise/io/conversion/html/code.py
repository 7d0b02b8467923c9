"""The text and the language of code elements."""

import re

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.blocks import CodeBlock
from sentwise.io.conversion.html.nodes import get_attribute, iter_attached

_LANGUAGE_CLASS = re.compile(r"\b(?:lang(?:uage)?|highlight(?:-source)?|sourceCode(?= (?!sourceCode)))[- ]([\w+#-]+)")
_UNSPECIFIED_LANGUAGES = ("default", "none", "text", "plaintext")


def build_code_block(element: LexborNode) -> CodeBlock:
    """Return the code in `element`, whose lines may be ended by line breaks or be elements of their own."""
    for line_break in iter_attached(element, "br"):
        line_break.replace_with("\n")
    for superscript in iter_attached(element, "sup"):
        superscript.insert_before("^")
    for line in iter_attached(element, ":is(div, p):not(:has(div, p))"):
        is_terminated = line.text().endswith("\n") or (line.next and (line.next.text_content or "").startswith("\n"))
        if not is_terminated:
            line.insert_after("\n")
    return CodeBlock(element.text().replace("\xa0", " "), _find_language(element))


def _find_language(element: LexborNode) -> str:
    parent = element.parent
    candidates = (element.css_first("code"), element, parent, parent.parent if parent else None)
    for node in candidates:
        if node and node.is_element_node and (match := _LANGUAGE_CLASS.search(get_attribute(node, "class"))):
            return "" if match[1] in _UNSPECIFIED_LANGUAGES else match[1]
    return ""
