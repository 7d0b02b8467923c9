"""Distil the bundled splitter into its draft network: python -m recipes.splitter.draft DATA

Half of GenericsKB is held out, to measure how often the two networks agree.
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.data import (
    configure_logging,
    extract_prose_sentences,
    load_development_keys,
    load_training_texts,
    normalize_sentence,
)
from recipes.splitter import sources
from sentwise.batching import bucket_by_length
from sentwise.facts.channels import MASKED_LOGIT
from sentwise.facts.examples import Example
from sentwise.facts.pointer import (
    BUNDLED_SPLITTER_DIRECTORY,
    DRAFT_SUBDIRECTORY,
    MAX_DRAFT_WORDS,
    MIN_DRAFT_PROBABILITY,
    TAIL_CHANNEL,
    compute_tail_probabilities,
)
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.networks.recurrent_onnx import export_recurrent, import_recurrent
from sentwise.learning.networks.serialization import load_word_encoder
from sentwise.lm.training.loop import train_model
from sentwise.neural.runtime import ONNX_FILE_NAME, FloatArray, WordScorer
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WORD_PATTERN, EncodedWords, compute_tail_mask

# The ONNX export adds two units to each size.
EMBEDDING_SIZE = 46
HIDDEN_SIZE = 46
LAYER_COUNT = 2
EPOCHS = 2
LEARNING_RATE = 8e-3
# The number of augmented sentences that are sampled from each source.
SAMPLE_SIZES = {"genericskb": 70_000, "openbookqa": 40_000, "conceptnet": 20_000, "templates": 20_000, "prose": 30_000}
_PROSE_CORPORA = ("wikipedia", "dolly", "ewt")
_BATCH_WORDS = 768
# The most frequent words are function words, which augmentation does not replace.
_FUNCTION_WORD_COUNT = 100
_REPLACEMENT_PROBABILITIES = (0.1, 0.3, 0.6)
_DELETION_PROBABILITY = 0.04
_SUFFIX_LENGTH = 2
_EVALUATION_SENTENCE_COUNT = 10_000


class WordReplacer:
    """Replaces content words with random words of `texts` that have the same suffix, and often the same word class."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = Counter(word for text in texts for word in text.split() if word.isalpha() and word.islower())
        ranked_words = [word for word, _ in counts.most_common()]
        self._function_words = set(ranked_words[:_FUNCTION_WORD_COUNT])
        self._words_by_suffix = defaultdict(list)
        for word in ranked_words[_FUNCTION_WORD_COUNT:]:
            self._words_by_suffix[word[-_SUFFIX_LENGTH:]].append(word)

    def augment_sentence(self, sentence: str, rng: random.Random) -> str:
        """Return `sentence` with random words replaced or deleted, and with a random casing and final period."""
        replacement_probability = rng.choice(_REPLACEMENT_PROBABILITIES)
        words = [
            self._replace_word(word, rng) if rng.random() < replacement_probability else word
            for word in WORD_PATTERN.findall(sentence)
            if rng.random() > _DELETION_PROBABILITY
        ]
        text = "".join(words).strip() or sentence
        if rng.getrandbits(1):
            text = text[0].upper() + text[1:] + ("." if text[-1].isalnum() else "")
        return sources.augment_style(Example(text, 0), rng).sentence

    def _replace_word(self, word_with_space: str, rng: random.Random) -> str:
        word = word_with_space.lstrip()
        candidates = self._words_by_suffix.get(word[-_SUFFIX_LENGTH:])
        if not candidates or word.lower() in self._function_words:
            return word_with_space
        replacement = rng.choice(candidates)
        return word_with_space.replace(word, replacement.title() if word.istitle() else replacement)


def split_generics(data_directory: Path) -> tuple[list[str], list[str]]:
    """Return the training half and the held-out half of GenericsKB."""
    sentences = load_training_texts(data_directory)["genericskb"]
    return sentences[::2], sentences[1::2]


def sample_training_sentences(data_directory: Path) -> list[str]:
    """Return augmented short sentences from each source of `SAMPLE_SIZES`, without development sentences."""
    corpora = load_training_texts(data_directory)
    prose_texts = [text for name in _PROSE_CORPORA for text in corpora[name]]
    training_generics, held_out_generics = split_generics(data_directory)
    sentences_by_source = {
        "genericskb": training_generics,
        "openbookqa": corpora["openbookqa"],
        "conceptnet": [example.sentence for example in sources.load_conceptnet_examples(data_directory)],
        "templates": [example.sentence for example in sources.load_template_examples(data_directory)],
        "prose": extract_prose_sentences(prose_texts),
    }
    excluded_keys = {*load_development_keys(data_directory), *map(normalize_sentence, held_out_generics)}
    replacer = WordReplacer(prose_texts + training_generics)
    rng = random.Random(0)
    sample = []
    for source, sentences in sentences_by_source.items():
        candidates = [
            sentence.strip()
            for sentence in sentences
            if 1 < len(sentence.split()) < MAX_DRAFT_WORDS and normalize_sentence(sentence) not in excluded_keys
        ]
        # Longer sentences are harder, so they are sampled more often.
        texts = rng.choices(candidates, [len(sentence.split()) for sentence in candidates], k=SAMPLE_SIZES[source])
        sample += [replacer.augment_sentence(text, rng) for text in texts]
    return sample


def iter_encoded_batches(sentences: Sequence[str]) -> Iterator[EncodedWords]:
    """Yield equal-length batches of those `sentences` that have at most `MAX_DRAFT_WORDS` words."""
    encoder = load_word_encoder(BUNDLED_SPLITTER_DIRECTORY)
    shuffled = random.Random(0).sample(sentences, len(sentences))
    word_lists = [words for words in map(WORD_PATTERN.findall, shuffled) if len(words) <= MAX_DRAFT_WORDS]
    for batch in bucket_by_length(map(len, word_lists), _BATCH_WORDS):
        yield encoder.encode([word_lists[index] for index in batch])


def predict_probabilities(model_directory: Path, batches: Sequence[EncodedWords]) -> list[FloatArray]:
    """Return the tail probabilities of the network in `model_directory` for each of `batches`."""
    scorer = WordScorer(model_directory, "cpu")
    return [compute_tail_probabilities(scorer(batch), compute_tail_mask(batch)) for batch in batches]


def _collate_batch(batch: tuple[EncodedWords, FloatArray]) -> list[Tensor]:
    encoded_words, probabilities = batch
    arrays = (encoded_words[..., :EMBEDDING_COLUMN_COUNT], compute_tail_mask(encoded_words), probabilities)
    return list(map(torch.tensor, arrays))


def _compute_loss(network: nn.Module, batch: list[Tensor]) -> Tensor:
    words, tail_mask, probabilities = batch
    return functional.cross_entropy(
        network(words)[..., TAIL_CHANNEL].masked_fill(~tail_mask, MASKED_LOGIT), probabilities
    )


def train_draft(labelled_batches: Sequence[tuple[EncodedWords, FloatArray]]) -> RecurrentNetwork:
    """Train a draft network on `labelled_batches`, over a learned projection of the splitter's frozen embeddings."""
    torch.manual_seed(0)
    teacher = import_recurrent(BUNDLED_SPLITTER_DIRECTORY / ONNX_FILE_NAME).requires_grad_(False)
    network = RecurrentNetwork(
        vocabulary_size=len(teacher.table.weight),
        embedding_size=EMBEDDING_SIZE,
        hidden_size=HIDDEN_SIZE,
        layer_count=LAYER_COUNT,
        channel_count=1,
    )
    table = network.table
    projection = nn.Linear(teacher.lstm.input_size, EMBEDDING_SIZE, bias=False)
    # The projection starts as the directions to which the splitter's first layer is most sensitive.
    input_weights = torch.cat([teacher.lstm.weight_ih_l0, teacher.lstm.weight_ih_l0_reverse])
    projection.weight.data = torch.linalg.svd(input_weights, full_matrices=False).Vh[:EMBEDDING_SIZE].contiguous()
    network.table = nn.Sequential(teacher.table, projection)
    network.dropout.p = 0.0
    rng = random.Random(0)
    batches = [batch for _ in range(EPOCHS) for batch in rng.sample(labelled_batches, len(labelled_batches))]
    train_model(network, batches, _collate_batch, _compute_loss, learning_rate=LEARNING_RATE, seed=0, device="cpu")
    table.weight.data = projection(teacher.table.weight).detach()
    network.table = table
    return network


def print_agreement(name: str, sentences: Sequence[str]) -> None:
    """Print how many of the short `sentences` the draft network decides, and how many of those unlike the splitter."""
    batches = list(iter_encoded_batches(random.Random(0).sample(sentences, _EVALUATION_SENTENCE_COUNT)))
    drafts = predict_probabilities(BUNDLED_SPLITTER_DIRECTORY / DRAFT_SUBDIRECTORY, batches)
    references = predict_probabilities(BUNDLED_SPLITTER_DIRECTORY, batches)
    is_accepted = np.concatenate([draft.max(1) >= MIN_DRAFT_PROBABILITY for draft in drafts])
    is_different = np.concatenate(
        [draft.argmax(1) != reference.argmax(1) for draft, reference in zip(drafts, references, strict=True)]
    )
    print(
        f"{name}: the draft decides {is_accepted.sum():,} of {len(is_accepted):,} short sentences, "
        f"and differs from the splitter on {is_different[is_accepted].sum()}"
    )


def main(data_directory: Path) -> None:
    """Train the draft network, write it into the package, and print its agreement with the splitter."""
    batches = list(iter_encoded_batches(sample_training_sentences(data_directory)))
    network = train_draft(list(zip(batches, predict_probabilities(BUNDLED_SPLITTER_DIRECTORY, batches), strict=True)))
    draft_directory = BUNDLED_SPLITTER_DIRECTORY / DRAFT_SUBDIRECTORY
    draft_directory.mkdir(exist_ok=True)
    export_recurrent(network, draft_directory / ONNX_FILE_NAME)
    training_generics, held_out_generics = split_generics(data_directory)
    print_agreement("GenericsKB, training half", training_generics)
    print_agreement("GenericsKB, held-out half", held_out_generics)


if __name__ == "__main__":
    configure_logging()
    main(*map(Path, sys.argv[1:]))
