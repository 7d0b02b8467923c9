"""Word tokenization and integer encoding for the pointer networks.

A network has one input position per word, built from up to three subword pieces and the word's shape (its casing and
piece count). Sequences are shorter than subword sequences, and a span may start or end at every position.
"""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.models import WordPiece

# A match includes the preceding whitespace, so cumulative lengths are offsets. The text must be stripped.
WORD_PATTERN = re.compile(r"\s*+(?:[\w\u0300-\u036f]{1,64}|``|''|\S)")

# The first columns of an encoded word are its shape ID and three piece IDs. They index one embedding table, in which
# row 0 is padding, the shapes follow, and the pieces start at `FIRST_PIECE_ID`.
MAX_PIECES_PER_WORD = 3
SHAPE_COLUMN = 0
FIRST_PIECE_COLUMN = 1
SECOND_PIECE_COLUMN = 2
EMBEDDING_COLUMN_COUNT = 4
FIRST_PIECE_ID = 16
# The other columns: the length including leading whitespace, the length of that whitespace, and 1 if alphanumeric.
LENGTH_COLUMN = 4
SPACE_COLUMN = 5
ALNUM_COLUMN = 6

LOWER_CASE, TITLE_CASE, UPPER_CASE, DIGITS, OTHER_CASE = range(5)

# Shape [sentence, word, column].
EncodedWords = NDArray[np.int32]

_COLUMN_COUNT = 7
_ROW_STRUCT = struct.Struct(f"={_COLUMN_COUNT}i")
_WORD_CACHE_SIZE = 1 << 17
_ASCII_PUNCTUATION = {"``": '"', "''": '"', "“": '"', "”": '"', "‘": "'", "’": "'", "`": "'", "–": "-"}


class WordEncoder:
    """Encodes words as rows of integers, with an LRU cache.

    Args:
        tokenizer: The subword tokenizer. Its padding and truncation are disabled.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._model = tokenizer.model
        # An uncased WordPiece tokenizer only lowercases a word of ASCII letters, so its model can be called directly.
        self._is_uncased_wordpiece = (
            isinstance(self._model, WordPiece)
            and tokenizer.encode("The").ids == tokenizer.encode("the").ids
            and not any(token.content.isalpha() for token in tokenizer.get_added_tokens_decoder().values())
        )
        self._encode_word_cached = lru_cache(maxsize=_WORD_CACHE_SIZE)(self._encode_word)

    def encode(self, sentences: Sequence[list[str]]) -> EncodedWords:
        """Encode `sentences`, which are equal-length lists of `WORD_PATTERN` matches, as [sentence, word, column]."""
        packed_rows = b"".join(map(self._encode_word_cached, chain.from_iterable(sentences)))
        return np.frombuffer(packed_rows, np.int32).reshape(len(sentences), -1, _COLUMN_COUNT)

    def _encode_word(self, word_with_space: str) -> bytes:
        word = word_with_space.lstrip()
        token_ids = self._tokenize_word(word)
        piece_count = len(token_ids)
        if piece_count > MAX_PIECES_PER_WORD:
            token_ids = [*token_ids[: MAX_PIECES_PER_WORD - 1], token_ids[-1]]
            piece_count = MAX_PIECES_PER_WORD
        piece_ids = [FIRST_PIECE_ID + token_id for token_id in token_ids]
        padding = [0] * (MAX_PIECES_PER_WORD - piece_count)
        shape_id = compute_shape_id(_classify_casing(word), piece_count)
        length = len(word_with_space)
        return _ROW_STRUCT.pack(shape_id, *piece_ids, *padding, length, length - len(word), word[0].isalnum())

    def _tokenize_word(self, word: str) -> list[int]:
        if self._is_uncased_wordpiece and word.isascii() and word.isalpha():
            return [token.id for token in self._model.tokenize(word.lower())]
        text = " " + word if word[0].isalnum() else _ASCII_PUNCTUATION.get(word, word).encode(errors="replace").decode()
        return self.tokenizer.encode(text, add_special_tokens=False).ids


def _classify_casing(word: str) -> int:
    if word.islower():
        return LOWER_CASE
    if word.istitle():
        return TITLE_CASE
    if word.isupper():
        return UPPER_CASE
    return DIGITS if word.isdigit() else OTHER_CASE


def compute_shape_id(casing: int, piece_count: int) -> int:
    """Return the embedding row for the shape of a word with this `casing` and `piece_count`."""
    return MAX_PIECES_PER_WORD * casing + max(piece_count, 1)


def compute_word_offsets(encoded_words: EncodedWords) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the start and end character offsets of each of `encoded_words` in its sentence."""
    ends = encoded_words[..., LENGTH_COLUMN].cumsum(-1)
    return ends - encoded_words[..., LENGTH_COLUMN] + encoded_words[..., SPACE_COLUMN], ends


def compute_tail_mask(encoded_words: EncodedWords) -> NDArray[np.bool_]:
    """Return a mask of the `encoded_words` at which a tail may start. Position 0 is always set and means "no tail"."""
    has_remaining_content = encoded_words[..., ::-1, ALNUM_COLUMN].cumsum(-1)[..., ::-1] > 0
    mask = (encoded_words[..., SPACE_COLUMN] > 0) & has_remaining_content
    mask[..., 0] = True
    return mask
