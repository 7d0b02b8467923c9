"""The characters of a page as arrays, and their grouping into spans."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise, repeat

import numpy as np
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from sentwise.io.conversion.pdf.decorations import CharacterGeometry, find_decorations
from sentwise.io.conversion.pdf.fonts import StyleReader, TextStyle
from sentwise.io.conversion.pdf.normalization import normalize_text
from sentwise.io.conversion.pdf.records import Rule, Span

_MAX_SKEW_DEGREES = 4
_SPAN_GAP_EM = 0.5
_MONOSPACE_SPAN_GAP_EM = 0.75
_MIN_LETTER_GAP_EM = 0.05
_WORD_GAP_EM = 0.16
_MONOSPACE_WORD_GAP_EM = 0.2
_BASELINE_TOLERANCE_EM = 0.05
_MIN_DRAWN_SPACE_FRACTION = 0.4
_MIN_LETTER_SPACED_LENGTH = 4
_WHITESPACE_CODES = (0x09, 0x0A, 0x20, 0xA0, 0x200B, 0xFEFF, 0xFFFF)
_SPACE_CODES = (0x09, 0x20, 0xA0)


def _bind_to_addresses(function: ctypes._CData, result_type: type, *argument_types: type) -> Callable[..., int]:
    """Return `function` with pointers as integers, so that `map` can call it for each character with no Python code."""
    prototype = ctypes.CFUNCTYPE(result_type, ctypes.c_void_p, ctypes.c_int, *argument_types)
    return ctypes.cast(function, prototype)


_get_code = _bind_to_addresses(raw.FPDFText_GetUnicode, ctypes.c_uint)
_get_text_object = _bind_to_addresses(raw.FPDFText_GetTextObject, ctypes.c_size_t)
_get_loose_box = _bind_to_addresses(raw.FPDFText_GetLooseCharBox, ctypes.c_int, ctypes.c_void_p)


class PageCharacters:
    """The characters of a page other than whitespace, in draw order.

    Attributes:
        upright_matrix: The transformation from the page's space to the frame in which most of its text is upright.
    """

    def __init__(self, text_page: pypdfium2.PdfTextPage, *, reads_content_ids: bool) -> None:
        address = ctypes.cast(text_page.raw, ctypes.c_void_p).value
        count = max(text_page.count_chars(), 0)
        codes = np.fromiter(map(_get_code, repeat(address), range(count)), np.uint32, count)
        boxes = np.zeros((count, 4), np.float32)
        box_addresses = range(boxes.ctypes.data, boxes.ctypes.data + boxes.nbytes, 4 * boxes.itemsize)
        list(map(_get_loose_box, repeat(address), range(count), box_addresses))
        has_width = boxes[:, 0] != boxes[:, 2]
        is_invisible = np.isin(codes, _WHITESPACE_CODES) | ((codes < ord(" ")) & ~has_width)
        self._indices = np.flatnonzero(~is_invisible & np.isfinite(boxes).all(axis=1))
        self._codes = np.where(codes > sys.maxunicode, ord("\ufffd"), codes)[self._indices]

        # A space that PDFium infers from a gap has an empty box, unlike one that the file draws.
        is_space = np.isin(codes, _SPACE_CODES)
        self._follows_space = self._mark_successors(is_space)
        self._follows_drawn_space = self._mark_successors(is_space & has_width)

        objects = np.fromiter(map(_get_text_object, repeat(address), self._indices.tolist()), np.uint64)
        self._content_ids = _read_content_ids(objects) if reads_content_ids else np.full(len(objects), -1)
        origins = self._read_styles(text_page, objects)
        self._transform_to_upright(boxes[self._indices].astype(np.float64), origins)

    def _mark_successors(self, is_marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return whether one of the marked characters lies between each character and its predecessor."""
        return np.diff(np.cumsum(is_marked)[self._indices], prepend=0) > 0

    def _read_styles(self, text_page: pypdfium2.PdfTextPage, objects: NDArray[np.uint64]) -> NDArray[np.float64]:
        """Read the style once for each text object, and return the origin of each character's object."""
        starts = np.flatnonzero(np.diff(objects, prepend=np.uint64(1)))
        lengths = np.diff(starts, append=len(objects))
        reader = StyleReader(text_page.raw)
        x = ctypes.c_double()
        y = ctypes.c_double()
        style_ids: dict[TextStyle, int] = {}
        object_style_ids = []
        origins = []
        for index in self._indices[starts].tolist():
            object_style_ids.append(style_ids.setdefault(reader.read_style(index), len(style_ids)))
            raw.FPDFText_GetCharOrigin(text_page.raw, index, x, y)
            origins.append((x.value, y.value))
        self._styles = list(style_ids)
        self._style_ids = np.repeat(np.array(object_style_ids, np.intp), lengths)
        style_columns = np.array(self._styles, np.float64).reshape(-1, 4)[self._style_ids].T
        self._sizes = style_columns[0]
        self._angles = style_columns[1].astype(np.intp)
        self._is_monospace = style_columns[2] > 0
        return np.nan_to_num(np.repeat(np.array(origins).reshape(-1, 2), lengths, axis=0))

    def _transform_to_upright(self, boxes: NDArray[np.float64], origins: NDArray[np.float64]) -> None:
        quarter_turns = int(np.bincount((self._angles + 45) // 90 % 4, minlength=1).argmax())
        cosine, sine = ((1, 0), (0, 1), (-1, 0), (0, -1))[quarter_turns]
        self.upright_matrix = pypdfium2.PdfMatrix(cosine, sine, sine, -cosine)
        xs = cosine * boxes[:, ::2] + sine * boxes[:, 1::2]
        ys = sine * boxes[:, ::2] - cosine * boxes[:, 1::2]
        self._lefts = xs.min(axis=1)
        self._rights = xs.max(axis=1)
        self._is_rotated = abs((self._angles - 90 * quarter_turns + 180) % 360 - 180) > _MAX_SKEW_DEGREES
        self._baselines = np.where(self._is_rotated, ys.mean(axis=1), sine * origins[:, 0] - cosine * origins[:, 1])

    def build_spans(self, horizontal_rules: Sequence[Rule]) -> list[Span]:
        """Return the page's spans in draw order. Text that one of `horizontal_rules` crosses out is marked."""
        if not len(self._codes):
            return []
        # The distance to the previous character, in either direction, since a script may run from right to left.
        gaps = np.maximum(self._lefts - np.roll(self._rights, 1), np.roll(self._lefts, 1) - self._rights) / self._sizes
        gaps[self._is_rotated] = 0
        geometry = CharacterGeometry(self._lefts, self._rights, self._baselines, self._sizes)
        is_struck, follows_underscore = find_decorations(geometry, horizontal_rules)
        is_struck &= ~self._is_rotated
        gaps[follows_underscore] = 0
        has_space, is_detached = self._find_spaces(gaps)
        has_space &= ~follows_underscore
        self._lefts = np.where(follows_underscore, np.roll(self._rights, 1), self._lefts)
        has_moved = abs(np.diff(self._baselines, prepend=0)) > _BASELINE_TOLERANCE_EM * self._sizes
        starts_span = (
            (np.diff(self._style_ids, prepend=-1) != 0)
            | (self._content_ids != np.roll(self._content_ids, 1))
            | (has_moved & ~self._is_rotated)
            | (gaps > np.where(self._is_monospace, _MONOSPACE_SPAN_GAP_EM, _SPAN_GAP_EM))
            | (is_struck != np.roll(is_struck, 1))
            | is_detached
        )
        starts = np.flatnonzero(starts_span)
        columns = zip(
            self._decode_texts(starts, has_space & ~starts_span, follows_underscore),
            np.minimum.reduceat(self._lefts, starts).tolist(),
            np.maximum.reduceat(self._rights, starts).tolist(),
            (np.add.reduceat(self._baselines, starts) / np.diff(starts, append=len(gaps))).tolist(),
            *(array[starts].tolist() for array in (self._sizes, self._indices, self._is_monospace)),
            (self._styles[style_id].is_bold for style_id in self._style_ids[starts].tolist()),
            *(array[starts].tolist() for array in (is_struck, has_space, is_detached, self._is_rotated)),
            self._content_ids[starts].tolist(),
            strict=True,
        )
        return [Span(*fields) for fields in columns if fields[0].strip()]

    def _find_spaces(self, gaps: NDArray[np.float64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return whether a space precedes each character, and whether that is a gap which the file does not fill."""
        is_wide_gap = gaps > np.where(self._is_monospace, _MONOSPACE_WORD_GAP_EM, _WORD_GAP_EM)
        is_unfilled_gap = is_wide_gap & ~self._follows_drawn_space
        draws_spaces = self._follows_drawn_space.sum() > _MIN_DRAWN_SPACE_FRACTION * self._follows_space.sum()
        # Where the file draws no spaces, only PDFium can tell letter spacing from a series of one-letter words.
        is_word_start = self._follows_drawn_space if draws_spaces else self._follows_space
        is_letter_gap = (gaps > _MIN_LETTER_GAP_EM) & (gaps < _SPAN_GAP_EM) & ~is_word_start
        is_letter_spacing = _find_long_runs(is_letter_gap, _MIN_LETTER_SPACED_LENGTH - 1)
        # PDFium misses a space that is made with character spacing, as groff does.
        has_space = self._follows_drawn_space | is_wide_gap | (self._follows_space & ~self._is_monospace)
        has_space |= self._is_rotated & (np.diff(self._indices, prepend=0) > 1)
        return has_space & ~is_letter_spacing, is_unfilled_gap & ~is_letter_spacing & draws_spaces

    def _decode_texts(
        self, starts: NDArray[np.intp], has_space: NDArray[np.bool_], follows_underscore: NDArray[np.bool_]
    ) -> list[str]:
        """Return the text of the spans that begin at `starts`, with the spaces and underscores inserted."""
        positions = np.flatnonzero(has_space | follows_underscore)
        codes = np.insert(self._codes, positions, np.where(has_space[positions], ord(" "), ord("_")))
        text = "".join(map(chr, codes.tolist()))
        offsets = (starts + positions.searchsorted(starts)).tolist()
        return [normalize_text(text[start:end]) for start, end in pairwise([*offsets, len(text)])]


def _read_content_ids(objects: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Return the marked-content identifier of each of the text objects with the addresses `objects`."""
    addresses, inverse = np.unique(objects, return_inverse=True)
    handles = (ctypes.cast(address, raw.FPDF_PAGEOBJECT) for address in addresses.tolist())
    return np.fromiter(map(raw.FPDFPageObj_GetMarkedContentID, handles), np.intp)[inverse]


def _find_long_runs(flags: NDArray[np.bool_], min_length: int) -> NDArray[np.bool_]:
    """Return which elements of `flags` are in a run of at least `min_length` true values."""
    run_ids = np.cumsum(~flags)
    return flags & (np.bincount(run_ids, flags)[run_ids] >= min_length)
