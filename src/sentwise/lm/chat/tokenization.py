"""Tokenization of chats for supervised fine-tuning on the assistant turns."""

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from sentwise.lm.chat.messages import Chat, Message, normalize_chat
from sentwise.lm.chat.templates import render_chat

# The label that torch's cross-entropy ignores.
IGNORE_INDEX = -100


def tokenize_chat(tokenizer: PreTrainedTokenizerBase, chat: Chat | Sequence[Message]) -> dict[str, list[int]]:
    """Return the `input_ids` of `chat`, and `labels` that are `IGNORE_INDEX` outside the assistant turns.

    Raise `SentwiseError` if the chat template of `tokenizer` cannot render or label the chat correctly.
    """
    text, spans = render_chat(tokenizer, chat if isinstance(chat, Chat) else normalize_chat(chat))
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    labels = [
        token_id if any(start < span_end and end > span_start for span_start, span_end in spans) else IGNORE_INDEX
        for token_id, (start, end) in zip(encoding["input_ids"], encoding["offset_mapping"], strict=True)
    ]
    return {"input_ids": encoding["input_ids"], "labels": labels}
