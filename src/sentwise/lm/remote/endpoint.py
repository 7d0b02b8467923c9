"""The backend for an OpenAI-compatible server. A failed request is never reported as a completion."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from functools import cache

from sentwise.errors import SentwiseError
from sentwise.lm.inference.types import FinishReason, Request, Response
from sentwise.lm.remote.adapter import RequestAdapter, parse_prompt_error, reduce_token_limit
from sentwise.lm.remote.connection import Connection, RequestRejectedError

# A prompt with fewer characters is assumed to fit the context of any server.
_SHORT_PROMPT_CHARACTERS = 1000
_PROBE_MAX_NEW_TOKENS = 16


class EndpointBackend:
    """A backend that sends generation requests to an OpenAI-compatible server.

    Args:
        model: The model's name at the server.
        url: The base URL, with or without the path of the completions API.
        chat: True for the chat completions API, and False for the completions API.
        concurrency: The maximum number of requests in flight.
        timeout: The timeout of each HTTP request, in seconds.
        api_key_env: The name of the environment variable that holds the API key.
    """

    tokenizer = None

    def __init__(
        self, model: str, url: str, *, chat: bool, concurrency: int, timeout: int, api_key_env: str | None = None
    ) -> None:
        base_url = url.rstrip("/").removesuffix("/completions").removesuffix("/chat")
        path = "chat/completions" if chat else "completions"
        self._connection = Connection(f"{base_url}/{path}", api_key_env=api_key_env, timeout=timeout)
        self._adapter = RequestAdapter(model, chat=chat)
        self._concurrency = concurrency

    def run_requests(self, requests: Sequence[Request]) -> Generator[tuple[Request, Response]]:
        """Yield each of `requests` with its response, in completion order.

        After an error, the responses to the requests in flight are yielded before the error is raised.
        """
        if any(request.continuation is not None for request in requests):
            raise SentwiseError("this task scores log-likelihoods, which needs a local model, not an endpoint")
        longest_prompt = max((request.build_text_prompt() for request in requests), key=len, default="")
        count_tokens = cache(self._count_prompt_tokens)
        with closing(self._run_concurrently(requests)) as results:
            for request, response in results:
                token_count = response.prompt_token_count
                if _is_prompt_truncated(request.build_text_prompt(), token_count, longest_prompt, count_tokens):
                    yield request, Response(None, token_count, FinishReason.TOO_LONG)
                else:
                    yield request, response

    def _run_concurrently(self, requests: Sequence[Request]) -> Generator[tuple[Request, Response]]:
        executor = ThreadPoolExecutor(self._concurrency)
        errors: list[SentwiseError] = []

        def try_request(request: Request) -> tuple[Request, Response] | None:
            if errors:
                return None
            try:
                return request, self._run_request(request)
            except SentwiseError as error:
                errors.append(error)
                return None

        try:
            for future in as_completed([executor.submit(try_request, request) for request in requests]):
                if result := future.result():
                    yield result
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
        if errors:
            raise errors[0]

    def _run_request(self, request: Request) -> Response:
        """Send `request`. If it is rejected, retry with a lower token limit or without the unsupported fields."""
        while True:
            body = self._adapter.build_body(request)
            try:
                response_body = self._connection.post_json(body)
                return self._adapter.parse_response(response_body)
            except RequestRejectedError as error:
                if max_new_tokens := reduce_token_limit(request.max_new_tokens, error.response_text):
                    request = request._replace(max_new_tokens=max_new_tokens)
                elif response := parse_prompt_error(error.response_text):
                    return response
                elif not self._adapter.drop_rejected_fields(body, error.response_text):
                    raise
            except LookupError, TypeError, AttributeError:
                message = self._connection.format_error(f"the response has no completion: {response_body}")
                raise SentwiseError(message) from None

    def _count_prompt_tokens(self, prompt: str) -> int | None:
        """Return the server's token count for `prompt`, or None on an error, which implies no silent truncation."""
        try:
            return self._run_request(Request(prompt, max_new_tokens=_PROBE_MAX_NEW_TOKENS)).prompt_token_count
        except SentwiseError:
            return None


def _is_prompt_truncated(
    prompt: str, token_count: int | None, longest_prompt: str, count_tokens: Callable[[str], int | None]
) -> bool:
    """Detect silent truncation of `prompt`, which Ollama applies to a prompt that exceeds its context.

    A truncating server reports the same `token_count` for a longer prompt. A server that also reports that count for
    a one-word prompt does not count tokens at all.
    """
    if not token_count or (len(prompt) < _SHORT_PROMPT_CHARACTERS and token_count >= len(prompt.split())):
        return False
    return token_count == count_tokens(f"{longest_prompt}\n\n{longest_prompt}") and token_count != count_tokens("Hello")
