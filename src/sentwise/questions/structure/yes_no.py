"""Yes/no questions on table cells and key-value items."""

import re
from collections.abc import Iterator
from random import Random

from sentwise.facts.statements import Statement, Value
from sentwise.facts.statements.verbs import find_base_form, is_verb
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.subjects import format_owner, format_subject, is_code, is_transposed
from sentwise.questions.structure.wording import PLATFORM, format_common_noun, is_plural, iter_candidates

_BOOLEAN_SCORE = 0.85
_VERIFICATION_SCORE = 0.6
# The fraction of quantities that get a yes/no question. Half of these questions state a false value.
_VERIFICATION_PROBABILITY = 0.2
_FALSE_VALUE_FACTORS = (2, 3, 4, 10)
_IS_TRUE_BY_WORD = {
    "yes": True,
    "y": True,
    "supported": True,
    "no": False,
    "n": False,
    "unsupported": False,
    "not supported": False,
}
_ADJECTIVE = re.compile(
    r"(?i)(?:\w+ly )?(?:\w{2,}(?:ed|[ai]ble)|optional|mandatory|read-?only|stable|free|(?:\w+[- ])?safe|built-in|"
    r"case[- ]\w+|active|public|secure|async)(?: (?:by|for|in|on|with|to|at) .+)?"
)
_STATIVE_VERBS = {"has": "have", "needs": "need"}
# One exact quantity with an optional unit. Ranges, bounds, versions and years do not match.
_QUANTITY = re.compile(r"(?P<currency>[$€£]?)(?P<number>[1-9]\d{0,2}(?:,\d{3})*|[1-9]\d*)(?P<unit> ?[A-Za-z]*)")
_YEAR = re.compile(r"(?:19|20)\d\d")


def parse_boolean(statement: Statement) -> bool | None:
    """Return the value of `statement` if it is only yes or no, and is not the literal value of a setting."""
    is_setting_value = any(word in (statement.attribute or statement.subject).lower() for word in ("default", "value"))
    return None if is_setting_value else _IS_TRUE_BY_WORD.get(statement.values[0].text.lower().rstrip("."))


def iter_boolean_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the question whose answer is the value of `statement`, which is yes or no."""
    if statement.kind == "key_value":
        wording = _format_predicate_question(format_owner(statement), statement.subject, is_singular=True)
    elif is_transposed(statement) and not _is_predicate(statement.attribute.rstrip("?")):
        wording = _format_availability_question(statement)
    else:
        is_singular = is_code(statement, statement.subject)
        wording = _format_predicate_question(format_subject(statement), statement.attribute, is_singular=is_singular)
    if wording:
        yield from _iter_yes_no_candidates(statement, wording, bool(parse_boolean(statement)), _BOOLEAN_SCORE)


def iter_verification_questions(statement: Statement, phrase: str, rng: Random) -> Iterator[QuestionCandidate]:
    """Sometimes yield "Is `phrase` VALUE?" for an exact quantity, with its true value or a multiple of it."""
    value = statement.values[0].text
    match = _QUANTITY.fullmatch(value)
    if not match or _YEAR.fullmatch(value) or match["number"] == "1" or rng.random() >= _VERIFICATION_PROBABILITY:
        return
    is_true = rng.choice((True, False))
    if not is_true:
        number = int(match["number"].replace(",", "")) * rng.choice(_FALSE_VALUE_FACTORS)
        value = f"{match['currency']}{number:{',' if ',' in value else ''}}{match['unit']}"
    if not is_plural(phrase):
        yield from _iter_yes_no_candidates(statement, f"Is {phrase} {value}", is_true, _VERIFICATION_SCORE)


def _iter_yes_no_candidates(
    statement: Statement, wording: str, is_true: bool, score: float
) -> Iterator[QuestionCandidate]:
    answer = Value("Yes" if is_true else "No", statement.start, statement.end)
    return iter_candidates(statement, [wording], answer, "yes_no", score)


def _find_present_verb(label: str) -> str | None:
    """Return the base form of the third-person verb that starts `label`, as in "Supports tags"."""
    first_word, _, complement = label.lower().partition(" ")
    is_noun = not complement or complement.startswith(("per ", "of ", "and "))
    return None if is_noun else _STATIVE_VERBS.get(first_word) or find_base_form(first_word, "s")


def _is_predicate(label: str) -> bool:
    return bool(_ADJECTIVE.fullmatch(label) or _find_present_verb(label) or label.lower().startswith("can "))


def _format_predicate_question(subject: str | None, label: str, *, is_singular: bool) -> str | None:
    """Return the question of whether `subject` has the property `label`, such as "Required" or "Supports tags"."""
    if subject is None:
        return None
    predicate = format_common_noun(label.rstrip("?"))
    if predicate == "adjustable" and not is_singular:
        return f"Is the limit on {subject} adjustable"
    is_plural_subject = is_plural(subject) and not is_singular
    auxiliary = "Do" if is_plural_subject else "Does"
    complement = predicate.partition(" ")[2]
    if _ADJECTIVE.fullmatch(predicate):
        return f"{'Are' if is_plural_subject else 'Is'} {subject} {predicate}"
    if verb := _find_present_verb(predicate):
        return f"{auxiliary} {subject} {verb} {complement}"
    if predicate.startswith("can "):
        return f"Can {subject} {complement}"
    if PLATFORM.search(label):
        return f"{'Are' if is_plural_subject else 'Is'} {subject} supported on {label}"
    if predicate.endswith(" support") or predicate.isupper():
        return f"{auxiliary} {subject} support {predicate.removesuffix(' support')}"
    return f"{auxiliary} {subject} have {predicate}" if is_plural(predicate) else None


def _format_availability_question(statement: Statement) -> str | None:
    """Return the question of whether the feature in a row is available for the product, plan or role in a column."""
    if _is_predicate(statement.subject):
        return _format_predicate_question(statement.attribute, statement.subject, is_singular=True)
    feature = format_subject(statement)
    if feature is None:
        return None
    if statement.subject_type.lower().startswith(("action", "permission", "operation")):
        return f"Can {statement.attribute} {feature}" if " " in feature and is_verb(feature.split()[0]) else None
    preposition = "on" if PLATFORM.search(statement.attribute) else "with"
    return f"{'Are' if is_plural(feature) else 'Is'} {feature} available {preposition} {statement.attribute}"
