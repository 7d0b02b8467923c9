"""The Python interface of the compiled segmenter, for text that arrives incrementally."""

import cython
from cython import Py_ssize_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.document import scan_document, scan_incomplete_document
from cython.cimports.sentwise.boundaries.kernel import Kernel
from cython.cimports.sentwise.boundaries.native import Parser, Scanner, Text
from cython.cimports.sentwise.boundaries.units import is_span_unpunctuated
from cython.cimports.sentwise.boundaries.workspace import Workspace

from sentwise import records

_KINDS = cython.declare(tuple, records.KINDS)
# A gap that is followed by this many words has been decided.
_DECISION_LAG_WORDS = cython.declare(Py_ssize_t, 4)
# A truncated paragraph retains enough words for the unpunctuated test and the history features, plus a margin.
_RETAINED_WORDS = cython.declare(Py_ssize_t, native.MIN_UNPUNCTUATED_RUN + native.MAX_HISTORY_WORDS + 16)


@cython.final
@cython.cclass
class IncrementalScanner:
    """The kernel's state in a stream. Each call takes all input so far, except the prefixes it reported as discardable.

    Args:
        kernel: The classifier to use.
        eager: Whether a confident prediction from partial lookahead is accepted as a boundary.
    """

    kernel: Kernel
    parser: Parser
    is_eager: cython.bint

    def __init__(self, kernel: Kernel, eager: bool) -> None:
        self.kernel = kernel
        self.is_eager = eager

    def scan_complete(self, text: str) -> list:
        """Return `(end, kind, is_unpunctuated)` for each unit if the input ended with `text`. No state changes."""
        workspace = self.kernel.acquire_workspace(text)
        parser = self.parser
        scan_document(cython.address(workspace.scanner), cython.address(parser))
        return _collect_units(workspace)

    def scan_incomplete(self, text: str) -> tuple:
        """Scan `text`, which further input may extend.

        Returns:
            A tuple of four values: `(end, kind, is_unpunctuated)` for each unit that is final; the offset before which
            no further unit can end; whether the open sentence up to that offset is unpunctuated; and the number of
            leading characters that the caller must discard from `text` before the next call.
        """
        workspace = self.kernel.acquire_workspace(text)
        scanner = cython.address(workspace.scanner)
        if text.endswith("\r"):  # A line feed may follow.
            scanner.text.limit -= 1
        scanner.is_eager = self.is_eager
        lookahead_parser = cython.declare(Parser)
        scan_incomplete_document(scanner, cython.address(self.parser), cython.address(lookahead_parser))
        stable_offset: Py_ssize_t = 0
        is_unpunctuated: cython.bint = False
        if scanner.is_incomplete:
            stable_offset = _find_earlier_word_start(
                scanner.text, scanner.start, scanner.max_boundary_offset, _DECISION_LAG_WORDS, True
            )
            if scanner.history.word_index - scanner.first_word_index >= native.MIN_UNPUNCTUATED_RUN:
                is_unpunctuated = is_span_unpunctuated(scanner.text, scanner.start, stable_offset, False)
            self._truncate_paragraph(scanner, cython.address(lookahead_parser))
        block = cython.address(self.parser.block)
        discard_count = block.start if self.parser.has_open_block and block.kind == native.PROSE else self.parser.offset
        self.parser.offset -= discard_count
        block.start -= discard_count
        block.end -= discard_count
        block.content_start -= discard_count
        block.last_line_start -= discard_count
        units = _collect_units(workspace)
        self.kernel.release_workspace(workspace)
        return units, stable_offset, is_unpunctuated, discard_count

    @cython.cfunc
    def _truncate_paragraph(
        self, scanner: cython.pointer[Scanner], lookahead_parser: cython.pointer[Parser]
    ) -> cython.void:
        """Advance the start of a long paragraph, retaining enough words that no later decision changes."""
        history = cython.address(scanner.history)
        if history.word_index < _RETAINED_WORDS + native.MAX_HISTORY_WORDS:
            return
        paragraph_start = lookahead_parser.block.start
        start = _find_earlier_word_start(
            scanner.text, paragraph_start, scanner.max_boundary_offset, _RETAINED_WORDS, False
        )
        # An inline numbered list is tracked from its first marker, so that marker must be retained.
        marker_distance: Py_ssize_t = history.word_index - history.marker_index
        is_in_list: cython.bint = (
            history.marker_index >= 0 and marker_distance < _RETAINED_WORDS + 2 * native.MAX_HISTORY_WORDS
        )
        if start > paragraph_start and not is_in_list:
            if start >= self.parser.offset:
                self.parser = lookahead_parser[0]
                self.parser.offset = start
                self.parser.is_mid_line = True
            self.parser.block.start = start


@cython.cfunc
def _find_earlier_word_start(
    text: cython.pointer[Text],
    min_offset: Py_ssize_t,
    offset: Py_ssize_t,
    word_count: Py_ssize_t,
    require_whitespace: cython.bint,
) -> Py_ssize_t:
    """Return the start of an unprotected word at least `word_count` words before `offset`, or else `min_offset`.

    The word must follow whitespace. Unless `require_whitespace`, a full-width period or comma also qualifies.
    """
    while offset > min_offset + 1:
        offset -= 1
        previous_code = text.codes[offset - 1]
        if text.codes[offset] > native.DIGIT and previous_code < native.MIN_WORD_CODE:
            word_count -= 1
            is_protected: cython.bint = text.flags & native.HAS_MARKUP and text.protected_mask[offset]
            follows_separator: cython.bint = previous_code <= native.NEWLINE or (
                not require_whitespace and previous_code in (native.WIDE_PERIOD, native.WIDE_COMMA)
            )
            if word_count <= 0 and not is_protected and follows_separator:
                return offset
    return min_offset


@cython.cfunc
def _collect_units(workspace: Workspace) -> list:
    units = []
    for index in range(workspace.units.count):
        unit = workspace.get_unit(index)
        units.append((unit.end, _KINDS[unit.kind], unit.is_unpunctuated))
    return units
