"""Ablation over the sources of supervision: python -m recipes.splitter.ablation DATA WORK

Each row trains a new student for one epoch on a sample of its source and of all previous sources. WORK must contain
the teacher's outputs. The parser row requires spaCy's en_core_web_sm, and the bootstrapped row requires T5-small.
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import spacy

from recipes.data import load_development_keys, load_training_texts, normalize_sentence
from recipes.splitter import sources
from recipes.splitter.distil import load_soft_targets
from recipes.splitter.scores import compute_scores, load_gold_sets
from recipes.splitter.student import build_hard_targets, fit_student, load_pretrained_embeddings
from sentwise import Splitter
from sentwise.facts.examples import Example
from sentwise.io.storage.manifests import MODEL_MANIFEST, write_manifest
from sentwise.learning.bootstrap.generator import fit_generator, generate_candidates
from sentwise.learning.networks.serialization import save_network
from sentwise.learning.splitter.targets import Target
from sentwise.learning.validators import DEFAULTS
from sentwise.lm.inference.seq2seq import Seq2Seq

SAMPLE_SIZE = 3000
_BOOTSTRAP_SAMPLE_SIZE = 1000
_BATCH_WORDS = 384


def iter_parser_agreements(data_directory: Path, splitter: Splitter) -> Iterator[Example]:
    """Yield unlabelled sentences that `splitter` splits where the parser does: after the root and its preposition."""
    texts = load_training_texts(data_directory)
    development_keys = load_development_keys(data_directory)
    sample = random.Random(0).sample(texts["genericskb"] + texts["openbookqa"], SAMPLE_SIZE)
    sentences = [sentence.strip() for sentence in sample if normalize_sentence(sentence) not in development_keys]
    parses = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"]).pipe(sentences)
    for doc, facts in zip(parses, splitter.split_many(sentences, presplit=True), strict=True):
        root = next(token.i for token in doc if token.dep_ == "ROOT")
        tail_start = next((token.idx for token in doc[root + 1 :] if token.dep_ not in ("prep", "prt", "agent")), None)
        if facts and facts[0].tail_start == tail_start:
            yield Example(doc.text, tail_start)


def generate_bootstrap_examples(examples: list[Example]) -> list[Example]:
    """Run one bootstrap round on `examples`, and return the generated examples that pass the default validators."""
    generator = Seq2Seq("google-t5/t5-small")
    fit_generator(generator, examples, epochs=1, batch_size=32, learning_rate=3e-4, seed=0)
    candidates = generate_candidates(generator, examples, DEFAULTS, seed=0)
    return [candidate for candidate, rejection_reason in candidates if not rejection_reason]


def main(data_directory: Path, work_directory: Path) -> None:
    """Print the ablation table in Markdown."""
    embeddings, encoder = load_pretrained_embeddings()
    rng = random.Random(0)
    gold_sets = load_gold_sets(data_directory)
    targets: list[Target] = []
    print(f"| | sentences | {' | '.join(gold_sets)} |")

    def evaluate_with_targets(name: str, new_targets: list[Target], sentence_count: int) -> Splitter:
        targets.extend(new_targets)
        network = fit_student([targets], embeddings, batch_words=_BATCH_WORDS)
        with tempfile.TemporaryDirectory() as directory:
            save_network(network, encoder, Path(directory))
            manifest_path = Path(directory, MODEL_MANIFEST)
            write_manifest(manifest_path, "splitter", arch="pointer", window=network.window, spans=False)
            splitter = Splitter(directory)
        scores = " | ".join(map(str, compute_scores(splitter, gold_sets).values()))
        print(f"| {name} | {sentence_count} | {scores} |", flush=True)
        return splitter

    def evaluate_with_examples(name: str, examples: list[Example]) -> Splitter:
        return evaluate_with_targets(name, build_hard_targets(examples, encoder, rng), len(examples))

    evaluate_with_examples("templates", sources.load_template_examples(data_directory)[:SAMPLE_SIZE])
    evaluate_with_examples("+ ConceptNet", sources.load_conceptnet_examples(data_directory)[:SAMPLE_SIZE])
    splitter = evaluate_with_examples("+ gold trees", sources.load_treebank_examples(data_directory)[:SAMPLE_SIZE])
    agreements = list(iter_parser_agreements(data_directory, splitter))
    evaluate_with_examples("+ parser agreement", agreements)
    evaluate_with_examples("+ bootstrapped", generate_bootstrap_examples(agreements[:_BOOTSTRAP_SAMPLE_SIZE]))
    labelled = sources.load_model_labelled_examples(data_directory)[sources.HELD_OUT_COUNT :]
    evaluate_with_examples("+ model-labelled", labelled[:SAMPLE_SIZE])
    soft_targets = rng.sample(load_soft_targets(data_directory, work_directory, encoder), 4 * SAMPLE_SIZE)
    evaluate_with_targets("+ teacher outputs", soft_targets, len(soft_targets))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
