"""Parsing of values from text, and the size limits that all formats enforce."""

import ast
import json
import re
from collections.abc import Iterator
from typing import IO, Any

MAX_CHARACTERS = 128_000_000
MAX_NESTING = 200
MAX_VALUE_COUNT = 20_000_000
NESTING_ERROR_MESSAGE = f"the JSON exceeds the nesting limit of {MAX_NESTING} levels"

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_STRING_LITERAL = r"""(?:'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*")"""
_STRING_LIST = re.compile(rf"\[\s*(?:{_STRING_LITERAL}\s*(?:,\s*)?)*\]", re.DOTALL)
_NON_JSON_SYNTAX = {"```": "a Markdown fence", "//": "a comment", "/*": "a comment", "#": "a comment"}


class InvalidRecordError(ValueError):
    """The reason why a record is unusable. `Reader` adds the file and location and converts it to a `RecordError`."""


def build_size_error(max_characters: int) -> InvalidRecordError:
    """Return the error for a record that is longer than `max_characters`."""
    return InvalidRecordError(
        f"the record exceeds the limit of {max_characters:,} characters: split it into smaller records"
    )


def validate_text(text: str) -> str:
    """Return `text`, or raise `InvalidRecordError` if it is binary or was decoded with the wrong encoding."""
    if "\0" in text:
        raise InvalidRecordError(
            "the record contains NUL bytes, so the file is binary or UTF-16: for UTF-16, pass --encoding utf-16"
        )
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InvalidRecordError(
                "the record is not in the expected encoding: specify the encoding with --encoding, such as cp1252"
            ) from None
    return text


def validate_value_count(text: str) -> str:
    """Return the JSON `text`, or raise if its values would not fit in memory. A container counts as three values."""
    if text.count(",") + 2 * (text.count("[") + text.count("{")) > MAX_VALUE_COUNT:
        raise InvalidRecordError(
            f"the record exceeds the limit of {MAX_VALUE_COUNT:,} values: split it into smaller records"
        )
    return text


def describe_json_error(error: json.JSONDecodeError) -> str:
    """Return a message for `error` that identifies the common causes."""
    for prefix, description in _NON_JSON_SYNTAX.items():
        if error.doc.startswith(prefix, error.pos):
            return f"invalid JSON: {description} is not JSON syntax, so remove it"
    if error.doc[:20].strip() in ("[", "{"):
        return "invalid JSON: for values that span several lines, give the file the suffix .json"
    return f"invalid JSON: {error.msg.removesuffix(' at')}"


def parse_json(text: str) -> Any:
    """Parse `text` as one JSON value. Raise `InvalidRecordError` if it is invalid or exceeds a limit."""
    validate_text(text)
    if len(text) >= MAX_VALUE_COUNT // 2:
        validate_value_count(text)
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidRecordError(f"{describe_json_error(error)} (column {error.colno})") from None
    except RecursionError:
        raise InvalidRecordError(NESTING_ERROR_MESSAGE) from None
    except ValueError:
        raise InvalidRecordError("the record contains an integer of over 4,300 digits: store it as a string") from None
    may_exceed_nesting = len(text) > 2 * MAX_NESTING and text.count("[") + text.count("{") > MAX_NESTING
    if may_exceed_nesting and _exceeds_max_nesting(value):
        raise InvalidRecordError(NESTING_ERROR_MESSAGE)
    if _SURROGATE_ESCAPE.search(text):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise InvalidRecordError(
                "the record contains an unpaired surrogate (\\ud800 to \\udfff), which is not valid Unicode"
            ) from None
    return value


def _exceeds_max_nesting(value: Any) -> bool:
    nodes = [value]
    for _ in range(MAX_NESTING + 1):
        containers = (node for node in nodes if isinstance(node, dict | list))
        nodes = [child for node in containers for child in (node.values() if isinstance(node, dict) else node)]
    return bool(nodes)


def parse_literal(cell: str) -> Any:
    """Parse the table `cell` as JSON, or else as a Python literal, which is what pandas writes."""
    try:
        return parse_json(cell)
    except InvalidRecordError:
        try:
            return ast.literal_eval(cell.strip())
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            raise InvalidRecordError(f"cannot parse {cell[:60]!r} as JSON or a Python literal") from None


def parse_string_list(cell: str) -> list[str] | None:
    """Parse `cell` as a list of string literals, with commas or without (as NumPy prints), or return None."""
    if not _STRING_LIST.fullmatch(cell.strip()):
        return None
    return [parse_literal(literal) for literal in re.findall(_STRING_LITERAL, cell, re.DOTALL)]


def iter_lines(stream: IO[str], max_characters: int) -> Iterator[str]:
    """Yield the lines of `stream` with their endings. A line over `max_characters` raises before it is fully read."""
    while line := stream.readline(max_characters + 1):
        if len(line) > max_characters:
            raise build_size_error(max_characters)
        yield line
