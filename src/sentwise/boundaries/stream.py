"""Streaming segmentation of a text that arrives in chunks, with the same result as for the complete text."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator

from sentwise.boundaries.abbreviations import Abbreviations
from sentwise.boundaries.incremental import IncrementalScanner
from sentwise.boundaries.tagger import IncrementalTagger, Tagger
from sentwise.records import Kind, Sentence

# A buffer longer than this is rescanned only after it has grown by `_MIN_GROWTH_FRACTION`, which keeps the time linear.
_RESCAN_THRESHOLD_CHARACTERS = 4096
_MIN_GROWTH_FRACTION = 1 / 64

# The stream offset at which a unit ends, and the unit's kind.
type _Boundary = tuple[int, Kind]


class SentenceStream:
    """An incremental segmenter: call `feed` with each chunk, then `close`. Offsets are relative to the stream's start.

    Args:
        create_scanner: A function that returns a new scanner for each text.
        abbreviations: The user's abbreviations.
        tagger: The tagger for unpunctuated text, or None to leave such text unsplit.
    """

    def __init__(
        self, create_scanner: Callable[[], IncrementalScanner], abbreviations: Abbreviations, tagger: Tagger | None
    ) -> None:
        self._create_scanner = create_scanner
        self._abbreviations = abbreviations
        self._tagger = tagger
        self._reset_state()

    def _reset_state(self) -> None:
        self._scanner = self._create_scanner()
        # The text that the scanner still needs, and its stream offset.
        self._buffer = ""
        self._buffer_offset = 0
        # The chunks that are not yet in `_buffer`, and their total length.
        self._unscanned_chunks: list[str] = []
        self._unscanned_length = 0
        # The text after the last emitted sentence, and its stream offset.
        self._pending_chunks: list[str] = []
        self._emitted_offset = 0
        # The scanner reports no further boundary before this offset.
        self._stable_offset = 0
        # This is set while the tagger is processing an unpunctuated span that has not ended.
        self._active_tagger: IncrementalTagger | None = None

    def feed(self, chunk: str) -> list[Sentence]:
        """Append `chunk` to the text, and return the sentences that became final."""
        if not isinstance(chunk, str):
            raise TypeError(f"chunk must be a string, not {type(chunk).__name__}")
        self._unscanned_chunks.append(chunk)
        self._pending_chunks.append(chunk)
        self._unscanned_length += len(chunk)
        buffer_length = len(self._buffer)
        if (
            buffer_length > _RESCAN_THRESHOLD_CHARACTERS
            and self._unscanned_length < buffer_length * _MIN_GROWTH_FRACTION
        ):
            return []
        units, stable_offset, is_unpunctuated, discard_count = self._scanner.scan_incomplete(self._fill_buffer())
        sentences = self._emit_sentences(
            self._collect_boundaries(units, stable_offset, is_unpunctuated), is_final=False
        )
        self._buffer = self._buffer[discard_count:]
        self._buffer_offset += discard_count
        return sentences

    def flush(self) -> list[Sentence]:
        """Return all pending text as sentences, as at a speaker's pause. Offsets and any open code fence continue."""
        units = self._scanner.scan_complete(self._fill_buffer())
        boundaries = self._collect_boundaries(units, stable_offset=0, is_tail_unpunctuated=False)
        return self._emit_sentences(boundaries, is_final=True)

    def close(self) -> list[Sentence]:
        """End the text, and return its remaining sentences. The stream can then be reused for a new text."""
        sentences = self.flush()
        self._reset_state()
        return sentences

    def iterate(self, chunks: Iterable[str]) -> Iterator[Sentence]:
        """Feed all `chunks` and close the stream, yielding each sentence when it becomes final."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.close()

    async def aiterate(self, chunks: AsyncIterable[str]) -> AsyncIterator[Sentence]:
        """Feed the async iterable `chunks` and close the stream, yielding each sentence when it becomes final."""
        async for chunk in chunks:
            for sentence in self.feed(chunk):
                yield sentence
        for sentence in self.close():
            yield sentence

    def _fill_buffer(self) -> str:
        """Append the unscanned chunks to the buffer, and return it."""
        self._buffer += "".join(self._unscanned_chunks)
        self._unscanned_chunks = []
        self._unscanned_length = 0
        return self._buffer

    def _get_pending_text(self, start: int, end: int) -> str:
        """Return the text between the stream offsets `start` and `end`, which must not have been emitted."""
        if start >= self._buffer_offset:
            return self._buffer[start - self._buffer_offset : end - self._buffer_offset]
        self._pending_chunks = ["".join(self._pending_chunks)]
        return self._pending_chunks[0][start - self._emitted_offset : end - self._emitted_offset]

    def _run_tagger(self, tagger: Tagger, start: int, end: int, is_final: bool) -> list[_Boundary]:
        """Return the new boundaries that `tagger` predicts in the unpunctuated span from `start` to `end`."""
        active_tagger = self._active_tagger or IncrementalTagger(tagger, start)
        self._active_tagger = None if is_final else active_tagger
        text = self._get_pending_text(active_tagger.end_offset, end)
        return [(offset, "prose") for offset in active_tagger.feed_text(text, is_final=is_final)]

    def _collect_boundaries(
        self, units: list[tuple[int, Kind, bool]], stable_offset: int, is_tail_unpunctuated: bool
    ) -> list[_Boundary]:
        """Return the new boundaries from the scanner's `units`, merged with those of the tagger.

        Units in text that was already decided are ignored: with a truncated buffer, the scanner can report them
        differently. The exception is the line break before a table header, which only the delimiter row reveals.
        """
        boundaries: list[_Boundary] = []
        start = self._emitted_offset
        for next_index, (buffer_end, kind, is_unpunctuated) in enumerate(units, 1):
            end = buffer_end + self._buffer_offset
            precedes_table = next_index < len(units) and units[next_index][1] == "table"
            if end > self._emitted_offset and (end > self._stable_offset or precedes_table):
                if self._tagger and (self._active_tagger or is_unpunctuated):
                    boundaries += self._run_tagger(self._tagger, start, end, is_final=True)
                boundaries.append((end, kind))
                start = end
        if stable_offset and stable_offset + self._buffer_offset > max(start, self._stable_offset):
            self._stable_offset = stable_offset + self._buffer_offset
            if self._tagger and (self._active_tagger or is_tail_unpunctuated):
                boundaries += self._run_tagger(self._tagger, start, self._stable_offset, is_final=False)
        return boundaries

    def _emit_sentences(self, boundaries: list[_Boundary], is_final: bool) -> list[Sentence]:
        """Split the pending text at `boundaries`, and retain the remainder."""
        if not boundaries:
            return []
        pending_text = "".join(self._pending_chunks)
        base_offset = self._emitted_offset
        consumed_length = 0
        sentences = []
        for end, kind in boundaries:
            if text := pending_text[consumed_length : end - base_offset].lstrip():
                consumed_length = end - base_offset
                sentences.append(Sentence(consumed_length - len(text), consumed_length, text, kind))
        if self._abbreviations.words and sentences:
            self._abbreviations.merge_sentences(pending_text, sentences)
            remainder = pending_text[consumed_length:]
            gap = remainder.removesuffix(remainder.lstrip())
            # A sentence that ends with an abbreviation may still merge with the next one.
            if not is_final and self._abbreviations.matches_end(sentences[-1]) and "\n" not in gap and "\r" not in gap:
                sentences.pop()
                consumed_length = sentences[-1].end if sentences else 0
        self._pending_chunks = [pending_text[consumed_length:]]
        self._emitted_offset = base_offset + consumed_length
        return [Sentence(start + base_offset, end + base_offset, text, kind) for start, end, text, kind in sentences]
