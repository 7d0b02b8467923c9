"""The defects that do not apply to the rules and values in a handbook or a product's manual."""

import re

from sentwise.questions.english.phrases import find_head
from sentwise.questions.english.rendering import QuestionDraft
from sentwise.questions.english.tokens import YEAR, Tag, Tokens

# A limit, price or deadline is worth asking in few words, and seldom depends on the other clauses of its sentence.
_VALUE_EXEMPT_DEFECTS = (
    "brief",
    "definite_subject",
    "first_person",
    "narration",
    "omitted_conjunct",
    "opinion",
    "prediction",
    "second_clause",
    "second_predicate",
)
# In a product's manual, "the tank" needs no antecedent, but "the result" does.
_ANAPHORIC_NOUN = re.compile(
    r"\w+(?:ion|ment|[ae]nce|ity|ing)s?|(?:result|change|copy|value|name|number|list|file|problem|issue|process|request"
    r"|feature|message|output|input|order|rest|others?|idea|point|reason|answer|case|step|method|command|option|package|user)s?"
)


def apply_handbook_exemptions(draft: QuestionDraft, question: Tokens, answer: Tokens, defects: list[str]) -> list[str]:
    """Return the `defects` that count for `draft`, which has the wording `question` and the tokens `answer`."""
    exempt_defects: tuple[str, ...] = ()
    head = find_head(draft.clause.subject)
    has_number = any(token.tag is Tag.NUMBER for token in answer)
    is_value = draft.kind in ("adjunct", "quantity") or (draft.kind == "attribute" and has_number)
    # "Those" starts an elliptical clause, and "us" does not fit a question in the first person.
    if is_value and not any(token.text in ("those", "us") for token in question):
        exempt_defects = _VALUE_EXEMPT_DEFECTS
        if draft.clause.verb.text != "will" and not draft.clause.is_imperative:  # It is no consequence of a condition.
            exempt_defects += ("inherited_condition",)
        if head.tag is Tag.NOUN and not _ANAPHORIC_NOUN.fullmatch(head.text) and head in question:
            exempt_defects += ("vague",)
    elif any(token.text == "who" and token.start < 0 for token in question):
        exempt_defects = ("common_answer", "common_subject")
    # A year marks an event in the organization's history. Other past-tense sentences narrate examples.
    if any(token.tag is Tag.DATE or YEAR.fullmatch(token.text) for token in (*question, *answer)):
        exempt_defects += ("past_tense",)
    subject = draft.get_asked_subject()
    # A short denial may be a symptom in a troubleshooting section, as "The fabric does not move" is.
    may_be_symptom = draft.answer == "No" and "brief" in defects
    is_unique_subject = not may_be_symptom and not _ANAPHORIC_NOUN.fullmatch(subject[-1].text)
    return [
        "definite_subject" if defect == "generic_subject" and is_unique_subject else defect
        for defect in defects
        if defect not in exempt_defects
    ]
