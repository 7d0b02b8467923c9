"""Access to the text content of chat messages, as dicts or SDK objects. All other fields are left unchanged."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from typing import Any

from sentwise.errors import SentwiseError

DELIMITER = "<seg>"
PLACEMENTS = ("sentence", "random", "every", "pause")
ROLES = ("system", "developer", "user", "assistant")
_TEXT_PART_TYPES = (None, "text", "input_text", "output_text")
_LANGCHAIN_MESSAGE_TYPES = ("system", "human", "ai", "tool")
# Maps the role names of other chat formats to OpenAI's. A role that is not listed is treated as "user".
_CANONICAL_ROLES = {
    **{role: role for role in ROLES},
    **dict.fromkeys(["model", "gpt", "ai", "bot", "chatbot"], "assistant"),
    **dict.fromkeys(
        ["tool", "function", "ipython", "observation", "function_call", "function_response", "tool_call"], "tool"
    ),
}


def map_texts(value: Any, transform: Callable[[str], str], roles: Collection[str] | None = None) -> Any:
    """Return a copy of `value` with `transform` applied to each text.

    Args:
        value: A string, a message or a list of messages.
        transform: Maps a text to its replacement.
        roles: The roles of the messages to transform. `None` selects all messages.
    """
    if isinstance(value, str):
        return transform(value)
    if isinstance(value, list | tuple):
        return [_map_item(item, transform, roles) for item in value]
    if _get_role(value) is None:
        raise _build_invalid_message_error(value)
    return _map_item(value, transform, roles)


def _map_item(item: Any, transform: Callable[[str], str], roles: Collection[str] | None) -> Any:
    role = _get_role(item)
    if role is None:  # A content part, or a call, result or item reference of the Responses API.
        if _get_field(item, "type") is None and not (isinstance(item, Mapping) and item.keys() == {"id"}):
            raise _build_invalid_message_error(item)
        return _map_content(item, transform)
    if roles is not None and role not in roles and _CANONICAL_ROLES.get(role, "user") not in roles:
        return item
    for key in ("content", "parts", "value"):
        if content := _get_field(item, key):
            return _replace_field(item, key, _map_content(content, transform))
    return item


def _get_role(item: Any) -> str | None:
    role = _get_field(item, "role") or _get_field(item, "from")
    if role is None and _get_field(item, "type") in _LANGCHAIN_MESSAGE_TYPES:
        role = _get_field(item, "type")
    return None if role is None else str(role).lower()


def _map_content(content: Any, transform: Callable[[str], str]) -> Any:
    if isinstance(content, str):
        return transform(content)
    if isinstance(content, list | tuple):
        return [_map_content(part, transform) for part in content]
    if _get_field(content, "type") in _TEXT_PART_TYPES and isinstance(text := _get_field(content, "text"), str):
        return _replace_field(content, "text", transform(text))
    return content


def _get_field(item: Any, key: str) -> Any:
    return item.get(key) if isinstance(item, Mapping) else getattr(item, key, None)


def _replace_field(item: Any, key: str, value: Any) -> Any:
    if isinstance(item, Mapping):
        return {**item, key: value}
    item_copy = copy(item)
    object.__setattr__(item_copy, key, value)  # The class may be frozen.
    return item_copy


def _build_invalid_message_error(value: Any) -> SentwiseError:
    return SentwiseError(f"expected a string, or a list of messages that each have a 'role', got {value!r:.60}")


def extract_texts(value: Any, roles: Collection[str] | None = None) -> list[str]:
    """Return the texts of `value` that `map_texts` would transform for `roles`, in order."""
    texts: list[str] = []

    def collect_text(text: str) -> str:
        texts.append(text)
        return text

    map_texts(value, collect_text, roles)
    return texts


def require_delimiter(delimiter: str) -> str:
    """Return `delimiter`, or raise `SentwiseError` if it is empty."""
    if not delimiter:
        raise SentwiseError(f"delimiter must not be empty, got {delimiter!r}")
    return delimiter
