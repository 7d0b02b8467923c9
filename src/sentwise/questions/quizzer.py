"""The quizzer: generates, scores, verifies and selects questions whose answers are spans of a document."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from sentwise.batching import batch_by_size, get_cpu_count, prefetch_results, zip_with_results
from sentwise.boundaries.segmenter import Segmenter
from sentwise.errors import SentwiseError, require_positive
from sentwise.facts.language import detect_foreign_language
from sentwise.facts.statements import Statement, iter_statements
from sentwise.questions.eligibility import SkipReason, StatementFilter
from sentwise.questions.english.generator import EnglishQuestionGenerator
from sentwise.questions.english.sampling.generator import SampledCueGenerator, sample_structure_cues
from sentwise.questions.protocols import AnswerSelection, AnswerSelector, QuestionGenerator, QuizConfig
from sentwise.questions.records import Question
from sentwise.questions.sections import SkippedSections
from sentwise.questions.selection import VERIFY_CHOICES, QuestionGroup, group_candidates, start_selection
from sentwise.questions.selectors import ANSWER_SELECTORS
from sentwise.questions.structure import generate_structure_questions
from sentwise.records import Document, Sentence

DEFAULT_CUES = 48
DEFAULT_NOISE = 0.0
DEFAULT_ANSWERS = "asked"
DEFAULT_MIN_SCORE = 0.5
_MAX_CUES = 10_000
_BATCH_CHARACTERS = 500_000
# The reader checks the questions on one document while those on this many later documents are generated.
_PREFETCH_DOCUMENT_COUNT = 8
_SCORE_DECIMALS = 3


class _ParsedDocument(NamedTuple):
    """A document, the statements to ask about, and the start offset and skip reason of its other statements."""

    document: Document
    sentences: list[Sentence]
    prose: list[Statement]
    structure: list[Statement]
    skipped: list[tuple[int, SkipReason]]


class Quizzer:
    """Generates questions on English documents.

    Args:
        cues: The approximate maximum number of questions for a sentence of 25 words, up to 10,000.
        noise: The fraction of questions to which word dropout is applied, from 0 to 1. Above 0, cues are sampled in
            volume for training, and by default are neither verified nor filtered by score.
        answers: The name of a built-in answer selector: "asked", or one of the controls "random" and "tails".
        seed: The random seed.
        min_score: The minimum score of a question. The default is `DEFAULT_MIN_SCORE`, or 0 with `noise`.
        verify: The questions that the reader checks: "uncertain" (the default, unless `noise` is set), "all" or "none".
        segmenter: The sentence segmenter. The default is `Segmenter()`.
        threads: The number of inference threads. The default is the number of available CPUs.
        answer_selector: A custom answer selector, used instead of `answers`.
        question_generator: Generates the questions on prose. The default applies English rules.

    Attributes:
        counts: Running totals, such as "sentences" and "statements asked about".
        skipped_sections: The sections that gave no question, with the reasons.
        foreign_document_counts: The number of documents that were skipped, for each language other than English.
    """

    def __init__(
        self,
        *,
        cues: float = DEFAULT_CUES,
        noise: float = DEFAULT_NOISE,
        answers: str = DEFAULT_ANSWERS,
        seed: int = 0,
        min_score: float | None = None,
        verify: str | None = None,
        segmenter: Segmenter | None = None,
        threads: int | None = None,
        answer_selector: AnswerSelector | None = None,
        question_generator: QuestionGenerator | None = None,
    ) -> None:
        require_positive(cues=cues, threads=threads)
        if cues > _MAX_CUES:
            raise SentwiseError(f"cues must be at most {_MAX_CUES:,}, got {cues}")
        for name, value in ("noise", noise), ("min_score", min_score):
            if value is not None and not 0 <= value <= 1:
                raise SentwiseError(f"{name} must be from 0 to 1, got {value}")
        if answers not in ANSWER_SELECTORS:
            raise SentwiseError(f"answers must be one of {', '.join(ANSWER_SELECTORS)}, got {answers!r}")
        if verify is not None and verify not in VERIFY_CHOICES:
            raise SentwiseError(f"verify must be one of {', '.join(VERIFY_CHOICES)}, got {verify!r}")
        if answer_selector is not None and answers != DEFAULT_ANSWERS:
            raise SentwiseError(f"answer_selector cannot be combined with answers={answers!r}")
        self.cues = cues
        self.noise = noise
        self.seed = seed
        self.min_score = (0.0 if noise else DEFAULT_MIN_SCORE) if min_score is None else min_score
        self.verify = verify or ("none" if noise else "uncertain")
        self.threads = threads
        self.segmenter = segmenter or Segmenter()
        self.answer_selector = ANSWER_SELECTORS[answers] if answer_selector is None else answer_selector
        self.question_generator = question_generator or (SampledCueGenerator() if noise else EnglishQuestionGenerator())
        self.counts: Counter[str] = Counter()
        self.skipped_sections = SkippedSections()
        self.foreign_document_counts: Counter[str] = Counter()

    @property
    def answers(self) -> str:
        """The name of the answer selector."""
        return self.answer_selector.name

    def quiz(self, text: str, *, topic: str | None = None) -> list[Question]:
        """Return the questions on `text`. If `topic` is None, each question's topic is derived from `text`.

        Raises:
            SentwiseError: If `text` is in another language than English.
        """
        previous_counts = self.foreign_document_counts.copy()
        questions = [question for _, question in self.quiz_many([Document(None, text, {"title": topic})])]
        require_no_foreign_language(self.foreign_document_counts - previous_counts)
        return questions

    def quiz_many(self, documents: Iterable[Document]) -> Iterator[tuple[Document, Question]]:
        """Yield each question on `documents` with its document, lazily and in order.

        A document in another language than English is counted and skipped.
        """
        config = QuizConfig(cues=self.cues, noise=self.noise, seed=self.seed, threads=self.threads or get_cpu_count())
        parsed_documents = self._parse_documents(documents)
        for batch in batch_by_size(parsed_documents, lambda parsed: len(parsed.document.text), _BATCH_CHARACTERS):
            prose = [statement for parsed in batch for statement in parsed.prose]
            results = iter(self.answer_selector.select_answers(prose, config))
            pending_documents = (
                self._submit_document(parsed, list(filter(None, islice(results, len(parsed.prose)))), config)
                for parsed in batch
            )
            yield from prefetch_results(pending_documents, _PREFETCH_DOCUMENT_COUNT)

    def _parse_documents(self, documents: Iterable[Document]) -> Iterator[_ParsedDocument]:
        statement_filter = StatementFilter()
        for document, sentences in zip_with_results(documents, lambda item: item.text, self.segmenter.segment_many):
            self.counts["sentences"] += len(sentences)
            statements = list(iter_statements(document, sentences))
            if language := detect_foreign_language(item.text for item in statements if item.kind == "prose"):
                self.foreign_document_counts[language] += 1
                self.counts[f"documents in {language} skipped"] += 1
                continue
            parsed = _ParsedDocument(document, sentences, [], [], [])
            for statement, reason in zip(statements, statement_filter.iter_skip_reasons(statements), strict=True):
                if reason is not None:
                    parsed.skipped.append((statement.start, reason))
                else:
                    (parsed.prose if statement.kind == "prose" else parsed.structure).append(statement)
            yield parsed

    def _submit_document(
        self, parsed: _ParsedDocument, selections: list[AnswerSelection], config: QuizConfig
    ) -> Callable[[], Iterator[tuple[Document, Question]]]:
        groups: list[QuestionGroup] = []
        prose_candidates = self.question_generator.generate_questions(selections, config)
        for selection, candidates in zip(selections, prose_candidates, strict=True):
            groups += group_candidates(selection.statement, candidates)
        for statement in parsed.structure:
            rng = config.create_rng(statement)
            candidates = list(generate_structure_questions(statement, rng))
            groups += group_candidates(statement, sample_structure_cues(candidates, config, rng))
        groups.sort(key=lambda group: group.statement.start)
        finish_selection = start_selection(groups, config, min_score=self.min_score, verify=self.verify)
        return partial(self._collect_questions, parsed, groups, finish_selection)

    def _collect_questions(
        self, parsed: _ParsedDocument, groups: list[QuestionGroup], finish_selection: Callable[[], None]
    ) -> Iterator[tuple[Document, Question]]:
        finish_selection()
        kept_groups = [group for group in groups if group.skip_reason is None]
        outcomes = [
            *parsed.skipped,
            *((statement.start, SkipReason.NO_QUESTION) for statement in parsed.prose + parsed.structure),
            *((group.statement.start, group.skip_reason) for group in groups),
        ]
        self.counts["statements asked about"] += len({id(group.statement) for group in kept_groups})
        skipped_count = self.skipped_sections.add_document(parsed.document, parsed.sentences, outcomes)
        self.counts["sections without a question"] += skipped_count
        for group in kept_groups:
            statement = group.statement
            prefix = group.format_cue_prefix()
            context = group.context
            score = round(group.score, _SCORE_DECIMALS)
            for cue, answer, start, end, kind, _, _ in group.candidates:
                yield parsed.document, Question(start, end, statement.topic, prefix + cue, answer, kind, score, context)


def require_no_foreign_language(document_counts: Counter[str]) -> None:
    """Raise `SentwiseError` if `document_counts`, the number of documents in each foreign language, is not empty."""
    if document_counts:
        languages = ", ".join(language for language, _ in document_counts.most_common(3))
        raise SentwiseError(f"the text is in {languages}, and questions can be generated only from English")


def quiz(
    text: str, *, topic: str | None = None, cues: float = DEFAULT_CUES, noise: float = DEFAULT_NOISE, seed: int = 0
) -> list[Question]:
    """Return the questions on `text`. See `Quizzer.quiz` for `topic`, and `Quizzer` for `cues`, `noise` and `seed`."""
    return Quizzer(cues=cues, noise=noise, seed=seed).quiz(text, topic=topic)
