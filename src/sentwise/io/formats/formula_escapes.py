"""Reversible escaping of the text in CSV and TSV cells that a spreadsheet would evaluate as a formula.

A spreadsheet that splits at semicolons, as in most European locales, ignores the quotes of a comma-separated file.
For it, a cell also starts after each semicolon, tab or line break inside the text.
"""

import re
from collections.abc import Collection

_CELL_START = r"(?:\A|(?<=[;\t\r\n]))"
# Apostrophes before the operator are part of the pattern, so that text that looks escaped is escaped again.
_FORMULA = r"""'*+"*+[=+\-@]"""
# A Markdown list item or rule is left intact unless it has the syntax of a function call or an external reference.
_MARKDOWN_LINE = r"(?<=[\r\n])(?:[-+] |---)[^\r\n(|!]*+(?:[\r\n]|\Z)"
_ESCAPE_POSITION = re.compile(rf"{_CELL_START}(?={_FORMULA})(?!{_MARKDOWN_LINE})|\A(?='*+[\t\r])")
_ESCAPE = re.compile(rf"{_CELL_START}'(?={_FORMULA})|\A'(?='*+[\t\r])")
# This is much faster than `_ESCAPE_POSITION`, and rejects most cells.
_find_operator = re.compile(r"[=+\-@\t\r]").search
_JSON_SEMICOLON = re.compile(r""";(?=[=+\-@"])""")
_FORMULA_AFTER_COMMA = re.compile(r",[=+\-@]")
# Every table that sentwise writes has one of these sets of columns.
_OUTPUT_COLUMN_SETS = ({"id", "meta"}, {"id", "origin", "round"}, {"question", "confidence", "sources"})


def escape_formulas(text: str) -> str:
    """Insert an apostrophe at each offset of `text` where a spreadsheet could start a cell with a formula."""
    return _ESCAPE_POSITION.sub("'", text) if _find_operator(text) else text


def unescape_formulas(text: str) -> str:
    """Return the argument for which `escape_formulas` returns `text`."""
    return _ESCAPE.sub("", text) if "'" in text else text


def escape_json_formulas(json_text: str) -> str:
    """Replace each semicolon before an operator in `json_text` with its Unicode escape, which any parser decodes."""
    return _JSON_SEMICOLON.sub(r"\\u003b", json_text)


def has_formula_after_comma(text: str) -> bool:
    """Return whether `text` needs quotes in TSV, because LibreOffice can also split unquoted cells at commas."""
    return _FORMULA_AFTER_COMMA.search(text) is not None


def is_output_header(column_names: Collection[str]) -> bool:
    """Return whether `column_names` are those of a table that sentwise wrote, whose cells are therefore escaped."""
    return any(names.issubset(column_names) for names in _OUTPUT_COLUMN_SETS)
