"""Self-contained HTML pages. The data is embedded as JSON, and the scripts insert it only as text nodes."""

import base64
import hashlib
import json
from pathlib import Path

from sentwise.io.storage.atomic import write_text

_ASSET_DIRECTORY = Path(__file__).parent
# The scripts that a page's script depends on, in addition to common.js.
_SCRIPT_DEPENDENCIES = {"run": ("search", "documents"), "quiz": ("search",)}


def write_page(path: Path, script_name: str, title: str, data: object) -> None:
    """Write an HTML page whose content security policy forbids all requests and all other scripts.

    Args:
        path: The output file.
        script_name: The name, without ".js", of the script in this package that renders `data`.
        title: The page title. It is not escaped.
        data: A JSON-serializable value.
    """
    script_names = ("common", *_SCRIPT_DEPENDENCIES.get(script_name, ()), script_name)
    script = "".join(_read_asset(f"{name}.js") for name in script_names)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    payload = json.dumps(data, default=str, allow_nan=False).replace("<", "\\u003c")
    write_text(
        path,
        f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title><style>{_read_asset("page.css")}</style></head>
<body><h1>{title}</h1><noscript>This page requires JavaScript.</noscript>
<script id="data" type="application/json">{payload}</script><script>{script}</script></body></html>
""",
    )


def _read_asset(filename: str) -> str:
    return (_ASSET_DIRECTORY / filename).read_text("utf-8")
