"""Removal of what surrounds a page's content.

Everything is kept by default. The evidence for a removal is a landmark element, the markup of a known documentation
generator, or a name such as "sidebar" on an element that also consists of links. A name alone is no evidence.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.html.nodes import (
    compute_link_fraction,
    get_attribute,
    get_classes,
    get_previous_element,
    has_ancestor,
    iter_attached,
    limit_scanning,
    measure_text,
    remove_node,
)
from sentwise.io.conversion.html.visibility import remove_hidden_elements
from sentwise.io.conversion.report import ConversionReport, RemovalReason

_NON_TEXT_SELECTOR = "script:not([type^='math/tex']), style, template"
_NAVIGATION_SELECTOR = ", ".join(
    (
        "nav, search, [role=navigation], [role=search], [role=doc-toc], [role=menubar]",
        ".navheader, .navfooter, .NAVHEADER, .NAVFOOTER",  # DocBook.
        ".sphinxsidebar, .viewcode-link, .toctree-wrapper, .footer-relations, .rst-footer-buttons",  # Sphinx.
        ".md-skip, .md-top, .md-content__button",  # MkDocs.
        ".theme-doc-toc-mobile, .theme-doc-toc-desktop, .theme-edit-this-page",  # Docusaurus.
        ".mw-editsection, .mw-jump-link, .mw-portlet, .mw-indicators, .navbox, .catlinks, #siteSub",  # MediaWiki.
        ".printfooter, .vector-page-toolbar, .noprint.Inline-Template",
        ".nav-panel, .longdesc-link",  # Texinfo.
        "#titlearea, #navrow1, #navrow2, #nav-path, .ttc",  # Doxygen.
    )
)
_LANDMARK_SELECTOR = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary]"
_NAMED_SELECTOR = ":is(div, ul, ol, p, table, address, a):is([class], [id])"
_SECTIONING_TAGS = frozenset(("article", "aside", "blockquote", "dialog", "figure", "main", "section", "td"))
_NAVIGATION_NAME = re.compile(
    r"(?:(?:site|page|main|top|left|right|side|global|sub)[-_]?)?"
    r"(?:nav|navbar|navigation|menu|mainmenu|sidebar|breadcrumbs?|toc|header|footer|pagination|pager)"
    r"|(?:short|section-)?(?:toc|contents)|table-of-contents|skip-?(?:link|nav|to-content)",
    re.IGNORECASE,
)
_FOOTER_NAME = re.compile(r"(?:(?:site|page)[-_]?)?footer", re.IGNORECASE)
_FOOTER_TEXT = re.compile(r"©|copyright|all rights reserved|(?:generated|powered) (?:by|on)|last updated", re.I)
_COOKIE_NOTICE_SELECTOR = "dialog, [role=dialog], [role=alertdialog], [class*=cookie], [id*=cookie], [id*=consent]"
_COOKIE_NOTICE_NAME = re.compile(r"cookies?[-_]?(?:banner|bar|consent|notice|popup)|consent[-_]?(?:banner|sdk)", re.I)
_PAGER_LINK_SELECTOR = "p > a[accesskey]:is([rel=next], [rel=prev], [rel=up], [rel=previous])"
_LINK_BAR_SEPARATORS = re.compile(r"[\s|·•»›>\[\]]+")

# An element with more of the page's text than this is its content, whatever its tag or name.
_MAX_REMOVED_FRACTION = 0.6
_MIN_CONTENT_LENGTH = 200
_MIN_MAIN_FRACTION = 0.2
_MAX_PROSE_LINK_FRACTION = 0.2
_MIN_LINK_FRACTION = 0.6
_MIN_MENU_LINK_FRACTION = 0.9
_MIN_BAR_LINK_COUNT = 3
_MAX_NOTICE_LENGTH = 1000


def remove_boilerplate(body: LexborNode, report: ConversionReport) -> None:
    """Remove the navigation, banners, sidebars and hidden text from `body`, and record them in `report`."""
    for node in iter_attached(body, _NON_TEXT_SELECTOR):
        node.decompose()
    text_length = measure_text(body)
    for node in _iter_candidates(body, _NAVIGATION_SELECTOR):
        if not _is_content(node, text_length):
            remove_node(node, RemovalReason.NAVIGATION, report)
    for node in _iter_candidates(body, _COOKIE_NOTICE_SELECTOR):
        if _is_cookie_notice(node):
            remove_node(node, RemovalReason.COOKIE_NOTICE, report)
    for node in _iter_candidates(body, _LANDMARK_SELECTOR):
        if (reason := _classify_landmark(node)) and not _is_content(node, text_length):
            remove_node(node, reason, report)
    remove_hidden_elements(body, report)
    _remove_outside_main(body, report)
    for node in limit_scanning(body, filter(_get_boilerplate_names, iter_attached(body, _NAMED_SELECTOR))):
        if (reason := _classify_by_name(node)) and not _is_content(node, text_length):
            remove_node(node, reason, report)
    _remove_menus(body, report)
    _remove_link_bars(body, report)


def _iter_candidates(body: LexborNode, selector: str) -> Iterator[LexborNode]:
    return limit_scanning(body, iter_attached(body, selector))


def _is_content(node: LexborNode, page_text_length: int) -> bool:
    """Return whether `node` contains the page's content, as an element that was left unclosed does."""
    if node.css_first("main, [role=main]"):
        return True
    text_length = measure_text(node)
    is_large = text_length > max(_MAX_REMOVED_FRACTION * page_text_length, _MIN_CONTENT_LENGTH)
    return is_large and compute_link_fraction(node) < _MIN_LINK_FRACTION


def _is_cookie_notice(node: LexborNode) -> bool:
    is_dialog = node.tag == "dialog" or get_attribute(node, "role").endswith("dialog")
    has_name = _COOKIE_NOTICE_NAME.search(f"{get_attribute(node, 'class')} {node.id}")
    if not is_dialog and not (has_name and node.css_first("button, a, input")):
        return False
    return measure_text(node) < _MAX_NOTICE_LENGTH and bool(re.search(r"\bcookies\b", node.text(separator=" "), re.I))


def _classify_landmark(node: LexborNode) -> RemovalReason | None:
    """Return why to remove a header, footer or aside. One that belongs to a section, or has the title, is content."""
    role = get_attribute(node, "role")
    if node.tag == "aside" or role == "complementary":
        is_note = role == "note" or role.startswith("doc-") or "note" in get_attribute(node, "class")
        is_menu = len(node.css("a[href]")) >= _MIN_BAR_LINK_COUNT and compute_link_fraction(node) > _MIN_LINK_FRACTION
        return RemovalReason.SIDEBAR if is_menu and not is_note else None
    if role not in ("banner", "contentinfo") and has_ancestor(node, _SECTIONING_TAGS):
        return None
    title = node.css_first("h1") if node.tag != "footer" else None
    if title and not has_ancestor(title, ("a",)) and compute_link_fraction(title) < _MIN_LINK_FRACTION:
        return None
    return RemovalReason.PAGE_HEADER_OR_FOOTER


def _remove_outside_main(body: LexborNode, report: ConversionReport) -> None:
    """Remove all but the main landmark, the title and sections of prose, if one main landmark has enough text."""
    landmarks = {node.mem_id: node for node in body.css("main, [role=main]")}
    mains = [node for node in landmarks.values() if not has_ancestor(node, ("main",))]
    if len(mains) != 1:
        return
    node = mains[0]
    prose_length = measure_text(body) * (1 - compute_link_fraction(body))
    if measure_text(node) <= _MIN_MAIN_FRACTION * prose_length:
        return
    has_title = node.css_first("h1") is not None
    while node.mem_id != body.mem_id and (parent := node.parent):
        for sibling in list(parent.iter(include_text=True)):
            if sibling.mem_id == node.mem_id or sibling.is_comment_node:
                continue
            is_section = (
                sibling.tag in ("section", "article") and compute_link_fraction(sibling) < _MAX_PROSE_LINK_FRACTION
            )
            if sibling.is_text_node or not (is_section or (not has_title and sibling.css_first("h1"))):
                remove_node(sibling, RemovalReason.OUTSIDE_MAIN, report)
        node = parent


def _get_boilerplate_names(node: LexborNode) -> list[str]:
    return [name for name in (*get_classes(node), node.id or "") if _NAVIGATION_NAME.fullmatch(name)]


def _classify_by_name(node: LexborNode) -> RemovalReason | None:
    """Return why to remove `node`, if its class or id says that it is boilerplate and its content confirms that."""
    if node.css_first("h1"):
        return None
    is_footer = any(map(_FOOTER_NAME.fullmatch, _get_boilerplate_names(node)))
    if is_footer and measure_text(node) < _MAX_NOTICE_LENGTH and _FOOTER_TEXT.search(node.text()):
        return RemovalReason.PAGE_HEADER_OR_FOOTER
    return RemovalReason.NAVIGATION if compute_link_fraction(node) > _MIN_LINK_FRACTION else None


def _remove_menus(body: LexborNode, report: ConversionReport) -> None:
    """Remove the lists of links that precede the page's title, are in its banner, or only lead to its own sections."""
    precedes_title = len(body.css("h1")) == 1
    for node in _iter_candidates(body, "h1, :not(li) > :is(ul, ol)"):
        precedes_title = precedes_title and node.tag != "h1"
        if node.tag == "h1":
            continue
        targets = [get_attribute(link, "href") for link in node.css("a[href]")]
        if len(targets) < _MIN_BAR_LINK_COUNT or compute_link_fraction(node) < _MIN_MENU_LINK_FRACTION:
            continue
        lead_in = get_previous_element(node)
        is_table_of_contents = all(target.startswith("#") for target in targets)
        is_introduced = lead_in is not None and lead_in.text().rstrip().endswith(":")
        if not is_introduced and (precedes_title or is_table_of_contents or has_ancestor(node, ("header", "banner"))):
            remove_node(node, RemovalReason.NAVIGATION, report)


def _remove_link_bars(body: LexborNode, report: ConversionReport) -> None:
    """Remove lines such as "Next: ..., Up: ..." and "Home | Index | Help"."""
    for link in iter_attached(body, _PAGER_LINK_SELECTOR):
        if (paragraph := link.parent) and measure_text(paragraph) < _MAX_NOTICE_LENGTH:
            remove_node(paragraph, RemovalReason.NAVIGATION, report)
    parents = (link.parent for link in body.css(":is(p, div, body > center) > a[href] + a[href] + a[href]"))
    for parent in {node.mem_id: node for node in parents if node}.values():
        separators = parent.text(deep=False)
        is_bar = separators.count("|") >= _MIN_BAR_LINK_COUNT - 1 and _LINK_BAR_SEPARATORS.fullmatch(separators)
        if is_bar and all(child.tag == "a" for child in parent.iter()):
            remove_node(parent, RemovalReason.NAVIGATION, report)
