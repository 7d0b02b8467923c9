"""Segmentation of unpunctuated English, such as a transcript, by a small network that scores the gap after each word.

A span is processed in overlapping windows at fixed word indices, so streaming gives the same result as a single call.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import batched, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sentwise.batching import get_cpu_count
from sentwise.boundaries.classifier import BUNDLED_SEGMENTER_DIRECTORY
from sentwise.boundaries.kernel import compute_protected_mask
from sentwise.errors import SentwiseError
from sentwise.records import Sentence

if TYPE_CHECKING:
    from sentwise.neural.runtime import WordScorer
    from sentwise.neural.words import WordEncoder

TOKENIZER_FILENAME = "tokenizer.json"
# Groups 1 and 2 form the word. Group 3 matches only if a boundary is possible after the word.
WORD_PATTERN = re.compile(r"(\w{1,40})((?:['’-]\w{1,40}){0,4})([^\w\s]{0,8}\s)?")
# This token precedes the first word of a span and follows the last.
BOUNDARY_TOKEN = "."
WINDOW_SIZE = 64
# A window's predictions are used only for words that have this many words of context on both sides.
_WINDOW_MARGIN = 10
_WINDOW_STRIDE = WINDOW_SIZE - 2 * _WINDOW_MARGIN
_WINDOWS_PER_BATCH = 16
# Boundaries are rare and often ambiguous, so F1 is highest at a probability threshold below 0.5.
_LOGIT_THRESHOLD = -0.8
# A window is classified as English if at least one word in this many is in `_COMMON_ENGLISH_WORDS`.
_MAX_WORDS_PER_COMMON_WORD = 12
# Words that are also common in other languages are excluded.
_COMMON_ENGLISH_WORDS = frozenset(
    "the of and you it that this with they we be have are not but what my there if or can he she it's i'm don't "
    "that's your his from will would were has just like been which their our about all any when who how out up very "
    "some more one get than them these because could should know first time after new other into its only two then "
    "make people use back while such many good way most between here years work take before down him need used now "
    "want well made even got please since off using both where through did great never being each during see much "
    "again said give yeah really think going gonna mean right little something those why does didn't can't you're "
    "we're they're there's i've i'll let's thank thanks".split()
)


def normalize_word(match: re.Match[str]) -> str:
    """Return the network's input form of a `match` of `WORD_PATTERN`: lowercase, with ASCII apostrophes."""
    return (match[1] + match[2]).lower().replace("’", "'")


def _is_english(window: list[str]) -> bool:
    common_word_count = len([word for word in window if word in _COMMON_ENGLISH_WORDS])
    word_count = len(window) - 2  # A window can include two boundary tokens.
    return common_word_count * _MAX_WORDS_PER_COMMON_WORD >= word_count


class Tagger:
    """The boundary network for unpunctuated text, which is loaded on first use.

    Args:
        model_directory: The directory that holds the tokenizer and the ONNX graph.
    """

    def __init__(self, model_directory: Path) -> None:
        self.model_directory = model_directory

    @cached_property
    def encoder(self) -> WordEncoder:
        from tokenizers import Tokenizer

        from sentwise.neural.words import WordEncoder

        try:
            return WordEncoder(Tokenizer.from_file(str(self.model_directory / TOKENIZER_FILENAME)))
        except Exception as error:  # `tokenizers` raises the base `Exception` class.
            raise SentwiseError(f"cannot load the segmenter in {self.model_directory}: {error}") from error

    @cached_property
    def _scorer(self) -> WordScorer:
        from sentwise.neural.runtime import WordScorer

        return WordScorer(self.model_directory, "cpu")

    def predict_boundaries(self, windows: list[list[str]]) -> NDArray[np.bool_]:
        """Return whether a sentence ends after each word, as an array of shape [window, word].

        Args:
            windows: Lists of normalized words, all of the same length. A window that is not English gets no boundary.
        """
        is_boundary = np.zeros((len(windows), len(windows[0])), bool)
        english_indices = [index for index, window in enumerate(windows) if _is_english(window)]
        if english_indices:
            index_batches = list(batched(english_indices, _WINDOWS_PER_BATCH, strict=False))
            batches = (self.encoder.encode([windows[index] for index in indices]) for indices in index_batches)
            with ThreadPoolExecutor(get_cpu_count(), "sentwise-tag") as pool:
                logits = pool.map(self._scorer, batches) if len(index_batches) > 1 else map(self._scorer, batches)
                is_boundary[english_indices] = np.concatenate([batch[..., 0] > _LOGIT_THRESHOLD for batch in logits])
        return is_boundary

    def split_sentence(self, sentence: Sentence) -> list[Sentence]:
        """Split the unpunctuated `sentence` at the predicted boundaries. Offsets refer to the same document."""
        boundaries = IncrementalTagger(self, 0).feed_text(sentence.text, is_final=True)
        sentences = []
        for start, end in pairwise([0, *boundaries, len(sentence.text)]):
            text = sentence.text[start:end].lstrip()
            sentences.append(Sentence(sentence.start + end - len(text), sentence.start + end, text))
        return sentences


@cache
def load_bundled_tagger() -> Tagger:
    """Return the bundled tagger, which is shared within a process."""
    return Tagger(BUNDLED_SEGMENTER_DIRECTORY)


class IncrementalTagger:
    """The tagger's state within one unpunctuated span.

    Args:
        tagger: The network to use.
        start: The offset at which the span starts.

    Attributes:
        end_offset: The offset up to which text has been fed.
    """

    def __init__(self, tagger: Tagger, start: int) -> None:
        self._tagger = tagger
        self.end_offset = start
        # The words from the start of the next window, and the boundary offset after each, or 0 if none is allowed.
        self._words = [BOUNDARY_TOKEN]
        self._boundary_offsets = [0]
        # The number of leading words that an earlier window has already decided.
        self._decided_count = 0

    def feed_text(self, text: str, *, is_final: bool) -> list[int]:
        """Append `text` to the span, and return the offsets of the new boundaries, excluding the span's end.

        Args:
            text: The next part of the span. It must not end inside a word.
            is_final: Whether the span ends with `text`.
        """
        protected_mask = compute_protected_mask(text)
        for match in WORD_PATTERN.finditer(text):
            offset = match.end() - 1
            self._words.append(normalize_word(match))
            self._boundary_offsets.append(self.end_offset + offset if match[3] and not protected_mask[offset] else 0)
        self.end_offset += len(text)
        window_starts = range(0, len(self._words) - WINDOW_SIZE + 1, _WINDOW_STRIDE)
        boundaries = []
        if window_starts:
            windows = [self._words[start : start + WINDOW_SIZE] for start in window_starts]
            predictions = self._tagger.predict_boundaries(windows)
            interior_predictions = predictions[:, _WINDOW_MARGIN:-_WINDOW_MARGIN].ravel()
            boundaries = self._select_offsets(np.concatenate([predictions[0, :_WINDOW_MARGIN], interior_predictions]))
            next_start = window_starts[-1] + _WINDOW_STRIDE
            del self._words[:next_start]
            del self._boundary_offsets[:next_start]
            self._decided_count = _WINDOW_MARGIN
        if is_final:
            predictions = self._tagger.predict_boundaries([[*self._words, BOUNDARY_TOKEN]])
            boundaries += self._select_offsets(predictions[0, :-2])  # Exclude the last word and the boundary token.
        return boundaries

    def _select_offsets(self, is_boundary: NDArray[np.bool_]) -> list[int]:
        """Return the allowed boundary offsets of the undecided words for which `is_boundary` is true."""
        return [
            self._boundary_offsets[index]
            for index in np.flatnonzero(is_boundary)
            if index >= self._decided_count and self._boundary_offsets[index]
        ]
