"""A pretrained transformer encoder adapted to word-level input."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from sentwise.learning.networks.base import WordNetwork
from sentwise.neural.words import FIRST_PIECE_ID

_MAX_WINDOW = 256
_DEFAULT_POSITION_COUNT = 512
# Two positions hold the special tokens, and RoBERTa offsets its position IDs by two.
_RESERVED_POSITION_COUNT = 4


class TransformerNetwork(WordNetwork):
    """An encoder with one input vector per word: the scaled sum of its piece embeddings plus a shape embedding.

    Args:
        encoder: A BERT-style model. Its input embeddings are frozen.
        cls_token_id: The special token that is prepended to each sequence.
        sep_token_id: The special token that is appended to each sequence.
        channel_count: The number of output scores for each word.
    """

    default_learning_rate = 6e-5

    def __init__(self, encoder: PreTrainedModel, *, cls_token_id: int, sep_token_id: int, channel_count: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.pieces: nn.Embedding = encoder.get_input_embeddings().requires_grad_(False)  # type: ignore[assignment]
        position_count = getattr(encoder.config, "max_position_embeddings", _DEFAULT_POSITION_COUNT)
        self.window = min(_MAX_WINDOW, position_count - _RESERVED_POSITION_COUNT)
        self.shapes = nn.Embedding(FIRST_PIECE_ID, self.pieces.embedding_dim)
        nn.init.zeros_(self.shapes.weight)
        self.head = nn.Linear(encoder.config.hidden_size, channel_count)
        self.cls_token_id = cls_token_id
        self.sep_token_id = sep_token_id

    def encode(self, words: Tensor) -> Tensor:
        piece_mask = (words[..., 1:, None] > 0).to(self.shapes.weight.dtype)
        piece_embeddings = self.pieces((words[..., 1:] - FIRST_PIECE_ID).clamp(min=0))
        pooled_pieces = (piece_embeddings * piece_mask).sum(2) / piece_mask.sum(2).clamp(min=1).sqrt()
        word_embeddings = pooled_pieces + self.shapes(words[..., 0])
        cls_embedding = self.pieces(torch.full_like(words[:, :1, 0], self.cls_token_id))
        sep_embedding = self.pieces(torch.full_like(words[:, :1, 0], self.sep_token_id))
        input_embeddings = torch.cat([cls_embedding, word_embeddings, sep_embedding], 1)
        return self.encoder(inputs_embeds=input_embeddings).last_hidden_state[:, 1:-1]
