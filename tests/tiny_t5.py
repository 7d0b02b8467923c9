"""A tiny random T5, which trains far faster than a pretrained one because its vocabulary is small."""

import re

import torch
from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

SIZES = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_heads": 4, "num_layers": 1}


def save_tiny_t5(directory, text):
    """Save a model with one token for each word in `text` in `directory`, and return that path as a string."""
    words = sorted(set(re.findall(r"\w+", text)))
    pieces = ["<pad>", "</s>", "<unk>", "▁", ".", *(f"▁{word}" for word in words)]
    sentinels = [f"<extra_id_{index}>" for index in reversed(range(100))]
    tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces + sentinels])
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, dropout_rate=0.0, **SIZES)
    torch.manual_seed(0)
    T5ForConditionalGeneration(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)
