"""Questions on the statements that come from tables, lists, definitions, instructions and FAQs."""

from collections.abc import Iterator
from random import Random

from sentwise.facts.statements import Statement
from sentwise.questions.records import QuestionCandidate
from sentwise.questions.structure.attributes import iter_key_value_questions, iter_table_questions
from sentwise.questions.structure.definitions import iter_definition_questions, iter_faq_questions
from sentwise.questions.structure.how_to import iter_instruction_questions, iter_procedure_questions
from sentwise.questions.structure.lists import iter_list_questions


def generate_structure_questions(statement: Statement, rng: Random) -> Iterator[QuestionCandidate]:
    """Yield the question candidates for `statement`. Prose, code without a goal and part of a list have none.

    Args:
        statement: A statement in English.
        rng: Selects the quantities that get a yes/no question, and their false values.
    """
    match statement.kind:
        case "instruction":
            yield from iter_instruction_questions(statement)
        case "procedure":
            yield from iter_procedure_questions(statement)
        case "table_cell":
            yield from iter_table_questions(statement, rng)
        case "key_value":
            yield from iter_key_value_questions(statement, rng)
        case "definition":
            yield from iter_definition_questions(statement)
        case "faq":
            yield from iter_faq_questions(statement)
        case "list":
            yield from iter_list_questions(statement)
