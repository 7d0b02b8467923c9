"""Removal of the inline text that a page does not assert: struck text and comments."""

import re

_HIDDEN_TEXT = re.compile(
    r"""
      (?P<code>(?<!`)(?P<ticks>`{1,3})(?!`)(?:[^`\n]|\n(?!\s*\n)){1,300}?(?P=ticks))
    | (?<![~\\])~~(?=[^\s~])(?:[^~\n]|~(?!~)|\n(?![ \t\r]*\n)){1,2000}?(?<=\S)~~(?!~)
    | <(?P<tag>del|s|strike)>(?:[^<]|<(?!/?(?:del|s|strike)>)){0,2000}</(?P=tag)>
    | <!--(?:[^<]|<(?!!--)){0,5000}?-->
    """,
    re.VERBOSE,
)
_OPENING_DELIMITERS = ("~~", "<del>", "<s>", "<strike>", "<!--")
_BLANKED_CHARACTER = re.compile(r"[^\r\n|]")


def blank_hidden_text(text: str) -> str:
    """Return `text` with spaces for its struck text and comments. Offsets, lines and table cells are unchanged."""
    if not any(delimiter in text for delimiter in _OPENING_DELIMITERS):
        return text
    return _HIDDEN_TEXT.sub(lambda match: match["code"] or _BLANKED_CHARACTER.sub(" ", match[0]), text)
