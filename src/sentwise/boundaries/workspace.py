"""The buffers of a scan, and the conversions between Python objects and the scanner's input and output."""

from typing import Any

import cython
from cython import Py_ssize_t
from cython.cimports.cpython.object import PyTypeObject
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.cpython.tuple import PyTuple_SET_ITEM
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_Substring
from cython.cimports.libc.stdint import uint8_t
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memset
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.document import scan_document
from cython.cimports.sentwise.boundaries.native import Array, Model, Parser, Scanner, Text, Unit

from sentwise import records
from sentwise.errors import SentwiseError

_KINDS = cython.declare(tuple, records.KINDS)
_Sentence = cython.declare(type, records.Sentence)
_SENTENCE_FIELD_COUNT = cython.declare(Py_ssize_t, len(records.Sentence._fields))
# Codes are processed in vectors and with their neighbors, so an access can pass either end of the text.
_BUFFER_PADDING = cython.declare(Py_ssize_t, 16)
# Offsets are 32-bit integers.
_MAX_TEXT_LENGTH = cython.declare(Py_ssize_t, 2_000_000_000)


@cython.cfunc
@cython.exceptval(-1, check=False)
def get_text_length(string: object) -> Py_ssize_t:
    """Return the length of `string`. Raise an error if it is not a `str`, or is too long."""
    if not isinstance(string, str):
        raise TypeError(f"text must be a string, not {type(string).__name__}")
    length = PyUnicode_GET_LENGTH(string)
    if length > _MAX_TEXT_LENGTH:
        raise SentwiseError(f"text has {length:,} characters, above the limit of {_MAX_TEXT_LENGTH:,}: split it first")
    return length


@cython.cfunc
def bind_string(string: object, text: cython.pointer[Text]) -> cython.void:
    """Point `text` at the buffer of `string`, without copying. The caller must keep `string` alive."""
    text.data = PyUnicode_DATA(string)
    text.char_width = PyUnicode_KIND(string)
    text.limit = PyUnicode_GET_LENGTH(string)


@cython.cfunc
def _build_sentence(string: object, unit: cython.pointer[Unit]) -> object:
    """Return `unit` of `string` as a `Sentence`. This avoids `tuple.__new__`, which creates two more tuples."""
    sentence = native.PyType_GenericAlloc(cython.cast(cython.pointer[PyTypeObject], _Sentence), _SENTENCE_FIELD_COUNT)
    cython.cast(cython.pointer[native.PyTupleObject], sentence).ob_hash = -1  # The hash is not yet cached.
    # Strings and integers form no reference cycles, so the garbage collector need not visit the sentence.
    native.PyObject_GC_UnTrack(cython.cast(cython.p_void, sentence))
    _set_field(sentence, 0, unit.start)
    _set_field(sentence, 1, unit.end)
    _set_field(sentence, 2, PyUnicode_Substring(string, unit.start, unit.end))
    _set_field(sentence, 3, _KINDS[unit.kind])
    return sentence


@cython.cfunc
@cython.inline
def _set_field(sentence: object, index: Py_ssize_t, value: object) -> cython.void:
    Py_INCREF(value)  # `PyTuple_SET_ITEM` steals a reference.
    PyTuple_SET_ITEM(sentence, index, value)


@cython.final
@cython.cclass
class Workspace:
    """The buffers that one thread needs to scan texts shorter than `capacity`."""

    text: Text
    scanner: Scanner
    units: Array
    buffer: cython.pointer[uint8_t]
    capacity: Py_ssize_t

    @cython.cfunc
    @cython.exceptval(check=True)
    def prepare_buffers(self, model: cython.pointer[Model], length: Py_ssize_t) -> cython.void:
        """Reset the scanner for `model`, and allocate buffers for a text of `length` characters if necessary."""
        if length >= self.capacity:
            padded_length: Py_ssize_t = length + 2 * _BUFFER_PADDING
            free(self.buffer)
            self.capacity = 0
            self.buffer = cython.cast(cython.pointer[uint8_t], calloc(3, padded_length))
            if not self.buffer:
                raise MemoryError
            self.capacity = length + 1
            self.text.codes = self.buffer + _BUFFER_PADDING
            self.text.protected_mask = self.buffer + padded_length
            self.text.scratch = self.buffer + 2 * padded_length
        self.scanner.text = cython.address(self.text)
        self.scanner.model = model
        self.scanner.units = cython.address(self.units)
        self.scanner.is_incomplete = False
        self.scanner.is_eager = False
        self.units.count = 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def scan_text(self) -> cython.void:
        parser = cython.declare(Parser)
        memset(cython.address(parser), 0, cython.sizeof(Parser))
        scan_document(cython.address(self.scanner), cython.address(parser))

    @cython.cfunc
    @cython.exceptval(check=True)
    def get_unit(self, index: Py_ssize_t) -> cython.pointer[Unit]:
        if self.units.allocation_failed:
            raise MemoryError
        return cython.cast(cython.pointer[Unit], self.units.data) + index

    @cython.cfunc
    @cython.exceptval(check=True)
    def collect_sentences(
        self, string: object, start_index: Py_ssize_t, end_index: Py_ssize_t, sentences: Any, split_unpunctuated: Any
    ) -> cython.void:
        """Append the units from `start_index` to `end_index` to the list `sentences`, as slices of `string`."""
        if self.units.allocation_failed:
            raise MemoryError
        for index in range(start_index, end_index):
            unit = self.get_unit(index)
            if unit.is_unpunctuated and split_unpunctuated is not None:
                sentences.extend(split_unpunctuated(_build_sentence(string, unit)))
            else:
                cython.cast(list, sentences).append(_build_sentence(string, unit))

    def __dealloc__(self) -> None:
        free(self.buffer)
        free(self.units.data)
        free(self.scanner.word_offsets.data)
        free(self.scanner.marked_gaps.data)
