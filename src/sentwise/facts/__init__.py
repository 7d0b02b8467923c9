"""Fact extraction: the splitter interface, its pointer and T5 models, and the span network."""
