# The constants, structs and inline functions that the kernel's modules share.

from cpython.object cimport PyTypeObject
from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy

cdef extern from "Python.h":
    const bint PY_BIG_ENDIAN
    object PyType_GenericAlloc(PyTypeObject* object_type, Py_ssize_t item_count)
    void PyObject_GC_UnTrack(void* instance)

    ctypedef struct PyTupleObject:
        Py_hash_t ob_hash

# Character codes. Those below SYMBOL_COUNT follow the order of `_SYMBOL_CLASSES` in alphabet.py. Stored weights depend
# on all of these values.
cdef enum:
    SPACE, NEWLINE, PERIOD, EXCLAMATION, QUESTION, ELLIPSIS, COLON, WIDE_PERIOD, WIDE_EXCLAMATION, CLOSE_SQUARE, EMOJI
    COMMA, SEMICOLON, QUOTE, APOSTROPHE, OPEN_QUOTE, CLOSE_QUOTE, OPEN_SINGLE, CLOSE_SINGLE, OPEN_ANGLE, CLOSE_ANGLE
    OPEN_PAREN, CLOSE_PAREN, OPEN_SQUARE, HYPHEN, DASH
    ASTERISK, SLASH, SECTION, BULLET, GREATER, LESS, ANNOTATION, WIDE_COMMA, BACKTICK, CURRENCY, EQUALS, INVERTED, AT
    AMPERSAND, PERCENT, PIPE, OTHER
    SYMBOL_COUNT
    # Masked markup. Closing markup attaches to the preceding word, and opening markup to the following word. A
    # block-level tag also forces a boundary.
    CLOSING_MARKUP, OPENING_MARKUP, CLOSING_BLOCK_TAG, OPENING_BLOCK_TAG
    # Codes from MIN_WORD_CODE upward are word characters. UPPERCASE is a flag bit.
    MIN_WORD_CODE = 48, PAD = 48, DIGIT, HAN, KANA, QUOTATIVE, HANGUL, ARABIC, INDIC, CASELESS, LATIN
    CYRILLIC = 83, OTHER_CASED = 115, VERBATIM = 127, UPPERCASE = 128

# An alphabet entry holds the code (bits 0 to 7), these flags, and 16 bits of the lowercase code point.
cdef enum:
    INITIALIZED = 0x100, HAS_MARKUP = 0x200, HAS_CARRIAGE_RETURN = 0x400, HAS_THAI = 0x800, HAS_BACKTICK = 0x1000
    # Set for a letter whose code also represents other letters.
    HAS_SHARED_CODE = 0x2000

cdef enum:
    MAX_ASCII = 127, GREEK_START = 0x370, GREEK_END = 0x400
    # A script is approximated by a range of this many code points.
    SCRIPT_RANGE_SIZE = 128, THAI_RANGE = 0x1C

# Block kinds. The first seven match records.KINDS. The last two are prose whose last line proved to be a setext heading
# or a table header.
cdef enum:
    PROSE, HEADING, CODE, MATH, TABLE, RULE, MARKUP, SETEXT_HEADING, TABLE_HEADER

cdef enum:
    # No feature depends on more than MAX_HISTORY_WORDS preceding words, or on more than two lines of MAX_LINE_LENGTH.
    MAX_HISTORY_WORDS = 40, MAX_LINE_LENGTH = 128
    # The maximum number of characters in a code span, a link or a table header.
    MAX_INLINE_LENGTH = 1000
    MAX_FOOTNOTE_LABEL_LENGTH = 40
    MAX_CONTAINER_DEPTH = 32
    # Features cover a window of WINDOW_WORD_COUNT words, of which the last CONTEXT_WORD_COUNT have embeddings.
    WINDOW_WORD_COUNT = 5, CONTEXT_WORD_COUNT = 4
    # A sentence goes to the tagger if it has MIN_UNPUNCTUATED_RUN consecutive words without punctuation. The minimum is
    # lower for a paragraph without any punctuation, and lower again if that paragraph is also lowercase.
    MIN_UNPUNCTUATED_RUN = 80, MIN_UNPUNCTUATED_WORDS = 48, MIN_LOWERCASE_WORDS = 18
    # The word index of an event that has not occurred. It is beyond the history of every word.
    NO_WORD_INDEX = -80
    # A period after a shorter word may mark an abbreviation, so it goes to the classifier.
    MIN_CAPITALIZED_WORD_LENGTH = 6, MIN_LOWERCASE_WORD_LENGTH = 4, MIN_WORD_LENGTH_BEFORE_FREQUENT_START = 3
    # A timestamp starts with the three numbers of a date, and the hour.
    TIMESTAMP_FIELD_COUNT = 4

cdef enum:
    HIDDEN_UNITS = 32, PREFILTER_HIDDEN_UNITS = 16, PREFILTER_FEATURE_COUNT = 16
    # The Bloom filter has many blocks for HINT_SENTENCE_START, and then a few, which stay cached, for the rare hints.
    BLOOM_INDEX_BITS = 13, RARE_BLOOM_INDEX_BITS = 9, BLOOM_PATTERN_COUNT = 256
    GAP_CACHE_BITS = 8

cdef enum:
    # Words are indexed in chunks, within which an index or a count fits in one byte.
    SCAN_CHUNK_SIZE = 240
    # The number of codes in a 64-bit integer, and in a 128-bit vector register.
    GROUP_SIZE = 8, VECTOR_SIZE = 16

# Limits of the structure parser.
cdef enum:
    # The maximum distance from a sentence terminator to a closing delimiter, in prose and in code.
    MAX_PROSE_CLOSER_DISTANCE = 24, MAX_CODE_CLOSER_DISTANCE = 250
    # Maximum lengths, in characters.
    MAX_LISTED_WORD_LENGTH = 13, MAX_FRONT_MATTER_LENGTH = 20000, MAX_BOLD_HEADING_LENGTH = 100
    MAX_MARKER_DIGITS = 3, MAX_SUBSECTION_DIGITS = 2, MAX_SECTION_NUMBER_LENGTH = 15, MAX_ROMAN_NUMERAL_LENGTH = 4
    # An indented line is classified from at most this many characters. It is prose if it has this many words without
    # code syntax, and fewer words suffice after a capital or a list marker.
    MAX_PROSE_PROBE_LENGTH = 120, MIN_PROSE_WORDS = 9, MIN_CAPITALIZED_PROSE_WORDS = 6
    # CommonMark's limits: the indentation of a code block, the width of a tab, and the lengths of some markers.
    CODE_INDENT = 4, TAB_WIDTH = 4, MAX_ORDERED_LIST_DIGITS = 9, MAX_HEADING_LEVEL = 6, MIN_FENCE_LENGTH = 3
    # For a fence at the end of a line of prose: the length of its info string, and how far back another fence counts.
    MAX_INFO_STRING_LENGTH = 20, MAX_FENCE_LOOKBEHIND = 200
    MAX_CONTINUATION_WORD_LENGTH = 9
    # Limits of inline markup, in characters.
    MAX_EMPHASIS_RUN = 3, MAX_EMPHASIS_LENGTH = 200, MAX_BACKTICK_RUN = 8, MAX_LINK_LABEL_LENGTH = 100
    MAX_RAW_HTML_LENGTH = 100000, MIN_ENTITY_LENGTH = 3, MAX_ENTITY_LENGTH = 9
    MAX_URL_PAREN_DEPTH = 5

# Indices into `word_offsets`, which holds the start and end offsets of the five words around a gap: three before it and
# two after it.
cdef enum:
    PREVIOUS_START = 4, PREVIOUS_END, NEXT_START, NEXT_END, LAST_START, LAST_END

# Lexicon hint flags.
cdef enum:
    # A boundary without punctuation is possible before this word.
    HINT_SENTENCE_START = 1
    # A boundary without punctuation is possible after this word.
    HINT_SENTENCE_END = 2
    # A period after this word always goes to the classifier.
    HINT_AMBIGUOUS = 4
    # The word starts so many sentences that more of the periods before it can skip the classifier.
    HINT_FREQUENT_START = 8

# When a gap is a boundary candidate.
cdef enum:
    NEVER, IF_LIKELY, ALWAYS

ctypedef int16_t HiddenLayer[HIDDEN_UNITS]
# This has room for one table row per feature and context word, and a sentinel.
ctypedef int RowIndices[64]
ctypedef uint8_t ChunkFlags[SCAN_CHUNK_SIZE + VECTOR_SIZE]
# An offset in a text, or a word index. With 32 bits, a vector register holds four.
ctypedef int32_t Offset

cdef struct Text:
    const void* data
    int char_width
    # A read at or beyond `limit` sets `reached_limit`, which tells a stream that the result may change with more input.
    Py_ssize_t limit
    bint reached_limit
    uint32_t flags
    const uint32_t* alphabet
    # Each buffer has one byte per character: its code, whether a boundary before it is forbidden, and temporary storage
    # for markup flags or the unmasked codes of a gap.
    uint8_t* codes
    uint8_t* protected_mask
    uint8_t* scratch

cdef struct Block:
    int kind
    Py_ssize_t start, end
    # `content_start` is the end of the list marker, if there is one.
    Py_ssize_t content_start, last_line_start, underline_start, underline_end

# The open CommonMark leaf block. The last three consume their lines verbatim.
cdef enum:
    IN_NO_LEAF, IN_PARAGRAPH, IN_TABLE, IN_FENCE, IN_INDENTED_CODE, IN_HTML

cdef struct Line:
    # `start` is the offset of the first non-whitespace character. `offset` and `column` locate the next one to parse.
    # `container_columns` is the number of columns that the line's containers consumed.
    Py_ssize_t start, offset, column, container_columns
    int matched_depth
    bint opens_list_item

cdef struct Parser:
    Py_ssize_t offset
    bint has_started, is_mid_line, is_line_incomplete, is_empty_item
    # The stack of open containers: 0 for a block quote, or the content indentation of a list item.
    int depth
    uint8_t containers[MAX_CONTAINER_DEPTH]
    int leaf
    Py_UCS4 fence_char
    Py_ssize_t fence_length
    const char* html_terminator
    # The block that the next line may extend, and the blocks that the last line closed.
    bint has_open_block
    Block block
    int closed_count
    Block closed_blocks[3]

# Terminator types, in order of precedence. Stored weights depend on these values.
cdef enum:
    END_WIDE_PERIOD, END_WIDE_EXCLAMATION, END_EMPHATIC, END_QUESTION, END_EXCLAMATION
    END_FOUR_PERIODS, END_SPACED_PERIODS, END_THREE_PERIODS, END_TWO_PERIODS, END_PERIOD, END_EMOTICON
    END_COLON, END_SEMICOLON, END_COMMA, END_SQUARE_BRACKET, END_PAREN, END_DASH, END_QUOTE, END_OTHER, END_NONE

# Types of the punctuation adjacent to a terminator, in order of precedence.
cdef enum:
    ADJACENT_SEPARATOR, ADJACENT_EMOTICON, ADJACENT_BRACKET, ADJACENT_QUOTE, ADJACENT_OTHER, ADJACENT_SPACE
    ADJACENT_NONE, ADJACENT_TYPE_COUNT

# Types of the whitespace after a boundary.
cdef enum:
    SPACING_NONE, SPACING_INLINE, SPACING_LINE_BREAK, SPACING_INDENTED_LINE, SPACING_TYPE_COUNT

cdef struct CodeSlice:
    const uint8_t* codes
    Py_ssize_t length

# The properties of a gap that depend only on its codes.
cdef struct Gap:
    # Identifies the codes, if the gap is cached.
    uint64_t key
    # Indices within the gap: at which a sentence would end, and of the first terminator or -1.
    Offset boundary_index, terminator_index
    uint8_t candidacy, terminator_type, spacing, opening_code
    # `has_terminator` includes line breaks. `has_tracked_punctuation` is true for a parenthesis, quote or semicolon.
    uint8_t has_terminator, has_line_break, has_block_tag, has_tracked_punctuation, is_period_and_space

cdef struct LexiconEntry:
    uint64_t key
    uint16_t row
    uint8_t group, hint, language, usage

# Feature cardinalities.
cdef enum:
    PUNCTUATION_GROUP_COUNT = 16, LANGUAGE_COUNT = 40, USAGE_COUNT = 64, LETTER_BUCKETS = 1021, AFFIX_BITS = 12
    SCRIPT_COUNT = 64, TERMINATOR_BUCKETS = 127, BRACKET_BUCKETS = 32

cdef enum:
    # A word shape combines the class of the first character, two flags and the length.
    INITIAL_CLASS_COUNT = 11, MAX_SHAPE_LENGTH = 8
    SHAPE_ENDS_IN_DIGIT = 1, SHAPE_HAS_INNER_CAPITAL = 2, SHAPE_FLAG_COUNT = 4
    WORD_GROUP_COUNT = 30
    # The bucket widths of line lengths, and of differences between line lengths.
    LINE_LENGTH_STEP = 4, LINE_CHANGE_STEP = 5, LINE_CHANGE_BIAS = 50
    NO_PREVIOUS_LINE = 1, MIN_LINE_CHANGE = 2, MAX_LINE_CHANGE = 18, LINE_CHANGE_COUNT = 20

# The case of the first word after a terminator.
cdef enum:
    CASE_UNKNOWN, CASE_UPPER, CASE_LOWER, CASE_NONE, CASE_COUNT

# Each field selects one row of the weight table. Arrays are indexed by word: the third is the word before the gap.
# Stored weights depend on the field order, so new fields must be appended.
cdef struct Features:
    int terminator_type, spacing, opening_code
    int shapes[5]
    int groups[5]
    int punctuation[4]
    int since_terminators[2]
    int since_bracket, since_quote, since_capital
    int line_length, line_change
    int languages[5]
    int usages[4]
    int last_letter, last_letters, next_letter, next_letters, next_suffix
    int vowels, script, terminator_char, bracket, first_cases, since_start, enumeration, partial_lookahead, timestamp

cdef struct Candidate:
    Py_ssize_t end
    uint64_t keys[CONTEXT_WORD_COUNT]
    Features features
    int word_rows[CONTEXT_WORD_COUNT]
    int is_unambiguous

# A smaller network over a subset of the features. Its table has the same row order as the classifier's.
cdef struct Prefilter:
    # NULL if the model has no prefilter.
    const int16_t* table
    int16_t output[PREFILTER_HIDDEN_UNITS]
    int feature_indices[PREFILTER_FEATURE_COUNT]
    # A logit above this magnitude decides the candidate.
    int threshold

cdef struct Model:
    # 1 for weights of format 1, which predate unambiguous periods, partial lookahead and hashing of shared codes.
    int edition
    const int16_t* table
    int32_t output[HIDDEN_UNITS]
    Features feature_offsets
    int first_word_row
    Prefilter prefilter
    LexiconEntry* slots
    int slot_bits
    uint64_t bloom_filter[(1 << BLOOM_INDEX_BITS) + (1 << RARE_BLOOM_INDEX_BITS)]
    uint64_t bloom_patterns[BLOOM_PATTERN_COUNT]

# The position of a gap relative to the markers of an inline numbered list.
cdef enum:
    NO_MARKER, BEFORE_NEXT_MARKER, AFTER_NEXT_MARKER, AFTER_FIRST_MARKER

# The scanner's state for the preceding text. Arrays hold the most recent value first.
cdef struct ScanHistory:
    # Word indices: of the word before the current gap, and of the last occurrence of each event.
    Py_ssize_t word_index, bracket_index, quote_index, marker_index
    Py_ssize_t terminator_indices[2]
    Py_ssize_t newline_offsets[2]
    int first_cases[2]
    int bracket_char, marker_value, enumeration
    bint is_before_timestamp

cdef struct Unit:
    Py_ssize_t start, end
    int kind
    bint is_unpunctuated

cdef struct Array:
    void* data
    Py_ssize_t count, capacity
    bint allocation_failed

cdef struct Scanner:
    Text* text
    const Model* model
    # The current sentence starts at the offset `start` and the word `first_word_index`. A boundary must be greater than
    # `content_start` and at most `max_boundary_offset`.
    Py_ssize_t start, first_word_index, content_start, max_boundary_offset
    # `is_incomplete` means that more input may extend the current paragraph.
    bint is_incomplete, is_eager, force_partial_lookahead
    ScanHistory history
    # The current paragraph, as indexed by `words.index_words`.
    Array word_offsets, marked_gaps
    # A direct-mapped cache of short gaps, and the last gap that was too long for it.
    Gap gap_cache[1 << GAP_CACHE_BITS]
    Gap long_gap
    Array* units
    # If not NULL, candidates are collected here for training and are not classified.
    Array* candidates

cdef inline Py_UCS4 get_char(Text* text, Py_ssize_t offset) noexcept nogil:
    """Return the character at `offset`, or a newline at or beyond `text.limit`."""
    if offset >= text.limit:
        text.reached_limit = True
        return u"\n"
    if text.char_width == 1:
        return (<const uint8_t*>text.data)[offset]
    return (<const uint16_t*>text.data)[offset] if text.char_width == 2 else (<const uint32_t*>text.data)[offset]

cdef inline int get_code(Text* text, Py_ssize_t offset) noexcept nogil:
    """Return the original code of the character at `offset`, even if `text.codes` is masked there."""
    return text.alphabet[<uint32_t>get_char(text, offset)] & 0xFF

cdef inline int get_lowercase(Text* text, Py_ssize_t offset) noexcept nogil:
    """Return the low 16 bits of the lowercase code point at `offset`."""
    return text.alphabet[<uint32_t>get_char(text, offset)] >> 16

cdef inline uint64_t convert_byte_order(uint64_t value) noexcept nogil:
    """Convert `value` between the machine's byte order and little-endian."""
    cdef uint64_t swapped = 0
    cdef int index
    if not PY_BIG_ENDIAN:
        return value
    for index in range(GROUP_SIZE):
        swapped = swapped << 8 | value >> 8 * index & 0xFF
    return swapped

cdef inline uint64_t load_uint64(const uint8_t* codes) noexcept nogil:
    """Return eight `codes` as a little-endian integer. Compilers reduce this to one load."""
    cdef uint64_t value
    memcpy(&value, codes, sizeof(value))
    return convert_byte_order(value)

cdef inline void store_uint64(uint8_t* codes, uint64_t value) noexcept nogil:
    """Write `value` to eight `codes`, in little-endian order. Compilers reduce this to one store."""
    value = convert_byte_order(value)
    memcpy(codes, &value, sizeof(value))

cdef inline bint reserve_items(Array* array, Py_ssize_t count, size_t item_size) noexcept nogil:
    """Ensure that `array` has capacity for `count` more items. Return False if allocation fails."""
    cdef Py_ssize_t capacity = 2 * (array.count + count)
    cdef void* data
    if array.count + count > array.capacity:
        data = realloc(array.data, capacity * item_size)
        if not data:
            array.allocation_failed = True
            return False
        array.data = data
        array.capacity = capacity
    return True

cdef inline void* append_item(Array* array, size_t item_size) noexcept nogil:
    """Append an uninitialized item to `array` and return its address, or NULL if allocation fails."""
    if not reserve_items(array, 1, item_size):
        return NULL
    array.count += 1
    return <char*>array.data + (array.count - 1) * item_size

cdef inline bint is_boundary_allowed(Scanner* scanner, Py_ssize_t offset) noexcept nogil:
    if scanner.text.flags & HAS_MARKUP and scanner.text.protected_mask[offset]:
        return False
    return scanner.content_start < offset <= scanner.max_boundary_offset

cdef inline bint is_masked(int code) noexcept nogil:
    return CLOSING_MARKUP <= code < MIN_WORD_CODE

cdef inline Py_ssize_t skip_whitespace(Text* text, Py_ssize_t offset, Py_ssize_t end) noexcept nogil:
    while offset < end and get_code(text, offset) <= NEWLINE:
        offset += 1
    return offset

cdef inline Py_ssize_t trim_whitespace(Text* text, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    while end > start and get_code(text, end - 1) <= NEWLINE:
        end -= 1
    return end
