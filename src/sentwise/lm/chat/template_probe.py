"""Validation of a chat template with a probe: a synthetic chat that has a unique sentinel string in every field.

A template may silently drop a message, print a Python repr or mark the wrong text as the assistant's. The rendered
probe shows whether each sentinel is present, and whether it is inside an assistant span.
"""

import re
from typing import NamedTuple

from sentwise.errors import SentwiseError
from sentwise.lm.chat.messages import Chat, Message

Span = tuple[int, int]
# A sentinel inside the Python repr of a dict, or inside JSON that was encoded twice.
_CORRUPTED_SENTINEL_PATTERN = re.compile(r"""'text': 'Zq|'Zq\d+key\d+':|\\"Zq\d+key""")


class MessageShape(NamedTuple):
    """The properties of a message that determine how a template renders and labels it.

    Attributes:
        role: The message's role.
        has_text: Whether its content is non-empty.
        tool_call_count: The number of its tool calls.
        is_trained: Whether its weight is 1.
    """

    role: str
    has_text: bool
    tool_call_count: int
    is_trained: bool


class Sentinel(NamedTuple):
    """A unique string in a probe.

    Attributes:
        text: The string.
        description: The name of the field that contains it, for error messages.
        message_shape: The shape of the message that contains it.
    """

    text: str
    description: str
    message_shape: MessageShape


def get_message_shape(message: Message) -> MessageShape:
    """Return the shape of the normalized `message`."""
    return MessageShape(
        role=message["role"],
        has_text=bool(message["content"]),
        tool_call_count=len(message.get("tool_calls", ())),
        is_trained=message.get("weight", 1) == 1,
    )


def build_probe(shapes: tuple[MessageShape, ...], has_tools: bool) -> tuple[Chat, list[Sentinel]]:
    """Return a chat with the message `shapes` and its sentinels. With `has_tools`, the chat defines one tool."""
    messages: list[Message] = []
    sentinels: list[Sentinel] = []
    pending_calls: list[Message] = []
    for index, shape in enumerate(shapes):
        message: Message = {"role": shape.role, "content": ""}
        if shape.has_text or (shape.role == "assistant" and not shape.tool_call_count):
            message["content"] = f"Zq{index}text"
            description = f"the text of a message with the role '{shape.role}'"
            sentinels.append(Sentinel(message["content"], description, shape))
        for call_index in range(shape.tool_call_count):
            name = f"Zq{index}name{call_index}x"
            key = f"Zq{index}key{call_index}"
            value = f"{key}value"
            call_id = f"c{index:04}{call_index:04}"
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": {key: value}}}
            message.setdefault("tool_calls", []).append(call)
            sentinels += [Sentinel(text, "a tool call", shape) for text in (name, value)]
            pending_calls.append({"tool_call_id": call_id, "name": name})
        if shape.role == "tool" and pending_calls:
            message |= pending_calls.pop(0)
        messages.append(message)
    if not has_tools:
        return Chat(messages), sentinels
    parameters = {"type": "object", "properties": {"a": {"type": "string", "description": "A."}}, "required": ["a"]}
    tool = {"type": "function", "function": {"name": "ZqTool", "description": "A tool.", "parameters": parameters}}
    system_shape = MessageShape(role="system", has_text=True, tool_call_count=0, is_trained=False)
    return Chat(messages, [tool]), [*sentinels, Sentinel("ZqTool", "the list of tools", system_shape)]


def validate_rendered_probe(text: str, spans: list[Span], sentinels: list[Sentinel]) -> list[bool]:
    """Validate a rendered probe, and return whether each assistant span is trained.

    Args:
        text: The rendered probe.
        spans: The offsets of its assistant turns. A span with no sentinel inherits the previous span's result.
        sentinels: The probe's sentinels.
    """
    span_texts = [text[start:end] for start, end in spans]
    for sentinel in sentinels:
        if sentinel.text not in text:
            raise SentwiseError(f"the model's chat template omits {sentinel.description}")
        is_in_span = any(sentinel.text in span_text for span_text in span_texts)
        if is_in_span != (sentinel.message_shape.role == "assistant"):
            raise SentwiseError(
                "the assistant turns cannot be distinguished from other turns in the model's chat template: "
                "enclose them in {% generation %} and {% endgeneration %}"
            )
    if _CORRUPTED_SENTINEL_PATTERN.search(text):
        raise SentwiseError("the model's chat template corrupts a message's text or a tool call's arguments")
    trained_mask: list[bool] = []
    is_trained = True
    for span_text in span_texts:
        flags = {sentinel.message_shape.is_trained for sentinel in sentinels if sentinel.text in span_text}
        if len(flags) > 1:
            raise SentwiseError("the model's chat template merges messages with different weights into one turn")
        if flags:
            is_trained = flags.pop()
        trained_mask.append(is_trained)
    return trained_mask
