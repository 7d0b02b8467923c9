"""An answer and its sources as text for a terminal."""

import textwrap

from sentwise.errors import escape_control_characters
from sentwise.retrieval.records import Answer, Passage

ABSTENTION_MESSAGE = "The documents do not say."
_MAX_SOURCE_LINES = 12
_MAX_SOURCE_CHARACTERS = 1_000
_INDENT = "    "


def format_answer(answer: Answer, response: str | None = None) -> str:
    """Return `answer` with its sources. A chat model's `response` is shown in place of the extracted answer."""
    if answer.answer is None:
        lines = [ABSTENTION_MESSAGE + (" The nearest passages:" if answer.sources else "")]
    else:
        lines = [response or answer.answer]
    # The cells of a table row are separate statements with one source.
    sources = {(_format_citation(source), source.text): source for source in answer.sources}
    for citation, text in sources:
        lines += ["", f"  {citation}", textwrap.indent(_truncate_source(text), _INDENT)]
    return escape_control_characters("\n".join("\n".join(lines).splitlines()))


def _format_citation(source: Passage) -> str:
    name = source.file or str(source.id)
    # A file with one document has the id FILE:1, which would look like a line number.
    if source.file and source.id != f"{source.file}:1":
        name = str(source.id) if str(source.id).startswith(f"{source.file}:") else f"{source.file}, id {source.id}"
    location = f"characters {source.start}-{source.end}"
    if source.pages:
        first_page = source.pages[0]
        last_page = source.pages[-1]
        location = (
            f"page {first_page}, " if first_page == last_page else f"pages {first_page}-{last_page}, "
        ) + location
    return f"{' > '.join((name, *source.headings))} ({location})"


def _truncate_source(text: str) -> str:
    lines = text[:_MAX_SOURCE_CHARACTERS].splitlines()
    is_truncated = len(text) > _MAX_SOURCE_CHARACTERS or len(lines) > _MAX_SOURCE_LINES
    return "\n".join(lines[:_MAX_SOURCE_LINES]) + (" ..." if is_truncated else "")
