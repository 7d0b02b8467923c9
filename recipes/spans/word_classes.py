"""A linear probe on the student's hidden states that predicts word classes, trained on UD English-EWT."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import conllu
import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from recipes.splitter.trees import read_ewt_trees
from sentwise.batching import bucket_by_length
from sentwise.facts import channels
from sentwise.facts.pointer import BUNDLED_SPLITTER_DIRECTORY
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, WORD_PATTERN, WordEncoder

_PENN_TAGS_BY_CLASS = {
    channels.NOUN: "NN NNS NNP NNPS CD FW ADD",
    channels.ADJECTIVE: "JJ JJR JJS",
    channels.ADVERB: "RB RBR RBS",
    channels.BARE_VERB: "VB",
    channels.PARTICIPLE: "VBN VBG",
    channels.FINITE_VERB: "VBD VBZ VBP MD",
}
_CLASS_BY_PENN_TAG = {tag: word_class for word_class, tags in _PENN_TAGS_BY_CLASS.items() for tag in tags.split()}
_TRAIN_PERCENT = 95
_BATCH_WORDS = 4096
_L2_PENALTY = 1e-5


class _TaggedSentence(NamedTuple):
    words: list[str]
    word_classes: list[int]


def _tag_sentence(tree: conllu.TokenList) -> _TaggedSentence:
    """Tokenize `tree` with `WORD_PATTERN`, and give each word the class of its token."""
    root_id = next(token["id"] for token in tree if token["deprel"] == "root")
    words = []
    word_classes = []
    for token in tree:
        word_class = _CLASS_BY_PENN_TAG.get(token["xpos"], channels.OTHER)
        is_root_auxiliary = token["head"] == root_id and token["deprel"].startswith(("aux", "cop"))
        if word_class == channels.FINITE_VERB and (token["id"] == root_id or is_root_auxiliary):
            word_class = channels.MAIN_VERB
        token_words = WORD_PATTERN.findall(token["form"])
        words += token_words
        word_classes += [word_class] * len(token_words)
    return _TaggedSentence(words, word_classes)


def load_tagged_sentences(data_directory: Path) -> tuple[list[_TaggedSentence], list[_TaggedSentence]]:
    """Return the training sentences and the held-out sentences, with the class of each word."""
    sentences = list(map(_tag_sentence, read_ewt_trees(data_directory)))
    train_count = len(sentences) * _TRAIN_PERCENT // 100
    return sentences[:train_count], sentences[train_count:]


@torch.no_grad()
def _compute_states_and_labels(
    network: RecurrentNetwork, encoder: WordEncoder, sentences: Sequence[_TaggedSentence]
) -> tuple[Tensor, Tensor]:
    """Return the hidden state and the class of each word of `sentences`."""
    states = []
    labels = []
    for batch in bucket_by_length((len(sentence.words) for sentence in sentences), _BATCH_WORDS):
        embedding_ids = encoder.encode([sentences[index].words for index in batch])[..., :EMBEDDING_COLUMN_COUNT]
        states.append(network.encode(torch.tensor(embedding_ids)).flatten(0, 1))
        labels += [sentences[index].word_classes for index in batch]
    return torch.cat(states), torch.tensor(np.concatenate(labels))


def add_word_class_head(network: RecurrentNetwork, data_directory: Path) -> float:
    """Train the probe and append it to `network.head`. Return its accuracy in percent on the last 5% of sentences."""
    network.eval()
    encoder = WordEncoder(Tokenizer.from_file(str(BUNDLED_SPLITTER_DIRECTORY / "tokenizer.json")))
    train_sentences, test_sentences = load_tagged_sentences(data_directory)
    train_states, train_labels = _compute_states_and_labels(network, encoder, train_sentences)
    test_states, test_labels = _compute_states_and_labels(network, encoder, test_sentences)
    torch.manual_seed(0)
    probe = nn.Linear(train_states.shape[1], channels.WORD_CLASS_COUNT)
    optimizer = torch.optim.LBFGS(probe.parameters(), max_iter=120, line_search_fn="strong_wolfe")

    def compute_loss_and_gradients() -> Tensor:
        optimizer.zero_grad()
        loss = (
            nn.functional.cross_entropy(probe(train_states), train_labels) + _L2_PENALTY * probe.weight.square().sum()
        )
        loss.backward()
        return loss

    optimizer.step(compute_loss_and_gradients)
    head = network.head
    head.weight.data = torch.cat([head.weight, probe.weight])
    head.bias.data = torch.cat([head.bias, probe.bias])
    head.out_features = len(head.bias)
    return 100 * float((probe(test_states).argmax(1) == test_labels).float().mean())
