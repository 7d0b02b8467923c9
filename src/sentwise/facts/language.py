"""Detection of text that is not English: whole documents, and single sentences inside an English document."""

import re
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from sentwise.neural.words import (
    FIRST_PIECE_COLUMN,
    FIRST_PIECE_ID,
    LOWER_CASE,
    MAX_PIECES_PER_WORD,
    SECOND_PIECE_COLUMN,
    SHAPE_COLUMN,
    TITLE_CASE,
    EncodedWords,
    WordEncoder,
    compute_shape_id,
)

_ENGLISH_STOP_WORDS = (
    "the of and to is are was were be been has have had that it for on with by at from this not or can"
)
# None of these is also a common English word.
_FOREIGN_STOP_WORDS = (
    "der das dem des ein eine und ist nicht mit von zu im auf aus bei nach als auch sich ich wir sie sehr "
    "le les du au aux un une est et sur dans qui que il elle ce se ne pas sont avec je nous tres bien "
    "el la los las del de en es y por para una su lo di della che e da het een"
)
_ENGLISH_VOTE = -2
_FOREIGN_VOTE = 1
_MIN_TOTAL_VOTE = 2
_MAX_WORDS_PER_VOTE = 12
_SINGLE_PIECE_LOWER_CASE_SHAPE = compute_shape_id(LOWER_CASE, 1)
_MAX_LOWER_CASE_SHAPE = compute_shape_id(LOWER_CASE, MAX_PIECES_PER_WORD)
_MAX_TITLE_CASE_SHAPE = compute_shape_id(TITLE_CASE, MAX_PIECES_PER_WORD)

_WORD = re.compile(r"[^\W\d]+")
_ENGLISH_MARKERS = frozenset(
    "the and to of is are was were that with you for this it be by from can if or not when which your any all only "
    "use used using see each how what should must".split()
)
# Text with this fraction of `_ENGLISH_MARKERS` among its words is English, without loading the language identifier.
_MIN_ENGLISH_MARKER_FRACTION = 0.08
_MAX_SAMPLE_SENTENCES = 200
_MAX_SAMPLE_CHARACTERS = 10_000
# The identifier is unreliable below this size.
_MIN_SAMPLE_BYTES = 60
# The number of its best guesses that must not include English.
_REJECTED_ENGLISH_RANK = 3
_LANGUAGE_NAMES = dict(
    pair.split("=")
    for pair in "ar=Arabic bg=Bulgarian bn=Bengali ca=Catalan cs=Czech da=Danish de=German el=Greek es=Spanish "
    "et=Estonian fa=Persian fi=Finnish fr=French he=Hebrew hi=Hindi hr=Croatian hu=Hungarian hy=Armenian id=Indonesian "
    "it=Italian ja=Japanese ko=Korean lt=Lithuanian lv=Latvian ms=Malay nl=Dutch no=Norwegian pl=Polish pt=Portuguese "
    "ro=Romanian ru=Russian sk=Slovak sl=Slovenian sr=Serbian sv=Swedish sw=Swahili ta=Tamil th=Thai tr=Turkish "
    "uk=Ukrainian ur=Urdu vi=Vietnamese zh=Chinese".split()
)
_NON_LINGUISTIC_CODE = "zxx"


def detect_foreign_language(sentences: Iterable[str]) -> str | None:
    """Return the name of the language of a document's `sentences`, or None if they may be English."""
    sample = " ".join(islice(sentences, _MAX_SAMPLE_SENTENCES))[:_MAX_SAMPLE_CHARACTERS].encode(errors="replace")
    words = _WORD.findall(sample.decode().lower())
    marker_count = sum(1 for word in words if word in _ENGLISH_MARKERS)
    # Rounding down spares a short English text, whose fraction varies widely, the identifier's loading time.
    min_marker_count = max(int(_MIN_ENGLISH_MARKER_FRACTION * len(words)), 1)
    if len(sample) < _MIN_SAMPLE_BYTES or not words or marker_count >= min_marker_count:
        return None
    import py3langid  # Imported lazily: its model is slow to load, and English text does not need it.

    codes = [code for code, _ in py3langid.rank(sample)[:_REJECTED_ENGLISH_RANK]]
    if "en" in codes or codes[0] == _NON_LINGUISTIC_CODE:
        return None
    return _LANGUAGE_NAMES.get(codes[0], f"the language with the ISO 639 code '{codes[0]}'")


class LanguageDetector:
    """Classifies sentences by stop-word votes. A word votes if it is one piece, and lower-case or sentence-initial.

    Args:
        encoder: The encoder that produces the input of `is_non_english`.
    """

    def __init__(self, encoder: WordEncoder) -> None:
        self._vote_by_piece = np.zeros(encoder.tokenizer.get_vocab_size() + FIRST_PIECE_ID, np.int8)
        for stop_words, vote in (_ENGLISH_STOP_WORDS, _ENGLISH_VOTE), (_FOREIGN_STOP_WORDS, _FOREIGN_VOTE):
            [encoded_words] = encoder.encode([stop_words.split()])
            is_single_piece = encoded_words[:, SECOND_PIECE_COLUMN] == 0
            self._vote_by_piece[encoded_words[is_single_piece, FIRST_PIECE_COLUMN]] = vote

    def is_non_english(self, encoded_words: EncodedWords) -> NDArray[np.bool_]:
        """Return, for each sentence of `encoded_words`, whether foreign stop words clearly outnumber English ones."""
        shapes = encoded_words[..., SHAPE_COLUMN]
        votes = self._vote_by_piece[encoded_words[..., FIRST_PIECE_COLUMN]]
        is_eligible = shapes == _SINGLE_PIECE_LOWER_CASE_SHAPE
        is_eligible[:, 0] = encoded_words[:, 0, SECOND_PIECE_COLUMN] == 0
        # A foreign stop word between two title-case words is part of a name, as in "Leonardo da Vinci".
        is_title_case = (shapes > _MAX_LOWER_CASE_SHAPE) & (shapes <= _MAX_TITLE_CASE_SHAPE)
        is_eligible[:, 1:-1] &= ~(is_title_case[:, :-2] & is_title_case[:, 2:] & (votes[:, 1:-1] > 0))
        votes[~is_eligible] = 0
        total_votes = votes.sum(1)
        # One foreign stop word suffices if the sentence has an out-of-vocabulary word and no English stop word.
        is_out_of_vocabulary = (shapes > _SINGLE_PIECE_LOWER_CASE_SHAPE) & (shapes <= _MAX_LOWER_CASE_SHAPE)
        has_only_foreign_evidence = (total_votes > 0) & (votes.min(1) == 0) & is_out_of_vocabulary.any(1)
        has_enough_votes_for_length = total_votes * _MAX_WORDS_PER_VOTE >= encoded_words.shape[1]
        return (has_only_foreign_evidence | (total_votes >= _MIN_TOTAL_VOTE)) & has_enough_votes_for_length
