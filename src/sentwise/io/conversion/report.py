"""The record of what a conversion removed from a file, and of its warnings."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import NamedTuple

logger = logging.getLogger(__name__)

REMOVAL_COUNT_PREFIX = "passages removed"


class RemovalReason(StrEnum):
    """Why text was removed. The values are shown to users."""

    NAVIGATION = "navigation"
    PAGE_HEADER_OR_FOOTER = "page header or footer"
    MARGIN_TEXT = "margin text"
    HIDDEN = "hidden text"
    STRUCK = "struck text"
    COMMENT = "comment"
    SIDEBAR = "sidebar"
    OUTSIDE_MAIN = "outside the main element"
    COOKIE_NOTICE = "cookie notice"
    IMAGE = "image description"
    FRONT_MATTER = "front matter"
    CONTROL = "form control"
    SOURCE_CODE = "script or import"
    UNSUPPORTED = "unsupported content"
    REPEATED_CAPTION = "repeated caption"


class Removal(NamedTuple):
    """A passage that is in the file `file_name` but not in its converted text."""

    file_name: str
    reason: RemovalReason
    text: str


type RemovalListener = Callable[[Removal], object]

_listeners: ContextVar[tuple[RemovalListener, ...]] = ContextVar("removal_listeners", default=())


@contextmanager
def listen_for_removals(listener: RemovalListener) -> Iterator[None]:
    """Call `listener` with each removal from the files whose readers are created in this context."""
    with _listeners.set((*_listeners.get(), listener)):
        yield


def count_removals(counts: Counter[str]) -> AbstractContextManager[None]:
    """Return a context in which removals are added to `counts`, under one key for each reason."""
    return listen_for_removals(lambda removal: counts.update([f"{REMOVAL_COUNT_PREFIX} ({removal.reason})"]))


class ConversionReport:
    """Publishes the removals and warnings of one file. Removals are not stored, so a long run does not accumulate them.

    Attributes:
        file_name: The display name of the file.
        warnings: The messages that were logged.
    """

    def __init__(self, file_name: str = "") -> None:
        self.file_name = file_name
        self.warnings: list[str] = []
        self._listeners = _listeners.get()  # The file may be read on another thread, which has its own context.

    def add_removal(self, reason: RemovalReason, text: str) -> None:
        """Report that `text` was removed for `reason`, unless it is blank."""
        if self._listeners and (words := text.split()):
            for listener in self._listeners:
                listener(Removal(self.file_name, reason, " ".join(words)))

    def add_warning(self, message: str) -> None:
        """Record `message`, and log it after the file's name. A repeated message is ignored."""
        if message not in self.warnings:
            self.warnings.append(message)
            logger.warning("%s: %s", self.file_name, message)
