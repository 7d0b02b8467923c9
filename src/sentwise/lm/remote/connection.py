"""JSON POST requests to one server, with authentication and with retries of transient errors."""

import re
import time
from http import HTTPStatus
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import requests

from sentwise.errors import SentwiseError
from sentwise.lm.remote.api_keys import is_loopback, resolve_api_key

_RETRYABLE_STATUS_CODES = (408, 409, 425, 429, 500, 502, 503, 504, 529)
_INVALID_REQUEST_STATUS_CODES = (400, 413, 422)
_MAX_ATTEMPTS = 8
# The limit for transport errors other than timeouts, such as a refused connection.
_MAX_CONNECTION_ATTEMPTS = 3
_INITIAL_BACKOFF_SECONDS = 1.0
_MAX_BACKOFF_SECONDS = 120
_MAX_ERROR_CHARACTERS = 500
# A backslash or an @ would let two URL parsers disagree about the host that receives the API key.
_URL_PATTERN = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?(?:/[^?#\\\s]*)?", re.IGNORECASE)


class RequestRejectedError(SentwiseError):
    """The server rejected the request as invalid.

    Attributes:
        response_text: The complete response body.
    """

    def __init__(self, message: str, response_text: str) -> None:
        super().__init__(message)
        self.response_text = response_text


class Connection:
    """An HTTP client for one URL.

    Args:
        url: The URL, without credentials, query or fragment.
        api_key_env: The name of the environment variable that holds the API key. See `resolve_api_key`.
        timeout: The timeout of each attempt, in seconds.
    """

    def __init__(self, url: str, *, api_key_env: str | None, timeout: int) -> None:
        if not _URL_PATTERN.fullmatch(url):
            # The message omits `url`, which may contain credentials.
            raise SentwiseError(
                "endpoint must be a URL such as http://localhost:8000/v1, without credentials: see --api-key-env"
            )
        self.url = url
        self._api_key = resolve_api_key(url, api_key_env)
        self._timeout = timeout

    def post_json(self, body: dict[str, Any]) -> Any:
        """Send `body` and return the decoded JSON response. Transient errors are retried with exponential backoff."""
        for attempt in count(1):
            delay = _INITIAL_BACKOFF_SECONDS * 2 ** (attempt - 1)
            try:
                response = self._send_request(body)
                if response.status_code == HTTPStatus.OK:
                    return response.json()
                cause = self._describe_error(response)
                if response.status_code in _INVALID_REQUEST_STATUS_CODES:
                    raise RequestRejectedError(self.format_error(cause), response.text)
                if (retry_after := response.headers.get("Retry-After", "")).isdigit():
                    delay = float(retry_after)
                max_attempts = _MAX_ATTEMPTS if response.status_code in _RETRYABLE_STATUS_CODES else 1
            except requests.RequestException as error:
                cause = type(error).__name__
                max_attempts = _MAX_ATTEMPTS if isinstance(error, requests.Timeout) else _MAX_CONNECTION_ATTEMPTS
            if attempt >= max_attempts:
                raise SentwiseError(self.format_error(cause))
            time.sleep(min(delay, _MAX_BACKOFF_SECONDS))

    def format_error(self, cause: str) -> str:
        """Return the error message for `cause`, with the API key redacted, because servers may echo it."""
        if self._api_key:
            cause = cause.replace(self._api_key, "***")
        return f"{self.url} failed ({cause[:_MAX_ERROR_CHARACTERS]}). Rerun the same command to resume"

    def _send_request(self, body: dict[str, Any]) -> requests.Response:
        with requests.Session() as session:
            # For a loopback URL, a proxy would receive the API key unencrypted.
            session.trust_env = not is_loopback(self.url)
            return session.post(
                self.url, json=body, auth=self._add_authorization, timeout=self._timeout, allow_redirects=False
            )

    def _add_authorization(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Add the bearer token, if any. Passing an `auth` callable also stops requests from reading .netrc."""
        if self._api_key:
            request.headers["Authorization"] = f"Bearer {self._api_key}"
        return request

    def _describe_error(self, response: requests.Response) -> str:
        status = response.status_code
        if response.is_redirect:
            return f"status {status}: redirect to {response.headers['Location']}, not followed to protect the API key"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) and not self._api_key:
            host = urlsplit(self.url).hostname
            return f"status {status}, and no API key was sent: set --api-key-env to the variable with {host}'s key"
        return f"status {status}: {response.text}"
