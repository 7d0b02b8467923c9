"""Construction of the inference backends. Each imports its dependencies only when it is selected."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sentwise.errors import MissingExtraError, SentwiseError
from sentwise.lm.chat.messages import Message
from sentwise.lm.inference.types import Backend, Request, Response

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

DTYPES = ("auto", "float32", "bfloat16", "float16")


@dataclass(frozen=True, kw_only=True)
class BackendConfig:
    """The configuration of a local or remote model.

    Attributes:
        model: A model directory, a Hugging Face Hub id, or the model's name at `endpoint`.
        chat: Whether each prompt is sent as a chat message.
        preserved_tokens: Special tokens that decoding keeps in the output, such as a fine-tuned delimiter.
        batch_size: The batch size of the transformers backend, or the number of concurrent requests to `endpoint`.
        device: The device of a local model: "auto", "cpu", "cuda" or "cuda:N".
        dtype: The dtype of a local model, one of `DTYPES`.
        endpoint: The base URL of an OpenAI-compatible server, or None for a local model.
        api_key_env: The name of the environment variable that holds the API key for `endpoint`.
        timeout: The timeout of each HTTP request, in seconds.
    """

    model: str
    chat: bool = False
    preserved_tokens: Sequence[str] = ()
    batch_size: int = 8
    device: str = "auto"
    dtype: str = "auto"
    endpoint: str | None = None
    api_key_env: str | None = None
    timeout: int = 300


def _open_transformers_backend(config: BackendConfig) -> Backend:
    from sentwise.lm.inference.local import LocalBackend
    from sentwise.lm.inference.transformers_model import TransformersModel

    model = TransformersModel.from_pretrained(
        config.model, device=config.device, batch_size=config.batch_size, dtype=config.dtype
    )
    return LocalBackend(model, chat=config.chat, preserved_tokens=config.preserved_tokens)


def _open_vllm_backend(config: BackendConfig) -> Backend:
    if find_spec("vllm") is None:
        raise MissingExtraError("backend 'vllm' requires vLLM: pip install vllm")
    from sentwise.lm.inference.local import LocalBackend
    from sentwise.lm.inference.vllm_model import VllmModel

    model = VllmModel(config.model, device=config.device, dtype=config.dtype)
    return LocalBackend(model, chat=config.chat, preserved_tokens=config.preserved_tokens)


LOCAL_BACKENDS: dict[str, Callable[[BackendConfig], Backend]] = {
    "transformers": _open_transformers_backend,
    "vllm": _open_vllm_backend,
}


def open_backend(config: BackendConfig, local_backend: str = "transformers") -> Backend:
    """Return the backend for a model.

    Args:
        config: The model and its options.
        local_backend: The key in `LOCAL_BACKENDS` of the backend to use if `config.endpoint` is not set.
    """
    if local_backend not in LOCAL_BACKENDS:
        raise SentwiseError(f"unknown backend '{local_backend}': choose from {', '.join(LOCAL_BACKENDS)}")
    if not config.endpoint:
        return LOCAL_BACKENDS[local_backend](config)
    from sentwise.lm.remote.endpoint import EndpointBackend

    return EndpointBackend(
        config.model,
        config.endpoint,
        chat=config.chat,
        concurrency=config.batch_size,
        timeout=config.timeout,
        api_key_env=config.api_key_env,
    )


def wrap_model(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, batch_size: int = 8, chat: bool = True
) -> Backend:
    """Return the transformers backend for a model that is already in memory.

    Decoding is greedy, with no repetition penalty and with reasoning disabled in the chat template. It runs under
    bfloat16 autocast if the device supports it. The model and the tokenizer can be trained or saved afterwards.

    Args:
        model: A causal language model on its target device. It is set to evaluation mode.
        tokenizer: Its tokenizer, which is not modified.
        batch_size: The number of prompts in each batch.
        chat: Whether the chat template is applied to each prompt.
    """
    from sentwise.lm.inference.local import LocalBackend
    from sentwise.lm.inference.transformers_model import TransformersModel

    return LocalBackend(TransformersModel.from_model(model, tokenizer, batch_size=batch_size, chat=chat), chat=chat)


def generate_for_chats(backend: Backend, chats: Iterable[Sequence[Message]], *, max_new_tokens: int) -> list[Response]:
    """Return the response to each chat, in input order.

    Args:
        backend: The backend that generates the responses.
        chats: The chats. Each is an optional system message followed by one user message.
        max_new_tokens: The maximum number of tokens in each response.
    """
    requests = [Request.from_messages(messages, max_new_tokens=max_new_tokens) for messages in chats]
    responses = dict(backend.run_requests(list(dict.fromkeys(requests))))
    return [responses[request] for request in requests]
