"""The text patterns that several layout stages share."""

import re

BULLETS = "•◦▪▫‣●○■□∙⁃➢►▸"
LIST_MARKER = re.compile(
    rf"(?:(?P<bullet>[{BULLETS}]\s*|[–*∗·-]\s+)|(?P<label>\d{{1,3}}[.)]|\(?(?:[a-z]|[ivx]{{2,4}})\)|[a-z]\.|[ivx]{{2,4}}\."
    r"|\(\d{1,2}\)|\[\d{1,3}\])\s+)(?=\S)"
)
SENTENCE_END = re.compile(r"""[.!?:。！？]["'”’)\]]{0,3}\d{0,2}$""")
CAPTION = re.compile(r"(?:Figure|Fig\.|Table|Listing) [A-Z]?[\d.-]{0,8}\d[:.]")
# A run of dots that leads to a page number, in a table of contents or an index.
LEADER = re.compile(r"(?<![.·…])(?<![.·…] )(?:(?: ?[.·…]){5,}+|(?: \.){2,}+(?= \d+$)) ?(?=[\w, –-]{1,40}$)")
NUMBER = re.compile(r"[-−+±~<>≤≥$€£(]{0,2} ?\d[\d.,:/ ]{0,20}(?:%|[a-zA-Z€]{1,3})?\)?")
# A character of a script that is written without spaces.
UNSPACED_CHARACTER = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")


def ends_sentence(text: str) -> bool:
    """Return whether `text` ends with terminal punctuation or a colon, before any closing quote or note mark."""
    match = SENTENCE_END.search(text, max(len(text) - 6, 0))
    return bool(match) and not (text[-1].isdigit() and re.search(r"\d[.:]\d+$", text[-4:]))
