"""The SQLite response cache. Each response is committed on arrival, so a run can be interrupted at any time."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from sentwise.io.storage.fingerprints import compute_fingerprint
from sentwise.lm.inference.types import FinishReason, Request, Response

# A legacy entry is the JSON array `[output, prompt_token_count]`. A current entry has five elements.
_LEGACY_ENTRY_LENGTH = 2


class ResponseCache:
    """Responses by request, in the SQLite file at `path`.

    The key excludes `max_new_tokens`, because a finished greedy output does not depend on it.

    Attributes:
        has_legacy_entries: Whether the file had entries in the format that `cache_migration` converts when it was
            opened.
    """

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, isolation_level=None)
        self._connection.execute("create table if not exists replies (request text primary key, reply text)")
        # Python writes non-finite log-likelihoods as `-Infinity` or `NaN`, which are not valid JSON.
        legacy_entries = self._connection.execute(
            "select 1 from replies where case when json_valid(reply) then json_array_length(reply) end = ? limit 1",
            (_LEGACY_ENTRY_LENGTH,),
        )
        self.has_legacy_entries = bool(legacy_entries.fetchall())

    def get_response(self, request: Request) -> Response | None:
        """Return the cached response to `request`, or None."""
        entry = self.get_entry(_compute_key(request))
        if entry is None:
            return None
        output, prompt_token_count, finish_reason, has_reasoning, max_new_tokens = entry
        return Response(output, prompt_token_count, FinishReason(finish_reason), has_reasoning, max_new_tokens)

    def put_response(self, request: Request, response: Response) -> None:
        """Store `response` to `request`, unless the prompt was too long: a later run may have a larger context."""
        if response.finish_reason == FinishReason.TOO_LONG:
            return
        entry = [
            response.output,
            response.prompt_token_count,
            response.finish_reason.value,
            response.has_reasoning,
            response.max_new_tokens,
        ]
        self._connection.execute("replace into replies values (?, ?)", (_compute_key(request), json.dumps(entry)))

    def get_entry(self, key: str) -> list[Any] | None:
        """Return the JSON array stored under `key`, or None."""
        row = self._connection.execute("select reply from replies where request = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def delete_entry(self, key: str) -> None:
        """Delete the entry stored under `key`."""
        self._connection.execute("delete from replies where request = ?", (key,))

    def close(self) -> None:
        """Close the database connection."""
        self._connection.close()


def _compute_key(request: Request) -> str:
    return compute_fingerprint([request.prompt, request.stop_sequences, request.continuation])
