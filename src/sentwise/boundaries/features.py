"""Feature extraction for a boundary candidate, from the three words before its gap and the two words after it."""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.lexicon import HASH_MULTIPLIER, compute_word_key, find_slot, load_prefix
from cython.cimports.sentwise.boundaries.native import (
    NEXT_END,
    NEXT_START,
    PREVIOUS_END,
    PREVIOUS_START,
    Candidate,
    Features,
    Gap,
    Offset,
    Scanner,
    Text,
    get_lowercase,
)

# Any other code belongs to one further group.
_PUNCTUATION_GROUPS = (
    (native.SPACE, native.NEWLINE),
    (native.PERIOD,),
    (native.EXCLAMATION, native.QUESTION, native.WIDE_PERIOD, native.WIDE_EXCLAMATION, native.ELLIPSIS),
    (native.COMMA, native.WIDE_COMMA),
    (native.COLON,),
    (native.SEMICOLON,),
    range(native.QUOTE, native.CLOSE_ANGLE + 1),
    (native.OPEN_PAREN,),
    (native.CLOSE_PAREN,),
    (native.OPEN_SQUARE,),
    (native.CLOSE_SQUARE,),
    (native.HYPHEN, native.DASH),
    (native.SLASH, native.AT),
    (native.SECTION,),
    (native.EMOJI,),
)
_DISTANCE_THRESHOLDS = (1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 28, native.MAX_HISTORY_WORDS)
# The key in a stored manifest's layout, for each field of `Features` whose name differs from it.
_LAYOUT_KEYS = {
    "terminator_type": "ending",
    "opening_code": "opening",
    "punctuation": "marks",
    "since_terminators": "since_stops",
    "terminator_char": "stop",
    "partial_lookahead": "glimpse",
}
_INNER_CAPITALS_MASK = cython.declare(uint64_t, 0x8080808080808000)
# The lexicon key of the empty words that pad a paragraph.
_PADDING_KEY = cython.declare(uint64_t, (native.PAD * HASH_MULTIPLIER + 1) * HASH_MULTIPLIER)

# Lookup tables, indexed by a code or by a distance in words.
_PUNCTUATION_GROUP = cython.declare(cython.uchar[256])
_DISTANCE_BUCKET = cython.declare(cython.uchar[256])
_INITIAL_CLASS = cython.declare(cython.uchar[256])
_IS_CONSONANT = cython.declare(cython.uchar[256])


def _initialize_tables() -> None:
    groups = {code: index for index, group in enumerate(_PUNCTUATION_GROUPS) for code in group}
    for value in range(256):
        _PUNCTUATION_GROUP[value] = groups.get(value, len(_PUNCTUATION_GROUPS))
        _DISTANCE_BUCKET[value] = len([threshold for threshold in _DISTANCE_THRESHOLDS if value >= threshold])
        # Class 0 is uppercase and class 1 is lowercase. Each caseless word code has a separate class.
        if value >= native.UPPERCASE:
            _INITIAL_CLASS[value] = 0
        elif value >= native.LATIN:
            _INITIAL_CLASS[value] = 1
        else:
            _INITIAL_CLASS[value] = max(value - native.MIN_WORD_CODE, 0) + 2
    vowels = {native.LATIN + ord(letter) - ord("a") for letter in "aeiouy"}
    vowels |= {native.CYRILLIC + ord(letter) - ord("а") for letter in "аеиоуыэюя"}
    for code in set(range(native.LATIN, native.OTHER_CASED)) - vowels:
        _IS_CONSONANT[code] = True
        _IS_CONSONANT[code + native.UPPERCASE] = True


_initialize_tables()


def get_feature_layout() -> dict:
    """Return each feature's cardinality by its manifest key, in the row order of the weight table."""
    distance_count = len(_DISTANCE_THRESHOLDS) + 1
    # Conversion through the struct checks that every field is present, and puts the fields in their order in memory.
    sizes: Features = {
        "terminator_type": (native.END_NONE + 1) * native.ADJACENT_TYPE_COUNT,
        "spacing": native.SPACING_TYPE_COUNT * native.ADJACENT_TYPE_COUNT,
        "opening_code": native.SYMBOL_COUNT + 1,
        "shapes": [native.INITIAL_CLASS_COUNT * native.SHAPE_FLAG_COUNT * (native.MAX_SHAPE_LENGTH + 1)] * 5,
        "groups": [native.WORD_GROUP_COUNT] * 5,
        "punctuation": [native.PUNCTUATION_GROUP_COUNT * native.PUNCTUATION_GROUP_COUNT] * 4,
        "since_terminators": [distance_count] * 2,
        "since_bracket": distance_count,
        "since_quote": distance_count,
        "since_capital": distance_count,
        "line_length": native.MAX_LINE_LENGTH // native.LINE_LENGTH_STEP + 2,
        "line_change": native.LINE_CHANGE_COUNT,
        "languages": [native.LANGUAGE_COUNT] * 5,
        "usages": [native.USAGE_COUNT] * 4,
        "last_letter": native.LETTER_BUCKETS,
        "last_letters": 1 << native.AFFIX_BITS,
        "next_letter": native.LETTER_BUCKETS,
        "next_letters": 1 << native.AFFIX_BITS,
        "next_suffix": 1 << native.AFFIX_BITS,
        "vowels": 2,
        "script": native.SCRIPT_COUNT,
        "terminator_char": native.TERMINATOR_BUCKETS,
        "bracket": native.BRACKET_BUCKETS,
        "first_cases": native.CASE_COUNT * native.CASE_COUNT,
        "since_start": distance_count,
        "enumeration": native.AFTER_FIRST_MARKER + 1,
        "partial_lookahead": native.INITIAL_CLASS_COUNT + 1,
        "timestamp": 2,
    }
    sizes_by_field: dict = sizes
    return {_LAYOUT_KEYS.get(field, field): size for field, size in sizes_by_field.items()}


@cython.cfunc
@cython.inline
@cython.nogil
def _encode_shape(initial_code: cython.int, flags: cython.int, length: Py_ssize_t) -> cython.int:
    return (_INITIAL_CLASS[initial_code] * native.SHAPE_FLAG_COUNT + flags) * (native.MAX_SHAPE_LENGTH + 1) + length


@cython.cfunc
@cython.inline
@cython.nogil
def _compute_shape(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t) -> cython.int:
    """Encode the script, case and length of the word from `start` to `end`."""
    if start == end:
        return _encode_shape(native.PAD, 0, 1)
    if text.codes[start] == native.VERBATIM:
        return _encode_shape(native.VERBATIM, 0, native.MAX_SHAPE_LENGTH)
    flags: cython.int = (
        native.SHAPE_HAS_INNER_CAPITAL if load_prefix(text, start, end - start) & _INNER_CAPITALS_MASK else 0
    )
    flags |= native.SHAPE_ENDS_IN_DIGIT if text.codes[end - 1] == native.DIGIT else 0
    return _encode_shape(text.codes[start], flags, min(end - start, native.MAX_SHAPE_LENGTH))


@cython.cfunc
@cython.inline
@cython.nogil
def _get_first_punctuation_group(text: cython.pointer[Text], offset: Py_ssize_t) -> cython.int:
    while offset < text.limit and native.is_masked(text.codes[offset]):
        offset += 1
    return _PUNCTUATION_GROUP[text.codes[offset]] if offset < text.limit else 0


@cython.cfunc
@cython.inline
@cython.nogil
def _encode_punctuation(text: cython.pointer[Text], word_offsets: cython.pointer[cython.const[Offset]]) -> cython.int:
    """Encode the first and last codes between the first two words of `word_offsets`.

    A paragraph is padded with empty words, and the gap next to one is encoded as whitespace.
    """
    first_group = _get_first_punctuation_group(text, word_offsets[1]) if word_offsets[0] < word_offsets[1] else 0
    offset = word_offsets[2]
    while offset > word_offsets[1] and native.is_masked(text.codes[offset - 1]):
        offset -= 1
    last_group: cython.int = 0
    if offset > word_offsets[1] and word_offsets[2] < word_offsets[3]:
        last_group = _PUNCTUATION_GROUP[text.codes[offset - 1]]
    return last_group * native.PUNCTUATION_GROUP_COUNT + first_group


@cython.cfunc
@cython.inline
@cython.nogil
def _hash_affix(text: cython.pointer[Text], word_start: Py_ssize_t, end: Py_ssize_t, length: Py_ssize_t) -> cython.int:
    """Hash the `length` letters before `end`, or fewer if the word is shorter. A fixed `length` avoids a branch."""
    hash_value: uint64_t = 0
    for index in range(length):
        offset = end - length + index
        letter = get_lowercase(text, max(offset, word_start))
        hash_value = (hash_value + (letter if offset >= word_start else 0)) * HASH_MULTIPLIER
    return hash_value >> (64 - native.AFFIX_BITS)


@cython.cfunc
@cython.nogil
def _may_have_vowel(text: cython.pointer[Text], start: Py_ssize_t, end: Py_ssize_t) -> cython.bint:
    """Return False for a word of Latin or Cyrillic consonants, which is an abbreviation in most languages."""
    while start < end and _IS_CONSONANT[text.codes[start]]:
        start += 1
    return start < end


@cython.cfunc
@cython.nogil
def _get_distance_bucket(scanner: cython.pointer[Scanner], word_index: Py_ssize_t) -> cython.int:
    return _DISTANCE_BUCKET[min(scanner.history.word_index - word_index, native.MAX_HISTORY_WORDS)]


@cython.cfunc
@cython.nogil
def _find_last_capital(scanner: cython.pointer[Scanner]) -> Py_ssize_t:
    """Return the index of the last capitalized word before the gap, or `NO_WORD_INDEX` if the history has none."""
    offsets = cython.cast(cython.pointer[Offset], scanner.word_offsets.data) + NEXT_START
    last_index = scanner.history.word_index
    for word_index in range(last_index, max(last_index - native.MAX_HISTORY_WORDS, -1), -1):
        if scanner.text.codes[offsets[2 * word_index]] >= native.UPPERCASE:
            return word_index
    return native.NO_WORD_INDEX


@cython.cfunc
@cython.nogil
def _extract_history_features(scanner: cython.pointer[Scanner], features: cython.pointer[Features]) -> cython.void:
    history = cython.address(scanner.history)
    features.since_quote = _get_distance_bucket(scanner, history.quote_index)
    features.since_capital = _get_distance_bucket(scanner, _find_last_capital(scanner))
    features.since_start = _get_distance_bucket(scanner, -1)
    features.enumeration = history.enumeration
    features.timestamp = history.is_before_timestamp
    features.since_terminators[1] = _get_distance_bucket(scanner, history.terminator_indices[1])
    for index in range(2):
        is_recent: cython.bint = history.word_index - history.terminator_indices[index] < native.MAX_HISTORY_WORDS
        first_case: cython.int = history.first_cases[index] if is_recent else native.CASE_UNKNOWN
        features.first_cases = features.first_cases * native.CASE_COUNT + first_case
    if history.word_index - history.bracket_index < native.MAX_HISTORY_WORDS:
        features.bracket = 1 + history.bracket_char % (native.BRACKET_BUCKETS - 1)


@cython.cfunc
@cython.nogil
def _extract_line_features(
    scanner: cython.pointer[Scanner], line_end: Py_ssize_t, features: cython.pointer[Features]
) -> cython.void:
    """Encode the line's length and its difference from the previous line's. Hard-wrapped lines have similar lengths."""
    newline_offset: Py_ssize_t = scanner.history.newline_offsets[0]
    length: Py_ssize_t = min(line_end - newline_offset, native.MAX_LINE_LENGTH)
    previous_length: Py_ssize_t = newline_offset - scanner.history.newline_offsets[1]
    if previous_length > 1 and scanner.text.codes[newline_offset - 1] == native.SPACE:
        previous_length -= 1
    previous_length = min(previous_length, native.MAX_LINE_LENGTH)
    features.line_length = length // native.LINE_LENGTH_STEP + 1
    features.line_change = native.NO_PREVIOUS_LINE
    if previous_length > 1:
        change: Py_ssize_t = (length - previous_length + native.LINE_CHANGE_BIAS) // native.LINE_CHANGE_STEP
        features.line_change = min(max(change, native.MIN_LINE_CHANGE), native.MAX_LINE_CHANGE)


@cython.cfunc
@cython.nogil
def _extract_letter_features(
    text: cython.pointer[Text],
    word_offsets: cython.pointer[cython.const[Offset]],
    partial_lookahead: cython.bint,
    features: cython.pointer[Features],
) -> cython.void:
    """Encode the letters on both sides of the gap, which are most informative in scripts without case or spaces."""
    start: Py_ssize_t = word_offsets[PREVIOUS_START]
    end: Py_ssize_t = word_offsets[PREVIOUS_END]
    if text.codes[end - 1] != native.VERBATIM:
        letter = get_lowercase(text, end - 1)
        features.last_letter = letter % native.LETTER_BUCKETS
        features.last_letters = _hash_affix(text, start, end, 3)
        features.vowels = _may_have_vowel(text, start, end)
        features.script = (
            min(letter // native.SCRIPT_RANGE_SIZE, native.SCRIPT_COUNT - 1) if letter >= native.GREEK_START else 0
        )
    start = word_offsets[NEXT_START]
    end = word_offsets[NEXT_END]
    if text.codes[start] != native.VERBATIM:
        features.next_letter = get_lowercase(text, start) % native.LETTER_BUCKETS
        if not partial_lookahead:
            features.next_letters = _hash_affix(text, start, min(end, start + 3), 3)
            features.next_suffix = _hash_affix(text, start, end, 2)


@cython.cfunc
@cython.inline
@cython.nogil
def _extract_word_features(
    scanner: cython.pointer[Scanner],
    word_offsets: cython.pointer[cython.const[Offset]],
    index: Py_ssize_t,
    candidate: cython.pointer[Candidate],
) -> cython.void:
    """Set the shape and the lexicon features of word `index` of the five in `word_offsets`."""
    start = word_offsets[2 * index]
    end = word_offsets[2 * index + 1]
    key = compute_word_key(scanner.text, scanner.model, start, end) if start < end else _PADDING_KEY
    entry = find_slot(scanner.model, key)
    candidate.features.shapes[index] = _compute_shape(scanner.text, start, end)
    candidate.features.groups[index] = entry.group
    candidate.features.languages[index] = entry.language
    if index:
        candidate.features.usages[index - 1] = entry.usage
        candidate.word_rows[index - 1] = entry.row
        candidate.keys[index - 1] = key


@cython.cfunc
@cython.nogil
def extract_core_features(
    scanner: cython.pointer[Scanner],
    word_offsets: cython.pointer[cython.const[Offset]],
    gap: cython.pointer[Gap],
    partial_lookahead: cython.bint,
    candidate: cython.pointer[Candidate],
) -> cython.void:
    """Reset `candidate`, and set the features that the prefilter reads: mostly those of the two words next to `gap`.

    `gap` follows the third of the five words in `word_offsets`. With `partial_lookahead`, only the first character
    after it is used.
    """
    text = scanner.text
    features = cython.address(candidate.features)
    memset(candidate, 0, cython.sizeof(Candidate))
    candidate.end = word_offsets[PREVIOUS_END] + gap.boundary_index
    features.terminator_type = gap.terminator_type
    features.spacing = gap.spacing
    features.opening_code = gap.opening_code
    _extract_word_features(scanner, word_offsets, 2, candidate)
    features.punctuation[1] = _encode_punctuation(text, word_offsets + 2)
    if not partial_lookahead:
        _extract_word_features(scanner, word_offsets, 3, candidate)
        features.punctuation[2] = _encode_punctuation(text, word_offsets + NEXT_START)
    features.since_bracket = _get_distance_bucket(scanner, scanner.history.bracket_index)
    features.since_terminators[0] = _get_distance_bucket(scanner, scanner.history.terminator_indices[0])
    if gap.has_line_break:
        _extract_line_features(scanner, word_offsets[PREVIOUS_END], features)


@cython.cfunc
@cython.nogil
def extract_remaining_features(
    scanner: cython.pointer[Scanner],
    word_offsets: cython.pointer[cython.const[Offset]],
    gap: cython.pointer[Gap],
    partial_lookahead: cython.bint,
    candidate: cython.pointer[Candidate],
) -> cython.void:
    """Complete `candidate` after a call of `extract_core_features` with the same arguments."""
    text = scanner.text
    features = cython.address(candidate.features)
    if gap.terminator_index >= 0:
        terminator_char = get_lowercase(text, word_offsets[PREVIOUS_END] + gap.terminator_index)
        features.terminator_char = terminator_char % native.TERMINATOR_BUCKETS
    _extract_word_features(scanner, word_offsets, 0, candidate)
    _extract_word_features(scanner, word_offsets, 1, candidate)
    features.punctuation[0] = _encode_punctuation(text, word_offsets)
    if partial_lookahead:
        features.partial_lookahead = 1 + _INITIAL_CLASS[text.codes[word_offsets[NEXT_START]]]
    else:
        _extract_word_features(scanner, word_offsets, 4, candidate)
        if word_offsets[native.LAST_START] < word_offsets[native.LAST_END]:
            features.punctuation[3] = _get_first_punctuation_group(text, word_offsets[native.LAST_END])
        else:
            features.punctuation[3] = _PUNCTUATION_GROUP[native.CLOSE_PAREN]
    _extract_history_features(scanner, features)
    _extract_letter_features(text, word_offsets, partial_lookahead, features)
