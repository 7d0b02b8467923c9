"""The score of a drafted question: a prior for its kind, times factors for its defects and its answer's probability."""

import math
from enum import Enum, auto
from typing import NamedTuple

from sentwise.questions.english.rendering import QuestionDraft


class Register(Enum):
    """The type of a document: a manual with code, other expository text such as a handbook, or a report of events."""

    TECHNICAL = auto()
    EXPOSITORY = auto()
    NARRATIVE = auto()


class Factors(NamedTuple):
    """The factor in reference text, which is technical or expository, and in narrative text.

    A question on a manual should be short and general. A question on an event needs the details that identify it.
    The reference factors were fitted to model-labelled questions, so that their product is about the probability that
    a question is acceptable, raised to the power 1.5. The narrative factors are not fitted.
    """

    reference: float
    narrative: float


_KIND_PRIORS = {
    "subject": Factors(0.76, 0.9),
    "object": Factors(0.74, 0.95),
    "preposition": Factors(0.82, 0.95),
    "quantity": Factors(0.8, 1.0),
    "adjunct": Factors(0.9, 0.9),
    "attribute": Factors(0.91, 1.0),
    "definition": Factors(0.84, 0.95),
    "specification": Factors(0.8, 0.95),
    "purpose": Factors(0.92, 0.95),
    "condition": Factors(0.8, 0.9),
    "reason": Factors(0.73, 0.9),
    "method": Factors(0.97, 0.9),
    "yes_no": Factors(0.95, 0.9),
    "echo": Factors(0.78, 0.85),
}
DEFECT_FACTORS = {
    # The parse.
    "uncertain_verb": Factors(0.35, 0.5),
    "uncertain_subject": Factors(0.23, 0.4),
    "extra_verb": Factors(0.16, 0.3),
    "apposition": Factors(0.79, 0.95),
    "reported": Factors(0.35, 0.9),
    "second_predicate": Factors(0.59, 0.9),
    "second_clause": Factors(0.58, 1.0),
    "imperative": Factors(0.93, 0.5),
    "resolved_pronoun": Factors(0.75, 1.0),
    "omitted_restriction": Factors(0.16, 0.3),
    "omitted_conjunct": Factors(0.38, 0.5),
    "long_sentence": Factors(0.71, 1.0),
    "inherited_condition": Factors(0.51, 1.0),
    "incomplete_clause": Factors(0.16, 0.3),
    "lead_in": Factors(0.35, 0.7),
    # The form of the question.
    "in_situ": Factors(0.35, 0.85),
    "embedded": Factors(0.57, 0.95),
    "unattached": Factors(0.35, 0.5),
    "modifier": Factors(0.35, 0.9),
    "agreement": Factors(0.25, 0.4),
    "awkward_preposition": Factors(0.35, 0.6),
    "distant_gap": Factors(0.35, 0.85),
    "no_locative_verb": Factors(0.38, 1.0),
    "medial_gap": Factors(0.51, 0.9),
    "focus_adverb": Factors(0.52, 0.8),
    "stranded_after_noun": Factors(0.38, 0.65),
    "medial_preposition": Factors(0.35, 0.65),
    "split_complement": Factors(0.25, 0.4),
    "ambiguous_attachment": Factors(0.39, 0.5),
    "dangling_word": Factors(0.16, 0.3),
    "symbol": Factors(0.25, 0.8),
    "long": Factors(0.84, 1.0),
    "very_long": Factors(0.46, 0.95),
    "excessive_length": Factors(0.35, 0.8),
    "negated": Factors(0.3, 0.6),
    # Its dependence on the surrounding text.
    "unresolved_pronoun": Factors(0.25, 0.75),
    "anaphor": Factors(0.31, 0.8),
    "unknown_speaker": Factors(0.25, 0.65),
    "weak_anaphor": Factors(0.5, 0.95),
    "first_person": Factors(0.51, 0.85),
    "example": Factors(0.38, 0.8),
    "generic_subject": Factors(0.39, 0.75),
    "definite_subject": Factors(0.77, 0.9),
    "open_question": Factors(0.86, 1.0),
    "plain_assertion": Factors(0.98, 1.0),
    "vague": Factors(0.3, 0.5),
    "brief": Factors(0.72, 0.85),
    "past_tense": Factors(0.33, 1.0),
    "self_reference": Factors(0.36, 1.0),
    "hedged": Factors(0.4, 0.9),
    # The value of the fact to a reader who looks things up.
    "opinion": Factors(0.55, 1.0),
    "transient": Factors(0.74, 1.0),
    "cross_reference": Factors(0.62, 1.0),
    "narration": Factors(0.53, 1.0),
    "fragment": Factors(0.25, 1.0),
    "continuation": Factors(0.65, 1.0),
    "placeholder": Factors(0.34, 1.0),
    "illustrative_section": Factors(0.73, 1.0),
    "prediction": Factors(0.78, 1.0),
    "no_literal": Factors(0.83, 1.0),
    "personified_name": Factors(0.44, 1.0),
    "affirmation": Factors(0.9, 1.0),
    "inner_pronoun": Factors(0.67, 1.0),
    "short_description": Factors(0.76, 1.0),
    "unknown_class_noun": Factors(0.77, 1.0),
    "quantified_subject": Factors(0.75, 1.0),
    "non_literal_answer": Factors(0.69, 1.0),
    "descriptive_clause": Factors(0.95, 1.0),
    # The answer.
    "additional_fact": Factors(0.35, 0.5),
    "compound_answer": Factors(0.81, 0.8),
    "long_answer": Factors(1.0, 0.85),
    "very_long_answer": Factors(0.41, 0.55),
    "common_answer": Factors(0.73, 1.0),
    "generic_answer": Factors(0.46, 0.85),
    "common_subject": Factors(0.59, 0.9),
    "open_subject": Factors(0.72, 1.0),
    "anaphoric_answer": Factors(0.24, 0.4),
}
# In technical text, a bare "what" is usually trivial or has several answers.
_TECHNICAL_OPEN_QUESTION_FACTOR = 0.78
# The factor for an answer's probability rises from the minimum to 1 at `_FULL_SALIENCE`.
_MIN_SALIENCE_FACTOR = 0.75
_FULL_SALIENCE = 0.25


def compute_score(draft: QuestionDraft, defects: list[str], register: Register) -> float:
    """Return the score of `draft`, from 0 to 1. `defects` are keys of `DEFECT_FACTORS`."""
    is_narrative = register is Register.NARRATIVE
    factors = [_KIND_PRIORS[draft.kind], *[DEFECT_FACTORS[defect] for defect in defects]]
    score = math.prod([item.narrative if is_narrative else item.reference for item in factors])
    if register is Register.TECHNICAL and "open_question" in defects:
        score *= _TECHNICAL_OPEN_QUESTION_FACTOR
    if draft.salience is None:
        return score
    relative_salience = math.sqrt(min(draft.salience / _FULL_SALIENCE, 1))
    return score * (_MIN_SALIENCE_FACTOR + (1 - _MIN_SALIENCE_FACTOR) * relative_salience)
