"""Inference backends, and the request and response types that they share."""
