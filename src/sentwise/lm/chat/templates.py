"""Rendering a chat with any chat template, with the offsets of the assistant turns.

Each distinct sequence of message shapes is first validated with a probe (see `template_probe`), and is rejected if
the template renders it incorrectly.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from types import SimpleNamespace
from typing import Any, NamedTuple

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase
from transformers.utils.chat_template_utils import render_jinja_template
from trl.chat_template_utils import get_training_chat_template, has_generation_markers

from sentwise.errors import SentwiseError
from sentwise.lm.chat.messages import Chat, Message
from sentwise.lm.chat.template_probe import (
    MessageShape,
    Span,
    build_probe,
    get_message_shape,
    validate_rendered_probe,
)
from sentwise.lm.prefixes import compute_common_prefix_length

_RENDER_ERROR = "the model's chat template cannot render the chat"
_CONTROL_TAG_PATTERN = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]")


def render_chat(tokenizer: PreTrainedTokenizerBase, chat: Chat) -> tuple[str, list[Span]]:
    """Render `chat` with the chat template of `tokenizer`, and return the text and the spans to train on.

    The spans are the assistant turns without `"weight": 0`, each including its end-of-turn token.
    """
    try:
        source = tokenizer.get_chat_template(None, chat.tools)
    except ValueError as error:
        raise SentwiseError(f"the model has no chat template to use: {error}") from None
    special_tokens = tuple(
        (name, token) for name, token in tokenizer.special_tokens_map.items() if isinstance(token, str)
    )
    template = _load_template(source, special_tokens)
    shapes = tuple(map(get_message_shape, chat.messages))
    message_format, trained_mask = _select_message_format(template, shapes, bool(chat.tools))
    text, spans = template.render_chat(chat, message_format)
    if all(trained_mask):
        return text, spans
    if len(spans) != len(trained_mask):
        raise SentwiseError("the model's chat template does not separate turns that have different weights")
    return text, [span for span, is_trained in zip(spans, trained_mask, strict=True) if is_trained]


class _MessageFormat(NamedTuple):
    """The variant of the message format that a template accepts."""

    developer_as_system: bool
    arguments_as_json: bool
    content_as_parts: bool

    def convert_message(self, message: Message) -> Message:
        message = dict(message)
        if self.developer_as_system and message["role"] == "developer":
            message["role"] = "system"
        if self.content_as_parts:
            message["content"] = [{"type": "text", "text": message["content"]}]
        if self.arguments_as_json and "tool_calls" in message:
            message["tool_calls"] = [_serialize_arguments(call) for call in message["tool_calls"]]
        return message


def _serialize_arguments(call: dict[str, Any]) -> dict[str, Any]:
    function = call["function"]
    return call | {"function": function | {"arguments": json.dumps(function["arguments"], ensure_ascii=False)}}


class _ChatTemplate:
    """A chat template, replaced by TRL's training variant if one exists. That variant has generation markers."""

    def __init__(self, source: str, special_tokens: tuple[tuple[str, str], ...]) -> None:
        tokenizer_stub: Any = SimpleNamespace(chat_template=source)
        try:
            self._source = get_training_chat_template(tokenizer_stub, require_prefix_preservation=False) or source
        except ValueError:
            self._source = source
        self._special_tokens: dict[str, Any] = dict(special_tokens)
        self._has_generation_markers = has_generation_markers(self._source)

    def render_chat(self, chat: Chat, message_format: _MessageFormat) -> tuple[str, list[Span]]:
        """Return the text of `chat` and its assistant spans."""
        converted = chat._replace(messages=[message_format.convert_message(message) for message in chat.messages])
        text, spans = self._render_jinja(converted.messages, converted.tools)
        if not self._has_generation_markers:
            spans = list(self._infer_assistant_spans(text, converted, message_format))
        return text, _normalize_spans(text, spans)

    def _infer_assistant_spans(self, text: str, chat: Chat, message_format: _MessageFormat) -> Iterator[Span]:
        """Yield the assistant spans of `text` for a template that has no generation markers.

        A span starts at the end of its generation prompt. It ends with the rendering of the messages up to and
        including its own if that is a prefix of `text`, and otherwise at the next end-of-turn tag.
        """
        for index, message in enumerate(chat.messages):
            if index == 0 or message["role"] != "assistant":
                continue
            prompt, _ = self._render_jinja(chat.messages[:index], chat.tools, add_generation_prompt=True)
            start = compute_common_prefix_length([text, prompt])
            partial_text, _ = self._render_jinja(chat.messages[: index + 1], chat.tools)
            if text.startswith(partial_text):
                yield start, len(partial_text)
                continue
            end_tag = self._find_end_of_turn_tag(chat.tools, message_format)
            if end_tag and (end := text.find(end_tag, start)) >= 0:
                yield start, end + len(end_tag)

    def _find_end_of_turn_tag(self, tools: list[dict[str, Any]] | None, message_format: _MessageFormat) -> str | None:
        probe = [
            message_format.convert_message({"role": role, "content": f"Zq{index}"})
            for index, role in enumerate(("user", "assistant", "user"))
        ]
        text, _ = self._render_jinja(probe, tools)
        match = _CONTROL_TAG_PATTERN.search(text.partition("Zq1")[2])
        return match[0] if match else None

    def _render_jinja(
        self, messages: list[Message], tools: list[Any] | None, *, add_generation_prompt: bool = False
    ) -> tuple[str, list[Span]]:
        try:
            rendered: Any = render_jinja_template(
                [messages],
                tools,
                chat_template=self._source,
                return_assistant_tokens_mask=self._has_generation_markers,
                add_generation_prompt=add_generation_prompt,
                **self._special_tokens,
            )
        except (TemplateError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise SentwiseError(f"{_RENDER_ERROR}: {error}") from None
        texts, spans = rendered
        return texts[0], spans[0] if spans else []


_load_template = lru_cache(maxsize=8)(_ChatTemplate)


def _normalize_spans(text: str, spans: list[Span]) -> list[Span]:
    """Merge adjacent `spans`, strip their trailing whitespace and drop the empty ones."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and merged[-1][1] == start:
            merged[-1] = (merged[-1][0], end)
        else:
            merged.append((start, end))
    stripped = [(start, start + len(text[start:end].rstrip())) for start, end in merged]
    return [(start, end) for start, end in stripped if end > start]


@lru_cache(maxsize=4096)
def _select_message_format(
    template: _ChatTemplate, shapes: tuple[MessageShape, ...], has_tools: bool
) -> tuple[_MessageFormat, list[bool]]:
    """Return the first format in which `template` renders `shapes` correctly, and whether each span is trained."""
    probe, sentinels = build_probe(shapes, has_tools)
    errors = []
    for flags in product((False, True), repeat=len(_MessageFormat._fields)):
        message_format = _MessageFormat(*flags)
        try:
            text, spans = template.render_chat(probe, message_format)
            return message_format, validate_rendered_probe(text, spans, sentinels)
        except SentwiseError as error:
            errors.append(str(error))
    # A validation error is more informative than a rendering error.
    cause = next((message for message in errors if _RENDER_ERROR not in message), errors[0])
    raise SentwiseError(f"{cause} (message roles: {', '.join(shape.role for shape in shapes)})")
