"""English wording that the question builders share."""

import re
from collections.abc import Iterator

from sentwise.facts.statements import Statement, Value
from sentwise.facts.statements.scope import SECTION_NUMBER
from sentwise.facts.statements.verbs import lowercase_initial
from sentwise.questions.records import QuestionCandidate

MAX_QUESTION_LENGTH = 160
# The score of a question falls by this much for each word past `_SHORT_QUESTION_WORD_COUNT`.
_LENGTH_PENALTY = 0.015
_SHORT_QUESTION_WORD_COUNT = 14

PLATFORM = re.compile(
    r"(?i)\b(?:linux|windows|macos|mac|os x|unix|ubuntu|debian|fedora|centos|rhel|alpine|\w*bsd|android|ios|wsl)\b"
)
_PROPER_NOUNS = frozenset(
    "Amazon Android Apache Apple Azure Bluetooth Chrome Debian Docker English Firefox Git Google Java Kubernetes Linux "
    "Markdown Microsoft Node Python Rust Safari Ubuntu Unicode Unix Windows".split()
)
_FIRST_PERSON_REPLACEMENTS = tuple(
    (re.compile(rf"\b{pattern}\b"), replacement)
    for pattern, replacement in (
        (r"(to|for|by|with|lets?|allows?|helps?|gives?|tells?|asks?|prompts?) you", r"\1 me"),
        (r"(?:you|we) are", "I am"),
        (r"you were", "I was"),
        (r"(?:you|we)['’]re", "I'm"),
        (r"(?:you|we)", "I"),
        (r"(?<![\w/<-])your(?![_/-])", "my"),
        (r"our(?! own)", "the"),
        (r"yourself", "myself"),
    )
)
# Words that refer to something outside the question, and the placeholders of examples.
_EXTERNAL_REFERENCE = re.compile(
    r"(?i)(?<![\w-])(?:this|these|those|here|above|below|following|former|latter|previous|such|said|instead|again|"
    r"respectively|accordingly|otherwise|do so|the same(?! \w+ as)|the (?:example|rest|result|others?)|as well(?! as)|"
    r"everything|(?:lib|my)?foo(?:bar|[\d_-][\w-]*)?|baz|ones|either(?!.* or ))(?![\w-])|"
    r"\b(?:that|there|one|too|also|both|elsewhere)\W*$|\b(?:do|of|to|for|with|in|on|pass|use) that\b|://|"
    r"the default behaviou?r\?|\bthat \w+(?<!ed)(?<!s)\?|\bI \w+ that \w+(?: (?:as|to|in|on|with|for|if)\b|\?)"
)
_PRONOUN = re.compile(r"(?i)(?<![\w-])(?:it|its|them|they|their)(?![\w-])")
_ANTECEDENT = re.compile(r"(?i)\b(?:an?|the|my|your|each|all|every) \w+")
_LEFTOVER_MARKUP = re.compile(r"\*\*|\]\(|\{\{|\{%|\[[ xX]\]|`|\n")
_CLAUSE_CONDITION = re.compile(r"(?:If|When|Unless|On|For|In|With|Under) ")
_HEAD_NOUN_END = re.compile(r" (?:of|per|for|in|on|to|at|from|with|between|by|that|which|after|before)\b| \(|,")
_ILLUSTRATIVE_HEADING = re.compile(
    r"(?i)\b(?:examples?|tutorial|walk-?through|hands-on|case study|step[- ]by[- ]step|your first|history|news|future"
    r"|why|motivation|rationale|philosophy|conclusion)\b"
)
_SINGULAR_ENDINGS = ("ss", "us", "is", "ics", "alias", "series", "news", "cors")


def convert_to_first_person(phrase: str) -> str:
    """Return `phrase`, which addresses the reader, as the reader would say it."""
    for pattern, replacement in _FIRST_PERSON_REPLACEMENTS:
        phrase = pattern.sub(replacement, phrase)
    return phrase


def has_external_reference(phrase: str) -> bool:
    """Return whether `phrase` depends on the text around it. A pronoun may follow its antecedent in `phrase`."""
    pronoun = _PRONOUN.search(phrase)
    return bool(_EXTERNAL_REFERENCE.search(phrase) or (pronoun and not _ANTECEDENT.search(phrase, 0, pronoun.start())))


def is_cut_off(statement: Statement, answer: str) -> bool:
    """Return whether `answer` ends `statement` with a plain word and no punctuation, so the next block continues it."""
    ends_in_code = any(end == len(statement.text) for _, end in statement.code_spans)
    last_word = answer.rpartition(" ")[2]
    return statement.text.endswith(answer) and last_word.isalpha() and last_word.islower() and not ends_in_code


def is_balanced(text: str) -> bool:
    """Return whether `text` closes its brackets and quotation marks."""
    return text.count('"') % 2 == 0 and all(text.count(left) == text.count(right) for left, right in ("()", "[]", "“”"))


def get_head_noun(phrase: str) -> str:
    """Return the last word of the noun `phrase` before any preposition."""
    return _HEAD_NOUN_END.split(phrase, maxsplit=1)[0].rpartition(" ")[2]


def is_plural(phrase: str) -> bool:
    """Return whether the head of the noun `phrase` is a regular plural."""
    head = get_head_noun(phrase)
    return head.endswith("s") and head.isalpha() and not head.endswith(_SINGULAR_ENDINGS) and head not in _PROPER_NOUNS


def select_copula(phrase: str) -> str:
    """Return "is" or "are", in agreement with the noun `phrase`."""
    return "are" if is_plural(phrase) else "is"


def format_common_noun(phrase: str) -> str:
    """Return the label `phrase` as it is written inside a sentence. Acronyms and known names keep their capitals."""
    words = phrase.split()
    is_title_case = all(word[0].isupper() or len(word) <= len("per") for word in words)
    return " ".join(
        lowercase_initial(word)
        if (is_title_case or not index) and len(word) > 1 and word not in _PROPER_NOUNS
        else word
        for index, word in enumerate(words)
    )


def get_heading_title(statement: Statement) -> str:
    """Return the nearest heading of `statement` without its section number, or else the document's title."""
    return SECTION_NUMBER.sub("", statement.heading_path[-1] if statement.heading_path else statement.title)


def is_in_illustrative_section(statement: Statement) -> bool:
    """Return whether a heading of `statement` announces an example, a tutorial or background."""
    return any(map(_ILLUSTRATIVE_HEADING.search, statement.heading_path))


def format_conditions(statement: Statement) -> str:
    """Return the conditions of `statement` as a suffix of a question, such as " on Linux"."""
    phrases = []
    for condition in statement.conditions:
        header, colon, value = condition.partition(": ")
        if _CLAUSE_CONDITION.match(condition):
            phrases.append(convert_to_first_person(lowercase_initial(condition)))
        elif colon:
            phrases.append(f"when the {format_common_noun(header)} {select_copula(header)} {value}")
        else:
            phrases.append(f"on {condition}" if PLATFORM.search(condition) else f"for {condition}")
    return "".join(f" {phrase}" for phrase in phrases)


def iter_candidates(
    statement: Statement, wordings: list[str], answer: Value, kind: str, score: float
) -> Iterator[QuestionCandidate]:
    """Yield each of `wordings` that stands alone as a question, with the conditions of `statement`.

    Args:
        statement: The source of the questions.
        wordings: Paraphrases of one question without the question mark.
        answer: The answer.
        kind: The type of question.
        score: The score, if the question is short.
    """
    cues = [f"{wording}{format_conditions(statement)}?" for wording in wordings]
    word_count = min((len(cue.split()) for cue in cues), default=0)
    score = round(score - _LENGTH_PENALTY * max(word_count - _SHORT_QUESTION_WORD_COUNT, 0), 3)
    for cue in cues:
        if len(cue) > MAX_QUESTION_LENGTH or _LEFTOVER_MARKUP.search(cue) or not is_balanced(cue):
            continue
        if not has_external_reference(cue) and (kind == "yes_no" or not _contains_phrase(cue, answer.text)):
            yield QuestionCandidate(cue, answer.text, answer.start, answer.end, kind, score)


def _contains_phrase(text: str, phrase: str) -> bool:
    """Return whether `text` contains the whole words `phrase`, ignoring case."""
    # The substring test avoids compiling a pattern for most phrases.
    return phrase.lower() in text.lower() and bool(re.search(rf"(?i)(?<![\w-]){re.escape(phrase)}(?![\w-])", text))


def join_values(values: tuple[Value, ...], separator: str) -> Value:
    """Return `values` as one value that spans them all."""
    return Value(separator.join(value.text for value in values), values[0].start, values[-1].end)
