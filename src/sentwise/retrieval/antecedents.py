"""Resolution of what a sentence refers to with a pronoun, or with a phrase such as "the race"."""

import re
from typing import NamedTuple

from sentwise.retrieval.database import IndexDatabase
from sentwise.retrieval.query import Query
from sentwise.retrieval.stored_records import StatementRow
from sentwise.retrieval.terms import extract_terms

# A sentence that another one depends on is at most this many statements away.
MAX_DISTANCE = 4
# A statement with fewer terms, such as an item of a list without markers, needs the opening of its section.
_MIN_STANDALONE_TERMS = 2
_PRONOUN = r"(?i:he|she|it|they|his|her|its|their|them|this|these|that|those|such)\b"
# A pronoun as one of the first two words, or after an introductory phrase.
_PRONOUN_START = re.compile(rf"(?:(?:[\w'’-]+ ){{0,6}}[\w'’-]+, |\w+ )?{_PRONOUN}")
# "It" does not refer to anything in "It is possible to" and "It is said that".
_REFERRING_IT = re.compile(r"It\b(?!['’]| (?:is|was) (?:\w+ ){1,2}(?:to|that)\b)")
_DEFINITE_PHRASE = re.compile(r"\b[Tt]he (?:[a-z]+-[a-z]+ )?(?P<noun>[a-z]+)\b(?![ -]of\b|[-'’])")
_WHICH_PHRASE = re.compile(r"(?i)\b(?:which|what)(?! (?:is|are|was|were|do|does|did)\b)((?: [\w'’-]+){1,3})")
# "NAME (an aside), another aside, is a CATEGORY that ..."
_DEFINITION = re.compile(
    r"(?P<name>(?:The )?(?!The )[A-Z\d][^,(]{1,80}?)(?: \([^()]{1,200}\))?(?:,.{1,200}?,['’\"”]?)? "
    r"(?:is|was|are|were|will be) (?:an?|the) (?P<category>.{1,100})"
)


class Resolution(NamedTuple):
    """A sentence and its antecedent.

    Attributes:
        text: The sentence. If `is_substituted`, the name that `antecedent` defines replaces the referring phrase.
        antecedent: The earlier statement of the section that the sentence refers to, or None.
        is_substituted: Whether `text` can be read without `antecedent`.
    """

    text: str
    antecedent: StatementRow | None = None
    is_substituted: bool = False


def resolve_reference(query: Query, row: StatementRow, database: IndexDatabase) -> Resolution:
    """Return the resolution of the prose statement `row` of `database`, as far as `query` needs it."""
    text = row.statement.text
    if row.id == row.section_id:
        return Resolution(text)
    if _PRONOUN_START.match(text):
        return _resolve_pronoun(row, database)
    [opening_row] = database.get_statements([row.section_id])
    if len(row.terms) < _MIN_STANDALONE_TERMS:
        return Resolution(text, opening_row)
    which_phrase = _WHICH_PHRASE.search(query.text)
    asked_words = which_phrase[1].lower().split() if which_phrase else []
    definition = _DEFINITION.match(opening_row.statement.text)
    defined_terms = extract_terms(f"{definition['name']} {definition['category']}") if definition else []
    for phrase in _DEFINITE_PHRASE.finditer(text):
        is_asked = phrase["noun"] in asked_words
        if definition and (is_asked or phrase.start() == 0) and set(extract_terms(phrase["noun"])) & set(defined_terms):
            return Resolution(text[: phrase.start()] + definition["name"] + text[phrase.end() :], opening_row, True)
        if is_asked:
            return Resolution(text, opening_row)
    return Resolution(text)


def _resolve_pronoun(row: StatementRow, database: IndexDatabase) -> Resolution:
    """Return `row` with the nearest earlier statement that does not start with a pronoun itself."""
    text = row.statement.text
    earlier_rows = database.get_statements(range(max(row.section_id, row.id - MAX_DISTANCE), row.id))
    named_rows = [other for other in earlier_rows if not _PRONOUN_START.match(other.statement.text)]
    antecedent = (named_rows or earlier_rows)[-1]
    definition = _DEFINITION.match(antecedent.statement.text)
    if definition and named_rows and (pronoun := _REFERRING_IT.match(text)):
        return Resolution(definition["name"] + text[pronoun.end() :], antecedent, True)
    return Resolution(text, antecedent)
