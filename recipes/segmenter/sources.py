"""Texts whose sentence boundaries are known, from gold files or from a high-precision rule."""

import re
from itertools import accumulate, pairwise
from pathlib import Path

from recipes.data import load_training_texts, read_jsonl
from recipes.segmenter.lexicon import load_abbreviations
from sentwise.evaluation.metrics import GoldText, build_gold_text

# A text as its sentences, each with its trailing whitespace.
SentenceList = list[str]

# The treebanks whose train file is used, and those of which only the dev file is available.
_TRAIN_TREEBANKS = (
    "da_ddt fa_seraji fi_tdt he_iahltwiki hr_set hy_armtdp id_gsd it_parlamint ko_kaist nl_alpino no_bokmaal pt_bosque "
    "ro_rrt sk_snk sl_ssj sv_talbanken th_tud tr_boun uk_parlamint vi_vtb"
)
_DEV_TREEBANKS = "de_gsd es_gsd fr_gsd ja_gsd ru_gsd zh_gsdsimp"
LANGUAGE_FILES = {name[:2]: [f"ud_{name}/train.jsonl.gz"] for name in _TRAIN_TREEBANKS.split()}
LANGUAGE_FILES |= {name[:2]: [f"ud_{name}/dev.jsonl"] for name in _DEV_TREEBANKS.split()}
GOLD_FILES = LANGUAGE_FILES | {
    "web": ["ud_en_ewt/train.jsonl.gz"],
    "spoken": ["ud_en_eslspok/train.jsonl.gz"],
    "legal": ["multilegalsbd/en_train.jsonl.gz"],
    "laws": ["multilegalsbd/*_Constitution.jsonl", "multilegalsbd/pt_C[Dir]*.jsonl"],
}
SENTENCE_STARTERS = frozenset(
    (
        "The This That These Those It Its He She They We You I In On At There Then However But A An If When After Our "
        "His Her Their My What How Why Some Many Most As For Thus Here So Now Later Please Each All Both Although "
        "While"
    ).split()
)
_CANDIDATE = re.compile(r"""([^\W_]*)([)\]"”’']*)([.!?]+)["”’')]*(?:\[[^\]\n]{1,20}\])* +(?=["“‘'(]?(\w+))|\s*\n\s*""")


def load_gold_group(data_directory: Path, name: str) -> list[SentenceList]:
    """Return the texts of the group `name` of `GOLD_FILES`."""
    paths = [path for pattern in GOLD_FILES[name] for path in sorted((data_directory / "boundaries").glob(pattern))]
    gold_texts = [build_gold_text(row["text"], row["sentences"]) for path in paths for row in read_jsonl(path)]
    return [
        _split_at_offsets(text, [len(text) - len(text[end:].lstrip()) for end in ends]) for text, ends in gold_texts
    ]


def convert_to_gold_texts(texts: list[SentenceList]) -> list[GoldText]:
    """Return each of `texts` as one string with the offsets at which its sentences end."""
    gold_texts = []
    for sentences in texts:
        ends = [
            end - len(sentence) + len(sentence.rstrip())
            for sentence, end in zip(sentences, accumulate(map(len, sentences)), strict=True)
        ]
        gold_texts.append(GoldText("".join(sentences), ends))
    return gold_texts


def load_unlabelled_texts(data_directory: Path, source: str) -> list[str]:
    """Return the English texts of the corpus `source`."""
    if source == "asked":
        paths = sorted(data_directory.glob("teach/asked/*.jsonl.gz"))
        return [row["text"] for path in paths for row in read_jsonl(path)]
    return load_training_texts(data_directory)[source]


def _split_paragraphs(text: str) -> list[str]:
    """Return the paragraphs and list items of `text`, or none if it contains code or a table."""
    if re.search(r"```|\||^    ", text, re.MULTILINE):
        return []
    return [part.strip() for part in re.split(r"\n\s*\n|\n(?=\s*(?:[-*•]|\d+[.)]) )", text) if part.strip()]


def label_with_rules(data_directory: Path, source: str) -> list[SentenceList]:
    """Return the paragraphs of the corpus `source` in which a high-precision rule decides every candidate."""
    paragraphs = [
        paragraph for text in load_unlabelled_texts(data_directory, source) for paragraph in _split_paragraphs(text)
    ]
    abbreviation_kinds = {
        word.lower(): kind for kind, words in reversed(load_abbreviations().items()) for word in words
    }
    labelled_texts = []
    for paragraph in paragraphs:
        labels = [(match.end(), _is_boundary(match, abbreviation_kinds)) for match in _CANDIDATE.finditer(paragraph)]
        if all(label is not None for _, label in labels):
            labelled_texts.append(_split_at_offsets(paragraph, [offset for offset, label in labels if label]))
    return labelled_texts


def _is_boundary(match: re.Match[str], abbreviation_kinds: dict[str, str]) -> bool | None:
    """Return whether the candidate `match` is a sentence boundary, or None if the rule cannot decide."""
    word, closing_marks, terminator, next_word = match.groups()
    if terminator is None:  # A line break. Chat messages are not hard-wrapped, except for pasted text.
        return None if match.string[match.end() :][:1].islower() or match.string[match.start() - 1] == "," else True
    kind = abbreviation_kinds.get(word.lower())
    if terminator == "." and not closing_marks and ((len(word) == 1 and word.isalpha()) or kind):
        if next_word in SENTENCE_STARTERS and next_word not in ("A", "I"):
            return None if kind in ("title", "link") or word in "gev" else True
        return None if next_word[0].isupper() and kind not in (None, "title", "link") else False
    if next_word[0].islower():
        return False if match[0].rstrip()[-1] not in ".!?" or terminator.startswith("..") else None
    return None if terminator.startswith("..") or match.start() < 2 else True


def _split_at_offsets(text: str, offsets: list[int]) -> SentenceList:
    return [text[start:end] for start, end in pairwise([0, *offsets, len(text)]) if start < end]
