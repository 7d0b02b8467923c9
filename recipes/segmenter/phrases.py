"""Random English phrases with ambiguous punctuation, for data augmentation."""

import random
import re

from recipes.segmenter.lexicon import load_abbreviations
from recipes.segmenter.sources import SENTENCE_STARTERS

_DOTTED_NOUNS = "U.S. U.S. U.K. U.S.A. D.C. U.N. E.U. N.Y. L.A. B.C. A.D. U.S.S.R. S.A.".split()
DEGREES = ("Ph.D.", "M.D.", "B.A.", "M.Sc.", "J.D.", "B.Sc.", "M.A.")
_DOTTED_CONNECTIVES = "e.g.|e.g.|i.e.|i.e.|a.k.a.|v.|w.r.t.|z. B.|z.B.|d. h.|u. a.|p. ej.|p. ex.|т. е.|т.е.|N.B.".split(
    "|"
)
FUNCTION_WORDS = "a an the of in on at to for by with from near into and or but as than is are was were".split()
FILE_EXTENSIONS = ["py", "txt", "js", "json", "com", "org", "md", "csv", "io", "html"]


class PhraseSampler:
    """Samples phrases, with the names, nouns and clauses of `sentences`."""

    def __init__(self, sentences: list[str], seed: int) -> None:
        self.rng = random.Random(seed)
        self.choose = self.rng.choice
        corpus = " ".join(sentences)
        self.names = [
            name for name in re.findall(r"(?<=[a-z] )[A-Z][a-z]{2,}", corpus) if name not in SENTENCE_STARTERS
        ]
        self.nouns = re.findall(r"(?<=\bthe )[a-z]{3,}", corpus)
        known_abbreviations = {word.lower() for words in load_abbreviations().values() for word in words}
        self.abbreviation_homographs = [
            word for word in re.findall(r" ([a-z]{2,})(?=[ ,])", corpus) if word in known_abbreviations
        ]
        self.clauses = [s.strip() for s in sentences if re.fullmatch(r"[A-Z][\w ,'-]+\w\.\s*", s)]
        self.starter_clauses = [s for s in self.clauses if s.split()[0] in SENTENCE_STARTERS]
        self.interjections = [s[:-1] for s in map(str.strip, sentences) if re.fullmatch(r"[A-Z][a-z]{1,5}[.!?]", s)]
        self.interjections += re.findall(r"(?:^|[.!?] )([A-Z][a-z]{1,3}),", corpus)
        self.predicates = re.findall(r"\b(?:[Hh]e|[Ss]he|[Ii]t|[Tt]hey) ([a-z]+(?:ed|s)\b[\w ,]*\w\.)", corpus)

    def sample_bool(self, probability: float) -> bool:
        """Return True with the given `probability`."""
        return self.rng.random() < probability

    def sample_number(self) -> str:
        """Return a digit, an integer, a year or a decimal."""
        randint = self.rng.randint
        return str(
            self.choose(
                [
                    randint(1, 9),
                    randint(1, 9),
                    randint(10, 99),
                    randint(100, 999),
                    randint(1900, 2030),
                    randint(11, 999) / 10,
                ]
            )
        )

    def sample_letter(self) -> str:
        """Return a capital letter that is common as an initial."""
        return self.choose("ABCDEFGHIJKLMNOPRSTVWXY")

    def sample_abbreviation(self, kind: str) -> str:
        """Return an ASCII abbreviation of `kind`, with its period."""
        words = [word for word in load_abbreviations()[kind] if word.isascii()]
        return words[int(len(words) * self.rng.random() ** 2)] + "."  # The common ones are listed first.

    def sample_inner_phrase(self) -> str:
        """Return a phrase with punctuation that is no sentence boundary."""
        choose = self.choose
        sample_name = self.sample_name
        noun = self.choose(self.nouns)
        sample_number = self.sample_number
        sample_letter = self.sample_letter
        numbered = choose([self.sample_abbreviation("number")] * 5 + ["p.", "c.", "n.", "S."])
        return choose([
            lambda: f"{self.sample_abbreviation('title')} {sample_name()}",
            lambda: f"{choose(['Dr.', 'Mr.', 'Mrs.', 'Prof.', 'St.', 'Ms.', 'Ft.', 'Sr.', 'M.'])} {sample_name()}",
            lambda: f"{self.sample_abbreviation('title')} {choose([self.sample_abbreviation('title'), sample_letter() + '.'])} {sample_name()}",
            lambda: f"{choose([numbered, numbered.lower()])} {choose([sample_number(), sample_number(), f'({sample_number()})', 'S1', '2B', 'IV'])}",
            lambda: f"({choose(['', 'see ', 'cf. '])}{numbered} {sample_number()})",
            lambda: f"{self.sample_abbreviation('link')} {choose([sample_name(), noun, sample_number()])}",
            lambda: choose(["{} {}", "({} {})", "{}, {}"]).format(choose(_DOTTED_CONNECTIVES), choose([sample_name(), noun, sample_number(), "The " + sample_name()])),
            lambda: f"{sample_name()} {choose(['v.', 'vs.'])} {sample_name()}",
            lambda: f"{choose(['', sample_name() + ' '])}{choose([' ', '']).join(sample_letter() + '.' for _ in range(choose([1, 1, 2, 3])))} {sample_name()}",
            lambda: f"{sample_letter()}. {choose([noun, noun + 'ii', noun[:4] + 'us'])}",
            lambda: f"{self.sample_final_phrase()} {choose([noun, 'and', 'in', 'on', 'is', 'was', f'({noun})', f'({sample_name()})', f'({sample_number()})'])}",
            lambda: f"{self.sample_final_phrase()}{choose([',', ';', ')', '),'])} {choose([noun, sample_name(), 'I'])}",
            lambda: f"the {choose(_DOTTED_NOUNS)} {choose([sample_name(), sample_name(), noun.title()])}",
            lambda: f"{sample_number()} {choose(['a.m.', 'p.m.'])} {choose(['EST', 'Monday', 'Friday', 'Eastern', 'GMT', 'Tuesday'])}",
            lambda: f"{sample_name()} et al. {choose(['({})', '[{}]', '{}']).format(sample_number())}",
            lambda: f"{noun}{choose(['...', '…', ' ...', ' . . .', ' [...]', ' (...)', ' (!)', ' (?)'])} {choose([noun, 'and', 'but', 'well', 'maybe'])}",
            lambda: f"{choose([noun, sample_name(), f'({noun})', f'{sample_letter()}{sample_number()}(+)', sample_number()])} {choose([sample_letter(), 'A', sample_letter() * 3])}{choose(' -')}{noun}",
            lambda: f"{noun}{choose(':;')} {choose([noun, 'the', 'it', 'although', sample_number(), sample_letter() * 3])}",
            lambda: f"{choose([sample_letter() * 2 + sample_letter(), sample_name(), noun])}.{choose([noun.upper(), noun[:3].upper(), sample_name()])}",
            lambda: f"{noun} . . . {choose([noun, 'I', sample_name()])}",
            lambda: f"{choose([noun, sample_name()])}.{choose([choose(FILE_EXTENSIONS), sample_name() + sample_name(), noun.title() + '()', noun.upper(), sample_name() + '.' + noun])}",
            lambda: f"{choose([noun.title() + '!', sample_name() + '!'])} {choose(['is', 'in', 'and', 'was', 'has'])}",
            lambda: choose(['"{}{}"', "“{}{}”", "({}{})", "'{}{}'"]).format(self.sample_fragment(), choose("!?!?.")) + f" {choose([noun, 'and', 'to', 'in', 'was'])}",
            lambda: f"({self.sample_fragment().lower()}{choose('.?!')} {self.sample_fragment()}{choose(['', '.', '!'])}) {choose(['and', noun])}",
            lambda: f"{self.sample_synthetic_abbreviation()} {self.sample_rare_name()}",
            lambda: f"{choose(FUNCTION_WORDS[3:12])} {self.rng.randint(1, 12)}/{self.rng.randint(1, 28)}/{self.rng.randint(1990, 2030)} 10:{self.rng.randint(10, 59)}",
        ])()  # fmt: skip

    def sample_final_phrase(self) -> str:
        """Return a phrase that ends in an abbreviation or a letter, and can end a sentence."""
        choose = self.choose
        return choose([
            f"{choose([self.sample_name(), self.sample_number()])} {self.sample_abbreviation('final')}",
            f"{self.sample_name()} {choose(['Inc.', 'Co.', 'Ltd.', 'Jr.', 'St.', 'Corp.', 'et al.'])}",
            f"{choose(self.nouns)}, etc.",
            f"the {choose(_DOTTED_NOUNS)}",
            f"{choose(['a', 'her', 'his', 'my'])} {choose(DEGREES)}",
            f"at {self.rng.randint(1, 12)}{choose(['', ':30'])} {choose(['a.m.', 'p.m.', 'P.M.', 'A.M.'])}",
            f"{choose([choose(self.nouns), choose(self.nouns), choose(self.nouns).title()])} {choose([self.sample_letter()] * 3 + ['x', 'n', 'y'])}.",
        ])  # fmt: skip

    def sample_rare_name(self) -> str:
        """Return an out-of-vocabulary name, made of two nouns."""
        return (self.choose(self.nouns)[:4] + self.choose(self.nouns)[-5:]).title()

    def sample_synthetic_abbreviation(self) -> str:
        """Return an unlisted abbreviation: the prefix or the consonants of a word."""
        word = self.sample_rare_name()
        return (
            self.choose([word, word[0] + re.sub("[aeiou]", "", word[1:]), word[0] + word[2:]])[: self.choose([3, 3, 4])]
            + "."
        )

    def sample_name(self) -> str:
        """Return a proper noun of the corpus."""
        return self.choose(self.names)

    def sample_fragment(self) -> str:
        """Return the first words of a clause."""
        words = self.choose(self.clauses)[:-1].split()[: self.rng.randint(1, 6)]
        while len(words) > 1 and words[-1] in FUNCTION_WORDS:
            words.pop()
        return " ".join(words).rstrip(",")
