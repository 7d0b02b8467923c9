"""A common size function for characters, custom functions, and Hugging Face and tiktoken tokenizers."""

import operator
import os
import re
from collections.abc import Callable, Mapping, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from sentwise.chunking.huggingface import BOUNDARY_PUNCTUATION, build_huggingface_counter
from sentwise.chunking.span_index import WordwiseCounter
from sentwise.chunking.token_cache import CachedTokenCounter
from sentwise.errors import SentwiseError
from sentwise.io.tokenizer import load_tokenizer

if TYPE_CHECKING:
    from tiktoken import Encoding
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

type SizeCounter = Callable[[str], int]
type ResolvedTokenizer = Tokenizer | Encoding | PreTrainedTokenizerBase | Callable[[str], int | Sized] | None
type TokenizerLike = ResolvedTokenizer | str | os.PathLike[str]

_TIKTOKEN_NAME = re.compile(r"[a-z]+\d+k_[a-z]+")
# The encodings known to pre-tokenize like GPT-2, whose tokens can therefore be counted per word.
# The value is `CachedTokenCounter`'s `split_after`: in the newer encodings, a word also starts after a line break.
_SPLIT_AFTER_BY_ENCODING = {
    **dict.fromkeys(["gpt2", "r50k_base", "p50k_base", "p50k_edit"], ""),
    **dict.fromkeys(["cl100k_base", "o200k_base", "o200k_harmony"], "\n"),
}


def resolve_tokenizer(tokenizer: TokenizerLike) -> ResolvedTokenizer:
    """Load `tokenizer` if it is a name or a path. Copy a Hugging Face tokenizer, with truncation and padding off."""
    if isinstance(tokenizer, str) and _TIKTOKEN_NAME.fullmatch(tokenizer) and not Path(tokenizer).exists():
        return _load_encoding(tokenizer)
    if isinstance(tokenizer, str | os.PathLike):
        return load_tokenizer(os.fspath(tokenizer))
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if _is_huggingface_tokenizer(backend):
        # The caller can enable truncation or padding on the original at any time.
        backend_copy = type(backend).from_str(backend.to_str())
        backend_copy.no_truncation()
        backend_copy.no_padding()
        return backend_copy
    return tokenizer


def build_counter(tokenizer: ResolvedTokenizer) -> SizeCounter:
    """Return a function that computes a text's size with `tokenizer`, excluding special tokens that a model adds."""
    if tokenizer is None or tokenizer is len:
        return len
    if _is_huggingface_tokenizer(tokenizer):
        return build_huggingface_counter(tokenizer)
    if _is_tiktoken_encoding(tokenizer):
        return _build_tiktoken_counter(tokenizer)
    if _is_slow_tokenizer(tokenizer):
        return lambda text: len(tokenizer.tokenize(text))
    if callable(tokenizer):
        return lambda text: _convert_to_size(tokenizer(text))
    raise TypeError(
        "tokenizer must be a Hugging Face or tiktoken tokenizer, the name or path of one, or a function of a text, "
        f"got {type(tokenizer).__name__}"
    )


def _is_huggingface_tokenizer(tokenizer: object) -> TypeGuard[Tokenizer]:
    return hasattr(tokenizer, "encode_batch_fast") and hasattr(tokenizer, "to_str")


def _is_tiktoken_encoding(tokenizer: object) -> TypeGuard[Encoding]:
    return hasattr(tokenizer, "encode_ordinary")


def _is_slow_tokenizer(tokenizer: object) -> TypeGuard[PreTrainedTokenizerBase]:
    """Return whether a resolved `tokenizer` is a transformers tokenizer implemented in Python."""
    return hasattr(tokenizer, "num_special_tokens_to_add") and hasattr(tokenizer, "tokenize")


def _build_tiktoken_counter(encoding: Encoding) -> SizeCounter:
    encode = encoding.encode_ordinary
    if encoding.name in _SPLIT_AFTER_BY_ENCODING:
        split_after = _SPLIT_AFTER_BY_ENCODING[encoding.name]
        counter = CachedTokenCounter(lambda words: map(len, map(encode, words)), BOUNDARY_PUNCTUATION, split_after)
        return WordwiseCounter(counter)
    return lambda text: len(encode(text))


def _convert_to_size(result: Any) -> int:
    if isinstance(result, Mapping | str) or not (hasattr(result, "__index__") or hasattr(result, "__len__")):
        raise TypeError(f"tokenizer must return an integer or a list of tokens, got {type(result).__name__}")
    return len(result) if hasattr(result, "__len__") else operator.index(result)


def _load_encoding(name: str) -> Encoding:
    try:
        import tiktoken

        return tiktoken.get_encoding(name)
    except ImportError:
        raise SentwiseError(f"tokenizer '{name}' requires tiktoken. Run: pip install tiktoken") from None
    except (ValueError, OSError) as error:
        raise SentwiseError(f"cannot load tokenizer '{name}': {error}") from error
