"""Yes/no questions. A "No" needs a negation in the source, an antonym, or another value of a unique attribute."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.phrases import find_head, get_token, has_clause, is_plural, is_role_noun
from sentwise.questions.english.rendering import QuestionDraft, attach_adverbials, invert_clause
from sentwise.questions.english.tokens import COPULAS, VERB_TAGS, Tag, Token, Tokens
from sentwise.questions.english.verbs import VocabularyTest

# With one of these words, removing the negation does not give the contradiction of the clause.
_NEGATION_SCOPE_WORDS = frozenset(
    "unless until because but except nor neither either only just even since though although so anymore yet as "
    "necessarily instead rather".split()
)
_NEGATIVE_WORDS = frozenset("not never no none nothing neither nor".split())
_QUANTIFIERS = frozenset("some many most several few all every each certain one".split())
_POSSIBILITY_VERBS = frozenset("need want wish be have also find see get notice encounter cause result".split())
# After "may not", these verbs state a prohibition. "You may not notice" states none.
_REGULATED_VERBS = frozenset(
    "use take accept bring share sell copy disclose distribute enter park smoke carry install operate modify remove "
    "transfer claim borrow lend sign engage solicit".split()
)
_PROHIBITION_WORDS = frozenset(("prohibited", "forbidden", "banned"))
_ANTONYM_PAIRS = (
    "enabled/disabled required/optional case-sensitive/case-insensitive mutable/immutable synchronous/asynchronous "
    "public/private paid/unpaid"
)
_ANTONYMS = {
    word: antonym for pair in _ANTONYM_PAIRS.split() for word, antonym in (pair.split("/"), pair.split("/")[::-1])
}
_INTEGER = re.compile(r"[1-9]\d{0,2}(?:,\d{3})*|[1-9]\d*")
_VALUE_FACTORS = (2, 3, 4)


def draft_yes_no_questions(clause: Clause, is_in_vocabulary: VocabularyTest, rng: Random) -> Iterator[QuestionDraft]:
    """Yield the questions on `clause` whose answer is certainly "Yes" or certainly "No"."""
    tokens = [*clause.subject, *clause.adverbs, *clause.predicate]
    negations = [token for token in tokens if token.text in _NEGATIVE_WORDS]
    if clause.verb.text in ("might", "could", "would") or {"reported", "second_predicate"} & set(clause.defects):
        return
    if clause.subject[0].text in _QUANTIFIERS - {"all", "every", "each"} or clause.subject[0].text == "it":
        return
    # "May" is asked with "can", which is right only for a permission.
    if clause.verb.text == "may" and not _is_permission(clause):
        return
    if not negations and not clause.is_imperative:
        variants = [("Yes", clause), *(("No", variant) for variant in _iter_contradictions(clause, rng))]
    elif len(negations) == 1 and (affirmative := _remove_negation(clause, negations[0])):
        variants = [("No", affirmative)]
    else:
        return
    for answer, variant in variants:
        if variant.verb.text == "may":
            variant = replace(variant, verb=replace(variant.verb, text="can"))
        question = invert_clause(variant, variant.predicate, is_in_vocabulary)
        yield QuestionDraft("yes_no", attach_adverbials(question, clause.adverbials), answer, clause)


def _is_permission(clause: Clause) -> bool:
    """Return whether the "may" of `clause` grants or denies a permission, as opposed to stating a possibility."""
    if clause.predicate[0].tag is not Tag.NEGATION:
        return clause.predicate[0].text not in _POSSIBILITY_VERBS and is_plural(clause.subject)
    is_about_people = clause.subject[0].text == "you" or is_role_noun(find_head(clause.subject))
    return is_about_people and get_token(clause.predicate, 1).text in _REGULATED_VERBS


def _remove_negation(clause: Clause, negation: Token) -> Clause | None:
    """Return the clause that `clause` denies, or None if the scope of `negation` is uncertain."""
    if clause.subject[0].text in _QUANTIFIERS:
        return None
    if any(token.text in _NEGATION_SCOPE_WORDS or token.tag is Tag.COMMA for token in clause.predicate):
        return None
    verb = replace(clause.verb, text="can") if clause.verb.text in ("must", "shall") else clause.verb
    if negation in clause.adverbs and negation.text == "never":
        return replace(clause, adverbs=[Token("ever", Tag.ADVERB)])
    index = next((i for i, token in enumerate(clause.predicate) if token.tag is not Tag.ADVERB), 0)
    if clause.predicate[index] is not negation:
        return None
    remainder = clause.predicate[index + 1 :]
    if get_token(remainder, 0).text in ("forget", "hesitate", "worry"):
        return None
    if negation.text == "no" and get_token(remainder, 0).text == "longer":
        replacement, remainder = [Token("still", Tag.ADVERB)], remainder[1:]
    elif negation.text == "no":
        replacement = [Token("any", Tag.DETERMINER)]
        if not any(token.text.endswith("s") for token in remainder[:2]) or get_token(remainder, 0).text == "more":
            return None
    else:
        replacement = [Token("ever", Tag.ADVERB)] if negation.text == "never" else []
    return (
        replace(clause, verb=verb, predicate=[*clause.predicate[:index], *replacement, *remainder])
        if remainder
        else None
    )


def _iter_contradictions(clause: Clause, rng: Random) -> Iterator[Clause]:
    """Yield clauses that the affirmative `clause` excludes."""
    predicate = clause.predicate
    if clause.subject[0].text in _QUANTIFIERS or has_clause(predicate) or _has_alternatives(predicate):
        return
    first = predicate[0]
    if clause.verb.text in COPULAS and first.text in _ANTONYMS:
        is_bare = len(predicate) == 1 or predicate[1].text in ("for", "in", "on") or predicate[-1].text == "default"
        if is_bare and not any(token.tag in VERB_TAGS for token in predicate[1:]):
            yield replace(clause, predicate=[replace(first, text=_ANTONYMS[first.text]), *predicate[1:]])
    if clause.verb.text in COPULAS and first.text in _PROHIBITION_WORDS and get_token(predicate, 1).text != "from":
        yield replace(clause, predicate=[replace(first, text="allowed"), *predicate[1:]])
    is_default = clause.verb.text == "defaults" and first.text == "to"
    index = 1 if is_default else 0
    value = get_token(predicate, index)
    is_unique = is_default or (clause.verb.text == "is" and clause.subject[0].text == "the")
    if is_unique and _INTEGER.fullmatch(value.text) and value.text != "1":
        number = int(value.text.replace(",", "")) * rng.choice(_VALUE_FACTORS)
        other = replace(value, text=f"{number:,}" if "," in value.text else str(number))
        yield replace(clause, predicate=[*predicate[:index], other, *predicate[index + 1 :]])


def _has_alternatives(predicate: Tokens) -> bool:
    return any(token.tag in (Tag.CONJUNCTION, Tag.COMMA, Tag.PARENTHETICAL) for token in predicate)
