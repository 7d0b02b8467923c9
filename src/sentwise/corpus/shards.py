"""The datatrove step of a corpus run, which converts one task's partitions to one shard."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice

from datatrove.pipeline.base import PipelineStep
from datatrove.utils.logging import logger as datatrove_logger

from sentwise.corpus.directory import CorpusRunDirectory
from sentwise.corpus.plan import Corpus, Plan
from sentwise.errors import SentwiseError
from sentwise.io.conversion.report import count_removals
from sentwise.io.error_handlers import SkippedRecordWriter, raise_error
from sentwise.io.storage.compression import compress_stream, decompress_stream, make_peekable
from sentwise.io.writers import Row, write_rows
from sentwise.jobs.job import Job
from sentwise.jobs.runner import create_reader

_MAX_META_FIELDS = 1000


class ShardStep(PipelineStep):
    """Runs `job` on the partitions that `plan` assigns to a task. `run_corpus` documents the keyword parameters.

    It does its own I/O, because datatrove's readers drop invalid lines silently and its writers are not atomic.
    """

    type = "sentwise"
    name = "shard"

    def __init__(
        self,
        job: Job,
        corpus: Corpus,
        directory: CorpusRunDirectory,
        plan: Plan,
        *,
        encoding: str,
        skip_invalid: bool,
        output_format: str,
    ) -> None:
        super().__init__()
        self.job = job
        self.corpus = corpus
        self.directory = directory
        self.plan = plan
        self.encoding = encoding
        self.skip_invalid = skip_invalid
        self.output_format = output_format

    def run(self, data: object = None, rank: int = 0, world_size: int = 1) -> None:
        datatrove_logger.disable("datatrove")  # It would print a traceback for an invalid record.
        try:
            counts = self._write_shard(rank)
            self.directory.write_json(f"counts/{rank:05d}.json", counts)
        except (SentwiseError, OSError) as error:
            with suppress(OSError):  # Cluster executors do not propagate exceptions, so store the message.
                self.directory.write_json(f"errors/{rank:05d}.json", str(error))
            raise
        for name, count in counts.items():
            self.stat_update(name, value=count)

    def _write_shard(self, rank: int) -> Counter[str]:
        counts: Counter[str] = Counter()
        meta_fields: set[str] = set()
        with count_removals(counts), ExitStack() as stack:
            skipped_path = f"skipped/{rank:05d}.jsonl"
            skipped_writer = SkippedRecordWriter(lambda: stack.enter_context(self.directory.open_atomic(skipped_path)))
            readers = (
                create_reader(
                    self.job,
                    self.corpus.sources[relative_path],
                    encoding=self.encoding,
                    on_error=skipped_writer if self.skip_invalid else raise_error,
                    partition=partition,
                )
                for relative_path, partition in self.plan[rank]
            )
            rows = _track_rows(self.job.iter_rows(readers, counts), counts, meta_fields)
            if first_rows := list(islice(rows, 1)):  # Write no empty shard, on which other tools' loaders fail.
                shard_path = f"data/{rank:05d}.{self.output_format}"
                with self.directory.open_atomic(shard_path) as file, compress_stream(file, shard_path) as stream:
                    write_rows(stream, chain(first_rows, rows), self.output_format.partition(".")[0], self.job.schema)
        counts["skipped"] = skipped_writer.record_count
        self.directory.write_json(f"fields/{rank:05d}.json", sorted(meta_fields))
        return counts


def _track_rows(rows: Iterator[Row], counts: Counter[str], meta_fields: set[str]) -> Iterator[Row]:
    """Yield `rows`, counting them in `counts` and adding the keys of their `meta` to `meta_fields`."""
    meta = None
    for row_count, row in enumerate(rows, 1):
        counts["rows"] = row_count
        if type(row) is dict and row.get("meta") is not meta:
            meta = row.get("meta")
            if isinstance(meta, dict) and len(meta_fields) < _MAX_META_FIELDS:
                meta_fields.update(meta)
        yield row


def add_meta_fields_to_first_shard(directory: CorpusRunDirectory) -> None:
    """Add the `meta` keys of later shards to the first row in `directory`, as nulls.

    `datasets.load_dataset` infers its schema from the first shard, and fails on keys that appear only in later ones.
    """
    shard_names = directory.list_names("data")
    if len(shard_names) < 2 or shard_names[0].endswith(".parquet"):
        return
    fields_by_rank = {
        name.partition(".")[0]: directory.read_json(f"fields/{name}") for name in directory.list_names("fields")
    }
    first_rank = shard_names[0].partition(".")[0]
    if first_rank not in fields_by_rank:
        return
    missing_fields = sorted(set().union(*fields_by_rank.values()) - set(fields_by_rank[first_rank]))
    if not missing_fields:
        return
    shard_path = f"data/{shard_names[0]}"
    with directory.filesystem.open(directory.get_path(shard_path), "rb") as old_file:
        old_content = decompress_stream(make_peekable(old_file))
        first_row = json.loads(old_content.readline())
        first_row["meta"] = first_row["meta"] | dict.fromkeys(missing_fields) if first_row.get("meta") else {}
        with directory.open_atomic(shard_path) as new_file, compress_stream(new_file, shard_path) as stream:
            write_rows(stream, [first_row], "jsonl", {})
            shutil.copyfileobj(old_content, stream)
    directory.write_json(f"fields/{first_rank}.json", fields_by_rank[first_rank] + missing_fields)
