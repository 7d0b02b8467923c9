"""Normalization of chats in OpenAI's format to the form that chat templates expect."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sentwise.errors import SentwiseError

Message = dict[str, Any]
_TEXT_KEY_BY_PART_TYPE = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


class Chat(NamedTuple):
    """A normalized chat.

    Attributes:
        messages: The messages. Each `content` is a string, and the `arguments` of each tool call are a dict.
        tools: The definitions of the available tools, or None.
    """

    messages: list[Message]
    tools: list[dict[str, Any]] | None = None


def normalize_chat(messages: object, tools: object = None, system: object = None) -> Chat:
    """Validate and normalize a chat. Raise `SentwiseError` for malformed messages and for non-text content.

    Args:
        messages: A list of messages in OpenAI's format.
        tools: A list of tool definitions, or its JSON encoding.
        system: A system prompt outside `messages`, as in Anthropic's format. Ignored if `messages` has one.
    """
    if not isinstance(messages, list | tuple) or not all(map(_has_role, messages)):
        raise SentwiseError("a chat must be a list of messages that each have a 'role'")
    normalized = [_normalize_message(message) for message in messages]
    if system and not any(message["role"] == "system" for message in normalized):
        normalized.insert(0, {"role": "system", "content": _extract_text(system)})
    _add_tool_names(normalized)
    tool_definitions = [
        {"type": "function", "function": _extract_function(tool)}
        for tool in _parse_json_field(tools or [], list, "'tools'")
    ]
    return Chat(normalized, tool_definitions or None)


def merge_system_message(chat: Chat) -> Chat:
    """Prepend the system message of `chat` to its first user message, for templates that have no system role."""
    roles = [message["role"] for message in chat.messages[:2]]
    if roles not in (["system", "user"], ["developer", "user"]):
        return chat
    system_message, user_message, *remaining_messages = chat.messages
    merged = user_message | {"content": f"{system_message['content']}\n\n{user_message['content']}"}
    return chat._replace(messages=[merged, *remaining_messages])


def _has_role(message: object) -> bool:
    return isinstance(message, Mapping) and bool(message.get("role"))


def _normalize_message(raw_message: Mapping[str, Any]) -> Message:
    message = _drop_null_fields(raw_message)
    role = str(message["role"]).lower()
    message["role"] = "tool" if role == "function" else role
    message["content"] = _extract_text(message.get("content") or message.pop("refusal", ""))
    if message.get("weight", 1) not in (0, 1):
        raise SentwiseError(f"a message's weight must be 0 or 1, got {message['weight']!r}")
    tool_calls = message.pop("tool_calls", None)
    if not tool_calls and "function_call" in message:
        tool_calls = [message.pop("function_call")]
    if tool_calls:
        message["tool_calls"] = list(map(_normalize_tool_call, _parse_json_field(tool_calls, list, "'tool_calls'")))
    return message


def _add_tool_names(messages: list[Message]) -> None:
    """Set the `name` of each tool result that lacks one to the function name of the matching tool call."""
    name_by_call_id = {
        call.get("id"): call["function"]["name"] for message in messages for call in message.get("tool_calls", ())
    }
    for message in messages:
        call_id = message.get("tool_call_id")
        if message["role"] == "tool" and call_id in name_by_call_id:
            message.setdefault("name", name_by_call_id[call_id])


def _extract_text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, Sequence):
        return "".join(map(_extract_text, content))
    part_type = str(content.get("type")) if isinstance(content, Mapping) else type(content).__name__
    if part_type in _TEXT_KEY_BY_PART_TYPE:
        text = content.get(_TEXT_KEY_BY_PART_TYPE[part_type])
        if isinstance(text, str):
            return text
    raise SentwiseError(f"a message has content of type '{part_type}', but training supports only text")


def _normalize_tool_call(call: Any) -> dict[str, Any]:
    function = _extract_function(call)
    arguments = _parse_json_field(function.get("arguments") or {}, dict, f"the arguments of {function['name']}")
    id_field = {"id": call["id"]} if call.get("id") else {}
    return id_field | {"type": "function", "function": {"name": function["name"], "arguments": arguments}}


def _extract_function(tool: object) -> dict[str, Any]:
    """Return the function object of a tool definition or tool call, in either the nested or the flat format."""
    function = (tool.get("function") or tool) if isinstance(tool, Mapping) else None
    if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
        raise SentwiseError("each tool and each tool call must have a function 'name'")
    return _drop_null_fields(function)


def _drop_null_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Remove None values, which the OpenAI SDK and Parquet use for absent fields."""
    return {name: value for name, value in fields.items() if value is not None}


def _parse_json_field[Value](value: object, expected_type: type[Value], description: str) -> Value:
    """Decode `value` if it is a JSON string, and raise unless the result is an `expected_type`."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            value = None
    if not isinstance(value, expected_type):
        raise SentwiseError(f"{description} must be a JSON {'object' if expected_type is dict else 'array'}")
    return value
