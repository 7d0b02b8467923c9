"""Normalization of answers: SQuAD's, except that symbols and letters that change an answer's meaning are tokens."""

import re
import unicodedata

_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_UNIT_SYMBOLS = r"$%¢-¥₠-₿"
_TOKEN = re.compile(
    rf"""
      \d+(?:\.\d+){{2,}}                                              # A version or an address.
    | (?P<number>(?:(?<![\w-])-)?(?:\d+(?:\.\d+)?|(?<![\w.)])\.\d+))(?!\w)
    | [{_CJK}{_UNIT_SYMBOLS}]
    | (?<![-=])[<>]=?(?=\ ?\d)
    | (?:(?<![\w-])--?)?[^\W{_CJK}]+(?:[+\#]{{1,2}}(?![\w+\#]))?      # A word, with an option's prefix or C++'s suffix.
    """,
    re.VERBOSE,
)
_UNIT_SYMBOL = re.compile(rf"[{_UNIT_SYMBOLS}]")
# "A" is a letter and not an article if no word follows it, or if it is a capital inside a sentence.
_ARTICLE = re.compile(r"""(?<![\w-])(?:(?i:the|an)|a|(?<![\w,]\ )A)(?!\s+(?:and|or)\b)(?=\s+[^\s-])""")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,\u202f\u2009](?=\d{3}(?!\d))")
# NFKD would merge an exponent or a fraction into the preceding number.
_NUMBER_SUFFIX = re.compile(r"(?<=\d)(?=[²³¹⁰⁴-⁹⁻¼-¾⅐-⅞])")
_DASH_AS_SIGN = re.compile(r"(?<!\w)–(?=\d)")
_SIGN_BEFORE_CURRENCY = re.compile(rf"(?<![\w-])-([{_UNIT_SYMBOLS}])")
_CURRENCY_AFTER_AMOUNT = re.compile(r"(?<![\w.-])(-?\d[\d.]*+(?: (?:thousand|[mb]illion|trillion))?) ?([$€£])(?!\d)")
_UNIT_WORD = re.compile(r"\b(dollar|euro|per ?cent)s?\b")
_SYMBOL_BY_UNIT_WORD = {"dollar": "$", "euro": "€", "percent": "%", "per cent": "%"}
_SYMBOL_REPLACEMENTS = str.maketrans({"−": "-", "≤": "<=", "≥": ">=", "♯": "#"})
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")
_QUANTITY_PREFIXES = "about|approximately|around|roughly|exactly|only|nearly|almost|over|under|total|usd|eur|gbp"
_NAMED_VERSION = re.compile(
    rf"""
      \b(?i:version|release|section)s?:?\ \d++\.\d
    | \b(?!(?i:{_QUANTITY_PREFIXES})\b)(?=\w*[A-Z])\w{{3,}}+\ \d++\.\d    # A product name, as in "macOS 10.10".
    | \d\.\d++(?:\+(?!\d)|\ (?:or|and)\ (?:later|newer|earlier|older))
    """,
    re.VERBOSE,
)
_BARE_DECIMAL = re.compile(r"[\s`*]*+[1-9]\d?\.\d+[\s`*.]*")
_ROUND_MINOR_VERSION = re.compile(r"\.[1-3]0\b")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_DIGITS_BY_WORD = {word: str(value) for value, word in enumerate(_NUMBER_WORDS)}


def are_versions(first: str, second: str) -> bool:
    """Return whether the decimal numbers in two answers are versions, in which 3.10 differs from 3.1.

    One answer must name a version, or both must be bare numbers and one have a minor version of 10, 20 or 30.
    """
    texts = (first, second)
    if any(map(_NAMED_VERSION.search, texts)):
        return True
    return all(map(_BARE_DECIMAL.fullmatch, texts)) and any(map(_ROUND_MINOR_VERSION.search, texts))


def normalize_answer(text: str, *, is_version: bool = False) -> list[str]:
    """Return the tokens of `text` without case, accents, punctuation or articles, with numbers in canonical form.

    If `is_version`, the trailing zeros of a decimal number are significant.
    """
    tokens = tokenize_answer(_ARTICLE.sub("", text), is_version=is_version)
    return tokens or tokenize_answer(text, is_version=is_version) or text.split()


def tokenize_answer(text: str, *, is_version: bool = False) -> list[str]:
    """Return the normalized tokens of `text`, including its articles. `is_version` is as in `normalize_answer`."""
    text = _NUMBER_SUFFIX.sub(" ", _THOUSANDS_SEPARATOR.sub("", text))
    text = _COMBINING_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_SYMBOL_REPLACEMENTS)
    text = _UNIT_WORD.sub(lambda match: _SYMBOL_BY_UNIT_WORD[match[1]], _DASH_AS_SIGN.sub("-", text))
    text = _CURRENCY_AFTER_AMOUNT.sub(r"\2\1", _SIGN_BEFORE_CURRENCY.sub(r"\1-", text))
    return [
        _normalize_number(match[0], is_version) if match["number"] else _DIGITS_BY_WORD.get(match[0], match[0])
        for match in _TOKEN.finditer(text)
    ]


def _normalize_number(number: str, is_version: bool) -> str:
    """Return `number` with a digit before its decimal point, and without insignificant zeros after it."""
    integer_part, _, decimals = number.partition(".")
    if not integer_part.lstrip("-"):
        integer_part += "0"
    if not decimals.strip("0"):
        return integer_part
    return f"{integer_part}.{decimals if is_version else decimals.rstrip('0')}"


def align_unit_symbols(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Return both token lists, without currency and percent signs unless both have one: `$5` matches `5`, not `£5`."""
    first_words = [token for token in first if not _UNIT_SYMBOL.fullmatch(token)]
    second_words = [token for token in second if not _UNIT_SYMBOL.fullmatch(token)]
    if first_words != first and second_words != second:
        return first, second
    return first_words or first, second_words or second
