"""Infinite streams of tokenized training rows. Rows come in groups, which the mixture adds to packs consecutively."""

import random
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from transformers import PreTrainedTokenizerBase

from sentwise.errors import SentwiseError
from sentwise.lm.chat.prompts import tokenize_turn
from sentwise.lm.chat.reasoning import strip_reasoning
from sentwise.lm.chat.system_message import adapt_system_message
from sentwise.lm.chat.tokenization import IGNORE_INDEX, tokenize_chat
from sentwise.lm.training.packing import TokenRow

type RowGroups = Iterator[Sequence[TokenRow]]


def iter_chat_rows(tokenizer: PreTrainedTokenizerBase, messages: Sequence[dict[str, Any]]) -> Iterator[TokenRow]:
    """Yield one row per assistant turn of `messages`, with the loss on that turn only."""
    if all(map(_is_plain_message, messages)):
        for index, message in enumerate(messages):
            if index > 0 and message["role"] == "assistant":
                prompt_ids, completion_ids = tokenize_turn(tokenizer, messages[:index], message["content"])
                yield TokenRow(prompt_ids + completion_ids, len(prompt_ids))
        return
    encoded = tokenize_chat(tokenizer, adapt_system_message(tokenizer, messages))
    has_label = [False, *(label != IGNORE_INDEX for label in encoded["labels"][1:]), False]
    boundaries = [position for position in range(1, len(has_label)) if has_label[position] != has_label[position - 1]]
    for start, end in batched(boundaries, 2, strict=True):
        yield TokenRow(encoded["input_ids"][:end], start)


def _is_plain_message(message: dict[str, Any]) -> bool:
    """Return whether `message` is only text, with no tool call, weight or reasoning."""
    return (
        message.keys() == {"role", "content"}
        and message["role"] in ("system", "user", "assistant")
        and isinstance(message["content"], str)
        and strip_reasoning(message["content"]) == message["content"]
    )


def iter_text_groups(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[tuple[str, str]], rng: random.Random, *, window_tokens: int
) -> RowGroups:
    """Yield windows of `window_tokens` tokens from the (topic, text) pairs in `texts`, each prefixed by its topic.

    The window boundaries get a new random shift in each epoch.
    """
    encoded_texts = [
        (tokenizer.encode(f"{topic}\n"), tokenizer.encode(text, add_special_tokens=False, verbose=False))
        for topic, text in texts
    ]
    while True:
        rows = []
        for topic_ids, text_ids in encoded_texts:
            shift = rng.randrange(window_tokens) if len(text_ids) > window_tokens else 0
            for start in range(-shift, len(text_ids), window_tokens):
                if window := text_ids[max(start, 0) : start + window_tokens]:
                    rows.append(TokenRow(topic_ids + window, len(topic_ids)))
        if not rows:
            raise SentwiseError(f"no text to train on: all {len(texts)} texts are empty")
        yield from ([row] for row in rng.sample(rows, len(rows)))


def cycle_shuffled_rows(rows: Sequence[TokenRow], rng: random.Random, *, group_size: int = 1) -> RowGroups:
    """Yield `rows` in groups of up to `group_size`, indefinitely, reshuffled in each epoch."""
    while True:
        yield from batched(rng.sample(rows, len(rows)), group_size, strict=False)
