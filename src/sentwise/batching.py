"""Lazy batching, prefetching and input validation for iterators."""

import math
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

# Added to the size of every item, because an empty item also uses memory.
_ITEM_OVERHEAD = 32
FLUSH_TIMEOUT_SECONDS = 0.05
POLL_INTERVAL_SECONDS = 0.005
_MAX_PREFETCH_SIZE = 4 << 20


def batch_by_size[Item](items: Iterable[Item], get_size: Callable[[Item], int], max_size: int) -> Iterator[list[Item]]:
    """Yield batches of consecutive `items`. A batch ends with the item that brings its total size to `max_size`."""
    batch: list[Item] = []
    remaining_size = max_size
    for item in items:
        batch.append(item)
        remaining_size -= get_size(item) + _ITEM_OVERHEAD
        if remaining_size <= 0:
            yield batch
            batch = []
            remaining_size = max_size
    if batch:
        yield batch


def bucket_by_length(lengths: Iterable[int], max_batch_words: int) -> Iterator[list[int]]:
    """Yield batches of indices into `lengths`, longest first. The sequences of one batch have equal length.

    Args:
        lengths: The word count of each sequence. One-word sequences have no split point and are omitted.
        max_batch_words: The approximate upper bound on the total word count of a batch.
    """
    indices_by_length = defaultdict(list)
    for index, length in enumerate(lengths):
        indices_by_length[length].append(index)
    for length, indices in sorted(indices_by_length.items(), reverse=True):
        if length > 1:
            batch_count = min(len(indices), math.ceil(len(indices) * length / max_batch_words))
            yield from (indices[batch_index::batch_count] for batch_index in range(batch_count))


class PrefetchIterator[Item]:
    """Reads `items` on a background thread and yields them as lazy batches.

    A batch ends once it has waited `FLUSH_TIMEOUT_SECONDS` in total for input, so a slow producer does not delay
    the items that have already arrived. An exception of the producer is raised after the last batch.

    Args:
        items: The possibly blocking iterable to read.
        get_size: Returns the size of an item, which bounds the prefetch queue.
    """

    def __init__(self, items: Iterable[Item], get_size: Callable[[Item], int]) -> None:
        # Each item is queued with the cumulative size of all items up to and including it.
        self._queue: deque[tuple[Item, int]] = deque()
        self._consumed_size = 0
        self._is_exhausted = False
        self._error: BaseException | None = None
        self._queue_changed = threading.Event()
        threading.Thread(target=self._fill_queue, args=(items, get_size), daemon=True).start()

    def __iter__(self) -> Iterator[Iterator[Item]]:
        while not self._is_exhausted or self._queue:
            if self._queue:
                yield self._iter_batch()
            else:
                self._queue_changed.wait()
                self._queue_changed.clear()
        if self._error:
            raise self._error

    def _fill_queue(self, items: Iterable[Item], get_size: Callable[[Item], int]) -> None:
        produced_size = 0
        try:
            for item in items:
                produced_size += get_size(item) + _ITEM_OVERHEAD
                self._queue.append((item, produced_size))
                if not self._queue_changed.is_set():
                    self._queue_changed.set()
                while produced_size - self._consumed_size > _MAX_PREFETCH_SIZE:
                    time.sleep(POLL_INTERVAL_SECONDS)
        except BaseException as error:
            self._error = error
        self._is_exhausted = True
        self._queue_changed.set()

    def _iter_batch(self) -> Iterator[Item]:
        for _ in range(round(FLUSH_TIMEOUT_SECONDS / POLL_INTERVAL_SECONDS)):
            while self._queue:
                item, self._consumed_size = self._queue.popleft()
                yield item
            if self._is_exhausted:
                return
            time.sleep(POLL_INTERVAL_SECONDS)


def validate_texts(texts: Iterable[str], parameter_name: str = "texts") -> Iterator[str]:
    """Return an iterator over `texts` that raises `TypeError` at the first non-string item.

    A single string is rejected immediately, because it would be iterated by character. The message calls the
    argument `parameter_name`.
    """
    if isinstance(texts, str):
        raise TypeError(f"{parameter_name} must be an iterable of strings, not a single string")
    return (text if isinstance(text, str) else _raise_type_error(text) for text in texts)


def _raise_type_error(value: object) -> str:
    raise TypeError(f"expected a string, got {type(value).__name__}")


def get_cpu_count() -> int:
    """Return the number of CPUs available to this process."""
    return os.process_cpu_count() or 1


def zip_with_results[Item, Input, Result](
    items: Iterable[Item], get_input: Callable[[Item], Input], process: Callable[[Iterator[Input]], Iterable[Result]]
) -> Iterator[tuple[Item, Result]]:
    """Pair each item with its result, lazily.

    Args:
        items: The items, which are iterated once.
        get_input: Returns the part of an item that `process` receives.
        process: Yields one result per input, in order. It may read ahead.
    """
    pending_items: deque[Item] = deque()

    def iter_inputs() -> Iterator[Input]:
        for item in items:
            pending_items.append(item)
            yield get_input(item)

    return ((pending_items.popleft(), result) for result in process(iter_inputs()))


def prefetch_results[Result](
    pending_batches: Iterable[Callable[[], Iterable[Result]]], prefetch_count: int = 1
) -> Iterator[Result]:
    """Yield the results of each batch while the next `prefetch_count` batches are running.

    Advancing `pending_batches` starts a batch and gives a callable that blocks until its results are ready.
    """
    running_batches: deque[Callable[[], Iterable[Result]]] = deque()
    for wait_for_batch in pending_batches:
        running_batches.append(wait_for_batch)
        if len(running_batches) > prefetch_count:
            yield from running_batches.popleft()()
    while running_batches:
        yield from running_batches.popleft()()


def get_thread_pool(threads: int) -> ThreadPoolExecutor:
    """Return this process's shared pool with `threads` workers."""
    return _create_thread_pool(threads, os.getpid())


@cache
def _create_thread_pool(threads: int, process_id: int) -> ThreadPoolExecutor:
    """Create a pool. `process_id` is in the cache key, because threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor  # Commands that use no pool start faster without it.

    return ThreadPoolExecutor(threads, thread_name_prefix=f"sentwise-{process_id}")
