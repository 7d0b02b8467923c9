"""Commands that rebuild the bundled models and the published tables."""
