"""Corpus processing on datatrove: sharded, resumable runs, and steps for custom pipelines."""

from sentwise.errors import require_extra

require_extra("corpus")
