"""User-supplied abbreviations, which suppress a sentence boundary within a line."""

from collections.abc import Iterable

from sentwise.records import Sentence

# Only this many characters at the end of a sentence are compared with the abbreviations.
_MAX_SUFFIX_LENGTH = 64


class Abbreviations:
    """A case-insensitive set of abbreviations.

    Args:
        words: The abbreviations, with or without their trailing periods.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(sorted({word.rstrip(".") + "." for word in " ".join(words).lower().split()}))

    def matches_end(self, sentence: Sentence) -> bool:
        """Return whether `sentence` is prose that ends with one of the abbreviations."""
        suffix = sentence.text[-_MAX_SUFFIX_LENGTH:].lower()
        if sentence.kind != "prose" or not suffix.endswith(self.words):
            return False
        return any(suffix.endswith(word) and not suffix[: -len(word)][-1:].isalnum() for word in self.words)

    def merge_sentences(self, text: str, sentences: list[Sentence]) -> list[Sentence]:
        """Remove each boundary that follows an abbreviation within a line.

        Args:
            text: The string that the offsets of `sentences` refer to.
            sentences: The list to modify in place. It is also the return value.
        """
        groups: list[list[Sentence]] = []
        for sentence in sentences:
            if groups and sentence.kind == "prose" and self.matches_end(groups[-1][-1]):
                gap = text[groups[-1][-1].end : sentence.start]
                if "\n" not in gap and "\r" not in gap:
                    groups[-1].append(sentence)
                    continue
            groups.append([sentence])
        sentences[:] = (
            group[0]._replace(end=group[-1].end, text=text[group[0].start : group[-1].end]) for group in groups
        )
        return sentences
