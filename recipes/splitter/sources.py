"""The splitter's training examples: one loader for each source, and two augmentations."""

import random
import re
from collections.abc import Iterable
from pathlib import Path
from string import ascii_lowercase

from recipes.data import load_atomic_triples, load_development_keys, normalize_sentence, read_jsonl
from recipes.splitter.labels import load_labelled_sentences
from recipes.splitter.trees import iter_tree_examples, read_ewt_trees
from sentwise.facts.examples import Example, parse_surface_text
from sentwise.learning.graphs.verbalize import verbalize_triples

HELD_OUT_COUNT = 500
_ADVERBS = "often usually sometimes also always generally normally typically commonly rarely mostly".split()
# The three most frequent adverbs are three times as likely to be sampled.
_WEIGHTED_ADVERBS = _ADVERBS + _ADVERBS[:3] * 2
_ADVERB = f"(?:{'|'.join(_ADVERBS)})"
_ACTIVE_VERB = re.compile(r"(?!an? |the )[a-z]+ (?:(?:in|on|at|for|by|from|with|of|near) )?(?=\w)")
_PASSIVE_VERB = re.compile(
    r"(?:\w{2,}ed|found|kept|made|seen|worn|sold|grown|eaten) (?:in|on|at|for|by|from|with|of|as) (?=\w)"
)
_MODAL_AND_VERB = re.compile(r"\b(?:can|may|will|would) (?!not |\w+ly |also )(\w+ (?:(?:in|on|at|for|with|to) )?)$")
_PLURAL_SUBJECT_AND_VERB = re.compile(
    r"((?:\w+ )?\w+s )(?!are\b|were\b|can\b|may\b|will\b)[a-z]+(?<!ly)(?: (?:in|on|from|with))?"
)
# The first letters of the Greek, Hebrew, Georgian, Armenian and Thai alphabets.
_ALPHABET_STARTS = "αאაաก"
_TRANSLITERATED_SENTENCE_COUNT = 1500
_MAX_FOREIGN_SENTENCE_LENGTH = 300
_LOWERCASE_PROBABILITY = 0.06
_TOGGLE_PERIOD_PROBABILITY = 0.12


def prepare_examples(data_directory: Path, examples: Iterable[Example | None]) -> list[Example]:
    """Return `examples` in a fixed random order, with normalized tail starts and without development sentences."""
    development_keys = load_development_keys(data_directory)
    prepared = [
        _normalize_modal_split(_normalize_adverb_split(example))
        for example in examples
        if example and normalize_sentence(example.sentence) not in development_keys
    ]
    return random.Random(0).sample(prepared, len(prepared))


def _normalize_adverb_split(example: Example) -> Example:
    """Move a verb that follows an adverb to the prefix. ConceptNet's surface texts have it in the tail."""
    if re.search(rf" {_ADVERB}$", example.prefix):
        is_passive = re.search(r"\b(?:is|are|was|were|be) \w+$", example.prefix)
        if verb_match := (_PASSIVE_VERB if is_passive else _ACTIVE_VERB).match(example.tail):
            return example._replace(tail_start=example.tail_start + verb_match.end())
    return example


def _normalize_modal_split(example: Example) -> Example:
    """Start the tail at the verb that follows a modal, or after that verb if it is "be" or "have"."""
    if verb_match := _MODAL_AND_VERB.search(example.sentence[: example.tail_start]):
        if not re.match(r"(?:be|have) ", verb_match[1]):
            return example._replace(tail_start=verb_match.start(1))
    elif re.search(r"\b(?:can|may|will|would)$", example.prefix) and (
        light_verb_match := re.match(r"(?:be|have) (?=\w)", example.tail)
    ):
        return example._replace(tail_start=example.tail_start + light_verb_match.end())
    return example


def load_model_labelled_examples(data_directory: Path) -> list[Example]:
    """Return the sentences of labels.tsv. The first `HELD_OUT_COUNT` are never used for training."""
    return prepare_examples(data_directory, load_labelled_sentences(data_directory))


def load_conceptnet_examples(data_directory: Path) -> list[Example]:
    """Return ConceptNet's surface texts."""
    rows = read_jsonl(data_directory / "corpora/conceptnet/surface.jsonl.gz")
    return prepare_examples(data_directory, (parse_surface_text(row["surface"]) for row in rows))


def load_template_examples(data_directory: Path, seed: int = 0) -> list[Example]:
    """Return ATOMIC 2020's training sample, verbalized with bundled templates that are sampled with `seed`."""
    triples = load_atomic_triples(data_directory, "train_sample.tsv.gz")
    return prepare_examples(data_directory, verbalize_triples(triples, seed=seed))


def load_treebank_examples(data_directory: Path) -> list[Example]:
    """Return the sentences of UD English-EWT, labelled by rules on their gold trees."""
    return prepare_examples(data_directory, iter_tree_examples(read_ewt_trees(data_directory)))


def load_foreign_examples(data_directory: Path) -> list[Example]:
    """Return non-English sentences, labelled as having no fact."""
    directory = data_directory / "boundaries"
    paths = [directory / f"ud_{name}/dev.jsonl" for name in ("de_gsd", "fr_gsd", "es_gsd", "ru_gsd", "ja_gsd")]
    paths += sorted(directory.glob("multilegalsbd/[ip]t_Constitution.jsonl"))
    paths += sorted(directory.glob("multilegalsbd/pt_Cr*"))
    sentences = [sentence.strip() for path in paths for row in read_jsonl(path) for sentence in row["sentences"]]
    # Cover more scripts by mapping Latin letters to other alphabets.
    for index, first_letter in enumerate(_ALPHABET_STARTS):
        table = {ord(letter): ord(first_letter) + offset for offset, letter in enumerate(ascii_lowercase)}
        sample = sentences[index : _TRANSLITERATED_SENTENCE_COUNT : len(_ALPHABET_STARTS)]
        sentences += [sentence.lower().translate(table).capitalize() for sentence in sample]
    examples = (Example(sentence, 0, ()) for sentence in sentences if len(sentence) < _MAX_FOREIGN_SENTENCE_LENGTH)
    return prepare_examples(data_directory, examples)


def augment_with_adverbs(examples: Iterable[Example], rng: random.Random) -> list[Example]:
    """Return the `examples` of the form "Owls eat | mice", with a random adverb inserted before the verb."""
    augmented = []
    for example in examples:
        match = _PLURAL_SUBJECT_AND_VERB.fullmatch(example.prefix)
        if match and not re.search(rf"\b(?:is|was|has|{_ADVERB})\b", example.prefix):
            adverb = rng.choice(_WEIGHTED_ADVERBS) + " "
            sentence = match[1] + adverb + example.sentence[match.end(1) :]
            augmented.append(Example(sentence, example.tail_start + len(adverb)))
    return augmented


def augment_style(example: Example, rng: random.Random) -> Example:
    """Randomly lower-case `example` and toggle its final period, so that neither predicts whether it has a fact."""
    sentence = example.sentence
    if rng.random() < _LOWERCASE_PROBABILITY and len(sentence.lower()) == len(sentence):
        sentence = sentence.lower()
    if rng.random() < _TOGGLE_PERIOD_PROBABILITY:
        if re.search(r"\w\.$", sentence) and all(end < len(sentence) for _, end in example.spans or ()):
            sentence = sentence[:-1]
        elif sentence[-1].isalnum():
            sentence += "."
    return example._replace(sentence=sentence)
