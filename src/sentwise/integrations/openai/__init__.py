"""Sentence delimiters for an existing OpenAI client: `client = with_delimiters(OpenAI())`."""

from sentwise.integrations.openai.client import with_delimiters

__all__ = ["with_delimiters"]
