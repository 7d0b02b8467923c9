"""The Python interface of the compiled segmenter, for many texts at a time."""

from collections.abc import Iterator

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdlib import calloc, free, malloc
from cython.cimports.sentwise.boundaries.kernel import Kernel
from cython.cimports.sentwise.boundaries.native import Text
from cython.cimports.sentwise.boundaries.workspace import Workspace, bind_string, get_text_length

# Each text adds this many characters to a batch's size, so that a batch of empty texts is bounded too.
_TEXT_OVERHEAD = cython.declare(Py_ssize_t, 32)


@cython.final
@cython.cclass
class Batch:
    """Texts that one thread scans without the GIL. Any thread can then iterate over their lists of sentences.

    Args:
        kernel: The classifier to use.
        texts: An iterator of strings, which is consumed until the batch is full.
        target_characters: The total text length at which the batch is full.
        split_unpunctuated: As for `Kernel.segment_text`.
    """

    kernel: Kernel
    texts = cython.declare(list, visibility="readonly")
    workspace: Workspace
    views: cython.pointer[Text]
    # The units of text `i` have the indices from `unit_bounds[i]` to `unit_bounds[i + 1]`.
    unit_bounds: cython.pointer[Py_ssize_t]
    next_index: Py_ssize_t
    split_unpunctuated: object

    def __init__(
        self, kernel: Kernel, texts: Iterator[str], target_characters: Py_ssize_t, split_unpunctuated: object
    ) -> None:
        self.kernel = kernel
        self.texts = []
        self.split_unpunctuated = split_unpunctuated
        max_length: Py_ssize_t = 0
        total_characters: Py_ssize_t = 0
        for text in texts:
            length = get_text_length(text)
            self.texts.append(text)
            max_length = max(max_length, length)
            total_characters += length + _TEXT_OVERHEAD
            if total_characters >= target_characters:
                break
        self.views = cython.cast(cython.pointer[Text], malloc((len(self.texts) + 1) * cython.sizeof(Text)))
        self.unit_bounds = cython.cast(
            cython.pointer[Py_ssize_t], calloc(len(self.texts) + 1, cython.sizeof(Py_ssize_t))
        )
        if not self.views or not self.unit_bounds:
            raise MemoryError
        for index in range(len(self.texts)):
            bind_string(self.texts[index], self.views + index)
        self.workspace = Workspace.__new__(Workspace)
        self.workspace.prepare_buffers(cython.address(kernel.model), max_length)

    def __len__(self) -> int:
        return len(self.texts)

    def __dealloc__(self) -> None:
        free(self.views)
        free(self.unit_bounds)

    def scan_texts(self) -> Batch:
        """Find the boundaries of all texts without holding the GIL, and return this batch."""
        workspace = self.workspace
        text_count: Py_ssize_t = len(self.texts)
        with cython.nogil:
            for index in range(text_count):
                workspace.text.data = self.views[index].data
                workspace.text.char_width = self.views[index].char_width
                workspace.text.limit = self.views[index].limit
                workspace.scan_text()
                self.unit_bounds[index + 1] = workspace.units.count
        return self

    def __iter__(self) -> Batch:
        return self

    def __next__(self) -> list:
        if self.next_index == len(self.texts):
            raise StopIteration
        sentences: list = []
        index = self.next_index
        self.next_index += 1
        self.workspace.collect_sentences(
            self.texts[index], self.unit_bounds[index], self.unit_bounds[index + 1], sentences, self.split_unpunctuated
        )
        return sentences
