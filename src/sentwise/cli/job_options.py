"""The options of each job, which a command and its `corpus` counterpart share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from sentwise.cli import options
from sentwise.cli.options import SegmenterOptions
from sentwise.errors import SentwiseError, require_extra
from sentwise.io.documents import Fields
from sentwise.jobs.mark import MarkJob
from sentwise.marking.messages import PLACEMENTS, ROLES

if TYPE_CHECKING:
    from sentwise.jobs.chunk import ChunkJob
    from sentwise.jobs.quiz import QuizJob
    from sentwise.jobs.sentences import SentencesJob
    from sentwise.jobs.split import SplitJob
    from sentwise.questions.protocols import QuestionGenerator


@dataclass(frozen=True, kw_only=True)
class SentencesOptions(SegmenterOptions):
    """The values of `sentences_options`."""

    def build_job(self, field: Fields | None) -> SentencesJob:
        from sentwise.jobs.sentences import SentencesJob

        return SentencesJob(self.load_segmenter(), field or "text")


sentences_options = options.group_options("job_options", SentencesOptions, options.ungrouped_segmenter_options)


@dataclass(frozen=True, kw_only=True)
class SplitOptions(SegmenterOptions):
    """The values of `split_options`."""

    presplit: bool
    keep_all: bool
    spans: bool
    model: str | None
    min_confidence: float | None
    device: str

    @property
    def model_paths(self) -> list[str]:
        return [path for path in (self.model, self.segmenter) if path]

    def build_job(self, field: Fields | None, threads: int | None = None) -> SplitJob:
        from sentwise.facts.splitter import Splitter
        from sentwise.jobs.split import SplitJob

        splitter = Splitter(
            model=self.model,
            min_confidence=self.min_confidence,
            spans=self.spans,
            device=self.device,
            segmenter=self.load_segmenter(),
            threads=threads,
        )
        return SplitJob(splitter, field or "text", self.presplit, self.keep_all)


split_options = options.group_options(
    "job_options",
    SplitOptions,
    options.presplit,
    click.option("--keep-all", is_flag=True, help="Write a row for every sentence, with nulls if it has no fact."),
    click.option("--spans", is_flag=True, help="Add the span of every fact value, anywhere in the sentence."),
    options.model,
    options.min_confidence,
    options.splitter_device,
    options.ungrouped_segmenter_options,
)


@dataclass(frozen=True, kw_only=True)
class MarkOptions(SegmenterOptions):
    """The values of `mark_options`."""

    delimiter: str
    placement: str
    k: int | None
    tokenizer: str | None
    roles: str
    seed: int

    @property
    def model_paths(self) -> list[str]:
        return [path for path in (self.tokenizer, self.segmenter) if path]

    def build_job(self, field: Fields | None) -> MarkJob:
        from sentwise.marking.marker import Marker

        marker = Marker(
            delimiter=self.delimiter,
            placement=self.placement,
            k=self.k,
            tokenizer=self.tokenizer,
            roles=self.roles,
            seed=self.seed,
            segmenter=self.load_segmenter(),
        )
        return MarkJob(marker, field)


mark_options = options.group_options(
    "job_options",
    MarkOptions,
    options.delimiter,
    click.option("--placement", type=click.Choice(PLACEMENTS), default="sentence", help="Where to insert delimiters."),
    click.option(
        "-k",
        "--k",
        type=int,
        help="Interval in words or tokens for 'every' (default: 16), "
        "or number of delimiters for 'pause' (default: one per sentence).",
    ),
    click.option("--tokenizer", help="Tokenizer whose tokens 'every' counts: a file, directory or Hugging Face name."),
    click.option("--roles", default=",".join(ROLES), help="Roles of the chat messages to mark."),
    options.seed,
    options.ungrouped_segmenter_options,
)


@dataclass(frozen=True, kw_only=True)
class ChunkOptions(SegmenterOptions):
    """The values of `chunk_options`."""

    size: int
    tokenizer: str | None
    overlap: int

    @property
    def model_paths(self) -> list[str]:
        return [path for path in (self.tokenizer, self.segmenter) if path]

    def build_job(self, field: Fields | None) -> ChunkJob:
        from sentwise.chunking.chunker import Chunker
        from sentwise.jobs.chunk import ChunkJob

        chunker = Chunker(
            size=self.size, tokenizer=self.tokenizer, overlap=self.overlap, segmenter=self.load_segmenter()
        )
        return ChunkJob(chunker, field or "text")


chunk_options = options.group_options(
    "job_options",
    ChunkOptions,
    click.option("--size", type=int, required=True, metavar="N", help="Maximum chunk size, in characters or tokens."),
    click.option(
        "--tokenizer", help="Measure sizes in tokens: a Hugging Face name, file or directory, or a tiktoken encoding."
    ),
    click.option("--overlap", default=0, metavar="N", help="Repeat whole sentences, up to N characters or tokens."),
    options.ungrouped_segmenter_options,
)


@dataclass(frozen=True, kw_only=True)
class QuizOptions(SegmenterOptions):
    """The values of `quiz_options`."""

    cues: float
    noise: float
    seed: int
    min_score: float | None
    verify: str | None
    include_context: bool
    generator: str | None

    @property
    def model_paths(self) -> list[str]:
        return [path for path in (self.generator, self.segmenter) if path]

    def build_job(self, field: Fields | None, threads: int | None) -> QuizJob:
        from sentwise.jobs.quiz import QuizJob
        from sentwise.questions.quizzer import Quizzer

        quizzer = Quizzer(
            cues=self.cues,
            noise=self.noise,
            seed=self.seed,
            min_score=self.min_score,
            verify=self.verify,
            segmenter=self.load_segmenter(),
            threads=threads,
            question_generator=self._create_generator(),
        )
        return QuizJob(quizzer, field or "text", self.include_context)

    def _create_generator(self) -> QuestionGenerator | None:
        if self.generator is None:
            return None
        if self.noise:
            raise SentwiseError(f"--generator cannot be combined with --noise {self.noise}")
        require_extra("train", "--generator")
        from sentwise.questions.seq2seq_generator import Seq2SeqQuestionGenerator

        return Seq2SeqQuestionGenerator(self.generator)


quiz_options = options.group_options(
    "job_options",
    QuizOptions,
    click.option(
        "--cues",
        default=48.0,
        metavar="N",
        help="Approximate maximum number of cues (generated questions) for a sentence of typical length.",
    ),
    click.option(
        "--noise",
        default=0.0,
        metavar="FRACTION",
        help="Sample many unverified cues for training, and apply word dropout to this fraction of them.",
    ),
    click.option(
        "--min-score", type=float, metavar="SCORE", help="Drop rows below this score. [default: 0.5, or 0 with --noise]"
    ),
    click.option(
        "--verify",
        type=click.Choice(["uncertain", "all", "none"]),
        help="The questions that the reader checks. 'none' is the fastest. [default: uncertain, or none with --noise]",
    ),
    click.option("--context", "include_context", is_flag=True, help="Add the source text to each row."),
    click.option("--generator", metavar="NAME", help="Generate the questions on prose with this seq2seq model."),
    options.seed,
    options.ungrouped_segmenter_options,
)
