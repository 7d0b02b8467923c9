"""The statements of a sentence or a code block that says how to achieve a goal."""

import re
from collections.abc import Iterable, Iterator

from sentwise.facts.statements.blocks import Block
from sentwise.facts.statements.code_blocks import CodeBlock, parse_code_block
from sentwise.facts.statements.goals import (
    find_description_goal,
    find_heading_goal,
    find_instruction,
    find_lead_in_goal,
)
from sentwise.facts.statements.mapped_text import (
    MappedText,
    concatenate_texts,
    get_enclosing_span,
    join_texts,
    read_code,
    read_sentences,
)
from sentwise.facts.statements.option_lists import iter_option_entries
from sentwise.facts.statements.pairs import Pair, build_pair_statement
from sentwise.facts.statements.records import Statement
from sentwise.facts.statements.scope import SECTION_NUMBER, Scope
from sentwise.facts.statements.verbs import find_base_form, is_verb, lowercase_initial
from sentwise.records import Sentence

# Longer code and lists are split into several statements, so that each fits the reader's input.
MAX_BATCH_LENGTH = 600
_MIN_OPTION_ENTRY_COUNT = 2
_STEM_LENGTH = 4
_INFINITIVE = re.compile(r"\bto ([a-z]+) ")
# An action that only names a command or an option, so that the code alone is the value.
_CODE_ONLY_ACTION = re.compile(
    r"(?i)(?:(?:run|use|pass|call|type|enter|execute|invoke|specify|provide|supply|try) )?(?:the |an? )?`+"
    r"(?: (?:command|subcommand|flag|option|setting|function|method|argument|parameter|(?:environment )?variable))?"
    r"(?: instead)?"
)
# The words by which an action refers to the code after it, including a bare noun, as in "issue the query:".
_CODE_REFERENCE = re.compile(
    r"(?i)\b(?:following|follows|this|these|below|like so|something like)\b|"
    r"\A\w+ (?:the|an?) (?:command|query|statement|request|code|snippet|script|expression|syntax)\Z"
)
_QUALIFIER = re.compile(r"(?:When|With|Using|Via) [^,:.]+")
# A lead-in that restricts its code or presents an alternative, so that the heading is not the code's goal.
_RESTRICTIVE_LEAD_IN = re.compile(
    r"(?i)\b(?:if|unless|not|n['’]t|never|instead|output|error|fails?|result|before|first|then|on|for|or|also|"
    r"alternatively|equivalent|given|suppose)\b(?!-)"
)


def batch_texts(texts: Iterable[MappedText]) -> Iterator[list[MappedText]]:
    """Yield consecutive `texts` in batches of at most `MAX_BATCH_LENGTH` characters, or of one text."""
    batch: list[MappedText] = []
    length = 0
    for text in texts:
        if batch and length + len(text.text) > MAX_BATCH_LENGTH:
            yield batch
            batch = []
            length = 0
        batch.append(text)
        length += len(text.text) + 1
    if batch:
        yield batch


def build_sentence_statement(sentence: MappedText, span: tuple[int, int], scope: Scope) -> Statement:
    """Return an instruction if `sentence` has a goal and an action, and otherwise a prose statement."""
    goal = find_instruction(sentence)
    if goal is None or goal.action is None:
        return scope.build_statement("prose", span, sentence)
    action = goal.action
    if action.code_spans and _CODE_ONLY_ACTION.fullmatch(action.mask_code()):
        action = action.slice_text(*action.code_spans[0])
    if not action.segments:  # The action is a name that replaced "this option".
        return scope.build_statement("prose", span, sentence)
    return scope.build_statement("instruction", span, sentence, goal.phrase, action)


def iter_code_statements(
    block: Block, lead_in: MappedText | None, scope: Scope, *, is_first_in_section: bool
) -> Iterator[Statement]:
    """Yield the statements of the code `block`.

    Args:
        block: A block of kind "code".
        lead_in: The sentence that introduces `block`, if any.
        scope: The scope of `block`.
        is_first_in_section: Whether the goal of the section's heading may be the goal of `block`.
    """
    unit = block.units[0]
    if len(option_statements := list(_iter_option_statements(unit, scope))) >= _MIN_OPTION_ENTRY_COUNT:
        yield from option_statements
        return
    code = parse_code_block(unit, block.indent)
    commented_statements = list(_iter_commented_commands(code, scope))
    if len(commented_statements) > 1 and len(commented_statements) == len(code.commands):
        yield from commented_statements
        return
    goal = find_lead_in_goal(lead_in) if lead_in else None
    if lead_in and not code.commands and _has_complete_action(lead_in):
        yield build_sentence_statement(lead_in, lead_in.get_source_span(), scope)
        goal = None
    elif goal is None and is_first_in_section and code.commands and not commented_statements:
        goal = _find_section_goal(code.commands[0].text.text, lead_in.text if lead_in else "", scope)
    batches = list(batch_texts([command.text for command in code.commands] or code.lines))
    for batch in batches:
        text = join_texts("\n", batch)
        values = batch if code.commands else [text]
        start, end = (block.start, block.end) if len(batches) == 1 else get_enclosing_span(batch[0], batch[-1])
        if lead_in:
            text = concatenate_texts(lead_in, " ", text)
            start = lead_in.get_source_span()[0] if batch is batches[0] else start
        if goal and len(batches) == 1:
            yield scope.build_statement("instruction", (start, end), text, goal, *values)
        else:
            yield scope.build_statement("code", (start, end), text, lead_in.text if lead_in else "", *values)
    yield from commented_statements


def _iter_option_statements(unit: Sentence, scope: Scope) -> Iterator[Statement]:
    """Yield the definition of each option in the code `unit`, which may be the output of `--help`."""
    for start, term_end, description_start, end in iter_option_entries(unit.text):
        term = read_code(unit.text[start:term_end], unit.start + start)
        if sentences := read_sentences(unit.text[description_start:end], unit.start + description_start):
            yield build_pair_statement(Pair(term, join_texts(" ", sentences)), scope)


def _find_section_goal(command: str, lead_in: str, scope: Scope) -> str | None:
    """Return the goal that the headings give the first `command` of a section, with any condition of `lead_in`."""
    if _RESTRICTIVE_LEAD_IN.search(lead_in):
        return None
    if goal := find_heading_goal(scope.heading_title):
        if goal.startswith(("use ", "work ")) and lead_in:  # Such a heading names a topic, and its code is an example.
            return None
        if not _is_related(lead_in, goal, command):
            return None
        qualifier = _QUALIFIER.match(lead_in)
        return f"{goal} {lowercase_initial(qualifier[0])}" if qualifier else goal
    # A short heading under "Installation" names a method, such as a package manager.
    ancestor_goals = [find_heading_goal(SECTION_NUMBER.sub("", heading.title)) for heading in scope.headings[:-1]]
    goal = next((goal for goal in ancestor_goals if goal and goal.startswith("install")), None)
    is_method = " " not in scope.heading_title and command.lower().partition(" ")[0] in scope.heading_title.lower()
    return f"{goal} with {scope.heading_title}" if goal and is_method else None


def _is_related(lead_in: str, goal: str, command: str) -> bool:
    """Return whether `lead_in` may introduce `command` as the way to the heading's `goal`."""
    is_introduction = lead_in.endswith(":") and not find_base_form(lead_in.partition(" ")[0], "ing")
    has_other_goal = any(map(is_verb, _INFINITIVE.findall(lead_in)))
    if not lead_in or (is_introduction and not has_other_goal) or goal.startswith("install"):
        return True
    # A lead-in with a goal must repeat the heading's verb, and any other lead-in one of its words.
    words = goal.lower().split()[: 1 if has_other_goal else None]
    stems = [word[:_STEM_LENGTH] for word in words if len(word) >= _STEM_LENGTH or has_other_goal]
    text = lead_in if lead_in.endswith(".") or has_other_goal else f"{lead_in} {command}"
    return any(stem in text.lower() for stem in stems)


def _has_complete_action(lead_in: MappedText) -> bool:
    """Return whether `lead_in` says what to do in its own words, so that the code after it is only an example."""
    goal = find_instruction(lead_in)
    return bool(goal and goal.action and " " in goal.action.text and not _CODE_REFERENCE.search(goal.action.text))


def _iter_commented_commands(code: CodeBlock, scope: Scope) -> Iterator[Statement]:
    """Yield an instruction for each command whose comment states a goal, and that needs no further command."""
    for index, (command, comment) in enumerate(code.commands):
        is_followed_by_step = index + 1 < len(code.commands) and code.commands[index + 1].comment is None
        if comment is None or is_followed_by_step:
            continue
        comment = comment.strip_end(".:")
        if goal := find_description_goal(comment.text.replace("`", "")):
            offsets = (*comment.get_source_span(), *command.get_source_span())
            text = concatenate_texts(comment, ": ", command)
            yield scope.build_statement("instruction", (min(offsets), max(offsets)), text, goal, command)
