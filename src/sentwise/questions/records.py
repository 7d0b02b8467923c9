"""The generated question, and its chat format."""

from typing import NamedTuple

# The kind of a cue on prose that is sampled with `noise`.
SAMPLED_KIND = "sampled"


class QuestionCandidate(NamedTuple):
    """A question on one statement, before verification and selection.

    Attributes:
        cue: The question text.
        answer: The short answer, without markup, or "Yes" or "No".
        start: The start offset of the answer in the document. For a yes/no question, that of the deciding sentence.
        end: The corresponding end offset.
        kind: The type of question, such as "subject", "definition", "how_to", "list" or "yes_no".
        score: The generator's estimate, from 0 to 1, that the question is correct, grammatical and self-contained.
        antecedent: The earlier sentence that supplies the referent of a pronoun in the statement, or "".
    """

    cue: str
    answer: str
    start: int
    end: int
    kind: str
    score: float
    antecedent: str = ""


class Question(NamedTuple):
    """A generated question and its answer.

    Attributes:
        start: The start offset of the answer in the document. For a yes/no question, that of the deciding sentence.
        end: The corresponding end offset.
        topic: The document's title, heading path or file name, which becomes the system message.
        cue: The question text.
        answer: The answer text.
        kind: The type of question.
        score: From 0 to 1. A higher score means that the question is more likely to be correct and self-contained.
        context: The statement that answers the question, after its headings.
    """

    start: int
    end: int
    topic: str
    cue: str
    answer: str
    kind: str = "custom"
    score: float = 1.0
    context: str = ""

    @property
    def messages(self) -> list[dict[str, str]]:
        """The prompt messages, followed by the answer as the assistant message."""
        return [*build_prompt_messages(self.cue, self.topic), {"role": "assistant", "content": self.answer}]


def build_prompt_messages(question: str, topic: str | None) -> list[dict[str, str]]:
    """Return the chat prompt for `question`, with `topic` as the system message. Training and evaluation share it."""
    user_message = {"role": "user", "content": question}
    return [{"role": "system", "content": f"Topic: {topic}"}, user_message] if topic else [user_message]
