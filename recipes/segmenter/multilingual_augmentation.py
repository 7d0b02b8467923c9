"""Augmentations for other languages: their own words around periods, and scripts that have no gold file."""

import random
import re
import unicodedata
from itertools import accumulate, pairwise

from recipes.segmenter.lexicon import load_abbreviations
from recipes.segmenter.sources import SentenceList

# For each script: some of its letters, its periods and its question mark.
_SCRIPTS = (
    ("कखगचजटडतदनपबमयरलवसहािीुेैों", "।।.", "?"),
    ("কখগচজটতদনপবমযরলসহািীুে", "।", "?"),
    ("கஙசஞடணதநபமயரலவாிுெ", ".", "?"),
    ("ابتجحدرسشعفقكلمنهوي", ".", "؟"),
    ("ابپتٹجچدرسکگلمنںہویے", "۔", "؟"),
    ("ሀለመሰረበተነአከወዘየደገ", "።", "፧"),
    ("ကခဂငစဆညတထနပဖမယရလ", "။", "။"),
    ("កខគងចជញដតថនបពមយរ", "។", "?"),
    ("აბგდევზთიკლმნოპრსტ", ".", "?"),
    ("αβγδεζηθικλμνοπρστυφχωάέίό", ".", ";"),
    ("αβγδεζηθικλμνοπρστυφχωήύώς", ".", ";"),
    ("абвгдежзиклмнопрстуфхцчшъя", ".", "?"),
)
_ROMAN_NUMERALS = "II III IV VI VII VIII IX XII XIV XVIII XIX XX".split()


def _get_script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _find_abbreviations(script: str, *kinds: str) -> list[str]:
    return [word for kind in kinds for word in load_abbreviations()[kind] if _get_script(word) == script]


class LanguageAugmenter:
    """Inserts abbreviations, initials, ordinals and dates into sentences of one space-delimited language."""

    def __init__(self, texts: list[SentenceList], rng: random.Random) -> None:
        self.rng = rng
        self.choose = rng.choice
        self.sentences = [s.strip() for text in texts for s in text if re.fullmatch(r"\w[^.\n]{15,200}\w\w\.\s*", s)]
        corpus = " ".join(self.sentences)
        inner_words = re.findall(r"(?<=\w )[^\W\d_]{2,}", corpus)
        self.words = [word for word in inner_words if not word[0].isupper()]
        self.names = [word for word in inner_words if word.istitle()] or self.words
        self.rare_names = list(dict.fromkeys(self.names))
        # Acronyms, numbers, numerals and words with inner punctuation.
        tokens = re.findall(r"(?<= )\w+(?:[\"'’״-]\w{1,2})?(?=[ ,])", corpus)
        self.irregular_tokens = [word for word in tokens if not word.isalpha() or (word.isupper() and len(word) > 1)]
        script = _get_script(max(self.words[:99], key=self.words[:999].count))
        self.is_cyrillic = script == "CYRILLIC"
        self.abbreviations = {kind: _find_abbreviations(script, kind) for kind in load_abbreviations()}
        # The words that precede an ordinal, in a language that writes ordinals with a period.
        all_sentences = " ".join(sentence.rstrip() + "\n" for text in texts for sentence in text)
        self.before_ordinal = re.findall(r"(\w+) \d{1,2}\. [^\W\d]", all_sentences)
        self.before_name = re.findall(r"(?<= )([^\W\d]{2,4}) (?=[A-ZÄÖÜ][a-zäöü])", corpus)

    def _sample_abbreviation(self, kind: str) -> str:
        return self.choose(self.abbreviations[kind] or [self.choose(self.words)[0]]) + "."

    def _sample_inner_phrase(self) -> str:
        choose = self.choose
        randint = self.rng.randint
        name = choose(self.rare_names)
        word = choose(self.words)
        day = randint(1, 31)
        month = randint(1, 12)
        year = randint(1900, 2030)
        phrases = [
            f"{self._sample_abbreviation('title')} {name}",
            f"{self._sample_abbreviation('link')} {choose([name, word, day])}",
            f"{self._sample_abbreviation('number')} {randint(1, 300)}",
            f"{choose([name, day, year])} {self._sample_abbreviation('final')} {word}",
            f"{choose(['', choose(self.names)[0] + '. '])}{choose(self.names)[0]}. {name}",
            f"{word[0]}. {choose([choose(self.words), name, day])}",
            choose(
                [
                    f"{day}. {month}. {year}",
                    f"{year}. {month}. {day}. {word}",
                    f"{month}. {day}.{choose(['', ' '])}{word}",
                ]
            ),
        ]
        phrases += [
            choose(["[{} {}]", "[{}]", "({} {})", '"{} {}"', "{}"]).format(choose([word.title(), name, word]), name)
        ] * 2
        if len(self.before_ordinal) >= 5:
            phrases += [f"{choose([day, year])}. {word}", f"{choose(_ROMAN_NUMERALS)}. {choose([name, word])}"]
            phrases += [f"{choose(self.before_ordinal)} {randint(1, 99)}. {choose([name, word])}"] * 2
        if len(self.before_ordinal) >= 5 and len(self.names) > len(self.words) / 4:  # The language capitalizes nouns.
            phrases += [f"{choose(self.before_name)} {randint(1, 40)}. {name}"] * 4
        return choose(phrases)

    def sample_text(self) -> SentenceList:
        """Return two sentences. The first has an inner period, or ends in a word that resembles an abbreviation."""
        first = self.choose(self.sentences)
        second = self.choose(self.sentences)
        words = first.split(" ")
        if self.rng.random() < 0.62:
            words.insert(
                self.rng.choice([len(words) - 1, self.rng.randint(1, len(words))]), self._sample_inner_phrase()
            )
            if words[-1][-1] != ".":
                words[-2] = words[-2].rstrip(".")
                words[-1] += "."
            return [" ".join(words) + " ", second]
        letter = self.choose([self.choose(self.names)[0], self.choose("ABCDKLMNSTVX")]).upper()
        final_words = [f"{self._sample_abbreviation('number')} {self.rng.randint(1, 40)}", self.choose(self.rare_names)]
        final_words += [self.choose(self.irregular_tokens or self.words)] * 3
        if self.is_cyrillic:
            final_words += [letter] * 3
        if letter.isupper():
            final_words.append(letter)
        prefix = self.choose([""] * 9 + [f"{self.rng.randint(1, 2030)} "])
        return [
            f"{first[:-1]} {self.choose(final_words)}. ",
            prefix + (second[0].lower() + second[1:] if prefix else second),
        ]


def convert_to_random_script(text: SentenceList, rng: random.Random) -> SentenceList:
    """Replace the letters and punctuation of English `text` by those of a random script that has no gold file."""
    letters, periods, question_mark = rng.choice(_SCRIPTS)
    terminator = rng.choice(periods)
    abbreviations = _find_abbreviations(_get_script(letters), "title", "link", "final")

    def sample_word(match: re.Match[str]) -> str:
        word = "".join(rng.choices(letters, k=max(2, min(len(match[0]), rng.randint(2, 9)))))
        return word.title() if match[0][0].isupper() and letters.islower() and letters[0] < "ა" else word

    augmented = []
    for sentence in filter(re.compile(r"[^.!?;]*(?:\w{3}|\d|\))[.!?]\W*").fullmatch, text):
        sentence = sentence.replace(".", "?") if rng.random() < 0.3 else sentence
        sentence = re.sub(r"[A-Za-z]+", sample_word, sentence).replace(".", terminator).replace("?", question_mark)
        if rng.random() < 0.12:
            opening, closing = rng.choice(['""', "“”", "''", "«»", ('"', ' "'), ("“", " ”")])
            prefix = rng.choice(["", sentence[:20].strip(terminator + question_mark) + ", "])
            sentence = prefix + opening + sentence.rstrip() + closing + " "
        if rng.random() < 0.3:
            dotted = [rng.choice(abbreviations or letters) + "." for _ in range(rng.choice([1, 1, 2]))]
            dotted = rng.choice([" ", " ", ""]).join(dotted)
            sentence = rng.choice([sentence.replace(" ", f" {dotted} ", 1), f"{dotted} {sentence}"])
        augmented.append(sentence)
    return augmented


def augment_unspaced_text(text: SentenceList, rng: random.Random) -> SentenceList:
    """Add short sentences, other terminators, titles and quotations to Chinese or Japanese `text`."""
    joined_text = "".join(text)
    is_japanese = bool(re.search("[ぁ-ん]", joined_text))

    def sample_fragment() -> str:
        run = rng.choice(re.findall(r"[^\W\da-zA-Z]{2,}", joined_text))
        start = rng.randrange(len(run) - 1)
        return run[start : start + rng.randint(2, 9)]

    augmented = []
    for sentence in text:
        if sentence.endswith("。") and rng.random() < 0.4:
            terminator = rng.choice(["？", "！", "！", "？", "！？", "!", "?", "。", "。", "。", "……。"])
            sentence = rng.choice([sentence[:-1], sample_fragment(), sample_fragment()]) + terminator
            if (random_value := rng.random()) < 0.12:
                prefix = sample_fragment()
                title = sample_fragment() + rng.choice("！？") + rng.choice(["", sample_fragment()])
                sentence = f"{prefix}《{title}》{sentence}"
            elif random_value < 0.5:
                opening, closing = rng.choice(["「」", "“”", "『』"])
                tag = (
                    rng.choice(["と", "と", "って", "と、"]) + sample_fragment() + "。"
                    if is_japanese and random_value < 0.35
                    else ""
                )
                prefix = rng.choice(["", sample_fragment() + ("" if tag else "：")]) if tag or not is_japanese else ""
                first = sample_fragment() + rng.choice("！？") if tag and rng.random() < 0.4 else ""
                sentence = prefix + opening + first + sentence + closing + tag
            elif is_japanese and random_value < 0.65:
                augmented.append(sentence)
                sentence = "と" + sample_fragment() + "。"
        augmented.append(sentence)
    return augmented


def wrap_unspaced_text(text: SentenceList, rng: random.Random) -> SentenceList:
    """Hard-wrap Chinese or Japanese `text`, sometimes below a title or fields on separate lines."""
    joined_text = "".join(text)
    width = rng.choice([rng.randint(10, 20), rng.randint(20, 45)])
    boundaries = [0, *accumulate(map(len, text))]

    def format_character(offset: int) -> str:
        after_comma = joined_text[offset] in "，、" and rng.random() < 0.1
        can_break = joined_text[offset + 1 : offset + 2].isalnum() and not joined_text[offset : offset + 2].isascii()
        if can_break and (offset % width == width - 1 or after_comma):
            return joined_text[offset] + "\n"
        return joined_text[offset]

    runs = re.findall(r"[^\W\da-zA-Z]{2,}", joined_text)
    header_lines = [rng.choice(runs)[: rng.randint(2, 7)] for _ in range(rng.choice([0, 0, 1, 3]))]
    header_lines = [line + rng.choice(["", "", "：" + rng.choice(runs)[:4]]) + "\n" for line in header_lines]
    return header_lines + ["".join(map(format_character, range(start, end))) for start, end in pairwise(boundaries)]
