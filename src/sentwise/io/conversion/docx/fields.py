"""Fields. A field has an instruction, which is not displayed, and usually a cached result, which is."""

import re
from dataclasses import dataclass, field

from sentwise.io.conversion.archives import Element
from sentwise.io.conversion.blocks import Checkbox, Inline
from sentwise.io.conversion.docx.elements import W, find_child, get_integer, get_value, is_enabled
from sentwise.io.conversion.docx.symbols import decode_symbol
from sentwise.io.conversion.report import ConversionReport, RemovalReason

# The fields that display text, so that a missing result is a loss. Others, such as index entries, display nothing.
_TEXT_FIELD_TYPES = frozenset(
    """= AUTHOR AUTONUM AUTONUMLGL AUTONUMOUT CITATION CREATEDATE DATE DOCPROPERTY DOCVARIABLE EQ FILENAME INCLUDETEXT
    LISTNUM MERGEFIELD NOTEREF NUMPAGES PAGE PAGEREF QUOTE REF SAVEDATE SEQ STYLEREF SUBJECT TIME TITLE""".split()
)
_SYMBOL_INSTRUCTION = re.compile(r'SYMBOL\s+([0-9]{1,5})\s+\\f\s*"([^"]*)"', re.IGNORECASE)
_HIDDEN_SEQUENCE_INSTRUCTION = re.compile(r"SEQ .*\\h", re.IGNORECASE)


@dataclass
class Field:
    """A field that is being read.

    Attributes:
        form_data: The `ffData` element of a legacy form field.
        instruction_parts: The instruction, which is split across runs.
        is_in_instruction: Whether the separator before the result has not been reached.
        is_nested_in_instruction: Whether the field is part of another field's instruction.
        has_result: Whether any text followed the separator.
    """

    form_data: Element | None = None
    instruction_parts: list[str] = field(default_factory=list)
    is_in_instruction: bool = True
    is_nested_in_instruction: bool = False
    has_result: bool = False

    @property
    def is_displayed(self) -> bool:
        """Whether text at the current position within the field is displayed."""
        return not self.is_in_instruction and not self.is_nested_in_instruction

    def compute_result(self, report: ConversionReport) -> Inline:
        """Return what a field without a cached result displays. Add it to `report` if that cannot be computed."""
        if (checkbox := find_child(self.form_data, "checkBox")) is not None:
            state = find_child(checkbox, "checked")
            return Checkbox(is_enabled(find_child(checkbox, "default") if state is None else state))
        if (dropdown := find_child(self.form_data, "ddList")) is not None:
            return _get_selected_entry(dropdown)
        instruction = " ".join("".join(self.instruction_parts).split())
        field_type, _, arguments = instruction.partition(" ")
        field_type = "=" if field_type.startswith("=") else field_type.upper()
        if field_type in ("MACROBUTTON", "GOTOBUTTON"):
            return arguments.partition(" ")[2]
        if match := _SYMBOL_INSTRUCTION.match(instruction):
            return decode_symbol(f"{int(match[1]):04X}", match[2]) or ""
        if field_type in _TEXT_FIELD_TYPES and not _HIDDEN_SEQUENCE_INSTRUCTION.match(instruction):
            report.add_removal(RemovalReason.UNSUPPORTED, f"field {instruction}")
            report.add_warning(f"a {field_type} field has no stored result, so its text is missing")
        return ""


def _get_selected_entry(dropdown: Element) -> str:
    entries = [get_value(entry) or "" for entry in dropdown.iterchildren(f"{W}listEntry")]
    index = get_integer(dropdown, "result")
    if index is None:
        index = get_integer(dropdown, "default") or 0
    return entries[index] if 0 <= index < len(entries) else ""
