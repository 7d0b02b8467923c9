"""Reader examples from people's questions on Wikipedia: answerable, unanswerable and yes/no ones."""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recipes.data import read_jsonl
from recipes.reader.examples import ReaderExample
from recipes.spans.questions import DATASET_NAMES, locate_answer
from sentwise import Segmenter, Sentence

HELD_OUT_MODULUS = 40
MAX_CONTEXT_CHARACTERS = 700
TITLE_PROBABILITY = 0.3
PREVIOUS_SENTENCE_PROBABILITY = 0.3
DISTRACTOR_PROBABILITY = 0.25
NEGATIVE_PROBABILITY = 0.27
ADVERSARIAL_NEGATIVE_PROBABILITY = 0.12
YES_NO_PROBABILITY = 0.35
NEGATION_PROBABILITY = 0.75
MIN_SHARED_STEM_FRACTION = 0.4

_STOP_WORDS = frozenset(
    "a an the of in on at to for by with from and or is are was were be do does did what which who whom whose when "
    "where why how many much that this it its".split()
)
_AUXILIARY = "is|was|are|were|did|does|do|can"
# A wh-question's pattern, and the template of the yes/no question that proposes an answer to it.
_YES_NO_TEMPLATES = (
    (re.compile(rf"(?:when|where|(?:in )?what year) ({_AUXILIARY}) (.+)", re.I), "{0} {1} in {answer}?"),
    (re.compile(r"(?:what|who) (is|was|are|were) (the .+)", re.I), "{0} {answer} {1}?"),
    (re.compile(r"(?:what|who) (did|does|do|can) (.+)", re.I), "{0} {1} {answer}?"),
    (re.compile(r"how many (\w+) (did|does|do|can) (.+)", re.I), "{1} {2} {answer} {0}?"),
)
_FIRST_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|will)\b")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't")


class LocatedQuestion(NamedTuple):
    """A question with the sentence that answers it. `start` and `end` are the answer's offsets in `sentence`."""

    question: str
    sentence: str
    previous_sentence: str
    start: int
    end: int

    @property
    def answer(self) -> str:
        return self.sentence[self.start : self.end]


def extract_content_stems(text: str) -> frozenset[str]:
    """Return the first five letters of each content word of `text`, so that inflected forms match."""
    return frozenset(word[:5] for word in re.findall(r"\w+", text.lower()) if word not in _STOP_WORDS)


def read_articles(data_directory: Path, *, held_out: bool) -> dict[str, list[dict[str, Any]]]:
    """Return the passages by article title. One article in `HELD_OUT_MODULUS` is held out."""
    articles = defaultdict(list)
    for name in DATASET_NAMES:
        for passage in read_jsonl(data_directory / f"teach/asked/{name}.jsonl.gz"):
            if (zlib.crc32(passage["title"].encode()) % HELD_OUT_MODULUS == 0) == held_out:
                articles[passage["title"].replace("_", " ")].append(passage)
    return articles


def _locate_question(question: dict[str, Any], sentences: list[Sentence]) -> LocatedQuestion | None:
    if not (location := locate_answer(question, sentences)):
        return None
    index, start, end = location
    previous_sentence = sentences[index - 1].text if index else ""
    return LocatedQuestion(question["question"].strip(), sentences[index].text, previous_sentence, start, end)


def _match_yes_no_template(question: str) -> Callable[..., str] | None:
    """Return a function from the keyword `answer` to the yes/no form of `question`, or None if it has none."""
    for pattern, template in _YES_NO_TEMPLATES:
        if match := pattern.fullmatch(question.rstrip("? ")):
            return partial(template.format, *match.groups())
    return None


class ArticleSampler:
    """Samples contexts for one article's questions, as a retriever would return them."""

    def __init__(self, title: str, passages: list[dict[str, Any]], segmenter: Segmenter, rng: random.Random) -> None:
        self._title = title
        self._rng = rng
        self._questions: list[LocatedQuestion] = []
        self._unanswerable: list[tuple[str, list[Sentence]]] = []
        self._stems: dict[str, frozenset[str]] = {}
        for passage in passages:
            sentences = segmenter.segment(passage["text"])
            self._stems |= {sentence.text: extract_content_stems(sentence.text) for sentence in sentences}
            located = (_locate_question(question, sentences) for question in passage["questions"])
            self._questions += filter(None, located)
            self._unanswerable += [(question, sentences) for question in passage.get("unanswerable", ())]

    def iter_examples(self) -> Iterator[ReaderExample]:
        """Yield a span example for each question, and a sample of negative and yes/no examples."""
        for question in self._questions:
            distractors = self._find_distractors(question)
            yield self._build_span_example(question, distractors)
            if distractors and self._rng.random() < NEGATIVE_PROBABILITY:
                sentences = self._rng.sample(distractors, min(len(distractors), self._rng.choice((1, 1, 2))))
                yield ReaderExample(question.question, self._sample_prefix() + " ".join(sentences), "none")
            if self._rng.random() < YES_NO_PROBABILITY:
                yield from self._iter_yes_no_examples(question, distractors)
        for text, sentences in self._unanswerable:
            if self._rng.random() < ADVERSARIAL_NEGATIVE_PROBABILITY:
                stems = extract_content_stems(text)
                nearest = max(sentences, key=lambda sentence: len(stems & self._stems[sentence.text]))
                yield ReaderExample(text, self._sample_prefix() + nearest.text, "none")

    def _sample_prefix(self) -> str:
        return f"{self._title}: " if self._rng.random() < TITLE_PROBABILITY else ""

    def _find_distractors(self, question: LocatedQuestion) -> list[str]:
        stems = extract_content_stems(question.question)
        answer = question.answer.lower()
        ranked = sorted(self._stems, key=lambda sentence: -len(stems & self._stems[sentence]))
        return [sentence for sentence in ranked[:6] if answer not in sentence.lower()][:4]

    def _build_span_example(self, question: LocatedQuestion, distractors: list[str]) -> ReaderExample:
        stems = extract_content_stems(question.question)
        needs_context = len(stems & self._stems[question.sentence]) < MIN_SHARED_STEM_FRACTION * len(stems)
        before = ""
        after = ""
        if question.previous_sentence and (needs_context or self._rng.random() < PREVIOUS_SENTENCE_PROBABILITY):
            before = question.previous_sentence + " "
        elif distractors and self._rng.random() < DISTRACTOR_PROBABILITY:
            before = self._rng.choice(distractors) + " "
        if distractors and self._rng.random() < DISTRACTOR_PROBABILITY:
            after = " " + self._rng.choice(distractors)
        before = self._sample_prefix() + before
        context = before + question.sentence + after
        offset = len(before)
        return ReaderExample(question.question, context, "span", offset + question.start, offset + question.end)

    def _iter_yes_no_examples(self, question: LocatedQuestion, distractors: list[str]) -> Iterator[ReaderExample]:
        if not (template := _match_yes_no_template(question.question)):
            return
        alternatives = [
            other.answer
            for other in self._questions
            if other.question[:4] == question.question[:4]
            and other.answer[0].isdigit() == question.answer[0].isdigit()
            and not extract_content_stems(other.answer) & extract_content_stems(question.answer)
        ]
        answer = question.answer
        context = question.sentence
        label = self._rng.choice(("yes", "yes", "yes", "no", "no", "no", "none"))
        if label == "none" and distractors:
            context = distractors[0]
        elif label == "no" and (negated := self._sample_negation(question)):
            context = negated
        elif label == "no" and alternatives:
            answer = self._rng.choice(alternatives)
        elif label != "yes":
            return
        text = template(answer=answer).replace(" in in ", " in ")
        yield ReaderExample(text[0].upper() + text[1:], self._sample_prefix() + context, label)

    def _sample_negation(self, question: LocatedQuestion) -> str | None:
        """Negate a sentence that has a single auxiliary, if that precedes the answer."""
        matches = list(_FIRST_AUXILIARY.finditer(question.sentence))
        if len(matches) != 1 or matches[0].end() > question.start or _NEGATION.search(question.sentence):
            return None
        if self._rng.random() > NEGATION_PROBABILITY:
            return None
        offset = matches[0].end()
        return f"{question.sentence[:offset]} not{question.sentence[offset:]}"


def build_encyclopedia_examples(data_directory: Path, *, held_out: bool = False, seed: int = 0) -> list[ReaderExample]:
    """Return shuffled examples from the training articles, or from the held-out ones."""
    rng = random.Random(seed)
    segmenter = Segmenter()
    examples = [
        example
        for title, passages in read_articles(data_directory, held_out=held_out).items()
        for example in ArticleSampler(title, passages, segmenter, rng).iter_examples()
        if len(example.context) <= MAX_CONTEXT_CHARACTERS
    ]
    rng.shuffle(examples)
    return examples
