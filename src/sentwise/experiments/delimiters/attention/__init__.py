"""The `attention` experiment: the attention that delimiters receive, and what their hidden states encode."""
