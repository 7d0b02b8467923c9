"""Prediction on sentences with markup: the model gets plain text, and its offsets are mapped back to the source."""

from collections.abc import Callable, Sequence

from sentwise.facts.markup import PlainText, may_have_markup, strip_markup
from sentwise.facts.predictions import PendingPredictions, SplitPrediction

# The markup of a sentence with at least this many characters is not stripped.
_MAX_SENTENCE_LENGTH = 20_000


def submit_as_plain_text(
    submit: Callable[[Sequence[str]], PendingPredictions], sentences: Sequence[str]
) -> PendingPredictions:
    """Call `submit` on `sentences` without their Markdown or HTML. The predictions' offsets refer to `sentences`."""
    model_inputs = list(sentences)
    plain_text_by_index = {}
    for index, sentence in enumerate(sentences):
        if may_have_markup(sentence) and len(sentence) < _MAX_SENTENCE_LENGTH:
            plain_text = strip_markup(sentence)
            if plain_text.text != sentence and plain_text.text.strip():
                plain_text_by_index[index] = plain_text
                model_inputs[index] = plain_text.text.strip()
    wait_for_predictions = submit(model_inputs)

    def collect_predictions() -> list[SplitPrediction]:
        predictions = wait_for_predictions()
        for index, plain_text in plain_text_by_index.items():
            predictions[index] = _map_to_source(predictions[index], plain_text, sentences[index])
        return predictions

    return collect_predictions


def _map_to_source(prediction: SplitPrediction, plain_text: PlainText, sentence: str) -> SplitPrediction:
    """Map offsets to `sentence`. A span that contains markup is extended over adjacent markup, to keep it balanced."""
    indent = len(plain_text.text) - len(plain_text.text.lstrip())
    spans = []
    for span_start, span_end, confidence in prediction.spans:
        start = span_start + indent
        end = span_end + indent
        source_start, source_end = plain_text.get_source_span(start, end)
        if sentence[source_start:source_end].split() != plain_text.text[start:end].split():
            source_start, source_end = plain_text.get_span_with_markup(sentence, start, end)
        spans.append((source_start, source_end, confidence))
    tail_start = prediction.tail_start
    if tail_start:
        tail_start, _ = plain_text.get_span_with_markup(sentence, tail_start + indent, tail_start + indent + 1)
    return prediction._replace(tail_start=tail_start, spans=spans)
