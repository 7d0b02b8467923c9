"""Resolution of a subject such as "it", "the race" or "this option", where it has exactly one possible referent."""

import re
from dataclasses import replace

from sentwise.facts.statements import Statement
from sentwise.questions.english.clauses import Clause, Referent
from sentwise.questions.english.phrases import find_base_phrase, find_head, get_token, is_plural, is_simple_noun_phrase
from sentwise.questions.english.tokens import NOMINAL_TAGS, Tag, Token, Tokens, join_tokens

_PERSON_PRONOUNS = frozenset(("he", "she", "his", "her"))
_PLURAL_PRONOUNS = frozenset(("they", "their"))
_POSSESSIVE_PRONOUNS = frozenset(("his", "her", "its", "their"))
SUBJECT_PRONOUNS = _PERSON_PRONOUNS | _PLURAL_PRONOUNS | {"it", "its"}
# The verb phrase of an "it" that refers to nothing, as in "It is possible to".
_EXPLETIVE_VERB_PHRASE = re.compile(
    r"(?:(?:is|was|[\w ]{2,12} be(?:en)?) (?:\w+ ){0,3}?(?!used|designed|intended|meant|set|equal|similar)[\w-]+ "
    r"(?:to|that|whether|for \w+ to)|(?:takes?|took|makes? sense|seems?|appears?|turns out|helps? to|is worth))\b"
)
_TERM_NOUNS = frozenset(
    "option setting command subcommand flag parameter argument function method property variable attribute field "
    "directive class module rule hook event".split()
)
_IDENTIFIER = re.compile(r"-*[\w.:-]*(?:[_.(]|[a-z][A-Z]|^-)[\w.:()-]*")
_MAX_ANTECEDENT_TOKENS = 12
# Two sentences are adjacent if at most this many characters of whitespace and markup separate them.
_MAX_SENTENCE_GAP = 6


class PronounResolver:
    """Tracks the subjects of a section. The statements of a document must be passed in order."""

    def __init__(self) -> None:
        self._previous_end = 0
        self._previous: Clause | None = None
        self._previous_referent: Referent | None = None
        self._section: tuple[tuple[str, ...], str] | None = None
        # The name that the section's first sentence defines, and the nouns that describe it there.
        self._defined: Referent | None = None
        self._defined_nouns: set[str] = set()

    def resolve_pronouns(self, statement: Statement, clauses: list[Clause]) -> list[Clause]:
        """Return the `clauses` of `statement`, with each resolved subject replaced by its referent."""
        if statement.start - self._previous_end > _MAX_SENTENCE_GAP or not clauses:
            self._previous = None
        self._previous_end = statement.end
        section = (statement.heading_path, statement.section)
        if section != self._section:
            self._section = section
            self._record_definition(statement, clauses)
        resolved_clauses = []
        for clause in clauses:
            if "apposition" in clause.defects:
                resolved_clauses.append(clause)
            elif self._previous and (self._previous.source_subject or self._previous.subject)[0] is clause.subject[0]:
                previous = self._previous
                resolved_clauses.append(_replace_subject(clause, previous.subject, previous.referent))
                self._previous = replace(previous, predicate=[*previous.predicate, clause.verb, *clause.predicate])
            else:
                resolved = self._resolve_subject(statement, clause)
                resolved_clauses.append(resolved)
                self._previous = resolved
                is_coreferent = resolved.referent and resolved.subject is resolved.referent.tokens
                self._previous_referent = resolved.referent if is_coreferent else _create_referent(statement, clause)
        return resolved_clauses

    def _record_definition(self, statement: Statement, clauses: list[Clause]) -> None:
        """Remember the name and the nouns of an opening sentence such as "The Elm Cup is a sailing race"."""
        self._defined = None
        self._defined_nouns = set()
        if not clauses or not clauses[0].is_copular or not any(token.tag is Tag.NAME for token in clauses[0].subject):
            return
        clause = clauses[0]
        self._defined = _create_referent(statement, clause)
        start = next(
            index
            for index, token in enumerate(clause.predicate)
            if token.tag is Tag.DETERMINER or index > 1 or index == len(clause.predicate) - 1
        )
        words = [find_head(clause.subject), find_head(clause.predicate[start:])]
        self._defined_nouns = {word.text.lower() for word in words}

    def _resolve_subject(self, statement: Statement, clause: Clause) -> Clause:
        subject = clause.subject
        pronoun = subject[0].text
        if pronoun in ("the", "this") and len(subject) == 2:
            return self._resolve_description(statement, clause)
        referent = self._previous_referent
        if pronoun not in SUBJECT_PRONOUNS or self._previous is None or referent is None or _has_local_referent(clause):
            return clause
        if pronoun == "it" and _EXPLETIVE_VERB_PHRASE.match(join_tokens([clause.verb, *clause.predicate])):
            return clause
        if not _is_only_antecedent(self._previous, pronoun, is_defined=referent == self._defined):
            return clause
        if pronoun in _POSSESSIVE_PRONOUNS:
            suffix = Token("'" if is_plural(referent.tokens) else "'s", Tag.POSSESSIVE, is_attached=True)
            return _replace_subject(clause, [*referent.tokens, suffix, *subject[1:]], referent)
        if len(subject) > 1:
            return clause
        return replace(_replace_subject(clause, referent.tokens, referent), is_about_person=pronoun in _PERSON_PRONOUNS)

    def _resolve_description(self, statement: Statement, clause: Clause) -> Clause:
        """Resolve "the race" to the name that the section defines, and "this option" to the section's term."""
        determiner, noun = clause.subject
        if self._defined and noun.tag is Tag.NOUN and noun.text in self._defined_nouns:
            return _replace_subject(clause, self._defined.tokens, self._defined)
        term = statement.section or (statement.heading_path[-1] if statement.heading_path else "")
        if determiner.text != "this" or noun.text not in _TERM_NOUNS or not _IDENTIFIER.fullmatch(term):
            return clause
        previous_tokens = [*self._previous.subject, *self._previous.predicate] if self._previous else []
        if any(token.tag is Tag.CODE and token.text != term for token in previous_tokens):
            return clause
        return _replace_subject(clause, [Token("the", Tag.DETERMINER), Token(term, Tag.CODE), noun], None)


def _create_referent(statement: Statement, clause: Clause) -> Referent | None:
    """Return the subject of `clause` as a possible referent, unless it is long, vague or not in the document."""
    subject = clause.subject
    if not is_simple_noun_phrase(subject) or len(subject) > _MAX_ANTECEDENT_TOKENS or subject[0].tag is Tag.PRONOUN:
        return None
    document_span = statement.get_document_span(subject[0].start, subject[-1].end)
    if document_span is None or any(token.tag is Tag.PREPOSITION and token.text != "of" for token in subject):
        return None
    tokens = [replace(token, start=-1, end=-1) for token in subject]
    return Referent(tuple(tokens), statement.text[subject[0].start : subject[-1].end], document_span, statement)


def _replace_subject(clause: Clause, subject: Tokens, referent: Referent | None) -> Clause:
    if subject is clause.subject:
        return clause
    defects = [*clause.defects, "resolved_pronoun"]
    return replace(clause, subject=subject, source_subject=clause.subject, referent=referent, defects=defects)


def _has_local_referent(clause: Clause) -> bool:
    """Return whether an introductory clause has a noun that the pronoun may refer to, as in "If X exists, it ..."."""
    return any(
        adverbial[0].tag is not Tag.PREPOSITION and any(token.tag in NOMINAL_TAGS for token in adverbial)
        for adverbial in clause.adverbials
    )


def _is_only_antecedent(previous: Clause, pronoun: str, *, is_defined: bool) -> bool:
    """Return whether `pronoun` agrees with the subject of `previous`, and with no rival in that clause.

    A name that the section defines has no rival but an indefinite noun phrase.
    """
    is_plural_subject = is_plural(previous.subject)
    if is_plural_subject != (pronoun in _PLURAL_PRONOUNS) or previous.is_about_person != (pronoun in _PERSON_PRONOUNS):
        return False
    if pronoun in _PERSON_PRONOUNS:
        return not _has_other_person(previous.predicate)
    if previous.is_copular:
        return True
    if is_defined:
        return not any(token.text in ("a", "an") for token in previous.predicate)
    return not _has_agreeing_phrase(previous.predicate, is_plural_subject)


def _has_other_person(predicate: Tokens) -> bool:
    """Return whether `predicate` has a name that is neither a place after a preposition nor preceded by "the"."""
    for index, token in enumerate(predicate):
        if token.tag is Tag.NAME and token.text.istitle() and get_token(predicate, index + 1).tag is not Tag.NOUN:
            start, _ = find_base_phrase(predicate, index)
            is_place = get_token(predicate, start - 1).text in ("in", "at", "from", "on")
            if predicate[start].text != "the" and not is_place:
                return True
    return False


def _has_agreeing_phrase(predicate: Tokens, is_plural_pronoun: bool) -> bool:
    for index, token in enumerate(predicate):
        is_head = token.tag in (Tag.NOUN, Tag.NAME, Tag.CODE) and find_base_phrase(predicate, index)[1] == index + 1
        if is_head and token.text != "default" and is_plural([token]) == is_plural_pronoun:
            return True
    return False
