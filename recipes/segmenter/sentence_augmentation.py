"""Augmentations of English sentences, for punctuation that is common in real text and rare in the gold files."""

import re
from collections.abc import Callable

from recipes.segmenter.lexicon import ABBREVIATION_KINDS
from recipes.segmenter.phrases import DEGREES, FILE_EXTENSIONS, PhraseSampler
from recipes.segmenter.sources import SentenceList

_EMOJI = ["😀", "🎉", "👍🏽", "❤️", "😂😂", "🙏", "🚀", ":)", ":-)", ";)", ":("]
_QUOTES = [
    '""',
    '""',
    "“”",
    "“”",
    "''",
    "‘’",
    "«»",
    "„“",
    "»«",
    ("« ", " »"),
    "()",
    "()",
    "[]",
    ("**", "**"),
    "**",
    "__",
]
_SPEECH_VERBS = ["said", "asked", "shouted", "replied", "cried", "whispered", "yelled", "added", "wondered"]


class SentenceAugmenter:
    """Replaces a sentence by one or more sentences whose boundaries are known."""

    def __init__(self, phrases: PhraseSampler) -> None:
        self.phrases = phrases
        self.rng = phrases.rng
        self.choose = phrases.choose

    def _insert_inner_period(self, sentence: str) -> SentenceList:
        """Insert a phrase whose period is no boundary."""
        words = sentence.split(" ")
        index = self.rng.randrange(len(words))
        phrase = self.phrases.sample_inner_phrase()
        if index == 0:
            return [f"{phrase[0].upper()}{phrase[1:]} {self.choose(self.phrases.predicates)}"]
        return [" ".join([*words[:index], phrase, *words[index:]])]

    def _append_abbreviation(self, sentence: str) -> SentenceList:
        """End `sentence` with an abbreviation, and add a following sentence."""
        phrase = self.phrases.sample_final_phrase()
        following = self.choose(
            self.phrases.clauses if "etc" in phrase and self.phrases.sample_bool(0.8) else self.phrases.starter_clauses
        )
        if phrase.endswith((".m.", ".M.", *DEGREES)) and self.phrases.sample_bool(0.5):
            following = f"{self.phrases.sample_name()} {self.choose(self.phrases.predicates)}"
        if phrase.count(".") == 1 and self.phrases.sample_bool(
            0.3
        ):  # After a lone letter, an ordinary noun is no surname.
            following = f"{self.choose(self.phrases.nouns).title()} {self.choose(['of the', 'in', 'of', 'with'])} {following.lower()}"
        return [f"{sentence[:-1]} {phrase} ", following]

    def _append_ambiguous_word(self, sentence: str) -> SentenceList:
        """End `sentence` with a number, an identifier, a URL or a word that is spelled like an abbreviation."""
        choose = self.choose
        noun = self.choose(self.phrases.nouns)
        last = choose([
            choose(self.phrases.abbreviation_homographs), self.phrases.sample_name(), self.phrases.sample_rare_name()[:3].upper(), self.phrases.sample_abbreviation(choose(ABBREVIATION_KINDS))[:-1].upper(),
            self.phrases.sample_abbreviation(choose(ABBREVIATION_KINDS))[:-1][:3].upper(), f"({self.phrases.sample_abbreviation(choose(ABBREVIATION_KINDS))[:-1]})", f"{noun}({self.phrases.sample_letter().lower()})",
            self.phrases.sample_number(), f"${self.phrases.sample_number()}", f"{self.phrases.sample_number()}%", f"v{self.phrases.sample_number()}.{self.phrases.sample_number()}",
            f"{noun}.{choose(FILE_EXTENSIONS)}", f"{noun}@{noun}.com", f"https://{noun}.org/{noun}{choose(['', '/'])}", f"`{noun}()`",
            f"${choose('xyn')} = {self.phrases.sample_number()}$", f"{self.phrases.sample_letter()}{self.phrases.sample_letter()}-{self.phrases.sample_number()}",
            f"{choose([noun, self.phrases.sample_letter() * 2])}{choose('-/')}{choose([self.phrases.sample_letter(), self.phrases.sample_letter().lower()])}",
            f"{self.phrases.sample_abbreviation('title')} {self.phrases.sample_name()}", f"{choose(['Dr.', 'St.', 'Mr.', self.phrases.sample_letter() + '.'])} {noun.title()}",
            f"{self.phrases.sample_abbreviation('number')} {self.phrases.sample_number()}", f"[{self.phrases.sample_number()}]", f"({self.phrases.sample_name()} et al., {self.phrases.sample_number()})",
            f"{self.phrases.sample_number()} {choose(['mg', 'h', 'kg', 'ml', 'ms', 'm', 'km', 's', 'mM', 'kb', '°C'])}",
        ])  # fmt: skip
        return [f"{sentence[:-1]} {last}. ", self.choose(self.phrases.clauses)]

    def _add_uncapitalized_sentence(self, sentence: str) -> SentenceList:
        """Add a following sentence that does not start with a capitalized word."""
        choose = self.choose
        noun = self.choose(self.phrases.nouns)
        first = choose([
            noun[0] + self.phrases.sample_name(), noun[0] + noun.title() + "s", f"{noun[0]}-{self.phrases.sample_name()[:3]}", noun[0] + self.phrases.sample_name()[:3].upper(), f"{noun[:2]}{self.rng.randint(1, 99)}",
            f"{self.phrases.sample_abbreviation(choose(ABBREVIATION_KINDS))[:-1].title()}{choose(['-', '. '])}{self.phrases.sample_number()}", f"{self.phrases.sample_number()} {noun}s",
            f"{self.phrases.sample_number()} {noun}", f"{self.phrases.sample_number()}% of {noun}", f"${self.phrases.sample_number()}", f"`{noun}`", f"${noun[0]}$",
            f"{self.phrases.sample_letter()}. {self.phrases.sample_name()}", f"{self.phrases.sample_letter()} {noun}", f"@{noun}", f"**{noun.title()}**", f"¿{noun.title()}",
        ])  # fmt: skip
        if self.phrases.sample_bool(0.3):
            sentence = f"{sentence[:-1]} {self.phrases.sample_number()}."
        return [sentence + " ", f"{first} {choose(self.phrases.predicates)}"]

    def _add_short_sentences(self, sentence: str) -> SentenceList:
        """Add one-word replies, imperatives or nouns before or after `sentence`."""
        choose = self.choose
        words = [
            choose(
                [
                    choose(self.phrases.interjections),
                    choose(self.phrases.interjections),
                    choose(self.phrases.nouns).title(),
                    self.phrases.sample_fragment(),
                ]
            )
            for _ in "abc"
        ]
        short = [word + choose("....!?") + " " for word in words[: choose([1, 2, 3])]]
        return choose([[*short, sentence], [sentence + " ", *short[:-1], short[-1].rstrip()]])

    def _replace_terminator(self, sentence: str) -> SentenceList:
        """Replace the period by another terminator, and add a following sentence."""
        terminator = self.choose(
            ["!", "?", "!!", "?!", "???", "!?", "!!!", "...", "…", "....", " . . . .", " !", " ?", " ."]
        )
        return [
            sentence[:-1] + terminator + " ",
            self.choose(
                self.phrases.starter_clauses if "." in terminator or "…" in terminator else self.phrases.clauses
            ),
        ]

    def _enclose_sentence(self, sentence: str) -> SentenceList:
        """Enclose `sentence` in quotes, brackets or emphasis, sometimes with a dialogue tag."""
        choose = self.choose
        opening, closing = self.choose(_QUOTES)
        sentence = (self.phrases.sample_fragment() if self.phrases.sample_bool(0.5) else sentence[:-1]) + choose(
            "...!?"
        )
        if opening[0] in "([*_":
            return [opening + sentence + closing]
        speaker = choose(
            [
                "he",
                "she",
                "they",
                "the " + choose(self.phrases.nouns),
                self.phrases.sample_name(),
                self.phrases.sample_name(),
                "I",
            ]
        )
        if self.phrases.sample_bool(0.6) and sentence[-1] != ".":
            tag = choose(
                [f"{speaker} {choose(_SPEECH_VERBS)}", f"{choose(_SPEECH_VERBS)} {self.phrases.sample_name()}"]
            )
            return [f"{opening}{sentence}{closing} {tag}{choose(['.', '.', ' loudly.', ' at last.'])}"]
        prefix = choose(["", "", f"{speaker[0].upper()}{speaker[1:]} {choose(_SPEECH_VERBS)}{choose([',', ':', ''])} "])
        return [prefix + opening + sentence + closing]

    def _append_citation(self, sentence: str) -> SentenceList:
        """Append a citation or a footnote mark."""
        number = self.rng.randint(1, 60)
        note = self.choose(
            [
                f"[{number}]",
                f"[{number}]",
                f"[{number}][{number + 1}]",
                f"[{number}, 7]",
                f"[{self.choose(self.phrases.nouns)} {self.choose(self.phrases.nouns)}]",
                "[a]",
                "²",
            ]
        )
        return [self.choose([sentence] * 5 + [sentence[:-1] + " "]) + note]

    def _insert_emoji(self, sentence: str) -> SentenceList:
        """Insert an emoji inside `sentence` or around its terminator."""
        emoji = self.choose(_EMOJI)
        if self.phrases.sample_bool(0.25):
            words = sentence.split(" ")
            index = self.rng.randint(1, len(words))
            return [" ".join([*words[:index], emoji, *words[index:]])]
        terminator = self.choose([f"! {emoji}", f". {emoji}", f" {emoji}", f" {emoji}.", f"!{emoji}", f"? {emoji}"])
        return [
            sentence[:-1] + terminator + " ",
            self.choose(self.phrases.starter_clauses if terminator[0] == " " else self.phrases.clauses),
        ]

    def _add_unspaced_sentence(self, sentence: str) -> SentenceList:
        """Add a following sentence with no space before it."""
        return [
            sentence[:-1] + self.choose("....!?"),
            self.choose(self.choose([self.phrases.starter_clauses, self.phrases.clauses])),
        ]

    def _prepend_label(self, sentence: str) -> SentenceList:
        """Prefix `sentence` with a label such as `Note:`."""
        label = self.choose(
            [
                "Note",
                "Step 1",
                "Warning",
                "Answer",
                "Q",
                "A",
                "Question",
                "Example",
                self.choose(self.phrases.nouns).title(),
            ]
        )
        if self.phrases.sample_bool(0.3):
            return [f"{label}: {self.phrases.sample_number()}. ", sentence]
        return [self.choose(["{}: {}", "{}: {}", "**{}**: {}", "**{}:** {}"]).format(label, sentence)]

    def _add_inline_list(self, sentence: str) -> SentenceList:
        """Add an enumerated list on the same line."""
        style = self.choose(["{}. ", "{}. ", "{}) ", "({}) "])
        items = [style.format(n) + self.phrases.sample_fragment() + ". " for n in self.choose(["123", "12", "abc"])]
        return [sentence + " ", *items[:-1], items[-1].rstrip()]

    def augment_sentences(self, text: SentenceList, probability: float) -> SentenceList:
        """Apply a random augmentation to each plain sentence of `text`, with the given `probability`."""
        augmentation_weights: dict[Callable[[str], SentenceList], float] = {
            self._insert_inner_period: 10, self._append_abbreviation: 3, self._append_ambiguous_word: 3.5, self._add_uncapitalized_sentence: 2.5,
            self._replace_terminator: 1, self._enclose_sentence: 4, self._append_citation: 1, self._insert_emoji: 0.7, self._add_unspaced_sentence: 1.2,
            self._prepend_label: 0.8, self._add_short_sentences: 2, self._add_inline_list: 0.2,
        }  # fmt: skip
        augmented = []
        for spaced_sentence in text:
            sentence = spaced_sentence.rstrip()
            if self.phrases.sample_bool(probability) and re.fullmatch(r"\w[^.!?\n]*\w\w\.", sentence):
                *before, last = self.rng.choices(list(augmentation_weights), list(augmentation_weights.values()))[0](
                    sentence
                )
                augmented += [*before, last + spaced_sentence[len(sentence) :]]
            else:
                augmented.append(spaced_sentence)
        return augmented
