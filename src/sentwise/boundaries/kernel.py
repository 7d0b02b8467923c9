"""The Python interface of the compiled segmenter, for complete texts."""

import mmap
from contextlib import suppress
from typing import Any

import cython
from cython import Py_ssize_t
from cython.cimports.cpython.memoryview import PyMemoryView_GET_BUFFER
from cython.cimports.cpython.object import PyTypeObject
from cython.cimports.libc.stdint import int16_t
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.alphabet import encode_text
from cython.cimports.sentwise.boundaries.lexicon import compute_word_key, insert_entries
from cython.cimports.sentwise.boundaries.native import Array, Candidate, Features, LexiconEntry, Model
from cython.cimports.sentwise.boundaries.structure.inline import mask_markup
from cython.cimports.sentwise.boundaries.units import is_span_unpunctuated
from cython.cimports.sentwise.boundaries.workspace import Workspace, bind_string, get_text_length

from sentwise import notebook

HIDDEN_UNITS = native.HIDDEN_UNITS
PREFILTER_HIDDEN_UNITS = native.PREFILTER_HIDDEN_UNITS
PREFILTER_FEATURE_COUNT = native.PREFILTER_FEATURE_COUNT
CONTEXT_WORD_COUNT = native.CONTEXT_WORD_COUNT
LANGUAGE_COUNT = native.LANGUAGE_COUNT
HINT_SENTENCE_START = native.HINT_SENTENCE_START
HINT_SENTENCE_END = native.HINT_SENTENCE_END
HINT_AMBIGUOUS = native.HINT_AMBIGUOUS
HINT_FREQUENT_START = native.HINT_FREQUENT_START

_SentenceList = cython.declare(type, notebook.SentenceList)
# Up to this length, scanning a text takes less time than handing the GIL to another thread.
_SHORT_TEXT_LENGTH = cython.declare(Py_ssize_t, 4096)
_MAX_CACHED_CAPACITY = cython.declare(Py_ssize_t, 64 * _SHORT_TEXT_LENGTH)
_HUGE_PAGE_BYTES = cython.declare(cython.size_t, 2 << 20)


@cython.cfunc
def _get_address(view: object) -> cython.p_char:
    """Return the address of the memoryview `view`, which must be contiguous."""
    return cython.cast(cython.p_char, PyMemoryView_GET_BUFFER(view).buf)


@cython.final
@cython.cclass
class Kernel:
    """A classifier's weights in native memory. The caller must validate that every index in them is in range.

    Args:
        lexicon: Contiguous `LexiconEntry` records.
        table: The weight table, as contiguous rows of `HIDDEN_UNITS` 16-bit integers.
        output: The weight of each hidden unit in the logit.
        feature_offsets: The first table row of each feature, in layout order.
        first_word_row: The first table row of the word embeddings.
        edition: The version of the candidate rules and the word hash that the weights were trained with.
    """

    model: Model
    memory: mmap.mmap
    prefilter_table: bytes
    cached_workspace: Workspace

    def __init__(
        self,
        lexicon: memoryview,
        table: memoryview,
        output: list,
        feature_offsets: list,
        first_word_row: int,
        edition: int,
    ) -> None:
        model = cython.address(self.model)
        model.edition = edition
        model.output = output
        model.first_word_row = first_word_row
        feature_count: Py_ssize_t = cython.sizeof(Features) // cython.sizeof(cython.int)
        if len(feature_offsets) != feature_count:
            raise ValueError(f"feature_offsets must have {feature_count} items, got {len(feature_offsets)}")
        for index in range(feature_count):
            cython.cast(cython.pointer[cython.int], cython.address(model.feature_offsets))[index] = feature_offsets[
                index
            ]
        entry_count: Py_ssize_t = lexicon.nbytes // cython.sizeof(LexiconEntry)
        model.slot_bits = int(entry_count * 3 // 2 + 1).bit_length()  # The load factor is at most 2/3.
        slot_bytes: Py_ssize_t = cython.sizeof(LexiconEntry) << model.slot_bits
        table_bytes: Py_ssize_t = table.nbytes
        memory = self.allocate_memory(table_bytes + slot_bytes)
        memcpy(memory, _get_address(table), table_bytes)
        model.table = cython.cast(cython.pointer[int16_t], memory)
        model.slots = cython.cast(cython.pointer[LexiconEntry], memory + table_bytes)
        entries = cython.cast(cython.pointer[LexiconEntry], _get_address(lexicon))
        insert_entries(model, entries, entry_count)

    @cython.cfunc
    @cython.exceptval(check=True)
    def allocate_memory(self, size: Py_ssize_t) -> cython.p_char:
        """Return `size` zero bytes, in huge pages where the system has them. Random reads then miss the TLB less."""
        self.memory = mmap.mmap(-1, size + 2 * _HUGE_PAGE_BYTES, access=mmap.ACCESS_COPY)
        with suppress(AttributeError, OSError):
            self.memory.madvise(mmap.MADV_HUGEPAGE)
        address = _get_address(memoryview(self.memory))
        return address + (_HUGE_PAGE_BYTES - cython.cast(cython.size_t, address) % _HUGE_PAGE_BYTES)

    def set_prefilter(self, table: bytes, output: list, feature_indices: list, threshold: int) -> None:
        """Enable a prefilter. Call this before any text is scanned.

        Args:
            table: The weight table, as rows of `PREFILTER_HIDDEN_UNITS` 16-bit integers.
            output: The weight of each hidden unit in the logit.
            feature_indices: The index in `feature_offsets` of each feature that the prefilter reads.
            threshold: The magnitude above which the prefilter's logit decides a candidate.
        """
        self.prefilter_table = table
        self.model.prefilter.output = output
        self.model.prefilter.feature_indices = feature_indices
        self.model.prefilter.threshold = threshold
        self.model.prefilter.table = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, table))

    @cython.cfunc
    def acquire_workspace(self, string: object) -> Workspace:
        """Return a workspace that is bound to `string`. No other thread uses it until it is released."""
        length = get_text_length(string)
        workspace: Workspace = Workspace.__new__(Workspace) if self.cached_workspace is None else self.cached_workspace
        self.cached_workspace = None
        workspace.prepare_buffers(cython.address(self.model), max(length, _SHORT_TEXT_LENGTH))
        bind_string(string, cython.address(workspace.text))
        return workspace

    @cython.cfunc
    def release_workspace(self, workspace: Workspace) -> cython.void:
        if workspace.capacity <= _MAX_CACHED_CAPACITY:
            self.cached_workspace = workspace

    def segment_text(self, text: object, split_unpunctuated: object) -> Any:
        """Return the sentences of `text` as a `SentenceList`.

        Args:
            text: The string to segment.
            split_unpunctuated: A function from an unpunctuated `Sentence` to its sentences, or None to keep it intact.
        """
        workspace = self.acquire_workspace(text)
        if workspace.text.limit <= _SHORT_TEXT_LENGTH:
            workspace.scan_text()
        else:
            with cython.nogil:
                workspace.scan_text()
        sentences = native.PyType_GenericAlloc(cython.cast(cython.pointer[PyTypeObject], _SentenceList), 0)
        workspace.collect_sentences(text, 0, workspace.units.count, sentences, split_unpunctuated)
        self.release_workspace(workspace)
        return sentences

    def extract_candidates(self, text: object, partial_lookahead: bool = False) -> bytes:
        """Return the boundary candidates of `text` as packed `Candidate` records, for training.

        Args:
            text: The string to scan.
            partial_lookahead: Whether features use only the first character after each gap, as in an eager stream.
        """
        candidates = cython.declare(Array)
        memset(cython.address(candidates), 0, cython.sizeof(Array))
        workspace = self.acquire_workspace(text)
        workspace.scanner.candidates = cython.address(candidates)
        workspace.scanner.force_partial_lookahead = partial_lookahead
        workspace.scan_text()
        try:
            if candidates.allocation_failed:
                raise MemoryError
            if not candidates.count:
                return b""
            return cython.cast(cython.p_char, candidates.data)[: candidates.count * cython.sizeof(Candidate)]
        finally:
            free(candidates.data)

    def hash_word(self, word: object) -> int:
        """Return the lexicon key of `word`, or 0 if `word` has a character other than letters and digits."""
        workspace = self.acquire_workspace(word)
        text = cython.address(workspace.text)
        encode_text(text)
        self.release_workspace(workspace)
        for offset in range(text.limit):
            if text.codes[offset] < native.MIN_WORD_CODE:
                return 0
        return compute_word_key(text, cython.address(self.model), 0, text.limit)


@cython.cfunc
def _encode_string(string: str) -> Workspace:
    workspace: Workspace = Workspace.__new__(Workspace)
    workspace.prepare_buffers(cython.NULL, len(string))
    bind_string(string, cython.address(workspace.text))
    encode_text(cython.address(workspace.text))
    return workspace


def compute_protected_mask(sentence: str) -> bytes:
    """Return one byte per offset of `sentence`, including its end, that is nonzero where no boundary is allowed.

    Those offsets are inside code, math, a link, a URL, an email address, a tag or a run of emphasis delimiters.
    """
    workspace = _encode_string(sentence)
    text = cython.address(workspace.text)
    mask_markup(text, 0, False, cython.NULL)
    return cython.cast(cython.p_char, text.protected_mask)[: text.limit + 1]


def is_unpunctuated(paragraph: str) -> bool:
    """Return whether `paragraph` has so little punctuation that the kernel would pass it to the tagger."""
    workspace = _encode_string(paragraph)
    return is_span_unpunctuated(cython.address(workspace.text), 0, len(paragraph), True)
