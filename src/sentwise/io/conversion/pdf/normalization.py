"""Normalization of the characters that PDFium extracts: ligatures, accents, hyphens and unmapped glyphs."""

import re
import unicodedata

REPLACEMENT_CHARACTER = "\ufffd"
# PDFium gives U+0002 for a hyphen that ends a line, and the font's own code for a glyph with no Unicode mapping.
# Symbol and Wingdings have their bullets in the Private Use Area.
_REPLACEMENTS = str.maketrans(
    dict.fromkeys(map(chr, range(0x20)), REPLACEMENT_CHARACTER)
    | dict.fromkeys("\x02\xad\u2010\ufffe", "-")
    | dict.fromkeys("\uf0b7\uf0a7\uf0d8\uf076", "•")
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
)
# The codes of the ligatures in TeX's OT1 and T1 encodings. Its bitmap fonts have no Unicode mapping.
_TEX_LIGATURES = dict(
    zip("\x0b\x0c\x0d\x0e\x0f\x1b\x1c\x1d\x1e\x1f", 2 * ("ff", "fi", "fl", "ffi", "ffl"), strict=True)
)
_TEX_LIGATURE = re.compile("(?<=[A-Za-z])[\x0b-\x0f\x1b-\x1f]|[\x0b-\x0f\x1b-\x1f](?=[a-z])")
# TeX's default fonts draw an accent as a character of its own, before its letter.
_COMBINING_ACCENTS = dict(zip("´¨ˆ˜ˇ¸˚", "\u0301\u0308\u0302\u0303\u030c\u0327\u030a", strict=True))
_ACCENTED_LETTER = re.compile("([´¨ˆ˜ˇ¸˚])([A-Za-zı])")


def normalize_text(text: str) -> str:
    """Return `text` as ordinary Unicode, with U+FFFD for each glyph whose character is unknown."""
    if text.isascii() and text.isprintable():
        return text
    # PDFium gives a character outside the Basic Multilingual Plane as a surrogate pair.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _TEX_LIGATURE.sub(lambda match: _TEX_LIGATURES[match[0]], text).translate(_REPLACEMENTS)
    return _ACCENTED_LETTER.sub(_compose_accent, text)


def _compose_accent(match: re.Match[str]) -> str:
    composed = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _COMBINING_ACCENTS[match[1]])
    return composed if len(composed) == 1 else match[0]
