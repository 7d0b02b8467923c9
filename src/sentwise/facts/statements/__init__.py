"""Statements: the prose sentences, table cells, list items and instructions of a document, each self-contained."""

from sentwise.facts.statements.extractor import iter_statements
from sentwise.facts.statements.records import Statement, StatementKind, Value

# Increment this whenever the statements of a document change. An index records it, and extracts again on an update.
EXTRACTOR_VERSION = 2

__all__ = ["EXTRACTOR_VERSION", "Statement", "StatementKind", "Value", "iter_statements"]
