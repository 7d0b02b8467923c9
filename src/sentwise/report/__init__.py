"""Presentation of results: formatted terminal output and self-contained HTML pages."""
