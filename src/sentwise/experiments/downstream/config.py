"""The configuration of the downstream experiment."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sentwise.errors import SentwiseError, require_positive
from sentwise.learning.bootstrap.generator import DEFAULT_MAX_TAIL_TOKENS, DEFAULT_TEMPERATURE, DEFAULT_TOP_K
from sentwise.learning.splitter.train import T5_BASE

DEFAULT_ARMS = ("none", "random", "splitter", "bootstrap")
ARMS = (*DEFAULT_ARMS, "spans")
CHOICE_MODES = ("ranked", "listed")


@dataclass(frozen=True, kw_only=True)
class DownstreamConfig:
    """The configuration of `run_downstream`.

    run.json records every field except `model`, `arms`, `seeds` and `device`, so a resumed run can add arms and seeds.

    Attributes:
        model: The splitter's model directory, or None for the bundled splitter.
        base: The Hub name or directory of the T5 model to train.
        presplit: Whether each corpus document is already one sentence.
        sentences: The number of distinct corpus sentences to pre-train on.
        epochs: The number of pre-training epochs.
        batch_size: The pre-training batch size.
        learning_rate: The pre-training learning rate.
        shots: The number of fine-tuning examples per task.
        shot_epochs: The number of fine-tuning epochs.
        shot_batch_size: The fine-tuning batch size.
        shot_learning_rate: The fine-tuning learning rate.
        max_answer_tokens: The token limit of a generated answer.
        max_tail_tokens: The token limit of a tail generated for the bootstrap arm.
        top_k: The top-k cutoff for sampling those tails.
        temperature: The temperature for sampling those tails.
        questions: The number of CommonsenseQA questions to score, or None for all.
        choices: "ranked" selects the most likely CommonsenseQA choice. "listed" puts the choices in the prompt and
            generates an answer. None means "ranked" for a new run, and the recorded value for a resumed run.
        queries: The number of ATOMIC queries to score, or None for all.
        arms: The pre-training conditions to run, from `ARMS`.
        seeds: The seeds. Each arm runs once per seed.
        device: "auto", "cpu" or "cuda".
    """

    model: str | None = None
    base: str = T5_BASE
    presplit: bool = False
    sentences: int = 3000
    epochs: int = 1
    batch_size: int = 32
    learning_rate: float = 1e-4
    shots: int = 30
    shot_epochs: int = 3
    shot_batch_size: int = 8
    shot_learning_rate: float = 3e-4
    max_answer_tokens: int = 12
    max_tail_tokens: int = DEFAULT_MAX_TAIL_TOKENS
    top_k: int = DEFAULT_TOP_K
    temperature: float = DEFAULT_TEMPERATURE
    questions: int | None = None
    choices: str | None = None
    queries: int | None = 1000
    arms: Sequence[str] = DEFAULT_ARMS
    seeds: Sequence[int] = (0, 1, 2)
    device: str = "auto"

    def __post_init__(self) -> None:
        require_positive(**{name: value for name, value in asdict(self).items() if type(value) in (int, float)})
        if not self.seeds:
            raise SentwiseError(f"seeds must contain at least one seed, got {self.seeds!r}")
        if not self.arms or set(self.arms) - set(ARMS):
            raise SentwiseError(f"arms must be one or more of {', '.join(ARMS)}, got {list(self.arms)}")
        if self.choices not in (None, *CHOICE_MODES):
            raise SentwiseError(f"choices must be one of {', '.join(CHOICE_MODES)}, got '{self.choices}'")
