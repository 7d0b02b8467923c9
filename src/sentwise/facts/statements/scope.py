"""The position of a statement in its document's outline."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from sentwise.boundaries.headings import Heading
from sentwise.facts.statements.mapped_text import MappedText
from sentwise.facts.statements.records import Statement, StatementKind, Value

SECTION_NUMBER = re.compile(r"\A(?:(?:Chapter|Step|Part) \d+[.:] |(?:[A-Z]\.)?(?:\d+\.)+\d* )")
# Headings that are not used as a section: generic titles, questions, and titles of 50 characters or more.
_UNUSABLE_SECTION_TITLE = re.compile(
    r"(?i)^(?:description|overview|introduction|summary|synopsis|notes|details|background|usage|syntax|examples?"
    r"|options|parameters|arguments|methods|commands)$|manual page$|\?$|.{50}"
)
FIELD_LABEL = re.compile(r"(?i)(?:(?:keyword |other )?(?:parameters|arguments)|args|options|attributes|raises):?")
_MAX_PREFIX_PART_LENGTH = 80
# Headings, terms, keys and headers are repeated in many statements. Truncation keeps the output linear in size.
MAX_LABEL_LENGTH = 200


@dataclass(frozen=True)
class Scope:
    """The context that the statements of a block share.

    Attributes:
        title: The title from the document's metadata or front matter, or "".
        file_name: The topic of statements that have no title and no heading.
        headings: The enclosing headings, outermost first.
        term: The enclosing definition's term, or the key of the enclosing table row.
        conditions: The labels of the enclosing tabs and conditional lead-ins.
    """

    title: str
    file_name: str
    headings: tuple[Heading, ...] = ()
    term: str = ""
    conditions: tuple[str, ...] = ()

    def enter_heading(self, heading: Heading) -> Self:
        """Return the scope of the section under `heading`."""
        ancestors = tuple(ancestor for ancestor in self.headings if ancestor.level < heading.level)
        return replace(self, headings=(*ancestors, heading), term="")

    def enter_term(self, term: str) -> Self:
        """Return the scope of the description of `term`. A label such as "Parameters" keeps the enclosing term."""
        if self.term and FIELD_LABEL.fullmatch(term):
            return self
        return replace(self, term=term[:MAX_LABEL_LENGTH])

    def add_condition(self, condition: str) -> Self:
        """Return the scope of the blocks that hold only under `condition`."""
        return replace(self, conditions=(*self.conditions, condition[:MAX_LABEL_LENGTH]))

    @cached_property
    def heading_title(self) -> str:
        """The title of the nearest heading without its section number, or ""."""
        return SECTION_NUMBER.sub("", self.headings[-1].title) if self.headings else ""

    def _format_prefix(self, subject: str) -> str:
        """Return the context prefix without `subject`, which the statement's text already has."""
        title = SECTION_NUMBER.sub("", self.title or (self.headings[0].title if self.headings else ""))
        parts = dict.fromkeys((title, self.heading_title, self.term, *self.conditions))
        prefix = " > ".join(part for part in parts if 0 < len(part) <= _MAX_PREFIX_PART_LENGTH and part != subject)
        return f"{prefix}: " if prefix else ""

    @cached_property
    def _template(self) -> Statement:
        heading_path = tuple(heading.title for heading in self.headings if heading.title)
        has_top_heading = bool(self.headings) and self.headings[0].level == 1
        title = self.title or (self.headings[0].title if has_top_heading else self.file_name)
        section = self.term
        is_new_title = self.heading_title.lower() not in self.title.lower()
        if self.title and not section and is_new_title and not _UNUSABLE_SECTION_TITLE.search(self.heading_title):
            section = self.heading_title
        return Statement(
            "prose",
            0,
            0,
            "",
            title=title,
            heading_path=heading_path,
            topic=self.title or " > ".join(heading_path) or self.file_name,
            section=", ".join(filter(None, (section, *self.conditions))),
            context_prefix=self._format_prefix(""),
            term=self.term,
            conditions=self.conditions,
        )

    def build_statement(
        self, kind: StatementKind, span: tuple[int, int], text: MappedText, subject: str = "", *values: MappedText
    ) -> Statement:
        """Return the statement with the wording `text`, whose source is the document's `span`."""
        template = self.enter_term("")._template if subject and subject == self.term else self._template
        return template._replace(
            kind=kind,
            start=span[0],
            end=span[1],
            text=text.text,
            code_spans=text.code_spans,
            segments=text.segments,
            context_prefix=self._format_prefix(subject) if subject else template.context_prefix,
            subject=subject,
            values=tuple(Value(value.text, *value.get_source_span()) for value in values),
        )
