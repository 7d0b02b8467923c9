"""The span network's output channels and logit formulas, shared by training (torch) and inference (NumPy).

For each word, the network scores four things: the spans that start or end at the word, the question word for such a
span, whether a question about another span would repeat the word, and the word's class.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

QUESTION_WORDS = (
    "What", "Which", "Who", "Whose", "When", "Where", "Why", "How",
    "How many", "How much", "How long", "What year", "What type of", "What percentage",
)  # fmt: skip
MAX_SPAN_WORDS = 24
# The logit added to a span that ends before its start or is longer than `MAX_SPAN_WORDS`.
MASKED_LOGIT = -1e4

_SPAN_START, _SPAN_END, _SPAN_INTERIOR, SPAN_LENGTH_CHANNEL, _REPEAT_BIAS, _REPEAT_DISTANCE = range(6)
_SPAN_QUERY = slice(6, 30)
_SPAN_KEY = slice(30, 54)
_REPEAT_QUERY = slice(54, 62)
_REPEAT_KEY = slice(62, 70)
_QUESTION_WORD_AT_START = slice(70, 70 + len(QUESTION_WORDS))
_QUESTION_WORD_AT_END = slice(_QUESTION_WORD_AT_START.stop, _QUESTION_WORD_AT_START.stop + len(QUESTION_WORDS))
SPAN_CHANNEL_COUNT = _QUESTION_WORD_AT_END.stop

# The word class channels follow the span channels. The order matters: the English rules compare classes with `<`.
# A finite verb has a tense, and `MAIN_VERB` is the finite verb of the main clause.
WORD_CLASS_COUNT = 8
OTHER, NOUN, ADJECTIVE, ADVERB, BARE_VERB, PARTICIPLE, FINITE_VERB, MAIN_VERB = range(WORD_CLASS_COUNT)
WORD_CLASS_CHANNELS = slice(SPAN_CHANNEL_COUNT, SPAN_CHANNEL_COUNT + WORD_CLASS_COUNT)

# A NumPy array or a torch tensor. Inference must not import torch, so the union cannot be spelled out.
Array = Any
ArrayConverter = Callable[[np.ndarray], Array]


def compute_span_logits(scores: Array, to_array: ArrayConverter = np.asarray) -> Array:
    """Return span logits with shape [sentence, first word, last word]. One softmax covers all spans of a sentence.

    Args:
        scores: The network's output, with shape [sentence, word, channel].
        to_array: Converts a NumPy constant to the array type of `scores`.
    """
    positions = np.arange(scores.shape[1], dtype=np.float32)
    extents = positions - positions[:, None]
    mask = np.where((extents < 0) | (extents >= MAX_SPAN_WORDS), np.float32(MASKED_LOGIT), np.float32(0))
    interior_sums = scores[..., _SPAN_INTERIOR].cumsum(-1) / 4
    start_logits = scores[..., _SPAN_START] - interior_sums
    end_logits = scores[..., _SPAN_END] + interior_sums
    pair_logits = scores[..., _SPAN_QUERY] @ scores[..., _SPAN_KEY].swapaxes(1, 2) / 4
    length_logits = scores[..., SPAN_LENGTH_CHANNEL, None] * to_array(np.log1p(abs(extents)))
    return pair_logits + start_logits[:, :, None] + end_logits[:, None, :] + length_logits + to_array(mask)


def compute_question_word_logits(
    scores: Array, sentence_indices: Array, first_words: Array, last_words: Array
) -> Array:
    """Return a logit for each span and each of `QUESTION_WORDS`.

    Args:
        scores: The network's output, with shape [sentence, word, channel].
        sentence_indices: The sentence of each span.
        first_words: The position of each span's first word.
        last_words: The position of each span's last word.
    """
    start_logits = scores[sentence_indices, first_words, _QUESTION_WORD_AT_START]
    return start_logits + scores[sentence_indices, last_words, _QUESTION_WORD_AT_END]


def compute_repeat_logits(
    scores: Array, sentence_indices: Array, first_words: Array, last_words: Array, to_array: ArrayConverter = np.asarray
) -> Array:
    """Return, for each span and each word of its sentence, the log-odds that a question on the span repeats the word.

    The parameters are those of `compute_question_word_logits` and `compute_span_logits`.
    """
    positions = to_array(np.arange(scores.shape[1]))
    distances = (first_words[:, None] - positions).clip(0) + (positions - last_words[:, None]).clip(0)
    queries = scores[sentence_indices, first_words, _REPEAT_QUERY][:, :, None]
    pair_logits = (scores[sentence_indices, :, _REPEAT_KEY] @ queries)[..., 0] / 2
    distance_logits = (scores[sentence_indices, :, _REPEAT_DISTANCE] - 1) * distances**0.5 / 2
    return scores[sentence_indices, :, _REPEAT_BIAS] + pair_logits + distance_logits
