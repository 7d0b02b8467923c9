"""Augmentations of a text's layout: line breaks, inline code, captions and lists."""

import re
import textwrap
from itertools import accumulate, pairwise

from recipes.segmenter.phrases import FUNCTION_WORDS, PhraseSampler
from recipes.segmenter.sources import SentenceList


class LayoutAugmenter:
    """Changes the layout of a text, or generates a text with an unusual layout."""

    def __init__(self, phrases: PhraseSampler) -> None:
        self.phrases = phrases
        self.rng = phrases.rng
        self.choose = phrases.choose

    def wrap_lines(self, text: SentenceList) -> SentenceList:
        """Hard-wrap `text`, as in email, source comments and text extracted from PDF files."""
        joined_text = "".join(text)
        if "\n" in joined_text or "  " in joined_text:
            return text
        width = self.choose([self.rng.randint(20, 60), self.rng.randint(60, 100), 72, 80])
        lines = textwrap.wrap(joined_text, width, break_long_words=False, break_on_hyphens=False)
        wrapped_text = "\n".join(lines)
        indent = self.choose(["\n"] * 8 + ["\n  ", "\n> "])
        text = [wrapped_text[start:end] for start, end in pairwise([0, *accumulate(map(len, text))])]
        if self.phrases.sample_bool(0.15):
            text = [re.sub(r"\n([a-z]{2,4})(?=[a-z]{3})", r" \1-\n", sentence) for sentence in text]
        return [sentence.replace("\n", indent) for sentence in text]

    def wrap_unevenly(self, text: SentenceList) -> SentenceList:
        """Insert line breaks at random offsets, as in a wrapped paragraph after editing."""
        probability = self.choose([0.06, 0.12])
        partly_uppercase = [
            re.sub(r"(?<= )[a-z]{3,}", lambda m: m[0].upper() if self.phrases.sample_bool(0.02) else m[0], s)
            for s in text
        ]
        return [
            re.sub(
                r"(?<=[^\s.!?]) (?=[a-z]|[A-Z]{3})", lambda _: "\n" if self.phrases.sample_bool(probability) else " ", s
            )
            for s in partly_uppercase
        ]

    def format_as_captions(self, text: SentenceList) -> SentenceList:
        """Format `text` as short lines with no case or punctuation, whose line breaks are no boundaries."""
        words = " ".join(re.findall(r"[\w']+", "".join(text).lower())).replace(" i ", self.choose([" i ", " I "]))
        return [textwrap.fill(words, self.rng.randint(30, 80))]

    def insert_inline_code(self, text: SentenceList) -> SentenceList:
        """Format random words of `text` as inline code."""
        probability = self.choose([0.05, 0.2])
        word = r"(?<![^\s(])\w{4,}(?=[ ,)]|[.:?]\s*$)"
        return [
            re.sub(word, lambda m: f"`{m[0]}`" if self.phrases.sample_bool(probability) else m[0], sentence)
            for sentence in text
        ]

    def sample_inline_list(self) -> SentenceList:
        """Return numbered items on one line, or sentences that end in consecutive numbers."""
        numbers = range(1, self.rng.randint(3, 5))
        if self.phrases.sample_bool(0.35):
            ends = [
                f"{self.phrases.sample_fragment()} {self.choose(FUNCTION_WORDS[3:])} {number + 1}. "
                for number in numbers
            ]
            return ["1. " + ends[0], *ends[1:], self.choose(self.phrases.clauses)]
        style = self.choose(["{}. {}", "{}. {}", "{}) {}"])
        terminator = self.choose([" ", " ", ". "])
        prefix = self.choose([[], [], [self.choose(self.phrases.clauses) + " "]])
        return prefix + [style.format(number, self.phrases.sample_fragment()) + terminator for number in numbers]

    def sample_standalone_lines(self) -> SentenceList:
        """Return lines that are one sentence each: a title and its text, fields, an unmarked list, or a letter."""
        choose = self.choose
        sample_name = self.phrases.sample_name

        def sample_noun() -> str:
            return choose(self.phrases.nouns)

        def sample_value() -> str:
            return choose(
                [
                    sample_name(),
                    f"{sample_name()} {sample_name()}",
                    self.phrases.sample_number(),
                    sample_noun(),
                    self.phrases.sample_fragment(),
                ]
            )

        def sample_title() -> str:
            return " ".join(choose([sample_noun(), sample_name()]) for _ in range(choose([1, 1, 2, 3])))

        line_indices = range(self.rng.randint(2, 5))
        change_case = choose([str.title, str.capitalize, str.capitalize, str.upper])
        lines = choose([
            lambda: [change_case(sample_title()), choose(self.phrases.clauses)],
            lambda: [f"{sample_noun().title()}: {sample_value()}" for _ in line_indices],
            lambda: [f"{sample_noun()}{choose([':', ':', ' ='])} {sample_value()}" for _ in line_indices],
            lambda: [self.phrases.sample_fragment() + ":", *(sample_title().lower() for _ in line_indices)],
            lambda: [change_case(sample_title()) for _ in line_indices],
            lambda: [sample_noun() for _ in line_indices],
            lambda: [f"{choose(['Hi', 'Dear', 'Hello'])} {sample_name()},", choose(self.phrases.clauses), choose(["Thanks,", "Best regards,", "Best,"]), sample_name()],
            lambda: [choose(self.phrases.clauses)[:-1] for _ in line_indices],
        ])()  # fmt: skip
        return [line + "\n" for line in lines]
