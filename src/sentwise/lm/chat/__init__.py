"""Chat messages: normalization, template rendering, tokenization and reasoning tags."""
