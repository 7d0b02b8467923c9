"""The bidirectional LSTM architecture of the bundled models."""

from torch import Tensor, nn

from sentwise.learning.networks.base import WordNetwork

# Embeddings are clamped to this absolute value, which fixes their int8 scale in the ONNX graph.
EMBEDDING_RANGE = 2.0
_DROPOUT = 0.1


class RecurrentNetwork(WordNetwork):
    """A bidirectional LSTM over the summed embeddings of each word's shape and subword pieces.

    Args:
        vocabulary_size: The number of rows in the embedding table. Row 0 is padding.
        embedding_size: The embedding dimension.
        hidden_size: The hidden size of each LSTM direction.
        layer_count: The number of LSTM layers.
        channel_count: The number of output scores for each word.
    """

    window = 512
    default_learning_rate = 5e-4

    def __init__(
        self, *, vocabulary_size: int, embedding_size: int, hidden_size: int, layer_count: int, channel_count: int
    ) -> None:
        super().__init__()
        self.table: nn.Module = nn.EmbeddingBag(vocabulary_size, embedding_size, mode="sum", padding_idx=0)
        self.lstm = nn.LSTM(embedding_size, hidden_size, layer_count, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.head = nn.Linear(2 * hidden_size, channel_count)

    def encode(self, words: Tensor) -> Tensor:
        embeddings = self.table(words.flatten(0, 1)).unflatten(0, words.shape[:2])
        hidden_states, _ = self.lstm(self.dropout(embeddings.clamp(-EMBEDDING_RANGE, EMBEDDING_RANGE)))
        return hidden_states
