"""ONNX Runtime sessions for the bundled networks."""

import re
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from sentwise.errors import SentwiseError
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT, EncodedWords

ONNX_FILE_NAME = "model.onnx"
FloatArray = NDArray[np.float32]
_CUDA_PROVIDER = "CUDAExecutionProvider"
_LOG_ERRORS_ONLY = 3

type _Provider = str | tuple[str, dict[str, int]]


def create_session(model_directory: Path, device: str) -> onnxruntime.InferenceSession:
    """Load `model.onnx` from `model_directory` on `device`. Each call of the session uses one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _LOG_ERRORS_ONLY
    options.enable_mem_pattern = False
    graph, providers = _resolve_graph_and_providers(model_directory / ONNX_FILE_NAME, device)
    try:
        # ONNX Runtime prints provider failures to stdout, which may carry output rows.
        with redirect_stdout(sys.stderr):
            session = onnxruntime.InferenceSession(graph, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors derive directly from Exception.
        raise SentwiseError(f"cannot load the model in {model_directory}: {error}") from error
    session.disable_fallback()
    if device != "cpu" and _CUDA_PROVIDER not in session.get_providers():
        raise SentwiseError(
            f"ONNX Runtime cannot use device '{device}': check the driver, CUDA and cuDNN, or use device 'cpu'"
        )
    return session


class WordScorer:
    """An ONNX Runtime session that scores each word. Each call uses one thread, and calls may run concurrently.

    Args:
        model_directory: The directory that contains `model.onnx`.
        device: "cpu", "cuda" or "cuda:N".
    """

    def __init__(self, model_directory: Path, device: str) -> None:
        self._session = create_session(model_directory, device)

    def __call__(self, encoded_words: EncodedWords) -> FloatArray:
        """Return the network's scores for `encoded_words`, with shape [sentence, word, channel]."""
        embedding_ids = np.ascontiguousarray(encoded_words[..., :EMBEDDING_COLUMN_COUNT])
        return self._session.run(None, {"words": embedding_ids})[0]


def _resolve_graph_and_providers(graph_path: Path, device: str) -> tuple[Path | bytes, list[_Provider]]:
    """Return the graph (a path or serialized bytes) and the execution providers for `device`."""
    if device == "cpu":
        return graph_path, ["CPUExecutionProvider"]
    match = re.fullmatch(r"cuda(?::(\d+))?", device)
    if not match:
        raise SentwiseError(f"device must be 'cpu', 'cuda' or 'cuda:N', got '{device}'")
    if _CUDA_PROVIDER not in onnxruntime.get_available_providers() or not find_spec("onnx"):
        raise SentwiseError(f"device '{device}' requires onnx, and onnxruntime-gpu installed instead of onnxruntime")
    from sentwise.neural.gpu import build_float_graph

    return build_float_graph(graph_path), [(_CUDA_PROVIDER, {"device_id": int(match[1] or 0)})]
