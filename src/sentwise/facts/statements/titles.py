"""The sources of a statement's topic: a document's title and its file name."""

import re
from pathlib import Path

from sentwise.facts.markup import strip_markup
from sentwise.records import Document

_FRONT_MATTER_START = r"\A\ufeff?(?:---|\+\+\+)\r?\n(?:(?!---|\+\+\+).*\n){0,50}?"
_FRONT_MATTER_VALUE = r""" ?[:=] *["']?(.+?)["']?\s*\n"""
_HEADING_ANCHOR = re.compile(r"\s*(?:\{[#:][^{}]*\}|[¶§#])$")
_MAX_TITLE_LENGTH = 200
_MAX_TITLE_SOURCE_LENGTH = 2000


def get_document_title(document: Document) -> str | None:
    """Return the `title` field of `document`. The field name is matched case-insensitively."""
    return next((str(value) for name, value in document.meta.items() if name.lower() == "title" and value), None)


def get_document_file_name(document: Document) -> str:
    """Return the file name in a generated `document.id` of the form FILE:NUMBER, or "" for any other ID.

    Extensions are removed, and underscores become spaces.
    """
    path, colon, record_number = str(document.id).rpartition(":")
    return Path(path).name.partition(".")[0].replace("_", " ") if colon and record_number.isdigit() else ""


def match_front_matter_field(text: str, name: str) -> re.Match[str] | None:
    """Match the field `name` in the YAML or TOML front matter of `text`. Group 1 is its value."""
    return re.match(_FRONT_MATTER_START + re.escape(name) + _FRONT_MATTER_VALUE, text)


def find_front_matter_title(text: str) -> str | None:
    """Return the title in the YAML or TOML front matter of `text`, if any."""
    match = match_front_matter_field(text, "title")
    return match[1] if match else None


def normalize_title(title: str) -> str:
    """Remove markup, repeated whitespace and a trailing anchor from `title`, and truncate it."""
    words = strip_markup(title[:_MAX_TITLE_SOURCE_LENGTH]).text.split()
    return _HEADING_ANCHOR.sub("", " ".join(words))[:_MAX_TITLE_LENGTH]
