"""Reading a knowledge graph: triples, and sentences that are labelled with their tails."""

import logging
from dataclasses import dataclass, field, replace

from sentwise.facts.examples import Example
from sentwise.io.error_handlers import ErrorHandler, raise_error
from sentwise.io.readers import ColumnSpec, Reader
from sentwise.io.storage.sources import Inputs, find_sources
from sentwise.learning.graphs.fields import COLUMN_ALIASES
from sentwise.learning.graphs.parsing import ASSERTION_PREFIX, COLUMN_OPTIONS, GraphRecordParser
from sentwise.learning.graphs.templates import Templates
from sentwise.learning.graphs.verbalize import Triple, verbalize_triples

logger = logging.getLogger(__name__)


@dataclass
class Graph:
    """The contents of the training files.

    Attributes:
        triples: The (head, relation, tail) triples.
        sentences: The sentences that were already labelled with a tail.
    """

    triples: list[Triple] = field(default_factory=list)
    sentences: list[Example] = field(default_factory=list)

    def examples(self, templates: Templates | None = None, *, seed: int = 0) -> list[Example]:
        """Return the distinct triples as sentences, followed by `sentences`.

        Args:
            templates: Templates by relation, which replace the bundled templates of those relations.
            seed: The seed for the choice of templates and person names.
        """
        return [*verbalize_triples(dict.fromkeys(self.triples), templates, seed=seed), *self.sentences]


def read_graph(
    inputs: Inputs,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    encoding: str = "utf-8",
    on_error: ErrorHandler = raise_error,
) -> Graph:
    """Read triples and labelled sentences. A table requires a header unless it has exactly three columns.

    Args:
        inputs: Files, directories or URLs.
        head: The name of the head column. By default, common names such as `head` and `subject` are recognized.
        relation: The name of the relation column, with a similar default.
        tail: The name of the tail column, with a similar default.
        encoding: The text encoding of the files.
        on_error: The handler of invalid records.
    """
    custom_names = {"head": head, "relation": relation, "tail": tail}
    parser = GraphRecordParser(
        column_aliases=[(name,) if name else COLUMN_ALIASES[role] for role, name in custom_names.items()],
        has_custom_names=any(custom_names.values()),
    )
    expected_names = ", ".join(aliases[0] for aliases in parser.column_aliases)
    columns = ColumnSpec(
        parser.is_header,
        f"the columns {expected_names} (name them with {COLUMN_OPTIONS})",
        None if parser.has_custom_names else list(custom_names),
    )
    graph = Graph()
    skipped_count = 0
    for source in find_sources(inputs, include_converted=False):
        if source.peek_bytes().startswith(ASSERTION_PREFIX.encode()):
            source = replace(source, format="text")
        reader = Reader(source, columns, encoding=encoding, on_error=on_error, by_line=True)
        for entries in reader.read_records(parser.parse_record):
            graph.triples += [entry for entry in entries if isinstance(entry, Triple)]
            graph.sentences += [entry for entry in entries if isinstance(entry, Example)]
            skipped_count += entries.count(None)
    if skipped_count:
        logger.info("skipped %d surface texts whose last [[span]] is not a suffix", skipped_count)
    return graph
