"""Loading of Hugging Face tokenizers."""

from pathlib import Path
from typing import TYPE_CHECKING

from sentwise.errors import SentwiseError

if TYPE_CHECKING:
    from tokenizers import Tokenizer


def load_tokenizer(source: str | Path) -> Tokenizer:
    """Load a tokenizer with truncation and padding disabled. `source` is a file, a model directory or a Hub name."""
    from tokenizers import Tokenizer

    path = Path(source, "tokenizer.json") if Path(source).is_dir() else Path(source)
    try:
        tokenizer = Tokenizer.from_file(str(path)) if path.exists() else Tokenizer.from_pretrained(str(source))
    except Exception as error:  # tokenizers raises the base Exception type.
        raise SentwiseError(f"cannot load the tokenizer '{source}': {error}") from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
