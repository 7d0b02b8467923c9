"""Does it help? The downstream test for facts, and comparisons, fine-tuning and attention for delimiters."""
