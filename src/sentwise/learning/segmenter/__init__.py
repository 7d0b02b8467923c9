"""Training a segmenter and writing its model directory."""
