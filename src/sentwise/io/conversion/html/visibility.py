"""Removal of hidden text. Collapsed content that a reader can reveal, such as an accordion's panel, is kept."""

import re

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.html.nodes import (
    get_attribute,
    get_previous_element,
    iter_attached,
    limit_scanning,
    measure_text,
    remove_node,
)
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_HIDING_STYLE = re.compile(r"(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_PANEL_NAME = re.compile(r"\btab|panel|\bpane|accordion|collaps|answer|faq|modal|spoiler|expand|toggle|slide", re.I)
_PANEL_ROLES = ("tabpanel", "region", "dialog")
_CONTROL_SELECTOR = "button, summary, dt, [role=button], [aria-expanded], [onclick]"
_TARGET_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "popovertarget", "href", "onclick")
_TARGETING_SELECTOR = "[aria-controls], [data-target], [data-bs-target], [popovertarget], [href^='#'], [onclick]"
# A hidden element with more of the text than this is the page, which a script reveals.
_MAX_HIDDEN_FRACTION = 0.6
# A shorter noscript element only asks the reader to enable scripts.
_MIN_NOSCRIPT_LENGTH = 300


def remove_hidden_elements(body: LexborNode, report: ConversionReport) -> None:
    """Remove the elements of `body` that no reader sees, and record them in `report`."""
    for node in iter_attached(body, "noscript"):
        if measure_text(node) < _MIN_NOSCRIPT_LENGTH:
            remove_node(node, RemovalReason.HIDDEN, report)
    hidden_nodes = [node for node in iter_attached(body, "[hidden], [style]") if _is_hidden(node)]
    if not hidden_nodes:
        return
    target_ids = {
        target_id
        for control in body.css(_TARGETING_SELECTOR)
        for name in _TARGET_ATTRIBUTES
        for target_id in re.findall(r"[\w:.-]+", get_attribute(control, name))
    }
    max_length = _MAX_HIDDEN_FRACTION * measure_text(body)
    for node in limit_scanning(body, hidden_nodes):
        if node.parent is None or node.id in target_ids or _is_collapsed_panel(node) or node.css_first("math"):
            continue
        if measure_text(node) <= max_length or not node.css_first("main, h1, p + p"):
            remove_node(node, RemovalReason.HIDDEN, report)


def _is_hidden(node: LexborNode) -> bool:
    return "hidden" in node.attrs or bool(_HIDING_STYLE.search(get_attribute(node, "style")))


def _is_collapsed_panel(node: LexborNode) -> bool:
    """Return whether the hidden `node` is marked as a panel, or follows the control or question that reveals it."""
    if get_attribute(node, "hidden") == "until-found" or get_attribute(node, "role") in _PANEL_ROLES:
        return True
    if "aria-labelledby" in node.attrs or _PANEL_NAME.search(f"{get_attribute(node, 'class')} {node.id or ''}"):
        return True
    if node.css_first("h2, h3") and node.css_first("p"):  # A whole section, between which a script switches.
        return True
    if node.tag == "span" or not (previous := get_previous_element(node)):
        return False
    return previous.css_first(_CONTROL_SELECTOR) is not None or previous.text().rstrip().endswith(("?", "？"))
