"""Display of a cell's value in its number format. Alignment padding and colors are omitted."""

from collections.abc import Sequence
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from sentwise.io.formats.xlsx.dates import format_date
from sentwise.io.formats.xlsx.format_codes import Section, Token, parse_format_code

# Excel displays no more than 15 significant digits, which conceals binary rounding error.
_DISPLAY_CONTEXT = Context(prec=15, rounding=ROUND_HALF_UP, Emax=308, Emin=-324)
_MAX_POSITIONAL_EXPONENT = 20
_GROUP_SIZE = 3


def format_text(text: str, code: str) -> str:
    """Return the string `text` as the format `code` displays it."""
    sections = parse_format_code(code)
    section = sections[-1]
    if len(sections) < 4 and not section.has_token("@"):
        return text
    return "".join(text if token.kind in ("@", "general") else token.text for token in section.tokens)


def format_number(stored_value: str, code: str, epoch: datetime) -> str:
    """Return the number `stored_value` as the format `code` displays it in a column that is wide enough.

    A value that the format cannot display, such as a negative date, is returned in the General format.
    """
    if code == "General" and stored_value.isdecimal():
        return stored_value
    try:
        value = _DISPLAY_CONTEXT.create_decimal(stored_value.strip())
    except ArithmeticError:
        return stored_value
    try:
        section, is_signed = _select_section(parse_format_code(code), value)
        if section.has_token("date"):
            return format_date(value, section.tokens, epoch).strip() if value >= 0 else _format_general(value)
        text = _format_magnitude(abs(value), section).strip()
    except ArithmeticError, ValueError:
        return _format_general(value)
    return f"-{text}" if value < 0 and is_signed and any(digit in text for digit in "123456789") else text


def _format_general(value: Decimal) -> str:
    return f"{value.normalize():{'f' if abs(value.adjusted()) <= _MAX_POSITIONAL_EXPONENT else 'E'}}"


def _select_section(sections: list[Section], value: Decimal) -> tuple[Section, bool]:
    """Return the section for `value`, and whether a minus sign must be added to it."""
    sections = sections[:3]
    if len(sections) > 1 and sections[-1].has_token("@"):
        sections = sections[:-1]
    if any(section.condition for section in sections):
        general = parse_format_code("General")[0]
        section = next((section for section in sections if section.accepts_value(value)), general)
        return section, section.condition != ("<", 0)
    if value < 0 and len(sections) > 1:
        # A section that marks negative numbers by color alone would turn them into positive ones.
        return sections[1], sections[1].tokens == sections[0].tokens
    return sections[2] if value == 0 and len(sections) > 2 else sections[0], True


def _format_magnitude(value: Decimal, section: Section) -> str:
    tokens = section.tokens
    if not section.has_token("digit"):
        return "".join(_format_general(value) if kind in ("general", "@") else text for kind, text in tokens)
    kinds = [token.kind for token in tokens]
    value = value.scaleb(2 * kinds.count("%"))
    if "/" in kinds[1:-1] and kinds[kinds.index("/") - 1] == "digit":
        return _format_fraction(value, tokens, kinds.index("/"))
    if "exponent" in kinds:
        return _format_scientific(value, tokens, kinds.index("exponent"))
    return _format_decimal(value, tokens)


def _split_at_point(tokens: Sequence[Token]) -> tuple[Sequence[Token], Sequence[Token]]:
    index = next((index for index, token in enumerate(tokens) if token.kind == "."), len(tokens))
    return tokens[:index], tokens[index:]


def _count_digits(tokens: Sequence[Token]) -> int:
    return sum(token.kind == "digit" for token in tokens)


def _round_value(value: Decimal, decimal_count: int) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-decimal_count), ROUND_HALF_UP)


def _format_decimal(value: Decimal, tokens: Sequence[Token]) -> str:
    pattern = "".join({"digit": "0", ",": ",", ".": "."}.get(token.kind, "") for token in tokens)
    # A comma between digits groups thousands, and each one after the last digit divides by a thousand.
    value = value.scaleb(-_GROUP_SIZE * (len(pattern) - len(pattern.rstrip(","))))
    integer_tokens, fraction_tokens = _split_at_point([token for token in tokens if token.kind != ","])
    integer_digits, _, fraction_digits = f"{_round_value(value, _count_digits(fraction_tokens)):f}".partition(".")
    remaining_digits = iter(fraction_digits.rstrip("0"))
    fraction = "".join(
        next(remaining_digits, text.strip("#?")) if kind == "digit" else text for kind, text in fraction_tokens
    )
    if not fraction[1:2].isdigit():
        fraction = fraction.removeprefix(".")
    return _format_integer(int(integer_digits), integer_tokens, is_grouped=",0" in pattern) + fraction


def _format_integer(value: int, tokens: Sequence[Token], *, is_grouped: bool = False) -> str:
    """Fill the placeholders in `tokens` from the right. The first one takes all remaining digits."""
    placeholders = "".join(token.text for token in tokens if token.kind == "digit")
    digits = str(value).lstrip("0").zfill(len(placeholders.lstrip("#?")))
    pending = [
        f"{digit}," if is_grouped and power and power % _GROUP_SIZE == 0 else digit
        for power, digit in zip(reversed(range(len(digits))), digits, strict=True)
    ]
    if not placeholders:
        return "".join([*(token.text for token in tokens), *pending])
    texts = []
    remaining_count = len(placeholders)
    for kind, text in reversed(tokens):
        if kind == "digit":
            remaining_count -= 1
            text = "".join(pending[-1:] if remaining_count else pending)
            del pending[-1:]
        texts.append(text)
    return "".join(reversed(texts))


def _format_scientific(value: Decimal, tokens: Sequence[Token], exponent_index: int) -> str:
    mantissa_tokens = tokens[:exponent_index]
    integer_tokens, fraction_tokens = _split_at_point(mantissa_tokens)
    step = max(_count_digits(integer_tokens), 1)
    exponent = value.adjusted() // step * step if value else 0
    if _round_value(value.scaleb(-exponent), _count_digits(fraction_tokens)) >= 10**step:
        exponent += step
    marker = tokens[exponent_index].text
    sign = "-" if exponent < 0 else marker[1].strip("-")
    mantissa = _format_decimal(value.scaleb(-exponent), mantissa_tokens)
    return f"{mantissa}{marker[0]}{sign}{_format_integer(abs(exponent), tokens[exponent_index + 1 :]) or 0}"


def _format_fraction(value: Decimal, tokens: Sequence[Token], slash_index: int) -> str:
    start = slash_index
    while start and tokens[start - 1].kind == "digit":
        start -= 1
    end = slash_index + 1
    while end < len(tokens) and (tokens[end].kind == "digit" or tokens[end].text.isdecimal()):
        end += 1
    pattern = "".join(token.text for token in tokens[slash_index + 1 : end])
    denominator = int(pattern) if pattern.isdecimal() else 0
    denominator = denominator or Fraction(value).limit_denominator(10 ** len(pattern) - 1).denominator
    numerator = int(_round_value(value * denominator, 0))
    prefix_tokens = [token for token in tokens[:start] if token.kind != ","]
    suffix = "".join(token.text for token in tokens[end:])
    whole, numerator = divmod(numerator, denominator) if _count_digits(prefix_tokens) else (0, numerator)
    prefix = _format_integer(whole, prefix_tokens)
    return f"{prefix}{numerator}/{denominator}{suffix}" if numerator else f"{prefix.rstrip() or 0}{suffix}"
