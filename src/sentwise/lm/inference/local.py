"""The backend for a model in this process. Prompts are never truncated, and each response has a finish reason."""

from collections.abc import Generator, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from lm_eval.api.instance import Instance
from tokenizers import Tokenizer

from sentwise.errors import SentwiseError
from sentwise.lm.chat.reasoning import find_trailing_start_tag, is_reasoning_tag_token
from sentwise.lm.chat.system_message import adapt_messages
from sentwise.lm.inference.types import (
    FinishReason,
    LocalModel,
    Request,
    Response,
    TokenizedPrompt,
    build_text_response,
)

_LOG_LIKELIHOOD_BATCH_SIZE = 256


class _EncodedRequest(NamedTuple):
    """A request, its prompt after any chat template is applied, and the token ids of that prompt."""

    request: Request
    text: str
    token_ids: list[int]


class LocalBackend:
    """A backend that serves requests with a transformers or vLLM model.

    Args:
        model: The model.
        chat: Whether the chat template is applied to each prompt.
        preserved_tokens: Special tokens that decoding keeps in the output. Reasoning tags are always kept.
    """

    def __init__(self, model: LocalModel, *, chat: bool, preserved_tokens: Sequence[str] = ()) -> None:
        if chat and not model.tokenizer.chat_template:
            raise SentwiseError(f"{model.tokenizer.name_or_path} has no chat template: omit --chat")
        self.tokenizer: Tokenizer = model.tokenizer.backend_tokenizer
        self._model = model
        self._chat = chat
        self._skipped_token_ids = {
            token_id
            for token_id, token in model.tokenizer.added_tokens_decoder.items()
            if token.special and token.content not in preserved_tokens and not is_reasoning_tag_token(token.content)
        }

    def run_requests(self, requests: Sequence[Request]) -> Generator[tuple[Request, Response]]:
        """Yield each of `requests` with its response, in completion order."""
        generation_requests: list[_EncodedRequest] = []
        log_likelihood_requests: list[_EncodedRequest] = []
        for request in requests:
            text = self._render_prompt(request)
            token_ids = self._model.tok_encode(text)
            min_output_length = 1 if request.continuation is None else len(self._model.tok_encode(request.continuation))
            if len(token_ids) + min_output_length > self._model.max_length:
                yield request, Response(None, len(token_ids), FinishReason.TOO_LONG)
            elif request.continuation is None:
                generation_requests.append(_EncodedRequest(request, text, token_ids))
            else:
                log_likelihood_requests.append(_EncodedRequest(request, text, token_ids))
        yield from self._generate_responses(generation_requests)
        yield from self._compute_log_likelihoods(log_likelihood_requests)

    def _render_prompt(self, request: Request) -> str:
        if not self._chat:
            return request.build_text_prompt()
        return self._model.apply_chat_template(adapt_messages(self._model.tokenizer, request.build_messages()))

    def _generate_responses(self, encoded_requests: list[_EncodedRequest]) -> Iterator[tuple[Request, Response]]:
        prompts = []
        for request, _, token_ids in encoded_requests:
            max_new_tokens = min(request.max_new_tokens, self._model.max_length - len(token_ids))
            prompts.append(TokenizedPrompt(token_ids, max_new_tokens, request.stop_sequences, request.group))
        for index, output_ids, has_ended in self._model.generate_tokens(prompts):
            request, prompt_text, prompt_ids = encoded_requests[index]
            retained_ids = [token_id for token_id in output_ids if token_id not in self._skipped_token_ids]
            decoded = self._model.tokenizer.decode(retained_ids)
            stop_offset = min((decoded.index(stop) for stop in request.stop_sequences if stop in decoded), default=None)
            finish_reason = FinishReason.FINISHED if has_ended or stop_offset is not None else FinishReason.TRUNCATED
            text = find_trailing_start_tag(prompt_text) + decoded[:stop_offset]
            yield request, build_text_response(text, len(prompt_ids), finish_reason)

    def _compute_log_likelihoods(self, encoded_requests: list[_EncodedRequest]) -> Iterator[tuple[Request, Response]]:
        for batch in batched(encoded_requests, _LOG_LIKELIHOOD_BATCH_SIZE, strict=False):
            instances = [Instance("loglikelihood", {}, (text, request.continuation), 0) for request, text, _ in batch]
            results = self._model.loglikelihood(instances, disable_tqdm=True)
            for (request, _, token_ids), result in zip(batch, results, strict=True):
                yield request, Response(result, len(token_ids))
