"""Conversion of documents to Markdown.

A converter parses one format into the typed blocks of `blocks`, and records what it removes in a `ConversionReport`.
Only `markdown` writes Markdown.
"""
