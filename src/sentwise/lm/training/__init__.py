"""Training loops and sequence packing."""
