"""The style of a PDFium text object: its font class, size and direction."""

import ctypes
import math
import re
from typing import NamedTuple

from pypdfium2 import raw

_MONOSPACE_NAME = re.compile(
    r"mono(?!type)|monl|courier|cursor|lucidacons|consol|menlo|monaco|typewriter|lettergothic|iosevka|code(?!x|c)"
    r"|tt\d|t1?xb?tt",
    re.IGNORECASE,
)
_BOLD_NAME = re.compile(r"bold|black|heavy|demi|-medi(?!um)|bx(?:ti|sl)?\d|cmb\d|t1?xbtt", re.IGNORECASE)
_MAX_FONT_NAME_LENGTH = 256


class TextStyle(NamedTuple):
    """`angle` is the direction of the text, in whole degrees counterclockwise."""

    size: float
    angle: int
    is_monospace: bool
    is_bold: bool


class StyleReader:
    """Reads the styles of the characters of one text page."""

    def __init__(self, text_page: ctypes.c_void_p) -> None:
        self._text_page = text_page
        self._matrix = raw.FS_MATRIX()
        self._name_buffer = ctypes.create_string_buffer(_MAX_FONT_NAME_LENGTH)
        self._font_classes: dict[bytes, tuple[bool, bool]] = {}

    def read_style(self, character_index: int) -> TextStyle:
        """Return the style of the character at `character_index`."""
        matrix = self._matrix
        raw.FPDFText_GetMatrix(self._text_page, character_index, matrix)
        font_size = raw.FPDFText_GetFontSize(self._text_page, character_index)
        # The height perpendicular to the baseline, which the shear of a synthetic italic does not change.
        scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1.0)
        size = round(abs(font_size) * scale, 1)
        angle = math.degrees(math.atan2(matrix.b * font_size, matrix.a * font_size))
        if not (0 < size < math.inf and math.isfinite(angle)):
            return TextStyle(1.0, 0, *self._classify_font(character_index))
        return TextStyle(size, round(angle) % 360, *self._classify_font(character_index))

    def _classify_font(self, character_index: int) -> tuple[bool, bool]:
        """Return whether the font is monospace, and whether it is bold."""
        buffer = self._name_buffer
        name_length = raw.FPDFText_GetFontInfo(self._text_page, character_index, buffer, len(buffer), None)
        name = buffer.value if 0 < name_length <= len(buffer) else b""
        if name not in self._font_classes:
            base_name = name.decode("latin-1").rpartition("+")[2]
            self._font_classes[name] = (bool(_MONOSPACE_NAME.search(base_name)), bool(_BOLD_NAME.search(base_name)))
        return self._font_classes[name]
