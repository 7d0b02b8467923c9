"""Questions on definitions and FAQ entries."""

import re
from collections.abc import Iterator

from sentwise.facts.statements import Statement, Value
from sentwise.facts.statements.goals import has_main_verb, is_imperative
from sentwise.facts.statements.sections import is_identifier
from sentwise.facts.statements.verbs import find_base_form, is_verb
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.how_to import format_tool_question
from sentwise.questions.structure.subjects import format_subject, format_term, get_option_name, is_code, is_noun_phrase
from sentwise.questions.structure.wording import (
    convert_to_first_person,
    is_balanced,
    is_cut_off,
    iter_candidates,
    select_copula,
)

_FUNCTION_SCORE = 0.88
_MEANING_SCORE = 0.8
_OPTION_SCORE = 0.85
_FAQ_SCORE = 0.92
_MAX_DESCRIPTION_LENGTH = 250
_MAX_FAQ_ANSWER_LENGTH = 450
_MIN_DESCRIPTION_WORD_COUNT = 3
_MAX_GOAL_WORD_COUNT = 12
_STEM_LENGTH = 4
_VERBS_WITH_FOR = ("search", "look", "wait", "check", "ask", "watch", "listen")
_INVOKED_NOUNS = ("option", "command", "shortcut", "key", "button")
_CONFIGURATION_FILE_NAME = re.compile(r"[\w./-]+\.(?:cf|cfg|conf|ini|toml|ya?ml)")
_COMMAND_LINE = re.compile(r"[a-z][\w-]*(?: [a-z][\w-]*)+")
# A goal with a second clause, or with the placeholder of an argument.
_COMPLEX_GOAL = re.compile(r"[;:(<]|\. |\b[A-Z]{3,}\b")
_MIN_NEW_WORD_COUNT = 2
_ANNOTATED_DESCRIPTION = re.compile(
    r"(?:(?:\{[^ ]+\}|<[^ ]+>|\([\w |]+\)|(?:Optional|Required|Boolean|String|Number|Integer)[.:,])[ :-]+)*"
    r"(?P<text>.+?)(?: \[[^\[\]]+\])*"
)
# A description that tells the reader what to pass, or states an error, does not say what the term does.
_NON_FUNCTION_START = re.compile(
    r"(?i)(?:throws?|(?:for )?examples?:|defaults to|\w+ed (?:as|by|in|during|when|after|before)|\w+ing to|"
    r"pass (?:an?|true|false|null)|set (?:it |this )?to) "
)
_INITIAL_ADVERB = re.compile(r"\A(?!(?:[Aa]pply|[Ss]upply|[Rr]eply) )(?:\w+ly|[Aa]lways|[Aa]lso) ")
_MODIFIER_START = re.compile(r" (?:of|for|to|that|which|in|with|used|from|on|where|when) ")
# Before the first preposition, an article starts the object of a verb.
_INNER_ARTICLE = re.compile(r" (?:an?|the) ")
_CONTROLLED_VALUE_START = re.compile(r"(?i)(?:how|where|which|what) ")
_TERM_KIND = re.compile(
    r"(?i)\b(?P<kind>option|parameter|argument|field|setting|command|method|event|hook|key|mode)s?\Z"
)
_NOUN_PHRASE_START = re.compile(
    r"(?i)(?:an?|the|one of|(?:name|number|path|list|array|maximum|minimum) (?:of|to|number)) "
)
_BEHAVIOR_START = re.compile(
    r"(?i)(?:(?:if|when) (?:set|true|enabled|given|specified|present|provided|passed)\b|whether |"
    r"this (?:option|flag|command|setting|function|method) (?!is |was |has )\w+s |(?:do not|don['’]t) )"
)
_CODE_TYPE = re.compile(r"(?i)\b(?:code|error|status|symbol|icon|light|indicator|message|abbreviation|display)s?\b")
_REFERRING_TEXT = re.compile(
    r"(?i)\b(?:above|below|the following|see|same as|as follows|this (?:page|section)|guide|tutorial)\b|:\Z"
)
_QUESTION_START = re.compile(
    r"(?:How|What|Why|When|Where|Which|Who|Can|Could|Should|Is|Are|Do|Does|Did|Will|May|Must|Am|Has|Have)\b"
    r"(?! (?:next|now|else|about|if|not|to)\b|['’]s (?:next|new)\b)"
)
_FINITE_QUESTION = re.compile(
    r"(?i)\b(?:is|are|was|were|am|do|does|did|can|could|should|will|would|may|must|has|have)\b|"
    r"\A(?:What|Who|Which)(?:['’]s| \w+s )"
)


def iter_definition_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the questions for a definition: what the term is or does, and which option has that function."""
    if len(statement.values[0].text) > _MAX_DESCRIPTION_LENGTH:
        return
    has_code_subject = is_code(statement, statement.subject)
    subject = _format_code_subject(statement) if has_code_subject else format_subject(statement)
    answer = _remove_qualifiers(statement)
    description = answer.text
    if subject is None or not _is_usable_description(description) or _restates_term(statement, description):
        return
    goal = _find_goal(description)
    if _CONFIGURATION_FILE_NAME.fullmatch(statement.subject) and is_imperative(description):  # It says what to edit.
        return
    is_named_row = bool(statement.attribute) and not is_imperative(statement.subject)
    if _CODE_TYPE.search(statement.subject_type) or statement.attribute.lower() == "meaning":
        yield from iter_candidates(statement, [f"What does {subject} mean"], answer, "definition", _FUNCTION_SCORE)
    elif (has_code_subject and _BEHAVIOR_START.match(description)) or (goal and (has_code_subject or is_named_row)):
        yield from iter_candidates(statement, [f"What does {subject} do"], answer, "definition", _FUNCTION_SCORE)
        yield from _iter_reverse_questions(statement, goal)
    elif has_code_subject and _CONTROLLED_VALUE_START.match(description):
        yield from iter_candidates(statement, [f"What does {subject} control"], answer, "definition", _MEANING_SCORE)
    elif _is_noun_phrase(description, requires_article=not has_code_subject):
        copula = "is" if has_code_subject else select_copula(subject)
        yield from iter_candidates(statement, [f"What {copula} {subject}"], answer, "definition", _MEANING_SCORE)


def iter_faq_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the question of an FAQ entry, if it is a complete question and its answer needs nothing else."""
    question = statement.subject.rstrip("?")
    answer = statement.values[0]
    is_complete = _QUESTION_START.match(question) and _FINITE_QUESTION.search(question) and question.count(" ") > 1
    is_fragment = answer.text.startswith("For example") or is_cut_off(statement, answer.text)
    if (
        is_complete
        and not is_fragment
        and len(answer.text) <= _MAX_FAQ_ANSWER_LENGTH
        and not _REFERRING_TEXT.search(answer.text)
    ):
        yield from iter_candidates(statement, [question], answer, "faq", _FAQ_SCORE)


def _format_code_subject(statement: Statement) -> str | None:
    """Return the term of a definition, with its kind or its owner if the term alone could be an ordinary word."""
    subject = format_subject(statement)
    owner = format_term(statement.term) if statement.term != statement.subject else ""
    if subject is None or subject.startswith("the "):
        return subject
    if owner and is_code(statement, owner):
        return f"{subject} in {owner}"
    if is_identifier(subject) or not subject.isalpha():
        return subject
    for title in (statement.term, *reversed(statement.heading_path[1:] or statement.heading_path)):
        if kind := _TERM_KIND.search(title):
            return f"the {subject} {kind['kind'].lower()}"
        if title != statement.subject and is_identifier(format_term(title)):
            return f"{subject} in {format_term(title)}"
    return None


def _remove_qualifiers(statement: Statement) -> Value:
    """Return the description of a definition without its annotations, such as "{string}" and "Optional."."""
    description = statement.values[0]
    match = _ANNOTATED_DESCRIPTION.fullmatch(description.text)
    offset = len(statement.text) - len(description.text)
    span = match and statement.get_document_span(offset + match.start("text"), offset + match.end("text"))
    return Value(match["text"], *span) if match and span else description


def _restates_term(statement: Statement, description: str) -> bool:
    """Return whether `description` is a sentence about the term, or adds little to its name."""
    name = format_term(statement.subject).lower()
    new_words = [word for word in re.findall(r"[a-z]{4,}", description.lower()) if word[:_STEM_LENGTH] not in name]
    is_about_term = description.lower().removeprefix("the ").startswith(f"{name} ")
    ends_with_term = is_identifier(name) and description.lower().rstrip(".").endswith(f" {name}")
    return is_about_term or ends_with_term or len(new_words) < _MIN_NEW_WORD_COUNT


def _is_noun_phrase(description: str, *, requires_article: bool) -> bool:
    """Return whether `description` is a noun phrase, and not a clause."""
    head = _MODIFIER_START.split(description, maxsplit=1)[0]
    has_verb = has_main_verb(description) or any(find_base_form(word, "s") for word in head.split()[1:-1])
    if requires_article:
        return not has_verb and bool(_NOUN_PHRASE_START.match(description))
    is_bare_phrase = head != description and is_noun_phrase(head) and not _INNER_ARTICLE.search(head)
    return not has_verb and bool(_NOUN_PHRASE_START.match(description) or is_bare_phrase)


def _is_usable_description(description: str) -> bool:
    return (
        len(description.split()) >= _MIN_DESCRIPTION_WORD_COUNT
        and is_balanced(description)
        and not _NON_FUNCTION_START.match(description)
        and not _REFERRING_TEXT.search(description)
    )


def _find_goal(description: str) -> str | None:
    """Return a `description` that starts with a verb, such as "Lists all files.", as a base-form verb phrase."""
    adverb = match[0] if (match := _INITIAL_ADVERB.match(description)) else ""
    first_word, _, complement = description.removeprefix(adverb).rstrip(".").partition(" ")
    verb = first_word.lower() if is_verb(first_word) else find_base_form(first_word, "s")
    if verb is None or _is_noun_use(verb, complement) or has_main_verb(complement):
        return None
    return f"{adverb.lower()}{verb} {complement}"


def _is_noun_use(verb: str, complement: str) -> bool:
    """Return whether `verb` is a noun before `complement`, as in "List of files"."""
    return complement.startswith("of ") or (complement.startswith("for ") and verb not in _VERBS_WITH_FOR)


def _iter_reverse_questions(statement: Statement, goal: str | None) -> Iterator[QuestionCandidate]:
    """Yield the question whose answer is the option, command or shortcut that `statement` defines."""
    if not goal or len(goal.split()) > _MAX_GOAL_WORD_COUNT or _COMPLEX_GOAL.search(goal):
        return
    name = get_option_name(statement.subject)
    noun = "option" if name else statement.subject_type.lower()
    if not noun and _COMMAND_LINE.fullmatch(statement.subject):
        noun = "command"
    name = name or statement.subject
    start = statement.text.find(name)
    if noun in _INVOKED_NOUNS and (span := statement.get_document_span(start, start + len(name))):
        wording = format_tool_question(noun, convert_to_first_person(goal))
        yield from iter_candidates(statement, [wording], Value(name, *span), "how_to", _OPTION_SCORE)
