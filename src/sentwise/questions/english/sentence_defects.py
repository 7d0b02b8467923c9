"""The defects that all questions on a sentence share: it belongs to an example, gives an opinion, or is a pointer."""

import re

from sentwise.facts.statements import Statement
from sentwise.facts.statements.sections import is_identifier
from sentwise.questions.english.tokens import VERB_TAGS, Tag, Tokens
from sentwise.questions.structure.wording import is_in_illustrative_section

_DEFECT_BY_WORD = {
    word: defect
    for defect, words in {
        "opinion": "very really quite fairly pretty rather extremely perfectly obviously easy easily easier simple "
        "simpler good better best great nice bad hard difficult tricky helpful useful powerful important interesting "
        "popular valuable convenient convenience straightforward fine huge significant",
        "transient": "now currently today upcoming recently future soon originally previously historically eventually",
        "cross_reference": "see refer consult information documentation docs details manual specification overview "
        "described describes discussed explained explains explanation",
        "narration": "we us our let I",
    }.items()
    for word in words.split()
}
_SEQUENCE_OPENING = re.compile(
    r"(?:Then|Now|Next|First|Second|Third|Finally|So|Thus|Hence|Therefore|But|And|Instead|Otherwise|Here|Again"
    r"|Of course|As a result|On the other hand|In other words|Notice)\b"
)
# A condition whose subject is the option that the section describes.
_ELLIPTICAL_CONDITION = re.compile(
    r"(?:If|When) (?:not )?(?:[Tt]rue|[Ff]alse|(?:un)?set|enabled|disabled|specified|given|omitted|run|found)\b"
)
_PLACEHOLDER = re.compile(r"(?i:foo(?![dlt])|\b(?:baz|hello)\b|(?<!for )example)|\bmy[_A-Z-]|\b[Ll]ines? \d")
_SENTENCE_ENDING = re.compile(r"[.!][\"”')]*\Z")
# A sentence that ends in one of these with no period continues in a code block or a list.
_OPEN_ENDING_TAGS = VERB_TAGS | {Tag.PREPOSITION}
_MAX_SENTENCE_WORDS = 38


def list_sentence_defects(statement: Statement, tokens: Tokens) -> list[str]:
    """Return the names of the defects of `statement`, a sentence with the tokens `tokens`."""
    text = statement.text
    defects = [_DEFECT_BY_WORD[token.text] for token in tokens if token.text in _DEFECT_BY_WORD]
    if " recommend " in text:
        defects = [defect for defect in defects if defect != "narration"]
    if tokens and tokens[-1].tag in _OPEN_ENDING_TAGS and not _SENTENCE_ENDING.search(text):
        defects.append("fragment")
    if text.count(" ") >= _MAX_SENTENCE_WORDS:
        defects.append("long_sentence")
    if _SEQUENCE_OPENING.match(text):
        defects.append("continuation")
    names_term = statement.term or any(map(is_identifier, statement.heading_path[-1:]))
    if _ELLIPTICAL_CONDITION.match(text) and (not names_term or "(" in statement.term):
        defects.append("anaphor")
    if _PLACEHOLDER.search(text):
        defects.append("placeholder")
    if is_in_illustrative_section(statement):
        defects.append("illustrative_section")
    return defects
