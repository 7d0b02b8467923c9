"""Conversion of a paragraph's content to inlines."""

from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.blocks import (
    Checkbox,
    Code,
    Formula,
    FormulaBlock,
    Inline,
    LineBreak,
    NoteMark,
    Subscript,
    Superscript,
)
from sentwise.io.conversion.docx.elements import (
    COMPATIBILITY,
    DELETION_TAGS,
    FALSE_VALUES,
    MATH,
    W14,
    W,
    extract_text,
    find_child,
    parse_integer,
    select_alternative,
    shows_placeholder,
)
from sentwise.io.conversion.docx.equations import convert_equation
from sentwise.io.conversion.docx.fields import Field
from sentwise.io.conversion.docx.parts import WordDocument
from sentwise.io.conversion.docx.styles import ParagraphStyle, RunFormat
from sentwise.io.conversion.docx.symbols import decode_symbol, decode_symbol_text
from sentwise.io.conversion.report import RemovalReason

_CHARACTERS = {f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}noBreakHyphen": "-"}
_NOTE_KINDS = {f"{W}footnoteReference": "footnote", f"{W}endnoteReference": "endnote"}
_DRAWING_TAGS = (f"{W}drawing", f"{W}pict", f"{W}object")
# Short text that is raised or lowered by this many half points is a script, although it is not formatted as one.
_MIN_SCRIPT_POSITION = 4
_MAX_POSITIONED_SCRIPT_LENGTH = 3


@dataclass
class ParagraphContent:
    """The visible content of a paragraph.

    Attributes:
        items: The inlines and display formulas.
        drawings: The anchored drawings, whose text follows the paragraph.
        formats: The formats of the non-blank text.
        removals: The reason and text of each removed run. A reason of None separates unrelated runs.
    """

    items: list[Inline | FormulaBlock] = field(default_factory=list)
    drawings: list[Element] = field(default_factory=list)
    formats: set[RunFormat] = field(default_factory=set)
    removals: list[tuple[RemovalReason | None, str]] = field(default_factory=list)


class RunReader:
    """Reads the paragraphs of one story in order. It is stateful because a field can span paragraphs."""

    def __init__(self, document: WordDocument) -> None:
        self._document = document
        self._fields: list[Field] = []
        self._content = ParagraphContent()
        self._style = document.styles.get_paragraph_style(None)

    def read_paragraph(self, paragraph: Element, style: ParagraphStyle, content: ParagraphContent) -> None:
        """Append the content of `paragraph`, which has `style`, to `content`."""
        self._content = content
        self._style = style
        self._read_children(paragraph)
        for reason, removals in groupby(content.removals, itemgetter(0)):
            if reason:
                self._document.report.add_removal(reason, "".join(text for _, text in removals))
        content.removals.clear()

    def finish_story(self) -> None:
        """Warn if a field was left open in a way that concealed the text after it."""
        if self._fields and not self._fields[-1].is_displayed:
            self._document.report.add_warning("a field is not terminated, so the text after it is missing")

    def _read_children(self, parent: Element | list[Element]) -> None:
        for element in parent:
            tag = element.tag
            if tag == f"{W}r":
                self._read_run(element)
            elif tag in DELETION_TAGS:
                if tag == f"{W}del":  # Moved text is read at its destination.
                    self._content.removals.append((RemovalReason.STRUCK, extract_text(element)))
            elif tag == f"{W}fldSimple":
                self._begin_field(Field(None, [element.get(f"{W}instr", "")], is_in_instruction=False))
                self._read_children(element)
                self._end_field()
            elif tag == f"{W}sdt":
                self._read_content_control(element)
            elif tag == f"{MATH}oMath":
                self._append_item(Formula(convert_equation(element)))
            elif tag == f"{MATH}oMathPara":
                self._content.items += [FormulaBlock(convert_equation(row)) for row in element.iter(f"{MATH}oMath")]
            elif tag == f"{COMPATIBILITY}AlternateContent":
                self._read_children(select_alternative(element))
            elif not tag.endswith("Pr"):
                self._read_children(element)

    def _read_content_control(self, control: Element) -> None:
        if (checkbox := control.find(f"{W}sdtPr/{W14}checkbox")) is not None:
            state = checkbox.find(f"{W14}checked")
            self._append_item(Checkbox(state is not None and state.get(f"{W14}val") not in FALSE_VALUES))
        elif shows_placeholder(control):
            self._content.removals.append((RemovalReason.CONTROL, extract_text(control)))
        else:
            self._read_children(control)

    def _read_run(self, run: Element) -> None:
        run_format = self._document.styles.get_run_format(find_child(run, "rPr"), self._style)
        is_removed = run_format.is_hidden or run_format.is_struck
        if is_removed and (text := extract_text(run)):
            self._content.removals.append(
                (RemovalReason.HIDDEN if run_format.is_hidden else RemovalReason.STRUCK, text)
            )
            self._mark_field_result()
            if not run_format.is_hidden and text != text.strip():
                self._content.items.append(" ")
        for element in run:
            tag = element.tag
            if tag == f"{W}fldChar":
                self._read_field_character(element, is_removed)
            elif tag == f"{W}instrText" and self._fields:
                self._fields[-1].instruction_parts.append(element.text or "")
            elif is_removed or tag == f"{W}rPr":
                continue
            elif tag in _NOTE_KINDS:
                if self._read_note_reference(element, run):
                    return
            else:
                self._read_run_child(element, run_format)

    def _read_run_child(self, element: Element, run_format: RunFormat) -> None:
        tag = element.tag
        if tag == f"{W}t":
            self._append_text(decode_symbol_text(element.text or "", run_format.font), run_format)
        elif tag in _CHARACTERS:
            self._append_text(_CHARACTERS[tag], run_format)
        elif tag in (f"{W}br", f"{W}cr"):
            self._append_item(" " if element.get(f"{W}type") in ("page", "column") else LineBreak())
        elif tag == f"{W}sym":
            self._append_text(self._decode_symbol(element), run_format)
        elif tag in _DRAWING_TAGS:
            self._content.drawings.append(element)
        elif tag == f"{W}ruby":
            self._read_children(element.findall(f"{W}rubyBase"))
        elif tag == f"{COMPATIBILITY}AlternateContent":
            for child in select_alternative(element):
                self._read_run_child(child, run_format)

    def _decode_symbol(self, element: Element) -> str:
        code = element.get(f"{W}char", "")
        font = element.get(f"{W}font", "")
        if (glyph := decode_symbol(code, font)) is None:
            self._document.report.add_removal(RemovalReason.UNSUPPORTED, f"symbol {code} of the font {font}")
        return glyph or " "

    def _read_note_reference(self, reference: Element, run: Element) -> bool:
        """Append the mark of `reference`, and return whether it is a custom mark, which is the text of `run`."""
        has_custom_mark = reference.get(f"{W}customMarkFollows", "0") not in FALSE_VALUES
        custom_label = ""
        if has_custom_mark:
            custom_label = extract_text(run).strip() or "".join(map(self._decode_symbol, run.iter(f"{W}sym"))).strip()
        label = self._document.reference_note(_NOTE_KINDS[reference.tag], reference.get(f"{W}id"), custom_label)
        self._append_item(NoteMark(label))
        return has_custom_mark

    def _read_field_character(self, element: Element, is_removed: bool) -> None:
        character_type = element.get(f"{W}fldCharType")
        if character_type == "begin":
            self._begin_field(Field(find_child(element, "ffData"), has_result=is_removed))
        elif character_type == "separate" and self._fields:
            self._fields[-1].is_in_instruction = False
        elif character_type == "end":
            self._end_field()

    def _begin_field(self, new_field: Field) -> None:
        new_field.is_nested_in_instruction = bool(self._fields) and not self._fields[-1].is_displayed
        self._fields.append(new_field)

    def _end_field(self) -> None:
        if not self._fields:
            return
        ended_field = self._fields.pop()
        if ended_field.is_nested_in_instruction:
            return
        self._append_item("" if ended_field.has_result else ended_field.compute_result(self._document.report))

    def _mark_field_result(self) -> None:
        if self._fields and self._fields[-1].is_displayed:
            self._fields[-1].has_result = True

    def _append_item(self, item: Inline) -> None:
        if self._fields and not self._fields[-1].is_displayed:
            return
        self._mark_field_result()
        if item:
            self._content.items.append(item)
            if self._content.removals:
                self._content.removals.append((None, ""))

    def _append_text(self, text: str, run_format: RunFormat) -> None:
        if text.strip():
            self._content.formats.add(run_format)
        if text:
            self._append_item(self._build_inline(text, run_format))

    def _build_inline(self, text: str, run_format: RunFormat) -> Inline:
        alignment = run_format.vertical_alignment
        if run_format.position and len(text.strip()) <= _MAX_POSITIONED_SCRIPT_LENGTH:
            position = parse_integer(run_format.position) or 0
            if abs(position) >= _MIN_SCRIPT_POSITION:
                alignment = "superscript" if position > 0 else "subscript"
        if alignment == "superscript":
            return NoteMark(text) if run_format.is_note_reference and text.isalnum() else Superscript(text)
        if alignment == "subscript":
            return Subscript(text)
        return Code(text) if self._document.is_code(run_format) else text
