"""The tagger's English datasets: gold files, and raw text that the boundary classifier labels."""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from recipes.data import read_jsonl
from recipes.segmenter import sources
from sentwise import Segmenter
from sentwise.boundaries.tagger import WORD_PATTERN, normalize_word
from sentwise.evaluation.metrics import GoldText, build_gold_text
from sentwise.records import Sentence

# The probability that a line break starts a new text. The other line breaks are removed, as speaker turns are in
# captions.
_PARAGRAPH_BREAK_PROBABILITY = 0.3
_DISCOURSE_MARKER_PROBABILITY = 0.25
_FILLER_PROBABILITY = 0.25
_REPETITION_PROBABILITY = 0.15
_BACKCHANNEL_PROBABILITY = 0.1
_WORDS_PER_DISFLUENCY_TRIAL = 12
_PROSE_AUGMENTATION_PROBABILITY = 0.15
_SPEECH_AUGMENTATION_PROBABILITY = 0.8
_MAX_DIGIT_FRACTION = 1 / 8
_MIN_DEDUPLICATION_CHARACTERS = 12

_DISCOURSE_MARKERS = (
    "And|And|So|So|But|And then|And so|Well,|Now,|Okay, so|You know,|I mean,|Um,|Uh,|Yeah,|Oh,|Like,".split("|")
)
_FILLERS = "um|um|uh|uh|you know|like|I mean|actually|just|kind of".split("|")
_BACKCHANNELS = "Yeah|Yeah|Okay|Right|Yes|No|Oh|Mhm|Hm|All right|I know|I don't know|Really|That's right|Wow".split("|")
# Matches a speaker label, a list marker, a footnote reference, a timestamp or a stage direction.
_NON_SPEECH_ANNOTATION = re.compile(
    r"^ *(?:[A-Z][\w.'-]*(?: [A-Z\d][\w.'-]*){0,2}:|\d+[.)]|[-*•]) +"
    r"|\[[^\]\n]{1,30}\]|\((?:[A-Z ]+|[\d:]+|[Ll]augh\w+)\)",
    re.MULTILINE,
)
_LINE_WRAP = re.compile(r"\n(?=[a-z]|I )")
_COMPLETE_SENTENCE = re.compile(r"""["“‘'(]*[A-Z\d][^\n]*[.!?]["”’')]*""")


def add_disfluencies(sentences: list[str], rng: random.Random) -> list[str]:
    """Return `sentences` with random fillers, repetitions, discourse markers and backchannels, sampled with `rng`."""
    augmented = []
    for sentence in sentences:
        words = sentence.split(" ")
        for _ in range(1 + len(words) // _WORDS_PER_DISFLUENCY_TRIAL):
            if rng.random() < _FILLER_PROBABILITY:
                words.insert(rng.randrange(len(words)), rng.choice(_FILLERS) + ",")
            if rng.random() < _REPETITION_PROBABILITY:
                index = rng.choice((0, rng.randrange(len(words))))
                repetition_length = rng.choice((1, 1, 2, 3))
                words[index:index] = words[:-1][index : index + repetition_length]
        if rng.random() < _DISCOURSE_MARKER_PROBABILITY and words[0].lower() not in ("and", "but", "so"):
            words.insert(0, rng.choice(_DISCOURSE_MARKERS))
        backchannel = rng.choice(_BACKCHANNELS)
        if rng.random() < _BACKCHANNEL_PROBABILITY:
            augmented.append(backchannel + ".")
        augmented.append(" ".join(words))
    return augmented


def _is_complete_prose(sentence: Sentence) -> bool:
    digit_count = len(list(filter(str.isdigit, sentence.text)))
    has_few_digits = digit_count < _MAX_DIGIT_FRACTION * len(sentence.text)
    return sentence.kind == "prose" and has_few_digits and bool(_COMPLETE_SENTENCE.fullmatch(sentence.text))


def iter_labelled_passages(texts: Iterable[str], rng: random.Random) -> Iterator[list[str]]:
    """Segment `texts`, and yield passages of complete prose sentences. Long sentences are deduplicated in each text."""
    segmenter = Segmenter()
    for text in texts:
        passage = []
        seen_sentences = set()
        for line in _NON_SPEECH_ANNOTATION.sub("", _LINE_WRAP.sub(" ", text)).splitlines():
            for sentence in filter(_is_complete_prose, segmenter.segment(line)):
                if len(sentence.text) < _MIN_DEDUPLICATION_CHARACTERS or sentence.text not in seen_sentences:
                    passage.append(sentence.text)
                    seen_sentences.add(sentence.text)
            if line and passage and rng.random() < _PARAGRAPH_BREAK_PROBABILITY:
                yield passage
                passage = []
        if passage:
            yield passage


def _build_gold_texts(passages: list[list[str]], rng: random.Random, augmentation_probability: float) -> list[GoldText]:
    rng.shuffle(passages)
    gold_texts = []
    for passage in passages:
        sentences = add_disfluencies(passage, rng) if rng.random() < augmentation_probability else passage
        gold_texts.append(build_gold_text(" ".join(sentences), sentences))
    return gold_texts


def _load_gold_passages(data_directory: Path, *group_names: str) -> list[list[str]]:
    return [
        [sentence.strip() for sentence in sentences]
        for group_name in group_names
        for sentences in sources.load_gold_group(data_directory, group_name)
    ]


def load_prose_texts(data_directory: Path) -> list[GoldText]:
    """Return the English texts in `data_directory`, shuffled, with disfluencies added to a small fraction."""
    rng = random.Random(0)
    passages = _load_gold_passages(data_directory, "web", "spoken")
    passages += iter_labelled_passages(map("".join, sources.load_gold_group(data_directory, "legal")), rng)
    for source in ("oasst", "dolly", "wikipedia", "asked", "gsm8k"):
        passages += iter_labelled_passages(sources.load_unlabelled_texts(data_directory, source), rng)
    return _build_gold_texts(passages, rng, _PROSE_AUGMENTATION_PROBABILITY)


def load_speech_texts(data_directory: Path) -> list[GoldText]:
    """Return the most informal sources in `data_directory`, oversampled, with disfluencies added to most texts."""
    rng = random.Random(1)
    passages = _load_gold_passages(data_directory, "web", "spoken", "spoken") * 2
    passages += iter_labelled_passages(sources.load_unlabelled_texts(data_directory, "oasst"), rng)
    return _build_gold_texts(passages, rng, _SPEECH_AUGMENTATION_PROBABILITY)


def _build_unpunctuated_text(sentences: list[str]) -> GoldText:
    normalized = [" ".join(map(normalize_word, WORD_PATTERN.finditer(sentence))) for sentence in sentences]
    return build_gold_text(" ".join(filter(None, normalized)), normalized)


def load_development_sets(data_directory: Path) -> dict[str, list[GoldText]]:
    """Return EWT's development set and the model-written transcripts, without case or punctuation."""
    ewt_rows = read_jsonl(data_directory / "boundaries/ud_en_ewt/dev.jsonl")
    transcripts = Path(__file__).with_name("development.txt").read_text("utf-8").split("\n\n")
    return {
        "EWT": [_build_unpunctuated_text(row["sentences"]) for row in ewt_rows],
        "transcripts": [_build_unpunctuated_text(transcript.splitlines()) for transcript in transcripts],
    }
