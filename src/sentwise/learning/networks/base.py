"""The base class of networks that output a vector of scores for each word."""

from torch import Tensor, nn


class WordNetwork(nn.Module):
    """An encoder followed by a linear head.

    Attributes:
        head: The projection from hidden states to output channels.
        window: The maximum sequence length, in words.
        default_learning_rate: The fine-tuning learning rate to use when none is configured.
    """

    head: nn.Linear
    window: int
    default_learning_rate: float

    def encode(self, words: Tensor) -> Tensor:
        """Return hidden states [batch, word, hidden] for the embedding IDs `words` [batch, word, column]."""
        raise NotImplementedError

    def forward(self, words: Tensor) -> Tensor:
        return self.head(self.encode(words)).float()
