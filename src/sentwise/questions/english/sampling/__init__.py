"""Cue sampling with word dropout: many distinct cues for each answer, at the cost of grammaticality."""
