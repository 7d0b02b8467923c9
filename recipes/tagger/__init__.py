"""The training recipe of the tagger, which segments unpunctuated English."""
