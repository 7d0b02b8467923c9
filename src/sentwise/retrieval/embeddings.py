"""Static text embeddings: a text's vector is the normalized sum of its tokens' vectors."""

import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sentwise.errors import SentwiseError
from sentwise.io.tokenizer import load_tokenizer

logger = logging.getLogger(__name__)

DEFAULT_EMBEDDING_MODEL = "minishlab/potion-retrieval-32M"
# Later tokens of a text are not embedded.
MAX_EMBEDDED_TOKENS = 256
TOKEN_ID_DTYPE = np.dtype("<u4")
_MAX_EMBEDDED_CHARACTERS = 10 * MAX_EMBEDDED_TOKENS
_WEIGHTS_FILE_NAME = "model.safetensors"
_TOKENIZER_FILE_NAME = "tokenizer.json"
_HEADER_SIZE_BYTES = 8
_SAFETENSORS_DTYPES = {"F32": "<f4", "F16": "<f2", "I8": "i1"}
_FINGERPRINT_ROW_COUNT = 256

type Vectors = NDArray[np.float32]
type TokenIds = NDArray[np.uint32]


class EmbeddingModel:
    """A static embedding model in the Model2Vec format.

    Args:
        name: A Hugging Face name or a directory. A named model is downloaded only if it is not in the local cache.
        revision: The commit of a named model. By default, the cached commit or else the latest.

    Attributes:
        revision: The commit that was loaded, or None for a directory.
    """

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name = name
        is_directory = Path(name).is_dir()
        directory = Path(name) if is_directory else _download_model(name, revision)
        self.revision = None if is_directory else directory.name
        self._token_vectors = _map_token_vectors(directory / _WEIGHTS_FILE_NAME, name)
        self._tokenizer = load_tokenizer(directory)
        self._tokenizer.enable_truncation(MAX_EMBEDDED_TOKENS)

    def compute_fingerprint(self) -> str:
        """Return a hash of evenly spaced token vectors, which identifies the model without reading all of it."""
        stride = max(len(self._token_vectors) // _FINGERPRINT_ROW_COUNT, 1)
        return hashlib.sha256(self._token_vectors[::stride].tobytes()).hexdigest()

    def tokenize_texts(self, texts: Sequence[str]) -> list[TokenIds]:
        """Return the token ids of each of `texts`."""
        truncated_texts = [text[:_MAX_EMBEDDED_CHARACTERS] for text in texts]
        encodings = self._tokenizer.encode_batch_fast(truncated_texts, add_special_tokens=False)
        return [np.array(encoding.ids, TOKEN_ID_DTYPE) for encoding in encodings]

    def get_token_vectors(self, token_ids: TokenIds) -> Vectors:
        """Return the vector of each of `token_ids`. Its norm is the token's weight."""
        return self._token_vectors[token_ids].astype(np.float32, copy=False)

    def embed_tokens(self, sequences: Sequence[TokenIds]) -> Vectors:
        """Return a unit vector for each of `sequences`, or a zero vector for an empty one."""
        return normalize_vectors(np.stack([self.get_token_vectors(token_ids).sum(0) for token_ids in sequences]))


def normalize_vectors(vectors: Vectors) -> Vectors:
    """Return each row of `vectors` scaled to unit length. A zero row is unchanged."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(norms, np.finfo(np.float32).tiny)[:, None]


def _download_model(name: str, revision: str | None) -> Path:
    """Return the cached snapshot of the model `name`. The network is used only if a file is not cached."""
    from huggingface_hub import hf_hub_download

    def fetch_files(*, local_files_only: bool) -> Path:
        tokenizer_path = hf_hub_download(
            name, _TOKENIZER_FILE_NAME, revision=revision, local_files_only=local_files_only
        )
        snapshot = Path(tokenizer_path).parent
        hf_hub_download(name, _WEIGHTS_FILE_NAME, revision=snapshot.name, local_files_only=local_files_only)
        return snapshot

    try:
        with suppress(FileNotFoundError):
            return fetch_files(local_files_only=True)
        logger.info("downloading the embedding model %s", name)
        return fetch_files(local_files_only=False)
    except Exception as error:  # The hub's client also raises its HTTP library's errors, which share no base class.
        raise SentwiseError(
            f"cannot download the embedding model '{name}': {str(error).splitlines()[0] if str(error) else error!r} "
            "Pass its directory as --embedding-model, or run without embeddings with --embedding-model none"
        ) from error


def _map_token_vectors(path: Path, model_name: str) -> NDArray[np.number]:
    """Memory-map the matrix in the safetensors file `path`, which the safetensors library would copy whole."""
    try:
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(_HEADER_SIZE_BYTES), "little")
            tensors = json.loads(file.read(min(header_size, path.stat().st_size)))
        tensors.pop("__metadata__", None)
        if list(tensors) != ["embeddings"]:
            raise ValueError(f"expected one tensor named 'embeddings', got {', '.join(list(tensors)[:3])}")
        tensor = tensors["embeddings"]
        offset = _HEADER_SIZE_BYTES + header_size + tensor["data_offsets"][0]
        return np.asarray(np.memmap(path, _SAFETENSORS_DTYPES[tensor["dtype"]], "r", offset, tuple(tensor["shape"])))
    except (OSError, ValueError, KeyError) as error:
        raise SentwiseError(
            f"embedding model '{model_name}' is not a static Model2Vec model such as {DEFAULT_EMBEDDING_MODEL}: {error}"
        ) from None
