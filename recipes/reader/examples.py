"""The reader's training example."""

from typing import Literal, NamedTuple

Label = Literal["none", "span", "yes", "no"]


class ReaderExample(NamedTuple):
    """A question, a context and the expected output. `start` and `end` are offsets in `context`, for a span only."""

    question: str
    context: str
    label: Label
    start: int = 0
    end: int = 0
