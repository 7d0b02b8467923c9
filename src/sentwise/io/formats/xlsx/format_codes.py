"""Parsing of Excel's number format codes (ECMA-376, 18.8.30 and 18.8.31)."""

import operator
import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_ISO_DATE = "yyyy-mm-dd"
# The date formats that depend on the reader's locale are ISO 8601 here, which no reader can misinterpret.
BUILTIN_FORMAT_CODES = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
    15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss",
    22: f"{_ISO_DATE} hh:mm", 32: "h:mm", 33: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00"),
    **dict.fromkeys((14, *range(27, 32), *range(34, 37), *range(50, 59)), _ISO_DATE),
}  # fmt: skip
_MAX_CODE_LENGTH = 255
_TOKEN = re.compile(
    r"""
    "(?P<quoted>[^"]*)"? | [\\](?P<escaped>.) | (?P<padding>[_*].) | (?P<general>General)
    | (?P<date>\[(?:h+|m+|s+)\] | AM/PM | A/P | y+ | m+ | d+ | h+ | s+)
    | \[(?P<comparison>[<>=]{1,2})\s*(?P<operand>-?\d+(?:\.\d+)?)\] | \[\$(?P<currency>[^-\]]*)[^\]]*\]
    | (?P<color>\[[^\]]*\]) | (?P<exponent>E[+-]) | (?P<digit>[0#?]) | (?P<symbol>[.,%/@;]) | (?P<other>.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne,
}  # fmt: skip


class Token(NamedTuple):
    """A part of a format code. `kind` is "literal", "general", "date", "exponent", "digit", or the symbol itself."""

    kind: str
    text: str


class Section(NamedTuple):
    """One of the semicolon-separated alternatives of a format code, with its explicit condition if it has one."""

    tokens: tuple[Token, ...]
    condition: tuple[str, Decimal] | None

    def has_token(self, kind: str) -> bool:
        """Return whether any token is of `kind`."""
        return any(token.kind == kind for token in self.tokens)

    def accepts_value(self, value: Decimal) -> bool:
        """Return whether `value` satisfies the condition."""
        return not self.condition or _COMPARISONS[self.condition[0]](value, self.condition[1])


@lru_cache(maxsize=1024)
def parse_format_code(code: str) -> list[Section]:
    """Return the sections of `code`, of which there is at least one."""
    sections = []
    tokens: list[Token] = []
    condition = None
    for match in _TOKEN.finditer(code[:_MAX_CODE_LENGTH]):
        kind = match.lastgroup or ""
        text = match[kind]
        if text == ";" and kind == "symbol":
            sections.append(Section(tuple(tokens), condition))
            tokens = []
            condition = None
        elif kind == "operand":
            condition = (match["comparison"], Decimal(text)) if match["comparison"] in _COMPARISONS else None
        elif kind in ("quoted", "escaped", "currency", "other"):
            tokens.append(Token("literal", text))
        elif kind not in ("padding", "color"):
            tokens.append(Token(text if kind == "symbol" else kind, text))
    return [*sections, Section(tuple(tokens), condition)]
