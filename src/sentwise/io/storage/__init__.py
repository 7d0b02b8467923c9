"""Filesystem access, compression, atomic writes, and the model and run directories that users store."""
