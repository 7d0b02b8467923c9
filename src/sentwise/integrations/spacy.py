"""A spaCy component: `nlp.add_pipe("sentwise")`. It sets sentence starts and the span groups "tails" and "facts"."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, SpanGroup

from sentwise.batching import zip_with_results
from sentwise.facts.splitter import Splitter
from sentwise.records import Fact

# The values of spaCy's SENT_START attribute.
_SENTENCE_START = 1
_NOT_SENTENCE_START = -1


class SentwiseComponent:
    """Annotates documents with the output of `splitter`. A span group's `attrs["scores"]` lists its confidences."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]:
        """Annotate and yield each of `docs`. `batch_size` is ignored, because the splitter forms its own batches."""
        split_texts = partial(self.splitter.split_many, keep_all=True)
        for doc, facts in zip_with_results(docs, lambda doc: doc.text, split_texts):
            if not doc.has_annotation("DEP"):  # The sentence starts that a parser has set are read-only.
                _set_sentence_starts(doc, facts)
            tails = [
                (fact.tail_start, fact.tail_start + len(fact.tail), fact.confidence)
                for fact in facts
                if fact.tail and fact.tail_start
            ]
            fact_spans = [(span.start, span.end, span.confidence) for fact in facts for span in fact.spans]
            _set_span_group(doc, "tails", tails)
            _set_span_group(doc, "facts", fact_spans)
            yield doc


def _set_span_group(doc: Doc, name: str, scored_spans: Sequence[tuple[int, int, float | None]]) -> None:
    spans: list[Any] = [doc.char_span(start, end, alignment_mode="expand") for start, end, _ in scored_spans]
    scores = [score for _, _, score in scored_spans]
    doc.spans[name] = SpanGroup(doc, name=name, spans=spans, attrs={"scores": scores})


def _set_sentence_starts(doc: Doc, facts: list[Fact]) -> None:
    pending_starts = [fact.start for fact in reversed(facts[1:])]
    flags = []
    for token in doc:
        is_sentence_start = token.i == 0
        while pending_starts and pending_starts[-1] <= token.idx:
            pending_starts.pop()
            is_sentence_start = True
        flags.append(_SENTENCE_START if is_sentence_start else _NOT_SENTENCE_START)
    if flags:  # Assigning `token.is_sent_start` would scan the whole document once per token.
        column: Any = np.array(flags, np.int64).view(np.uint64)
        doc.from_array(["SENT_START"], column)


@Language.factory("sentwise", default_config={"model": None, "min_confidence": None})
def make_component(nlp: Language, name: str, model: str | None, min_confidence: float | None) -> SentwiseComponent:
    """Create the component. spaCy discovers this factory through the package's entry point.

    Args:
        nlp: The pipeline, which spaCy passes to every factory.
        name: The component's name in the pipeline.
        model: The splitter's model directory. `None` selects the bundled model.
        min_confidence: The splitter's confidence threshold. `None` selects the model's default.
    """
    return SentwiseComponent(Splitter(model, min_confidence=min_confidence, spans=True))
