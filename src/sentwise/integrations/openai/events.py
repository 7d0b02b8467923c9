"""Unmarking of streamed Chat Completions chunks and Responses events, which are modified in place."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sentwise.integrations.openai.bodies import (
    TextPath,
    adjust_citation_offsets,
    get_fields,
    iter_text_fields,
    set_field,
    unmark_response,
)
from sentwise.marking.unmark import Unmarker

_ALL_OUTPUTS = object()


@dataclass
class _TextStream:
    """One text that arrives as deltas, with the event, the parent object and the key of its last delta."""

    unmarker: Unmarker
    deltas: list[str] = field(default_factory=list)
    last_event: Any = None
    last_parent: Any = None
    last_key: str = ""

    def unmark_delta(self, event: Any, parent: Any, key: str) -> None:
        delta = get_fields(parent)[key]
        self.deltas.append(delta)
        self.last_event = event
        self.last_parent = parent
        self.last_key = key
        set_field(parent, key, self.unmarker.feed(delta))

    def close(self) -> None:
        """Append any buffered text to the last delta."""
        if remainder := self.unmarker.close():
            set_field(self.last_parent, self.last_key, get_fields(self.last_parent)[self.last_key] + remainder)


class EventUnmarker:
    """Removes `delimiter` from the events of one stream. No event is added, dropped or reordered.

    An event that ends with a possible start of a delimiter is queued until the next delta of the same text arrives.
    """

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        # A path starts with its output index: the index of a choice, or of an output item of a response.
        self._streams: dict[TextPath, _TextStream] = {}
        # The streams that can still receive deltas.
        self._open_streams: dict[TextPath, _TextStream] = {}
        self._pending_events: deque[Any] = deque()

    def feed(self, event: Any) -> Iterator[Any]:
        """Add `event` and yield the events that later events cannot change."""
        fields = get_fields(event)
        if "choices" in fields:
            for choice in fields["choices"] or ():
                self._unmark_choice(event, get_fields(choice))
        else:
            self._unmark_response_event(event, fields)
        self._pending_events.append(event)
        blocked_event_ids = {
            id(stream.last_event) for stream in self._open_streams.values() if stream.unmarker.has_buffered_text
        }
        while self._pending_events and id(self._pending_events[0]) not in blocked_event_ids:
            yield self._pending_events.popleft()

    def close(self) -> Iterator[Any]:
        """End the stream and yield the pending events."""
        self._close_streams(_ALL_OUTPUTS)
        while self._pending_events:
            yield self._pending_events.popleft()

    def _unmark_choice(self, event: Any, choice: Mapping[str, Any]) -> None:
        output_index = choice.get("index")
        delta = choice.get("delta")
        for path, parent, key in iter_text_fields(delta, (output_index,)):
            self._unmark_delta(path, event, parent, key)
        self._adjust_citations(get_fields(delta).get("annotations"), (output_index, "content"))
        if choice.get("finish_reason"):
            self._close_streams(output_index)

    def _unmark_response_event(self, event: Any, fields: Mapping[str, Any]) -> None:
        type_prefix, _, type_suffix = str(fields.get("type")).rpartition(".")
        output_index = fields.get("output_index")
        part_path = (output_index, fields.get("content_index"), fields.get("summary_index"))
        if type_suffix == "delta" and type_prefix != "response.audio" and isinstance(fields.get("delta"), str):
            self._unmark_delta((*part_path, type_prefix), event, event, "delta")
        elif "annotation" in fields:
            self._adjust_citations([fields["annotation"]], (*part_path, "response.output_text"))
        else:
            unmark_response(event, self._delimiter)
            if "response" in fields:
                self._close_streams(_ALL_OUTPUTS)
            elif type_suffix == "done":
                self._close_streams(output_index)

    def _unmark_delta(self, path: TextPath, event: Any, parent: Any, key: str) -> None:
        if path not in self._streams:
            self._streams[path] = _TextStream(Unmarker(self._delimiter))
            if not any(stream.last_event is event for stream in self._open_streams.values()):
                self._close_streams(path[0])  # A new text in this output means that its earlier texts are complete.
        self._open_streams[path] = self._streams[path]
        self._streams[path].unmark_delta(event, parent, key)

    def _close_streams(self, output_index: Any) -> None:
        for path in [path for path in self._open_streams if output_index in (_ALL_OUTPUTS, path[0])]:
            self._open_streams.pop(path).close()

    def _adjust_citations(self, annotations: Any, path: TextPath) -> None:
        if annotations and path in self._streams:
            adjust_citation_offsets(annotations, "".join(self._streams[path].deltas), self._delimiter)
