"""Rule-based question generation for English."""
