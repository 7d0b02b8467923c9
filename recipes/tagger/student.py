"""The student: the bundled LSTM, initialized from BERT's token embeddings."""

import json

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn

from recipes.splitter.distil import compute_state_errors
from recipes.splitter.student import EMBEDDING_SIZE, load_pretrained_embeddings, use_projected_embeddings
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.segmenter.tagger import LABEL_COUNT, compute_label_loss, fit_tagger
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, FIRST_PIECE_ID

PIECE_COUNT = 20_000
HIDDEN_SIZE = 158
LAYER_COUNT = 3
STEPS = 12_000
BATCH_SIZE = 32
LEARNING_RATE = 3e-3
_LSTM_DROPOUT = 0.05
_TRAINABLE_PIECE_COUNT = 4000
_STATE_LOSS_WEIGHT = 0.04
# BERT's token IDs are ordered by frequency, so this constant divided by a piece's rank is a Zipf prior on its count.
_ZIPF_PRIOR_SCALE = 100_000


def prune_vocabulary(words: list[str]) -> tuple[Tensor, Tokenizer]:
    """Return BERT's embeddings and tokenizer, pruned to single characters and the pieces most frequent in `words`.

    A rarer word is tokenized into several of the remaining pieces.
    """
    embeddings, encoder = load_pretrained_embeddings()
    piece_columns = encoder.encode([words])[0, :, 1:EMBEDDING_COLUMN_COUNT]
    counts = np.bincount(piece_columns.ravel(), minlength=FIRST_PIECE_ID + len(embeddings))
    tokenizer_config = json.loads(encoder.tokenizer.to_str())
    token_ids = tokenizer_config["model"]["vocab"]

    def get_sort_key(piece: str) -> tuple[bool, float]:
        is_required = piece == "[UNK]" or len(piece.removeprefix("##")) == 1
        smoothed_count = counts[FIRST_PIECE_ID + token_ids[piece]] + _ZIPF_PRIOR_SCALE / (token_ids[piece] + 1)
        return not is_required, -smoothed_count

    eligible_pieces = (piece for piece in token_ids if piece.isascii() and "[unused" not in piece)
    retained_pieces = sorted(eligible_pieces, key=get_sort_key)[:PIECE_COUNT]
    tokenizer_config["model"]["vocab"] = {piece: token_id for token_id, piece in enumerate(retained_pieces)}
    tokenizer_config |= {"added_tokens": [], "post_processor": None}
    retained_embeddings = embeddings[[token_ids[piece] for piece in retained_pieces]]
    return retained_embeddings, Tokenizer.from_str(json.dumps(tokenizer_config))


def _compute_distillation_loss(scores: Tensor, targets: Tensor) -> Tensor:
    state_loss = compute_state_errors(scores[..., LABEL_COUNT:], targets[..., LABEL_COUNT:]).mean()
    return compute_label_loss(scores[..., :LABEL_COUNT], targets[..., :LABEL_COUNT]) + _STATE_LOSS_WEIGHT * state_loss


def train_student(embeddings: Tensor, words: NDArray[np.int32], targets: NDArray[np.float16]) -> RecurrentNetwork:
    """Train the student, and return it with only the label channels in its head.

    Args:
        embeddings: The pretrained embedding of each piece.
        words: Embedding IDs, as [word, column].
        targets: Each word's label probabilities, followed by the teacher's projected state, or zeros if there is none.
    """
    torch.manual_seed(0)
    vocabulary_size = FIRST_PIECE_ID + len(embeddings)
    counts = np.bincount(words[words > 0], minlength=vocabulary_size)
    network = RecurrentNetwork(
        vocabulary_size=vocabulary_size,
        embedding_size=EMBEDDING_SIZE,
        hidden_size=HIDDEN_SIZE,
        layer_count=LAYER_COUNT,
        channel_count=targets.shape[1],
    )
    network.lstm.dropout = _LSTM_DROPOUT
    frequent_ids = torch.tensor((-counts).argsort()[:_TRAINABLE_PIECE_COUNT])
    with use_projected_embeddings(network, embeddings, frequent_ids):
        fit_tagger(
            network,
            words,
            targets,
            steps=STEPS,
            batch_size=BATCH_SIZE,
            learning_rate=LEARNING_RATE,
            seed=0,
            compute_loss=_compute_distillation_loss,
        )
    label_head = nn.Linear(2 * HIDDEN_SIZE, LABEL_COUNT)
    label_head.load_state_dict({name: value[:LABEL_COUNT] for name, value in network.head.state_dict().items()})
    network.head = label_head
    return network
