"""The columns of an unruled table, as the horizontal intervals that its fragments occupy."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Self

from sentwise.io.conversion.pdf.lines import build_line
from sentwise.io.conversion.pdf.records import Line
from sentwise.io.conversion.pdf.table_rows import PlacedFragment, TableLine

_ALIGNMENT_TOLERANCE = 1.0
_MIN_ALIGNED_FRACTION = 0.7
_MAX_VALUE_WIDTH_EM = 8
_MAX_OUTDENT_EM = 4


class TableColumns:
    """Disjoint intervals, from left to right."""

    def __init__(self, fragments: Sequence[Line] = ()) -> None:
        self._intervals = [(fragment.left, fragment.right) for fragment in fragments]

    @classmethod
    def from_lines(cls, lines: Sequence[Sequence[Line]]) -> Self:
        """Return the columns of `lines`, each of which is given as its fragments.

        The lines with the most common number of fragments come first, so that a merged cell does not join two columns.
        The header comes last, as it is often aligned differently.
        """
        body = lines[1:]
        counts = [len(fragments) for fragments in body if len(fragments) > 1] or [1]
        common_count = max(set(counts), key=lambda count: (counts.count(count), count))
        columns = cls()
        for fragments in sorted(body, key=lambda fragments: (len(fragments) != common_count, -len(fragments))):
            columns.add_line(fragments)
        if len(lines[0]) > len(columns):
            columns.add_line(lines[0])
        return columns

    def __len__(self) -> int:
        return len(self._intervals)

    def find_columns(self, fragment: Line) -> range:
        """Return the indices of the columns that `fragment` overlaps. An empty range is at the next column."""
        start = sum(1 for _, right in self._intervals if right <= fragment.left)
        stop = sum(1 for left, _ in self._intervals if left < fragment.right)
        return range(start, stop)

    def add_line(self, fragments: Sequence[Line]) -> None:
        """Widen the column of each fragment, or add one. A fragment over several columns changes none."""
        for fragment in fragments:
            overlap = self.find_columns(fragment)
            if not overlap:
                self._intervals.insert(overlap.start, (fragment.left, fragment.right))
            elif len(overlap) == 1:
                left, right = self._intervals[overlap.start]
                self._intervals[overlap.start] = (min(left, fragment.left), max(right, fragment.right))

    def accepts(self, fragments: Sequence[Line]) -> bool:
        """Return whether a line of `fragments` can be part of the table, and is not running text across it."""
        overlaps = [self.find_columns(fragment) for fragment in fragments]
        if len(fragments) == 1:
            is_outdented = fragments[0].left < self._intervals[0][0] - _MAX_OUTDENT_EM * fragments[0].size
            return not is_outdented and (len(overlaps[0]) <= 1 or overlaps[0].start > 0)
        return all(len(overlap) < len(self) for overlap in overlaps) and overlaps[-1].stop > 1

    def place_line(self, fragments: Sequence[Line]) -> TableLine:
        """Return `fragments` with their columns. Fragments that share a column are joined."""
        overlaps = [self.find_columns(fragment) for fragment in fragments]
        occupied = {index for overlap in overlaps for index in overlap}
        placed: TableLine = []
        for position, (fragment, overlap) in enumerate(zip(fragments, overlaps, strict=True)):
            if len(fragments) == len(self) and not overlap:
                overlap = range(position, position + 1)
            elif len(overlap) <= 1:
                overlap = self._widen_centered(fragment, overlap, occupied)
            if placed and overlap.start < placed[-1].column_index + placed[-1].column_span:
                previous = placed.pop()
                fragment = build_line([*previous.line.spans, *fragment.spans], fragment.page_index)
                overlap = range(previous.column_index, max(overlap.stop, previous.column_index + previous.column_span))
            placed.append(PlacedFragment(fragment, overlap.start, len(overlap)))
        return placed

    def _widen_centered(self, fragment: Line, overlap: range, occupied: set[int]) -> range:
        """Return the columns of a fragment that is centered between two vacant ones, or else its nearest column."""
        center = (fragment.left + fragment.right) / 2
        if overlap and self._intervals[overlap.start][0] <= center <= self._intervals[overlap.start][1]:
            return overlap
        following = sum(1 for left, _ in self._intervals if left < center)
        neighbors = [index for index in (following - 1, following) if 0 <= index < len(self)]
        vacant = [index for index in neighbors if index in overlap or index not in occupied]
        if len(vacant) == 2:
            return range(following - 1, following + 1)
        nearest = min(vacant or neighbors, key=lambda index: min(abs(x - center) for x in self._intervals[index]))
        return overlap or range(nearest, nearest + 1)

    def are_aligned(self, table_lines: Sequence[TableLine]) -> bool:
        """Return whether most fragments share an edge or a center with their column, unlike words of justified text."""
        return self._are_lines_aligned(table_lines) or self._are_lines_aligned(table_lines[1:])

    def _are_lines_aligned(self, table_lines: Sequence[TableLine]) -> bool:
        fragments_by_column = defaultdict(list)
        for table_line in table_lines:
            for line, column_index, column_span in table_line:
                if column_index > 0 and column_span == 1:
                    fragments_by_column[column_index].append(line)
        aligned_count = 0
        for lines in fragments_by_column.values():
            edges = [[line.left for line in lines], [(line.left + line.right) / 2 for line in lines]]
            # The ends of justified lines are aligned too, so only short values count as aligned on the right.
            if all(line.width < _MAX_VALUE_WIDTH_EM * line.size for line in lines):
                edges.append([line.right for line in lines])
            column_aligned_count = max(map(_count_aligned, edges))
            if all(line.text[-1].isdigit() for line in lines):  # Numbers may be aligned at the decimal point.
                column_aligned_count = len(lines)
            if column_aligned_count > 1:
                aligned_count += column_aligned_count
        fragment_count = sum(map(len, fragments_by_column.values()))
        return aligned_count > 0 and aligned_count >= _MIN_ALIGNED_FRACTION * fragment_count


def _count_aligned(positions: Sequence[float]) -> int:
    center = median(positions)
    return sum(1 for position in positions if abs(position - center) <= _ALIGNMENT_TOLERANCE)
