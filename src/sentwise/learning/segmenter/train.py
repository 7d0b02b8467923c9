"""Adapting the bundled segmenter to gold texts."""

import os
from collections.abc import Sequence
from pathlib import Path

from sentwise.boundaries.classifier import load_bundled_classifier
from sentwise.boundaries.kernel import is_unpunctuated
from sentwise.errors import require_positive
from sentwise.evaluation.metrics import GoldText
from sentwise.io.storage.atomic import write_text
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.learning.segmenter.classifier import adapt_classifier
from sentwise.learning.segmenter.tagger import adapt_tagger


def train_segmenter(
    gold_texts: Sequence[GoldText], output: str | os.PathLike[str], *, epochs: int = 10, seed: int = 0
) -> None:
    """Fine-tune the bundled segmenter, and atomically write a model directory.

    Args:
        gold_texts: Texts with known boundaries. Unpunctuated texts train the tagger, and the others the classifier.
        output: The model directory. It must be empty or not exist.
        epochs: The number of epochs.
        seed: The seed for sampling and dropout.
    """
    require_positive(epochs=epochs)
    transcripts = []
    punctuated_texts = []
    for gold_text in gold_texts:
        if is_unpunctuated(gold_text.text.strip()):
            transcripts.append(gold_text)
        else:
            punctuated_texts.append(gold_text)
    with create_directory_atomically(Path(output)) as model_directory:
        classifier = load_bundled_classifier()
        has_candidates = any(classifier.kernel.extract_candidates(gold_text.text) for gold_text in punctuated_texts)
        if has_candidates or not transcripts:
            classifier = adapt_classifier(punctuated_texts, epochs=epochs, seed=seed)
        classifier.save(
            model_directory, texts=len(punctuated_texts), transcripts=len(transcripts), epochs=epochs, seed=seed
        )
        if transcripts:
            adapt_tagger(transcripts, model_directory, epochs=epochs, seed=seed)
        write_text(model_directory / "README.md", _format_model_card(len(gold_texts)))


def _format_model_card(text_count: int) -> str:
    return (
        "# A sentwise segmenter\n\n"
        f"The bundled segmenter (CC BY-SA 4.0), adapted to {text_count:,} gold texts.\n\n"
        "Use it with `sentwise sentences --segmenter DIR`.\n"
    )
