"""Footnote references, and the elements to which they link."""

import re
from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from sentwise.io.conversion.blocks import Block, Footnote, NoteMark, Paragraph, Superscript
from sentwise.io.conversion.html.nodes import get_attribute

_REFERENCE_SELECTOR = (
    "sup > a[href*='#'], a[href*='#']:has(> sup:only-child), [role=doc-noteref], a.footnote-reference, "
    "a.footnote-ref, a[href^='#_ftn'], a[href^='#_edn'], a.sdfootnoteanc, a.sdendnoteanc, "
    "span.footnote > a.footnote"
)
_MAX_LABEL_LENGTH = 20
_EXPORTED_NOTE_ID = re.compile(r"(?:sdfootnote|sdendnote|ftn|edn)\d+")


def find_note_references(root: LexborNode) -> tuple[dict[int, str], dict[str, str]]:
    """Return the label of each reference by its `mem_id`, and the label of each note by its `id` attribute."""
    label_by_reference = {}
    label_by_note_id = {}
    for link in root.css(_REFERENCE_SELECTOR):
        superscript = link.css_first("sup")
        label = link.text().strip(" \n[]()")
        has_other_text = superscript is not None and superscript.text().strip(" \n[]()") != label
        if label and len(label) <= _MAX_LABEL_LENGTH and not has_other_text and "//" not in get_attribute(link, "href"):
            label_by_reference[link.mem_id] = label
            label_by_note_id[get_attribute(link, "href").rpartition("#")[2]] = label
    for anchor in root.css("a[name]") if label_by_note_id else ():
        note = _find_anchored_note(anchor)
        if note and (label := label_by_note_id.get(get_attribute(anchor, "name"), "")):
            label_by_note_id[note.id or ""] = label
    return label_by_reference, label_by_note_id


def build_footnote(label: str, blocks: Sequence[Block]) -> Footnote:
    """Return the note with `blocks`, without the repetition of `label` that they may start with."""
    if not blocks or not isinstance(blocks[0], Paragraph):
        return Footnote(label, blocks)
    first, *inlines = blocks[0].inlines
    if isinstance(first, str):
        first = re.sub(rf"^\s*\[?{re.escape(label)}[.)\]]\s", "", first)
    elif first in (NoteMark(label), Superscript(label)):
        first = ""
    return Footnote(label, [Paragraph([first, *inlines]), *blocks[1:]])


def _find_anchored_note(anchor: LexborNode) -> LexborNode | None:
    """Return the container of the paragraph that `anchor` is in, if it is a note as word processors export one."""
    container = anchor.parent.parent if anchor.parent else None
    return container if container and _EXPORTED_NOTE_ID.fullmatch(container.id or "") else None
