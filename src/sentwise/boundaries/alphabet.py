"""Encoding of text as one byte per character, so that eight characters can be loaded as one integer.

Codes below `MIN_WORD_CODE` are classes of equivalent punctuation or whitespace. The other codes are word characters.
"""

import unicodedata

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import uint8_t, uint16_t, uint32_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import Text, get_char

_SYMBOL_CLASSES = (
    " ", "\n\r\v\f\x85\u2028\u2029", ".", "!‼߹᥄", "?؟⁇⁈⁉‽\u037e፧᥅⳺⳻⸮꘏꛷", "…⋯", ":：",
    "。｡．।॥۔։።။។៕།༎᙮᠃᠉܀܁܂᜵᜶᭞᭟᱾᱿꓿꘎꛳꡶꡷꣎꣏꤯꧈꧉꩝꩞꩟꯫﹒︒෴", "！？﹖﹗︕︖", "]", "☺",
    ",،", ";؛；", '"＂', "'", "“„", "”", "‘‚", "’", "«‹", "»›", "(（「『【《〈", ")）」』】》〉", "[", "-‐‑", "—–―",
    "*_", "/\\", "§¶", "•·◦▪‣・", ">", "<", "¹", "、，", "`", "$€£¥", "=+", "¿¡", "@", "&", "%°", "|", "~",
)  # fmt: skip
_SYMBOL_CODES = {character: code for code, group in enumerate(_SYMBOL_CLASSES) for character in group}
_SCRIPT_CODES = {
    "CJK": native.HAN,
    "HIRAGANA": native.KANA,
    "KATAKANA": native.HAN,
    "HANGUL": native.HANGUL,
    "ARABIC": native.ARABIC,
    "DEVANAGARI": native.INDIC,
}

# One entry per code point, initialized lazily. Memory pages that are never accessed are never allocated.
_alphabet = cython.declare(cython.uint[0x110000])
# The codes and the flags of each pair of Latin-1 characters, indexed by the pair as a 16-bit integer.
_PAIR_CODES = cython.declare(uint16_t[0x10000])
_PAIR_FLAGS = cython.declare(uint8_t[0x10000])
CodePoint = cython.fused_type(uint16_t, uint32_t)


def _compute_code(character: str) -> int:
    category = unicodedata.category(character)
    if character in _SYMBOL_CODES:
        return _SYMBOL_CODES[character]
    if character.isspace():
        return native.SPACE
    if category in ("Cf", "No") or "\ufe00" <= character <= "\ufe0f":  # Invisible characters and footnote numbers.
        return native.ANNOTATION
    if category[0] in "LMN":
        return native.DIGIT if category == "Nd" else _compute_letter_code(character)
    return native.EMOJI if character >= "\u2600" and category in ("So", "Sk", "Cn") else native.OTHER


def _compute_letter_code(letter: str) -> int:
    lowercase: str = letter.lower()[:1]
    case_flag = native.UPPERCASE if letter.isupper() else 0
    if "a" <= lowercase <= "z":
        return native.LATIN + ord(lowercase) - ord("a") + case_flag
    if "а" <= lowercase <= "я":
        return native.CYRILLIC + ord(lowercase) - ord("а") + case_flag
    if lowercase.islower() or "\u0300" <= lowercase <= "\u036f":
        return native.OTHER_CASED + ord(lowercase) % (native.VERBATIM - native.OTHER_CASED) + case_flag
    if letter in "とっ":  # These particles continue a Japanese sentence after a quotation.
        return native.QUOTATIVE
    script = unicodedata.name(letter, "").replace("-", " ").partition(" ")[0]
    return _SCRIPT_CODES.get(script, native.CASELESS)


def _initialize_entry(code_point: int) -> None:
    character: str = chr(code_point)
    code = _compute_code(character)
    flags = {
        native.HAS_MARKUP: character in "`$\\/@*_~<>[]&",
        native.HAS_CARRIAGE_RETURN: character == "\r",
        native.HAS_BACKTICK: character == "`",
        native.HAS_THAI: "\u0e01" <= character <= "\u0e4e",
        native.HAS_SHARED_CODE: native.HAN <= code < native.LATIN or code % native.UPPERCASE >= native.OTHER_CASED,
    }
    lowercase = ord(character.lower()[:1]) % 0x10000
    _alphabet[code_point] = (
        code + native.INITIALIZED + sum([flag for flag in flags if flags[flag]]) + lowercase * 0x10000
    )


@cython.cfunc
@cython.nogil
def _encode_code_points(
    code_points: cython.pointer[CodePoint], codes: cython.pointer[uint8_t], length: Py_ssize_t
) -> uint32_t:
    """Write the code of each code point to `codes`, and return the union of their flags."""
    flags: uint32_t = 0
    for offset in range(length):
        entry = _alphabet[code_points[offset]]
        if not entry:
            with cython.gil:
                _initialize_entry(code_points[offset])
            entry = _alphabet[code_points[offset]]
        codes[offset] = cython.cast(uint8_t, entry)
        flags |= entry
    return flags


@cython.cfunc
@cython.nogil
def _encode_latin_1(
    characters: cython.pointer[uint8_t], codes: cython.pointer[uint8_t], length: Py_ssize_t
) -> uint32_t:
    """Do the same as `_encode_code_points` for a one-byte string, with one lookup for two characters."""
    pairs = cython.cast(cython.pointer[uint16_t], characters)
    code_pairs = cython.cast(cython.pointer[uint16_t], codes)
    pair_flags: uint8_t = 0
    for group_index in range(length // native.GROUP_SIZE):
        for index in range(native.GROUP_SIZE // 2):
            pair = pairs[group_index * 4 + index]
            code_pairs[group_index * 4 + index] = _PAIR_CODES[pair]
            pair_flags |= _PAIR_FLAGS[pair]
    flags: uint32_t = pair_flags << 8
    for offset in range(length - length % native.GROUP_SIZE, length):
        codes[offset] = cython.cast(uint8_t, _alphabet[characters[offset]])
        flags |= _alphabet[characters[offset]]
    return flags


@cython.cfunc
@cython.nogil
def encode_text(text: cython.pointer[Text]) -> cython.void:
    """Set `text.codes` and `text.flags`. In a CRLF sequence, only the line feed is encoded as `NEWLINE`."""
    text.alphabet = _alphabet
    if text.char_width == 1:
        text.flags = _encode_latin_1(cython.cast(cython.pointer[uint8_t], text.data), text.codes, text.limit)
    elif text.char_width == 2:
        text.flags = _encode_code_points(cython.cast(cython.pointer[uint16_t], text.data), text.codes, text.limit)
    else:
        text.flags = _encode_code_points(cython.cast(cython.pointer[uint32_t], text.data), text.codes, text.limit)
    if text.flags & native.HAS_CARRIAGE_RETURN:
        for offset in range(text.limit - 1):
            if get_char(text, offset) == "\r" and get_char(text, offset + 1) == "\n":
                text.codes[offset] = native.SPACE


@cython.cfunc
def _initialize_latin_1() -> cython.void:
    for code_point in range(256):
        _initialize_entry(code_point)
    pair: cython.int
    for pair in range(0x10000):
        low_entry = _alphabet[pair & 0xFF]
        high_entry = _alphabet[pair >> 8]
        _PAIR_CODES[pair] = low_entry & 0xFF | (high_entry & 0xFF) << 8
        _PAIR_FLAGS[pair] = (low_entry | high_entry) >> 8 & 0xFF


_initialize_latin_1()
