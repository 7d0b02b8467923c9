"""Questions on the clauses that specify an interface: what it supports, requires, returns or raises."""

from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.phrases import PHRASE_START_TAGS, extend_phrase, find_base_phrase, get_token
from sentwise.questions.english.rendering import QuestionDraft, attach_adverbials, create_words, get_span, invert_clause
from sentwise.questions.english.tokens import Tag
from sentwise.questions.english.verbs import VocabularyTest

_SPECIFYING_VERBS = frozenset("support require need accept return raise throw emit".split())
_SPECIFIC_TAGS = (Tag.CODE, Tag.NUMBER, Tag.NAME)
# After the object, these words start an adjunct of the verb. Any other word may continue the object.
_ADJUNCT_STARTS = frozenset(("", "if", "when", "unless", "between", "on", "by"))


def draft_specification_question(clause: Clause, is_in_vocabulary: VocabularyTest) -> QuestionDraft | None:
    """Ask "What does `open()` raise if the file is missing?", if the object has a name, a number or code."""
    predicate = clause.predicate
    if clause.verb.tag is not Tag.VERB or clause.verb.text.removesuffix("s") not in _SPECIFYING_VERBS:
        return None
    if clause.adverbs or predicate[0].tag not in PHRASE_START_TAGS or predicate[0].text == "no":
        return None
    end = extend_phrase(predicate, find_base_phrase(predicate, 0)[1])
    is_approval = any(token.text in ("approval", "permission", "consent") for token in predicate[:end])
    if is_approval and get_token(predicate, end).text == "from" and end + 1 < len(predicate):
        end = extend_phrase(predicate, find_base_phrase(predicate, end + 1)[1])
    is_specific = is_approval or any(token.tag in _SPECIFIC_TAGS for token in predicate[:end])
    if not is_specific or get_token(predicate, end).text not in _ADJUNCT_STARTS:
        return None
    question = [*create_words("what"), *invert_clause(clause, predicate[end:], is_in_vocabulary)]
    return QuestionDraft(
        "specification", attach_adverbials(question, clause.adverbials), get_span(predicate[:end]), clause
    )
