"""Gold data, metrics, closed-book evaluation and significance tests."""
