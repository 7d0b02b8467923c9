"""Insertion of delimiters at sentence ends, or at the offsets that the control placements select."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from sentwise.batching import batch_by_size
from sentwise.boundaries.segmenter import BATCH_CHARACTERS, Segmenter
from sentwise.errors import SentwiseError, require_positive
from sentwise.io.tokenizer import load_tokenizer
from sentwise.marking.escapes import escape_delimiter, is_tag
from sentwise.marking.json_spans import exclude_json_offsets
from sentwise.marking.messages import DELIMITER, PLACEMENTS, ROLES, extract_texts, map_texts, require_delimiter
from sentwise.marking.offsets import filter_allowed_offsets, find_sentence_ends, find_word_ends
from sentwise.records import Sentence

if TYPE_CHECKING:
    from tokenizers import Tokenizer

type TokenizerSource = Tokenizer | str | Path

# The default `k` of the placement "every".
_DEFAULT_INTERVAL = 16


class _MarkInput(NamedTuple):
    """One value of `mark_many`, its escaped copy, and the escaped texts to mark."""

    original: Any
    escaped: Any
    texts: list[str]


@dataclass(frozen=True)
class Marker:
    """The config for marking. The output is deterministic for a given text.

    Attributes:
        delimiter: The string to insert.
        placement: Where delimiters are inserted. "sentence": after each sentence. "random": the same number, after
            words sampled with `seed`. "every": after every `k` words, or every `k` tokens of `tokenizer`. "pause": `k`
            consecutive delimiters at the end.
        k: The interval for "every" (default 16), or the count for "pause" (default: the number of sentences).
        tokenizer: For "every", a `tokenizers.Tokenizer`, its file or its Hub name. `None` counts words.
        seed: The random seed for "random".
        roles: The roles of the chat messages to mark, as a collection or a comma-separated string.
        segmenter: The sentence segmenter.
    """

    # `corpus mark` stores these field names as keys of its run config.
    delimiter: str = DELIMITER
    _: KW_ONLY
    placement: str = "sentence"
    k: int | None = None
    tokenizer: TokenizerSource | None = None
    seed: int = 0
    roles: Collection[str] = ROLES
    segmenter: Segmenter = field(default_factory=Segmenter)

    def __post_init__(self) -> None:
        require_delimiter(self.delimiter)
        require_positive(k=self.k)
        if self.placement not in PLACEMENTS:
            raise SentwiseError(f"placement must be one of {', '.join(PLACEMENTS)}, got '{self.placement}'")
        if self.k and self.placement in ("sentence", "random"):
            raise SentwiseError(f"k={self.k} requires placement 'every' or 'pause', got '{self.placement}'")
        if self.tokenizer and self.placement != "every":
            raise SentwiseError(f"tokenizer requires placement 'every', got '{self.placement}'")
        roles = self.roles.split(",") if isinstance(self.roles, str) else self.roles
        object.__setattr__(self, "roles", tuple(role.strip().lower() for role in roles))
        if isinstance(self.tokenizer, str | Path):
            object.__setattr__(self, "tokenizer", load_tokenizer(self.tokenizer))

    @property
    def loaded_tokenizer(self) -> Tokenizer | None:
        """`tokenizer` with its type after construction, when a name or a path has been loaded."""
        return cast("Tokenizer | None", self.tokenizer)

    def mark[Markable: Any](self, value: Markable) -> Markable:
        """Return a marked copy of `value`, which `unmark` restores.

        Args:
            value: A string, a chat message or a list of messages. `None` is returned unchanged.

        Raises:
            SentwiseError: If `value` already contains the delimiter. In messages, a tag delimiter is escaped instead.
        """
        if value is None:
            return value
        if isinstance(value, str) or not is_tag(self.delimiter):
            return next(self.mark_many([value]))
        return self.mark_escaped(self._escape_texts(value))

    def mark_escaped[Markable: Any](self, value: Markable) -> Markable:
        """Return a marked copy of `value`, to whose texts `escape_delimiter` has already been applied."""
        return map_texts(value, lambda text: self._mark_text(text, self.segmenter.segment(text)), self.roles)

    def mark_many(self, values: Iterable[Any], on_error: Callable[[SentwiseError], Any] | None = None) -> Iterator[Any]:
        """Yield a marked copy of each value of a dataset, lazily and in order.

        Args:
            values: Strings or chats. A value that contains the delimiter is rejected, as it may already be marked.
            on_error: Called with the error for a rejected value, and its result is yielded instead. `None` raises.
        """
        if isinstance(values, str):
            raise TypeError(f"values must be a list or other iterable, got the string {values!r:.60}")
        inputs = map(self._prepare_input, values)
        for batch in batch_by_size(inputs, lambda item: sum(map(len, item.texts)), BATCH_CHARACTERS):
            segmentations = self.segmenter.segment_many([text for item in batch for text in item.texts])
            for original, escaped, texts in batch:
                marked_texts = [self._mark_text(text, next(segmentations)) for text in texts]
                if error := self._find_delimiter_conflict(original, texts, marked_texts):
                    if on_error is None:
                        raise error
                    yield on_error(error)
                else:
                    marked_by_text = dict(zip(texts, marked_texts, strict=True))
                    yield map_texts(escaped, marked_by_text.__getitem__, self.roles)

    def find_offsets(self, text: str, sentences: Sequence[Sentence]) -> list[int]:
        """Return the sorted offsets at which delimiters are inserted in `text`, whose units are `sentences`."""
        sentence_ends = exclude_json_offsets(text, find_sentence_ends(sentences))
        if self.placement == "sentence":
            return sentence_ends
        if self.placement == "pause":
            return sentence_ends[-1:] * (self.k or len(sentence_ends))
        if self.placement == "random":
            rng = random.Random(f"{self.seed} {text}".encode(errors="surrogatepass"))
            return sorted(rng.sample(exclude_json_offsets(text, find_word_ends(sentences)), len(sentence_ends)))
        interval = self.k or _DEFAULT_INTERVAL
        tokenizer = self.loaded_tokenizer
        if tokenizer is None:
            return exclude_json_offsets(text, find_word_ends(sentences))[interval - 1 :: interval]
        token_spans = tokenizer.encode(text, add_special_tokens=False).offsets
        token_ends = dict.fromkeys(end for _, end in token_spans[interval - 1 :: interval])
        return exclude_json_offsets(text, filter_allowed_offsets(sentences, token_ends))

    def insert_delimiters(self, text: str, offsets: Sequence[int]) -> str:
        """Return `text` with the delimiter inserted at each of the sorted `offsets`."""
        return self.delimiter.join([text[start:end] for start, end in pairwise([0, *offsets, len(text)])])

    def _prepare_input(self, value: Any) -> _MarkInput:
        escaped = self._escape_texts(value)
        return _MarkInput(value, escaped, extract_texts(escaped, self.roles))

    def _escape_texts(self, value: Any) -> Any:
        return map_texts(value, lambda text: escape_delimiter(text, self.delimiter))

    def _mark_text(self, text: str, sentences: Sequence[Sentence]) -> str:
        return self.insert_delimiters(text, self.find_offsets(text, sentences))

    def _find_delimiter_conflict(self, value: Any, texts: list[str], marked_texts: list[str]) -> SentwiseError | None:
        if any(self.delimiter in text for text in extract_texts(value)):
            return SentwiseError(
                f"the text already contains the delimiter {self.delimiter!r}: choose another delimiter"
            )
        if [text.replace(self.delimiter, "") for text in marked_texts] != texts:
            return SentwiseError(
                f"delimiter {self.delimiter!r} overlaps the adjacent text, so unmark could not restore the text: "
                "choose another delimiter"
            )
        return None


def mark[Markable: Any](value: Markable, delimiter: str = DELIMITER, **options: Any) -> Markable:
    """Return a copy of `value` with delimiters inserted.

    Args:
        value: A string, a chat message or a list of messages.
        delimiter: The string to insert.
        **options: The keyword arguments of `Marker`.
    """
    return Marker(delimiter, **options).mark(value)
