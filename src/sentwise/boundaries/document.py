"""The segmentation of one document: block parsing, then markup masking and scanning of each prose block.

Single texts, batches, streams and training all use these functions.
"""

import cython
from cython import Py_ssize_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.alphabet import encode_text
from cython.cimports.sentwise.boundaries.native import Block, Parser, Scanner
from cython.cimports.sentwise.boundaries.scan import scan_paragraph
from cython.cimports.sentwise.boundaries.structure import blocks
from cython.cimports.sentwise.boundaries.structure.inline import mask_markup
from cython.cimports.sentwise.boundaries.units import emit_unit


@cython.cfunc
@cython.nogil
def _scan_block(scanner: cython.pointer[Scanner], block: cython.pointer[Block], limit: Py_ssize_t) -> cython.void:
    """Emit all but the last sentence of the prose `block`, reading no further than `limit`."""
    text = scanner.text
    original_limit = text.limit
    text.limit = limit
    scanner.content_start = block.content_start
    may_end_in_header: cython.bint = scanner.is_incomplete or block.kind == native.TABLE_HEADER
    scanner.max_boundary_offset = blocks.find_header_pipe(text, block) if may_end_in_header else limit
    if text.flags & native.HAS_MARKUP:
        text.limit = mask_markup(text, block.start, scanner.is_incomplete, cython.address(scanner.max_boundary_offset))
    scanner.max_boundary_offset = min(scanner.max_boundary_offset, text.limit)
    scan_paragraph(scanner)
    text.limit = original_limit


@cython.cfunc
@cython.nogil
def _emit_block(scanner: cython.pointer[Scanner], block: cython.pointer[Block]) -> cython.void:
    """Emit the units of a closed `block`.

    A stream may have returned the block's earlier sentences, so only the last can become a heading or a table row.
    """
    scanner.start = block.start
    kind = block.kind
    if kind in (native.PROSE, native.SETEXT_HEADING, native.TABLE_HEADER):
        _scan_block(scanner, block, block.end)
    if kind == native.SETEXT_HEADING:
        if scanner.start > block.start and native.get_char(scanner.text, block.end - 1) == ".":
            emit_unit(scanner, block.end, native.PROSE)
            scanner.start = block.underline_start
            emit_unit(scanner, block.underline_end, native.RULE)
        else:
            emit_unit(scanner, block.underline_end, native.HEADING)
        return
    if kind == native.TABLE_HEADER and scanner.start < block.last_line_start:
        emit_unit(scanner, native.trim_whitespace(scanner.text, scanner.start, block.last_line_start), native.PROSE)
        scanner.start = block.last_line_start
    emit_unit(scanner, block.end, native.TABLE if kind == native.TABLE_HEADER else kind)


@cython.cfunc
@cython.nogil
def scan_document(scanner: cython.pointer[Scanner], parser: cython.pointer[Parser]) -> cython.void:
    """Emit the units of a complete text, starting at `parser.offset`."""
    encode_text(scanner.text)
    has_line: cython.bint = True
    while has_line:
        has_line = parser.offset < scanner.text.limit
        if has_line:
            blocks.parse_line(scanner.text, parser)
        else:
            parser.closed_count = 0
            blocks.close_block(parser)
        for index in range(parser.closed_count):
            _emit_block(scanner, cython.address(parser.closed_blocks[index]))


@cython.cfunc
@cython.nogil
def scan_incomplete_document(
    scanner: cython.pointer[Scanner], parser: cython.pointer[Parser], lookahead_parser: cython.pointer[Parser]
) -> cython.void:
    """Emit the units that further input cannot change.

    `parser` stops before the first line that can still change, and `lookahead_parser` also covers the final part of
    that line. If a paragraph is open, `scanner.is_incomplete` is set and `scanner.start` is at its last sentence.
    """
    text = scanner.text
    encode_text(text)
    lookahead_parser[0] = parser[0]
    while parser.offset < text.limit:
        text.reached_limit = False
        blocks.parse_line(text, lookahead_parser)
        if text.reached_limit:
            lookahead_parser[0] = parser[0]
            break
        for index in range(lookahead_parser.closed_count):
            if not lookahead_parser.is_line_incomplete or lookahead_parser.closed_blocks[index].end <= parser.offset:
                _emit_block(scanner, cython.address(lookahead_parser.closed_blocks[index]))
        if lookahead_parser.is_line_incomplete:
            break
        parser[0] = lookahead_parser[0]
    block = cython.address(lookahead_parser.block)
    if lookahead_parser.has_open_block and block.kind == native.PROSE:
        scanner.is_incomplete = True
        scanner.start = block.start
        _scan_block(scanner, block, min(block.end + 1, text.limit))
