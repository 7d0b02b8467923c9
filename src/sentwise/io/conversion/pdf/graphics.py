"""Extraction of a page's rules and dots from its path objects."""

import ctypes
from collections.abc import Iterable, Iterator
from itertools import islice

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from sentwise.io.conversion.pdf.records import Box, Graphics, Rule

# A page with more paths, or a path with more segments, is a drawing. The rest of it is not examined.
_MAX_PATH_COUNT = 20_000
_MAX_SEGMENT_COUNT = 2_000
_MAX_FORM_DEPTH = 8
_MAX_RULE_THICKNESS = 3.1
_MIN_RULE_LENGTH = 2.0
_MAX_SLOPE_OFFSET = 0.5
_MIN_DOT_SIZE = 2.0
_MAX_DOT_SIZE = 8.0
_RECTANGLE_SEGMENT_COUNT = 5
_MERGE_TOLERANCE = 1.0


def extract_graphics(pdf_page: pypdfium2.PdfPage, upright_matrix: PdfMatrix) -> Graphics:
    """Return the rules and dots of `pdf_page`, transformed by `upright_matrix`. Collinear rules are merged."""
    graphics = Graphics()
    objects = (raw.FPDFPage_GetObject(pdf_page.raw, index) for index in range(raw.FPDFPage_CountObjects(pdf_page.raw)))
    for path, matrix in islice(_iter_paths(objects, upright_matrix, 0), _MAX_PATH_COUNT):
        _add_path(graphics, path, matrix)
    return Graphics(merge_rules(graphics.horizontal_rules), merge_rules(graphics.vertical_rules), graphics.dots)


def merge_rules(rules: Iterable[Rule], tolerance: float = _MERGE_TOLERANCE) -> list[Rule]:
    """Return `rules` in order of position, with those that continue each other within `tolerance` joined."""
    collinear_groups: list[list[Rule]] = []
    for rule in sorted(rules):
        if collinear_groups and rule.position - collinear_groups[-1][0].position <= tolerance:
            collinear_groups[-1].append(rule)
        else:
            collinear_groups.append([rule])
    merged: list[Rule] = []
    for group in collinear_groups:
        position = group[0].position
        for _, start, end in sorted(group, key=lambda rule: rule.start):
            if merged and merged[-1].position == position and start <= merged[-1].end + tolerance:
                merged[-1] = Rule(position, merged[-1].start, max(end, merged[-1].end))
            else:
                merged.append(Rule(position, start, end))
    return merged


def _iter_paths(
    objects: Iterable[ctypes.c_void_p], matrix: PdfMatrix, depth: int
) -> Iterator[tuple[ctypes.c_void_p, PdfMatrix]]:
    """Yield each path, also inside form objects, with the transformation of its container."""
    for page_object in objects:
        object_type = raw.FPDFPageObj_GetType(page_object)
        if object_type == raw.FPDF_PAGEOBJ_PATH:
            yield page_object, matrix
        elif object_type == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            child_count = raw.FPDFFormObj_CountObjects(page_object)
            children = [raw.FPDFFormObj_GetObject(page_object, index) for index in range(child_count)]
            yield from _iter_paths(children, _get_matrix(page_object).multiply(matrix), depth + 1)


def _get_matrix(page_object: ctypes.c_void_p) -> PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(page_object, matrix)
    return PdfMatrix.from_raw(matrix)


def _add_path(graphics: Graphics, path: ctypes.c_void_p, matrix: PdfMatrix) -> None:
    bounds = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(path, *bounds)
    box = Box(*matrix.on_rect(*(bound.value for bound in bounds)))
    thickness, length = sorted((box.right - box.left, box.bottom - box.top))
    segment_count = raw.FPDFPath_CountSegments(path)
    if thickness >= _MIN_DOT_SIZE and length <= min(_MAX_DOT_SIZE, thickness + _MAX_SLOPE_OFFSET):
        graphics.dots.append(box)
    elif thickness <= _MAX_RULE_THICKNESS and segment_count <= _RECTANGLE_SEGMENT_COUNT:
        _add_rule(graphics, box)
    elif segment_count <= _MAX_SEGMENT_COUNT:
        fill_mode = ctypes.c_int()
        is_stroked = ctypes.c_int()
        raw.FPDFPath_GetDrawMode(path, fill_mode, is_stroked)
        # A single filled rectangle is a background, and its edges are not rules.
        if is_stroked.value or segment_count > _RECTANGLE_SEGMENT_COUNT:
            for segment_box in _iter_straight_segments(path, segment_count, _get_matrix(path).multiply(matrix)):
                _add_rule(graphics, segment_box)


def _iter_straight_segments(path: ctypes.c_void_p, segment_count: int, matrix: PdfMatrix) -> Iterator[Box]:
    """Yield the bounding box of each horizontal or vertical segment of `path`."""
    raw_x = ctypes.c_float()
    raw_y = ctypes.c_float()
    previous_x = previous_y = 0.0
    for index in range(segment_count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, raw_x, raw_y)
        x, y = matrix.on_point(raw_x.value, raw_y.value)
        is_axis_aligned = min(abs(x - previous_x), abs(y - previous_y)) <= _MAX_SLOPE_OFFSET
        if is_axis_aligned and raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO:
            yield Box(min(x, previous_x), min(y, previous_y), max(x, previous_x), max(y, previous_y))
        previous_x = x
        previous_y = y


def _add_rule(graphics: Graphics, box: Box) -> None:
    width = box.right - box.left
    height = box.bottom - box.top
    if width >= max(height, _MIN_RULE_LENGTH):
        graphics.horizontal_rules.append(Rule((box.top + box.bottom) / 2, box.left, box.right))
    elif height >= _MIN_RULE_LENGTH:
        graphics.vertical_rules.append(Rule((box.left + box.right) / 2, box.top, box.bottom))
