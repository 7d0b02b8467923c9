"""The styles and roles that change what an element means, such as strike-through and superscript."""

import re
from collections.abc import Iterable, Mapping

_DECLARATION = re.compile(r"text-decoration(?:-line)?\s*:[^;:]*(line-through)|vertical-align\s*:\s*(super|sub)\b", re.I)
_TAG_BY_VALUE = {"line-through": "s", "super": "sup", "sub": "sub"}
_BLOCK_DISPLAY = re.compile(r"display\s*:\s*(?:block|flex|grid)", re.IGNORECASE)
_CLASS_SELECTOR = re.compile(r"\s*(?:span)?\.([\w-]+)\s*")
# The utility classes of Tailwind and Bootstrap.
_UTILITY_CLASS_TAGS = {"line-through": "s", "text-decoration-line-through": "s"}


def _find_equivalent_tag(declarations: str) -> str | None:
    """Return the tag that has the effect of the CSS `declarations`: "s", "sup", "sub" or None."""
    match = _DECLARATION.search(declarations)
    return _TAG_BY_VALUE[(match[1] or match[2]).lower()] if match else None


def resolve_tag(tag: str, attributes: Mapping[str, str | None], tag_by_class: Mapping[str, str]) -> str:
    """Return the tag that an element with `tag` and `attributes` is displayed as."""
    if tag in ("textarea", "xmp"):
        return "pre"
    if not attributes:
        return tag
    if tag == "div" and attributes.get("class") == "fragment":  # Doxygen's code.
        return "pre"
    if attributes.get("role") in ("table", "grid", "treegrid"):
        return "table"
    style = attributes.get("style") or ""
    styled_tag = _find_equivalent_tag(style)
    for class_name in (attributes.get("class") or "").split():
        styled_tag = styled_tag or tag_by_class.get(class_name)
    if styled_tag == "s" or (styled_tag and tag in ("span", "font", "small")):
        return styled_tag
    return "div" if tag == "span" and _BLOCK_DISPLAY.search(style) else tag


def map_classes_to_tags(stylesheets: Iterable[str]) -> dict[str, str]:
    """Return the equivalent tag of each class that a rule in `stylesheets` selects alone, as word processors export."""
    tag_by_class = dict(_UTILITY_CLASS_TAGS)
    for stylesheet in filter(_DECLARATION.search, stylesheets):
        for rule in stylesheet.split("}"):
            selectors, _, declarations = rule.rpartition("{")
            if tag := _find_equivalent_tag(declarations):
                matches = filter(None, map(_CLASS_SELECTOR.fullmatch, selectors.split(",")))
                tag_by_class.update((match[1], tag) for match in matches)
    return tag_by_class
