"""Insertion and removal of sentence delimiters in texts and chat messages."""
