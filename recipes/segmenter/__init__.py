"""The recipe of the bundled segmenter: gold boundaries, rule-labelled prose, and augmentations of both."""
