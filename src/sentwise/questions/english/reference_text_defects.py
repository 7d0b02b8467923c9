"""The defects that a question has only in a manual or a handbook, whose readers look up names, values and rules."""

from collections.abc import Iterator
from itertools import pairwise

from sentwise.questions.english.phrases import find_base_phrase
from sentwise.questions.english.rendering import QuestionDraft
from sentwise.questions.english.scoring import Register
from sentwise.questions.english.tokens import Tag, Tokens

# The nouns that classify a literal, as in "Which option ...?".
_CLASS_NOUNS = frozenset(
    "option flag switch argument parameter setting variable property attribute field key keyword directive command "
    "subcommand program script tool utility function method class module package plugin extension hook event signal "
    "header file directory path format type mode error exception operator table column view interface macro".split()
)
_LITERAL_TAGS = (Tag.CODE, Tag.NUMBER, Tag.DATE)
_MIN_ANSWER_TOKENS_BY_KIND = {"definition": 5, "purpose": 3}


def iter_reference_text_defects(
    draft: QuestionDraft, question: Tokens, answer: Tokens, register: Register
) -> Iterator[str]:
    """Yield the names of the defects of `draft`, which has the wording `question` and the answer tokens `answer`."""
    words = [token.text for token in question]
    if register is Register.TECHNICAL and not any(token.tag in _LITERAL_TAGS for token in answer):
        if draft.salience is not None:
            yield "non_literal_answer"
        if not any(token.tag in _LITERAL_TAGS for token in question):
            yield "no_literal"
        if "who" in words and any(token.tag is Tag.NAME for token in answer):
            yield "personified_name"
    if draft.kind in ("object", "preposition") and draft.clause.subject[0].text != "you":
        yield "descriptive_clause"
    if draft.answer == "Yes":
        yield "affirmation"
    if "it" in words or "them" in words:
        yield "inner_pronoun"
    if len(answer) < _MIN_ANSWER_TOKENS_BY_KIND.get(draft.kind, 0):
        yield "short_description"
    if _has_unknown_class_noun(question):
        yield "unknown_class_noun"


def _has_unknown_class_noun(question: Tokens) -> bool:
    for index, (token, next_token) in enumerate(pairwise(question)):
        if token.text == "which" and token.start < 0:
            head = question[find_base_phrase(question, index + 1)[1] - 1]
            return next_token.tag is Tag.ADJECTIVE or head.text.removesuffix("s") not in _CLASS_NOUNS
    return False
