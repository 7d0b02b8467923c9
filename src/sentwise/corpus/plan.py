"""The files of a corpus, and the assignment of their partitions to tasks."""

import heapq
import math
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence

from sentwise.io.formats import FORMATS
from sentwise.io.formats.base import resolve_codec
from sentwise.io.readers import WHOLE_FILE, FilePartition
from sentwise.io.storage.discovery import find_files
from sentwise.io.storage.filesystems import format_display_name
from sentwise.io.storage.sources import Source, assign_formats, build_file_source

# For each task, the relative paths and partitions that it reads.
Plan = list[list[tuple[str, FilePartition]]]

# A file may exceed a whole number of tasks by this fraction of a task before it gets another partition.
_TASK_SIZE_TOLERANCE = 0.25
_BLOCKS_PER_PARTITION = 64
_MAX_BLOCK_BYTES = 1 << 18
_MAX_LINE_BYTES = 1 << 28


class Corpus:
    """The input files of a corpus run.

    Args:
        input_path: A file, directory or glob, as a local path or an fsspec URL.
        format: The format of all files. By default it is detected for each.
        exclude: Glob patterns of files and subdirectories to omit.
        follow_symlinks: Whether to follow symbolic links that lead out of the input directory, instead of raising.

    Attributes:
        sources: The files by relative path, which is "." if `input_path` is a file.
    """

    def __init__(
        self, input_path: str, format: str | None = None, exclude: Sequence[str] = (), *, follow_symlinks: bool = False
    ) -> None:
        sources = list(map(build_file_source, find_files(input_path, exclude, follow_symlinks=follow_symlinks)))
        self.set_sources(assign_formats(sources, format_display_name(input_path), format))

    def set_sources(self, sources: list[Source]) -> None:
        """Replace the files of the corpus with `sources`."""
        self.sources = {source.relative_path if source.is_discovered else ".": source for source in sources}

    @property
    def file_versions(self) -> dict[str, tuple[int, str]]:
        """The size and version of each file, by relative path."""
        return {relative_path: (source.size or 0, source.version) for relative_path, source in self.sources.items()}

    @property
    def total_bytes(self) -> int:
        """The total stored size of the files."""
        return sum(source.size or 0 for source in self.sources.values())

    def build_plan(self, max_tasks: int, worker_count: int, *, by_line: bool, encoding: str) -> Plan:
        """Balance the files across tasks by size, partitioning any file that is larger than one task.

        Args:
            max_tasks: The maximum number of tasks.
            worker_count: The number of tasks that run concurrently.
            by_line: Whether each line of a text file is a record.
            encoding: The text encoding of the files.
        """
        task_bytes = max(self.total_bytes / max_tasks, 1)
        work_items = []
        for relative_path, source in self.sources.items():
            size = source.size or 0
            partition_count = max(math.ceil(size / task_bytes - _TASK_SIZE_TOLERANCE), 1)
            is_one_document = FORMATS[source.format].is_converted or (source.format == "text" and not by_line)
            if partition_count == 1 or is_one_document:
                partitions = [WHOLE_FILE]
            elif source.format in ("jsonl", "text") and resolve_codec(encoding) == "utf-8-sig" and _is_seekable(source):
                partitions = list(_iter_line_partitions(source, size / partition_count))
            else:  # Each stripe reads the whole file, so use no more stripes than can run concurrently.
                stripe_count = min(partition_count, worker_count)
                partitions = [FilePartition(stripe_index, stripe_count) for stripe_index in range(stripe_count)]
            work_items += [(size / len(partitions), relative_path, partition) for partition in partitions]
        return _assign_to_tasks(work_items, min(max_tasks, len(work_items)))


def _assign_to_tasks(work_items: list[tuple[float, str, FilePartition]], task_count: int) -> Plan:
    """Assign each (size, relative path, partition) in `work_items`, largest first, to the least loaded task."""
    plan: Plan = [[] for _ in range(task_count)]
    load_heap = [(0.0, rank) for rank in range(task_count)]
    for size, relative_path, partition in sorted(work_items, key=lambda item: -item[0]):
        load, rank = load_heap[0]
        plan[rank].append((relative_path, partition))
        heapq.heapreplace(load_heap, (load + size + 1, rank))  # The extra byte spreads empty files across tasks.
    return [sorted(task, key=lambda item: (item[0], item[1].stripe_index, item[1].byte_offset)) for task in plan]


def _is_seekable(source: Source) -> bool:
    with source.open() as (_, content):
        return content.seekable()


def _count_nonblank_lines(lines: list[bytes]) -> int:
    """Count the `lines` that are records. A JSON object is recognized without decoding it."""
    return sum(1 for line in lines if line[:1] == b"{" or line.decode(errors="surrogateescape").strip())


def _iter_line_partitions(source: Source, target_bytes: float) -> Iterator[FilePartition]:
    """Scan `source` once, and yield line-aligned partitions of about `target_bytes` to which a task can seek."""
    block_size = min(int(target_bytes) // _BLOCKS_PER_PARTITION, _MAX_BLOCK_BYTES)
    partition = WHOLE_FILE
    partition_count = 1
    byte_offset = 0
    line_offset = 0
    record_offset = 0
    character_offset = 0
    with source.open() as (_, content):
        while (block := content.read(block_size) + content.readline(_MAX_LINE_BYTES)).endswith(b"\n"):
            if byte_offset >= partition_count * target_bytes and record_offset > partition.record_offset:
                yield partition._replace(record_count=record_offset - partition.record_offset)
                partition = FilePartition(
                    byte_offset=byte_offset,
                    line_offset=line_offset,
                    record_offset=record_offset,
                    character_offset=character_offset,
                )
                partition_count += 1
            text_bytes = block if byte_offset else block.removeprefix(BOM_UTF8)
            lines = text_bytes.splitlines()
            byte_offset += len(block)
            line_offset += len(lines)
            record_offset += _count_nonblank_lines(lines)
            if source.format == "text":
                character_offset += len(text_bytes.decode(errors="surrogateescape"))
    yield partition
