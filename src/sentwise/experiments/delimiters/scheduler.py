"""Request scheduling: cache lookup, token limits that are fair to every arm, and retries of truncated responses."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from sentwise.experiments.delimiters.cache import ResponseCache
from sentwise.lm.chat.reasoning import strip_reasoning
from sentwise.lm.inference.types import Backend, FinishReason, Request, Response

logger = logging.getLogger(__name__)

# Added to `max_new_tokens` for a reasoning model.
REASONING_TOKEN_BUDGET = 16_384
# Multiplies `max_new_tokens` of a marked prompt, to allow for the delimiters in its output.
_MARKED_TOKEN_LIMIT_FACTOR = 1.5
# Each retry doubles `max_new_tokens`, until it reaches this multiple of the token budget.
_MAX_TOKEN_LIMIT_FACTOR = 16
_LOG_INTERVAL_SECONDS = 30


class RequestScheduler:
    """Runs the requests of one task.

    Args:
        backend: The model that serves the requests.
        cache: The responses stored by earlier runs. New responses are added to it.
        delimiters: The delimiter of each request group whose prompts are marked.
        is_output_complete: Returns whether a request's truncated output already contains all the text that is scored.
    """

    def __init__(
        self,
        backend: Backend,
        cache: ResponseCache,
        delimiters: Mapping[str, str],
        is_output_complete: Callable[[Request, str], bool],
    ) -> None:
        self._backend = backend
        self._cache = cache
        self._delimiters = delimiters
        self._is_output_complete = is_output_complete
        self._responses: dict[Request, Response] = {}
        self._is_reasoning_model = False

    def run_requests(self, requests: Sequence[Request]) -> dict[Request, Response]:
        """Return the response to each of `requests`.

        A request whose cached response is unfinished is retried with twice its previous `max_new_tokens`.
        """
        self._responses = {request: response for request in requests if (response := self._cache.get_response(request))}
        self._is_reasoning_model = any(response.has_reasoning for response in self._responses.values())
        unique_requests = list(dict.fromkeys(requests))
        pending = [request for request in unique_requests if self._can_send(request) or self._is_under_budget(request)]
        logger.info("%d requests, %d to send", len(requests), len(pending))
        while pending:
            incomplete = set(pending) - self._send_requests(pending)
            pending = [
                request for request in unique_requests if request in incomplete or self._is_under_budget(request)
            ]
        return self._responses

    def _send_requests(self, requests: list[Request]) -> set[Request]:
        """Send `requests` and return those that received a response.

        The first response with reasoning tokens ends the call early, because it changes the limits of all requests.
        """
        original_requests = defaultdict(list)
        for request in requests:
            original_requests[self._apply_limits(request)].append(request)
        completed = set()
        last_log_time = time.monotonic()
        with closing(self._backend.run_requests(list(original_requests))) as exchanges:
            for sent_request, response in exchanges:
                for request in original_requests[sent_request]:
                    self._store_response(request, response._replace(max_new_tokens=sent_request.max_new_tokens))
                    completed.add(request)
                if time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
                    logger.info("%d of %d responses", len(completed), len(requests))
                    last_log_time = time.monotonic()
                if response.has_reasoning and not self._is_reasoning_model:
                    self._is_reasoning_model = True
                    break
        return completed

    def _store_response(self, request: Request, response: Response) -> None:
        """Cache `response`. A truncated response counts as finished if it contains all the text that is scored."""
        may_be_untagged_reasoning = self._is_reasoning_model and not response.has_reasoning
        if (
            response.finish_reason == FinishReason.TRUNCATED
            and not may_be_untagged_reasoning
            and self._is_output_complete(request, strip_reasoning(response.output) or "")
        ):
            response = response._replace(finish_reason=FinishReason.FINISHED)
        self._responses[request] = response
        self._cache.put_response(request, response)

    def _apply_limits(self, request: Request) -> Request:
        """Return `request` with the `max_new_tokens` and `stop_sequences` of its next attempt."""
        max_new_tokens = self._get_token_budget(request)
        if request.group in self._delimiters:
            max_new_tokens = int(max_new_tokens * _MARKED_TOKEN_LIMIT_FACTOR)
        if request in self._responses:
            max_new_tokens = max(max_new_tokens, 2 * self._responses[request].max_new_tokens)
        # A stop sequence could match inside the reasoning, so a reasoning model gets none.
        stop_sequences = () if self._is_reasoning_model else request.stop_sequences
        return request._replace(max_new_tokens=max_new_tokens, stop_sequences=stop_sequences)

    def _get_token_budget(self, request: Request) -> int:
        """Return the number of tokens, excluding delimiters, that the model must be allowed for `request`."""
        if self._is_reasoning_model and request.max_new_tokens:
            return request.max_new_tokens + REASONING_TOKEN_BUDGET
        return request.max_new_tokens

    def _can_send(self, request: Request) -> bool:
        """Return whether `request` has no response, or an unfinished one whose token limit can still be raised."""
        response = self._responses.get(request)
        if response is None:
            return True
        max_token_limit = _MAX_TOKEN_LIMIT_FACTOR * self._get_token_budget(request)
        return response.finish_reason != FinishReason.FINISHED and response.max_new_tokens < max_token_limit

    def _is_under_budget(self, request: Request) -> bool:
        """Return whether the response to `request` was truncated before it could use its whole token budget."""
        response = self._responses[request]
        if self._is_reasoning_model and response.finish_reason == FinishReason.FINISHED and not response.has_reasoning:
            # The output may be reasoning without an opening tag, truncated by a stop sequence.
            return response.max_new_tokens < self._get_token_budget(request)
        if response.finish_reason != FinishReason.TRUNCATED or not self._can_send(request):
            return False
        content_token_count = response.max_new_tokens - self._count_delimiter_tokens(request, response.output)
        return content_token_count < self._get_token_budget(request)

    def _count_delimiter_tokens(self, request: Request, output: str) -> int:
        """Return the token count of the delimiters in `output`. Without a tokenizer, each byte counts as a token."""
        delimiter = self._delimiters.get(request.group)
        if not delimiter:
            return 0
        tokenizer = self._backend.tokenizer
        tokens = tokenizer.encode(delimiter, add_special_tokens=False) if tokenizer else delimiter.encode()
        return len(tokens) * output.count(delimiter)
