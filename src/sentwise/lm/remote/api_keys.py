"""Selection of the API key that may be sent to a server."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from sentwise.errors import SentwiseError

_DEFAULT_API_KEY_ENV = "OPENAI_API_KEY"
_DEFAULT_BASE_URL = "https://api.openai.com"


def is_loopback(url: str) -> bool:
    """Return whether the host of `url` is "localhost" or a loopback address. No DNS lookup is made."""
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def resolve_api_key(url: str, api_key_env: str | None = None) -> str | None:
    """Return the API key for a server, or None. A key is only ever sent over HTTPS or to a loopback host.

    Args:
        url: The server's URL.
        api_key_env: The name of the environment variable that holds the key. If it is None, OPENAI_API_KEY is used,
            but only for the origin of OPENAI_BASE_URL, which defaults to OpenAI's API.
    """
    is_secure = urlsplit(url).scheme == "https" or is_loopback(url)
    if api_key_env is None:
        base_url = os.environ.get("OPENAI_BASE_URL") or _DEFAULT_BASE_URL
        is_trusted = _get_origin(url) == _get_origin(base_url)
        return _read_api_key(_DEFAULT_API_KEY_ENV) if is_trusted and is_secure else None
    if not is_secure:
        raise SentwiseError(f"the API key would be sent to {url} unencrypted: use https://, or a tunnel to localhost")
    if api_key := _read_api_key(api_key_env):
        return api_key
    # The message omits the value of `api_key_env`, which may be a key that was passed by mistake.
    raise SentwiseError("--api-key-env takes the name of an environment variable, and that variable is not set")


def _read_api_key(variable_name: str) -> str | None:
    api_key = os.environ.get(variable_name, "").strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise SentwiseError(f"{variable_name} must contain only printable ASCII characters")
    return api_key or None


def _get_origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443")
