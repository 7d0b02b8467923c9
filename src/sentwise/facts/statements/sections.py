"""Classification of headings and terms: sections without facts, questions, and the names of reference entries."""

import re

from sentwise.facts.statements.blocks import Block
from sentwise.facts.statements.mapped_text import MappedText, read_code
from sentwise.facts.statements.scope import MAX_LABEL_LENGTH

_EXCLUDED_SECTION_TITLE = re.compile(
    r"(?i)(?:table of )?contents|toc|navigation|on this page|in this (?:section|article|chapter)|see also|"
    r"bibliography|works cited|literature(?: cited)?|further reading|external links|related (?:links|topics|articles)|"
    r"acknowledge?ments?"
)
_REFERENCES_TITLE = re.compile(r"(?i)(?:(?:normative|informative|notes and) )?references|sources|citations")
_CITATION = re.compile(r"\b(?:1[5-9]|20)\d\d\b|\bet al\b|\bdoi\b|https?://|\bpp\. ?\d|\A\[\w{1,20}\]")
_QUESTION_PREFIX = re.compile(r"(?:Q(?:uestion)? ?\d{0,3}[:.)] |(?:\d+\.)+\d* )")
_SENTENCE_LABEL = re.compile(r"A(?:nswer)? ?\d{0,3}[:.)] |(?i:note|tip|warning|caution) (?=[A-Z][a-z]* [a-z])")
_QUESTION_MARKUP = re.compile(r"\*\*|__|<(?:details|summary|dt|b|strong)\b|Q(?:uestion)? ?\d{0,3}[:.)] ")
_MAX_QUESTION_LENGTH = 300
# An option, a constant, a call, or a name with dots, underscores or camel case.
_IDENTIFIER = re.compile(
    r"--?[a-z][^\n]{0,80}|[A-Za-z][\w.]{0,80}\([^\n]{0,200}\)|[A-Za-z]\w*(?:_|\.(?=[a-z]))[\w.]+|[a-z]+[A-Z][a-z]+[A-Za-z]*"
)
# Masked code with its aliases, then its type or parameters, and an anchor.
_CODE_TERM = re.compile(r"`[`,|/ ]*(?:\([^()]*\))?[ ¶#]*")
# A signature in a code block of one line, which reference pages put before a description.
_FENCED_TERM = re.compile(r"```\w*\r?\n(?:class |def |function )?(?P<name>[\w.:-]{2,80})(?:\([^\n]{0,500})?\r?\n```")
_MAX_TERM_LENGTH = 120
_MAX_SIGNATURE_LENGTH = 1000


def is_excluded_section(title: str, first_block: Block | None) -> bool:
    """Return whether the section `title`, which starts with `first_block`, is navigation or a reference list."""
    if not _REFERENCES_TITLE.fullmatch(title):
        return bool(_EXCLUDED_SECTION_TITLE.fullmatch(title))
    while first_block and first_block.children:
        first_block = first_block.children[0]
    return first_block is not None and any(_CITATION.search(unit.text) for unit in first_block.units)


def find_question(text: MappedText) -> MappedText | None:
    """Return the question in the heading or sentence `text` without its label, or None if it is not a question."""
    if not text.text.endswith("?") or " " not in text.text or len(text.text) > _MAX_QUESTION_LENGTH:
        return None
    prefix = _QUESTION_PREFIX.match(text.text)
    return text.slice_text(prefix.end() if prefix else 0)


def has_question_markup(block: Block) -> bool:
    """Return whether the paragraph `block` is labelled or emphasized as the question of an FAQ entry."""
    return bool(_QUESTION_MARKUP.match(block.units[0].text))


def remove_sentence_label(sentence: MappedText) -> MappedText:
    """Return `sentence` without an initial "A:" or "Answer:", or a "Note" that no punctuation separates from it."""
    prefix = _SENTENCE_LABEL.match(sentence.text)
    return sentence.slice_text(prefix.end()) if prefix else sentence


def is_reference_term(text: MappedText) -> bool:
    """Return whether the heading or paragraph `text` is only the name of a command, option, setting or function."""
    is_code = bool(text.code_spans and _CODE_TERM.fullmatch(text.mask_code()))
    return len(text.text) <= _MAX_TERM_LENGTH and (is_code or is_identifier(text.text))


def is_term_paragraph(block: Block, next_kind: str | None) -> bool:
    """Return whether the paragraph `block` is a term that the next block, of kind `next_kind`, describes."""
    text = block.sentences[0]
    is_signature = text.code_spans == ((0, len(text.text)),)
    if len(block.sentences) > 1 or len(text.text) > (_MAX_SIGNATURE_LENGTH if is_signature else MAX_LABEL_LENGTH):
        return False
    return next_kind == "description" or (next_kind == "paragraph" and is_reference_term(text))


def remove_term_suffix(term: MappedText) -> MappedText:
    """Return `term` without the type and the anchor that follow its code, as in "`max_size` (integer) #"."""
    masked = term.mask_code()
    return term.slice_text(0, len(masked.partition(" (")[0])).strip_end("¶#") if _CODE_TERM.fullmatch(masked) else term


def find_fenced_term(block: Block) -> MappedText | None:
    """Return the name in the code `block` if the block is only a name or a signature."""
    match = _FENCED_TERM.fullmatch(block.units[0].text)
    return read_code(match["name"], block.start + match.start("name")) if match else None


def is_identifier(text: str) -> bool:
    """Return whether `text` is an option, a dotted or snake-case name, or a call."""
    return bool(_IDENTIFIER.fullmatch(text))
