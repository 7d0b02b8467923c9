"""Normalization of the widgets and decorations that documentation generators add to their content."""

import re

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.html.nodes import get_attribute, iter_attached, measure_text

# These repeat or decorate the content and have no text of their own, so their removal is not recorded.
_DECORATION_SELECTOR = ", ".join(
    (
        ".headerlink, .hash-link, .copiable-anchor, .copiable-link, .anchorjs-link",  # Permalinks.
        # Note backlinks. Sphinx gives the same role to a heading's title, which links to the table of contents.
        "[role=doc-backlink]:not(.toc-backref), .footnote-back, .footnote-backref, .mw-cite-backlink, .fn-backref",
        ".sdfootnotesym, .sdendnotesym, aside.footnote > .label, .footnote > .backrefs",
        ".linenos, .lineno, .linenodiv, .line-numbers-rows",  # The line numbers of code.
        "button[class*=copy], button[class*=Copy], button[class*=clipboard]",
        ".katex-html, .MathJax_Preview, .mwe-math-mathml-a11y + img, mjx-math, rp",  # Second renderings.
        "[aria-hidden=true]:is(.material-icons, [class*=material-symbols]), .md-toggle, .tabbed-set > input",
    )
)
_ADJACENT_LABEL_SELECTOR = (
    ":is(div, li, td, a, section) > :is(span, a, time, div):not([style]) + :is(span, a, time):not([style], [lang])"
    ":not(pre *, code *, .fragment *)"
)
# The classes of icon fonts, such as `fa-check`.
_ICON_SYMBOLS = {
    re.compile(r"\w-(?:check|checkmark|tick|ok)\b"): "✓",
    re.compile(r"\w-(?:times|xmark|x|cross|close)(?:-circle|-lg)?(?!\S)"): "✗",
}
# Lexbor matches `:is()` before a descendant combinator against the parent only, so each tag has its own selector.
_TITLE_LINK_SELECTOR = ", ".join(f"{tag} a[href^='#']" for tag in ("h1", "h2", "h3", "h4", "h5", "h6", "dt", "caption"))
_PERMALINK_SYMBOLS = ("¶", "#", "§", "🔗")
# For each kind of tab list: its selector, that of its labels, and that of the panels under its parent.
_TAB_SELECTORS = (
    ("[role=tablist]", "[role=tab]", "[role=tabpanel]"),
    (".tabbed-labels", "label", ".tabbed-block"),
)


def remove_decorations(root: LexborNode) -> None:
    """Remove permalinks, backlinks, line numbers, copy buttons and the second rendering of formulas."""
    for node in iter_attached(root, _DECORATION_SELECTOR):
        node.decompose()
    for link in iter_attached(root, _TITLE_LINK_SELECTOR):
        if link.text().strip() in _PERMALINK_SYMBOLS:
            link.decompose()


def describe_icons(cell: LexborNode) -> str:
    """Return what the icons in `cell` stand for, such as "Yes", or "" if it has any other content."""
    if measure_text(cell) > sum(map(measure_text, cell.css("svg"))) or cell.css_first("input, img[class*=math]"):
        return ""
    descriptions = []
    for icon in iter_attached(cell, "img, svg, i, span"):
        labels = (get_attribute(icon, name) for name in ("alt", "aria-label", "title"))
        symbols = (symbol for name, symbol in _ICON_SYMBOLS.items() if name.search(get_attribute(icon, "class")))
        descriptions.append(next(filter(None, labels), "") or icon.text().strip() or next(symbols, ""))
    return " ".join(dict.fromkeys(filter(None, descriptions)))


def separate_adjacent_labels(root: LexborNode) -> None:
    """Insert a space between adjacent labels that a stylesheet lays out apart, so that 12 and 9 do not read as 129.

    Spans in a paragraph or with inline styles are left joined, because word processors split words into those.
    """
    for label in root.css(_ADJACENT_LABEL_SELECTOR):
        previous = label.prev
        if previous is not None and previous.is_element_node and previous.text()[-1:].isalnum():
            first_character = label.text()[:1]
            if first_character.isalnum() or first_character in tuple("$€£¥"):
                label.insert_before(" ")


def move_tab_labels(root: LexborNode) -> None:
    """Move the label of each tab to the start of its panel, so that a panel's text stays under its own label."""
    for list_selector, label_selector, panel_selector in _TAB_SELECTORS:
        for tab_list in iter_attached(root, list_selector):
            labels = tab_list.css(label_selector)
            panels = _find_panels(tab_list, panel_selector)
            if len(labels) != len(panels):
                continue
            for label, panel in zip(labels, panels, strict=True):
                paragraph = root.parser.create_node("p")
                paragraph.insert_child(label.text(separator=" "))
                panel.insert_before(paragraph)
            if labels:
                tab_list.decompose()


def _find_panels(tab_list: LexborNode, panel_selector: str) -> list[LexborNode]:
    """Return the panels that follow `tab_list`, without those of nested tab lists."""
    sibling = tab_list.next
    while sibling is not None and not sibling.is_element_node:
        sibling = sibling.next
    panel = sibling.css_first(panel_selector) if sibling else None
    panels = []
    while panel is not None:
        if panel.is_element_node:
            match = panel.css_first(panel_selector)
            if match is None or match.mem_id != panel.mem_id:
                break
            panels.append(panel)
        panel = panel.next
    return panels
