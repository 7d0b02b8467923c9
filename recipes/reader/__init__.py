"""The recipe of the bundled extractive reader."""
