"""The recipe for the bundled span network."""
