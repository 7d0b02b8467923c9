"""Editing of strings in a JSON text that preserves its numbers, whitespace, escapes and duplicate keys."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, batched, pairwise
from typing import Any

# Numbers are not converted, because callers need only their end offsets.
JSON_SCANNER = json.JSONDecoder(parse_int=str, parse_float=str)
_SEPARATORS = re.compile(r"[\s,:]*")
# The source text of one character of a string literal: a surrogate pair, an escape, or the character itself.
_ENCODED_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.", re.DOTALL)
_encode_string = json.encoder.encode_basestring


def edit_json(text: str, old_value: Any, new_value: Any, delimiter: str) -> str:
    """Return the JSON `text` of `old_value`, minimally edited to encode `new_value`.

    `delimiter` is the string that was inserted into or removed from the strings of `old_value`.
    """
    value_start = len(text) - len(text.lstrip())
    value_end = len(text.rstrip())
    replacements = sorted(_iter_replacements(text, value_start, value_end, old_value, new_value, delimiter))
    parts = []
    offset = 0
    for start, end, replacement in replacements:
        parts += [text[offset:start], replacement]
        offset = end
    return "".join([*parts, text[offset:]])


def _iter_replacements(
    text: str, start: int, end: int, old_value: Any, new_value: Any, delimiter: str
) -> Iterator[tuple[int, int, str]]:
    """Yield the start offset, end offset and new text of each changed value within `text[start:end]`."""
    if new_value is old_value or new_value == old_value:
        return
    if isinstance(old_value, str) and isinstance(new_value, str):
        yield start, end, _edit_string_literal(text[start:end], old_value, new_value, delimiter)
    elif isinstance(old_value, dict) and isinstance(new_value, dict) and old_value.keys() == new_value.keys():
        # As in `json.loads`, the last of duplicate keys takes precedence.
        members = batched(_iter_children(text, start), 2, strict=True)
        spans = {key: (child_start, child_end) for (key, _, _), (_, child_start, child_end) in members}
        for key, (child_start, child_end) in spans.items():
            yield from _iter_replacements(text, child_start, child_end, old_value[key], new_value[key], delimiter)
    elif isinstance(old_value, list) and isinstance(new_value, list) and len(old_value) == len(new_value):
        children = zip(_iter_children(text, start), old_value, new_value, strict=True)
        for (_, child_start, child_end), old_child, new_child in children:
            yield from _iter_replacements(text, child_start, child_end, old_child, new_child, delimiter)
    else:
        yield start, end, json.dumps(new_value, ensure_ascii=False)


def _iter_children(text: str, start: int) -> Iterator[tuple[Any, int, int]]:
    """Yield the elements of the array, or the alternating keys and values of the object, at `start`, with offsets."""
    end = start + 1
    while text[start := _SEPARATORS.match(text, end).end()] not in "]}":  # type: ignore[union-attr]
        value, end = JSON_SCANNER.raw_decode(text, start)
        yield value, start, end


def _edit_string_literal(literal: str, old_text: str, new_text: str, delimiter: str) -> str:
    """Return a JSON literal for `new_text` that escapes the characters of `old_text` as its `literal` does."""
    if "\\" not in literal or literal == _encode_string(old_text):
        return _encode_string(new_text)
    if literal == json.dumps(old_text) and delimiter.isascii():
        return json.dumps(new_text)
    encoded_characters = _ENCODED_CHARACTER.findall(literal, 1, len(literal) - 1)
    if "".join(segments := new_text.split(delimiter)) == old_text:  # Delimiters were inserted.
        return _join_encoded_segments(encoded_characters, segments, 0, _encode_string(delimiter)[1:-1])
    if "".join(segments := old_text.split(delimiter)) == new_text:  # Delimiters were removed.
        return _join_encoded_segments(encoded_characters, segments, len(delimiter), "")
    encodings = dict(zip(old_text, encoded_characters, strict=True))
    return '"' + "".join(encodings.get(character) or _encode_string(character)[1:-1] for character in new_text) + '"'


def _join_encoded_segments(encoded_characters: list[str], segments: list[str], gap_length: int, separator: str) -> str:
    """Return a literal of `segments` joined by `separator`. They are `gap_length` apart in `encoded_characters`."""
    starts = accumulate((len(segment) + gap_length for segment in segments), initial=0)
    encoded_segments = ("".join(encoded_characters[start : end - gap_length]) for start, end in pairwise(starts))
    return f'"{separator.join(encoded_segments)}"'
