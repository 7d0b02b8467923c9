"""Questions whose answer is a predicate: definitions, attributes, behaviour and meanings."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.condition_questions import takes_indirect_question
from sentwise.questions.english.phrases import (
    PHRASE_START_TAGS,
    find_adjunct_start,
    find_head,
    get_token,
    is_plural,
    is_simple_noun_phrase,
)
from sentwise.questions.english.rendering import (
    QuestionDraft,
    attach_adverbials,
    create_words,
    get_span,
    remove_connective_adverbs,
)
from sentwise.questions.english.tokens import Tag, Token, Tokens, join_tokens
from sentwise.questions.english.verbs import VocabularyTest, apply_do_support, is_past_tense

_MAX_TERM_TOKENS = 5
# Verbs that state a property and not an action, so that "What does X do?" does not fit.
_STATIVE_VERBS = frozenset(
    "have support require contain include need default use accept take expect depend consist mean refer look seem "
    "exist remain become differ work come belong match apply follow appear stand represent behave act rely lack know "
    "want get receive inherit live cost weigh occur happen fail describe offer raise throw feature".split()
)
# Verbs that say what a concept is for, as opposed to one of its details.
_DEFINING_VERBS = frozenset(
    "group represent describe define provide allow let enable hold contain store identify control manage".split()
)
_PURPOSE_VERB_GROUP = re.compile(r"(?:(?:can|may) be|is|are)(?: \w+ly| also)? used (?=to |for )")
_EVALUATIVE_WORDS = frozenset(
    "part example good great important useful best same only exception "
    "feature violation problem matter mistake bug".split()
)
_SIGNAL_VERBS = ("means", "indicates", "signals")
_REFERRING_ADJECTIVES = frozenset("first second third next last separate different similar given".split())
_ATTRIBUTE_NOUNS = frozenset(
    "default value size length limit number name format type purpose goal result order syntax location path port "
    "timeout rate price cost fee deadline period range difference way behavior behaviour".split()
)
_ATTRIBUTE_MODIFIERS = frozenset("default maximum minimum recommended preferred easiest simplest best only".split())
_VALUE_START_TAGS = frozenset((Tag.CODE, Tag.NUMBER, Tag.NAME, Tag.DATE, Tag.PARENTHETICAL))
_ABBREVIATION = re.compile(r"\(([A-Z]{2,7})s?\)")


def draft_clause_questions(clause: Clause, is_in_vocabulary: VocabularyTest) -> Iterator[QuestionDraft]:
    """Yield the questions on `clause` that need no predicted answer."""
    yield from _ask_for_definition(clause)
    yield from _ask_for_attribute(clause)
    yield from _ask_for_behavior(clause, is_in_vocabulary)
    yield from _ask_for_meaning(clause)


def _is_term(subject: Tokens) -> bool:
    """Return whether `subject` names a thing or a concept, as opposed to describing one."""
    if not is_simple_noun_phrase(subject) or len(subject) > _MAX_TERM_TOKENS:
        return False
    if any(token.tag in (Tag.PREPOSITION, Tag.CONJUNCTION, Tag.POSSESSIVE, Tag.PRONOUN) for token in subject):
        return False
    if any(token.text.lower() in _REFERRING_ADJECTIVES for token in subject[:2]):
        return False
    if subject[0].text == "the":
        return find_head(subject).tag is Tag.NAME or any(token.tag is Tag.CODE for token in subject)
    return subject[0].tag is not Tag.DETERMINER or subject[0].text in ("a", "an")


def _follows_connective(clause: Clause) -> bool:
    """Return whether words such as "Note that" precede the main `clause`, which then gives a detail of its subject."""
    is_nested = "apposition" in clause.defects or "second_clause" in clause.defects
    return (clause.source_subject or clause.subject)[0].start > 0 and not clause.label and not is_nested


def _ask_for_definition(clause: Clause) -> Iterator[QuestionDraft]:
    predicate = remove_connective_adverbs(clause.predicate)
    if not clause.is_copular or clause.adverbials or not _is_term(clause.subject) or len(predicate) < 3:
        return
    is_plural_definition = clause.verb.text == "are" and find_head(predicate).tag is Tag.NOUN
    if predicate[0].text in ("a", "an", "the") or (is_plural_definition and predicate[0].tag is not Tag.DETERMINER):
        question = [*create_words("who" if clause.is_about_person else "what"), clause.verb, *clause.subject]
        is_remark = len(predicate) < len(clause.predicate) or any(
            token.text in _EVALUATIVE_WORDS for token in predicate[:4]
        )
        defects = ["additional_fact"] if is_remark or _follows_connective(clause) else []
        yield QuestionDraft("definition", [question], get_span(predicate), clause, defects)


def _ask_for_attribute(clause: Clause) -> Iterator[QuestionDraft]:
    """Ask "What is the size of a page?" for "The size of a page is ...", whatever form the value has."""
    subject = clause.subject
    value = remove_connective_adverbs(clause.predicate)
    if clause.verb.text not in ("is", "are") or subject[0].text != "the" or clause.adverbs or not value:
        return
    is_attribute = (
        find_head(subject).text.removesuffix("s") in _ATTRIBUTE_NOUNS
        or subject[min(1, len(subject) - 1)].text in _ATTRIBUTE_MODIFIERS
    )
    if value[0].text == "of":
        value = value[1:]
    is_value = value and (value[0].tag in _VALUE_START_TAGS or value[0].text in ("a", "an", "the", "to", "either"))
    is_verb_group = join_tokens(value[:2]) == "to be"
    if (
        is_attribute
        and is_value
        and not is_verb_group
        and not (value[0].text == "to" and takes_indirect_question(value))
    ):
        end = find_adjunct_start(value, 1)
        question = [*create_words("what"), clause.verb, *subject, *value[end:]]
        yield QuestionDraft("attribute", attach_adverbials(question, clause.adverbials), get_span(value[:end]), clause)


def _ask_for_behavior(clause: Clause, is_in_vocabulary: VocabularyTest) -> Iterator[QuestionDraft]:
    """Ask "What does `--force` do?" and "What is `--force` used for?"."""
    if not _is_term(clause.subject) or clause.adverbials:
        return
    verb_phrase = [clause.verb, *clause.predicate]
    if match := _PURPOSE_VERB_GROUP.match(join_tokens(verb_phrase)):
        group_length = len(match[0].split())
        question = [
            *create_words("what"),
            clause.verb,
            *clause.subject,
            *remove_connective_adverbs(verb_phrase[1:group_length]),
            *create_words("for"),
        ]
        if len(verb_phrase) > group_length + 2:
            yield QuestionDraft("purpose", [question], get_span(verb_phrase[group_length:]), clause)
        return
    if not any(token.tag is Tag.CODE for token in clause.subject) or clause.adverbs or len(clause.predicate) < 2:
        return
    if clause.verb.text == "will" and clause.predicate[0].tag is Tag.BARE_VERB and clause.predicate[0].text != "be":
        auxiliary, base_form = "does", clause.predicate[0].text
        verb_phrase = list(clause.predicate)
    elif clause.verb.tag is Tag.VERB and not is_past_tense(clause.verb.text):
        auxiliary, base_form = apply_do_support(clause.verb.text, is_in_vocabulary)
    else:
        return
    has_complement_clause = get_token(verb_phrase, 1).tag in (Tag.RELATIVE, Tag.PRONOUN) or base_form == "assume"
    if base_form not in _STATIVE_VERBS and not has_complement_clause and "second_predicate" not in clause.defects:
        question = [*create_words(f"what {auxiliary}"), *clause.subject, *create_words("do")]
        defects = ["additional_fact"] if _follows_connective(clause) else []
        yield QuestionDraft("purpose", [question], get_span(verb_phrase), clause, defects)


def _ask_for_meaning(clause: Clause) -> Iterator[QuestionDraft]:
    """Ask "What does code L4 mean?" for "Code L4 means that the burner failed"."""
    subject = clause.subject
    is_hedged = any(adverb.text != "usually" for adverb in clause.adverbs)
    if clause.verb.text not in _SIGNAL_VERBS or is_hedged or not is_simple_noun_phrase(subject):
        return
    meaning = clause.predicate[1:] if clause.predicate[0].text == "that" else clause.predicate
    if len(meaning) > 2 and meaning[0].tag in PHRASE_START_TAGS and subject[0].text != "the":
        question = [*create_words("what does"), *subject, *clause.adverbs, *create_words("mean")]
        yield QuestionDraft("definition", attach_adverbials(question, clause.adverbials), get_span(meaning), clause)


def draft_heading_question(clause: Clause, heading: str, sentence: Tokens) -> QuestionDraft | None:
    """Ask "What is a workspace?" for the sentence "A workspace groups packages" that opens the section "Workspaces"."""
    subject = clause.subject
    has_article = subject[0].text in ("a", "an")
    term = join_tokens(subject[1:] if has_article else subject).lower().removesuffix("s")
    if term != heading.lower().removesuffix("s") or subject[0] is not sentence[0] or subject[-1].tag is not Tag.NOUN:
        return None
    if clause.verb.text.removesuffix("s") not in _DEFINING_VERBS or not (has_article or is_plural(subject)):
        return None
    question = [*create_words("what is" if has_article else "what are"), *subject]
    return QuestionDraft("definition", [question], get_span([*subject, *clause.predicate]), clause)


def draft_abbreviation_questions(tokens: Tokens) -> Iterator[QuestionDraft]:
    """Ask "What does TLS stand for?" if `tokens` contain "Transport Layer Security (TLS)"."""
    for index, token in enumerate(tokens):
        if token.tag is not Tag.PARENTHETICAL or not (match := _ABBREVIATION.fullmatch(token.text)):
            continue
        words = tokens[max(index - len(match[1]), 0) : index]
        if "".join(word.text[0] for word in words).upper() == match[1]:
            abbreviation = replace(token, text=match[1], tag=Tag.NAME)
            question = [*create_words("what does"), abbreviation, *create_words("stand for")]
            clause = Clause([], [abbreviation], [], Token("is", Tag.AUXILIARY), words)
            yield QuestionDraft("definition", [question], get_span(words), clause)
