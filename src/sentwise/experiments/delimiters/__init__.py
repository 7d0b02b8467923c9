"""The experiments of *Think in Sentences*: the effect of sentence delimiters in prompts and in fine-tuning."""
