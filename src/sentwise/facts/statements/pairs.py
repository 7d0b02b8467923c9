"""Recognition of a key with its value, or a term with its description, in one sentence."""

import re
from typing import NamedTuple

from sentwise.facts.statements.goals import has_main_verb
from sentwise.facts.statements.mapped_text import MappedText, concatenate_texts, get_enclosing_span
from sentwise.facts.statements.records import Statement, StatementKind
from sentwise.facts.statements.scope import Scope

ADMONITION_TITLE = re.compile(
    r"(?i)[\Wℹ]*(?:notes?|n\.?b|tip|hint|warning|caution|danger|important|attention|notice|see also|see|info|todo|"
    r"(?:for )?examples?|e\.g|remember|caveat|q|a|question|answer|step \d+|please note|beware)\W*"
)
# The properties that a reference lists for a term. They may follow its description on the same line.
PROPERTY_KEY = re.compile(r"(?:Default(?: value)?|Type|Required|Returns|Since|(?:Allowed |Valid )?[Vv]alues): ")
_SEPARATOR = re.compile(r"(?: ?: | [-–—]{1,2} |—|(?<=`) (?=[A-Z][a-z]+ |[{<]))")
_CODE_KEY = re.compile(r"`+(?:(?:, | or | \| | / |/| and | )`+)*(?: \([^()]{1,60}\))?")
_EMPHASIZED_START = re.compile(r"\*\*|__|<(?:b|strong)>")
_CLAUSE_WORD = re.compile(r"(?i)\b(?:you|we|i|it|they|this|these|following|if|when|because|here|there)\b|[;?!]\s|^to ")
_MAX_KEY_LENGTH = 120
_MAX_KEY_WORD_COUNT = 14
_MAX_UNMARKED_TERM_WORD_COUNT = 4
_MIN_DESCRIPTION_WORD_COUNT = 5
_LITERAL_VALUE = re.compile(r"[`$€£<>~+\d\"'/-]|(?i:true|false|none|null|yes|no|up to|at least|at most|about)\b")


class Pair(NamedTuple):
    """A key and its value, or a term and its description."""

    key: MappedText
    value: MappedText


def find_pair(sentence: MappedText, source: str, *, is_list_item: bool) -> Pair | None:
    """Return the pair in `sentence`, which starts a line and has the markup `source`, or None.

    Outside a list, a key needs emphasis or code formatting unless the line has no final period.
    """
    masked = sentence.mask_code()
    separator = _SEPARATOR.search(masked, 1, _MAX_KEY_LENGTH)
    if separator is None or masked.endswith(("?", ":")):
        return None
    key = masked[: separator.start()]
    is_code = bool(_CODE_KEY.fullmatch(key))
    if not is_code:
        is_marked = bool(_EMPHASIZED_START.match(source))
        is_sentence = masked.endswith(".")
        max_word_count = _MAX_UNMARKED_TERM_WORD_COUNT if is_sentence and not is_marked else _MAX_KEY_WORD_COUNT
        if (
            not separator[0].strip()
            or not (is_list_item or is_marked or (":" in separator[0] and not is_sentence))
            or len(key.split()) > max_word_count
            or key.count("(") != key.count(")")
            or ADMONITION_TITLE.fullmatch(key)
            or _CLAUSE_WORD.search(key)
            or (", " in key and not masked[separator.end() :][:1].isdigit())
            or has_main_verb(key)
        ):
            return None
    pair = Pair(sentence.slice_text(0, separator.start()), sentence.slice_text(separator.end()))
    return pair if pair.key.segments and pair.value.segments else None


def build_pair_statement(pair: Pair, scope: Scope, span: tuple[int, int] | None = None) -> Statement:
    """Return a definition if the value of `pair` is a description, and otherwise a key-value statement."""
    key, value = pair
    masked_value = value.mask_code()
    is_long = len(masked_value.split()) >= _MIN_DESCRIPTION_WORD_COUNT
    is_description = not _LITERAL_VALUE.match(masked_value) and (
        is_long or (bool(key.code_spans) and " " in masked_value)
    )
    text = concatenate_texts(key, ": ", value)
    kind: StatementKind = "definition" if is_description and not PROPERTY_KEY.match(text.text) else "key_value"
    if kind == "key_value" and value.text.strip(". "):
        value = value.strip_end(".")
    return scope.build_statement(kind, span or get_enclosing_span(key, value), text, key.text, value)
