"""The formats of a list counter, named as in Word."""

from collections.abc import Callable

# Word itself stops formatting at this value, above which the letter and Roman formats grow linearly.
_MAX_FORMATTED_VALUE = 32_767
_MAX_LETTER_REPETITIONS = 30
_LATIN_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_RUSSIAN_LETTERS = "абвгдежзиклмнопрстуфхцчшщыэюя"
_CHINESE_DIGITS = ("", *"一二三四五六七八九")
_CIRCLED_NUMBERS = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
_CARDINALS = """One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen Sixteen
    Seventeen Eighteen Nineteen Twenty""".split()
_ORDINALS = """First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth Thirteenth Fourteenth
    Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth Twentieth""".split()
_ROMAN_SYMBOLS = {
    1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v",
    4: "iv", 1: "i",
}  # fmt: skip


def _format_letters(value: int, alphabet: str) -> str:
    """After the last letter, Word repeats each one: aa, bb, cc."""
    cycle, index = divmod(value - 1, len(alphabet))
    return alphabet[index] * (cycle % _MAX_LETTER_REPETITIONS + 1)


def _format_roman(value: int) -> str:
    numeral = ""
    for symbol_value, symbol in _ROMAN_SYMBOLS.items():
        count, value = divmod(value, symbol_value)
        numeral += symbol * count
    return numeral


def _format_ordinal(value: int) -> str:
    suffix = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return f"{value}{suffix}"


def _format_chinese(value: int) -> str:
    tens, units = divmod(value, 10)
    if tens >= len(_CHINESE_DIGITS):
        return str(value)
    prefix = _CHINESE_DIGITS[tens].removeprefix("一") + "十" if tens else ""
    return prefix + _CHINESE_DIGITS[units]


_FORMATTERS: dict[str, Callable[[int], str]] = {
    "decimalZero": lambda value: f"{value:02}",
    "lowerLetter": lambda value: _format_letters(value, _LATIN_LETTERS),
    "upperLetter": lambda value: _format_letters(value, _LATIN_LETTERS).upper(),
    "russianLower": lambda value: _format_letters(value, _RUSSIAN_LETTERS),
    "russianUpper": lambda value: _format_letters(value, _RUSSIAN_LETTERS).upper(),
    "lowerRoman": _format_roman,
    "upperRoman": lambda value: _format_roman(value).upper(),
    "ordinal": _format_ordinal,
    "cardinalText": lambda value: _CARDINALS[value - 1] if value <= len(_CARDINALS) else str(value),
    "ordinalText": lambda value: _ORDINALS[value - 1] if value <= len(_ORDINALS) else _format_ordinal(value),
    "decimalEnclosedCircle": lambda value: _CIRCLED_NUMBERS[value - 1 : value] or str(value),
    **dict.fromkeys(
        ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCountingThousand"), _format_chinese
    ),
}


def format_counter(value: int, number_format: str) -> str:
    """Return `value` in the `numFmt` `number_format`. Unsupported formats are displayed as decimal numbers."""
    if number_format in ("none", "bullet"):
        return ""
    return _FORMATTERS.get(number_format, str)(value) if 0 < value <= _MAX_FORMATTED_VALUE else str(value)
