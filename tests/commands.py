"""In-process CLI invocation, which is much faster than a subprocess."""

import json

from click.testing import CliRunner

from sentwise.cli import cli


def invoke_cli(*arguments, stdin=None):
    """Run a command, assert that it succeeds, and return its result. Exceptions propagate unchanged."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def invoke_cli_jsonl(*arguments, stdin=None):
    """Run a command and return its standard output parsed as JSONL."""
    return [json.loads(line) for line in invoke_cli(*arguments, stdin=stdin).stdout_bytes.splitlines() if line]
