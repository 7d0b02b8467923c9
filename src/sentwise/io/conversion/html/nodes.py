"""Queries on the nodes of a parsed page."""

from collections.abc import Collection, Iterable, Iterator

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.report import ConversionReport, RemovalReason

HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_MAX_SCAN_COUNT = 20


def get_attribute(node: LexborNode, name: str) -> str:
    """Return the attribute `name` of the element `node`, or "" if it is absent."""
    return node.attrs.get(name) or ""


def get_classes(node: LexborNode) -> list[str]:
    """Return the classes of the element `node`."""
    return get_attribute(node, "class").split()


def get_integer_attribute(node: LexborNode, name: str, default: int) -> int:
    """Return the attribute `name` of `node` if it is a non-negative integer, and otherwise `default`."""
    value = get_attribute(node, name).strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def measure_text(node: LexborNode) -> int:
    """Return the length of the text in `node`, without the whitespace between its elements."""
    return len(node.text(strip=True))


def compute_link_fraction(node: LexborNode) -> float:
    """Return the fraction of the text in `node` that is in links."""
    return sum(map(measure_text, node.css("a[href]"))) / max(measure_text(node), 1)


def iter_children(node: LexborNode, tags: Collection[str]) -> Iterator[LexborNode]:
    """Yield the child elements of `node` that have one of `tags`."""
    return (child for child in node.iter() if child.tag in tags)


def has_ancestor(node: LexborNode, tags: Collection[str]) -> bool:
    """Return whether an element that contains `node` has one of `tags` as its name or its role."""
    ancestor = node.parent
    while ancestor is not None and ancestor.is_element_node:
        if ancestor.tag in tags or get_attribute(ancestor, "role") in tags:
            return True
        ancestor = ancestor.parent
    return False


def get_previous_element(node: LexborNode) -> LexborNode | None:
    """Return the nearest preceding sibling of `node` that is an element."""
    sibling = node.prev
    while sibling is not None and not sibling.is_element_node:
        sibling = sibling.prev
    return sibling


def iter_attached(root: LexborNode, selector: str) -> Iterator[LexborNode]:
    """Yield the descendants of `root` that match `selector`, except those that are removed during the iteration."""
    return (node for node in root.css(selector) if node.parent is not None and node.mem_id != root.mem_id)


def limit_scanning(root: LexborNode, nodes: Iterable[LexborNode]) -> Iterator[LexborNode]:
    """Yield the leading `nodes` whose total size is at most a multiple of the size of `root`.

    A caller that reads the whole of each node then takes linear time, even if thousands of them are nested.
    """
    budget = None
    for node in nodes:
        if budget is None:
            budget = _MAX_SCAN_COUNT * len(root.html or "")
        budget -= len(node.html or "")
        if budget < 0:
            return
        yield node


def remove_node(node: LexborNode, reason: RemovalReason, report: ConversionReport) -> None:
    """Remove `node` from its tree, and record its text in `report`."""
    report.add_removal(reason, node.text(separator=" "))
    node.decompose()
