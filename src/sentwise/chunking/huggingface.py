"""Token counting for Hugging Face tokenizers, per word where the tokenizer's config proves that to be exact.

Most tokenizers pre-tokenize a text into words, and no token crosses a word boundary. A text's token count is then the
sum of its words' counts. Any other tokenizer encodes each text in full.
"""

import json
import re
import string
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from sentwise.chunking.span_index import WordwiseCounter
from sentwise.chunking.token_cache import CachedTokenCounter
from sentwise.chunking.tokie_counter import load_tokie_counter

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# The characters that end a word. An apostrophe may join a contraction, and an underscore may count as a letter.
BOUNDARY_PUNCTUATION = string.punctuation.replace("'", "").replace("_", "") + "\n"

_SURROGATE = re.compile("[\ud800-\udfff]")
_PER_CHARACTER_NORMALIZERS = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "StripAccents"}
# The pre-tokenizer patterns of Llama 3 and Qwen.
_KNOWN_SPLIT_PATTERNS = [
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    for digits in (r"\p{N}{1,3}", r"\p{N}")
]


def build_huggingface_counter(tokenizer: Tokenizer) -> Callable[[str], int]:
    """Return a function that counts a text's tokens with `tokenizer`, excluding special tokens that a model adds."""
    serialized_tokenizer = tokenizer.to_str()
    config = json.loads(serialized_tokenizer)
    count_exactly = partial(_count_tokens, tokenizer)
    boundaries = infer_word_boundaries(config)
    if boundaries is None:
        return count_exactly
    added_tokens = config["added_tokens"]
    if counter := load_tokie_counter(serialized_tokenizer, count_exactly):
        # In tokie, an added token does not absorb the whitespace before it.
        unsupported_tokens = [token["content"] for token in added_tokens if token["lstrip"]]
    else:
        counter = CachedTokenCounter(partial(_count_word_tokens, tokenizer), *boundaries)
        # An added token such as [SEP] is matched before pre-tokenization, so it may contain a word boundary.
        unsupported_tokens = [token["content"] for token in added_tokens] if any(boundaries) else []
    if unsupported_tokens:
        counter = _bypass_counter(counter, count_exactly, unsupported_tokens)
    return WordwiseCounter(counter, ignores_whitespace=config["pre_tokenizer"]["type"] == "BertPreTokenizer")


def _bypass_counter(
    counter: Callable[[str], int], count_exactly: Callable[[str], int], tokens: list[str]
) -> Callable[[str], int]:
    """Return a function that calls `count_exactly` on a text that contains one of `tokens`, and else `counter`."""
    find_token = re.compile("|".join(map(re.escape, tokens))).search
    return lambda text: count_exactly(text) if find_token(text) else counter(text)


def _count_tokens(tokenizer: Tokenizer, text: str) -> int:
    return len(tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False))


def _count_word_tokens(tokenizer: Tokenizer, words: list[str]) -> list[int]:
    valid_words = [_SURROGATE.sub("\ufffd", word) for word in words]
    counts = [0] * len(words)
    for word_index in tokenizer.encode(valid_words, is_pretokenized=True, add_special_tokens=False).word_ids:
        if word_index is not None:
            counts[word_index] += 1
    return counts


def infer_word_boundaries(config: dict[str, Any]) -> tuple[str, str] | None:
    """Return `CachedTokenCounter`'s `split_before` and `split_after` for `config`, a parsed tokenizer.json.

    Return `None` if not even a space is guaranteed to be a token boundary.
    """
    normalizers = list(_flatten_steps(config["normalizer"], "normalizers"))
    pre_tokenizers = list(_flatten_steps(config["pre_tokenizer"], "pretokenizers"))
    added_tokens = config["added_tokens"]
    if config["model"].get("dropout") or any(map(_can_match_across_words, added_tokens)):
        return None
    normalizes_per_character = all(step["type"] in _PER_CHARACTER_NORMALIZERS for step in normalizers)
    if normalizes_per_character and _splits_at_punctuation(pre_tokenizers):
        if normalizers and any(token["normalized"] for token in added_tokens):
            return "", ""
        if pre_tokenizers[0]["type"] == "BertPreTokenizer":
            return string.punctuation + "\n", string.punctuation + "\n"
        return BOUNDARY_PUNCTUATION, ""
    if all(map(_preserves_word_boundaries, normalizers)) and _splits_at_spaces(pre_tokenizers):
        return "", ""
    return None


def _can_match_across_words(added_token: dict[str, Any]) -> bool:
    return added_token["rstrip"] or added_token["content"].split() != [added_token["content"]]


def _flatten_steps(step: dict[str, Any] | None, children_key: str) -> Iterator[dict[str, Any]]:
    if step and step["type"] == "Sequence":
        for child in step[children_key]:
            yield from _flatten_steps(child, children_key)
    elif step:
        yield step


def _splits_at_punctuation(pre_tokenizers: list[dict[str, Any]]) -> bool:
    match pre_tokenizers:
        case [{"type": "BertPreTokenizer" | "Whitespace"}]:
            return True
        case [*preceding_steps, {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}]:
            return all(step["type"] == "Digits" for step in preceding_steps)
        case [
            {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        ]:
            return pattern in _KNOWN_SPLIT_PATTERNS
    return False


def _splits_at_spaces(pre_tokenizers: list[dict[str, Any]]) -> bool:
    match pre_tokenizers:
        case [{"type": "WhitespaceSplit"}] | [{"type": "Metaspace", "split": True}]:
            return True
        case [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "prepend_scheme": "always"}]:
            return True
    return False


def _preserves_word_boundaries(normalizer: dict[str, Any]) -> bool:
    match normalizer:
        case {"type": "Precompiled"} | {"type": "Strip", "strip_left": False}:
            return True
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " " | "▁"}:
            return True
    return normalizer["type"] in _PER_CHARACTER_NORMALIZERS
