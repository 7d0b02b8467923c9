"""Decoding of the symbol fonts, whose character codes select unrelated glyphs: "m" in Symbol is "μ"."""

import re

# Word stores a symbol font's codes either as they are or in the Private Use Area, from this offset.
_PRIVATE_USE_OFFSET = 0xF000
# The glyphs of consecutive codes, by the first code.
_GLYPHS_BY_FONT = {
    "symbol": {
        0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0xA1: "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
        0xF1: "⟩∫",
    },
    "wingdings": {
        0x20: " ",
        0x28: "☎",
        0x2A: "✉",
        0x4A: "☺😐☹",
        0x6C: "●❍■☐☐☐☐",
        0x78: "☒",
        0x81: "①②③④⑤⑥⑦⑧⑨⑩",
        0x9F: "•",
        0xA7: "▪☐",
        0xD8: "➢",
        0xDF: "←→↑↓",
        0xE7: "←→↑↓",
        0xEF: "⇦⇨",
        0xFB: "✗✓☒☑",
    },
    "wingdings 2": {0x20: " ", 0x4F: "✗✓☒☑☒☒", 0xA3: "☐"},
}
_TRANSLATION_TABLES = {
    font: {
        offset + code: glyph
        for first_code, glyphs in glyph_ranges.items()
        for code, glyph in enumerate(glyphs, first_code)
        for offset in (0, _PRIVATE_USE_OFFSET)
    }
    for font, glyph_ranges in _GLYPHS_BY_FONT.items()
}
_CHARACTER_CODE = re.compile("[0-9A-Ca-cEFef][0-9A-Fa-f]{3}|[0-9A-Fa-f]{2}")


def decode_symbol_text(text: str, font: str) -> str:
    """Return `text` as the lowercase `font` displays it."""
    return text.translate(_TRANSLATION_TABLES[font]) if font in _TRANSLATION_TABLES else text


def decode_symbol(hexadecimal_code: str, font: str) -> str | None:
    """Return the glyph of `font` at `hexadecimal_code`, or None if it is unknown."""
    if not _CHARACTER_CODE.fullmatch(hexadecimal_code):
        return None
    code = int(hexadecimal_code, 16)
    if table := _TRANSLATION_TABLES.get(font.lower()):
        return table.get(code)
    return chr(code) if code < _PRIVATE_USE_OFFSET else None
