"""The configuration of a teach run."""

from collections.abc import Sequence
from dataclasses import dataclass

from sentwise.errors import SentwiseError, require_positive
from sentwise.evaluation.closed_book import DEFAULT_MAX_ANSWER_TOKENS
from sentwise.lm.loading import resolve_device

_CONTROLS = ("raw", "random", "tails", "rows")
_DTYPES = ("auto", "float32", "bfloat16")
UNRECORDED_FIELDS = ("controls", "compare_with_ask", "device")


@dataclass(frozen=True, kw_only=True)
class Teaching:
    """The configuration of a teach run.

    An arm is one training condition, and a cue is a generated question. run.json records every field except
    `UNRECORDED_FIELDS`, and a run resumes only if the recorded fields are unchanged.

    Attributes:
        model: The Hugging Face name or the directory of a model with a chat template, or of a PEFT adapter.
        tokens: The token budget of each arm. The default is derived from `tokens_per_document_token`.
        controls: The arms to run in addition to "quiz": any of "raw", "random", "tails" and "rows".
        compare_with_ask: Whether retrieval also answers the evaluation questions.
        abstain: Whether the model trains on negative cues, so that it says when it does not know.
        full_sentences: Whether the model adds a full sentence to its answer, unless it is asked to be brief.
        lora: The rank of a LoRA adapter to train, save and merge. By default, full matrices are trained.
        dtype: The dtype of the base weights in memory: "float32", or "bfloat16", which requires `lora`. "auto" selects
            bfloat16 for LoRA on a CUDA GPU that supports it.
        load_in_4bit: Whether the base weights are quantized to 4 bits (QLoRA), which requires `lora`.
        learning_rate: The peak learning rate. The default is derived from `relative_learning_rate`.
        batch_tokens: The tokens per optimizer step on each device.
        seed: The random seed.
        device: "auto", "cpu", "mps", "cuda" or "cuda:N".
        tokens_per_document_token: The default budget, as a multiple of the token count of the documents.
        min_tokens: The lower bound of the default budget.
        cues_per_round: The quizzer's `cues`, for each pass over the documents.
        cue_noise: The quizzer's `noise`. It is high because many passes would repeat the few noise-free cues, and
            because human questions also omit words.
        topic_dropout: The probability that a cue is trained without its topic.
        topic_group_size: The number of consecutive cues with the same topic, which share their prefix in a pack.
        brief_fraction: With `full_sentences`, the fraction of the cues whose system message asks for brevity.
        negative_ratio: With `abstain`, the number of negative cues for each positive cue.
        negative_weight: The loss weight of an abstention's first token. A higher value makes the model abstain more.
        text_window_tokens: The length of a row of raw text.
        pack_tokens: The maximum length of a pack with several rows.
        token_fractions: The fractions of the budget for the arm's rows, raw text, replay data and short answers.
        loss_fractions: The fractions of the total loss weight for the same four components.
        opening_token_fraction: The additional token fraction for the first tokens of the base model's replies to
            ordinary requests. They keep the model from declining such requests. With 0, there are none.
        opening_loss_fraction: The additional loss fraction for them.
        max_replay_tokens: The maximum number of replay tokens to sample. Beyond it, samples are repeated.
        replay_sample_tokens: The number of generated tokens per replay sample.
        replay_top_k: The number of tokens in each soft target of the replay data.
        replay_chat_interval: One replay prompt in this many is a chat request.
        max_replay_validation_rows: The maximum number of replay samples to hold out for `max_replay_loss_increase`.
        frozen_layer_fraction: The fraction of the layers, from the input side, that are frozen. LoRA ignores it.
        preconditioner_rank: The maximum number of principal components to damp in each layer.
        preconditioner_packs: The number of replay packs from which the components are estimated.
        relative_learning_rate: The default learning rate divided by the weights' RMS, at a hidden size of 576.
        learning_rate_batch_count: The number of batches above which the default learning rate is reduced.
        learning_rate_exponent: Above that count, the default is inversely proportional to this power of the count.
            Otherwise a long run would drift so far that interpolation would discard much of what it learned.
        warmup_steps: The number of optimizer steps of linear warmup.
        decay_fraction: The final fraction of the steps, over which the learning rate decays linearly.
        adam_beta2: Adam's second-moment decay rate.
        interpolation_fractions: The candidate fractions of the weight update to retain, in descending order.
        max_replay_loss_increase: The largest candidate is retained that increases the loss on held-out replay prose by
            at most this many nats per token, or else the last candidate.
        held_out_fraction: The fraction of the quiz to hold out for evaluation, if no questions are supplied.
        max_held_out_questions: The maximum number of held-out questions.
        max_answer_tokens: The maximum length of a prediction.
        max_plain_questions: The number of questions that the quiz arm also gets with no request for brevity.
        max_chat_tokens: The maximum length of the predictions for those, and of the responses to chat requests.
        max_other_texts: The maximum number of unrelated texts on which loss is measured.
        max_other_tokens: The number of tokens to score in each unrelated text.
    """

    model: str
    tokens: int | None = None
    controls: Sequence[str] = ()
    compare_with_ask: bool = True
    abstain: bool = True
    full_sentences: bool = False
    lora: int | None = None
    dtype: str = "auto"
    load_in_4bit: bool = False
    learning_rate: float | None = None
    batch_tokens: int = 768
    seed: int = 0
    device: str = "auto"

    tokens_per_document_token: int = 25
    min_tokens: int = 20_000
    cues_per_round: float = 12
    cue_noise: float = 0.85
    topic_dropout: float = 0.12
    topic_group_size: int = 4
    brief_fraction: float = 0.7
    negative_ratio: float = 0.1
    negative_weight: float = 5
    text_window_tokens: int = 120
    pack_tokens: int = 192
    token_fractions: Sequence[float] = (0.77, 0.08, 0.12, 0.03)
    loss_fractions: Sequence[float] = (0.40, 0.04, 0.55, 0.01)
    opening_token_fraction: float = 0.04
    opening_loss_fraction: float = 0.1

    max_replay_tokens: int = 200_000
    replay_sample_tokens: int = 64
    replay_top_k: int = 48
    replay_chat_interval: int = 3
    max_replay_validation_rows: int = 48

    frozen_layer_fraction: float = 0.2
    preconditioner_rank: int = 256
    preconditioner_packs: int = 32
    relative_learning_rate: float = 0.008
    learning_rate_batch_count: int = 150
    learning_rate_exponent: float = 0.25
    warmup_steps: int = 8
    decay_fraction: float = 0.5
    adam_beta2: float = 0.98
    interpolation_fractions: Sequence[float] = (0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5)
    max_replay_loss_increase: float = 0.16

    held_out_fraction: float = 0.25
    max_held_out_questions: int = 300
    max_answer_tokens: int = DEFAULT_MAX_ANSWER_TOKENS
    max_plain_questions: int = 50
    max_chat_tokens: int = 96
    max_other_texts: int = 200
    max_other_tokens: int = 256

    def __post_init__(self) -> None:
        numeric_fields = {
            name: value
            for name, value in vars(self).items()
            if type(value) is not bool and isinstance(value, int | float)
        }
        zero_allowed_names = (
            "cue_noise",
            "topic_dropout",
            "brief_fraction",
            "negative_ratio",
            "frozen_layer_fraction",
            "opening_token_fraction",
            "learning_rate_exponent",
        )
        require_positive(
            **{name: value for name, value in numeric_fields.items() if name not in ("seed", *zero_allowed_names)}
        )
        for name in (*zero_allowed_names, "decay_fraction", "adam_beta2", "held_out_fraction"):
            if not 0 <= numeric_fields[name] <= 1:
                raise SentwiseError(f"{name} must be between 0 and 1, got {numeric_fields[name]}")
        if len(self.token_fractions) != 4 or min(self.token_fractions) <= 0:
            raise SentwiseError(f"token_fractions must be 4 positive numbers, got {self.token_fractions}")
        if len(self.loss_fractions) != 4 or min(self.loss_fractions) < 0:
            raise SentwiseError(f"loss_fractions must be 4 non-negative numbers, got {self.loss_fractions}")
        if not all(0 < fraction <= 1 for fraction in self.interpolation_fractions):
            raise SentwiseError(f"interpolation_fractions must be in (0, 1], got {self.interpolation_fractions}")
        if self.dtype not in _DTYPES:
            raise SentwiseError(f"dtype must be one of {', '.join(_DTYPES)}, got '{self.dtype}'")
        if self.dtype == "bfloat16" and not self.lora:
            raise SentwiseError("dtype must not be bfloat16 without lora: optimizer steps would be rounded to zero")
        if self.load_in_4bit and not self.lora:
            raise SentwiseError("load_in_4bit must be combined with lora: pass --lora RANK")
        for control in self.controls:
            if control not in ("quiz", *_CONTROLS):
                raise SentwiseError(f"controls must be among {', '.join(_CONTROLS)}, got '{control}'")
        resolve_device(self.device)
