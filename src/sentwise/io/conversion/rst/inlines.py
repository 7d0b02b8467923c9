"""The inline nodes of a docutils tree, and the roles that docutils does not know."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from docutils import nodes

from sentwise.io.conversion.blocks import Code, Formula, Inline, NoteMark, Struck, Subscript, Superscript
from sentwise.io.conversion.context import build_limit_error
from sentwise.io.conversion.flattening import flatten_blocks
from sentwise.io.conversion.html import convert_fragment
from sentwise.io.conversion.report import ConversionReport

MAX_SUBSTITUTED_CHARACTERS = 8_000_000
_MAX_SUBSTITUTION_DEPTH = 10
_ROLE = re.compile(r":(?P<name>[\w:.+-]+):`(?P<text>.*)`", re.DOTALL)
_EXPLICIT_TITLE = re.compile(r"(.*\S)\s*<[^<>]*>", re.DOTALL)
_PROSE_ROLES = frozenset("term dfn abbr guilabel menuselection numref download any index".split())
_STRIKE_NAMES = frozenset(("strike", "strikethrough", "del", "s"))


class InlineBuilder:
    """Converts the inline content of one document.

    Attributes:
        substitutions: The substitution definitions, by name.
        section_titles: The title of the section that each label precedes, which Sphinx displays for a reference to it.
    """

    def __init__(self, report: ConversionReport) -> None:
        self.substitutions: dict[str, nodes.Element] = {}
        self.section_titles: dict[str, str] = {}
        self._report = report
        self._substituted_length = 0
        self._anonymous_note_counts: Counter[str] = Counter()

    def build_inlines(self, parent: nodes.Element, depth: int = 0) -> list[Inline]:
        """Return the content of `parent`, which is nested in `depth` substitutions."""
        return [inline for child in parent.children for inline in self._iter_inlines(child, depth)]

    def get_note_label(self, node: nodes.Element) -> str:
        """Return the label of a note or a reference. Anonymous ones are numbered in order, each kind separately."""
        if not node.get("auto"):
            return node.children[0].astext()
        if names := node.get("names") or node.get("refname", "").split():
            return names[0]
        self._anonymous_note_counts[node.tagname] += 1
        return f"note-{self._anonymous_note_counts[node.tagname]}"

    def _iter_inlines(self, node: nodes.Node, depth: int) -> Iterator[Inline]:
        match node:
            case nodes.problematic():
                yield _convert_role(node.astext(), self.section_titles)
            case nodes.literal() | nodes.title_reference():
                yield Code(node.astext())
            case nodes.superscript():
                yield Superscript(node.astext())
            case nodes.subscript():
                yield Subscript(node.astext())
            case nodes.math():
                yield Formula(node.astext())
            case nodes.footnote_reference() | nodes.citation_reference():
                yield NoteMark(self.get_note_label(node))
            case nodes.substitution_reference():
                yield from self._substitute(node, depth)
            case nodes.raw():
                yield from flatten_blocks(convert_fragment(node.astext(), self._report)) or " "
            case nodes.Element() if not isinstance(node, nodes.image):
                is_struck = not _STRIKE_NAMES.isdisjoint(node["classes"])
                yield from [Struck(node.astext())] if is_struck else self.build_inlines(node, depth)
            case _:
                yield node.astext()

    def _substitute(self, reference: nodes.substitution_reference, depth: int) -> list[Inline]:
        """Return the substituted content, or the reference as written if it is defined elsewhere or is circular."""
        definition = self.substitutions.get(reference["refname"])
        if definition is None or depth >= _MAX_SUBSTITUTION_DEPTH:
            return [f"|{reference.astext()}|"]
        self._substituted_length += len(definition.rawsource)
        if self._substituted_length > MAX_SUBSTITUTED_CHARACTERS:
            raise build_limit_error(f"{MAX_SUBSTITUTED_CHARACTERS:,} substituted characters")
        return self.build_inlines(definition, depth + 1)


def _convert_role(source: str, section_titles: Mapping[str, str]) -> Inline:
    """Return what Sphinx would display for the role in `source`, or `source` if it is other invalid markup."""
    role = _ROLE.fullmatch(source)
    if not role:
        return source
    name = role["name"].rpartition(":")[2]
    text = re.sub(r"\\(.)", r"\1", role["text"])
    if name in _STRIKE_NAMES:
        return Struck(text)
    if name in ("file", "samp", "kbd", "command", "regexp"):
        return Code(text)
    if title := _EXPLICIT_TITLE.fullmatch(text):
        return title[1] if name in _PROSE_ROLES or name in ("ref", "doc") else Code(title[1])
    if name == "ref" and (section_title := section_titles.get(nodes.fully_normalize_name(text))):
        return section_title
    if name in ("pep", "rfc"):
        return f"{name.upper()} {text}"
    if name in _PROSE_ROLES:
        return text
    return Code(text[1:].rpartition(".")[2] if text.startswith("~") else re.sub(r"^!|^\.(?=[^\W\d])", "", text))
