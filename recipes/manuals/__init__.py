"""Model-written manual pages with questions, which teach the reader and the span network technical text.

A file in pages/ holds several pages. Each is a `%%% document` line, Markdown, a `%%% questions` line, and then one
`QUESTION => ANSWER` for each line, optionally followed by ` @@ EVIDENCE`. ANSWER is `yes`, `no`, `none` or a substring
of the page. EVIDENCE is a substring of the deciding sentence or table row. Every product in them is fictional.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sentwise import Segmenter
from sentwise.facts.statements import Statement, iter_statements
from sentwise.records import Document

PAGES_DIRECTORY = Path(__file__).with_name("pages")
HELD_OUT_MODULUS = 6


class ManualQuestion(NamedTuple):
    """A question on a page.

    Attributes:
        question: The question.
        label: "span", "yes", "no" or "none".
        answer: The answer's text, for the label "span".
        start: The start offset in the page of the answer, or of the evidence for "yes" and "no".
        end: The corresponding end offset.
    """

    question: str
    label: str
    answer: str = ""
    start: int = 0
    end: int = 0

    def find_answer(self, statement: Statement) -> tuple[int, int] | None:
        """Return the offsets of the answer in `statement.text`, if that statement contains this occurrence of it."""
        for match in re.finditer(re.escape(self.answer), statement.text):
            span = statement.get_document_span(*match.span())
            if span and span[0] < self.end and span[1] > self.start:
                return match.span()
        return None


class ManualPage(NamedTuple):
    """A page's `text`, its `statements` and its `questions`."""

    text: str
    statements: list[Statement]
    questions: list[ManualQuestion]


def _parse_question(line: str, text: str) -> ManualQuestion | None:
    question, _, remainder = line.partition(" => ")
    answer, _, evidence = (part.strip() for part in remainder.partition(" @@ "))
    if answer == "none":
        return ManualQuestion(question, "none")
    evidence_start = text.find(evidence)
    if answer in ("yes", "no"):
        is_located = evidence and evidence_start >= 0
        return (
            ManualQuestion(question, answer, "", evidence_start, evidence_start + len(evidence)) if is_located else None
        )
    matches = list(re.finditer(rf"(?<![\w-]){re.escape(answer)}(?![\w-])", text)) if answer else []
    if not matches:
        return None
    evidence_center = evidence_start + len(evidence) / 2
    match = min(matches, key=lambda match: abs((match.start() + match.end()) / 2 - evidence_center))
    return ManualQuestion(question, "span", answer, *match.span())


def iter_manual_pages(*, held_out: bool) -> Iterator[ManualPage]:
    """Yield the training pages, or with `held_out` those of one file in `HELD_OUT_MODULUS`."""
    segmenter = Segmenter()
    for path in sorted(PAGES_DIRECTORY.glob("*.txt")):
        if (int(path.stem) % HELD_OUT_MODULUS == 0) != held_out:
            continue
        for page in path.read_text(encoding="utf-8").split("%%% document\n")[1:]:
            text, _, question_lines = page.partition("%%% questions\n")
            statements = list(iter_statements(Document(None, text, {}), segmenter.segment(text)))
            questions = (_parse_question(line, text) for line in question_lines.splitlines())
            yield ManualPage(text, statements, list(filter(None, questions)))
