"""Rebuild the bundled classifier: python -m recipes.segmenter DATA [OUTPUT_DIRECTORY]

The new weights are scored on development sets, and replace the bundled ones only if they score no lower. With
OUTPUT_DIRECTORY, they are written there regardless of their score.
"""

import logging
import random
import re
import sys
from pathlib import Path

import numpy as np

from recipes.data import configure_logging, load_training_texts, read_jsonl
from recipes.segmenter.layout_augmentation import LayoutAugmenter
from recipes.segmenter.lexicon import build_lexicon
from recipes.segmenter.multilingual_augmentation import (
    LanguageAugmenter,
    augment_unspaced_text,
    convert_to_random_script,
    wrap_unspaced_text,
)
from recipes.segmenter.phrases import PhraseSampler
from recipes.segmenter.publish import publish_segmenter
from recipes.segmenter.sentence_augmentation import SentenceAugmenter
from recipes.segmenter.sources import (
    GOLD_FILES,
    LANGUAGE_FILES,
    SentenceList,
    convert_to_gold_texts,
    label_with_rules,
    load_gold_group,
)
from sentwise.boundaries.classifier import FIRST_WORD_ROW, LEXICON_ENTRY_DTYPE, OUTPUT_SCALE, TABLE_SCALE, Classifier
from sentwise.boundaries.kernel import CONTEXT_WORD_COUNT, HIDDEN_UNITS
from sentwise.evaluation.metrics import build_gold_text
from sentwise.learning.segmenter.classifier import extend_lexicon, extract_candidates, fit_classifier

OPTIMIZER_STEPS = 4000
DEVELOPMENT_FILES = (
    "ud_en_ewt/dev.jsonl",
    "genia/dev.jsonl",
    "ud_th_tud/dev.jsonl",
    "hard_cases.jsonl",
    "reported_cases.jsonl",
)
UNSPACED_LANGUAGES = ("ja", "zh", "th")
PARTIAL_LOOKAHEAD_WEIGHT = 1 / 8
logger = logging.getLogger("sentwise.recipes")


def augment_english(
    data_directory: Path, gold: dict[str, list[SentenceList]], prose: list[SentenceList], rng: random.Random
) -> list[SentenceList]:
    """Return augmented copies of the `gold` and rule-labelled `prose` texts, and synthetic English texts."""
    sentences = [sentence.strip() for text in prose for sentence in text if len(sentence) < 160]
    sentences += [sentence.strip() for text in gold["web"] for sentence in text if len(sentence) < 60] * 3
    phrases = PhraseSampler(sentences, seed=0)
    augmenter = SentenceAugmenter(phrases)
    layout = LayoutAugmenter(phrases)
    plain_sentences = [
        sentence + " "
        for sentence in sentences + load_training_texts(data_directory)["genericskb"]
        if re.fullmatch(r"[A-Z][^.!?:\n]*\w\w[.!?]", sentence)
    ]
    short_sentences = [sentence for sentence in plain_sentences if len(sentence) < 40]

    def sample_paragraphs(count: int) -> list[SentenceList]:
        return [rng.sample(rng.choice([plain_sentences, short_sentences]), rng.randint(2, 4)) for _ in range(count)]

    texts = [augmenter.augment_sentences(text, 0.7) for text in sample_paragraphs(50_000)]
    for language in ("de", "es", "fr", "it", "pt", "ru"):
        texts += [augmenter.augment_sentences(text, 0.3) for text in gold[language]]
    spaced_texts = [text for name, group in gold.items() if name not in (*UNSPACED_LANGUAGES, "web") for text in group]
    texts += [layout.wrap_lines(text) for text in rng.sample(prose + spaced_texts + texts[:9000], 10_000)]
    texts += [layout.wrap_unevenly(text) for text in rng.sample(prose, 3000)]
    texts += [layout.format_as_captions(text) for text in rng.sample(prose, 1000)]
    texts += [layout.insert_inline_code(text) for text in rng.sample(prose + texts, 9000)]
    texts += [layout.sample_standalone_lines() for _ in range(5000)]
    texts += [layout.sample_inline_list() for _ in range(1500)]
    texts += [list(map(str.lower, text)) for text in texts[:1500] + sample_paragraphs(4000) + gold["web"][::4]]
    return texts + [list(map(str.upper, text)) for text in texts[1500:2000] + sample_paragraphs(300)]


def augment_other_languages(
    gold: dict[str, list[SentenceList]], prose: list[SentenceList], rng: random.Random
) -> list[SentenceList]:
    """Return synthetic texts in other languages and scripts."""
    texts = [convert_to_random_script(text, rng) for text in rng.sample(prose, 8000)]
    for language in LANGUAGE_FILES:
        if language not in (*UNSPACED_LANGUAGES, "hy"):
            augmenter = LanguageAugmenter(gold[language], rng)
            texts += [augmenter.sample_text() for _ in range(4000 if language in ("de", "ru") else 1000)]
    texts += [augment_unspaced_text(text, rng) for text in (gold["ja"] + gold["zh"]) * 15]
    return texts + [wrap_unspaced_text(text, rng) for text in (gold["ja"] + gold["zh"]) * 6]


def initialize_classifier(
    texts_by_language: dict[str, list[SentenceList]], web_texts: list[SentenceList]
) -> Classifier:
    """Return a classifier with random weights and the lexicon of `texts_by_language`."""
    shape = (FIRST_WORD_ROW + CONTEXT_WORD_COUNT, HIDDEN_UNITS)
    table = np.random.default_rng(0).normal(0, 0.02 * TABLE_SCALE, shape).astype(np.int16)
    output = np.resize([OUTPUT_SCALE // 2, -OUTPUT_SCALE // 2], HIDDEN_UNITS).astype(np.int32)
    hash_word = Classifier(np.zeros(0, LEXICON_ENTRY_DTYPE), table, output).kernel.hash_word
    return Classifier(build_lexicon(texts_by_language, web_texts, hash_word), table, output)


def train_classifier(data_directory: Path) -> Classifier:
    """Train the classifier from random weights."""
    rng = random.Random(0)
    gold = {name: load_gold_group(data_directory, name) for name in GOLD_FILES}
    prose = [
        text for name in ("wikipedia", "asked", "dolly", "oasst") for text in label_with_rules(data_directory, name)
    ]
    word_problems = label_with_rules(data_directory, "gsm8k")[:2000]
    generics = load_training_texts(data_directory)["genericskb"]
    texts_by_language = {"en": [*gold["web"], *gold["spoken"], *gold["legal"], *prose, *word_problems, generics]}
    texts_by_language |= {name: gold[name] for name in LANGUAGE_FILES if name not in UNSPACED_LANGUAGES}
    classifier = initialize_classifier(texts_by_language, gold["web"])
    weighted_texts = [
        (gold["web"], 6.0),
        (gold["legal"], 4.0),
        ([text for name, group in gold.items() if name not in ("web", "legal") for text in group], 4.0),
        (prose + word_problems, 1.5),
        (augment_english(data_directory, gold, prose, rng), 0.7),
        (augment_other_languages(gold, prose, rng), 1.0),
    ]
    groups = [(convert_to_gold_texts(texts), weight) for texts, weight in weighted_texts]
    all_candidates = extract_candidates([text for group, _ in groups for text in group], classifier)
    classifier = extend_lexicon(classifier, all_candidates, min_count=30)
    datasets = [(extract_candidates(group, classifier), weight) for group, weight in groups]
    datasets += [
        (extract_candidates(group, classifier, partial_lookahead=True), weight * PARTIAL_LOOKAHEAD_WEIGHT)
        for group, weight in groups
    ]
    logger.info("candidates: %s; %d words", [len(dataset.labels) for dataset, _ in datasets], len(classifier.lexicon))
    return fit_classifier(classifier, datasets, steps=OPTIMIZER_STEPS, batch_size=2048, learning_rate=6e-3, seed=0)


def main(data_directory: Path, output_directory: Path | None = None) -> None:
    """Train the classifier, score it, and save it."""
    development_sets = {
        name: [
            build_gold_text(row["text"], row["sentences"]) for row in read_jsonl(data_directory / "boundaries" / name)
        ]
        for name in DEVELOPMENT_FILES
    }
    publish_segmenter(train_classifier(data_directory).save, development_sets, output_directory)


if __name__ == "__main__":
    configure_logging()
    main(*map(Path, sys.argv[1:]))
