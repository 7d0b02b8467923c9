"""Request and response bodies of OpenAI-compatible servers.

Servers differ in the fields that they accept, and report that only in the error message of a rejected request.
"""

import logging
import re
from typing import Any

from sentwise.lm.inference.types import FinishReason, Request, Response, build_text_response

logger = logging.getLogger(__name__)

# Greedy decoding as in a local backend. These override defaults from the model's generation config.
_STANDARD_FIELDS = {"temperature": 0, "frequency_penalty": 0, "presence_penalty": 0, "seed": 1234}
# The corresponding fields of vLLM, SGLang and llama.cpp, which OpenAI's API does not define.
_EXTENSION_FIELDS = {
    "repetition_penalty": 1.0,
    "repeat_penalty": 1.0,
    "min_tokens": 1,
    "skip_special_tokens": False,
    "spaces_between_special_tokens": False,
}
_MAX_STOP_SEQUENCES = 4
# If `max_new_tokens` and the prompt exceed the context length, `max_new_tokens` is halved, down to this value.
_MIN_TOKEN_LIMIT = 256
_CONTEXT_OVERFLOW_PATTERN = (
    r"context[ _](?:length|size|window|limit)|maximum (?:model|prompt) length|max[-_]model[-_]len"
    r"|(?:prompt|input|request|messages?)\W+(?:is |are )?too (?:long|large)|input token count|input tokens exceed"
    r"|`inputs` (?:tokens \+|must have less)|entity too large"
)
_TOKEN_LIMIT_TOO_HIGH_PATTERN = r"max_\w*tokens.{0,60}(?:too large|less than|at most|<=|maximum|valid range|exceed)"
_CONTENT_FILTER_PATTERN = "content_filter|content_policy|content management policy|invalid_prompt"
_RESPONSE_BY_ERROR_PATTERN = {
    _CONTENT_FILTER_PATTERN: Response(None, None, FinishReason.FILTERED),
    "could not finish the message": Response("", None, FinishReason.TRUNCATED, has_reasoning=True),
    _CONTEXT_OVERFLOW_PATTERN: Response(None, None, FinishReason.TOO_LONG),
}
_FINISH_REASONS = {
    "length": FinishReason.TRUNCATED,
    "model_length": FinishReason.TRUNCATED,
    "max_tokens": FinishReason.TRUNCATED,
    "abort": FinishReason.TRUNCATED,
    "error": FinishReason.TRUNCATED,
    "content_filter": FinishReason.FILTERED,
    "refusal": FinishReason.REFUSED,
}


class RequestAdapter:
    """A converter of requests and responses for one server. It omits the fields that the server has rejected.

    Args:
        model: The model's name at the server.
        chat: True for the chat completions API, and False for the completions API.
    """

    def __init__(self, model: str, *, chat: bool) -> None:
        self._model = model
        self._chat = chat
        self._rejected_fields: set[str] = set()

    def build_body(self, request: Request) -> dict[str, Any]:
        """Return the JSON body for `request`. The caller must apply any stop sequences that are not sent."""
        body: dict[str, Any] = {"model": self._model}
        if self._chat:
            body["messages"] = request.build_messages()
        else:
            body["prompt"] = request.build_text_prompt()
        limit_field = "max_completion_tokens" if "max_tokens" in self._rejected_fields else "max_tokens"
        body[limit_field] = request.max_new_tokens
        if request.stop_sequences:
            body["stop"] = list(request.stop_sequences[:_MAX_STOP_SEQUENCES])
        body |= _STANDARD_FIELDS | _EXTENSION_FIELDS
        return {name: value for name, value in body.items() if name not in self._rejected_fields}

    def drop_rejected_fields(self, body: dict[str, Any], error_text: str) -> bool:
        """Omit from later requests the optional fields of `body` that `error_text` names.

        If it names none, omit all extension fields. Return False if `body` has no field to omit.
        """
        named_fields = {name for name in body if re.search(rf"\b{name}\b", error_text)}
        rejected_fields = (
            named_fields & _EXTENSION_FIELDS.keys()
            or named_fields & {"stop", "max_tokens", *_STANDARD_FIELDS}
            or body.keys() & _EXTENSION_FIELDS
        )
        if "temperature" in rejected_fields - self._rejected_fields:
            logger.warning("%s does not accept temperature=0, so its responses are sampled in every arm", self._model)
        self._rejected_fields = self._rejected_fields | rejected_fields
        return bool(rejected_fields)

    def parse_response(self, body: Any) -> Response:
        """Parse the response `body`. Raise LookupError, TypeError or AttributeError if it has no completion."""
        choice = body["choices"][0]
        usage = body.get("usage") or {}
        finish_reason = _FINISH_REASONS.get(str(choice.get("finish_reason")).lower(), FinishReason.FINISHED)
        message = choice.get("message") if self._chat else {"content": choice["text"]}
        if finish_reason != FinishReason.FINISHED:
            message = message or {}
        content = message.get("content")
        parts = content if isinstance(content, list) else [content or ""]
        content_types = {part.get("type") for part in parts if not isinstance(part, str)}
        content_types |= {name for name, value in message.items() if value}
        text = "".join(map(_get_part_text, parts))
        has_reasoning = bool(
            content_types & {"thinking", "reasoning", "reasoning_content"}
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
            # Hidden reasoning tokens consumed the entire token limit.
            or (finish_reason == FinishReason.TRUNCATED and not text)
        )
        if "refusal" in content_types:
            finish_reason = FinishReason.REFUSED
        return build_text_response(text, usage.get("prompt_tokens"), finish_reason, has_reasoning=has_reasoning)


def _get_part_text(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    return part["text"] if part.get("type", "text") in ("text", "output_text") else ""


def parse_prompt_error(error_text: str) -> Response | None:
    """Return the response that `error_text` implies if the error is specific to one prompt, and otherwise None."""
    for pattern, response in _RESPONSE_BY_ERROR_PATTERN.items():
        if re.search(pattern, error_text, re.IGNORECASE):
            return response
    return None


def reduce_token_limit(max_new_tokens: int, error_text: str) -> int | None:
    """Return a lower `max_new_tokens` to retry with, or None if none applies.

    Args:
        max_new_tokens: The token limit of the rejected request.
        error_text: The server's error, which may report that the limit exceeds the model's maximum or its context.
    """
    halved_limit = max(max_new_tokens // 2, _MIN_TOKEN_LIMIT) if max_new_tokens > _MIN_TOKEN_LIMIT else None
    if re.search(_CONTEXT_OVERFLOW_PATTERN, error_text, re.IGNORECASE):
        return halved_limit
    if not re.search(_TOKEN_LIMIT_TOO_HIGH_PATTERN, error_text, re.IGNORECASE):
        return None
    reported_limits = map(int, re.findall(r"\b\d{4,7}\b", error_text))
    return max((limit for limit in reported_limits if limit < max_new_tokens), default=halved_limit)
