"""Full-sentence answers that add nothing to their questions.

A small model that is trained to recite the whole source sentence after its answer makes that sentence up. It can learn
to restate the question, which requires no recall.
"""

import re

from sentwise.questions.records import Question
from sentwise.retrieval.terms import extract_terms

# The end of the headings, or of the previous sentence, in a question's context.
_SENTENCE_START = re.compile(r"(?s).*[:.!?] ")
_CLAUSE_END = re.compile(r"[,;.!?](?= )|[.!?]?$")
_MIN_CUE_COVERAGE = 0.75


def find_restatement(question: Question) -> str | None:
    """Return the first clauses of the source sentence, if they state `question` and its answer, and nothing else."""
    answer_start = question.context.rfind(question.answer)
    if answer_start < 0:
        return None
    match = _SENTENCE_START.match(question.context, 0, answer_start)
    sentence_start = match.end() if match else 0
    cue_terms = set(extract_terms(question.cue.rpartition(": ")[2]))
    known_terms = set(extract_terms(f"{question.topic} {question.cue} {question.answer}"))
    for clause_end in _CLAUSE_END.finditer(question.context, answer_start + len(question.answer)):
        text = question.context[sentence_start : clause_end.start()]
        terms = set(extract_terms(text))
        if not terms <= known_terms:
            break
        if len(terms & cue_terms) > _MIN_CUE_COVERAGE * len(cue_terms):
            return text.removesuffix(".") + "."
    return None
