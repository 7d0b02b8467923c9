"""The request and response types of the inference backends."""

from collections.abc import Generator, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sentwise.errors import SentwiseError
from sentwise.lm.chat.messages import Message
from sentwise.lm.chat.reasoning import strip_reasoning

if TYPE_CHECKING:
    from tokenizers import Tokenizer


class FinishReason(StrEnum):
    """Why generation ended. Only `FINISHED` responses can be scored. Caches and results store the values."""

    FINISHED = "finished"
    TRUNCATED = "cut_off"
    FILTERED = "filtered"
    REFUSED = "refused"
    TOO_LONG = "too_long"


class Request(NamedTuple):
    """A generation request, or a log-likelihood request if `continuation` is set.

    Attributes:
        prompt: The prompt. A chat backend sends it as the user message.
        stop_sequences: Strings that end generation.
        max_new_tokens: The maximum number of tokens to generate.
        continuation: The text whose log-likelihood after `prompt` is computed.
        group: A key shared by requests whose prompts have a common prefix, such as few-shot examples.
        system_message: The content of a system message. A non-chat backend prepends it to `prompt`.
    """

    prompt: str
    stop_sequences: tuple[str, ...] = ()
    max_new_tokens: int = 0
    continuation: str | None = None
    group: str = ""
    system_message: str | None = None

    @classmethod
    def from_messages(
        cls, messages: Sequence[Message], *, max_new_tokens: int, stop_sequences: tuple[str, ...] = ()
    ) -> Request:
        """Build a generation request from `messages`: an optional system message, then one user message."""
        roles = [message["role"] for message in messages]
        if roles not in (["user"], ["system", "user"]):
            raise SentwiseError(f"messages must have the roles ['user'] or ['system', 'user'], got {roles}")
        system_message = messages[0]["content"] if roles[0] == "system" else None
        return cls(messages[-1]["content"], stop_sequences, max_new_tokens, system_message=system_message)

    def build_messages(self) -> list[Message]:
        """Return the input of a chat backend."""
        user_message = {"role": "user", "content": self.prompt}
        if self.system_message is None:
            return [user_message]
        return [{"role": "system", "content": self.system_message}, user_message]

    def build_text_prompt(self) -> str:
        """Return the input of a non-chat backend."""
        return self.prompt if self.system_message is None else f"{self.system_message}\n\n{self.prompt}"


class Response(NamedTuple):
    """The result of a request. Caches store it as a JSON array, so the field order must not change.

    Attributes:
        output: The generated text, including any reasoning. For a log-likelihood request, the log-likelihood and
            whether the continuation is the greedy one. None if the prompt was rejected.
        prompt_token_count: The number of prompt tokens, or None if the backend does not report it.
        finish_reason: Why generation ended.
        has_reasoning: Whether the model generated reasoning tokens.
        max_new_tokens: The token limit of the request, if the caller records it.
    """

    output: Any
    prompt_token_count: int | None
    finish_reason: FinishReason = FinishReason.FINISHED
    has_reasoning: bool = False
    max_new_tokens: int = 0


def build_text_response(
    text: str, prompt_token_count: int | None, finish_reason: FinishReason, *, has_reasoning: bool = False
) -> Response:
    """Build the response for generated text. Reasoning that is followed by no answer counts as `TRUNCATED`.

    Args:
        text: The generated text.
        prompt_token_count: The number of prompt tokens, if known.
        finish_reason: The finish reason that the backend reported.
        has_reasoning: Whether the backend reported reasoning tokens outside `text`.
    """
    answer = strip_reasoning(text)
    has_reasoning = has_reasoning or answer != text
    if finish_reason is FinishReason.FINISHED and has_reasoning and not (answer or "").strip():
        finish_reason = FinishReason.TRUNCATED
    return Response(text, prompt_token_count, finish_reason, has_reasoning)


class TokenizedPrompt(NamedTuple):
    """A generation request for a local model.

    Attributes:
        token_ids: The token ids of the prompt.
        max_new_tokens: The maximum number of tokens to generate.
        stop_sequences: Strings that end generation.
        group: A key shared by prompts that have a common prefix.
    """

    token_ids: list[int]
    max_new_tokens: int
    stop_sequences: tuple[str, ...] = ()
    group: str = ""


class LocalModel(Protocol):
    """An lm-evaluation-harness model that can also generate from token ids."""

    # A transformers tokenizer. vLLM wraps it in its own class.
    tokenizer: Any

    @property
    def max_length(self) -> int:
        """The context length in tokens."""

    def tok_encode(self, string: str) -> list[int]:
        """Return the token ids of `string`."""

    def apply_chat_template(self, chat_history: list[Message]) -> str:
        """Render `chat_history` with a generation prompt."""

    def loglikelihood(self, requests: list[Any], disable_tqdm: bool) -> list[tuple[float, bool]]:
        """Return the log-likelihood of the continuation of each of `requests`, and whether it is the greedy one."""

    def generate_tokens(self, prompts: Sequence[TokenizedPrompt]) -> Iterator[tuple[int, list[int], bool]]:
        """Yield, for each of `prompts`, its index, the generated token ids and whether the model ended generation."""


class Backend(Protocol):
    """A local or remote model that serves requests."""

    @property
    def tokenizer(self) -> Tokenizer | None:
        """The model's tokenizer, or None for a remote model."""

    def run_requests(self, requests: Sequence[Request]) -> Generator[tuple[Request, Response]]:
        """Yield each of `requests` with its response, in completion order."""
