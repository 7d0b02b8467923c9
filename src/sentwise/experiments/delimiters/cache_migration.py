"""Migration of legacy cache entries, which have no finish reason and a different key.

A legacy key is a hash of the harness's request arguments, so an entry can be converted only once its task is loaded.
Converted entries are deleted, and a cache without legacy entries skips the migration.
"""

from collections.abc import Sequence
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.models.utils import normalize_gen_kwargs
from tokenizers import Tokenizer

from sentwise.experiments.delimiters.cache import ResponseCache
from sentwise.io.storage.fingerprints import FingerprintRecord, compute_fingerprint
from sentwise.lm.inference.types import FinishReason, Request, Response, build_text_response

# The option that the endpoint, transformers and vLLM backends each added to the hashed generation options.
_BACKEND_OPTIONS: tuple[dict[str, int], ...] = ({}, {"min_new_tokens": 1}, {"min_tokens": 1})


def migrate_legacy_entries(
    cache: ResponseCache, requests: Sequence[Request], instances: Sequence[Instance], tokenizer: Tokenizer | None
) -> None:
    """Convert the legacy entries of `requests` to the current format.

    An output that may have been truncated or filtered is discarded, so its request is sent again.

    Args:
        cache: The cache to update in place.
        requests: The requests of one arm.
        instances: The harness instance that each request was built from.
        tokenizer: The model's tokenizer, or None if it is unknown.
    """
    for request, instance in zip(requests, instances, strict=True):
        _, continuation_or_options = instance.args
        for key in _compute_legacy_keys(request, continuation_or_options):
            entry = cache.get_entry(key)
            if entry is None:
                continue
            response = _parse_legacy_entry(entry, continuation_or_options, tokenizer)
            if response is not None and cache.get_response(request) is None:
                cache.put_response(request, response)
            cache.delete_entry(key)


def _compute_legacy_keys(request: Request, continuation_or_options: str | dict[str, Any]) -> list[str]:
    if isinstance(continuation_or_options, str):
        return [_compute_legacy_key("loglikelihood", request.prompt, continuation_or_options)]
    options = continuation_or_options | {"until": list(request.stop_sequences)}
    return [
        _compute_legacy_key("generate_until", request.prompt, backend_options | options)
        for backend_options in _BACKEND_OPTIONS
    ]


def _compute_legacy_key(request_type: str, prompt: str, continuation_or_options: str | dict[str, Any]) -> str:
    record = FingerprintRecord("Request", kind=request_type, prompt=prompt, rest=continuation_or_options)
    return compute_fingerprint([record])


def _parse_legacy_entry(
    entry: list[Any], continuation_or_options: str | dict[str, Any], tokenizer: Tokenizer | None
) -> Response | None:
    """Return the response in `entry`, or None if its output is empty or may have reached `max_gen_toks`."""
    output, prompt_token_count = entry
    if isinstance(continuation_or_options, str):
        return Response(output, prompt_token_count)
    if not output:
        return None
    # Without a tokenizer, the byte count is an upper bound on the token count.
    token_count = len(tokenizer.encode(output) if tokenizer else output.encode())
    if token_count >= normalize_gen_kwargs(continuation_or_options)["max_gen_toks"]:
        return None
    return build_text_response(output, prompt_token_count, FinishReason.FINISHED)
