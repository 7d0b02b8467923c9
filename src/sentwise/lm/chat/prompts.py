"""Generation prompts and their completions, so that a model is trained on exactly the prompt that it is evaluated on.

A template's rendering of a finished chat often differs from its generation prompt: it may omit an empty reasoning block
or the system message. A training row is therefore the generation prompt, followed by the answer and the template's
answer prefix and suffix.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from sentwise.errors import SentwiseError
from sentwise.lm.chat.messages import Message
from sentwise.lm.chat.reasoning import find_trailing_start_tag, get_end_tag
from sentwise.lm.chat.system_message import adapt_messages

QUESTION_SENTINEL = "ZqQuestion"
_ANSWER_SENTINEL = "ZqAnswer"
_FOLLOW_UP_SENTINEL = "ZqFollowUp"
_PROBE_MESSAGES = (
    {"role": "user", "content": QUESTION_SENTINEL},
    {"role": "assistant", "content": _ANSWER_SENTINEL},
    {"role": "user", "content": _FOLLOW_UP_SENTINEL},
)


class AnswerFormat(NamedTuple):
    """The text around an answer in a chat template.

    Attributes:
        prefix: The text between the generation prompt and the answer, such as the end tag of the reasoning.
        suffix: The text that ends the turn.
        stop_token: The last token of `suffix` if it is a control token, and otherwise None.
        separator: The text between an answer and the next user message.
    """

    prefix: str
    suffix: str
    stop_token: str | None
    separator: str


def render_generation_prompt(tokenizer: PreTrainedTokenizerBase, messages: Sequence[Message]) -> str:
    """Return the prompt for the assistant's reply to `messages`, with reasoning disabled if the template allows."""
    return _render_messages(tokenizer, messages, add_generation_prompt=True)


def tokenize_turn(
    tokenizer: PreTrainedTokenizerBase, messages: Sequence[Message], answer: str
) -> tuple[list[int], list[int]]:
    """Return the token ids of the generation prompt for `messages`, and those of the completion for `answer`."""
    answer_format = infer_answer_format(tokenizer)
    prompt = render_generation_prompt(tokenizer, messages)
    completion = answer_format.prefix + answer + answer_format.suffix
    prompt_ids = tokenizer.encode(prompt, add_special_tokens=False, verbose=False)
    token_ids = tokenizer.encode(prompt + completion, add_special_tokens=False, verbose=False)
    if token_ids[: len(prompt_ids)] == prompt_ids:
        return prompt_ids, token_ids[len(prompt_ids) :]
    # A token spans the end of the prompt, which cannot happen during generation.
    return prompt_ids, tokenizer.encode(completion, add_special_tokens=False, verbose=False)


@lru_cache(maxsize=1)
def infer_answer_format(tokenizer: PreTrainedTokenizerBase) -> AnswerFormat:
    """Infer the answer format from rendered probes. Raise `SentwiseError` if the template omits a message."""
    prompt = render_generation_prompt(tokenizer, _PROBE_MESSAGES[:1])
    finished_chat = _render_messages(tokenizer, _PROBE_MESSAGES[:2], add_generation_prompt=False)
    if QUESTION_SENTINEL not in prompt or _ANSWER_SENTINEL not in finished_chat:
        raise SentwiseError("the model's chat template omits the text of a user message or an assistant message")
    before_answer, _, after_answer = finished_chat.partition(_ANSWER_SENTINEL)
    continued_chat = render_generation_prompt(tokenizer, _PROBE_MESSAGES)
    separator = continued_chat.partition(_ANSWER_SENTINEL)[2].partition(_FOLLOW_UP_SENTINEL)[0]
    prompt_end = prompt.partition(QUESTION_SENTINEL)[2]
    if after_answer == prompt_end:  # The template appends the generation prompt unconditionally.
        after_answer = ""
    suffix = _infer_suffix(tokenizer, after_answer, separator)
    stop_token = max(filter(suffix.endswith, tokenizer.get_added_vocab()), key=len, default=None)
    return AnswerFormat(_infer_prefix(prompt_end, before_answer), suffix, stop_token, separator)


def _infer_prefix(prompt_end: str, before_answer: str) -> str:
    answer_start = before_answer.partition(QUESTION_SENTINEL)[2]
    prefix = answer_start.removeprefix(prompt_end) if answer_start.startswith(prompt_end) else ""
    start_tag = find_trailing_start_tag(prompt_end)
    if start_tag and get_end_tag(start_tag) not in prefix:
        return get_end_tag(start_tag)
    return prefix


def _infer_suffix(tokenizer: PreTrainedTokenizerBase, after_answer: str, separator: str) -> str:
    eos_token = str(tokenizer.eos_token or "")
    if eos_token and eos_token in after_answer:
        return after_answer.partition(eos_token)[0] + eos_token
    if after_answer.strip():
        return after_answer.rstrip()
    # Stop at the first control token after an earlier answer. In GLM, it starts the next turn.
    return max(filter(separator.lstrip().startswith, tokenizer.get_added_vocab()), key=len, default=eos_token)


def _render_messages(
    tokenizer: PreTrainedTokenizerBase, messages: Sequence[Message], *, add_generation_prompt: bool
) -> str:
    try:
        text: Any = tokenizer.apply_chat_template(
            adapt_messages(tokenizer, messages),
            tokenize=False,
            add_generation_prompt=add_generation_prompt,
            enable_thinking=False,
        )
    except TemplateError as error:
        roles = ", ".join(message["role"] for message in messages)
        raise SentwiseError(f"the model's chat template cannot render the roles {roles}: {error}") from None
    return text
