"""Table 2 of *Sentence Splitter*: the effect of pre-training on facts on few-shot commonsense tasks."""
