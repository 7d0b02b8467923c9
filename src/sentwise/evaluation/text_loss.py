"""Language-modelling loss on held-out texts, which measures forgetting."""

from collections.abc import Sequence

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from sentwise.lm.loading import autocast_bfloat16
from sentwise.lm.training.packing import TokenRow, compute_token_losses, pack_sequences


def compute_text_losses(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], *, max_tokens: int
) -> list[float]:
    """Return the mean loss of `model`, in nats per token, on the first `max_tokens` tokens of each of `texts`.

    A text with fewer than two tokens has no prediction, and is omitted.
    """
    encoded_texts = tokenizer(list(texts), verbose=False)["input_ids"]
    rows = [TokenRow(token_ids[:max_tokens]) for token_ids in encoded_texts if len(token_ids) > 1]
    with autocast_bfloat16(model.device):
        return [float(compute_token_losses(model, [pack]).mean()) for pack in pack_sequences(rows, 0)]
