"""Conversion of Office Math (ECMA-376, 22.1) to TeX. Symbols and Greek letters stay Unicode characters."""

import re
from collections.abc import Callable

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.docx.elements import DELETION_TAGS, FALSE_VALUES, MATH, W, find_child, is_enabled

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%_{}"}
    | {"\\": r"\backslash ", "^": r"\hat{}", "~": r"\sim ", "\u2061": "", "\u2062": "", "\u200b": ""}
)
_FUNCTION_NAME = re.compile(r"(?:arc)?(?:sin|cos|tan)|(?:sin|cos|tan|cot)h|cot|sec|csc|exp|log|ln|lim|min|max|det|gcd")
_OPERATORS = {
    "∑": r"\sum", "∏": r"\prod", "∐": r"\coprod", "∫": r"\int", "∬": r"\iint", "∭": r"\iiint", "∮": r"\oint",
    "⋃": r"\bigcup", "⋂": r"\bigcap", "⋁": r"\bigvee", "⋀": r"\bigwedge",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar",
    "\u203e": "bar", "\u0306": "breve", "\u0307": "dot", "\u0308": "ddot", "\u030c": "check", "\u20d7": "vec",
}  # fmt: skip
_ALPHABETS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_COMMAND_AT_END = re.compile(r"\\[a-zA-Z]+$")
_MAX_COMMAND_LENGTH = 16
_SINGLE_TOKEN = re.compile(r"\w+|[0-9.,]+|\\[a-zA-Z]+(?:\{[^{}]*\})?|[^\\]|\([^()]*\)|\[[^\[\]]*\]")


def convert_equation(element: Element | None) -> str:
    """Return the TeX of the children of `element`, which is an equation or an argument."""
    parts: list[str] = []
    for child in () if element is None else element:
        if child.tag in DELETION_TAGS or child.tag.endswith("Pr"):
            continue
        if part := _CONVERTERS.get(child.tag.removeprefix(MATH), convert_equation)(child):
            # Without a space, a command absorbs a following letter, and a number absorbs a following base.
            follows_command = parts and _COMMAND_AT_END.search(parts[-1][-_MAX_COMMAND_LENGTH:])
            follows_number = parts and parts[-1][-1].isdigit() and part[0].isdigit() and child.tag != f"{MATH}r"
            parts.append(f" {part}" if follows_number or (follows_command and part[0].isalnum()) else part)
    return "".join(parts).strip()


def _convert_argument(element: Element, name: str) -> str:
    return convert_equation(element.find(MATH + name))


def _get_property(element: Element, name: str, default: str) -> str:
    child = element.find(f"{element.tag}Pr/{MATH}{name}")
    return default if child is None else child.get(f"{MATH}val", "")


def _is_property_enabled(element: Element, name: str) -> bool:
    return _get_property(element, name, "off") not in FALSE_VALUES


def _group_tokens(tex: str) -> str:
    return tex if _SINGLE_TOKEN.fullmatch(tex) else f"{{{tex}}}"


def _convert_run(run: Element) -> str:
    is_removed = any(is_enabled(find_child(run, "rPr", name)) for name in ("vanish", "strike", "dstrike"))
    if is_removed or any(child.tag in DELETION_TAGS for child in run):
        return ""
    text = "".join(child.text or "" for child in run.iter(f"{MATH}t", f"{W}t")).translate(_ESCAPES)
    if _is_property_enabled(run, "nor"):
        return rf"\text{{{text}}}"
    if alphabet := _ALPHABETS.get(_get_property(run, "scr", "")):
        return rf"\{alphabet}{{{text}}}"
    return f"\\{text}" if _FUNCTION_NAME.fullmatch(text) else text


def _convert_scripts(element: Element) -> str:
    scripts = (("_", _convert_argument(element, "sub")), ("^", _convert_argument(element, "sup")))
    return "".join(f"{operator}{{{script}}}" for operator, script in scripts if script)


def _convert_scripted_base(element: Element) -> str:
    return _group_tokens(_convert_argument(element, "e")) + _convert_scripts(element)


def _convert_fraction(element: Element) -> str:
    numerator = _convert_argument(element, "num")
    denominator = _convert_argument(element, "den")
    if _get_property(element, "type", "bar") == "noBar":
        return rf"{{{numerator} \atop {denominator}}}"
    return rf"\frac{{{numerator}}}{{{denominator}}}"


def _convert_radical(element: Element) -> str:
    degree = "" if _is_property_enabled(element, "degHide") else _convert_argument(element, "deg")
    return (rf"\sqrt[{degree}]" if degree else r"\sqrt") + f"{{{_convert_argument(element, 'e')}}}"


def _convert_large_operator(element: Element) -> str:
    symbol = _get_property(element, "chr", "∫")
    return f"{_OPERATORS.get(symbol, symbol)}{_convert_scripts(element)} {_convert_argument(element, 'e')}"


def _convert_delimiters(element: Element) -> str:
    opening, separator, closing = (
        _get_property(element, name, default).translate(_ESCAPES)
        for name, default in (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
    )
    return opening + separator.join(map(convert_equation, element.iterchildren(f"{MATH}e"))) + closing


def _convert_matrix(element: Element) -> str:
    rows = (
        " & ".join(map(convert_equation, row.iterchildren(f"{MATH}e"))) for row in element.iterchildren(f"{MATH}mr")
    )
    return r"\begin{matrix} " + r" \\ ".join(rows) + r" \end{matrix}"


def _convert_equation_array(element: Element) -> str:
    rows = list(map(convert_equation, element.iterchildren(f"{MATH}e")))
    return rows[0] if len(rows) == 1 else r"\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}"


def _convert_accent(element: Element) -> str:
    accent = _get_property(element, "chr", "\u0302")
    command = _ACCENTS.get(accent) or f"overset{{{accent.translate(_ESCAPES)}}}"
    return _apply_command(command, element)


def _convert_group_character(element: Element) -> str:
    character = _get_property(element, "chr", "⏟")
    side = "over" if _get_property(element, "pos", "bot") == "top" else "under"
    command = f"{side}brace" if character in "⏞⏟" else f"{side}set{{{character.translate(_ESCAPES)}}}"
    return _apply_command(command, element)


def _convert_limit(element: Element, operator: str) -> str:
    return f"{_group_tokens(_convert_argument(element, 'e'))}{operator}{{{_convert_argument(element, 'lim')}}}"


def _apply_command(command: str, element: Element) -> str:
    return f"\\{command}{{{_convert_argument(element, 'e')}}}"


_CONVERTERS: dict[str, Callable[[Element], str]] = {
    "r": _convert_run,
    f"{W}r": _convert_run,
    "f": _convert_fraction,
    "rad": _convert_radical,
    "nary": _convert_large_operator,
    "d": _convert_delimiters,
    "m": _convert_matrix,
    "eqArr": _convert_equation_array,
    "acc": _convert_accent,
    "groupChr": _convert_group_character,
    **dict.fromkeys(("sSub", "sSup", "sSubSup"), _convert_scripted_base),
    "sPre": lambda element: "{}" + _convert_scripts(element) + _convert_argument(element, "e"),
    "func": lambda element: f"{_convert_argument(element, 'fName')} {_convert_argument(element, 'e')}",
    "limLow": lambda element: _convert_limit(element, "_"),
    "limUpp": lambda element: _convert_limit(element, "^"),
    "bar": lambda element: _apply_command(
        "overline" if _get_property(element, "pos", "bot") == "top" else "underline", element
    ),
    "borderBox": lambda element: _apply_command("boxed", element),
    "phant": lambda element: "" if _get_property(element, "show", "on") in FALSE_VALUES else convert_equation(element),
}
