"""Chunking for retrieval: split a text at structural boundaries into spans that fit a size limit."""
