"""Questions on instructions and procedures: "How do I ...?"."""

import re
from collections.abc import Iterator

from sentwise.facts.statements import Statement, Value
from sentwise.facts.statements.mapped_text import MappedText
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.wording import (
    convert_to_first_person,
    is_balanced,
    is_cut_off,
    is_in_illustrative_section,
    iter_candidates,
    join_values,
)

_COMMAND_SCORE = 0.92
_ACTION_SCORE = 0.85
_TOOL_SCORE = 0.85
_PROCEDURE_SCORE = 0.85
_CODE_SAMPLE_SCORE = 0.7
_VAGUENESS_PENALTY = 0.45
_STEM_LENGTH = 4
_SHORT_GOAL = re.compile(r"\w+ (?:the )?(?P<noun>[\w-]+)")
_MAX_ANSWER_LENGTH = 220
_MAX_ANSWER_LINE_COUNT = 5
_MAX_PROCEDURE_LENGTH = 600
# These verbs ask about the product itself when they have no object.
_PRODUCT_VERBS = re.compile(r"(?:install|uninstall|upgrade|update|build)(?= (?:from|with|on|using|via|for) |\Z)")
# Goals that are about reading the documentation, or that have no content.
_EMPTY_GOAL = re.compile(
    r"(?:just |do the |learn|read more|find (?:out )?more|"
    r"get (?:more )?(?:[Ss]tarted|information|details)|see (?:how|why|more|what)|"
    r"(?:begin|start|continue|proceed|finish|summarize|clarify|illustrate|demonstrate)\Z|be |ensure\b|make sure|"
    r".* (?:which|what|where|how)\Z|help |give an example|do (?:so|that|this|not)|not |never )"
)
_NAMED_TOOL = re.compile(
    r"(?:\b(?:[Uu]se|[Uu]sing|[Rr]un|[Pp]ass|[Ss]et|[Cc]all|[Pp]rovide|with|via)|\AThe) (?:the )?(?P<code>`+)"
    r"(?: (?P<noun>command(?![ -]line)|flag|option|setting|function|method|argument|parameter|environment variable)\b)?"
)
_REFERRING_ACTION = re.compile(
    r"(?i)\b(?:the following|as follows|below|above|like (?:this|so)|(?:these|the) (?:steps|instructions))\b|"
    r"\A(?:see|refer|read|visit|check out|consult|follow)\b|\b(?:this|these|here|documentation)\b|\bon it\Z|"
    r"\A\w+ (?:it|them|to|so)\b|\Ause the [a-z]+\Z"
)
_PRINT_COMMAND = re.compile(r"cat \S+")
_INSPECTION_VERBS = ("show", "see", "view", "display", "print", "check", "list", "read", "find", "get", "inspect")
_NEGATED_GOAL = re.compile(r"(?:do not|not|never) ")
_TRAILING_EXAMPLE = re.compile(r",? \(?(?:e\.g\.|for example|as in |see |but (?:be aware|note)).*", re.DOTALL)


def iter_instruction_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the questions for an instruction: how to reach its goal, and which command or option does it."""
    goal = _format_goal(statement)
    if goal is None:
        return
    masked = MappedText(statement.text, code_spans=statement.code_spans).mask_code()
    answer = join_values(statement.values, "\n")
    value_start = statement.text.rfind(statement.values[0].text)
    is_code = not masked[value_start : value_start + len(statement.values[0].text)].strip("`\n")
    if not is_code:
        answer = _remove_example(statement, answer)
    line_count = answer.text.count("\n") + 1
    is_usable = answer.text.lower() != statement.title.lower() and (
        not _displays_result(answer.text, goal) if is_code else _is_informative_action(statement, answer.text)
    )
    if is_usable and len(answer.text) <= _MAX_ANSWER_LENGTH and line_count <= _MAX_ANSWER_LINE_COUNT:
        score = _COMMAND_SCORE if line_count == 1 else _CODE_SAMPLE_SCORE
        score = (score if is_code else _ACTION_SCORE) - _compute_vagueness_penalty(statement, goal)
        yield from iter_candidates(statement, [f"How do I {goal}", f"How can I {goal}"], answer, "how_to", score)
    tools = [
        match
        for match in _NAMED_TOOL.finditer(masked)
        if statement.text[slice(*match.span("code"))] not in statement.subject
    ]
    # Of several alternatives, the first is an answer. Tools that are needed together are not.
    is_sufficient = all(masked[: tool.start()].endswith("or ") for tool in tools[1:])
    if not tools or not is_sufficient or not tools[0]["noun"]:
        return
    name = statement.text[slice(*tools[0].span("code"))]
    lacks_arguments = tools[0]["noun"] == "command" and answer.text.startswith(f"{name} ")
    if not lacks_arguments and (span := statement.get_document_span(*tools[0].span("code"))):
        wording = format_tool_question(tools[0]["noun"], goal)
        score = _TOOL_SCORE - _compute_vagueness_penalty(statement, goal)
        yield from iter_candidates(statement, [wording], Value(name, *span), "how_to", score)


def iter_procedure_questions(statement: Statement) -> Iterator[QuestionCandidate]:
    """Yield the questions whose answer is all the steps of a procedure."""
    goal = _format_goal(statement)
    steps = tuple(step._replace(text=f"{number}. {step.text}") for number, step in enumerate(statement.values, 1))
    answer = join_values(steps, "\n")
    if goal and len(answer.text) <= _MAX_PROCEDURE_LENGTH:
        wordings = [f"How do I {goal}", f"What are the steps to {goal}"]
        yield from iter_candidates(statement, wordings, answer, "how_to", _PROCEDURE_SCORE)


def format_tool_question(noun: str, goal: str) -> str:
    """Return the question for the `noun`, such as "option", that achieves `goal`."""
    if negation := _NEGATED_GOAL.match(goal):
        return f"Which {noun} do I use in order not to {goal[negation.end() :]}"
    return f"Which {noun} do I {'need' if goal.startswith('use ') else 'use'} to {goal}"


def _format_goal(statement: Statement) -> str | None:
    """Return the goal of `statement` in the first person, or None if it does not identify a task."""
    goal = convert_to_first_person(statement.subject)
    if verb := _PRODUCT_VERBS.match(goal):
        is_product_name = len(statement.title) > 1 and statement.title.lower() in statement.values[0].text.lower()
        is_usable = is_product_name and verb[0] not in statement.title.lower()
        return f"{verb[0]} {statement.title}{goal[verb.end() :]}" if is_usable else None
    return None if " " not in goal or _EMPTY_GOAL.match(goal) else goal


def _displays_result(command: str, goal: str) -> bool:
    """Return whether `command` only prints the file in which `goal` has been achieved."""
    return bool(_PRINT_COMMAND.fullmatch(command)) and not goal.startswith(_INSPECTION_VERBS)


def _is_informative_action(statement: Statement, action: str) -> bool:
    """Return whether `action` is complete, and says more than to use the product that the document describes."""
    is_product = action.lower().removeprefix("use ") in statement.topic.lower()
    is_complete = is_balanced(action) and not is_cut_off(statement, action) and not _REFERRING_ACTION.search(action)
    # An action in words under such a heading is a step of the example, and no general instruction.
    is_example_step = not statement.code_spans and is_in_illustrative_section(statement)
    return is_complete and not is_product and not is_example_step


def _compute_vagueness_penalty(statement: Statement, goal: str) -> float:
    """Penalize a goal such as "copy the data", whose object only the surrounding text identifies."""
    match = _SHORT_GOAL.fullmatch(goal)
    if not match or statement.conditions:
        return 0.0
    known_words = " ".join((statement.title, *statement.heading_path, statement.values[0].text)).lower()
    return 0.0 if match["noun"].lower()[:_STEM_LENGTH] in known_words else _VAGUENESS_PENALTY


def _remove_example(statement: Statement, action: Value) -> Value:
    """Return `action` without a trailing example or remark."""
    text = _TRAILING_EXAMPLE.sub("", action.text)
    start = statement.text.find(action.text)
    span = statement.get_document_span(start, start + len(text)) if start >= 0 else None
    return Value(text, *span) if span else action
