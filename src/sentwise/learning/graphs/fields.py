"""Column names and cell values that graph files and template files have in common."""

import re

from sentwise.io.formats.parsing import InvalidRecordError

COLUMN_ALIASES = {
    "head": ("head", "subject", "source", "h", "subj", "from", "node1", "entity1", "head_name"),
    "relation": ("relation", "predicate", "rel", "r", "property", "relationship", "edge", "type", "label", "pid"),
    "tail": ("tail", "object", "target", "t", "obj", "to", "node2", "entity2", "value", "tails", "tail_name"),
}
_CONCEPT_URI = re.compile(r"/c/\w+/(?=.)([^/]*)")
_MAX_PREVIEW_CHARACTERS = 60


def parse_phrase(value: object) -> str:
    """Return the scalar `value` as a stripped string. A ConceptNet URI such as `/c/en/barn_owl` yields its term."""
    if isinstance(value, list | dict):
        raise InvalidRecordError(f"expected a word or phrase, got {str(value)[:_MAX_PREVIEW_CHARACTERS]}")
    text = "" if value is None else str(value).strip()
    match = _CONCEPT_URI.match(text)
    return match[1].replace("_", " ") if match else text
