"""Tagged tokens, which the English rules transform."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Tag(Enum):
    """A part of speech. `AUXILIARY` and `VERB` are finite, and `PARTICIPLE` includes gerunds."""

    NOUN = auto()
    NAME = auto()
    CODE = auto()
    NUMBER = auto()
    DATE = auto()
    PRONOUN = auto()
    ADJECTIVE = auto()
    DETERMINER = auto()
    POSSESSIVE = auto()
    ADVERB = auto()
    NEGATION = auto()
    PREPOSITION = auto()
    CONJUNCTION = auto()
    SUBORDINATOR = auto()
    RELATIVE = auto()
    AUXILIARY = auto()
    VERB = auto()
    BARE_VERB = auto()
    PARTICIPLE = auto()
    COMMA = auto()
    BREAK = auto()
    PARENTHETICAL = auto()
    SYMBOL = auto()

    __hash__ = object.__hash__  # Tags are looked up in sets for every token, and `Enum.__hash__` is Python code.


NOMINAL_TAGS = frozenset((Tag.NOUN, Tag.NAME, Tag.CODE, Tag.NUMBER, Tag.DATE))
FINITE_TAGS = frozenset((Tag.AUXILIARY, Tag.VERB))
VERB_TAGS = FINITE_TAGS | {Tag.BARE_VERB, Tag.PARTICIPLE}
CLAUSE_OPENER_TAGS = frozenset((Tag.SUBORDINATOR, Tag.RELATIVE))
MODALS = frozenset("can could will would may might must shall should".split())
HONORIFICS = frozenset("Mr. Mrs. Ms. Dr.".split())
NEGATIVE_DETERMINERS = frozenset(("no", "neither"))
YEAR = re.compile(r"(?:1[0-9]|20)\d\d")
COPULAS = frozenset("is are was were am".split())


@dataclass(slots=True, eq=False)
class Token:
    """A word, a punctuation mark, or an atomic phrase: inline code, a date, a short quotation or a parenthetical.

    Attributes:
        text: The text as it appears inside a question: contractions are expanded, and only names are capitalized.
        tag: The part of speech.
        start: The start offset in the statement's text, or -1 for a word that is not in it.
        end: The end offset, or -1.
        is_attached: Whether no space precedes it.
        is_main_verb: Whether the network predicts that it is the finite verb of a main clause.
    """

    text: str
    tag: Tag
    start: int = -1
    end: int = -1
    is_attached: bool = False
    is_main_verb: bool = False


type Tokens = Sequence[Token]


def join_tokens(tokens: Tokens) -> str:
    """Return the text of `tokens`."""
    return "".join([token.text if token.is_attached else f" {token.text}" for token in tokens]).lstrip()
