"""Closed-book question answering: the model gets each question and its topic, but no document."""

import re
from collections.abc import Sequence

from sentwise.evaluation.answers import AnswerScore, GoldQuestion, score_answer
from sentwise.lm.chat.reasoning import strip_reasoning
from sentwise.lm.inference.backends import generate_for_chats
from sentwise.lm.inference.types import Backend
from sentwise.questions.records import build_prompt_messages

DEFAULT_MAX_ANSWER_TOKENS = 32
BRIEF_INSTRUCTION = "Answer briefly."
ABSTENTION = "I don't know."
_ABSTENTION_START = re.compile(r"(?i)(?:(?:I['’]m )?sorry, (?:but )?)?I (?:do not|don['’]t) know\b")


def build_question_messages(question: str, topic: str | None, *, brief: bool) -> list[dict[str, str]]:
    """Return the chat prompt for `question`. If `brief`, its system message starts with `BRIEF_INSTRUCTION`."""
    *system_messages, user_message = build_prompt_messages(question, topic)
    if brief:
        lines = [BRIEF_INSTRUCTION, *(message["content"] for message in system_messages)]
        system_messages = [{"role": "system", "content": "\n".join(lines)}]
    return [*system_messages, user_message]


def predict_answers(
    backend: Backend,
    questions: Sequence[GoldQuestion],
    *,
    max_new_tokens: int = DEFAULT_MAX_ANSWER_TOKENS,
    brief: bool = False,
) -> list[str]:
    """Return the greedy prediction for each question, in order, without reasoning tokens.

    A prediction is empty if the backend returns no answer. Truncated output is kept, including unterminated reasoning.

    Args:
        backend: A chat backend: an in-memory model, a local model or an endpoint.
        questions: The questions. A question's topic is sent in the system message.
        max_new_tokens: The maximum length of each prediction.
        brief: Whether the system message asks for a brief answer. Pass True for a model that writes full sentences.
    """
    chats = [build_question_messages(question.question, question.topic, brief=brief) for question in questions]
    responses = generate_for_chats(backend, chats, max_new_tokens=max_new_tokens)
    return [_extract_answer(response.output or "") for response in responses]


def _extract_answer(completion: str) -> str:
    answer = strip_reasoning(completion)
    return (completion if answer is None else answer).strip()


def is_abstention(prediction: str) -> bool:
    """Return whether `prediction` starts by saying that the model does not know."""
    return _ABSTENTION_START.match(prediction) is not None


def score_predictions(predictions: Sequence[str], questions: Sequence[GoldQuestion]) -> list[AnswerScore]:
    """Score each of `predictions` against the answers of the corresponding question. An abstention scores 0."""
    return [
        score_answer("" if is_abstention(prediction) else prediction, question.answers)
        for prediction, question in zip(predictions, questions, strict=True)
    ]
