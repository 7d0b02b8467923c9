"""Adaptation of messages for chat templates that have no system role, or that accept only lists of content parts."""

from collections.abc import Sequence
from functools import lru_cache

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from sentwise.lm.chat.messages import Message, merge_system_message, normalize_chat

_PROBE_TEXT = "Topic: bees"


@lru_cache(maxsize=1)
def supports_system_message(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Return whether the chat template of `tokenizer` renders the content of a system message."""
    messages = [{"role": "system", "content": _PROBE_TEXT}, {"role": "user", "content": "Why?"}]
    return _renders_probe_text(tokenizer, _adapt_content(tokenizer, messages))


def adapt_system_message(tokenizer: PreTrainedTokenizerBase, messages: Sequence[Message]) -> list[Message]:
    """Return `messages`, with the system message merged into the first user message if `tokenizer` requires it."""
    if supports_system_message(tokenizer):
        return list(messages)
    return merge_system_message(normalize_chat(messages)).messages


def adapt_messages(tokenizer: PreTrainedTokenizerBase, messages: Sequence[Message]) -> list[Message]:
    """Return the text-only `messages` in a form whose content the chat template of `tokenizer` renders."""
    return _adapt_content(tokenizer, adapt_system_message(tokenizer, messages))


def _adapt_content(tokenizer: PreTrainedTokenizerBase, messages: list[Message]) -> list[Message]:
    if _supports_string_content(tokenizer):
        return messages
    return [message | {"content": [{"type": "text", "text": message["content"]}]} for message in messages]


@lru_cache(maxsize=1)
def _supports_string_content(tokenizer: PreTrainedTokenizerBase) -> bool:
    return _renders_probe_text(tokenizer, [{"role": "user", "content": _PROBE_TEXT}])


def _renders_probe_text(tokenizer: PreTrainedTokenizerBase, messages: list[Message]) -> bool:
    try:
        return _PROBE_TEXT in tokenizer.apply_chat_template(messages, tokenize=False)
    except TemplateError:
        return False
