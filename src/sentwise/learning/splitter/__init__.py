"""Training a splitter and writing its model directory."""
