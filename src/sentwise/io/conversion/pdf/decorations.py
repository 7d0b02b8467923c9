"""Rules that are part of the text: strikethroughs, and the underscores that TeX draws as rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentwise.io.conversion.pdf.records import Rule

_MIN_STRIKE_HEIGHT_EM = 0.15
_MAX_STRIKE_HEIGHT_EM = 0.45
_MAX_STRIKE_OVERHANG_EM = 0.7
_MAX_UNDERSCORE_WIDTH_EM = 0.7
_MAX_UNDERSCORE_OFFSET_EM = 0.1


class CharacterGeometry(NamedTuple):
    """The position and font size of each character of a page, in draw order."""

    lefts: NDArray[np.float64]
    rights: NDArray[np.float64]
    baselines: NDArray[np.float64]
    sizes: NDArray[np.float64]


def find_decorations(
    geometry: CharacterGeometry, horizontal_rules: Sequence[Rule]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return whether each character is struck out, and whether an underscore joins it to the previous one."""
    is_struck = np.zeros(len(geometry.sizes), np.bool_)
    follows_underscore = is_struck.copy()
    order = np.argsort(geometry.baselines)
    baselines = geometry.baselines[order]
    max_height = _MAX_STRIKE_HEIGHT_EM * geometry.sizes.max()
    for rule in horizontal_rules:
        start, stop = baselines.searchsorted([rule.position - 1, rule.position + max_height])
        if start < stop:
            is_struck[_find_struck_indices(geometry, order[start:stop], rule)] = True
            if rule.end - rule.start < 2 * max_height:
                follows_underscore[_find_underscored_indices(geometry, order[start:stop], rule)] = True
    return is_struck, follows_underscore


def _find_struck_indices(geometry: CharacterGeometry, indices: NDArray[np.intp], rule: Rule) -> NDArray[np.intp]:
    """A strikethrough runs through the lowercase letters and ends with the text, unlike a line of a figure."""
    lefts, rights, baselines, sizes = (array[indices] for array in geometry)
    heights = (baselines - rule.position) / sizes
    centers = (lefts + rights) / 2
    is_crossed = (heights > _MIN_STRIKE_HEIGHT_EM) & (heights < _MAX_STRIKE_HEIGHT_EM)
    is_crossed &= (centers > rule.start) & (centers < rule.end)
    if not is_crossed.any():
        return indices[:0]
    overhang = max(lefts[is_crossed].min() - rule.start, rule.end - rights[is_crossed].max())
    return indices[is_crossed & (overhang < _MAX_STRIKE_OVERHANG_EM * sizes)]


def _find_underscored_indices(geometry: CharacterGeometry, indices: NDArray[np.intp], rule: Rule) -> NDArray[np.intp]:
    """An underscore is a short rule on the baseline that fills the gap between two characters."""
    lefts, _, baselines, sizes = (array[indices] for array in geometry)
    previous_rights = geometry.rights[indices - 1]
    center = (rule.start + rule.end) / 2
    is_on_baseline = abs(baselines - rule.position) < _MAX_UNDERSCORE_OFFSET_EM * sizes
    fills_gap = (previous_rights < center) & (center < lefts)
    return indices[is_on_baseline & fills_gap & (lefts - previous_rights < _MAX_UNDERSCORE_WIDTH_EM * sizes)]
