"""Input readers, output writers and storage."""
