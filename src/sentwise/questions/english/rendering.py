"""The wording of a question from a clause: inversion, the position of its adverbials, and the first person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sentwise.questions.english.clauses import Clause, Referent
from sentwise.questions.english.phrases import get_token, has_clause, is_plural
from sentwise.questions.english.tokens import FINITE_TAGS, VERB_TAGS, Tag, Token, Tokens, join_tokens
from sentwise.questions.english.verbs import VocabularyTest, apply_do_support

# Adverbs that refer to the surrounding text, or add nothing to a question.
_OMITTED_ADVERBS = frozenset(
    "also then just simply actually therefore thus additionally however already now instead similarly likewise".split()
)
_FIRST_PERSON_WORDS = {"your": "my", "yours": "mine", "yourself": "myself"}
_FIRST_PERSON_VERBS = {"are": "am", "were": "was"}
_MAX_APPENDED_ADVERBIAL_TOKENS = 10
_PERSONAL_PRONOUNS = frozenset("it its they them their he his him she her".split())
_COMMA = Token(",", Tag.COMMA, is_attached=True)


class Span(NamedTuple):
    """An answer: offsets in the statement's text."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass(slots=True)
class QuestionDraft:
    """A question before it is scored and rendered.

    Attributes:
        kind: The row's `kind`.
        wordings: The tokens of each variant of the question. The first is scored and verified for all of them.
        answer: The answer's span, the referent of the subject, or "Yes" or "No".
        clause: The clause that it asks about.
        defects: The names of its defects, in addition to those of `clause`.
        salience: The probability that a human question has this answer, or None for an answer found by rule.
    """

    kind: str
    wordings: list[Tokens]
    answer: Span | Referent | str
    clause: Clause
    defects: list[str] = field(default_factory=list)
    salience: float | None = None

    def get_asked_subject(self) -> Tokens:
        """Return the subject that the question names. For "What happens if", it is the start of the condition."""
        question = self.wordings[0]
        asks_for_consequence = self.kind == "condition" and get_token(question, 1).text == "happens"
        return question[3:5] if asks_for_consequence else self.clause.subject


def get_span(tokens: Tokens) -> Span:
    """Return the span from the first to the last of `tokens`."""
    return Span(tokens[0].start, tokens[-1].end)


def find_token_indices(tokens: Tokens, span: Span) -> list[int]:
    """Return the indices of the `tokens` that overlap `span`."""
    start, end = span
    return [index for index, token in enumerate(tokens) if token.start < end and token.end > start]


def create_words(text: str, tag: Tag = Tag.ADVERB) -> list[Token]:
    """Return tokens for added words, such as a question word."""
    return [Token(word, tag) for word in text.split()]


def remove_connective_adverbs(tokens: Tokens) -> list[Token]:
    """Return `tokens` without adverbs such as "also" in the verb group at their start."""
    for index, token in enumerate(tokens):
        if token.tag not in VERB_TAGS and token.tag not in (Tag.ADVERB, Tag.NEGATION):
            break
        if token.text in _OMITTED_ADVERBS and get_token(tokens, index + 1).text not in ("of", "as", "like"):
            return [*tokens[:index], *remove_connective_adverbs(tokens[index + 1 :])]
    return list(tokens)


def invert_clause(clause: Clause, predicate: Tokens, is_in_vocabulary: VocabularyTest) -> list[Token]:
    """Return the auxiliary, the subject and the verb of `clause`, followed by `predicate`."""
    subject = [replace(clause.subject[0], is_attached=False), *clause.subject[1:]]
    if clause.verb.tag is Tag.AUXILIARY:
        return [clause.verb, *subject, *remove_connective_adverbs([*clause.adverbs, *predicate])]
    auxiliary, base_form = apply_do_support(clause.verb.text, is_in_vocabulary, is_singular=not is_plural(subject))
    verb = replace(clause.verb, text=base_form, tag=Tag.BARE_VERB)
    return [Token(auxiliary, Tag.AUXILIARY), *subject, *remove_connective_adverbs([*clause.adverbs, verb, *predicate])]


def attach_adverbials(question: Tokens, adverbials: Sequence[Tokens]) -> list[Tokens]:
    """Return the variants of `question` with `adverbials`: after it where that is unambiguous, and before it."""
    if not adverbials:
        return [question]
    fronted = [token for adverbial in adverbials for token in (*adverbial, _COMMA)]
    variants: list[Tokens] = [[*fronted, *question]]
    [adverbial, *others] = adverbials
    can_append = (
        not others
        and adverbial[0].tag in (Tag.PREPOSITION, Tag.SUBORDINATOR)
        and len(adverbial) <= _MAX_APPENDED_ADVERBIAL_TOKENS
        and (question[-1].tag is not Tag.PREPOSITION or adverbial[0].tag is Tag.SUBORDINATOR)
        and not has_clause([token for token in question if token.tag not in FINITE_TAGS])
        and not any(token.tag is Tag.COMMA or token.text in _PERSONAL_PRONOUNS for token in question)
        and not any(token.tag is Tag.COMMA for token in adverbial)
    )
    return [[*question, *adverbial], *variants] if can_append else variants


def render_question(tokens: Tokens) -> str:
    """Return the text of a question, with "you" replaced by the first person."""
    words = _inflect_pronouns(tokens)
    while words[-1].tag is Tag.COMMA:
        words.pop()
    text = join_tokens(words).replace(" can not ", " cannot ")
    return f"{text}?" if words[0].tag in (Tag.NAME, Tag.CODE) else f"{text[0].upper()}{text[1:]}?"


def _inflect_pronouns(tokens: Tokens) -> list[Token]:
    words = list(tokens)
    for index, token in enumerate(tokens):
        if token.text in _FIRST_PERSON_WORDS:
            words[index] = replace(token, text=_FIRST_PERSON_WORDS[token.text])
        elif token.text == "who" and token.start < 0 and get_token(tokens, index - 1).tag is Tag.PREPOSITION:
            words[index] = replace(token, text="whom")
        elif token.text == "you":
            verb_index = _find_verb_of_subject(tokens, index)
            words[index] = replace(token, text="me" if verb_index is None else "I")
            if verb_index is not None and (verb := _FIRST_PERSON_VERBS.get(tokens[verb_index].text)):
                words[verb_index] = replace(tokens[verb_index], text=verb)
    return words


def _find_verb_of_subject(tokens: Tokens, index: int) -> int | None:
    """Return the index of the verb whose subject is the pronoun `tokens[index]`, or None if it is an object."""
    previous = get_token(tokens, index - 1)
    if previous.tag is Tag.AUXILIARY:
        return index - 1
    verb_index = index + 1
    while get_token(tokens, verb_index).tag in (Tag.ADVERB, Tag.NEGATION):
        verb_index += 1
    is_object_position = previous.tag in VERB_TAGS or previous.tag is Tag.PREPOSITION
    if get_token(tokens, verb_index).tag in FINITE_TAGS and not previous.text.startswith(("let", "help")):
        return verb_index
    return None if is_object_position else min(verb_index, len(tokens) - 1)
