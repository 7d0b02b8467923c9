"""The tags that delimit the reasoning tokens of a completion."""

import re

# Qwen and DeepSeek, Magistral, gpt-oss, Gemma, Seed-OSS, Muse.
_END_TAG_BY_START_TAG = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
    "<seed:think>": "</seed:think>",
    "to=self<|message|>": "to=user<|message|>",
}
_START_TAG_PATTERN = "|".join(map(re.escape, _END_TAG_BY_START_TAG.keys()))
_END_TAG_PATTERN = "|".join(map(re.escape, _END_TAG_BY_START_TAG.values()))


def strip_reasoning(text: str) -> str | None:
    """Return the part of `text` after the last reasoning end tag, or None if the reasoning is unterminated.

    The start tag may be absent, because some chat templates put it in the prompt.
    """
    *reasoning, answer = re.split(_END_TAG_PATTERN, text)
    if reasoning:
        return answer.lstrip("\n")
    return None if re.match(rf"\s*(?:{_START_TAG_PATTERN})", text) else text


def find_trailing_start_tag(prompt: str) -> str:
    """Return the reasoning start tag at the end of `prompt`, or an empty string."""
    return next((tag for tag in _END_TAG_BY_START_TAG if prompt.rstrip().endswith(tag)), "")


def get_end_tag(start_tag: str) -> str:
    """Return the end tag that matches the reasoning tag `start_tag`."""
    return _END_TAG_BY_START_TAG[start_tag]


def is_reasoning_tag_token(token: str) -> bool:
    """Return whether the special token `token` is a substring of a reasoning start tag or end tag."""
    return any(token in start_tag or token in end_tag for start_tag, end_tag in _END_TAG_BY_START_TAG.items())
